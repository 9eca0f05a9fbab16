"""The learning curves."""

from typing import Any

from workbench.live.session import agent_settings
from workbench.live.worker.runner import Runner
from workbench.live.worker.topics import topic

_POINTS = 400


@topic("training")
def training(runner: Runner) -> dict[str, Any]:
    session = runner.session
    curves, run, agent = session.curves, session.training, session.agent

    def read() -> dict[str, Any]:
        data: dict[str, Any] = {"default_iterations": agent.max_iterations, "agent": agent_settings.shown(agent)}
        if curves is not None:
            data |= {"unit": curves.unit, "curves": curves.columns(_POINTS), "edits": curves.edit_labels}
        if run is not None:
            data |= {"iteration": run.trainer.iteration, "iterations": run.trainer.agent.max_iterations}
            data |= {"folder": str(run.folder.path), "stopping": run.stop.is_set()}
        return data

    return session.cached("training", (curves, curves and curves.version, run and run.stop.is_set(), agent), read)
