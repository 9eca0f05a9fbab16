"""An env as rsl_rl's runners and algorithms take it."""

from typing import Any

import torch
from rsl_rl.env import VecEnv
from tensordict import TensorDict

from workbench.envs.base import Env
from workbench.rl.adapting import outside_inference_mode, training_step
from workbench.rl.observations import flat
from workbench.utils import checks


class RslRlEnv(VecEnv):
    """Resets `env` and wraps it. Every observation group is passed on, flattened.

    With `clip_actions`, no action is larger in size than that.
    """

    render_mode = None

    def __init__(self, env: Env, clip_actions: float | None = None) -> None:
        self.clip_actions = None if clip_actions is None else checks.number("clip_actions", clip_actions, above=0.0)
        self.env, self.num_envs, self.num_actions, self.device = env, env.num_envs, env.action_dim, env.device
        env.reset()

    @property
    def unwrapped(self) -> Env:
        """The env that it wraps."""
        return self.env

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

    @outside_inference_mode()
    def seed(self, seed: int) -> int:
        """Restart the env's random streams."""
        self.env.reset(seed=seed)
        return seed

    @outside_inference_mode()
    def reset(self) -> tuple[TensorDict, dict[str, Any]]:
        """Start new episodes in all envs. Returns the observations and the extras."""
        observations, extras = self.env.reset()
        return self._pack(observations), extras

    def step(self, actions: torch.Tensor) -> tuple[TensorDict, torch.Tensor, torch.Tensor, dict[str, Any]]:
        if self.clip_actions is not None:
            actions = actions.clamp(-self.clip_actions, self.clip_actions)
        observations, reward, terminated, truncated, extras = training_step(self.env, actions)
        extras["time_outs"] = truncated
        return self._pack(observations), reward, (terminated | truncated).long(), extras

    def close(self) -> None:
        self.env.close()
