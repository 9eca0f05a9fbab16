"""A cap on what a reader may spend on any input. It catches a hang or a blow-up, and measures no speed."""

import signal
import tracemalloc
from contextlib import contextmanager

import pytest

SECONDS, BYTES = 60, 2**27


@contextmanager
def capped():
    before = signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"still running after {SECONDS} s"))
    signal.setitimer(signal.ITIMER_REAL, SECONDS)
    tracemalloc.start()
    try:
        yield
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
        assert peak < BYTES
