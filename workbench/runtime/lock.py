"""The process-wide lock. Warp is not thread-safe, so every step, capture and edit holds it."""

import threading


class FairLock:
    """A re-entrant lock that a thread stepping flat out cannot keep from others."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        # A waiter holds the turnstile, so the thread that just released has to queue behind it.
        self._turnstile = threading.Lock()
        self._held = threading.local()

    @property
    def held(self) -> bool:
        """Whether the calling thread holds the lock."""
        return getattr(self._held, "depth", 0) > 0

    def __enter__(self) -> None:
        if self.held:
            self._lock.acquire()
        else:
            with self._turnstile:
                self._lock.acquire()
        self._held.depth = getattr(self._held, "depth", 0) + 1

    def __exit__(self, *_exc: object) -> None:
        self._held.depth -= 1
        self._lock.release()


LOCK = FairLock()
