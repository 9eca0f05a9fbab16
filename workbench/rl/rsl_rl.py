"""An env as rsl_rl's runners and algorithms take it."""

from typing import Any

import torch
from rsl_rl.env import VecEnv
from tensordict import TensorDict

from workbench.envs.base import Env
from workbench.rl.adapting import training_step
from workbench.rl.observations import flat


class RslRlEnv(VecEnv):
    """Resets `env` and wraps it. Every observation group is passed on, flattened."""

    def __init__(self, env: Env) -> None:
        self.env, self.num_envs, self.num_actions, self.device = env, env.num_envs, env.action_dim, env.device
        env.reset()

    @property
    def cfg(self) -> Any:
        return self.env.cfg

    @property
    def max_episode_length(self) -> int:
        return self.env.max_episode_length

    @property
    def episode_length_buf(self) -> torch.Tensor:
        return self.env.episode_length_buf

    @episode_length_buf.setter
    def episode_length_buf(self, steps: torch.Tensor) -> None:
        self.env.episode_length_buf = steps

    def _pack(self, observations: dict[str, Any]) -> TensorDict:
        return TensorDict({group: flat(observations, group) for group in observations}, batch_size=[self.num_envs])

    def get_observations(self) -> TensorDict:
        return self._pack(self.env.internals.observations())

    def step(self, actions: torch.Tensor) -> tuple[TensorDict, torch.Tensor, torch.Tensor, dict[str, Any]]:
        observations, reward, terminated, truncated, extras = training_step(self.env, actions)
        extras["time_outs"] = truncated
        return self._pack(observations), reward, (terminated | truncated).long(), extras

    def close(self) -> None:
        self.env.close()
