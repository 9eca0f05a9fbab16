"""Topics: plain data that a page can ask for. A key is a topic's name, then optionally a space and JSON arguments."""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., dict[str, Any]])

TOPICS: dict[str, Callable[..., dict[str, Any]]] = {}


def topic(*names: str) -> Callable[[F], F]:
    """Offer a function of the runner and the arguments under `names`."""

    def register(function: F) -> F:
        TOPICS.update(dict.fromkeys(names, function))
        return function

    return register
