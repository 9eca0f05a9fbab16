"""What the calling thread is doing: whether it is capturing a graph, and which term it is running."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from workbench.utils.errors import CaptureUnsafeError, ConfigError, WorkbenchError


class _Activity(threading.local):
    capturing = False
    term: str | None = None
    warp_first = False
    # The name of the running term's own stream of random numbers.
    stream_name: str | None = None


current = _Activity()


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
