"""An evaluation's figures, with their 95% intervals."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from scipy import special
from torch import Tensor

from workbench.envs.cfg import MeasureCfg
from workbench.utils.errors import lookup
from workbench.utils.report import Report, Row, Table

Episodes = Mapping[str, Tensor]
_UPPER_END = 0.975
_UNITS = {"length": "s", "ended": "share"}


@dataclass(frozen=True)
class Estimate:
    """The mean over the episodes that have a value. One episode gives no interval."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None
    episodes: int = 0

    @classmethod
    def of(cls, values: Tensor | None, is_share: bool) -> "Estimate":
        if values is None or not (count := len(values := values[~values.isnan()])):
            return cls()
        mean = float(values.mean())
        if is_share and ((values == 0.0) | (values == 1.0)).all():
            # Wilson's interval, which keeps a width at 0% and 100%.
            weight = float(special.ndtri(_UPPER_END)) ** 2 / count
            middle, half = mean + weight / 2.0, math.sqrt(weight * mean * (1.0 - mean) + weight**2 / 4.0)
            return cls(
                mean, min((middle - half) / (1.0 + weight), mean), max((middle + half) / (1.0 + weight), mean), count
            )
        if count == 1 or not math.isfinite(mean):
            return cls(mean, episodes=count)
        half = float(special.stdtrit(count - 1, _UPPER_END) * values.std()) / math.sqrt(count)
        return cls(mean, mean - half, mean + half, count)


def rounded(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.0f}" if abs(value) >= 100.0 else f"{value + 0.0:.3g}"  # adding 0 turns -0 into 0


def interval(low: float | None, high: float | None) -> str:
    return "" if low is None else f"{rounded(low)} to {rounded(high)}"


def with_interval(row: Row) -> str:
    return rounded(row["mean"]) + f" ({interval(row['low'], row['high'])})" * (row["low"] is not None)


def goal_text(least: float | None, most: float | None) -> str:
    if least is not None and most is not None:
        return f"{least:g} to {most:g}"
    if least is not None:
        return f"at least {least:g}"
    return "" if most is None else f"at most {most:g}"


def _unit(name: str, measures: Mapping[str, MeasureCfg]) -> str:
    kind = name.partition("/")[0]
    return measures[kind].unit if kind in measures else _UNITS.get(kind, "")


class Robustness(Report):
    """A row for each condition and measure. It prints with a line for each condition."""

    columns = ("condition", "measure", "unit", "mean", "low", "high", "episodes")

    def __init__(self, by_condition: Mapping[str, Episodes], measures: Mapping[str, MeasureCfg]) -> None:
        self._rows: list[Row] = []
        for condition, episodes in by_condition.items():
            for name, values in episodes.items():
                unit = _unit(name, measures)
                about = {"condition": condition, "measure": name, "unit": unit}
                self._rows.append(about | vars(Estimate.of(values, unit == "share")))

    @property
    def title(self) -> str:
        return (
            f"Robustness: the mean and its 95% interval, over {self._rows[0]['episodes']} episodes for each condition"
        )

    def rows(self) -> list[Row]:
        return list(self._rows)

    def _shown(self) -> tuple[str, list[Row]]:
        lines: dict[str, dict[str, str]] = {}
        for row in self._rows:
            line = lines.setdefault(row["condition"], {"condition": row["condition"]})
            line[row["measure"]] = with_interval(row)
        return self.title, list(lines.values())


class Evaluation(Report):
    """What `evaluate` found, with a row for each measure. `report["return"]` is that row's mean.

    `robustness` is a second report, or None if none was asked for.
    """

    columns = (
        *("measure", "unit", "mean", "low", "high", "episodes", "at_least", "at_most", "met"),
        *("baseline", "baseline_low", "baseline_high"),
    )

    def __init__(
        self,
        subject: str,
        measures: Mapping[str, MeasureCfg],
        episodes: Episodes,
        baseline: tuple[str, Episodes] | None,
        robustness: Robustness | None,
    ) -> None:
        self._subject, self.robustness = subject, robustness
        self._baseline, others = baseline or ("", dict[str, Tensor]())
        self._rows: dict[str, Row] = {}
        for name, values in episodes.items():
            unit, cfg = _unit(name, measures), measures.get(name.partition("/")[0])
            own, other = (Estimate.of(each, unit == "share") for each in (values, others.get(name)))
            least, most = (cfg.at_least, cfg.at_most) if cfg else (None, None)
            met = own.mean is not None and (least is None or own.mean >= least) and (most is None or own.mean <= most)
            cells = (name, unit, *vars(own).values(), least, most, met if goal_text(least, most) else None)
            self._rows[name] = dict(zip(self.columns, (*cells, other.mean, other.low, other.high), strict=True))

    def __getitem__(self, measure: str) -> Any:
        """The mean of that measure, or None if no episode had a value."""
        return lookup("measure", measure, self._rows)["mean"]

    @property
    def ok(self) -> bool:
        """Whether every measure with a goal meets it."""
        return not any(row["met"] is False for row in self._rows.values())

    @property
    def title(self) -> str:
        met = [row["met"] for row in self._rows.values() if row["met"] is not None]
        return self._subject + f": {sum(met)} of {len(met)} goals met" * bool(met)

    def rows(self) -> list[Row]:
        return list(self._rows.values())

    def _shown(self) -> tuple[str, list[Row]]:
        lines: list[Row] = []
        for row in self._rows.values():
            line = {"measure": row["measure"], "unit": row["unit"], "mean": rounded(row["mean"]) or "no value"}
            line |= {
                "95% interval": interval(row["low"], row["high"]),
                "goal": goal_text(row["at_least"], row["at_most"]),
            }
            line["met"] = {True: "yes", False: "NO", None: ""}[row["met"]]
            lines.append(line | ({self._baseline: rounded(row["baseline"])} if self._baseline else {}))
        return self.title, lines

    def _parts(self) -> list[Report]:
        title, lines = self._shown()
        return [Table(title, lines[0], lines), *([self.robustness] if self.robustness else [])]

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self._parts()))

    def _repr_html_(self) -> str:
        return "".join(part._repr_html_() for part in self._parts())
