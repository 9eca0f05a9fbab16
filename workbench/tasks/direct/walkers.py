"""Ant and Humanoid as direct envs, with the observations and rewards of the manager-based ones."""

import warp as wp

from workbench import warp_math as wm
from workbench.envs.cfg import DirectEnvCfg
from workbench.envs.direct import DirectEnv
from workbench.mdp import walking
from workbench.mdp.common import BodyVectors, Flags, Floats, Poses, Table, Vectors
from workbench.tasks.direct.common import Limits, Velocities, planar, put3, square
from workbench.tasks.walkers import TARGET, Walker, walker_cfg
from workbench.utils import checks, names
from workbench.utils.config import configclass
from workbench.utils.errors import ConfigError

_TARGET = wp.vec3(*TARGET)
_DOWN = wp.vec3(0.0, 0.0, -1.0)
_ROOT_OBSERVATIONS = 12
_TERMS = ["progress", "alive", "upright", "move_to_target", "action_l2", "energy", "joint_pos_limits", "terminating"]


@wp.func
def to_target(position: wp.vec3, origin: wp.vec3, target: wp.vec3) -> wp.vec2:
    return planar(origin + target - position)


@wp.func
def up_projection(pose: wp.transform, down: wp.vec3) -> float:
    return -wm.projected_gravity_b(pose, down)[2]


@wp.func
def heading_projection(pose: wp.transform, way: wp.vec2) -> float:
    return wp.dot(planar(wp.quat_rotate(pose.q, wp.vec3(1.0, 0.0, 0.0))), wp.normalize(way))


@wp.func
def angle_to_target(pose: wp.transform, way: wp.vec2) -> float:
    return wm.wrap_to_pi(wp.atan2(way[1], way[0]) - wm.yaw_of(pose.q))


@wp.func
def distance_gained(before: wp.vec3, now: wp.vec3, origin: wp.vec3, target: wp.vec3) -> float:
    # |a| - |b| as (a - b).(a + b) / (|a| + |b|): float32 cannot resolve a step in a distance of 1,000 m.
    a = to_target(before, origin, target)
    b = to_target(now, origin, target)
    return wp.dot(planar(now - before), a + b) / wp.max(wp.length(a) + wp.length(b), 1e-9)


@wp.func
def limit_overrun(position: float, limits: wp.vec2, threshold: float) -> float:
    reach = wp.abs(wm.scale_transform(position, limits))
    return wp.where(reach <= threshold, 0.0, (reach - threshold) / (1.0 - threshold))


@wp.struct
class _Robot:
    root_link_pose_w: Poses
    root_com_vel_w: Velocities
    joint_pos: Table
    joint_vel: Table
    soft_joint_pos_limits: Limits
    origins: Vectors


@wp.kernel
def _push(actions: Table, gears: Floats, effort: Table) -> None:
    i, j = wp.tid()
    effort[i, j] = actions[i, j] * gears[j]


@wp.kernel
def _terminate(robot: _Robot, minimum_height: float, flags: wp.array2d[wp.bool]) -> None:
    i = wp.tid()
    flags[i, 0] = robot.root_link_pose_w[i][2] < minimum_height


@wp.kernel
def _score(
    robot: _Robot,
    actions: Table,
    relative_gears: Floats,
    threshold: float,
    dt: float,
    terminated: Flags,
    last_position: Vectors,
    values: Table,
) -> None:
    i = wp.tid()
    pose = robot.root_link_pose_w[i]
    sums = wp.vec3()
    for j in range(actions.shape[1]):
        power = wp.abs(actions[i, j] * robot.joint_vel[i, j])
        overrun = limit_overrun(robot.joint_pos[i, j], robot.soft_joint_pos_limits[i, j], threshold)
        sums += wp.vec3(square(actions[i, j]), power * relative_gears[j], overrun * relative_gears[j])
    values[i, 0] = distance_gained(last_position[i], pose.p, robot.origins[i], _TARGET) / dt
    values[i, 1] = wp.where(terminated[i], 0.0, 1.0)
    values[i, 2] = wp.where(up_projection(pose, _DOWN) > 0.93, 1.0, 0.0)
    values[i, 3] = wp.min(heading_projection(pose, to_target(pose.p, robot.origins[i], _TARGET)) / 0.8, 1.0)
    put3(values, i, 4, sums)
    values[i, 7] = wp.where(terminated[i], 1.0 / dt, 0.0)
    last_position[i] = pose.p


@wp.kernel
def _reset(mask: Flags, rng: wm.Random, robot: _Robot, last_position: Vectors) -> None:
    i = wp.tid()
    if not mask[i]:
        return
    key = wm.draw(rng, i)
    for j in range(robot.joint_pos.shape[1]):
        limits = robot.soft_joint_pos_limits[i, j]
        robot.joint_pos[i, j] = wp.clamp(
            robot.joint_pos[i, j] + wm.uniform(key, 2 * j, -0.2, 0.2), limits[0], limits[1]
        )
        robot.joint_vel[i, j] = wm.uniform(key, 2 * j + 1, -0.1, 0.1)
    last_position[i] = robot.root_link_pose_w[i].p


