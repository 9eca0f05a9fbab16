"""Reports the progress of Warp's kernel compiler."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import warp as wp

from workbench.runtime.lock import LOCK

WHY_SLOW = (
    "Warp is compiling the physics and term kernels for this machine. "
    "That takes about a minute the first time; they are cached, so later starts take seconds."
)
_LOADED = re.compile(r"Module (\S+) .*load on device .*\((compiled|cached)\)")


class _Listener:
    def __init__(self, report: Callable[[str, bool], None], logger: Any) -> None:
        self._report = report
        self.debug, self.warning, self.error = logger.debug, logger.warning, logger.error

    def info(self, message: str) -> None:
        if loaded := _LOADED.search(message):
            self._report(loaded[1], loaded[2] == "compiled")


@contextmanager
def watch_compiler(report: Callable[[str, bool], None]) -> Iterator[None]:
    """Call `report(module, compiled)` for each kernel module that Warp loads; cached ones are not `compiled`."""
    with LOCK, wp.ScopedLogger(_Listener(report, wp.get_logger())), wp.ScopedLogLevel(wp.LOG_INFO):
        yield
