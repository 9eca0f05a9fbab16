"""The process-wide lock. Warp is not thread-safe, so every step, capture and edit holds it."""

from __future__ import annotations

import threading

from workbench.runtime import interrupts


def _wait_for(lock: threading.Lock) -> None:
    while not lock.acquire(timeout=0.1):
        interrupts.safe_point()


class FairLock:
    """A re-entrant lock that a thread stepping flat out cannot keep from others. Ctrl-C waits until it is released."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # A waiter holds the turnstile, so the thread that just released has to queue behind it.
        self._turnstile = threading.Lock()
        self._held = threading.local()

    @property
    def held(self) -> bool:
        """Whether the calling thread holds the lock."""
        return getattr(self._held, "depth", 0) > 0

    def __enter__(self) -> None:
        interrupts.defer()
        try:
            if not self.held:
                _wait_for(self._turnstile)
                try:
                    _wait_for(self._lock)
                finally:
                    self._turnstile.release()
        except BaseException:
            interrupts.resume()
            raise
        self._held.depth = getattr(self._held, "depth", 0) + 1

    def __exit__(self, *_exc: object) -> None:
        self._held.depth -= 1
        if not self._held.depth:
            self._lock.release()
        interrupts.resume()


LOCK = FairLock()
