"""A cap on what a reader may spend on any input. It catches a hang or a blow-up, and measures no speed."""

import resource
import signal
import tracemalloc
from contextlib import contextmanager

import psutil
import pytest

SECONDS, BYTES = 60, 2**27


@contextmanager
def _in_time():
    before = signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"still running after {SECONDS} s"))
    signal.setitimer(signal.ITIMER_REAL, SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@contextmanager
def capped():
    tracemalloc.start()
    try:
        with _in_time():
            yield
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < BYTES


@contextmanager
def capped_by_the_system(more_bytes=BYTES):
    """Memory past the cap is a MemoryError. Tracing it instead would make a long parse ten times as slow."""
    before = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + more_bytes, before[1]))
    try:
        with _in_time():
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
