"""Every buffer as it is now. Looking refreshes no cache."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from workbench.envs.base import Env
from workbench.runtime.buffers.buffer import Buffer
from workbench.sim.assets.tiers import DerivedBuffer, true_values
from workbench.utils import checks
from workbench.utils.errors import lookup
from workbench.utils.report import Report, Row


@dataclass(frozen=True)
class Summary:
    """Statistics of a buffer's finite numbers. Without any, they are of its infinite ones, or else NaN."""

    minimum: float
    mean: float
    maximum: float
    non_finite: int


def summaries(tensors: Sequence[torch.Tensor]) -> list[Summary]:
    """One for each tensor, in a single transfer while all numbers are finite."""

    def three(values: torch.Tensor) -> torch.Tensor:
        values = values.double()
        return torch.stack([*values.aminmax(), values.mean()]) if values.numel() else values.new_full([3], torch.nan)

    found = []
    for tensor, row in zip(tensors, torch.stack(list(map(three, tensors))).tolist() if tensors else (), strict=True):
        finite = tensor if np.isfinite(row).all() else tensor[tensor.isfinite()]
        low, high, mean = (
            row if finite is tensor else three(finite if finite.numel() else tensor[tensor.isinf()]).tolist()
        )
        found.append(Summary(low, mean, high, tensor.numel() - finite.numel()))
    return found


def derived_from(buffer: DerivedBuffer, inputs: Sequence[torch.Tensor]) -> torch.Tensor:
    """What a Tier-2 buffer would hold for other values of its inputs, with any number of rows."""
    pairs = zip(buffer.inputs, inputs, strict=True)
    return buffer.formula(*(values.reshape(len(values), *source.shape[1:]) for source, values in pairs))


@dataclass(frozen=True)
class Reading(Summary):
    """A buffer's description, its statistics over all envs, and in `values` one env's true numbers.

    For Tier 2, `cache` is 'fresh', 'stale' or 'never read', `age` counts the steps since it was refreshed,
    `cached` is what it holds for that env, and `inputs` are the Tier-1 buffers that it comes from.
    """

    name: str
    tier: int | None
    role: str
    shape: tuple[int, ...]
    dtype: str
    nbytes: int
    address: int
    frame: str
    unit: str
    labels: list[str] = field(repr=False)
    values: np.ndarray = field(repr=False)
    cache: str | None = None
    age: int | None = None
    cached: np.ndarray | None = field(default=None, repr=False)
    inputs: tuple[str, ...] = ()


def describe(buffer: Buffer) -> dict[str, Any]:
    """The fields of a `Reading` that need no look at the contents."""
    about = {name: getattr(buffer, name) for name in ("name", "tier", "role", "shape", "nbytes", "frame", "unit")}
    about |= {"dtype": str(buffer.tensor.dtype).removeprefix("torch."), "address": buffer.tensor.data_ptr()}
    if isinstance(buffer, DerivedBuffer):
        about |= {"cache": buffer.cache_state, "inputs": tuple(source.name for source in buffer.inputs)}
        about["age"] = None if buffer.cache_state == "never read" else buffer.age
    return about


def row_of(values: torch.Tensor, row: int) -> np.ndarray:
    return torch.atleast_1d(values.detach())[row : row + 1].flatten().cpu().numpy().copy()


def in_use(buffer: Buffer, values: torch.Tensor) -> torch.Tensor:
    """`values`, or of a ring only the entries that have been written."""
    return values if buffer.filled is None else buffer.filled()


class Readings(Report, Mapping[str, Reading]):
    """Name to reading."""

    columns = (
        *("buffer", "kind", "shape", "type", "bytes", "address", "frame", "unit"),
        *("min", "mean", "max", "non-finite", "cache"),
    )

    def __init__(self, readings: Sequence[Reading], step: int) -> None:
        self._readings, self.step = {reading.name: reading for reading in readings}, step

    def __getitem__(self, name: str) -> Reading:
        return lookup("buffer", name, self._readings)

    def __iter__(self) -> Iterator[str]:
        return iter(self._readings)

    def __len__(self) -> int:
        return len(self._readings)

    @property
    def title(self) -> str:
        return f"{len(self)} buffers after step {self.step:,}"

    def rows(self) -> list[Row]:
        return [
            {"buffer": r.name, "kind": f"tier {r.tier}" if r.tier else r.role, "shape": r.shape, "type": r.dtype}
            | {"bytes": r.nbytes, "address": hex(r.address), "frame": r.frame, "unit": r.unit}
            | {"min": r.minimum, "mean": r.mean, "max": r.maximum, "non-finite": r.non_finite}
            | {"cache": f"stale for {r.age} steps" if r.cache == "stale" else r.cache}
            for r in self.values()
        ]


def inspect_buffers(env: Env, containing: str = "", env_idx: int = 0) -> Readings:
    """Every buffer whose name has `containing` in it. Tier-2 values are computed without touching their caches."""
    checks.integer("env_idx", env_idx, at_most=env.num_envs - 1)
    with env.internals.scope():
        buffers = [b for name, b in env.buffers.items() if containing in name]
        tensors = [true_values(buffer).detach() for buffer in buffers]
        rows = [env_idx if env.buffers.has_row_per_env(buffer) else 0 for buffer in buffers]
        statistics = summaries(list(map(in_use, buffers, tensors)))
        readings = [
            Reading(
                **vars(summary) | describe(buffer),
                labels=buffer.element_labels(),
                values=row_of(values, row),
                cached=row_of(buffer.tensor, row) if buffer.tier == 2 else None,
            )
            for buffer, values, row, summary in zip(buffers, tensors, rows, statistics, strict=True)
        ]
        return Readings(readings, env.common_step_counter)
