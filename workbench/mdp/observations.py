"""Observations of joints, sensors, actions, commands and time."""

import torch
import warp as wp
from torch import Tensor

from workbench import math
from workbench.mdp.common import QUATERNION, XYZ, BodyVectors, Env, Floats, Table, Vectors, data_of, joint_values
from workbench.runtime.all_cores import on_all_cores
from workbench.terms.decorators import io_descriptor, warp_form
from workbench.terms.entity import ROBOT, SceneEntityCfg

__all__ = [
    "body_incoming_wrench",
    "current_time_s",
    "generated_commands",
    "height_scan",
    "imu_ang_vel",
    "imu_lin_acc",
    "joint_effort",
    "joint_pos",
    "joint_pos_limit_normalized",
    "joint_pos_rel",
    "joint_vel",
    "joint_vel_rel",
    "last_action",
    "mjcf_sensor_values",
    "pva_orientation",
    "pva_projected_gravity",
    "remaining_time_s",
]

_IMU, _PVA = SceneEntityCfg("imu"), SceneEntityCfg("pva")


@io_descriptor("joint", units="rad or m")
def joint_pos(env: Env, asset_cfg: SceneEntityCfg = ROBOT, biased: bool = False) -> Tensor:
    """Joint positions. With `biased`, they are as the encoders read them."""
    position = joint_values(env, asset_cfg, "joint_pos")
    return position + joint_values(env, asset_cfg, "encoder_bias") if biased else position


@io_descriptor("joint", units="rad or m", relative_to="default_joint_pos")
def joint_pos_rel(env: Env, asset_cfg: SceneEntityCfg = ROBOT, biased: bool = False) -> Tensor:
    """Joint positions less their defaults. With `biased`, they are as the encoders read them."""
    return joint_pos(env, asset_cfg, biased) - joint_values(env, asset_cfg, "default_joint_pos")


@io_descriptor("joint")
def joint_pos_limit_normalized(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """Joint positions with the soft limits mapped to -1 and 1. A joint without limits gives NaN."""
    limits = joint_values(env, asset_cfg, "soft_joint_pos_limits")
    return math.scale_transform(joint_values(env, asset_cfg, "joint_pos"), limits[..., 0], limits[..., 1])


@io_descriptor("joint", units="rad/s or m/s")
def joint_vel(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """Joint velocities."""
    return joint_values(env, asset_cfg, "joint_vel")


@io_descriptor("joint", units="rad/s or m/s", relative_to="default_joint_vel")
def joint_vel_rel(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """Joint velocities less their defaults."""
    return joint_values(env, asset_cfg, "joint_vel") - joint_values(env, asset_cfg, "default_joint_vel")


@io_descriptor("joint", units="N m or N")
def joint_effort(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The efforts that the drives applied."""
    return joint_values(env, asset_cfg, "applied_torque")


@io_descriptor("body:6", units="N, N m", axes=("fx", "fy", "fz", "tx", "ty", "tz"))
def body_incoming_wrench(env: Env, sensor_cfg: SceneEntityCfg) -> Tensor:
    """The force and torque that each selected body of a joint-wrench sensor takes from its parent."""
    data = data_of(env, sensor_cfg)
    return torch.cat([data.force.torch, data.torque.torch], dim=-1)[:, sensor_cfg.body_ids].flatten(1)


@io_descriptor(units="m/s²", axes=XYZ)
def imu_lin_acc(env: Env, asset_cfg: SceneEntityCfg = _IMU) -> Tensor:
    """What an IMU's accelerometer reads."""
    return data_of(env, asset_cfg).lin_acc_b.torch


@io_descriptor(units="rad/s", axes=XYZ)
def imu_ang_vel(env: Env, asset_cfg: SceneEntityCfg = _IMU) -> Tensor:
    """What an IMU's gyroscope reads."""
    return data_of(env, asset_cfg).ang_vel_b.torch


@io_descriptor(axes=QUATERNION)
def pva_orientation(env: Env, asset_cfg: SceneEntityCfg = _PVA) -> Tensor:
    """An IMU's orientation in the world."""
    return data_of(env, asset_cfg).quat_w.torch


@io_descriptor(axes=XYZ)
def pva_projected_gravity(env: Env, asset_cfg: SceneEntityCfg = _PVA) -> Tensor:
    """The direction of gravity in an IMU's axes."""
    return data_of(env, asset_cfg).projected_gravity_b.torch


@io_descriptor()
def mjcf_sensor_values(env: Env, sensor_cfg: SceneEntityCfg) -> Tensor:
    """The values of the file's sensors that an `MjcfSensorCfg` names."""
    return data_of(env, sensor_cfg).values.torch


# A ray that hits nothing counts as ground this far below the sensor [m].
_MISSED_DROP = 10.0


@on_all_cores(grain=500)
@wp.kernel
def _height_scan(pos_w: Vectors, ray_hits_w: BodyVectors, offset: Floats, out: Table) -> None:
    i, k = wp.tid()
    ground = ray_hits_w[i, k][2]
    out[i, k] = wp.where(wp.isinf(ground), _MISSED_DROP, pos_w[i][2] - ground) - offset[0]


@io_descriptor(units="m")
@warp_form(_height_scan, over="out")
def height_scan(env: Env, sensor_cfg: SceneEntityCfg, offset: float = 0.5) -> Tensor:
    """The scanning body's height above each ground point, less `offset`. For a ray that misses, that is 10 m."""
    data = data_of(env, sensor_cfg)
    ground = data.ray_hits_w.torch[..., 2]
    return torch.where(ground.isinf(), _MISSED_DROP, data.pos_w.torch[:, 2:] - ground) - offset


@io_descriptor("action")
def last_action(env: Env, action_name: str | None = None) -> Tensor:
    """The last action as it was given, whole or one term's part."""
    return env.action_manager.action[:, env.action_manager.columns(action_name)]


@io_descriptor("command")
def generated_commands(env: Env, command_name: str) -> Tensor:
    """The command in force."""
    return env.command_manager.get_command(command_name)


@io_descriptor(1, units="s")
def current_time_s(env: Env) -> Tensor:
    """The time since the episode began."""
    return env.episode_length_buf[:, None] * env.step_dt


@io_descriptor(1, units="s")
def remaining_time_s(env: Env) -> Tensor:
    """The time until the episode times out."""
    return env.max_episode_length_s - current_time_s(env)
