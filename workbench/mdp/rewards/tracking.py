"""Rewards for following a velocity or pose command."""

import torch
import warp as wp
from torch import Tensor

from workbench import math
from workbench import warp_math as wm
from workbench.mdp.common import (
    BodyPoses,
    Env,
    Floats,
    Ids,
    Poses,
    Table,
    Velocities,
    command_of,
    data_of,
    planar,
    planar_command,
    positive,
    square,
)
from workbench.mdp.rewards.joints import deviation, joint_deviation_l1
from workbench.terms.decorators import warp_form
from workbench.terms.entity import ROBOT, SceneEntityCfg

__all__ = [
    "orientation_command_error",
    "position_command_error",
    "position_command_error_tanh",
    "stand_still_joint_deviation_l1",
    "track_ang_vel_z_exp",
    "track_ang_vel_z_world_exp",
    "track_lin_vel_xy_exp",
    "track_lin_vel_xy_yaw_frame_exp",
]


@wp.func
def _closeness(squared_error: float, std: float) -> float:
    return wp.exp(-squared_error / square(std))


@wp.kernel
def _track_lin_vel_xy_exp(
    root_link_pose_w: Poses, root_com_vel_w: Velocities, command: Table, std: Floats, out: Floats
) -> None:
    i = wp.tid()
    velocity = planar(wm.lin_vel_b(root_link_pose_w[i], root_com_vel_w[i]))
    out[i] = _closeness(wp.length_sq(planar_command(command, i) - velocity), std[0])


