"""The selected robot's gait and joints, and the hints on the whole run."""

from typing import Any

import numpy as np

from workbench.live.session import settings
from workbench.live.session.viewer import Viewer
from workbench.live.worker.runner import Runner
from workbench.live.worker.topics import topic
from workbench.probes.behaviour import hints
from workbench.probes.behaviour.motion import Motion
from workbench.utils.errors import ConfigError

_STEPS, _HINTED_ENVS = 300, 16
# While the run plays, the figures and the hints are worked out again after this many steps.
_FIGURES_EVERY, _HINTS_EVERY = 5, 50


def steps_on_show(viewer: Viewer, count: int = _STEPS) -> tuple[int, int]:
    """The latest ones, or those around the scrubber."""
    last = min(max(viewer.moment.step + count // 2, (viewer.tape.first or 0) + count - 1), viewer.tape.last or 0)
    return last - count + 1, last


def motion_on_show(viewer: Viewer, envs: list[int] | None = None) -> Motion:
    if viewer.anatomy is None:
        raise ConfigError("There is no robot with joints here, or the recording is from before motion was stored.")
    return Motion(viewer.tape, viewer.anatomy, envs or [viewer.selected_env], *steps_on_show(viewer))


def found_hints(runner: Runner) -> list[hints.Hint]:
    """The terms' hints go by all envs, and the others by some that are spread evenly among them."""
    session = runner.session
    env, tape, counted = session.env, session.tape, session.statistics(at_the_cursor=True)
    envs = np.unique(np.linspace(0, env.num_envs - 1, _HINTED_ENVS).astype(int)).tolist()
    found: list[hints.Hint] = []
    if session.anatomy is not None:
        found += [*hints.of_gait(motion := motion_on_show(session, envs)), *hints.of_joints(motion)]
    found += hints.of_falling(env, tape, counted)
    found += hints.of_terms(counted, settings.weights(env), session.selected_env)
    return found + list(hints.of_observations(env, tape, envs, *steps_on_show(session)))


def _state(runner: Runner, every: int) -> object:
    """Changes when the figures are due again: after `every` steps while playing, and else with any step on show."""
    viewer, tape = runner.viewer, runner.viewer.tape
    last = steps_on_show(viewer)[1]
    # After a restore, another step has the same number. It lies in another segment.
    position = last // every if runner.playing else (last, tape.find(last))
    return position, viewer.selected_env, tape.segments[:1]


@topic("hints")
def hints_on_show(runner: Runner) -> dict[str, Any]:
    session = runner.session

    def read() -> dict[str, Any]:
        enough = min(len(session.tape), len(session.statistics(at_the_cursor=True).at)) >= hints.LEAST_STEPS
        return {"hints": [vars(hint) for hint in found_hints(runner)], "enough": enough, "needs": hints.LEAST_STEPS}

    return session.cached("hints", (_state(runner, _HINTS_EVERY), session.edits, session.agent), read)


@topic("motion")
def motion(runner: Runner) -> dict[str, Any]:
    def read() -> dict[str, Any]:
        found = motion_on_show(runner.viewer)
        data: dict[str, Any] = {
            "env": found.envs[0],
            "steps": found.steps.astype(np.float64),
            "no_gait": found.why_no_gait,
        }
        data |= {"figures": found.summary(), "feet": found.foot_rows(), "joints": found.joint_rows()}
        if data["feet"]:
            data["down"] = [np.float32(column) for column in found.feet.down[:, 0].T]
            data["heights"] = [np.float32(column) for column in (*found.feet.height[:, 0].T, found.trunk_height[:, 0])]
            data["is_flat"] = found.anatomy["is_flat"]
        return data

    return runner.viewer.cached("motion", _state(runner, _FIGURES_EVERY), read)
