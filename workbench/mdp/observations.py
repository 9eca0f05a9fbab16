"""Observations of joints, sensors, actions, commands and time."""

import torch
import warp as wp
from torch import Tensor

from workbench import math
from workbench import warp_math as wm
from workbench.mdp.common import (
    BodyVectors,
    Env,
    Floats,
    Ids,
    Limits,
    Steps,
    Table,
    Vectors,
    data_of,
    joint_values,
    put3,
)
from workbench.terms.decorators import io_descriptor, warp_form
from workbench.terms.entity import ROBOT, SceneEntityCfg

__all__ = [
    "body_incoming_wrench",
    "current_time_s",
    "generated_commands",
    "height_scan",
    "joint_effort",
    "joint_pos",
    "joint_pos_limit_normalized",
    "joint_pos_rel",
    "joint_vel",
    "joint_vel_rel",
    "last_action",
    "remaining_time_s",
]


@wp.kernel
def _joint_pos(joint_pos: Table, joint_ids: Ids, out: Table) -> None:
    i, k = wp.tid()
    out[i, k] = joint_pos[i, joint_ids[k]]


@io_descriptor("joint", units="rad or m")
@warp_form(_joint_pos, over="out")
def joint_pos(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """Joint positions."""
    return joint_values(env, asset_cfg, "joint_pos")


@wp.kernel
def _joint_pos_rel(joint_pos: Table, default_joint_pos: Table, joint_ids: Ids, out: Table) -> None:
    i, k = wp.tid()
    out[i, k] = joint_pos[i, joint_ids[k]] - default_joint_pos[i, joint_ids[k]]


@io_descriptor("joint", units="rad or m", relative_to="default_joint_pos")
@warp_form(_joint_pos_rel, over="out")
def joint_pos_rel(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """Joint positions less their defaults."""
    return joint_values(env, asset_cfg, "joint_pos") - joint_values(env, asset_cfg, "default_joint_pos")


@wp.kernel
def _joint_pos_limit_normalized(joint_pos: Table, soft_joint_pos_limits: Limits, joint_ids: Ids, out: Table) -> None:
    i, k = wp.tid()
    out[i, k] = wm.scale_transform(joint_pos[i, joint_ids[k]], soft_joint_pos_limits[i, joint_ids[k]])


@io_descriptor("joint")
@warp_form(_joint_pos_limit_normalized, over="out")
def joint_pos_limit_normalized(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """Joint positions with the soft limits mapped to -1 and 1. A joint without limits gives NaN."""
    limits = joint_values(env, asset_cfg, "soft_joint_pos_limits")
    return math.scale_transform(joint_values(env, asset_cfg, "joint_pos"), limits[..., 0], limits[..., 1])


@wp.kernel
def _joint_vel(joint_vel: Table, joint_ids: Ids, out: Table) -> None:
    i, k = wp.tid()
    out[i, k] = joint_vel[i, joint_ids[k]]


@io_descriptor("joint", units="rad/s or m/s")
@warp_form(_joint_vel, over="out")
def joint_vel(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """Joint velocities."""
    return joint_values(env, asset_cfg, "joint_vel")


@wp.kernel
def _joint_vel_rel(joint_vel: Table, default_joint_vel: Table, joint_ids: Ids, out: Table) -> None:
    i, k = wp.tid()
    out[i, k] = joint_vel[i, joint_ids[k]] - default_joint_vel[i, joint_ids[k]]


@io_descriptor("joint", units="rad/s or m/s", relative_to="default_joint_vel")
@warp_form(_joint_vel_rel, over="out")
def joint_vel_rel(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """Joint velocities less their defaults."""
    return joint_values(env, asset_cfg, "joint_vel") - joint_values(env, asset_cfg, "default_joint_vel")


@wp.kernel
def _joint_effort(applied_torque: Table, joint_ids: Ids, out: Table) -> None:
    i, k = wp.tid()
    out[i, k] = applied_torque[i, joint_ids[k]]


@io_descriptor("joint", units="N m or N")
@warp_form(_joint_effort, over="out")
def joint_effort(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The efforts that the drives applied."""
    return joint_values(env, asset_cfg, "applied_torque")


@wp.kernel
def _body_incoming_wrench(force: BodyVectors, torque: BodyVectors, sensor_body_ids: Ids, out: Table) -> None:
    i, k = wp.tid()
    put3(out, i, 6 * k, force[i, sensor_body_ids[k]])
    put3(out, i, 6 * k + 3, torque[i, sensor_body_ids[k]])


@io_descriptor("body:6", units="N, N m", axes=("fx", "fy", "fz", "tx", "ty", "tz"))
@warp_form(_body_incoming_wrench, over="sensor_body_ids")
def body_incoming_wrench(env: Env, sensor_cfg: SceneEntityCfg) -> Tensor:
    """The force and torque that each selected body of a joint-wrench sensor takes from its parent."""
    data = data_of(env, sensor_cfg)
    return torch.cat([data.force.torch, data.torque.torch], dim=-1)[:, sensor_cfg.body_ids].flatten(1)


@wp.kernel
def _height_scan(pos_w: Vectors, ray_hits_w: BodyVectors, offset: Floats, out: Table) -> None:
    i, k = wp.tid()
    out[i, k] = pos_w[i][2] - ray_hits_w[i, k][2] - offset[0]


@io_descriptor(units="m")
@warp_form(_height_scan, over="out")
def height_scan(env: Env, sensor_cfg: SceneEntityCfg, offset: float = 0.5) -> Tensor:
    """The scanning body's height above each ground point, less `offset`."""
    data = data_of(env, sensor_cfg)
    return data.pos_w.torch[:, 2:] - data.ray_hits_w.torch[..., 2] - offset


@wp.kernel
def _last_action(action: Table, out: Table) -> None:
    i, k = wp.tid()
    out[i, k] = action[i, k]


@io_descriptor("action")
@warp_form(_last_action, over="out")
def last_action(env: Env, action_name: str | None = None) -> Tensor:
    """The last action as it was given, whole or one term's part."""
    return env.action_manager.action[:, env.action_manager.columns(action_name)]


@wp.kernel
def _generated_commands(command: Table, out: Table) -> None:
    i, k = wp.tid()
    out[i, k] = command[i, k]


@io_descriptor("command")
@warp_form(_generated_commands, over="out")
def generated_commands(env: Env, command_name: str) -> Tensor:
    """The command in force."""
    return env.command_manager.get_command(command_name)


@wp.kernel
def _current_time_s(episode_length: Steps, step_dt: float, out: Table) -> None:
    i = wp.tid()
    out[i, 0] = float(episode_length[i]) * step_dt


@io_descriptor(1, units="s")
@warp_form(_current_time_s)
def current_time_s(env: Env) -> Tensor:
    """The time since the episode began."""
    return env.episode_length_buf[:, None] * env.step_dt


@wp.kernel
def _remaining_time_s(episode_length: Steps, step_dt: float, max_episode_length_s: float, out: Table) -> None:
    i = wp.tid()
    out[i, 0] = max_episode_length_s - float(episode_length[i]) * step_dt


@io_descriptor(1, units="s")
@warp_form(_remaining_time_s)
def remaining_time_s(env: Env) -> Tensor:
    """The time until the episode times out."""
    return env.max_episode_length_s - current_time_s(env)
