"""What the telemetry has counted, on the host."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

LENGTH_BINS = 32
# The telemetry writes one row per step. It starts with these columns and the bins of episode length. Then each reward
# term has its sum, its sum of squares and its weight, and each cause of termination has its count.
STEP, EPISODES, LENGTHS, FAILURES, BINS = 0, 1, 2, 3, 4
FIXED = BINS + LENGTH_BINS
_DOMINANT = 0.8
_SERIES = ("raw", "spread", "weights", "rewards", "endings")


@dataclass(frozen=True)
class Columns:
    """What the rows stand for. `limit` is the longest episode, in steps."""

    rewards: tuple[str, ...]
    causes: tuple[str, ...]
    limit: int

    @property
    def width(self) -> int:
        return FIXED + 3 * len(self.rewards) + len(self.causes)


@dataclass
class Statistics:
    """Totals over the `steps` counted after step `since`, and series for the last `window` steps, numbered in `at`.

    Per reward term: `raw` and `spread` are the mean and the deviation over the envs, and `rewards` is the
    mean of value x weight, per second. A series is NaN in the steps before its term was added.
    """

    window: int
    steps: int = 0
    episodes: int = 0
    episode_steps: int = 0
    failures: int = 0
    ends: Counter[str] = field(default_factory=Counter)
    earned: dict[str, float] = field(default_factory=dict)
    lengths: np.ndarray = field(default_factory=lambda: np.zeros(LENGTH_BINS))
    limit: int = 0
    since: int = 0
    at: np.ndarray = field(default_factory=lambda: np.zeros(0))
    raw: dict[str, np.ndarray] = field(default_factory=dict)
    spread: dict[str, np.ndarray] = field(default_factory=dict)
    weights: dict[str, np.ndarray] = field(default_factory=dict)
    rewards: dict[str, np.ndarray] = field(default_factory=dict)
    endings: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def mean_episode_length(self) -> float | None:
        """In steps; None while no episode has finished."""
        return self.episode_steps / self.episodes if self.episodes else None

    def without_totals(self, since: int) -> "Statistics":
        series = {name: getattr(self, name) for name in _SERIES}
        return Statistics(self.window, limit=self.limit, since=since, at=self.at, **series)

    def between(self, first: int, last: int) -> "Statistics":
        """With the series cut to those steps."""
        kept = slice(*np.searchsorted(self.at, [first, last + 1]))
        series: dict[str, Any] = {
            name: {term: values[kept] for term, values in getattr(self, name).items()} for name in _SERIES
        }
        return replace(self, at=self.at[kept], **series)

    def add(self, rows: np.ndarray, columns: Columns, num_envs: int) -> None:
        sums, squares, weights = (rows[:, FIXED + k : FIXED + 3 * len(columns.rewards) : 3] for k in range(3))
        counts = rows[:, columns.width - len(columns.causes) :]
        with np.errstate(invalid="ignore", over="ignore"):
            means = sums / num_envs
            spreads = np.sqrt(np.maximum(squares / num_envs - means**2, 0.0))
            weighted = np.where(weights == 0.0, 0.0, means * weights)
        # A restore takes the counter back, and the steps that it undid then leave the series.
        at = np.concatenate([self.at, rows[:, STEP]])
        kept = np.flatnonzero(at < np.append(np.minimum.accumulate(at[::-1])[::-1][1:], np.inf))[-self.window :]

        def extended(old: dict[str, np.ndarray], names: tuple[str, ...], new: np.ndarray) -> dict[str, np.ndarray]:
            before = np.full(len(self.at), np.nan)
            return {name: np.concatenate([old.get(name, before), new[:, k]])[kept] for k, name in enumerate(names)}

        self.raw = extended(self.raw, columns.rewards, means)
        self.spread = extended(self.spread, columns.rewards, spreads)
        self.weights = extended(self.weights, columns.rewards, weights)
        self.rewards = extended(self.rewards, columns.rewards, weighted)
        self.endings, self.at = extended(self.endings, columns.causes, counts), at[kept]

        totals = np.where(np.isfinite(weighted), weighted, 0.0).sum(axis=0)
        self.earned = {
            name: self.earned.get(name, 0.0) + float(total) for name, total in zip(columns.rewards, totals, strict=True)
        }
        self.ends.update(dict(zip(columns.causes, map(int, counts.sum(axis=0)), strict=True)))
        self.lengths = self.lengths * (self.limit == columns.limit) + rows[:, BINS:FIXED].sum(axis=0)
        self.limit = columns.limit
        self.since = int(rows[:, STEP].min(initial=self.since + 1)) - 1
        self.steps += len(rows)
        self.episodes += int(rows[:, EPISODES].sum())
        self.episode_steps += int(rows[:, LENGTHS].sum())
        self.failures += int(rows[:, FAILURES].sum())

    def shares(self, weights: Mapping[str, float]) -> dict[str, float]:
        """Each term's part of the return over the series, had it had these weights, signed. The sizes add up to 1."""
        rates = {}
        for name, series in self.raw.items():
            finite = series[np.isfinite(series)]
            rates[name] = float(finite.mean() * weights[name]) if len(finite) else 0.0
        whole = sum(map(abs, rates.values()))
        return {name: rate / whole if whole else 0.0 for name, rate in rates.items()}

    def hints(self, weights: Mapping[str, float]) -> dict[str, str]:
        """'not finite', 'always zero', 'constant' or 'dominant', for the terms that have been so in the window."""
        hints, shares = {}, self.shares(weights)
        for name, series in self.raw.items():
            counted = ~np.isnan(self.weights[name])
            means, spreads = series[counted], self.spread[name][counted]
            if not np.isfinite(means).all():
                hints[name] = "not finite"
            elif len(means) < 20:
                continue
            elif max(np.ptp(means), spreads.max()) <= 1e-6 * abs(means[-1]):
                hints[name] = "constant" if means[-1] else "always zero"
            elif abs(shares[name]) > _DOMINANT and len(shares) > 2:
                hints[name] = "dominant"
        return hints
