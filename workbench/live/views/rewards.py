"""Reward terms over time and over the envs, and the numbers that can be edited."""

from typing import Any

import numpy as np

from workbench.live.histograms import histogram
from workbench.live.session import settings
from workbench.live.session.live_session import Session
from workbench.live.worker.runner import Runner
from workbench.live.worker.topics import topic
from workbench.probes.statistics import Statistics


def selected_series(session: Session, counted: Statistics, buffer: str) -> dict[str, np.ndarray]:
    """Each term's value in the selected env, in the steps of `counted`. NaN where the timeline has none."""
    series = {name: np.full(len(counted.at), np.nan, np.float32) for name in counted.raw}
    if len(counted.at):
        steps, own = session.tape.series(buffer, session.selected_env, int(counted.at[0]), int(counted.at[-1]))
        kept, own = np.isin(counted.at, steps), own[np.isin(steps, counted.at)]
        for column, name in enumerate(session.tape.labels(buffer)):
            if name in series:
                series[name][kept] = own[:, column]
    return series


def weighted_spread(counted: Statistics) -> dict[str, np.ndarray]:
    weights = counted.weights
    return {
        name: np.where(weights[name] == 0.0, 0.0, spread) * abs(weights[name])
        for name, spread in counted.spread.items()
    }


@topic("rewards")
def rewards(runner: Runner, weighted: bool = True, detailed: bool = False) -> dict[str, Any]:
    """`now` is a term's mean in the step on show, and `weight_then` its weight in that step, if it has another now.

    `detailed` adds its distribution then, its spread over time, and the selected env's own values.
    """
    session, buffer = runner.session, "reward/weighted" if weighted else "reward/values"
    counted, weights = session.statistics(at_the_cursor=True), settings.weights(session.env)
    shares, hints = counted.shares(weights), counted.hints(weights)
    columns = session.moment.by_label(buffer) if detailed or session.cursor else {}
    at = next(iter(np.flatnonzero(counted.at == session.moment.step)), None)
    terms: list[dict[str, Any]] = []
    for name, series in (counted.rewards if weighted else counted.raw).items():
        term: dict[str, Any] = {
            "name": name,
            "mean": series.astype(np.float32),
            "share": shares[name],
            "hint": hints.get(name),
            "now": None,
        }
        if at is not None and not np.isnan(then := counted.weights[name][at]):
            term["now"] = columns[name].mean() if session.cursor and name in columns else series[at]
            term["weight_then"] = then if weighted and then != weights[name] else None
            term["histogram"] = histogram(columns[name]) if detailed and name in columns else None
        terms.append(term)
    if detailed:
        own = selected_series(session, counted, buffer)
        spreads = weighted_spread(counted) if weighted else counted.spread
        for term in terms:
            term |= {"spread": spreads[term["name"]].astype(np.float32), "selected": own[term["name"]]}
    about = {"weighted": weighted, "env": session.selected_env, "counted": counted.steps}
    return about | {"steps": counted.at, "terms": terms, "edits": session.edit_labels("reward")}


@topic("settings")
def editable(runner: Runner) -> dict[str, Any]:
    session = runner.session
    values = {manager: settings.values(session.env, manager) for manager in ("reward", "termination")}
    data = values | {
        "undo": session.editor.next_undo,
        "modes": {owner: s.requested for owner, s in session.env.modes.items()},
    }
    return session.cached("settings", data, lambda: data)
