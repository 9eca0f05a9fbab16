"""Observations of the root and the bodies."""

import torch
import warp as wp
from torch import Tensor

from workbench import math
from workbench import warp_math as wm
from workbench.mdp.common import XYZ, BodyPoses, Env, Ids, Poses, Table, Vectors, Velocities, data_of, put3
from workbench.terms.decorators import io_descriptor, warp_form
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

_QUAT = ("qx", "qy", "qz", "qw")


@wp.kernel
def _base_pos_z(root_link_pose_w: Poses, out: Table) -> None:
    i = wp.tid()
    out[i, 0] = root_link_pose_w[i][2]


@io_descriptor(units="m", axes=("z",))
@warp_form(_base_pos_z)
def base_pos_z(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The root's height in the world."""
    return data_of(env, asset_cfg).root_pos_w.torch[:, 2:]


@wp.kernel
def _base_lin_vel(root_link_pose_w: Poses, root_com_vel_w: Velocities, out: Table) -> None:
    i = wp.tid()
    put3(out, i, 0, wm.lin_vel_b(root_link_pose_w[i], root_com_vel_w[i]))


@io_descriptor(units="m/s", axes=XYZ)
@warp_form(_base_lin_vel)
def base_lin_vel(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The root's linear velocity in its own frame."""
    return data_of(env, asset_cfg).root_lin_vel_b.torch


@wp.kernel
def _base_ang_vel(root_link_pose_w: Poses, root_com_vel_w: Velocities, out: Table) -> None:
    i = wp.tid()
    put3(out, i, 0, wm.ang_vel_b(root_link_pose_w[i], root_com_vel_w[i]))


@io_descriptor(units="rad/s", axes=XYZ)
@warp_form(_base_ang_vel)
def base_ang_vel(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The root's angular velocity in its own frame."""
    return data_of(env, asset_cfg).root_ang_vel_b.torch


@wp.kernel
def _projected_gravity(root_link_pose_w: Poses, gravity_direction_w: Vectors, out: Table) -> None:
    i = wp.tid()
    put3(out, i, 0, wm.projected_gravity_b(root_link_pose_w[i], gravity_direction_w[i]))


@io_descriptor(axes=XYZ)
@warp_form(_projected_gravity)
def projected_gravity(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The direction of gravity in the root's frame."""
    return data_of(env, asset_cfg).projected_gravity_b.torch


@wp.kernel
def _root_pos_w(root_link_pose_w: Poses, env_origins: Vectors, out: Table) -> None:
    i = wp.tid()
    put3(out, i, 0, root_link_pose_w[i].p - env_origins[i])


@io_descriptor(units="m", axes=XYZ)
@warp_form(_root_pos_w)
def root_pos_w(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The root's position from its env's origin."""
    return data_of(env, asset_cfg).root_pos_w.torch - env.scene.env_origins


@wp.kernel
def _root_quat_w(root_link_pose_w: Poses, make_quat_unique: bool, out: Table) -> None:
    i = wp.tid()
    q = wp.where(make_quat_unique, wm.quat_unique(root_link_pose_w[i].q), root_link_pose_w[i].q)
    for axis in range(4):
        out[i, axis] = q[axis]


@io_descriptor(axes=_QUAT)
@warp_form(_root_quat_w)
def root_quat_w(env: Env, make_quat_unique: bool = False, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The root's orientation; with `make_quat_unique`, the quaternion whose w is not negative."""
    quat = data_of(env, asset_cfg).root_quat_w.torch
    return math.quat_unique(quat) if make_quat_unique else quat


@wp.kernel
def _root_lin_vel_w(root_com_vel_w: Velocities, out: Table) -> None:
    i = wp.tid()
    put3(out, i, 0, wp.spatial_top(root_com_vel_w[i]))


@io_descriptor(units="m/s", axes=XYZ)
@warp_form(_root_lin_vel_w)
def root_lin_vel_w(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The root's linear velocity in the world."""
    return data_of(env, asset_cfg).root_lin_vel_w.torch


@wp.kernel
def _root_ang_vel_w(root_com_vel_w: Velocities, out: Table) -> None:
    i = wp.tid()
    put3(out, i, 0, wp.spatial_bottom(root_com_vel_w[i]))


@io_descriptor(units="rad/s", axes=XYZ)
@warp_form(_root_ang_vel_w)
def root_ang_vel_w(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The root's angular velocity in the world."""
    return data_of(env, asset_cfg).root_ang_vel_w.torch


@wp.kernel
def _body_pose_w(body_link_pose_w: BodyPoses, body_ids: Ids, env_origins: Vectors, out: Table) -> None:
    i, k = wp.tid()
    pose = body_link_pose_w[i, body_ids[k]]
    put3(out, i, 7 * k, pose.p - env_origins[i])
    for axis in range(3, 7):
        out[i, 7 * k + axis] = pose[axis]


@io_descriptor("body:7", units="m", axes=(*XYZ, *_QUAT))
@warp_form(_body_pose_w, over="body_ids")
def body_pose_w(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """Each selected body's position from the env's origin, and its orientation."""
    pose = data_of(env, asset_cfg).body_pose_w.torch[:, asset_cfg.body_ids]
    return torch.cat([pose[..., :3] - env.scene.env_origins[:, None], pose[..., 3:]], dim=-1).flatten(1)


@wp.kernel
def _body_projected_gravity_b(
    body_link_pose_w: BodyPoses, body_ids: Ids, gravity_direction_w: Vectors, out: Table
) -> None:
    i, k = wp.tid()
    put3(out, i, 3 * k, wm.projected_gravity_b(body_link_pose_w[i, body_ids[k]], gravity_direction_w[i]))


@io_descriptor("body:3", axes=XYZ)
@warp_form(_body_projected_gravity_b, over="body_ids")
def body_projected_gravity_b(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The direction of gravity in each selected body's frame."""
    data = data_of(env, asset_cfg)
    return math.quat_apply_inverse(
        data.body_quat_w.torch[:, asset_cfg.body_ids], data.gravity_direction_w.torch[:, None]
    ).flatten(1)
