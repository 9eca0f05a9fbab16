"""Observation modifiers. Their Warp forms change `data` in place."""

import math
from collections.abc import Callable
from typing import Any

import torch
import warp as wp
from torch import Tensor

from workbench.mdp.common import Flags, Floats, Ranges, Table, open_bounds
from workbench.terms.base import ModifierBase
from workbench.terms.cfg import ModifierCfg
from workbench.terms.decorators import warp_form
from workbench.utils import checks
from workbench.utils.config import configclass
from workbench.utils.errors import ConfigError

__all__ = ["DigitalFilterCfg", "IntegratorCfg", "bias", "clip", "scale"]


@wp.kernel
def _scale(data: Table, multiplier: Floats) -> None:
    i, j = wp.tid()
    data[i, j] = data[i, j] * multiplier[0]


@warp_form(_scale, over="data")
def scale(data: Tensor, multiplier: float) -> Tensor:
    """Multiply by `multiplier`."""
    return data * multiplier


@wp.kernel
def _bias(data: Table, value: Floats) -> None:
    i, j = wp.tid()
    data[i, j] = data[i, j] + value[0]


@warp_form(_bias, over="data")
def bias(data: Tensor, value: float) -> Tensor:
    """Add `value`."""
    return data + value


@wp.kernel
def _clip(data: Table, bounds: Ranges) -> None:
    i, j = wp.tid()
    if not wp.isnan(data[i, j]):
        data[i, j] = wp.clamp(data[i, j], bounds[0][0], bounds[0][1])


@warp_form(_clip, over="data", bounds=open_bounds)
def clip(data: Tensor, bounds: tuple[float | None, float | None]) -> Tensor:
    """Keep within `bounds`; either may be None."""
    return data.clamp(*checks.bounds("bounds", bounds))


@wp.kernel
def _filter(
    data: Table, feedback: Floats, feedforward: Floats, inputs: wp.array3d[float], outputs: wp.array3d[float]
) -> None:
    i, j = wp.tid()
    for age in range(inputs.shape[2] - 1, 0, -1):
        inputs[i, j, age] = inputs[i, j, age - 1]
    inputs[i, j, 0] = data[i, j]
    result = float(0.0)
    for age in range(inputs.shape[2]):
        result += feedforward[age] * inputs[i, j, age]
    for age in range(outputs.shape[2]):
        result -= feedback[age] * outputs[i, j, age]
    for age in range(outputs.shape[2] - 1, 0, -1):
        outputs[i, j, age] = outputs[i, j, age - 1]
    outputs[i, j, 0] = result
    data[i, j] = result


@wp.kernel
def _clear(env_mask: Flags, inputs: wp.array3d[float], outputs: wp.array3d[float]) -> None:
    i = wp.tid()
    if env_mask[i]:
        for j in range(inputs.shape[1]):
            for age in range(inputs.shape[2]):
                inputs[i, j, age] = 0.0
            for age in range(outputs.shape[2]):
                outputs[i, j, age] = 0.0


class DigitalFilter(ModifierBase):
    def __init__(self, cfg: Any, data_dim: tuple[int, ...], device: str) -> None:
        super().__init__(cfg, data_dim, device)
        self.feedback, self.feedforward = (torch.tensor(taps, device=device) for taps in self._taps(cfg))
        shape = (data_dim[0], math.prod(data_dim[1:]))
        self.inputs = torch.zeros(*shape, len(self.feedforward), device=device)
        self.outputs = torch.zeros(*shape, len(self.feedback), device=device)

    @staticmethod
    def _taps(cfg: Any) -> tuple[tuple[float, ...], tuple[float, ...]]:
        if not isinstance(cfg.A, list | tuple) or not isinstance(cfg.B, list | tuple) or not cfg.B:
            raise ConfigError(f"A and B must be lists of numbers, B with at least one, got {cfg.A!r} and {cfg.B!r}.")
        return checks.vector("A", cfg.A, len(cfg.A)) or (0.0,), checks.vector("B", cfg.B, len(cfg.B))

    @warp_form(_filter, over="data")
    def __call__(self, data: Tensor) -> Tensor:
        self.inputs[:] = torch.cat([data.flatten(1)[..., None], self.inputs[..., :-1]], dim=-1)
        result = (self.inputs * self.feedforward).sum(dim=-1) - (self.outputs * self.feedback).sum(dim=-1)
        self.outputs[:] = torch.cat([result[..., None], self.outputs[..., :-1]], dim=-1)
        return result.view_as(data)

    @warp_form(_clear)
    def reset(self, env_ids: Any = None) -> None:
        self.inputs[env_ids] = self.outputs[env_ids] = 0.0


class Integrator(DigitalFilter):
    @staticmethod
    def _taps(cfg: Any) -> tuple[tuple[float, ...], tuple[float, ...]]:
        return (-1.0,), (checks.number("dt", cfg.dt, above=0.0) / 2.0,) * 2


@configclass
class DigitalFilterCfg(ModifierCfg):
    """y[t] = B[0] x[t] + B[1] x[t-1] + ... - A[0] y[t-1] - A[1] y[t-2] - ..., from zero in each episode."""

    func: Callable[..., Any] = DigitalFilter
    A: list[float]
    B: list[float]


@configclass
class IntegratorCfg(ModifierCfg):
    """The trapezoidal integral over the episode, with samples `dt` apart."""

    func: Callable[..., Any] = Integrator
    dt: float
