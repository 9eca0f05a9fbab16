"""Topics: plain data that a page can ask for. A key is a topic's name, then optionally a space and JSON arguments."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, TypeVar

from workbench.live.session import Session
from workbench.runtime.errors import lookup

if TYPE_CHECKING:
    from workbench.live.runner import Runner

F = TypeVar("F", bound=Callable[..., dict[str, Any]])

TOPICS: dict[str, Callable[..., dict[str, Any]]] = {}


def topic(*names: str) -> Callable[[F], F]:
    """Offer a function of the runner and the arguments under `names`."""

    def register(function: F) -> F:
        TOPICS.update(dict.fromkeys(names, function))
        return function

    return register


def compute(runner: Runner, key: str) -> dict[str, Any]:
    name, _, arguments = key.partition(" ")
    viewer = runner.viewer
    with viewer._runtime.scope() if isinstance(viewer, Session) else nullcontext():
        return lookup("topic", name, TOPICS)(runner, **json.loads(arguments or "{}"))
