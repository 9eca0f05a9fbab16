"""Observations and rewards for walking to a far target, as the Ant and the Humanoid do.

`target_pos` is measured from the env's origin.
"""

from typing import Any

import torch
import warp as wp
from torch import Tensor

from workbench import math
from workbench.mdp.common import Env, data_of, positive
from workbench.terms.base import ManagerTermBase
from workbench.terms.decorators import io_descriptor, live_settings
from workbench.terms.entity import ROBOT, SceneEntityCfg
from workbench.terms.term import Term
from workbench.utils import checks, names
from workbench.utils.errors import ConfigError

__all__ = [
    "base_angle_to_target",
    "base_heading_proj",
    "base_up_proj",
    "base_yaw_roll",
    "joint_pos_limits_penalty_ratio",
    "move_to_target_bonus",
    "power_consumption",
    "progress_reward",
    "upright_posture_bonus",
]

Point = tuple[float, float, float]


def _to_target(env: Env, position: Tensor, target_pos: Point) -> Tensor:
    return (env.scene.env_origins + torch.tensor(target_pos, device=env.device) - position)[:, :2]


@io_descriptor(units="rad", axes=("yaw", "roll"))
def base_yaw_roll(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The root's yaw and roll."""
    roll, _, yaw = math.euler_xyz_from_quat(data_of(env, asset_cfg).root_quat_w.torch)
    return torch.stack([yaw, roll], dim=1)


@io_descriptor(1)
def base_up_proj(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The cosine of the root's tilt."""
    return -data_of(env, asset_cfg).projected_gravity_b.torch[:, 2:]


@io_descriptor(1)
def base_heading_proj(env: Env, target_pos: Point, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The part of the root's x axis that points at the target."""
    data = data_of(env, asset_cfg)
    forward = math.quat_apply(data.root_quat_w.torch, torch.tensor([1.0, 0.0, 0.0], device=env.device))
    return (forward[:, :2] * math.normalize(_to_target(env, data.root_pos_w.torch, target_pos))).sum(
        dim=1, keepdim=True
    )


@io_descriptor(1, units="rad")
def base_angle_to_target(env: Env, target_pos: Point, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The turn that would face the root to the target."""
    data = data_of(env, asset_cfg)
    way = _to_target(env, data.root_pos_w.torch, target_pos)
    return math.wrap_to_pi(torch.atan2(way[:, 1], way[:, 0]) - data.heading_w.torch)[:, None]


def upright_posture_bonus(env: Env, threshold: float, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """1 while `base_up_proj` is above `threshold`."""
    return (base_up_proj(env, asset_cfg)[:, 0] > threshold).float()


@live_settings(threshold=positive)
def move_to_target_bonus(env: Env, threshold: float, target_pos: Point, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """`base_heading_proj` over `threshold`, at most 1."""
    return (base_heading_proj(env, target_pos, asset_cfg)[:, 0] / threshold).clamp(max=1.0)


class progress_reward(ManagerTermBase):
    """The planar distance to the target gained in this step, over step_dt."""

    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        self._data = data_of(env, cfg.params["asset_cfg"])
        self.last_position = self.allocate("last_position", dtype=wp.vec3, frame="world", unit="m")

    def __call__(self, env: Env, target_pos: Point, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
        before, now = self.last_position.torch, self._data.root_pos_w.torch
        a, b = _to_target(env, before, target_pos), _to_target(env, now, target_pos)
        # This is |a| - |b|, in a form that stays precise in float32 when the target is far away.
        gained = ((now - before)[:, :2] * (a + b)).sum(dim=1) / (a.norm(dim=1) + b.norm(dim=1)).clamp(min=1e-9)
        before[:] = now
        return gained / env.step_dt

    def reset(self, env_ids: Any = None) -> None:
        self.last_position.torch[env_ids] = self._data.root_pos_w.torch[env_ids]


def relative_gears(robot: Any, gear_ratio: Any) -> list[float]:
    """Each joint's gear over the largest; a joint that is not named has gear 1."""
    given = names.per_name(gear_ratio, robot.joint_names, [1.0] * robot.num_joints)
    gears = [checks.number("gear_ratio", gear, above=0.0) for gear in given]
    return [gear / max(gears) for gear in gears]


def _gears(term: Term, _name: str, gear_ratio: Any) -> list[float]:
    return relative_gears(term.env.scene[term.params["asset_cfg"].name], gear_ratio)


def _below_one(_term: Term, name: str, value: Any) -> list[float]:
    if checks.number(name, value) >= 1.0:
        raise ConfigError(f"{name} must be below 1, got {value!r}.")
    return [value]


@live_settings(gear_ratio=_gears, threshold=_below_one)
def joint_pos_limits_penalty_ratio(
    env: Env, threshold: float, gear_ratio: dict[str, float], asset_cfg: SceneEntityCfg = ROBOT
) -> Tensor:
    """How far the joints are into the last part of their range, by relative gear. Counts all joints of the asset."""
    robot = env.scene[asset_cfg.name]
    low, high = robot.data.soft_joint_pos_limits.torch.unbind(dim=-1)
    reach = torch.where((high - low).isfinite(), math.scale_transform(robot.data.joint_pos.torch, low, high).abs(), 0.0)
    gears = torch.tensor(relative_gears(robot, gear_ratio), device=env.device)
    return ((reach - threshold).clamp(min=0.0) / (1.0 - threshold) * gears).sum(dim=1)


@live_settings(gear_ratio=_gears)
def power_consumption(env: Env, gear_ratio: dict[str, float], asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """|action x joint velocity| by relative gear, over all joints. The action has an element for each, in order."""
    robot = env.scene[asset_cfg.name]
    if env.action_dim != robot.num_joints:
        raise ConfigError(
            f"The action has {env.action_dim} elements, but '{asset_cfg.name}' has {robot.num_joints} joints."
        )
    gears = torch.tensor(relative_gears(robot, gear_ratio), device=env.device)
    return (env.action_manager.action * robot.data.joint_vel.torch * gears).abs().sum(dim=1)
