"""The run's status, which every page shows in its top bar, and the data of the native notebook controls."""

from typing import Any

from workbench.envs.base import Env
from workbench.live.session import settings
from workbench.live.worker.runner import Runner
from workbench.live.worker.topics import topic


@topic("status")
def status(runner: Runner) -> dict[str, Any]:
    viewer = runner.viewer
    moment = viewer.moment
    return viewer.status() | {
        "title": viewer.title,
        "tasks": runner.tasks,
        "num_envs": viewer.num_envs,
        "step_dt": viewer.step_dt,
        "selected": viewer.selected_env,
        "playing": runner.playing,
        "real_time": runner.pace.real_time,
        "rate": runner.pace.rate,
        "error": runner.error,
        "driver": viewer.driver,
        "moment": {"kind": moment.kind, "step": moment.step, "episode_start": viewer.episode_start()},
    }


@topic("controls")
def controls(runner: Runner) -> dict[str, Any]:
    """For the native notebook widgets."""
    env = runner.session.env
    return status(runner) | {
        "modes": {owner: {"choices": mode_choices(env, owner), **vars(state)} for owner, state in env.modes.items()},
        "weights": {name: numbers["weight"] for name, numbers in settings.values(env, "reward").items()},
    }


def mode_choices(env: Env, owner: str) -> tuple[str, ...]:
    return ("eager", "captured") if owner == "scene" else env.available_modes
