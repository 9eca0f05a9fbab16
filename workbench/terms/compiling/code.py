"""One compiled function of a term.

A schedule changes a setting from inside the graph, where no trace can follow it. So the function is traced with each
value ahead of time, and a small kernel picks the numbers for the value that is in force.
"""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np
import warp as wp

from workbench.compiler.compiled import Compiled, Outcome
from workbench.compiler.kernels.unit import Unit
from workbench.compiler.refusal import Refusal
from workbench.compiler.translation import Source, Translation
from workbench.runtime.buffers.masks import scalar_rows
from workbench.terms.compiling.logged import Logged
from workbench.terms.spec import TermSpec

# Of one term: how many settings schedules can change inside the graph, and how many traces that may take.
MOST_SETTINGS, MOST_COMBINATIONS = 4, 128


@wp.func
def _skip_equal(setting: wp.array2d[float], table: wp.array[wp.float64], at: int) -> int:
    """The place in `table` after the setting's values, or -1 if they are not those at `at`."""
    if at < 0:
        return at
    for k in range(setting.shape[0] * setting.shape[1]):
        if wp.float64(setting[k // setting.shape[1], k % setting.shape[1]]) != table[at + k]:
            return -1
    return at + setting.shape[0] * setting.shape[1]


@wp.kernel
def _choose(
    a: wp.array2d[float],
    b: wp.array2d[float],
    c: wp.array2d[float],
    d: wp.array2d[float],
    count: int,
    width: int,
    table: wp.array[wp.float64],
) -> None:
    """After its first `count` numbers, `table` has rows of `width`: the settings' values, then their numbers."""
    k = wp.tid()
    for row in range(count, table.shape[0], width):
        at = _skip_equal(d, table, _skip_equal(c, table, _skip_equal(b, table, _skip_equal(a, table, row))))
        if at >= 0:
            table[k] = table[at + k]


class TermCode(Compiled):
    def __init__(self, term: TermSpec, name: str, source: Source) -> None:
        prefix = term.prefix if name == "__call__" else f"{term.prefix}{name.strip('_')}/"
        super().__init__(term.env.buffers, term.env.random, term.label, prefix, source)
        self._term = term
        self.logged = Logged(term, self.prefix)
        # How many numbers the kernel reads, and the width of each row of them that a schedule can choose.
        self._choices: tuple[int, int] | None = None

    def translate_with(self, settings: dict[str, Any]) -> tuple[Outcome, Translation]:
        with self._term.as_if(settings):
            return super().translate()

    def translate(self) -> tuple[Outcome, Translation]:
        term, self._choices = self._term, None
        term.manager.sync_cfg(term)
        unit, translation = super().translate()
        # A function cannot read its weight, but an instance has the whole config.
        if isinstance(unit, Refusal) or not term.scheduled.keys() - ({"weight"} if term.instance is None else set()):
            return unit, translation
        rows = []
        for values in product(*([term.value_of(key), *later] for key, later in term.scheduled.items())):
            settings = dict(zip(term.scheduled, values, strict=True))
            other, more = self.translate_with(settings)
            if not unit.is_like(other):
                return Refusal("needs another kernel once its schedule is due", "Schedule a plain number."), translation
            translation.guards.include(more.guards)
            if isinstance(other, Unit):
                encoded = (term.manager.encoded(term, key, value).ravel() for key, value in settings.items())
                rows.append(np.concatenate([*encoded, other.numbers]))
        # Rows that are all equal stay too, so that the table keeps its size when a schedule has been applied.
        if isinstance(unit, Unit) and unit.numbers.size:
            self._choices = unit.numbers.size, rows[0].size
            unit.numbers = np.concatenate([unit.numbers, *rows])
        return unit, translation

    def launch_unit(self, unit: Unit, mask: wp.array | None) -> None:
        term = self._term
        if self._choices is not None and unit.table is not None:
            settings = [scalar_rows(term.manager.live_array(term, key)) for key in term.scheduled]
            unused = [None] * (MOST_SETTINGS - len(settings))
            wp.launch(_choose, self._choices[0], [*settings, *unused, *self._choices, unit.table.array])
        super().launch_unit(unit, mask)
        if mask is not None:
            self.logged.record(mask)
