"""Makes Ctrl-C wait until a step, a capture or an edit is complete.

Python raises KeyboardInterrupt between any two instructions of the main thread, and no try block can make all of
those places safe. So while the main thread holds the lock, our handler only notes the signal. It is passed on when
the lock is released, or earlier at a `safe_point`.
"""

import _thread
import contextlib
import signal
import sys
import threading
import time
from collections.abc import Iterator
from types import FrameType
from typing import Any

# A second Ctrl-C after this long is not held back, so that a term in an endless loop can still be stopped.
_PATIENCE_S = 1.0
_STILL_BUSY = "Finishing the present step or edit first. Press Ctrl-C again to stop in the middle of it."


class _State:
    """Only the main thread changes it."""

    # The handler that ours stands in for.
    previous: Any = None
    # When the Ctrl-C came that has not been passed on yet.
    pending: float | None = None
    # Whether a user's own block is running inside the lock, and the same for each enclosing hold of the lock.
    allowed = False
    outer: list[bool] = []


def _on_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


def _is_entering_or_leaving(frame: FrameType | None) -> bool:
    """An exception in the machinery of a `with` statement would skip the code that releases the lock."""
    module = frame.f_globals.get("__name__") if frame else None
    return module in ("contextlib", __name__, f"{__package__}.lock")


def _explain_wait(since: float) -> None:
    time.sleep(_PATIENCE_S)
    if _State.pending == since:
        print(_STILL_BUSY, file=sys.stderr, flush=True)


def _handle(_number: int, frame: FrameType | None) -> None:
    now, waiting_since = time.monotonic(), _State.pending
    insists = waiting_since is not None and now - waiting_since > _PATIENCE_S
    if (_State.allowed or insists) and not _is_entering_or_leaving(frame):
        _State.pending = None
        _State.previous(signal.SIGINT, frame)
    elif waiting_since is None:
        _State.pending = now
        _thread.start_new_thread(_explain_wait, (now,))  # unlike `threading`, this takes no lock


def defer() -> None:
    """Hold Ctrl-C back until the matching `resume`."""
    if _on_main_thread():
        # Jupyter sets its handler anew for every cell, so ours cannot simply stay in place.
        if not _State.outer and callable(handler := signal.getsignal(signal.SIGINT)):
            _State.previous = handler
            signal.signal(signal.SIGINT, _handle)
        _State.outer.append(_State.allowed)
        _State.allowed = False


def resume() -> None:
    if _on_main_thread():
        _State.allowed = _State.outer.pop()
        if _State.allowed:
            safe_point()
        elif not _State.outer:
            try:
                if signal.getsignal(signal.SIGINT) is _handle:
                    signal.signal(signal.SIGINT, _State.previous)
            finally:
                safe_point()


def safe_point() -> None:
    """Pass on a Ctrl-C that was held back. Call it only where an exception leaves everything whole."""
    if _State.pending is not None and _on_main_thread():
        _State.pending = None
        _State.previous(signal.SIGINT, None)


@contextlib.contextmanager
def allowed() -> Iterator[None]:
    """Around a user's own block that runs inside the lock, which Ctrl-C should stop at once."""
    on_main = _on_main_thread()
    try:
        if on_main:
            _State.allowed = True
        safe_point()
        yield
    finally:
        if on_main:
            _State.allowed = False
