"""The learning curves."""

from typing import Any

from workbench.live.worker.runner import Runner
from workbench.live.worker.topics import topic
from workbench.rl.training.settings import settings_for
from workbench.tasks.registry import name_of

_POINTS = 400


@topic("training")
def training(runner: Runner) -> dict[str, Any]:
    session = runner.session
    curves, run = session.curves, session.training

    def read() -> dict[str, Any]:
        data: dict[str, Any] = {"default_iterations": settings_for(name_of(session.env.cfg) or "").iterations}
        if curves is not None:
            data |= {"unit": curves.unit, "curves": curves.columns(_POINTS), "edits": curves.edit_labels}
        if run is not None:
            data |= {"iteration": run.trainer.iteration, "iterations": run.trainer.settings.iterations}
            data |= {"folder": str(run.folder.path), "stopping": run.stop.is_set()}
        return data

    return session.cached("training", (curves, curves and curves.version, run and run.stop.is_set()), read)
