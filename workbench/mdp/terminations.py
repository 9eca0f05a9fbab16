"""Terminations."""

import torch
import warp as wp
from torch import Tensor

from workbench import warp_math as wm
from workbench.mdp.common import (
    Env,
    Flags,
    Floats,
    Ids,
    Limits,
    Poses,
    Ranges,
    Steps,
    Table,
    Vectors,
    data_of,
    joint_values,
    open_bounds,
)
from workbench.terms.decorators import warp_form
from workbench.terms.entity import ROBOT, SceneEntityCfg
from workbench.utils import checks

__all__ = [
    "bad_orientation",
    "command_resample",
    "joint_effort_out_of_limit",
    "joint_pos_out_of_limit",
    "joint_pos_out_of_manual_limit",
    "joint_vel_out_of_limit",
    "joint_vel_out_of_manual_limit",
    "root_height_below_minimum",
    "terrain_out_of_bounds",
    "time_out",
]


@wp.kernel
def _time_out(episode_length: Steps, max_episode_length: int, out: Flags) -> None:
    i = wp.tid()
    out[i] = episode_length[i] >= wp.int64(max_episode_length)


@warp_form(_time_out)
def time_out(env: Env) -> Tensor:
    """The episode has reached its length."""
    return env.episode_length_buf >= env.max_episode_length


@wp.kernel
def _command_resample(
    command_time_left: Floats, command_counter: Steps, num_resamples: Floats, step_dt: float, out: Flags
) -> None:
    i = wp.tid()
    out[i] = command_time_left[i] <= step_dt and float(command_counter[i]) == num_resamples[0]


@warp_form(_command_resample)
def command_resample(env: Env, command_name: str, num_resamples: int = 1) -> Tensor:
    """The episode's command number `num_resamples` runs out in this step."""
    command = env.command_manager.get_term(command_name)
    return (command.time_left <= env.step_dt) & (command.command_counter == num_resamples)


@wp.kernel
def _bad_orientation(root_link_pose_w: Poses, gravity_direction_w: Vectors, limit_angle: Floats, out: Flags) -> None:
    i = wp.tid()
    out[i] = wp.acos(-wm.projected_gravity_b(root_link_pose_w[i], gravity_direction_w[i])[2]) > limit_angle[0]


