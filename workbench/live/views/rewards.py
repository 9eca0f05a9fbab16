"""Reward terms over time and over the envs, and the numbers that can be edited."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.live import settings
from workbench.live.histograms import histograms
from workbench.live.topics import topic

if TYPE_CHECKING:
    from workbench.live.runner import Runner


@topic("rewards")
def rewards(runner: Runner, weighted: bool = True, detailed: bool = False) -> dict[str, Any]:
    """`detailed` adds each term's spread, the selected env's own values, and its distribution in the last step."""
    session = runner.session
    counted = session.telemetry.read()
    shares, hints = counted.shares(), counted.hints()
    terms: list[dict[str, Any]] = [
        {"name": name, "mean": series.astype(np.float32), "share": shares[name], "hint": hints.get(name)}
        for name, series in (counted.rewards if weighted else counted.raw).items()
    ]
    if detailed and terms and len(counted.at):
        buffer = "reward/weighted" if weighted else "reward/values"
        steps, own = session.tape.series(buffer, session.selected_env, int(counted.at[0]))
        kept, labels = np.isin(counted.at, steps), session.tape.labels(buffer)
        for term, histogram in zip(terms, histograms(session.env.buffers[buffer].numpy()), strict=True):
            name, selected = term["name"], np.full(len(counted.at), np.nan, np.float32)
            if name in labels:
                selected[kept] = own[np.isin(steps, counted.at), labels.index(name)]
            spread = counted.spread[name] * (np.abs(counted.weights[name]) if weighted else 1.0)
            term |= {"spread": spread.astype(np.float32), "selected": selected, "histogram": histogram}
    edits = [(s.first, edit.text) for s in session.tape.segments for edit in s.edits if edit.manager == "reward"]
    return {"steps": counted.at, "terms": terms, "counted": counted.steps, "edits": edits[-40:]}


@topic("settings")
def editable(runner: Runner) -> dict[str, Any]:
    session = runner.session
    values = {manager: settings.values(session.env, manager) for manager in ("reward", "termination")}
    data = values | {
        "undo": session.editor.next_undo,
        "modes": {owner: s.requested for owner, s in session.env.modes.items()},
    }
    return session.cached("settings", data, lambda: data)
