"""Observations and rewards for reaching an object, lifting it and carrying it to a goal."""

from typing import Any

import torch
from torch import Tensor

from workbench import math
from workbench.mdp.common import XYZ, Env, command_of, data_of, positive
from workbench.terms.base import ManagerTermBase
from workbench.terms.decorators import io_descriptor, live_settings
from workbench.terms.entity import ROBOT, SceneEntityCfg
from workbench.utils import checks

__all__ = ["object_ee_distance", "object_goal_distance", "object_is_lifted", "object_position_in_robot_root_frame"]

_OBJECT, _HAND = SceneEntityCfg("object"), SceneEntityCfg("ee_frame")


@io_descriptor(units="m", axes=XYZ)
def object_position_in_robot_root_frame(
    env: Env, robot_cfg: SceneEntityCfg = ROBOT, object_cfg: SceneEntityCfg = _OBJECT
) -> Tensor:
    """The object's position as seen from the robot's root."""
    root = data_of(env, robot_cfg).root_link_pose_w.torch
    return math.quat_apply_inverse(root[:, 3:], data_of(env, object_cfg).root_pos_w.torch - root[:, :3])


@live_settings(std=positive)
def object_ee_distance(
    env: Env, std: float, object_cfg: SceneEntityCfg = _OBJECT, ee_frame_cfg: SceneEntityCfg = _HAND
) -> Tensor:
    """1 - tanh(distance / std), from the object to the first target of a frame transformer."""
    gap = data_of(env, object_cfg).root_pos_w.torch - data_of(env, ee_frame_cfg).target_pos_w.torch[:, 0]
    return 1.0 - torch.tanh(gap.norm(dim=1) / std)


def object_is_lifted(env: Env, minimal_height: float, object_cfg: SceneEntityCfg = _OBJECT) -> Tensor:
    """1 while the object is above `minimal_height` in the world."""
    return (data_of(env, object_cfg).root_pos_w.torch[:, 2] > minimal_height).float()


@live_settings(std=positive)
class object_goal_distance(ManagerTermBase):
    """1 - tanh(distance / std), from the object to the commanded position, while the object is lifted.

    With `success_threshold`, 'Metrics/success_rate' logs the share of episodes in which it came that near.
    """

    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        self.reached = None if cfg.params["success_threshold"] is None else self.allocate("reached", dtype=bool)
        if self.reached is not None:
            checks.number("success_threshold", cfg.params["success_threshold"], at_least=0.0)

    def __call__(
        self,
        env: Env,
        std: float,
        minimal_height: float,
        command_name: str,
        robot_cfg: SceneEntityCfg = ROBOT,
        object_cfg: SceneEntityCfg = _OBJECT,
        success_threshold: float | None = None,
    ) -> Tensor:
        gap = command_of(env, command_name, 3)[:, :3] - object_position_in_robot_root_frame(env, robot_cfg, object_cfg)
        distance, lifted = gap.norm(dim=1), object_is_lifted(env, minimal_height, object_cfg)
        if self.reached is not None and success_threshold is not None:
            self.reached.torch[:] |= (lifted > 0.0) & (distance < success_threshold)
        return lifted * (1.0 - torch.tanh(distance / std))

    def reset(self, env_ids: Any = None) -> dict[str, Tensor]:
        if self.reached is None:
            return {}
        share = self.reached.torch[env_ids].float().mean()
        self.reached.torch[env_ids] = False
        return {"Metrics/success_rate": share}