@warp_form(_bad_orientation)
def bad_orientation(env: Env, limit_angle: float, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The root is tilted by more than `limit_angle`."""
    return torch.acos(-data_of(env, asset_cfg).projected_gravity_b.torch[:, 2].clamp(-1.0, 1.0)) > limit_angle


@wp.kernel
def _root_height_below_minimum(root_link_pose_w: Poses, minimum_height: Floats, out: Flags) -> None:
    i = wp.tid()
    out[i] = root_link_pose_w[i][2] < minimum_height[0]


@warp_form(_root_height_below_minimum)
def root_height_below_minimum(env: Env, minimum_height: float, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The root is lower in the world than `minimum_height`."""
    return data_of(env, asset_cfg).root_pos_w.torch[:, 2] < minimum_height


@wp.func
def _outside(x: float, limits: wp.vec2) -> bool:
    return x < limits[0] or x > limits[1]


@wp.kernel
def _joint_pos_out_of_limit(joint_pos: Table, soft_joint_pos_limits: Limits, joint_ids: Ids, out: Flags) -> None:
    i = wp.tid()
    for k in range(joint_ids.shape[0]):
        if _outside(joint_pos[i, joint_ids[k]], soft_joint_pos_limits[i, joint_ids[k]]):
            out[i] = True


@warp_form(_joint_pos_out_of_limit)
def joint_pos_out_of_limit(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """A joint is beyond its soft limits."""
    position, limits = joint_values(env, asset_cfg, "joint_pos"), joint_values(env, asset_cfg, "soft_joint_pos_limits")
    return ((position < limits[..., 0]) | (position > limits[..., 1])).any(dim=1)


@wp.kernel
def _joint_pos_out_of_manual_limit(joint_pos: Table, joint_ids: Ids, bounds: Ranges, out: Flags) -> None:
    i = wp.tid()
    for k in range(joint_ids.shape[0]):
        if _outside(joint_pos[i, joint_ids[k]], bounds[0]):
            out[i] = True


@warp_form(_joint_pos_out_of_manual_limit, bounds=open_bounds)
def joint_pos_out_of_manual_limit(
    env: Env, bounds: tuple[float | None, float | None], asset_cfg: SceneEntityCfg = ROBOT
) -> Tensor:
    """A joint is outside `bounds`."""
    position = joint_values(env, asset_cfg, "joint_pos")
    return ((position - position.clamp(*checks.bounds("bounds", bounds))).abs() > 0.0).any(dim=1)


@wp.kernel
def _joint_vel_out_of_limit(joint_vel: Table, soft_joint_vel_limits: Table, joint_ids: Ids, out: Flags) -> None:
    i = wp.tid()
    for k in range(joint_ids.shape[0]):
        if wp.abs(joint_vel[i, joint_ids[k]]) > soft_joint_vel_limits[i, joint_ids[k]]:
            out[i] = True


@warp_form(_joint_vel_out_of_limit)
def joint_vel_out_of_limit(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """A joint is faster than its velocity limit."""
    return (
        joint_values(env, asset_cfg, "joint_vel").abs() > joint_values(env, asset_cfg, "soft_joint_vel_limits")
    ).any(dim=1)


@wp.kernel
def _joint_vel_out_of_manual_limit(joint_vel: Table, joint_ids: Ids, max_velocity: Floats, out: Flags) -> None:
    i = wp.tid()
    for k in range(joint_ids.shape[0]):
        if not wp.abs(joint_vel[i, joint_ids[k]]) <= max_velocity[0]:
            out[i] = True


@warp_form(_joint_vel_out_of_manual_limit)
def joint_vel_out_of_manual_limit(env: Env, max_velocity: float, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """A joint is faster than `max_velocity`, or its velocity is not finite."""
    return ~(joint_values(env, asset_cfg, "joint_vel").abs() <= max_velocity).all(dim=1)


@wp.kernel
def _joint_effort_out_of_limit(computed_torque: Table, applied_torque: Table, joint_ids: Ids, out: Flags) -> None:
    i = wp.tid()
    for k in range(joint_ids.shape[0]):
        applied = applied_torque[i, joint_ids[k]]
        if not wp.abs(computed_torque[i, joint_ids[k]] - applied) <= 1e-8 + 1e-5 * wp.abs(applied):
            out[i] = True


@warp_form(_joint_effort_out_of_limit)
def joint_effort_out_of_limit(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """A drive's effort was cut by its limit."""
    return ~torch.isclose(
        joint_values(env, asset_cfg, "computed_torque"), joint_values(env, asset_cfg, "applied_torque")
    ).all(dim=1)


@wp.kernel
def _terrain_out_of_bounds(
    root_link_pose_w: Poses, generated: bool, half_extents: wp.vec2, distance_buffer: Floats, out: Flags
) -> None:
    i = wp.tid()
    for axis in range(2):
        if generated and wp.abs(root_link_pose_w[i][axis]) > half_extents[axis] - distance_buffer[0]:
            out[i] = True


@warp_form(_terrain_out_of_bounds)
def terrain_out_of_bounds(env: Env, asset_cfg: SceneEntityCfg = ROBOT, distance_buffer: float = 3.0) -> Tensor:
    """The root is within `distance_buffer` of the edge of a generated terrain. A plane has no edge."""
    terrain = env.scene.terrain
    reach = torch.tensor(list(terrain.half_extents), device=env.device) - distance_buffer
    return (data_of(env, asset_cfg).root_pos_w.torch[:, :2].abs() > reach).any(dim=1) & terrain.generated
