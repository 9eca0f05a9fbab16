"""What the calling thread is doing: capturing a graph, tracing torch code, and running which term."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NoReturn, Protocol

from workbench.utils.errors import CaptureUnsafeError, ConfigError, WorkbenchError


class Tracer(Protocol):
    """What the layers below the compiler may use of its tracer."""

    def refuse(self, reason: str, advice: str = "") -> NoReturn: ...
    def paused(self) -> AbstractContextManager[None]: ...
    def literal(self) -> AbstractContextManager[None]: ...
    def after_launch(self, effect: Callable[[], object]) -> None: ...
    def primitive(self, name: str, func: Callable[..., Any], own: Any, other: Any) -> Any: ...
    def is_constant(self, tensor: Any) -> bool: ...
    def averaged(self, mean: Any) -> Any: ...


class _Activity(threading.local):
    capturing = False
    # During capture, this collects what has to be asked before each replay: why the graph is outdated, or None.
    checks: list[Callable[[], str | None]]
    trace: Tracer | None = None
    # Whether terms are only being tried, so that no kernel is worth compiling yet.
    trying = False
    term: str | None = None
    warp_first = False
    # The name of the running term's own stream of random numbers.
    stream_name: str | None = None


current = _Activity()


def untraced() -> AbstractContextManager[None]:
    """Inside, torch operations really run and no code is watched, even while a term is traced."""
    return nullcontext() if current.trace is None else _unwatched(current.trace)


@contextmanager
def _unwatched(trace: Tracer) -> Iterator[None]:
    watcher = sys.gettrace()
    sys.settrace(None)
    try:
        with trace.paused():
            yield
    finally:
        sys.settrace(watcher)


def literal() -> AbstractContextManager[None]:
    """The numbers in the torch code inside never change, so the compiler may write them into its kernel."""
    return nullcontext() if current.trace is None else current.trace.literal()


def forbid_in_capture(what: str, advice: str = "") -> None:
    """Raise if a graph is being captured: `what` would happen once, now, and never on replay."""
    if current.capturing:
        raise CaptureUnsafeError(f"{what} during graph capture; a replay would not repeat it. {advice}".strip())


@contextmanager
def running(term: str, warp_first: bool = False, stream_name: str | None = None) -> Iterator[None]:
    """Attribute what happens inside, exceptions included, to `term`."""
    outer = current.term, current.warp_first, current.stream_name
    current.term, current.warp_first, current.stream_name = term, warp_first, stream_name
    try:
        yield
    except Exception as error:
        if not hasattr(error, "workbench_term"):
            error.workbench_term = term  # type: ignore[attr-defined]
            if isinstance(error, ConfigError) and term not in str(error):
                error.args = (f"In {term}: {error}",)
            elif not isinstance(error, WorkbenchError):
                error.add_note(f"(in {term})")
        raise
    finally:
        current.term, current.warp_first, current.stream_name = outer
