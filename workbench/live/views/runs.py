"""The training runs in the output folder, some of them side by side, and two of their policies in one scene."""

import math
from typing import Any

import numpy as np

from workbench.live.worker.runner import Runner
from workbench.live.worker.topics import topic

_POINTS = 500


def runs_of(runner: Runner) -> Any:
    from workbench.live.runs import Runs  # only now, so that a workbench starts sooner

    session = runner.session
    return session.cached("the runs", None, lambda: Runs(session.env, session.folder))


@topic("runs")
def listing(runner: Runner) -> dict[str, Any]:
    session, runs = runner.session, runs_of(runner)
    runner.frames.outdate("runs")  # other processes write there too
    runs.refresh()
    about = {"folder": str(session.folder), "version": runs.version}
    return session.cached("runs", runs.version, lambda: about | {"runs": runs.listing()})


def _on_one_axis(by_run: dict[str, Any]) -> dict[str, Any]:
    """NaN where a run has no value. A long curve is thinned, and keeps its last point."""
    thinned = {run: [part[:: -math.ceil(len(part) / _POINTS)] for part in curve] for run, curve in by_run.items()}
    x, lines = np.unique(np.concatenate([xs for xs, _ in thinned.values()])), list[dict[str, Any]]()
    for run, (xs, ys) in thinned.items():
        lines.append({"name": run, "values": np.full(len(x), np.nan, np.float32)})
        lines[-1]["values"][np.searchsorted(x, xs)] = ys
    return {"x": x, "lines": lines}


@topic("comparison")
def comparison(runner: Runner, names: list[str] | None = None, version: int = 0) -> dict[str, Any]:
    """A page passes the listing's `version`, so that it asks anew when a folder has changed."""
    from workbench.rl.runs import comparison as tables

    def read() -> dict[str, Any]:
        found = runs_of(runner).findings(names or [])
        return {
            "curves": [{"name": name, **_on_one_axis(own)} for name, own in tables.by_name(found.curves).items()],
            "differences": tables.differences(found.settings),
            "measures": tables.side_by_side(found.evaluations),
            "episodes": next((rows[0]["episodes"] for rows in found.evaluations.values()), None),
            "problems": found.problems,
        }

    return runner.session.cached("comparison", (names, runs_of(runner).version), read)


@topic("pair")
def pair(runner: Runner) -> dict[str, Any]:
    return runs_of(runner).pair or runner.session.cached("no pair", None, dict)
