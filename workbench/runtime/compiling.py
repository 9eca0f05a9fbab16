"""Reports the progress of Warp's kernel compiler."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import warp as wp

WHY_SLOW = (
    "Warp is compiling the physics and term kernels for this machine. "
    "That can take a minute the first time; they are cached, so later starts take seconds."
)
_COMPILED = re.compile(r"Module (\S+) .*load on device .*\(compiled\)")


class _Listener:
    """In a terminal or a notebook it counts on one line, and in a log file at every tenth module."""

    def __init__(self, on_module: Callable[[str], None], logger: Any) -> None:
        self._on_module, self._count = on_module, 0
        self.debug, self.warning, self.error = logger.debug, logger.warning, logger.error
        in_notebook = "ipykernel" in sys.modules
        self._stream = sys.stdout if in_notebook else sys.stderr  # a notebook paints stderr red
        self._redraws = in_notebook or self._stream.isatty()

    def info(self, message: str) -> None:
        if compiled := _COMPILED.search(message):
            self._count += 1
            if self._count == 1:
                print(WHY_SLOW, file=self._stream, flush=True)
            if self._redraws or self._count % 10 == 0:
                end = "\r" if self._redraws else "\n"
                print(f"Modules compiled: {self._count}", end=end, file=self._stream, flush=True)
            self._on_module(compiled[1])

    def finish(self) -> None:
        if self._count and self._redraws:
            print(file=self._stream, flush=True)


@contextmanager
def compile_progress(on_module: Callable[[str], None] = lambda _name: None) -> Iterator[None]:
    """Print the progress of any compiling, and call `on_module` with each module that was not cached.

    Warp has one logger for the process, so hold the lock around this where other threads may compile too.
    """
    listener = _Listener(on_module, wp.get_logger())
    try:
        with wp.ScopedLogger(listener), wp.ScopedLogLevel(wp.LOG_INFO):
            yield
    finally:
        listener.finish()
