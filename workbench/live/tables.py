"""What the views plot, as tables for CSV and pandas."""

from collections.abc import Callable

import numpy as np

from workbench.live.runner import Runner
from workbench.live.views.buffers import history
from workbench.probes.statistics import LENGTH_BINS
from workbench.runtime.errors import ConfigError, lookup
from workbench.runtime.report import Report, Table, by_columns


def _rewards(runner: Runner) -> Report:
    counted = runner.session.telemetry.read()
    kinds = {"weighted": counted.rewards, "raw": counted.raw, "spread": counted.spread}
    columns = {f"{kind}/{name}": values for kind, series in kinds.items() for name, values in series.items()}
    return by_columns("Reward terms, as means over the envs", {"step": counted.at.astype(int), **columns})


def _reward_shares(runner: Runner) -> Report:
    counted = runner.session.telemetry.read()
    hints = counted.hints()
    rows = [{"term": name, "share": share, "hint": hints.get(name)} for name, share in counted.shares().items()]
    return Table(f"Each term's share of the return over the last {len(counted.at):,} steps", rows)


def _terminations(runner: Runner) -> Report:
    counted = runner.session.telemetry.read()
    rows = [
        {
            "cause": name,
            "episodes": counted.ends[name],
            "share": counted.ends[name] / counted.episodes if counted.episodes else None,
        }
        for name in counted.endings
    ]
    return Table(f"How {counted.episodes:,} episodes ended", rows)


def _termination_counts(runner: Runner) -> Report:
    counted = runner.session.telemetry.read()
    return by_columns(
        "Episodes ended in each step",
        {"step": counted.at.astype(int)} | {f"ended/{n}": v for n, v in counted.endings.items()},
    )


def _episode_lengths(runner: Runner) -> Report:
    counted = runner.session.telemetry.read()
    ends = np.arange(1, LENGTH_BINS + 1) * counted.limit / LENGTH_BINS
    return by_columns(
        "Episode lengths", {"up to [steps]": np.ceil(ends).astype(int), "episodes": counted.lengths.astype(int)}
    )


def _throughput(runner: Runner) -> Report:
    rows = np.array(runner.pace.history).reshape(-1, 3)
    rows = rows[np.isfinite(rows[:, 1])]
    return by_columns(
        "Steps per second", {"time [s]": rows[:, 0] - rows[:1, 0], "actual": rows[:, 1], "flat out": rows[:, 2]}
    )


def _existing(report: Report | None, missing: str) -> Report:
    if report is None:
        raise ConfigError(missing)
    return report


def _branch(runner: Runner) -> Report:
    branch = runner.session.travel.branch
    if branch is None:
        raise ConfigError("No branch has been made yet.")
    columns = {f"{run}/{term}": values for run, terms in branch.series().items() for term, values in terms.items()}
    return by_columns(branch.title, {"step": branch.control.series("reward/total")[0], **columns})


_TABLES: dict[str, Callable[[Runner], Report]] = {
    "rewards": _rewards,
    "reward_shares": _reward_shares,
    "terminations": _terminations,
    "termination_counts": _termination_counts,
    "episode_lengths": _episode_lengths,
    "throughput": _throughput,
    "timeline": lambda runner: Table(runner.viewer.tape.title, runner.viewer.tape.rows()),
    "branch": _branch,
    "training": lambda runner: _existing(
        curves.table() if (curves := runner.session.curves) else None, "Nothing has been trained yet."
    ),
    "parity": lambda runner: _existing(runner.session.parity, "The parity check has not been run."),
    "profile": lambda runner: _existing(runner.session.profile, "The terms have not been timed."),
}


def table(runner: Runner, name: str) -> Report:
    """One of the tables above; or for a buffer's name, its history in the selected env."""
    if not isinstance(name, str) or "/" not in name:
        return lookup("table", name, _TABLES)(runner)
    steps, values, labels, _ = history(runner.viewer, name)
    return by_columns(
        f"{name} in env {runner.viewer.selected_env}",
        {"step": steps} | {label or name: values[:, k] for k, label in enumerate(labels)},
    )
