"""An env as rl_games' runner takes it."""

from typing import Any, Self

import torch

from workbench.envs.base import Env
from workbench.rl.adapting import logged_scalars, outside_inference_mode, training_step
from workbench.rl.observations import flat
from workbench.rl.spaces import bounded_actions, group_space
from workbench.utils.errors import ConfigError
from workbench.utils.extras import needs_extra

with needs_extra("rl-games", "rl_games"):
    from rl_games.common import env_configurations, vecenv
    from rl_games.common.ivecenv import IVecEnv


class RlGamesEnv(IVecEnv):
    """Observes the `policy` group; a central value network sees the `critic` group, or else `policy` too.

    Unless its `clip_actions` is off, rl_games clips actions to within 1 of zero and multiplies them by `max_action`.
    """

    def __init__(self, env: Env, *, max_action: float = 1.0) -> None:
        self.env, self._critic = env, "critic" if "critic" in env.internals.observations() else "policy"
        self.observation_space, self.state_space = group_space(env), group_space(env, self._critic)
        self.action_space = bounded_actions(env, max_action)

    def register(self, name: str) -> None:
        """Make this the env of configs whose `env_name` is `name`, for training and for playing."""
        vecenv.register(name, lambda _name, num_actors, **options: self._configured(num_actors, options))
        env_configurations.register(
            name, {"vecenv_type": name, "env_creator": lambda **options: self._configured(self.env.num_envs, options)}
        )

    def _configured(self, num_actors: int, options: dict[str, Any]) -> Self:
        if num_actors != self.env.num_envs:
            raise ConfigError(f"rl_games' num_actors is {num_actors}, but the env has {self.env.num_envs} envs.")
        if unknown := set(options) - {"seed"}:
            raise ConfigError(f"The env is already made, so env_config can only hold 'seed', got {sorted(unknown)}.")
        if options.get("seed") is not None:
            self.seed(options["seed"])
        return self

    def get_env_info(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("observation_space", "state_space", "action_space")}

    def _pack(self, observations: dict[str, Any]) -> dict[str, torch.Tensor]:
        return {"obs": flat(observations), "states": flat(observations, self._critic)}

    @outside_inference_mode()
    def seed(self, seed: int) -> None:
        self.env.reset(seed=seed)

    @outside_inference_mode()
    def reset(self) -> dict[str, torch.Tensor]:
        return self._pack(self.env.reset()[0])

    def step(self, actions: torch.Tensor) -> tuple[dict[str, torch.Tensor], torch.Tensor, torch.Tensor, dict[str, Any]]:
        observations, reward, terminated, truncated, extras = training_step(self.env, actions)
        ended, extras["time_outs"] = terminated | truncated, truncated
        if ended.any():
            extras["episode"] = logged_scalars(extras)
        return self._pack(observations), reward, ended, extras

    def close(self) -> None:
        self.env.close()