@warp_form(_track_lin_vel_xy_exp, std=positive)
def track_lin_vel_xy_exp(env: Env, std: float, command_name: str, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """exp(-error² / std²) of the planar velocity in the root's frame."""
    error = command_of(env, command_name, 2)[:, :2] - data_of(env, asset_cfg).root_lin_vel_b.torch[:, :2]
    return torch.exp(-error.square().sum(dim=1) / std**2)


@wp.kernel
def _track_ang_vel_z_exp(
    root_link_pose_w: Poses, root_com_vel_w: Velocities, command: Table, std: Floats, out: Floats
) -> None:
    i = wp.tid()
    out[i] = _closeness(square(command[i, 2] - wm.ang_vel_b(root_link_pose_w[i], root_com_vel_w[i])[2]), std[0])


@warp_form(_track_ang_vel_z_exp, std=positive)
def track_ang_vel_z_exp(env: Env, std: float, command_name: str, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """exp(-error² / std²) of the yaw rate in the root's frame."""
    error = command_of(env, command_name, 3)[:, 2] - data_of(env, asset_cfg).root_ang_vel_b.torch[:, 2]
    return torch.exp(-error.square() / std**2)


@wp.kernel
def _track_lin_vel_xy_yaw_frame_exp(
    root_link_pose_w: Poses, root_com_vel_w: Velocities, command: Table, std: Floats, out: Floats
) -> None:
    i = wp.tid()
    level = wm.quat_from_euler_xyz(0.0, 0.0, wm.heading_w(root_link_pose_w[i]))
    velocity = planar(wp.quat_rotate_inv(level, wp.spatial_top(root_com_vel_w[i])))
    out[i] = _closeness(wp.length_sq(planar_command(command, i) - velocity), std[0])


@warp_form(_track_lin_vel_xy_yaw_frame_exp, std=positive)
def track_lin_vel_xy_yaw_frame_exp(
    env: Env, std: float, command_name: str, asset_cfg: SceneEntityCfg = ROBOT
) -> Tensor:
    """exp(-error² / std²) of the planar velocity in a level frame that turns with the root."""
    data = data_of(env, asset_cfg)
    velocity = math.quat_apply_inverse(math.yaw_quat(data.root_quat_w.torch), data.root_lin_vel_w.torch)
    return torch.exp(-(command_of(env, command_name, 2)[:, :2] - velocity[:, :2]).square().sum(dim=1) / std**2)


@wp.kernel
def _track_ang_vel_z_world_exp(root_com_vel_w: Velocities, command: Table, std: Floats, out: Floats) -> None:
    i = wp.tid()
    out[i] = _closeness(square(command[i, 2] - root_com_vel_w[i][5]), std[0])


@warp_form(_track_ang_vel_z_world_exp, std=positive)
def track_ang_vel_z_world_exp(env: Env, command_name: str, std: float, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """exp(-error² / std²) of the rate about the world's z axis."""
    error = command_of(env, command_name, 3)[:, 2] - data_of(env, asset_cfg).root_ang_vel_w.torch[:, 2]
    return torch.exp(-error.square() / std**2)


@wp.kernel
def _stand_still(
    joint_pos: Table, default_joint_pos: Table, joint_ids: Ids, command: Table, command_threshold: Floats, out: Floats
) -> None:
    i = wp.tid()
    standing = wp.length(planar_command(command, i)) < command_threshold[0]
    out[i] = deviation(joint_pos, default_joint_pos, i, joint_ids) * wp.where(standing, 1.0, 0.0)


@warp_form(_stand_still)
def stand_still_joint_deviation_l1(
    env: Env, command_name: str, command_threshold: float = 0.06, asset_cfg: SceneEntityCfg = ROBOT
) -> Tensor:
    """`joint_deviation_l1` while the commanded planar speed is below `command_threshold`."""
    return joint_deviation_l1(env, asset_cfg) * (
        command_of(env, command_name, 2)[:, :2].norm(dim=1) < command_threshold
    )


@wp.func
def pose_errors(command: Table, env: int, root: wp.transform, body: wp.transform) -> wp.vec2:
    """The distance and the angle between a body and a pose that is commanded in the root's frame."""
    position = wp.vec3(command[env, 0], command[env, 1], command[env, 2])
    orientation = wp.quat(command[env, 3], command[env, 4], command[env, 5], command[env, 6])
    goal = root * wp.transform(position, orientation)
    return wp.vec2(wp.length(body.p - goal.p), wm.quat_error_magnitude(body.q, goal.q))


def pose_errors_torch(command: Tensor, root: Tensor, body: Tensor) -> tuple[Tensor, Tensor]:
    position, orientation = math.combine_frame_transforms(root[:, :3], root[:, 3:], command[:, :3], command[:, 3:7])
    return (body[:, :3] - position).norm(dim=1), math.quat_error_magnitude(body[:, 3:], orientation)


def _errors(env: Env, command_name: str, asset_cfg: SceneEntityCfg) -> tuple[Tensor, Tensor]:
    data = data_of(env, asset_cfg)
    return pose_errors_torch(
        command_of(env, command_name, 7), data.root_pose_w.torch, data.body_pose_w.torch[:, asset_cfg.body_ids][:, 0]
    )


@wp.kernel
def _position_command_error(
    root_link_pose_w: Poses, body_link_pose_w: BodyPoses, body_ids: Ids, command: Table, out: Floats
) -> None:
    i = wp.tid()
    out[i] = pose_errors(command, i, root_link_pose_w[i], body_link_pose_w[i, body_ids[0]])[0]


@warp_form(_position_command_error)
def position_command_error(env: Env, command_name: str, asset_cfg: SceneEntityCfg) -> Tensor:
    """The first selected body's distance from the commanded position."""
    return _errors(env, command_name, asset_cfg)[0]


@wp.kernel
def _position_command_error_tanh(
    root_link_pose_w: Poses, body_link_pose_w: BodyPoses, body_ids: Ids, command: Table, std: Floats, out: Floats
) -> None:
    i = wp.tid()
    out[i] = 1.0 - wp.tanh(pose_errors(command, i, root_link_pose_w[i], body_link_pose_w[i, body_ids[0]])[0] / std[0])


@warp_form(_position_command_error_tanh, std=positive)
def position_command_error_tanh(env: Env, std: float, command_name: str, asset_cfg: SceneEntityCfg) -> Tensor:
    """1 - tanh(distance / std), for the distance of `position_command_error`."""
    return 1.0 - torch.tanh(_errors(env, command_name, asset_cfg)[0] / std)


@wp.kernel
def _orientation_command_error(
    root_link_pose_w: Poses, body_link_pose_w: BodyPoses, body_ids: Ids, command: Table, out: Floats
) -> None:
    i = wp.tid()
    out[i] = pose_errors(command, i, root_link_pose_w[i], body_link_pose_w[i, body_ids[0]])[1]


@warp_form(_orientation_command_error)
def orientation_command_error(env: Env, command_name: str, asset_cfg: SceneEntityCfg) -> Tensor:
    """The first selected body's angle from the commanded orientation."""
    return _errors(env, command_name, asset_cfg)[1]
