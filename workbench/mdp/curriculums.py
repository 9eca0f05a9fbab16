"""Curricula: schedules for weights and parameters, and terrain levels."""

from typing import Any

import torch
from torch import Tensor

from workbench.managers.schedule import Schedule, schedule_form
from workbench.mdp.common import (
    Env,
    command_of,
    data_of,
)
from workbench.terms.entity import ROBOT, SceneEntityCfg

__all__ = ["modify_reward_weight", "modify_term_param", "terrain_levels_vel"]


class modify_reward_weight(Schedule):
    """Give the reward term `term_name` this `weight` once `num_steps` env steps have passed."""

    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env, "reward", cfg.params["term_name"], "weight", cfg.params["weight"])

    @schedule_form
    def __call__(self, env: Env, env_ids: Tensor, term_name: str, weight: float, num_steps: int) -> float | None:
        return self.advance()


class modify_term_param(Schedule):
    """Set `param` of a term of any other manager to `value` once `num_steps` env steps have passed.

    `param` is one of the term's params, or else a field of its config, such as a command's `ranges`.
    """

    def __init__(self, cfg: Any, env: Env) -> None:
        manager, term_name, param = (cfg.params[name] for name in ("manager", "term_name", "param"))
        super().__init__(cfg, env, manager, term_name, param, cfg.params["value"])

    @schedule_form
    def __call__(
        self, env: Env, env_ids: Tensor, manager: str, term_name: str, param: str, value: Any, num_steps: int
    ) -> float | None:
        return self.advance()


def terrain_levels_vel(
    env: Env, env_ids: Tensor, command_name: str = "base_velocity", asset_cfg: SceneEntityCfg = ROBOT
) -> Tensor:
    """Move an env up a level if it left its tile, and down if it walked under half the commanded way.

    Past the top level it goes to a random one. Logs the mean level. Needs a generated terrain.
    """
    terrain, ids = env.scene.terrain, env_ids[env.episode_length_buf[env_ids] > 0]
    levels, count = terrain.terrain_levels.torch, terrain.tile_origins.shape[0]
    walked = (data_of(env, asset_cfg).root_pos_w.torch - env.scene.env_origins)[ids, :2].norm(dim=1)
    asked = command_of(env, command_name, 2)[ids, :2].norm(dim=1) * env.max_episode_length_s
    up = walked > 0.5 * terrain.tile_length
    level = (levels[ids] + up.int() - (~up & (walked < 0.5 * asked)).int()).clamp(min=0)
    anywhere = env.random.stream().draw(ids).uniform(1, 0.0, count)[:, 0].int().clamp(max=count - 1)
    levels[ids] = torch.where(level < count, level, anywhere)
    env.scene.env_origins[ids] = terrain.tile_origins.torch[levels[ids], terrain.terrain_types.torch[ids]]
    return levels.float().mean()
