"""The watched signals of the selected env."""

from typing import Any

import numpy as np

from workbench.live.views.motion import steps_on_show
from workbench.live.worker.runner import Runner
from workbench.live.worker.topics import topic
from workbench.probes.travel.tape import SIGNALS

_STEPS, _LINES = 600, 16


@topic("signals")
def signals(runner: Runner) -> dict[str, Any]:
    """`now` has a signal's values in the step on show, if that is kept."""
    viewer = runner.viewer
    tape, found = viewer.tape, []
    for name in viewer.signal_names():
        signal: dict[str, Any] = {"name": name, "unit": "", "steps": np.zeros(0), "lines": [], "width": 0}
        if tape.stores(track := SIGNALS + name):
            steps, values = tape.series(track, viewer.selected_env, *steps_on_show(viewer, _STEPS))
            labels, now = tape.labels(track), values[steps == viewer.moment.step]
            signal |= {"unit": tape.unit(track), "steps": steps.astype(np.float64), "width": len(labels)}
            signal["lines"] = [
                {"name": label, "values": values[:, k].copy(), "now": float(now[0, k]) if len(now) else None}
                for k, label in enumerate(labels[:_LINES])
            ]
        found.append(signal)
    return {"env": viewer.selected_env, "signals": found}
