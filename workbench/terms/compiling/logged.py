"""What a compiled `reset` or curriculum term returns for the log: means, which a kernel gathers from each env."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import torch
import warp as wp

from workbench.compiler.translation import LOGGED
from workbench.runtime.activity import Tracer
from workbench.runtime.buffers.buffer import Buffer
from workbench.terms.log import record
from workbench.terms.spec import TermSpec


@wp.kernel
def _find_any(mask: wp.array[wp.bool], found: wp.array[wp.bool]) -> None:
    if mask[wp.tid()]:
        found[0] = True  # every thread that writes here writes the same


@wp.kernel
def _record(
    mask: wp.array[wp.bool],
    any_given: wp.array[wp.bool],
    over_all: wp.array[wp.bool],
    slots: wp.array[int],
    values: wp.array2d[float],
    log: wp.array[wp.vec2],
) -> None:
    i, k = wp.tid()
    if wp.where(over_all[k], any_given[0], mask[i]):
        record(log, slots[k], values[i, k])


class Logged:
    """`over_all` says for each key whether its mean is over all envs, and not only over those that were given."""

    def __init__(self, term: TermSpec, prefix: str) -> None:
        self._term, self._name = term, prefix.rstrip("/") + LOGGED
        self.over_all: dict[str, bool] = {}

    def _values(self) -> Buffer:
        env = self._term.env
        return env.buffers.allocate(
            f"{self._name} {len(self.over_all)}", (env.num_envs, len(self.over_all)), role="scratch"
        )

    def store(self, trace: Tracer, entries: Mapping[str, Any], env_ids: torch.Tensor) -> None:
        """During a trace, keep each env's share of each entry."""
        rows = {key: self._rows(trace, key, value, len(env_ids)) for key, value in entries.items()}
        if len(env_ids) == 1:  # only then do the two kinds of mean differ in shape
            self.over_all = {key: len(values) > 1 for key, values in rows.items()}
        for column, (key, values) in enumerate(rows.items()):
            self._values().tensor[slice(None) if self.over_all[key] else env_ids, column] = values

    def _rows(self, trace: Tracer, key: str, value: Any, count: int) -> torch.Tensor:
        if isinstance(value, Real):
            return torch.full((count,), float(value), device=self._term.env.device)
        averaged = trace.averaged(value)
        if averaged is None or len(averaged) not in (count, self._term.env.num_envs):
            trace.refuse(
                f"logs '{key}', which is not a plain mean", "Return x[env_ids].mean(), with any scaling inside."
            )
        return averaged.reshape(len(averaged), -1).mean(dim=1).float()

    def record(self, mask: wp.array) -> None:
        """After the kernel has run, add what it kept to the log."""
        term, buffers = self._term, self._term.env.buffers
        if not self.over_all:
            return
        if term.manager.declare_log():
            term.env.scene.runtime.invalidate(f"{term.label} logs other keys")
        any_given = buffers.allocate(f"{self._name} any", 1, bool, role="scratch", shared=True).array
        if any(self.over_all.values()):
            any_given.zero_()
            wp.launch(_find_any, mask.shape, [mask, any_given])
        slots = buffers.constant([term.env.log.slot(term.prefix, key) for key in self.over_all]).array
        inputs = [mask, any_given, buffers.constant(list(self.over_all.values()), wp.bool).array, slots]
        wp.launch(
            _record, self._values().array.shape, [*inputs, self._values().array, term.env.log.totals(term.prefix)]
        )
