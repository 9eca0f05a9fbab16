"""The data of each view. A topic's key is its name, then optionally a space and its arguments as JSON."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from workbench.live.session import Session
from workbench.live.topics import buffers, modes, replay, rewards, scene, status, terminations, training
from workbench.runtime.errors import lookup

if TYPE_CHECKING:
    from workbench.live.runner import Runner

_TOPICS: dict[str, Callable[..., dict[str, Any]]] = {
    "status": status.status,
    "controls": status.controls,
    "geometry": scene.geometry,
    "scene": scene.poses,
    "smooth_scene": scene.poses,
    "steering": scene.steering,
    "modes": modes.modes,
    "parity": modes.parity,
    "graph": modes.graph,
    "profile": modes.profile,
    "buffers": buffers.listing,
    "buffer": buffers.detail,
    "rewards": rewards.rewards,
    "settings": rewards.editable,
    "terminations": terminations.terminations,
    "episodes": terminations.episodes,
    "timeline": replay.timeline,
    "travel": replay.travel,
    "training": training.training,
}


def compute(runner: Runner, key: str) -> dict[str, Any]:
    name, _, arguments = key.partition(" ")
    viewer = runner.viewer
    with viewer._runtime.scope() if isinstance(viewer, Session) else nullcontext():
        return lookup("topic", name, _TOPICS)(runner, **json.loads(arguments or "{}"))
