"""When the next step is due, and how fast steps have been."""

import math
import time
from collections import deque

import numpy as np

_SAMPLE_S, _CATCH_UP_S = 0.5, 0.1


class Pace:
    """`history` has rows of time, steps per second, and what that would be if the run never waited.

    A row of NaN rates stands for a pause.
    """

    def __init__(self) -> None:
        self.real_time = True
        self.history: deque[tuple[float, float, float]] = deque(maxlen=240)
        self.restart()

    def rows(self) -> np.ndarray:
        """`history` as an array of (samples, 3)."""
        return np.array(self.history).reshape(-1, 3)

    def restart(self) -> None:
        self.due = self._since = time.monotonic()
        self.rate, self._steps, self._busy = 0.0, 0, 0.0
        if self.history and not math.isnan(self.history[-1][1]):
            self.history.append((self._since, math.nan, math.nan))

    def stepped(self, step_dt: float, busy: float = 0.0) -> None:
        """Count a step that took `busy` seconds, if that is known."""
        now = time.monotonic()
        self.due = max(self.due + step_dt, now - _CATCH_UP_S) if self.real_time else now
        self._steps, self._busy = self._steps + 1, self._busy + busy
        if now - self._since >= _SAMPLE_S:
            self.rate = self._steps / (now - self._since)
            self.history.append((now, self.rate, self._steps / self._busy if self._busy else math.nan))
            self._since, self._steps, self._busy = now, 0, 0.0
