"""Rewards for following a velocity or pose command."""

import torch
from torch import Tensor

from workbench import math
from workbench.mdp.common import Env, command_of, data_of, positive
from workbench.mdp.rewards.joints import joint_deviation_l1
from workbench.terms.decorators import live_settings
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


@live_settings(std=positive)
def track_lin_vel_xy_exp(env: Env, std: float, command_name: str, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """exp(-error² / std²) of the planar velocity in the root's frame."""
    error = command_of(env, command_name, 2)[:, :2] - data_of(env, asset_cfg).root_lin_vel_b.torch[:, :2]
    return torch.exp(-error.square().sum(dim=1) / std**2)


@live_settings(std=positive)
def track_ang_vel_z_exp(env: Env, std: float, command_name: str, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """exp(-error² / std²) of the yaw rate in the root's frame."""
    error = command_of(env, command_name, 3)[:, 2] - data_of(env, asset_cfg).root_ang_vel_b.torch[:, 2]
    return torch.exp(-error.square() / std**2)


@live_settings(std=positive)
def track_lin_vel_xy_yaw_frame_exp(
    env: Env, std: float, command_name: str, asset_cfg: SceneEntityCfg = ROBOT
) -> Tensor:
    """exp(-error² / std²) of the planar velocity in a level frame that turns with the root."""
    data = data_of(env, asset_cfg)
    velocity = math.quat_apply_inverse(math.yaw_quat(data.root_quat_w.torch), data.root_lin_vel_w.torch)
    return torch.exp(-(command_of(env, command_name, 2)[:, :2] - velocity[:, :2]).square().sum(dim=1) / std**2)


@live_settings(std=positive)
def track_ang_vel_z_world_exp(env: Env, command_name: str, std: float, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """exp(-error² / std²) of the rate about the world's z axis."""
    error = command_of(env, command_name, 3)[:, 2] - data_of(env, asset_cfg).root_ang_vel_w.torch[:, 2]
    return torch.exp(-error.square() / std**2)


def stand_still_joint_deviation_l1(
    env: Env, command_name: str, command_threshold: float = 0.06, asset_cfg: SceneEntityCfg = ROBOT
) -> Tensor:
    """`joint_deviation_l1` while the commanded planar speed is below `command_threshold`."""
    return joint_deviation_l1(env, asset_cfg) * (
        command_of(env, command_name, 2)[:, :2].norm(dim=1) < command_threshold
    )


def pose_errors(command: Tensor, root: Tensor, body: Tensor) -> tuple[Tensor, Tensor]:
    """The distance and the angle between a body and a pose that is commanded in the root's frame."""
    position, orientation = math.combine_frame_transforms(root[:, :3], root[:, 3:], command[:, :3], command[:, 3:7])
    return (body[:, :3] - position).norm(dim=1), math.quat_error_magnitude(body[:, 3:], orientation)


def _errors(env: Env, command_name: str, asset_cfg: SceneEntityCfg) -> tuple[Tensor, Tensor]:
    data = data_of(env, asset_cfg)
    return pose_errors(
        command_of(env, command_name, 7), data.root_pose_w.torch, data.body_pose_w.torch[:, asset_cfg.body_ids][:, 0]
    )


def position_command_error(env: Env, command_name: str, asset_cfg: SceneEntityCfg) -> Tensor:
    """The first selected body's distance from the commanded position."""
    return _errors(env, command_name, asset_cfg)[0]


@live_settings(std=positive)
def position_command_error_tanh(env: Env, std: float, command_name: str, asset_cfg: SceneEntityCfg) -> Tensor:
    """1 - tanh(distance / std), for the distance of `position_command_error`."""
    return 1.0 - torch.tanh(_errors(env, command_name, asset_cfg)[0] / std)


def orientation_command_error(env: Env, command_name: str, asset_cfg: SceneEntityCfg) -> Tensor:
    """The first selected body's angle from the commanded orientation."""
    return _errors(env, command_name, asset_cfg)[1]
