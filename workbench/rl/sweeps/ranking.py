"""A sweep's report: its variants, ranked by the task's measures."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from workbench.rl.evaluation.report import rounded
from workbench.rl.runs.comparison import Comparison, Findings
from workbench.rl.sweeps.plan import Run
from workbench.utils.report import Report, Row, Table


def _margin(row: Row, mean: float | None) -> float:
    """How far a mean is on the good side of its goal, as a share of the goal. A miss counts as at most the whole."""
    if mean is None:
        return -1.0
    ends = ((row["at_least"], 1.0), (row["at_most"], -1.0))
    return max(min(sign * (mean - end) / (abs(end) or 1.0) for end, sign in ends if end is not None), -1.0)


class Sweep(Comparison):
    """A row for each variant, the best first, with each measure's mean over the variant's seeds.

    Variants are ranked by how many goals they meet, and then by how near they come to the others.
    """

    def __init__(self, folder: Path, runs: Sequence[Run], found: Findings) -> None:
        super().__init__(found)
        self.folder = folder
        about = {row["measure"]: row for rows in found.evaluations.values() for row in rows}
        self._measures = [name for name in about if name.partition("/")[0] not in ("ended", "metric")]
        goals = [name for name in about if about[name]["met"] is not None]
        ranked: list[tuple[Any, dict[str, Any]]] = []
        for variant in dict.fromkeys(run.variant for run in runs):
            own = [run for run in runs if run.variant == variant]
            rows = [row for run in own for row in found.evaluations.get(run.name, ()) if row["mean"] is not None]
            values = {name: [row["mean"] for row in rows if row["measure"] == name] for name in self._measures}
            means = {name: fmean(each) if each else None for name, each in values.items()}
            margins = [_margin(about[name], means[name]) for name in goals]
            judged = sum(run.name in found.evaluations for run in own)
            met = sum(margin >= 0.0 for margin in margins) if judged and goals else None
            key = (
                (-met, -sum(min(margin, 0.0) for margin in margins), -sum(margins)) if met is not None else (math.inf,)
            )
            row = {"rank": None, **own[0].values, "seeds": judged, "goals met": met, **means}
            ranked.append((key, row | {"folder": str(folder / own[0].name)}))
        ranked.sort(key=lambda pair: pair[0])
        keys, self._goals, self._varied = [key for key, _ in ranked], len(goals), list(runs[0].values)
        self._rows: list[dict[str, Any]] = [
            row | {"rank": None if row["goals met"] is None else keys.index(key) + 1} for key, row in ranked
        ]
        self.columns = tuple(self._rows[0])

    @property
    def title(self) -> str:
        how = "ranked by the task's goals" if self._goals else "not ranked, since no goal was measured"
        return f"{len(self._rows)} variants in {self.folder}, {how}"

    def rows(self) -> list[Row]:
        return list(self._rows)

    def _parts(self) -> list[Report]:
        """Many measures would not fit side by side, so they get a table with a line each."""
        heads = [{key: row[key] for key in ("rank", *self._varied, "seeds", "goals met")} for row in self._rows]
        for head in (head for head in heads if head["goals met"] is not None):
            head["goals met"] = f"{head['goals met']} of {self._goals}"
        heads = [head | {"run": Path(row["folder"]).name} for head, row in zip(heads, self._rows, strict=True)]
        lines = [
            {"measure": name}
            | {head["run"].partition("_")[0]: rounded(row[name]) for head, row in zip(heads, self._rows, strict=True)}
            for name in self._measures
        ]
        means = [Table("The mean of each measure, by the variant's number", lines[0], lines)] if lines else []
        return [Table(self.title, heads[0], heads), *means, *self._problem_table()]
