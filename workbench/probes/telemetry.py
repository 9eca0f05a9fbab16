"""Reward and termination statistics of every step, reduced on the device inside the graph."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import warp as wp

from workbench.envs.base import Env
from workbench.runtime.buffers import Buffer
from workbench.runtime.context import scoped
from workbench.runtime.program import Stage

RING_STEPS = 256
_LANES = 128
# A row holds these, then a sum per reward term, then a count per termination term.
_EPISODES, _LENGTHS, _FIXED = 0, 1, 2


@wp.kernel
def _reduce(
    weighted: wp.array2d[float],
    flags: wp.array2d[wp.bool],
    dones: wp.array[wp.bool],
    episode_length: wp.array[wp.int64],
    row: wp.array[wp.float64],
) -> None:
    column, lane = wp.tid()
    total = wp.float64(0.0)
    for i in range(lane, dones.shape[0], _LANES):
        if column >= _FIXED + weighted.shape[1]:
            total += wp.float64(wp.where(flags[i, column - _FIXED - weighted.shape[1]], 1, 0))
        elif column >= _FIXED:
            total += wp.float64(weighted[i, column - _FIXED])
        elif dones[i]:
            total += wp.where(column == _EPISODES, wp.float64(1.0), wp.float64(episode_length[i]))
    if total != wp.float64(0.0):
        wp.atomic_add(row, column, total)


@wp.kernel
def _push(row: wp.array[wp.float64], ring: wp.array2d[wp.float64]) -> None:
    # The ring's last row counts the rows written, so that one transfer fetches both.
    column = wp.tid()
    written = ring[RING_STEPS, column]
    ring[int(wp.int64(written) % wp.int64(RING_STEPS)), column] = row[column]
    ring[RING_STEPS, column] = written + wp.float64(1.0)
    row[column] = wp.float64(0.0)


@dataclass
class Statistics:
    """Totals over all `steps` counted, and for the last `window` of them each reward term's mean over the envs.

    A reward is value x weight, per second. It is NaN in the steps before its term was added.
    """

    window: int
    steps: int = 0
    episodes: int = 0
    episode_steps: int = 0
    ends: Counter[str] = field(default_factory=Counter)
    rewards: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def mean_episode_length(self) -> float | None:
        """In steps; None while no episode has finished."""
        return self.episode_steps / self.episodes if self.episodes else None

    def add(self, rows: np.ndarray, rewards: tuple[str, ...], terminations: tuple[str, ...], num_envs: int) -> None:
        before = np.full(min(self.steps, self.window), np.nan)
        self.rewards = {
            name: np.concatenate([self.rewards.get(name, before), rows[:, _FIXED + k] / num_envs])[-self.window :]
            for k, name in enumerate(rewards)
        }
        counts = rows[:, _FIXED + len(rewards) :].sum(axis=0)
        self.ends.update({name: int(count) for name, count in zip(terminations, counts, strict=True)})
        self.steps += len(rows)
        self.episodes += int(rows[:, _EPISODES].sum())
        self.episode_steps += int(rows[:, _LENGTHS].sum())


class Telemetry:
    """Counts every step, however seldom it is read: the ring is emptied before it can wrap."""

    def __init__(self, env: Env, window: int = 600) -> None:
        self._env, self._runtime = env, env._runtime
        self._statistics = Statistics(window)
        self._names: tuple[tuple[str, ...], ...] = ()
        self._prefix = env.buffers.unused_prefix("telemetry")
        self._taken = self._unread = 0
        with self._runtime.scope():
            self._fit()
            env.add_hook("post_step", self._stages)

    def _sources(self) -> tuple[Buffer, Buffer]:
        return self._env.buffers["reward/weighted"], self._env.buffers["termination/values"]

    def _fit(self) -> None:
        """Follow the env's terms."""
        names = tuple(source.labels[0] or () for source in self._sources())
        if names != self._names:
            self._drain()
            buffers, width = self._env.buffers, _FIXED + sum(map(len, names))
            buffers.release(self._prefix)
            self._row = buffers.allocate(self._prefix + "row", width, wp.float64, role="scratch")
            self._ring = buffers.allocate(self._prefix + "ring", (RING_STEPS + 1, width), wp.float64, role="telemetry")
            self._names, self._taken = names, 0
            self._drain()

    def _stages(self) -> list[Stage]:
        self._fit()
        return [Stage("telemetry", "scene", self._run, on_host=self._after_step)]

    def _run(self) -> None:
        self._fit()  # a term may have added another halfway through this step, which then runs eagerly
        env, width = self._env, self._row.array.shape[0]
        inputs = [*self._sources(), env.scene.reset_mask, env.buffers["env/episode_length"], self._row]
        wp.launch(_reduce, (width, min(_LANES, env.num_envs)), [buffer.array for buffer in inputs])
        wp.launch(_push, width, [self._row.array, self._ring.array])

    def _after_step(self) -> None:
        self._unread += 1
        if self._unread >= RING_STEPS and not self._runtime.sandboxed:
            self._drain()

    def _drain(self) -> None:
        if self._names:
            ring = self._ring.numpy()
            written = int(ring[RING_STEPS, 0])
            self._statistics.add(
                ring[np.arange(self._taken, written) % RING_STEPS], self._names[0], self._names[1], self._env.num_envs
            )
            self._taken, self._unread = written, 0

    @scoped
    def read(self) -> Statistics:
        """The statistics so far. Later reads update the same object, but never an array that it held."""
        self._fit()
        self._drain()
        return self._statistics

    @scoped
    def clear(self) -> None:
        self._drain()
        self._statistics = Statistics(self._statistics.window)

    @contextmanager
    def aside(self, window: int) -> Iterator[Statistics]:
        """Count the steps inside by themselves. They are complete when the block ends."""
        with self._runtime.scope():
            main, self._statistics = self.read(), Statistics(window)
            try:
                yield self._statistics
            finally:
                self._drain()
                self._statistics = main

    def close(self) -> None:
        with self._runtime.scope():
            self._runtime.synchronize()
            self._env.remove_hook("post_step", self._stages)
            self._env.buffers.release(self._prefix)
