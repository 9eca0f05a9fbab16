"""Rewards summed over joints."""

from torch import Tensor

from workbench import math
from workbench.mdp.common import Env, joint_values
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


def joint_torques_l2(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The squares of the applied efforts."""
    return joint_values(env, asset_cfg, "applied_torque").square().sum(dim=1)


def joint_vel_l1(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The joints' speeds."""
    return joint_values(env, asset_cfg, "joint_vel").abs().sum(dim=1)


def joint_vel_l2(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The squares of the joint velocities."""
    return joint_values(env, asset_cfg, "joint_vel").square().sum(dim=1)


def joint_acc_l2(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The squares of the joint accelerations."""
    return joint_values(env, asset_cfg, "joint_acc").square().sum(dim=1)


def joint_deviation_l1(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The joints' distances from their default positions."""
    return (
        (joint_values(env, asset_cfg, "joint_pos") - joint_values(env, asset_cfg, "default_joint_pos")).abs().sum(dim=1)
    )


def joint_pos_target_l2(env: Env, target: float, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The squared distances of the joint angles, wrapped to [-pi, pi], from `target`."""
    return (math.wrap_to_pi(joint_values(env, asset_cfg, "joint_pos")) - target).square().sum(dim=1)


def joint_pos_limits(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """How far the joints are beyond their soft limits."""
    position, limits = joint_values(env, asset_cfg, "joint_pos"), joint_values(env, asset_cfg, "soft_joint_pos_limits")
    return (position - position.clamp(limits[..., 0], limits[..., 1])).abs().sum(dim=1)


def joint_vel_limits(env: Env, soft_ratio: float, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """How far the joints' speeds are beyond `soft_ratio` of their limits, counting at most 1 each."""
    allowed = joint_values(env, asset_cfg, "soft_joint_vel_limits") * soft_ratio
    return (joint_values(env, asset_cfg, "joint_vel").abs() - allowed).clamp(0.0, 1.0).sum(dim=1)


def applied_torque_limits(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """How much effort the drives' limits cut off."""
    return (
        (joint_values(env, asset_cfg, "applied_torque") - joint_values(env, asset_cfg, "computed_torque"))
        .abs()
        .sum(dim=1)
    )
