"""A trained policy: a normaliser and a network, with nothing of the trainer in it."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from workbench.envs.base import Env
from workbench.rl.observations import flat
from workbench.utils.errors import ConfigError, require_choice

# By rsl_rl's names.
_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    **{name: getattr(functional, name) for name in ("elu", "selu", "relu", "softplus", "gelu", "mish")},
    "crelu": functional.celu,
    "lrelu": functional.leaky_relu,
    "swish": functional.silu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "identity": lambda x: x,
}
Layers = Sequence[Sequence[Tensor]]


def _copies(layers: Layers) -> list[tuple[Tensor, ...]]:
    return [tuple(tensor.detach().clone() for tensor in layer) for layer in layers]


class Policy:
    """Called with an env's observations, it gives the mean action.

    `layers` are (weight, bias) pairs. The layers of `rnn` come before them, each with the four tensors of torch's LSTM
    or GRU. `groups` are the observation groups that it takes, and `clip` is the largest size of an action.
    """

    def __init__(
        self,
        mean: Tensor,
        scale: Tensor,
        layers: Layers,
        activation: str = "elu",
        rnn: Layers = (),
        groups: Sequence[str] = ("policy",),
        clip: float | None = None,
    ) -> None:
        self.mean, self.scale = mean.detach().clone(), scale.detach().clone()
        self.layers, self.rnn = _copies(layers), _copies(rnn)
        self.activation, self.groups, self.clip = activation, tuple(groups), None if clip is None else float(clip)
        require_choice("activation", activation, _ACTIVATIONS)
        self.memory: Tensor | None = None
        width = self.rnn[0][1].shape[1] if rnn else 0
        gates = len(self.rnn[0][1]) // width if rnn else 0
        self.rnn_type = {0: None, 3: "gru", 4: "lstm"}[gates]
        # For one env: h and, for an LSTM, c; the recurrent layers; their width.
        self.memory_shape = (2 if self.rnn_type == "lstm" else 1, len(rnn), width)
        widths = [len(mean), *[width] * len(rnn), *(len(bias) for _, bias in self.layers)]
        wanted: list[Any] = [[(out, into), (out,)] for into, out in pairwise(widths)]
        for index, into in enumerate(widths[: len(rnn)]):
            wanted[index] = [(gates * width, into), (gates * width, width), (gates * width,), (gates * width,)]
        shapes = [[tuple(tensor.shape) for tensor in layer] for layer in (*self.rnn, *self.layers)]
        if not layers or scale.shape != mean.shape or shapes != wanted:
            raise ValueError(
                f"layers of shapes {[own[0] for own in shapes]} do not follow from {len(mean)} observations"
            )
        self.observations, self.actions = widths[0], widths[-1]

    def parts(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return {
            name: getattr(self, name) for name in ("mean", "scale", "layers", "activation", "rnn", "groups", "clip")
        }

    def replace(self, **parts: Any) -> "Policy":
        """A copy that remembers nothing yet."""
        return Policy(**self.parts() | parts)

    def move_to(self, device: Any) -> None:
        self.mean, self.scale = self.mean.to(device), self.scale.to(device)
        self.layers, self.rnn = (
            [tuple(tensor.to(device) for tensor in layer) for layer in layers] for layers in (self.layers, self.rnn)
        )

    def forward(self, x: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """The actions and the next memory, from flat observations and a memory of (envs, *memory_shape)."""
        x, states = (x - self.mean) / self.scale, []
        for index, layer in enumerate(self.rnn):
            before = memory[:, :, index].unbind(1)
            after = torch.lstm_cell(x, before, *layer) if len(before) == 2 else (torch.gru_cell(x, before[0], *layer),)
            x = after[0]
            states.append(torch.stack(after, dim=1))
        for layer in self.layers[:-1]:
            x = _ACTIVATIONS[self.activation](functional.linear(x, *layer))
        x = functional.linear(x, *self.layers[-1])
        return x if self.clip is None else x.clamp(-self.clip, self.clip), torch.stack(states, 2) if states else memory

    def input_from(self, observations: Mapping[str, Any]) -> Tensor:
        """Its groups side by side. The weights follow them to their device."""
        x = torch.cat([flat(observations, group) for group in self.groups], dim=1)
        if x.shape[1] != self.observations:
            raise ConfigError(f"The policy takes {self.observations} observations, but the task now has {x.shape[1]}.")
        if x.device != self.mean.device:
            self.move_to(x.device)
        return x

    def __call__(self, observations: Mapping[str, Any]) -> Tensor:
        """The mean actions for what `env.step` observed. A recurrent policy remembers its calls until `reset`."""
        x = self.input_from(observations)
        if self.memory is None or not self.rnn or len(self.memory) != len(x):
            self.memory = x.new_zeros(len(x), *self.memory_shape)
        actions, self.memory = self.forward(x, self.memory.to(x.device))
        return actions

    def reset(self, dones: Tensor | None = None) -> None:
        """Have a recurrent policy forget the episodes that `dones` marks as ended, or all of them."""
        if dones is None or self.memory is None:
            self.memory = None
        else:
            self.memory = self.memory.masked_fill(dones.bool().view(-1, 1, 1, 1), 0.0)

    def check_fits(self, env: Env, name: str = "The policy") -> None:
        observations = env.internals.observations()
        if missing := [group for group in self.groups if group not in observations]:
            raise ConfigError(
                f"{name} takes the observation group '{missing[0]}', but the task has: {', '.join(observations)}."
            )
        width = sum(flat(observations, group).shape[1] for group in self.groups)
        if (self.observations, self.actions) != (width, env.action_dim):
            raise ConfigError(
                f"{name} takes {self.observations} observations and gives {self.actions} actions, "
                f"but the task has {width} and {env.action_dim}."
            )

    def __repr__(self) -> str:
        return f"Policy({self.observations} observations, {self.actions} actions)"
