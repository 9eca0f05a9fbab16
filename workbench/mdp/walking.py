"""Observations and rewards for walking to a far target, as the Ant and the Humanoid do.

`target_pos` is measured from the env's origin.
"""

from typing import Any

import torch
import warp as wp
from torch import Tensor

from workbench import math
from workbench import warp_math as wm
from workbench.mdp.common import Env, Flags, Floats, Limits, Poses, Table, Vectors, data_of, planar, positive
from workbench.terms.base import ManagerTermBase
from workbench.terms.decorators import io_descriptor, warp_form
from workbench.terms.entity import ROBOT, SceneEntityCfg
from workbench.terms.term import Term
from workbench.utils import checks, names
from workbench.utils.errors import ConfigError

__all__ = [
    "base_angle_to_target",
    "base_heading_proj",
    "base_up_proj",
    "base_yaw_roll",
    "joint_pos_limits_penalty_ratio",
    "move_to_target_bonus",
    "power_consumption",
    "progress_reward",
    "upright_posture_bonus",
]

Point = tuple[float, float, float]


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


def _to_target(env: Env, position: Tensor, target_pos: Point) -> Tensor:
    return (env.scene.env_origins + torch.tensor(target_pos, device=env.device) - position)[:, :2]


@wp.kernel
def _base_yaw_roll(root_link_pose_w: Poses, out: Table) -> None:
    i = wp.tid()
    out[i, 0] = wm.yaw_of(root_link_pose_w[i].q)
    out[i, 1] = wm.roll_of(root_link_pose_w[i].q)


