"""What the views plot, as tables for CSV and pandas. A table has its columns even while it has no rows."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from workbench.live.session import settings
from workbench.live.session.curves import Curves
from workbench.live.views.buffers import history, row_on_show
from workbench.live.views.motion import found_hints, motion_on_show
from workbench.live.views.rewards import selected_series, weighted_spread
from workbench.live.views.terminations import rates
from workbench.live.worker.runner import Runner
from workbench.probes.behaviour.hints import Hint
from workbench.probes.behaviour.motion import FOOT_COLUMNS, JOINT_COLUMNS, Motion
from workbench.probes.parity import ParityReport
from workbench.probes.profiler import Profile
from workbench.probes.statistics import LENGTH_BINS
from workbench.probes.travel.tape import SIGNALS
from workbench.utils.config import field_names
from workbench.utils.errors import lookup
from workbench.utils.report import Report, Row, Table, by_columns


def _prefixed(kinds: Mapping[str, Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {f"{kind}/{name}": values for kind, series in kinds.items() for name, values in series.items()}


def _rewards(runner: Runner) -> Report:
    session = runner.session
    counted = session.statistics(at_the_cursor=True)
    means = {
        "weighted": counted.rewards,
        "raw": counted.raw,
        "spread": counted.spread,
        "band": weighted_spread(counted),
    }
    own = {"selected": "reward/weighted", "selected_value": "reward/values"}
    columns = {
        "step": counted.at.astype(int),
        **_prefixed(means),
        "env": np.full(len(counted.at), session.selected_env),
    }
    columns |= _prefixed({kind: selected_series(session, counted, buffer) for kind, buffer in own.items()})
    return by_columns(f"Reward terms, as means over the envs and in env {session.selected_env}", columns)


def _reward_shares(runner: Runner) -> Report:
    counted, weights = runner.session.statistics(at_the_cursor=True), settings.weights(runner.session.env)
    hints = counted.hints(weights)
    rows = [{"term": name, "share": share, "hint": hints.get(name)} for name, share in counted.shares(weights).items()]
    title = f"Each term's share of the return over {len(counted.at):,} steps, at the weights in force"
    return Table(title, ("term", "share", "hint"), rows)


def _terminations(runner: Runner) -> Report:
    counted = runner.session.statistics()
    total = counted.episodes
    rows = [
        {"cause": name, "episodes": counted.ends[name], "share": counted.ends[name] / total if total else None}
        for name in counted.endings
    ]
    return Table(f"How {total:,} episodes ended", ("cause", "episodes", "share"), rows)


def _termination_counts(runner: Runner) -> Report:
    counted = runner.session.statistics()
    columns = _prefixed({"ended": counted.endings, "rate": rates(runner.session, counted)})
    return by_columns(
        "Episodes ended in each step, and per env and minute", {"step": counted.at.astype(int), **columns}
    )


def _episode_lengths(runner: Runner) -> Report:
    counted = runner.session.statistics()
    ends = np.arange(1, LENGTH_BINS + 1) * counted.limit / LENGTH_BINS
    columns = {"up to [steps]": np.ceil(ends).astype(int), "episodes": counted.lengths.astype(int)}
    return by_columns("Episode lengths", columns | {"up to [s]": ends * runner.session.step_dt})


def _throughput(runner: Runner) -> Report:
    rows = runner.pace.rows()
    at, actual, flat_out = rows[np.isfinite(rows[:, 1])].T
    columns = {"time [s]": at - at[:1], "actual": actual, "flat out": flat_out}
    return by_columns("Steps per second", columns | {"time from now [s]": at - time.monotonic()})


def _branch(runner: Runner) -> Report:
    branch, runs = runner.session.travel.branch, ("stored", "control", "edited")
    totals = [f"{run} total" for run in runs]
    if branch is None:
        terms = [f"{run}/{term}" for run in runs for term in settings.weights(runner.session.env)]
        return Table("No branch has been made yet", ["step", *terms, *totals, "seam"])
    steps, series, seams = branch.control.series("reward/total")[0], branch.series(), dict(branch.edited.seams)
    columns = {"step": steps, **_prefixed(series)}
    for total, run in zip(totals, runs, strict=True):
        columns[total] = np.nansum([np.zeros(len(steps)), *series[run].values()], axis=0)
    return by_columns(branch.title, columns | {"seam": np.array([seams.get(step, "") for step in steps.tolist()])})


def _profile(runner: Runner) -> Report:
    session = runner.session
    return session.profile or Table("The terms have not been timed", Profile((), session.env.available_modes).columns)


def _of_motion(runner: Runner, what: str, columns: Sequence[str], rows: Callable[[Motion], list[Row]]) -> Report:
    motion = motion_on_show(runner.viewer)
    return Table(f"{what} of env {motion.envs[0]} over {len(motion.steps):,} steps", columns, rows(motion))


_TABLES: dict[str, Callable[[Runner], Report]] = {
    "rewards": _rewards,
    "reward_shares": _reward_shares,
    "terminations": _terminations,
    "termination_counts": _termination_counts,
    "episode_lengths": _episode_lengths,
    "throughput": _throughput,
    "timeline": lambda runner: runner.viewer.tape.table(runner.viewer.selected_env),
    "branch": _branch,
    "training": lambda runner: (runner.session.curves or Curves("iteration")).table(),
    "parity": lambda runner: runner.session.parity or Table("The parity check has not been run", ParityReport.columns),
    "profile": _profile,
    "motion": lambda runner: _of_motion(runner, "The motion", ("figure", "value", "unit"), Motion.summary),
    "feet": lambda runner: _of_motion(runner, "The feet", FOOT_COLUMNS, Motion.foot_rows),
    "joints": lambda runner: _of_motion(runner, "The joints", JOINT_COLUMNS, Motion.joint_rows),
    "footfalls": lambda runner: motion_on_show(runner.viewer).footfalls(),
    "hints": lambda runner: Table("Hints", field_names(Hint), map(vars, found_hints(runner))),
}
NAMES = tuple(_TABLES)


def _signal(runner: Runner, name: str) -> Report:
    tape, env, track = runner.viewer.tape, runner.viewer.selected_env, SIGNALS + name
    if not tape.stores(track):
        return Table(f"{name} has no steps yet", ("step", *runner.session.env.buffers[track].element_labels()))
    steps, values = tape.series(track, env)
    kept = slice(int(np.searchsorted(steps, next(each.first for each in tape.segments if track in each.tracks))), None)
    columns = {"step": steps[kept]} | dict(zip(tape.labels(track), values[kept].T, strict=True))
    return by_columns(f"{name} in env {env}" + f" [{tape.unit(track)}]" * bool(tape.unit(track)), columns)


def table(runner: Runner, name: str, row: int = 0) -> Report:
    """One of the tables above or a signal; or for a buffer, its history in the selected env, or else in `row`."""
    if not isinstance(name, str) or "/" not in name:
        watched = runner.viewer.signal_names()
        return lookup("table", name, {own: partial(_signal, name=own) for own in watched} | _TABLES)(runner)
    row_name, row = row_on_show(runner.viewer, name, row)
    steps, values, labels, _ = history(runner.viewer, name, row)
    columns = {label or name: values[:, k] for k, label in enumerate(labels)}
    return by_columns(f"{name} in {row_name} {row}", {"step": steps} | columns)
