"""Rewards for how an episode ends, for the root's motion and for actions."""

from collections.abc import Sequence
from typing import Any

import torch
import warp as wp
from torch import Tensor

from workbench.mdp.common import BodyVectors, Env, Floats, Poses, data_of
from workbench.terms.base import ManagerTermBase
from workbench.terms.decorators import warp_form
from workbench.terms.entity import ROBOT, SceneEntityCfg

__all__ = [
    "action_l2",
    "action_rate_l2",
    "ang_vel_xy_l2",
    "base_height_l2",
    "body_lin_acc_l2",
    "flat_orientation_l2",
    "is_alive",
    "is_terminated",
    "is_terminated_term",
    "lin_vel_z_l2",
    "survival_success_rate",
    "terminated_penalty",
]


def is_alive(env: Env) -> Tensor:
    """1 unless the episode was terminated; a time-out counts as alive."""
    return (~env.termination_manager.terminated).float()


def is_terminated(env: Env) -> Tensor:
    """1 if the episode was terminated by something other than a time-out."""
    return env.termination_manager.terminated.float()


def terminated_penalty(env: Env) -> Tensor:
    """`is_terminated` over step_dt, so that a termination costs exactly the weight."""
    return env.termination_manager.terminated.float() / env.step_dt


def is_terminated_term(env: Env, term_keys: str | Sequence[str] = ".*") -> Tensor:
    """How many of the named termination terms fired, unless the episode also timed out."""
    manager = env.termination_manager
    fired = torch.stack([manager.get_term(name) for name in manager.find_terms(term_keys)])
    return (fired & ~manager.time_outs).sum(dim=0).float()


class survival_success_rate(ManagerTermBase):
    """Always 0. Logs the share of ending episodes that reached their time-out as 'Metrics/success_rate'."""

    log_keys = ("Metrics/success_rate",)

    def __call__(self, env: Env) -> Tensor:
        return torch.zeros(env.num_envs, device=env.device)

    def reset(self, env_ids: Any = None) -> dict[str, Tensor]:
        return {self.log_keys[0]: self._env.termination_manager.time_outs[env_ids].float().mean()}


def lin_vel_z_l2(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The square of the root's velocity along its own z axis."""
    return data_of(env, asset_cfg).root_lin_vel_b.torch[:, 2].square()


def ang_vel_xy_l2(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The squares of the root's roll and pitch rates."""
    return data_of(env, asset_cfg).root_ang_vel_b.torch[:, :2].square().sum(dim=1)


def flat_orientation_l2(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The squared sine of the root's tilt."""
    return data_of(env, asset_cfg).projected_gravity_b.torch[:, :2].square().sum(dim=1)


@wp.kernel
def _base_height_l2(root_link_pose_w: Poses, target_height: Floats, ray_hits_w: BodyVectors, out: Floats) -> None:
    i = wp.tid()
    total, hits = float(0.0), float(0.0)
    for k in range(ray_hits_w.shape[1]):
        if not wp.isinf(ray_hits_w[i, k][2]):
            total += ray_hits_w[i, k][2]
            hits += 1.0
    error = root_link_pose_w[i][2] - total / wp.max(hits, 1.0) - target_height[0]
    out[i] = wp.where(hits > 0.0 or ray_hits_w.shape[1] == 0, error * error, 0.0)


@warp_form(_base_height_l2)
def base_height_l2(
    env: Env, target_height: float, asset_cfg: SceneEntityCfg = ROBOT, sensor_cfg: SceneEntityCfg | None = None
) -> Tensor:
    """The squared error of the root's height, above the mean of a height scan if one is given.

    Rays that miss are left out. If all miss, the error is 0.
    """
    error = data_of(env, asset_cfg).root_pos_w.torch[:, 2] - target_height
    if sensor_cfg is None:
        return error.square()
    heights = data_of(env, sensor_cfg).ray_hits_w.torch[..., 2]
    hits = (~heights.isinf()).sum(dim=1)
    ground = heights.masked_fill(heights.isinf(), 0.0).sum(dim=1) / hits.clamp(min=1)
    return torch.where(hits > 0, error - ground, 0.0).square()


def body_lin_acc_l2(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The summed lengths of the selected bodies' linear accelerations."""
    return data_of(env, asset_cfg).body_lin_acc_w.torch[:, asset_cfg.body_ids].norm(dim=-1).sum(dim=1)


def action_l2(env: Env) -> Tensor:
    """The squared length of the action."""
    return env.action_manager.action.square().sum(dim=1)


def action_rate_l2(env: Env) -> Tensor:
    """The squared change of the action since the step before."""
    return (env.action_manager.action - env.action_manager.prev_action).square().sum(dim=1)
