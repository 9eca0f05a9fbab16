"""An Allegro hand turns a cube to one random orientation after another."""

from typing import Any

import warp as wp

from workbench import warp_math as wm
from workbench.envs.cfg import DirectEnvCfg
from workbench.envs.direct import DirectEnv
from workbench.mdp.common import Flags, Poses, Table, Vectors
from workbench.sim.cfg.assets import ArticulationCfg, ImplicitActuatorCfg, InitialStateCfg, RigidObjectCfg
from workbench.sim.cfg.scene import SceneCfg
from workbench.sim.cfg.simulation import SimCfg
from workbench.sim.geometry import GOAL_POSES
from workbench.tasks import measures
from workbench.tasks.direct.common import Limits, Velocities, put3, square
from workbench.tasks.measures import measure
from workbench.tasks.robots import Menagerie
from workbench.tasks.terms import ppo
from workbench.utils import checks
from workbench.utils.config import configclass

_JOINTS = 16
# Joint positions, velocities and actions; the cube's pose and velocity; the goal and the turn that is left.
_OBSERVATIONS = 3 * _JOINTS + 7 + 6 + 4 + 4
_WEIGHTS = {"distance": -10.0, "alignment": 1.0, "action_l2": -0.0002, "success": 8.0, "dropped": -4.0, "progress": 2.0}


@wp.struct
class _Cube:
    pose: Poses
    velocity: Velocities
    home: Poses
    origins: Vectors
    goal: wp.array[wp.quat]


@wp.func
def _offset(cube: _Cube, env: int) -> wp.vec3:
    return cube.pose[env].p - cube.origins[env] - cube.home[env].p


@wp.func
def _any_orientation(key: wp.uint32, start: int) -> wp.quat:
    q = wp.quat()
    for axis in range(4):
        q[axis] = wm.normal(key, start + axis, 0.0, 1.0)
    return wm.quat_unique(wp.normalize(q))


@wp.func
def _put4(out: Table, env: int, start: int, q: wp.quat) -> None:
    for axis in range(4):
        out[env, start + axis] = q[axis]


@wp.kernel
def _aim(actions: Table, limits: Limits, target: Table) -> None:
    i, j = wp.tid()
    target[i, j] = wp.lerp(limits[i, j][0], limits[i, j][1], 0.5 + 0.5 * wp.clamp(actions[i, j], -1.0, 1.0))


@wp.kernel
def _terminate(cube: _Cube, fall_distance: float, flags: wp.array2d[wp.bool]) -> None:
    i = wp.tid()
    flags[i, 0] = not wp.length(_offset(cube, i)) < fall_distance


@wp.kernel
def _score(
    cube: _Cube, actions: Table, terminated: Flags, tolerance: float, dt: float, rng: wm.Random, values: Table
) -> None:
    i = wp.tid()
    error = wm.quat_error_magnitude(cube.pose[i].q, cube.goal[i])
    effort = float(0.0)
    for j in range(actions.shape[1]):
        effort += square(actions[i, j])
    put3(values, i, 0, wp.vec3(wp.length(_offset(cube, i)), 1.0 / (error + 0.1), effort))
    values[i, 3] = wp.where(error < tolerance, 1.0 / dt, 0.0)
    values[i, 4] = wp.where(terminated[i], 1.0 / dt, 0.0)
    if error < tolerance:
        cube.goal[i] = _any_orientation(wm.draw(rng, i), 0)


@wp.kernel
def _score_progress(
    cube: _Cube, steps: wp.array[wp.int64], dt: float, before: wp.array[wp.quat], values: Table
) -> None:
    """How fast the cube has turned towards its goal. Unlike alignment, that cannot be earned by holding it nearby."""
    i = wp.tid()
    now = cube.pose[i].q
    gained = wm.quat_error_magnitude(before[i], cube.goal[i]) - wm.quat_error_magnitude(now, cube.goal[i])
    values[i, 5] = wp.where(steps[i] > wp.int64(1), gained / dt, 0.0)
    before[i] = now


@wp.kernel
def _reset(mask: Flags, rng: wm.Random, limits: Limits, joint_pos: Table, cube: _Cube) -> None:
    i = wp.tid()
    if not mask[i]:
        return
    key = wm.draw(rng, i)
    for j in range(joint_pos.shape[1]):
        joint_pos[i, j] = wp.clamp(joint_pos[i, j] + wm.uniform(key, j, -0.1, 0.1), limits[i, j][0], limits[i, j][1])
    cube.pose[i] = wp.transform(cube.pose[i].p, _any_orientation(key, 0))
    cube.goal[i] = _any_orientation(key, 4)


@wp.kernel
def _observe(joint_pos: Table, joint_vel: Table, limits: Limits, actions: Table, cube: _Cube, out: Table) -> None:
    i, j = wp.tid()
    out[i, j] = wm.scale_transform(joint_pos[i, j], limits[i, j])
    out[i, _JOINTS + j] = 0.2 * joint_vel[i, j]
    out[i, 2 * _JOINTS + j] = actions[i, j]
    if j == 0:
        start = 3 * _JOINTS
        put3(out, i, start, _offset(cube, i))
        _put4(out, i, start + 3, wm.quat_unique(cube.pose[i].q))
        put3(out, i, start + 7, wp.spatial_top(cube.velocity[i]))
        put3(out, i, start + 10, 0.2 * wp.spatial_bottom(cube.velocity[i]))
        _put4(out, i, start + 13, cube.goal[i])
        _put4(out, i, start + 17, wm.quat_unique(cube.goal[i] * wp.quat_inverse(cube.pose[i].q)))


