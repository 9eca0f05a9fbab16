"""A trained policy: a normaliser and ELU layers, with nothing of the trainer in it."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch.nn import functional

from workbench.envs.base import Env
from workbench.rl.observations import flat
from workbench.utils.errors import ConfigError


class Policy:
    """Called with an env's observations, it gives the mean action."""

    def __init__(self, mean: torch.Tensor, scale: torch.Tensor, layers: Sequence[Sequence[torch.Tensor]]) -> None:
        self.mean, self.scale = mean.detach().clone(), scale.detach().clone()
        self.layers = [(weight.detach().clone(), bias.detach().clone()) for weight, bias in layers]
        widths = [len(mean), *(len(bias) for _, bias in self.layers)]
        shapes = [tuple(weight.shape) for weight, _ in self.layers]
        if not layers or scale.shape != mean.shape or shapes != [(out, into) for into, out in pairwise(widths)]:
            raise ValueError(f"layers of shapes {shapes} do not follow from {len(mean)} observations")
        self.observations, self.actions = widths[0], widths[-1]

    def __call__(self, observations: Mapping[str, Any]) -> torch.Tensor:
        """The mean actions for what `env.step` observed."""
        x = flat(observations)
        if x.shape[1] != self.observations:
            raise ConfigError(f"The policy takes {self.observations} observations, but the task now has {x.shape[1]}.")
        if x.device != self.mean.device:
            self.mean, self.scale = self.mean.to(x.device), self.scale.to(x.device)
            self.layers = [(weight.to(x.device), bias.to(x.device)) for weight, bias in self.layers]
        x = (x - self.mean) / self.scale
        for layer in self.layers[:-1]:
            x = functional.elu(functional.linear(x, *layer))
        return functional.linear(x, *self.layers[-1])

    def check_fits(self, env: Env, name: str = "The policy") -> None:
        width = flat(env.internals.observations()).shape[1]
        if (self.observations, self.actions) != (width, env.action_dim):
            raise ConfigError(
                f"{name} takes {self.observations} observations and gives {self.actions} actions, "
                f"but the task has {width} and {env.action_dim}."
            )

    def __repr__(self) -> str:
        return f"Policy({self.observations} observations, {self.actions} actions)"
