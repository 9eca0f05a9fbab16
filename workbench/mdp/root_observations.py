"""Observations of the root and the bodies."""

import torch
from torch import Tensor

from workbench import math
from workbench.mdp.common import QUATERNION, XYZ, Env, data_of
from workbench.terms.decorators import io_descriptor
from workbench.terms.entity import ROBOT, SceneEntityCfg

__all__ = [
    "base_ang_vel",
    "base_lin_vel",
    "base_pos_z",
    "body_pose_w",
    "body_projected_gravity_b",
    "projected_gravity",
    "root_ang_vel_w",
    "root_lin_vel_w",
    "root_pos_w",
    "root_quat_w",
]


@io_descriptor(units="m", axes=("z",))
def base_pos_z(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The root's height in the world."""
    return data_of(env, asset_cfg).root_pos_w.torch[:, 2:]


@io_descriptor(units="m/s", axes=XYZ)
def base_lin_vel(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The root's linear velocity in its own frame."""
    return data_of(env, asset_cfg).root_lin_vel_b.torch


@io_descriptor(units="rad/s", axes=XYZ)
def base_ang_vel(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The root's angular velocity in its own frame."""
    return data_of(env, asset_cfg).root_ang_vel_b.torch


@io_descriptor(axes=XYZ)
def projected_gravity(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The direction of gravity in the root's frame."""
    return data_of(env, asset_cfg).projected_gravity_b.torch


@io_descriptor(units="m", axes=XYZ)
def root_pos_w(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The root's position from its env's origin."""
    return data_of(env, asset_cfg).root_pos_w.torch - env.scene.env_origins


@io_descriptor(axes=QUATERNION)
def root_quat_w(env: Env, make_quat_unique: bool = False, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The root's orientation; with `make_quat_unique`, the quaternion whose w is not negative."""
    quat = data_of(env, asset_cfg).root_quat_w.torch
    return math.quat_unique(quat) if make_quat_unique else quat


@io_descriptor(units="m/s", axes=XYZ)
def root_lin_vel_w(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The root's linear velocity in the world."""
    return data_of(env, asset_cfg).root_lin_vel_w.torch


@io_descriptor(units="rad/s", axes=XYZ)
def root_ang_vel_w(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The root's angular velocity in the world."""
    return data_of(env, asset_cfg).root_ang_vel_w.torch


@io_descriptor("body:7", units="m", axes=(*XYZ, *QUATERNION))
def body_pose_w(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """Each selected body's position from the env's origin, and its orientation."""
    pose = data_of(env, asset_cfg).body_pose_w.torch[:, asset_cfg.body_ids]
    return torch.cat([pose[..., :3] - env.scene.env_origins[:, None], pose[..., 3:]], dim=-1).flatten(1)


@io_descriptor("body:3", axes=XYZ)
def body_projected_gravity_b(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The direction of gravity in each selected body's frame."""
    data = data_of(env, asset_cfg)
    return math.quat_apply_inverse(
        data.body_quat_w.torch[:, asset_cfg.body_ids], data.gravity_direction_w.torch[:, None]
    ).flatten(1)
