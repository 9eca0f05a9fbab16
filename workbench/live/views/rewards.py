"""Reward terms over time and over the envs, and the numbers that can be edited."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.live import settings
from workbench.live.histograms import histogram
from workbench.live.topics import topic
from workbench.live.viewer import Viewer

if TYPE_CHECKING:
    from workbench.live.runner import Runner


def _at_the_moment(viewer: Viewer, buffer: str) -> dict[str, np.ndarray]:
    """Each term's value in every env."""
    values = viewer.moment.values(buffer)
    if values is None or not values.numel():
        return {}
    return dict(zip(viewer.moment.labels(buffer), values.cpu().numpy().T, strict=True))


@topic("rewards")
def rewards(runner: Runner, weighted: bool = True, detailed: bool = False) -> dict[str, Any]:
    """`now` is a term's mean at the moment on show.

    `detailed` adds its distribution then, its spread over time, and the selected env's own values.
    """
    session, buffer = runner.session, "reward/weighted" if weighted else "reward/values"
    counted = session.telemetry.read()
    shares, hints = counted.shares(), counted.hints()
    columns = _at_the_moment(session, buffer) if detailed or session.cursor else {}
    terms: list[dict[str, Any]] = []
    for name, series in (counted.rewards if weighted else counted.raw).items():
        latest = series[-1] if len(series) and not np.isnan(counted.weights[name][-1]) else None
        now = latest if session.cursor is None else columns[name].mean() if name in columns else None
        terms.append(
            {
                "name": name,
                "mean": series.astype(np.float32),
                "now": now,
                "share": shares[name],
                "hint": hints.get(name),
            }
        )
    if detailed and terms and len(counted.at):
        steps, own = session.tape.series(buffer, session.selected_env, int(counted.at[0]))
        kept, labels = np.isin(counted.at, steps), session.tape.labels(buffer)
        for term in terms:
            name, selected = term["name"], np.full(len(counted.at), np.nan, np.float32)
            if name in labels:
                selected[kept] = own[np.isin(steps, counted.at), labels.index(name)]
            spread = counted.spread[name] * (np.abs(counted.weights[name]) if weighted else 1.0)
            term |= {"spread": spread.astype(np.float32), "selected": selected}
            term["histogram"] = histogram(columns[name]) if name in columns else None
    return {"steps": counted.at, "terms": terms, "counted": counted.steps, "edits": session.marks("reward")}


@topic("settings")
def editable(runner: Runner) -> dict[str, Any]:
    session = runner.session
    values = {manager: settings.values(session.env, manager) for manager in ("reward", "termination")}
    data = values | {
        "undo": session.editor.next_undo,
        "modes": {owner: s.requested for owner, s in session.env.modes.items()},
    }
    return session.cached("settings", data, lambda: data)