@io_descriptor(units="rad", axes=("yaw", "roll"))
@warp_form(_base_yaw_roll)
def base_yaw_roll(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The root's yaw and roll."""
    roll, _, yaw = math.euler_xyz_from_quat(data_of(env, asset_cfg).root_quat_w.torch)
    return torch.stack([yaw, roll], dim=1)


@wp.kernel
def _base_up_proj(root_link_pose_w: Poses, gravity_direction_w: Vectors, out: Table) -> None:
    i = wp.tid()
    out[i, 0] = up_projection(root_link_pose_w[i], gravity_direction_w[i])


@io_descriptor(1)
@warp_form(_base_up_proj)
def base_up_proj(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The cosine of the root's tilt."""
    return -data_of(env, asset_cfg).projected_gravity_b.torch[:, 2:]


@wp.kernel
def _base_heading_proj(root_link_pose_w: Poses, env_origins: Vectors, target_pos: Vectors, out: Table) -> None:
    i = wp.tid()
    out[i, 0] = heading_projection(root_link_pose_w[i], to_target(root_link_pose_w[i].p, env_origins[i], target_pos[0]))


@io_descriptor(1)
@warp_form(_base_heading_proj)
def base_heading_proj(env: Env, target_pos: Point, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The part of the root's x axis that points at the target."""
    data = data_of(env, asset_cfg)
    forward = math.quat_apply(data.root_quat_w.torch, torch.tensor([1.0, 0.0, 0.0], device=env.device))
    return (forward[:, :2] * math.normalize(_to_target(env, data.root_pos_w.torch, target_pos))).sum(
        dim=1, keepdim=True
    )


@wp.kernel
def _base_angle_to_target(root_link_pose_w: Poses, env_origins: Vectors, target_pos: Vectors, out: Table) -> None:
    i = wp.tid()
    out[i, 0] = angle_to_target(root_link_pose_w[i], to_target(root_link_pose_w[i].p, env_origins[i], target_pos[0]))


@io_descriptor(1, units="rad")
@warp_form(_base_angle_to_target)
def base_angle_to_target(env: Env, target_pos: Point, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The turn that would face the root to the target."""
    data = data_of(env, asset_cfg)
    way = _to_target(env, data.root_pos_w.torch, target_pos)
    return math.wrap_to_pi(torch.atan2(way[:, 1], way[:, 0]) - data.heading_w.torch)[:, None]


@wp.kernel
def _upright_posture_bonus(
    root_link_pose_w: Poses, gravity_direction_w: Vectors, threshold: Floats, out: Floats
) -> None:
    i = wp.tid()
    out[i] = wp.where(up_projection(root_link_pose_w[i], gravity_direction_w[i]) > threshold[0], 1.0, 0.0)


@warp_form(_upright_posture_bonus)
def upright_posture_bonus(env: Env, threshold: float, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """1 while `base_up_proj` is above `threshold`."""
    return (base_up_proj(env, asset_cfg)[:, 0] > threshold).float()


@wp.kernel
def _move_to_target_bonus(
    root_link_pose_w: Poses, env_origins: Vectors, target_pos: Vectors, threshold: Floats, out: Floats
) -> None:
    i = wp.tid()
    facing = heading_projection(root_link_pose_w[i], to_target(root_link_pose_w[i].p, env_origins[i], target_pos[0]))
    out[i] = wp.where(facing > threshold[0], 1.0, facing / threshold[0])


@warp_form(_move_to_target_bonus, threshold=positive)
def move_to_target_bonus(env: Env, threshold: float, target_pos: Point, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """`base_heading_proj` over `threshold`, at most 1."""
    return (base_heading_proj(env, target_pos, asset_cfg)[:, 0] / threshold).clamp(max=1.0)


@wp.kernel
def _progress(
    root_link_pose_w: Poses,
    env_origins: Vectors,
    target_pos: Vectors,
    step_dt: float,
    last_position: Vectors,
    out: Floats,
) -> None:
    i = wp.tid()
    out[i] = distance_gained(last_position[i], root_link_pose_w[i].p, env_origins[i], target_pos[0]) / step_dt
    last_position[i] = root_link_pose_w[i].p


@wp.kernel
def _restart_progress(env_mask: Flags, root_link_pose_w: Poses, last_position: Vectors) -> None:
    i = wp.tid()
    if env_mask[i]:
        last_position[i] = root_link_pose_w[i].p


class progress_reward(ManagerTermBase):
    """The planar distance to the target gained in this step, over step_dt."""

    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        self._data = data_of(env, cfg.params["asset_cfg"])
        self.last_position = self.allocate("last_position", dtype=wp.vec3, frame="world", unit="m")

    @warp_form(_progress)
    def __call__(self, env: Env, target_pos: Point, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
        before, now = self.last_position.torch, self._data.root_pos_w.torch
        a, b = _to_target(env, before, target_pos), _to_target(env, now, target_pos)
        gained = ((now - before)[:, :2] * (a + b)).sum(dim=1) / (a.norm(dim=1) + b.norm(dim=1)).clamp(min=1e-9)
        before[:] = now
        return gained / env.step_dt

    @warp_form(_restart_progress)
    def reset(self, env_ids: Any = None) -> None:
        self.last_position.torch[env_ids] = self._data.root_pos_w.torch[env_ids]


def relative_gears(robot: Any, gear_ratio: Any) -> list[float]:
    """Each joint's gear over the largest; a joint that is not named has gear 1."""
    given = names.per_name(gear_ratio, robot.joint_names, [1.0] * robot.num_joints)
    gears = [checks.number("gear_ratio", gear, above=0.0) for gear in given]
    return [gear / max(gears) for gear in gears]


def _gears(term: Term, _name: str, gear_ratio: Any) -> list[float]:
    return relative_gears(term.env.scene[term.params["asset_cfg"].name], gear_ratio)


def _below_one(_term: Term, name: str, value: Any) -> list[float]:
    if checks.number(name, value) >= 1.0:
        raise ConfigError(f"{name} must be below 1, got {value!r}.")
    return [value]


@wp.kernel
def _joint_pos_limits_penalty_ratio(
    joint_pos: Table, soft_joint_pos_limits: Limits, threshold: Floats, gear_ratio: Floats, out: Floats
) -> None:
    i = wp.tid()
    total = float(0.0)
    for j in range(joint_pos.shape[1]):
        total += limit_overrun(joint_pos[i, j], soft_joint_pos_limits[i, j], threshold[0]) * gear_ratio[j]
    out[i] = total


@warp_form(_joint_pos_limits_penalty_ratio, gear_ratio=_gears, threshold=_below_one)
def joint_pos_limits_penalty_ratio(
    env: Env, threshold: float, gear_ratio: dict[str, float], asset_cfg: SceneEntityCfg = ROBOT
) -> Tensor:
    """How far the joints are into the last part of their range, by relative gear. Counts all joints of the asset."""
    robot = env.scene[asset_cfg.name]
    reach = math.scale_transform(
        robot.data.joint_pos.torch, *robot.data.soft_joint_pos_limits.torch.unbind(dim=-1)
    ).abs()
    gears = torch.tensor(relative_gears(robot, gear_ratio), device=env.device)
    return ((reach - threshold).clamp(min=0.0) / (1.0 - threshold) * gears).sum(dim=1)


@wp.kernel
def _power_consumption(action: Table, joint_vel: Table, gear_ratio: Floats, out: Floats) -> None:
    i = wp.tid()
    total = float(0.0)
    for j in range(joint_vel.shape[1]):
        total += wp.abs(action[i, j] * joint_vel[i, j] * gear_ratio[j])
    out[i] = total


@warp_form(_power_consumption, gear_ratio=_gears)
def power_consumption(env: Env, gear_ratio: dict[str, float], asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """|action x joint velocity| by relative gear, over all joints. The action has an element for each, in order."""
    robot = env.scene[asset_cfg.name]
    if env.action_dim != robot.num_joints:
        raise ConfigError(
            f"The action has {env.action_dim} elements, but '{asset_cfg.name}' has {robot.num_joints} joints."
        )
    gears = torch.tensor(relative_gears(robot, gear_ratio), device=env.device)
    return (env.action_manager.action * robot.data.joint_vel.torch * gears).abs().sum(dim=1)