@wp.kernel
def _show_goal(cube: _Cube, poses: wp.array2d[wp.transform]) -> None:
    """Axes for the goal high above the cube's home. Those of the cube are below them, clear of its faces."""
    i = wp.tid()
    poses[i, 0] = wp.transform(cube.origins[i] + cube.home[i].p + wp.vec3(0.0, 0.0, 0.125), cube.goal[i])
    poses[i, 1] = wp.transform(cube.pose[i].p + wp.vec3(0.0, 0.0, 0.065), cube.pose[i].q)


class ReorientEnv(DirectEnv):
    def setup(self) -> None:
        self.has_progress = "progress" in self.cfg.reward_weights  # which the files of release 1 lack
        self.require_sizes(_JOINTS, _OBSERVATIONS, list(_WEIGHTS)[: None if self.has_progress else -1], causes=1)
        if self.has_progress:
            self.before = wp.zeros(self.num_envs, dtype=wp.quat)
        self.hand, cube = self.scene["robot"].data, self.scene["cube"].data
        self.limits, self.goal = self.hand.soft_joint_pos_limits.warp, wp.zeros(self.num_envs, dtype=wp.quat)
        self.tolerance, self.fall_distance = (
            checks.number(name, getattr(self.cfg, name), above=0.0) for name in ("success_tolerance", "fall_distance")
        )
        about: dict[str, Any] = {"role": "scratch", "labels": [("goal", "cube")], "frame": "world", "unit": "m"}
        self.shown = self.buffers.allocate(GOAL_POSES, (self.num_envs, 2), wp.transform, **about)
        self.cube = _Cube()
        self.cube.pose, self.cube.velocity = cube.root_link_pose_w.warp, cube.root_com_vel_w.warp
        self.cube.home, self.cube.origins, self.cube.goal = (
            cube.default_root_pose.warp,
            self.scene.terrain.env_origins.warp,
            self.goal,
        )

    def apply_action(self) -> None:
        wp.launch(_aim, self.actions.shape, [self.actions, self.limits, self.hand.joint_pos_target.warp])

    def compute_terminations(self) -> None:
        wp.launch(_terminate, self.num_envs, [self.cube, self.fall_distance, self.termination_flags])

    def compute_rewards(self) -> None:
        if self.has_progress:  # first, since a goal that is reached is replaced
            inputs = [self.cube, self.buffers["env/steps_lived"].warp, self.step_dt, self.before, self.reward_values]
            wp.launch(_score_progress, self.num_envs, inputs)
        inputs = [self.cube, self.actions, self.terminated, self.tolerance, self.step_dt, self.random.stream().warp]
        wp.launch(_score, self.num_envs, inputs, [self.reward_values])

    def reset_envs(self, env_mask: wp.array) -> None:
        wp.launch(
            _reset,
            self.num_envs,
            [env_mask, self.random.stream().warp, self.limits, self.hand.joint_pos.warp, self.cube],
        )

    def compute_observations(self) -> None:
        inputs = [self.hand.joint_pos.warp, self.hand.joint_vel.warp, self.limits, self.actions, self.cube]
        wp.launch(_observe, self.actions.shape, inputs, [self.observations])
        wp.launch(_show_goal, self.num_envs, [self.cube, self.shown.warp])


@configclass
class ReorientEnvCfg(DirectEnvCfg):
    class_type: type = ReorientEnv
    success_tolerance: float = 0.2  # [rad]
    fall_distance: float = 0.2  # from where the cube starts [m]


def reorient_cfg() -> ReorientEnvCfg:
    hand = ArticulationCfg(
        source=Menagerie("wonik_allegro", "right_hand.xml"),
        init_state=InitialStateCfg(pos=(0.0, 0.0, 0.5), joint_pos={"[fmr]fj[123]": 0.3, "thj.": 0.5}),
        actuators={"fingers": ImplicitActuatorCfg(stiffness=3.0, damping=0.1, effort_limit=0.5, armature=0.002)},
        gravity_compensation=True,
    )
    cube = RigidObjectCfg(size=(0.06, 0.06, 0.06), mass=0.1, init_state=InitialStateCfg(pos=(-0.01, 0.0, 0.57)))
    return ReorientEnvCfg(
        decimation=4,
        episode_length_s=10.0,
        sim=SimCfg(max_contacts=48, max_constraints=160),
        scene=SceneCfg(env_spacing=0.75, terrain=None, assets={"robot": hand, "cube": cube}),
        agent=ppo(1200, 16, (512, 256, 128), std=0.6, entropy_coef=0.002, gamma=0.98, desired_kl=0.016),
        action_dim=_JOINTS,
        observation_dim=_OBSERVATIONS,
        reward_weights=dict(_WEIGHTS),
        termination_causes=("dropped",),
        measures={
            "goals": measure(measures.earned, "per episode", {"term": "success"}, over="sum", at_least=3.0),
            "drops": measure(measures.failed, "share", over="last", at_most=0.25),
        },
    )
