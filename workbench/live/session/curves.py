"""Learning curves, with the edits that were made along them."""

import math
from collections.abc import Mapping

import numpy as np

from workbench.probes.statistics import Statistics
from workbench.runtime.listeners import Edit
from workbench.utils.report import Table

_MAX_POINTS = 20_000
_MAX_EDIT_LABELS = 200


def _usual_columns(unit: str) -> tuple[str, ...]:
    """The curves that every run gets, for a table that has no point yet."""
    return (unit, "Train/return" if unit == "iteration" else "Train/reward", "Train/steps")


class Curves:
    """`unit` names what the x axis counts. `version` rises with every change."""

    def __init__(self, unit: str) -> None:
        self.unit, self.version = unit, 0
        self.points: list[dict[str, float]] = []
        self.edit_labels: list[tuple[float, str]] = []
        self._totals, self._last_labelled = Statistics(0), Edit("")

    def add(self, x: float, values: Mapping[str, float]) -> None:
        self.points = [*self.points[:: 2 if len(self.points) >= _MAX_POINTS else 1], {self.unit: x, **values}]
        self.version += 1

    def label_edit(self, x: float, edit: Edit) -> None:
        """A slider's drag leaves one label, with its last value."""
        before = self.edit_labels[-_MAX_EDIT_LABELS:]
        if before and (
            edit.continues(self._last_labelled) or (edit.repeats(self._last_labelled) and x == before[-1][0])
        ):
            before.pop()
        self.edit_labels, self._last_labelled = [*before, (x, edit.text)], edit
        self.version += 1

    def add_counted(self, step: int, now: Statistics, step_dt: float) -> None:
        """A point from the telemetry's totals since the last such point, for a trainer that reports nothing."""
        then = self._totals
        steps, episodes = now.steps - then.steps, now.episodes - then.episodes
        values = {
            f"Reward/{name}": (earned - then.earned.get(name, 0.0)) / steps for name, earned in now.earned.items()
        }
        values["Train/reward"] = sum(values.values()) * step_dt
        if episodes:
            values["Train/steps"] = (now.episode_steps - then.episode_steps) / episodes
            values |= {f"Episode_Termination/{name}": (n - then.ends[name]) / episodes for name, n in now.ends.items()}
        self.add(step, values)
        self._totals = Statistics(
            0, now.steps, now.episodes, now.episode_steps, ends=now.ends.copy(), earned=now.earned
        )

    def columns(self, at_most: int | None = None) -> dict[str, np.ndarray]:
        """Each curve, NaN where it has no value; evenly thinned to `at_most` points, the last among them."""
        points = (
            self.points[:: -math.ceil(len(self.points) / at_most)][::-1] if at_most and self.points else self.points
        )
        names = dict.fromkeys(name for point in points for name in point)
        return {name: np.array([point.get(name, math.nan) for point in points]) for name in names}

    def table(self) -> Table:
        names, labels, rows = self.columns(), list(self.edit_labels), []
        for point in self.points:
            edits = [text for x, text in labels if x < point[self.unit]]
            labels = labels[len(edits) :]
            rows.append({name: point.get(name, math.nan) for name in names} | {"edits": "; ".join(edits)})
        return Table("Learning curves", [*(names or _usual_columns(self.unit)), "edits"], rows)