@wp.kernel
def _observe(
    robot: _Robot, force: BodyVectors, torque: BodyVectors, actions: Table, scales: wp.vec3, out: Table
) -> None:
    """A thread per joint; the first also does the root, and the first few a foot each."""
    i, j = wp.tid()
    joints = actions.shape[1]
    feet_start = _ROOT_OBSERVATIONS + 2 * joints
    out[i, _ROOT_OBSERVATIONS + j] = wm.scale_transform(robot.joint_pos[i, j], robot.soft_joint_pos_limits[i, j])
    out[i, _ROOT_OBSERVATIONS + joints + j] = robot.joint_vel[i, j] * scales[1]
    out[i, feet_start + 6 * force.shape[1] + j] = actions[i, j]
    if j < force.shape[1]:
        put3(out, i, feet_start + 6 * j, force[i, j] * scales[2])
        put3(out, i, feet_start + 6 * j + 3, torque[i, j] * scales[2])
    if j == 0:
        pose = robot.root_link_pose_w[i]
        way = to_target(pose.p, robot.origins[i], _TARGET)
        out[i, 0] = pose[2]
        put3(out, i, 1, wm.lin_vel_b(pose, robot.root_com_vel_w[i]))
        put3(out, i, 4, wm.ang_vel_b(pose, robot.root_com_vel_w[i]) * scales[0])
        put3(out, i, 7, wp.vec3(wm.yaw_of(pose.q), wm.roll_of(pose.q), angle_to_target(pose, way)))
        out[i, 10] = up_projection(pose, _DOWN)
        out[i, 11] = heading_projection(pose, way)


class WalkerEnv(DirectEnv):
    def setup(self) -> None:
        cfg, robot, self.feet = self.cfg, self.scene["robot"], self.scene["feet"].data
        width = _ROOT_OBSERVATIONS + 3 * robot.num_joints + 6 * self.scene["feet"].num_bodies
        self.require_sizes(robot.num_joints, width, _TERMS, causes=1)
        if self.scene["feet"].num_bodies > robot.num_joints:
            raise ConfigError("The sensor 'feet' must have no more bodies than the robot has joints.")
        self.data, self.robot = robot.data, _Robot()
        for field in ("root_link_pose_w", "root_com_vel_w", "joint_pos", "joint_vel", "soft_joint_pos_limits"):
            setattr(self.robot, field, getattr(robot.data, field).warp)
        self.robot.origins = self.scene.terrain.env_origins.warp
        self.relative_gears = self.buffers.constant(walking.relative_gears(robot, cfg.gears), float).warp
        self.gears = self.buffers.constant(
            names.per_name(cfg.gears, robot.joint_names, [1.0] * robot.num_joints), float
        ).warp
        self.scales = wp.vec3(
            *(checks.number(name, getattr(cfg, name)) for name in ("ang_vel_scale", "joint_vel_scale", "wrench_scale"))
        )
        self.limit_threshold, self.minimum_height = (
            checks.number(name, getattr(cfg, name)) for name in ("limit_threshold", "minimum_height")
        )
        self.last_position = wp.zeros(self.num_envs, dtype=wp.vec3)

    def apply_action(self) -> None:
        wp.launch(_push, self.actions.shape, [self.actions, self.gears, self.data.joint_effort_target.warp])

    def compute_terminations(self) -> None:
        wp.launch(_terminate, self.num_envs, [self.robot, self.minimum_height, self.termination_flags])

    def compute_rewards(self) -> None:
        inputs = [self.robot, self.actions, self.relative_gears, self.limit_threshold, self.step_dt, self.terminated]
        wp.launch(_score, self.num_envs, inputs, [self.last_position, self.reward_values])

    def reset_envs(self, env_mask: wp.array) -> None:
        wp.launch(_reset, self.num_envs, [env_mask, self.random.stream().warp, self.robot, self.last_position])

    def compute_observations(self) -> None:
        inputs = [self.robot, self.feet.force.warp, self.feet.torque.warp, self.actions, self.scales]
        wp.launch(_observe, self.actions.shape, inputs, [self.observations])


@configclass
class WalkerEnvCfg(DirectEnvCfg):
    class_type: type = WalkerEnv
    gears: dict[str, float]
    ang_vel_scale: float
    joint_vel_scale: float
    wrench_scale: float
    limit_threshold: float
    minimum_height: float


def walker_direct_cfg(walker: Walker, observation_dim: int, action_dim: int) -> WalkerEnvCfg:
    task = walker_cfg(walker)
    own = ("gears", "ang_vel_scale", "joint_vel_scale", "wrench_scale", "limit_threshold", "minimum_height")
    return WalkerEnvCfg(
        decimation=task.decimation,
        episode_length_s=task.episode_length_s,
        sim=task.sim,
        scene=task.scene,
        agent=task.agent,
        measures=task.measures,
        action_dim=action_dim,
        observation_dim=observation_dim,
        reward_weights={name: term.weight for name, term in task.rewards.items() if term},
        termination_causes=("torso_height",),
        **{name: getattr(walker, name) for name in own},
    ).replace()
