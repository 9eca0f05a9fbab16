"""Reward and termination statistics of every step, reduced on the device inside the graph."""

import numpy as np
import warp as wp

from workbench.envs.base import Env
from workbench.envs.internals import scoped
from workbench.managers.termination import BLOW_UP
from workbench.probes.attachment import Attachment
from workbench.probes.statistics import BINS, EPISODES, FAILURES, FIXED, LENGTH_BINS, LENGTHS, STEP, Columns, Statistics
from workbench.runtime.capture.program import Stage

RING_STEPS = 256
_LANES = 512


@wp.func
def _add(row: wp.array[wp.float64], column: int, value: wp.float64) -> None:
    if value != wp.float64(0.0):
        wp.atomic_add(row, column, value)


@wp.kernel
def _reduce(
    limit: int,
    lanes: int,
    values: wp.array2d[float],
    weights: wp.array2d[float],
    flags: wp.array2d[wp.bool],
    dones: wp.array[wp.bool],
    terminated: wp.array[wp.bool],
    blown_up: wp.array[wp.bool],
    steps_lived: wp.array[wp.int64],
    row: wp.array[wp.float64],
) -> None:
    """A thread takes every `lanes`-th env of one reward term or, after those, of the episodes that ended."""
    term, lane = wp.tid()
    one, terms = wp.float64(1.0), values.shape[1]
    if term < terms:
        total = wp.float64(0.0)
        squares = wp.float64(0.0)
        for i in range(lane, dones.shape[0], lanes):
            if not blown_up[i]:  # such an env got no reward
                total += wp.float64(values[i, term])
                squares += wp.float64(values[i, term]) * wp.float64(values[i, term])
        _add(row, FIXED + 3 * term, total)
        _add(row, FIXED + 3 * term + 1, squares)
        if lane == 0:
            row[FIXED + 3 * term + 2] = wp.float64(weights[0, term])
        return
    for i in range(lane, dones.shape[0], lanes):
        if dones[i]:
            _add(row, EPISODES, one)
            _add(row, LENGTHS, wp.float64(steps_lived[i]))
            _add(row, FAILURES, wp.where(terminated[i], one, wp.float64(0.0)))
            share = (steps_lived[i] - wp.int64(1)) * wp.int64(LENGTH_BINS) // wp.int64(limit)
            _add(row, BINS + wp.clamp(int(share), 0, LENGTH_BINS - 1), one)
            for k in range(flags.shape[1]):
                _add(row, FIXED + 3 * terms + k, wp.where(flags[i, k], one, wp.float64(0.0)))
            if blown_up[i]:
                _add(row, FIXED + 3 * terms + flags.shape[1], one)


@wp.kernel
def _push(step: wp.array[wp.int64], row: wp.array[wp.float64], ring: wp.array2d[wp.float64]) -> None:
    # The ring's last row counts the rows written, so that one transfer fetches both.
    column = wp.tid()
    written = ring[RING_STEPS, column]
    slot = int(wp.int64(written) % wp.int64(RING_STEPS))
    ring[slot, column] = wp.where(column == STEP, wp.float64(step[0]), row[column])
    ring[RING_STEPS, column] = written + wp.float64(1.0)
    row[column] = wp.float64(0.0)


class Telemetry:
    """Counts every step, however seldom it is read: the ring is emptied before it can wrap."""

    def __init__(self, env: Env, window: int = 600) -> None:
        self._env, self.internals = env, env.internals
        self._statistics = Statistics(window)
        self._columns: Columns | None = None
        self._attachment = Attachment(env)
        self._taken = self._unread = 0
        with self.internals.scope():
            self._fit()
            self._attachment.add(post_step=self._stages)

    def _fit(self) -> bool:
        """Follow the env's terms. False inside a sandbox with other terms, whose steps are not counted."""
        buffers, prefix = self._env.buffers, self._attachment.prefix
        rewards, causes = (buffers[f"{name}/values"].labels[0] or () for name in ("reward", "termination"))
        columns = Columns(
            rewards, causes + (BLOW_UP,) * self._env.blow_up_scan.has_contained, self._env.max_episode_length
        )
        if columns != self._columns and not self.internals.in_editable_sandbox:
            self._drain()
            buffers.release(prefix)
            self._row = buffers.allocate(prefix + "row", columns.width, wp.float64, role="scratch", shared=True)
            shape = (RING_STEPS + 1, columns.width)
            self._ring = buffers.allocate(prefix + "ring", shape, wp.float64, role="telemetry", shared=True)
            self._columns, self._taken = columns, 0
            self._drain()
        return columns == self._columns

    def _stages(self) -> list[Stage]:
        return [Stage("telemetry", "scene", self._run, on_host=self._after_step)] if self._fit() else []

    def _run(self) -> None:
        if not self._fit():  # a term may have added another halfway through this step, which then runs eagerly
            return
        env, lanes = self._env, _LANES if self.internals.device.is_cuda else 1
        named: tuple[str, ...] = ("reward/values", "reward/weights", "termination/values", "scene/reset_mask")
        named += ("termination/terminated", "env/blown_up", "env/steps_lived")
        inputs = [*(env.buffers[name] for name in named), self._row]
        dim = (inputs[0].array.shape[1] + 1, lanes)
        wp.launch(_reduce, dim, [env.max_episode_length, lanes, *(buffer.array for buffer in inputs)])
        wp.launch(
            _push, self._row.array.shape, [env.buffers["env/step_count"].array, self._row.array, self._ring.array]
        )

    def _after_step(self) -> None:
        self._unread += 1
        if self._unread >= RING_STEPS and not self.internals.in_sandbox:
            self._drain()

    def _drain(self) -> None:
        if self._columns is not None:
            ring = self._ring.numpy()
            written = int(ring[RING_STEPS, 0])
            self._statistics.add(ring[np.arange(self._taken, written) % RING_STEPS], self._columns, self._env.num_envs)
            self._taken, self._unread = written, 0

    @scoped
    def read(self) -> Statistics:
        """The statistics so far. Later reads update the same object, but never an array that it held."""
        self._fit()
        if self._unread:
            self._drain()
        return self._statistics

    @scoped
    def clear(self) -> None:
        """Start the totals again. The series keep their earlier steps, for as long as the timeline may show them."""
        self._drain()
        self._statistics = self._statistics.without_totals(since=self._env.common_step_counter)

    def close(self) -> None:
        self._attachment.close()
