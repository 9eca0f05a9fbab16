"""The kept steps, and what has been simulated again."""

import math
from typing import Any

import numpy as np

from workbench.live.worker.runner import Runner
from workbench.live.worker.topics import topic

_POINTS = 600


@topic("timeline")
def timeline(runner: Runner) -> dict[str, Any]:
    """A long tape is thinned for the plot. Its terminations are summed, so that none goes missing."""
    viewer = runner.viewer
    tape = viewer.tape

    def read() -> dict[str, Any]:
        steps, rewards = tape.series("reward/weighted", viewer.selected_env)
        starts = np.arange(0, len(steps), math.ceil(len(steps) / _POINTS) or 1)
        ends = tape.endings() if len(steps) else {}
        return {
            "first": tape.first,
            "last": tape.last,
            "steps": steps[starts].astype(np.float64),
            "rewards": {name: rewards[starts, k] for k, name in enumerate(tape.labels("reward/weighted"))},
            "ends": {name: np.add.reduceat(np.nan_to_num(counts), starts) for name, counts in ends.items()},
            "edits": viewer.edit_labels(),
        }

    data = viewer.cached("timeline", (tape.segments[-1:], tape.last, viewer.selected_env), read)
    terms = viewer.moment.by_label("reward/weighted")
    return data | {"now": {name: float(values[viewer.selected_env]) for name, values in terms.items()}}


@topic("travel")
def travel(runner: Runner) -> dict[str, Any]:
    session = runner.session
    replay, stage, branch = session.travel.replay, session.travel.stage, session.travel.branch
    on_show = replay if session.moment.kind == "resimulated" else None

    def read() -> dict[str, Any]:
        data: dict[str, Any] = {"replay": None, "branch": None}
        if on_show is not None:
            data["replay"] = {
                "from": on_show.began_after,
                "step": on_show.step,
                "launches": on_show.graph_launches,
                "stages_done": on_show.stages_done,
                "stage": stage,
                "deviation": str(on_show.deviation()),
            }
        if branch is not None:
            data["branch"] = {
                "edit": session.travel.branch_edit,
                "from": branch.edited.began_after,
                "seams": branch.edited.seams,
                "seam_note": branch.seam_note,
                "noise": vars(branch.noise),
                "effect": vars(branch.effect),
                "steps": branch.control.series("reward/total")[0].astype(np.float64),
                **branch.series(),
            }
        return data

    return session.cached("travel", (on_show, session.cursor, branch, stage), read)
