"""A bounded ring of an env's last steps."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from workbench.envs.base import Env
from workbench.envs.internals import scoped
from workbench.probes.travel.collector import StepCollector
from workbench.probes.travel.resimulation import Branch, Resimulation
from workbench.probes.travel.tape import Segment, Tape
from workbench.probes.travel.writer import Writer
from workbench.runtime.listeners import Edit, EnvListener
from workbench.runtime.lock import LOCK
from workbench.utils import checks

# A snapshot is taken this often, and after every edit.
SEGMENT_STEPS = 50
_LISTED_EDITS = 100


def _nbytes(segment: Segment) -> int:
    return segment.rows.numel() * 4 + (0 if segment.start is None else segment.start.nbytes)


class Timeline(Tape, EnvListener):
    """Keeps at least the last `steps` steps of `env`, or as many as fit into `max_bytes` on its device.

    That defaults to 256 MiB on the CPU, and on a GPU to a tenth of its free memory, up to 4 GiB.
    """

    def __init__(self, env: Env, steps: int = 1000, max_bytes: int | None = None) -> None:
        super().__init__(env.num_envs)
        self._env, self.internals, device = env, env.internals, env.internals.device
        self._steps = checks.integer("steps", steps, at_least=1)
        if max_bytes is None:
            max_bytes = min(device.free_memory // 10, 2**32) if device.is_cuda else 2**28
        self._max_bytes = checks.integer("max_bytes", max_bytes, at_least=1, at_most=2**62)
        # If the step under way opens a new segment: the snapshot, the modes and the edits that it starts with.
        self._opening: dict[str, Any] = {}
        with self.internals.scope():
            self._collector = StepCollector(env)
            self.internals.listeners.append(self)

    @property
    def nbytes(self) -> int:
        """What it takes on the device."""
        return sum(map(_nbytes, self.segments))

    def labels(self, name: str) -> tuple[str, ...]:
        """The names of a stored buffer's numbers, as of the last step that has it, or before any step as they are."""
        buffer = None if self.segments else self._env.buffers.get(name)
        return super().labels(name) if buffer is None else tuple(buffer.element_labels())

    def forget(self, name: str) -> None:
        """Drop what was stored of a buffer, whose name is about to stand for something else."""
        for segment in self.segments:
            if name in segment.tracks:
                segment.tracks = {other: track for other, track in segment.tracks.items() if other != name}

    def edited(self, edit: Edit) -> None:
        self.pending = [*(earlier for earlier in self.pending if not edit.repeats(earlier)), edit][-_LISTED_EDITS:]

    def _number(self) -> int:
        """The number of the step that was last taken."""
        return self._env.common_step_counter

    def _wants_snapshot(self) -> bool:
        return not self.segments or bool(self.pending) or self.segments[-1].count == len(self.segments[-1].rows)

    def before_step(self) -> None:
        self._opening = {}
        if self._wants_snapshot():
            modes = {owner: state.effective.value for owner, state in self._env.modes.items()}
            self._opening = {"start": self._env.snapshot(), "modes": modes, "edits": tuple(self.pending)}

    def after_step(self) -> None:
        step = self._number()
        if self.segments and step <= self.segments[-1].last:  # a restore abandoned the steps after it
            self.segments = [
                s if s.last < step else replace(s, count=step - s.first) for s in self.segments if s.first < step
            ]
        room = min(SEGMENT_STEPS, max(self._max_bytes // (4 * self._collector.row.nbytes), 1))
        self._collector.store(self.segments, step, room, **self._opening)
        self.pending, self._opening = [], {}
        if self.segments[-1].count == 1:
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        while starts := [index for index, segment in enumerate(self.segments) if index and segment.start is not None]:
            if self.nbytes <= self._max_bytes and sum(s.count for s in self.segments[starts[0] :]) < self._steps:
                return
            self.segments = self.segments[starts[0] :]

    @scoped
    def replay(self, after_step: int, change: Callable[[Env], object] | None = None) -> Resimulation:
        """A re-simulation that stands at the end of `after_step`, with `change(env)` applied."""
        return Resimulation(self, self._collector, after_step, change)

    @scoped
    def branch(self, after_step: int, steps: int, change: Callable[[Env], object]) -> Branch:
        """Simulate the `steps` steps after `after_step` twice more: with `change(env)` applied, and without."""
        edited = self.replay(after_step, change).advance(steps)
        return Branch(self.replay(after_step).advance(steps), edited)

    @scoped
    def save(self, path: str | Path) -> Path:
        """Write the kept steps as a recording, into a new file."""
        # Earlier steps may hold buffers that the env no longer has, such as those of a removed command.
        tracks = {name: track for segment in self.segments for name, track in segment.tracks.items()}
        with closing(Writer(path, self._env, self._collector.tracks | tracks)) as writer:
            for segment in self.segments:
                writer.add(segment)
        return writer.path

    def close(self) -> None:
        """Detach from the env. What was stored can still be read."""
        with LOCK:
            if self in self.internals.listeners:
                with self.internals.scope():
                    self.internals.listeners.remove(self)
                    self._collector.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exc: object) -> None:
        self.close()
