"""Decides, on the device and for each env, when a sensor takes a new reading."""

import math
from collections.abc import Callable

import numpy as np
import warp as wp

from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import scalar_rows
from workbench.runtime.context import Runtime
from workbench.runtime.rng import mix_word

# The columns of a clock's state. A reset sets them to 0.
_WAITED, _INTERVAL, _HAS_READ = range(3)


@wp.kernel
def _tick(period: float, may_read: bool, state: wp.array2d[float], due: wp.array[wp.bool]) -> None:
    env = wp.tid()
    state[env, _WAITED] += 1.0
    due[env] = may_read and state[env, _WAITED] >= period
    if due[env]:
        state[env, _INTERVAL] = state[env, _WAITED]
        state[env, _WAITED] = 0.0


@wp.kernel
def _add_to_digest(words: wp.array2d[int], first: bool, digest: wp.array[int]) -> None:
    env = wp.tid()
    mixed = wp.uint32(wp.where(first, 0, digest[env]))
    for k in range(words.shape[1]):
        mixed = mix_word(mixed, words[env, k])
    digest[env] = int(mixed)


@wp.kernel
def _compare(digest: wp.array[int], seen: wp.array[int], state: wp.array2d[float], due: wp.array[wp.bool]) -> None:
    env = wp.tid()
    due[env] = state[env, _HAS_READ] == 0.0
    state[env, _HAS_READ] = 1.0
    if digest:
        due[env] = due[env] or digest[env] != seen[env]
        seen[env] = digest[env]


@wp.func
def steps_covered(state: wp.array2d[float], env: int) -> float:
    """The physics steps between the last reading and the one that is due."""
    if state:
        return state[env, _INTERVAL]
    return 1.0


class Clock:
    """`due` says which envs' readings are to be taken now.

    A sensor with neither a period nor anything `watched` is always due, at no cost. `watched` lists the arrays that a
    costly sensor's readings depend on. Between physics steps, such a sensor is due only where they have changed.
    """

    def __init__(
        self, runtime: Runtime, name: str, period: float, dt: float, watched: Callable[[], list[wp.array]] | None
    ) -> None:
        buffers, envs = runtime.buffers, runtime.num_envs
        self._period, self._watched = float(math.ceil(period / dt - 1e-4)), None if period else watched
        self.state: Buffer | None = None
        self._digests: list[wp.array | None] = [None, None]
        if not (period or watched):
            self.due = buffers.constant(np.ones(envs, bool), wp.bool).array
            return
        self.due = buffers.allocate(f"{name}/due", envs, bool, role="scratch").array
        self.state = buffers.allocate(f"{name}/clock", (envs, 3), labels=[("waited", "interval", "has_read")])
        if self._watched:
            self._digests = [
                buffers.allocate(f"{name}/{field}", envs, int, role=role).array
                for field, role in (("scene_digest", "scratch"), ("seen_digest", "state"))
            ]

    def after_physics(self, may_read: bool) -> None:
        if self.state is not None and (self._period or may_read):
            if self._watched:
                self.after_move()
            wp.launch(_tick, self.due.shape, [self._period, may_read, self.state.array, self.due])

    def after_move(self) -> None:
        """After a reset or a write to the state, mark the envs that have no reading yet or whose scene has changed."""
        for index, array in enumerate(self._watched() if self._watched else ()):
            wp.launch(_add_to_digest, self.due.shape, [scalar_rows(array).view(wp.int32), index == 0, self._digests[0]])
        if self.state is not None:
            wp.launch(_compare, self.due.shape, [*self._digests, self.state.array, self.due])
