"""What the worker publishes. Only topics that someone has lately asked for are computed."""

import itertools
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from workbench.utils.errors import describe

_INTEREST_S = 1.0
_MAX_TOPICS = 200
_versions = itertools.count(1)


@dataclass(frozen=True)
class Frame:
    """Plain data that never changes afterwards. `version` differs between any two that differ."""

    version: int
    data: Any


class Frames:
    """Readers on any thread call `want`, which never waits; one thread at a time calls `publish`."""

    def __init__(self) -> None:
        # By topic, the time until which it counts as wanted.
        self._wanted: dict[str, float] = {}
        self._frames: dict[str, Frame] = {}
        # By topic, when it was last computed, and the run's state then.
        self._computed: dict[str, tuple[float, object]] = {}
        self._outdated: set[str] = set()
        self._listeners: list[tuple[str, Callable[[Any], None]]] = []

    def want(self, keys: Iterable[str]) -> dict[str, Frame]:
        """The frames that exist of `keys`. The others come with the next `publish`."""
        frames, until = self._frames, time.monotonic() + _INTEREST_S
        for key in keys:
            if key in self._wanted or len(self._wanted) < _MAX_TOPICS:
                self._wanted[key] = until
        return {key: frames[key] for key in keys if key in frames}

    def listen(self, key: str, listener: Callable[[Any], None]) -> None:
        """Have `listener` called, on the publishing thread, with each new frame's data, and at the end with None."""
        self._listeners.append((key, listener))
        self._computed.pop(key, None)

    def _keys(self) -> list[str]:
        return list(dict.fromkeys([*list(self._wanted), *(key for key, _ in self._listeners)]))

    def publish(
        self, compute: Callable[[str], Any], period: Callable[[str], float], state: Callable[[], object]
    ) -> None:
        """Compute each wanted topic that is older than its `period`, unless `state` is as it was then."""
        now, before = time.monotonic(), state()
        for key, until in list(self._wanted.items()):
            if until < now:
                del self._wanted[key]
        frames: dict[str, Frame] = {}
        computed, fresh = {}, {}
        for key in self._keys():
            at, seen = self._computed.get(key, (-math.inf, None))
            old = self._frames.get(key)
            if old is not None and (seen == before or now - at < period(key)):
                frames[key], computed[key] = old, (at, seen)
                continue
            try:
                data = compute(key)
            except Exception as error:  # a view that fails must not stop the run
                data = {"failed": describe(error)}
            # It counts as computed when it was due, so that a slow step in between does not lower the rate.
            was_due = max(at + period(key), now - period(key) / 2.0) if old and now - at >= period(key) else now
            computed[key] = was_due, before
            frames[key] = old if old is not None and old.data is data else Frame(next(_versions), data)
            fresh[key] = data
        after = state()  # looking counts as a use of the env, but changes nothing
        self._computed = {
            key: (at, None if key in self._outdated else after if seen == before else seen)
            for key, (at, seen) in computed.items()
        }
        self._outdated = set()
        self._frames = frames
        for key, listener in self._listeners:
            if key in fresh and "failed" not in fresh[key]:
                listener(fresh[key])

    def next_due(self, period: Callable[[str], float], state: object) -> float:
        """When `publish` next has something to do."""
        known = ((*self._computed.get(key, (-math.inf, None)), key) for key in self._keys())
        expiry = min(list(self._wanted.values()), default=math.inf)
        return min([expiry, *(at + period(key) for at, seen, key in known if seen != state)])

    def outdate(self, key: str) -> None:
        """Have a topic computed again after its period, even if the run has not changed."""
        self._outdated.add(key)

    def clear(self) -> None:
        self._frames, self._computed = {}, {}

    def close(self) -> None:
        listeners, self._listeners = self._listeners, []
        self.clear()
        for _, listener in listeners:
            listener(None)
