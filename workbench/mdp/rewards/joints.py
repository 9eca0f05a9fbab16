"""Rewards summed over joints."""

import warp as wp
from torch import Tensor

from workbench import math
from workbench import warp_math as wm
from workbench.mdp.common import Env, Floats, Ids, Limits, Table, at_most, excess, joint_values, square, sum_of_squares
from workbench.terms.decorators import warp_form
from workbench.terms.entity import ROBOT, SceneEntityCfg

__all__ = [
    "applied_torque_limits",
    "joint_acc_l2",
    "joint_deviation_l1",
    "joint_pos_limits",
    "joint_pos_target_l2",
    "joint_torques_l2",
    "joint_vel_l1",
    "joint_vel_l2",
    "joint_vel_limits",
]


@wp.kernel
def _joint_torques_l2(applied_torque: Table, joint_ids: Ids, out: Floats) -> None:
    i = wp.tid()
    out[i] = sum_of_squares(applied_torque, i, joint_ids)


@warp_form(_joint_torques_l2)
def joint_torques_l2(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The squares of the applied efforts."""
    return joint_values(env, asset_cfg, "applied_torque").square().sum(dim=1)


@wp.kernel
def _joint_vel_l1(joint_vel: Table, joint_ids: Ids, out: Floats) -> None:
    i = wp.tid()
    total = float(0.0)
    for k in range(joint_ids.shape[0]):
        total += wp.abs(joint_vel[i, joint_ids[k]])
    out[i] = total


@warp_form(_joint_vel_l1)
def joint_vel_l1(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The joints' speeds."""
    return joint_values(env, asset_cfg, "joint_vel").abs().sum(dim=1)


@wp.kernel
def _joint_vel_l2(joint_vel: Table, joint_ids: Ids, out: Floats) -> None:
    i = wp.tid()
    out[i] = sum_of_squares(joint_vel, i, joint_ids)


@warp_form(_joint_vel_l2)
def joint_vel_l2(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The squares of the joint velocities."""
    return joint_values(env, asset_cfg, "joint_vel").square().sum(dim=1)


@wp.kernel
def _joint_acc_l2(joint_acc: Table, joint_ids: Ids, out: Floats) -> None:
    i = wp.tid()
    out[i] = sum_of_squares(joint_acc, i, joint_ids)


@warp_form(_joint_acc_l2)
def joint_acc_l2(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The squares of the joint accelerations."""
    return joint_values(env, asset_cfg, "joint_acc").square().sum(dim=1)


@wp.func
def deviation(joint_pos: Table, default_joint_pos: Table, env: int, ids: Ids) -> float:
    total = float(0.0)
    for k in range(ids.shape[0]):
        total += wp.abs(joint_pos[env, ids[k]] - default_joint_pos[env, ids[k]])
    return total


@wp.kernel
def _joint_deviation_l1(joint_pos: Table, default_joint_pos: Table, joint_ids: Ids, out: Floats) -> None:
    i = wp.tid()
    out[i] = deviation(joint_pos, default_joint_pos, i, joint_ids)


@warp_form(_joint_deviation_l1)
def joint_deviation_l1(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The joints' distances from their default positions."""
    return (
        (joint_values(env, asset_cfg, "joint_pos") - joint_values(env, asset_cfg, "default_joint_pos")).abs().sum(dim=1)
    )


@wp.kernel
def _joint_pos_target_l2(joint_pos: Table, joint_ids: Ids, target: Floats, out: Floats) -> None:
    i = wp.tid()
    total = float(0.0)
    for k in range(joint_ids.shape[0]):
        total += square(wm.wrap_to_pi(joint_pos[i, joint_ids[k]]) - target[0])
    out[i] = total


@warp_form(_joint_pos_target_l2)
def joint_pos_target_l2(env: Env, target: float, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The squared distances of the joint angles, wrapped to [-pi, pi], from `target`."""
    return (math.wrap_to_pi(joint_values(env, asset_cfg, "joint_pos")) - target).square().sum(dim=1)


@wp.kernel
def _joint_pos_limits(joint_pos: Table, soft_joint_pos_limits: Limits, joint_ids: Ids, out: Floats) -> None:
    i = wp.tid()
    total = float(0.0)
    for k in range(joint_ids.shape[0]):
        limits = soft_joint_pos_limits[i, joint_ids[k]]
        position = joint_pos[i, joint_ids[k]]
        total += excess(limits[0] - position) + excess(position - limits[1])
    out[i] = total


@warp_form(_joint_pos_limits)
def joint_pos_limits(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """How far the joints are beyond their soft limits."""
    position, limits = joint_values(env, asset_cfg, "joint_pos"), joint_values(env, asset_cfg, "soft_joint_pos_limits")
    return (position - position.clamp(limits[..., 0], limits[..., 1])).abs().sum(dim=1)


@wp.kernel
def _joint_vel_limits(
    joint_vel: Table, soft_joint_vel_limits: Table, joint_ids: Ids, soft_ratio: Floats, out: Floats
) -> None:
    i = wp.tid()
    total = float(0.0)
    for k in range(joint_ids.shape[0]):
        j = joint_ids[k]
        total += at_most(excess(wp.abs(joint_vel[i, j]) - soft_joint_vel_limits[i, j] * soft_ratio[0]), 1.0)
    out[i] = total


@warp_form(_joint_vel_limits)
def joint_vel_limits(env: Env, soft_ratio: float, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """How far the joints' speeds are beyond `soft_ratio` of their limits, counting at most 1 each."""
    allowed = joint_values(env, asset_cfg, "soft_joint_vel_limits") * soft_ratio
    return (joint_values(env, asset_cfg, "joint_vel").abs() - allowed).clamp(0.0, 1.0).sum(dim=1)


@wp.kernel
def _applied_torque_limits(applied_torque: Table, computed_torque: Table, joint_ids: Ids, out: Floats) -> None:
    i = wp.tid()
    out[i] = deviation(applied_torque, computed_torque, i, joint_ids)


@warp_form(_applied_torque_limits)
def applied_torque_limits(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """How much effort the drives' limits cut off."""
    return (
        (joint_values(env, asset_cfg, "applied_torque") - joint_values(env, asset_cfg, "computed_torque"))
        .abs()
        .sum(dim=1)
    )
