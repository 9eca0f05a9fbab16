"""Stored steps simulated again, under the stored actions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from workbench.envs.base import Env
from workbench.envs.internals import scoped
from workbench.probes.parity import distance
from workbench.probes.travel.collector import StepCollector
from workbench.probes.travel.tape import Segment, Tape
from workbench.runtime import interrupts
from workbench.runtime.lock import LOCK
from workbench.sim.state.arrays import is_raw_state
from workbench.utils import checks
from workbench.utils.errors import ConfigError
from workbench.utils.report import Report, Row

# The steps in one of a re-simulation's own segments.
_ROOM = 50


@dataclass(frozen=True)
class Deviation:
    """The largest difference between two runs, and where it is. They are equal if `value` is 0."""

    value: float = 0.0
    step: int | None = None
    env: int | None = None
    buffer: str | None = None
    element: str | None = None

    def __str__(self) -> str:
        if not self.value:
            return "Every stored number repeats exactly."
        where = f"{self.buffer} {self.element}".rstrip()
        return f"The largest deviation is {self.value:.3g}, in {where} of env {self.env} at step {self.step}."


def deviation(ours: Tape, theirs: Tape) -> Deviation:
    """Over the steps that both have, and the buffers that have the same labels in both."""
    worst = Deviation()
    for a, b in ((a, b) for a in ours.segments for b in theirs.segments if a.first <= b.last and b.first <= a.last):
        first, last = max(a.first, b.first), min(a.last, b.last)
        for name, track in a.tracks.items():
            if name in b.tracks and b.tracks[name].labels == track.labels:
                x, y = (s.read(name, slice(first - s.first, last - s.first + 1)) for s in (a, b))
                errors = distance(x, y.to(x.device))
                if (value := float(errors.max())) > worst.value:
                    row, env, column = map(int, np.unravel_index(int(errors.argmax()), errors.shape))
                    worst = Deviation(value, first + row, env, name, track.labels[column])
    return worst


class Resimulation(Tape):
    """Stands after `step`, and `stages_done` stages into the next. As a tape it holds the steps that it has taken.

    Each call borrows the env and gives it back as it was. Where the run was edited from outside, the
    re-simulation takes over the state stored after that edit, and applies its own change again.
    """

    def __init__(
        self, source: Tape, collector: StepCollector, after_step: int, change: Callable[[Env], object] | None = None
    ) -> None:
        super().__init__(source.num_envs)
        self._collector, self._env, self.internals = collector, collector.env, collector.env.internals
        self.stored = Tape(source.num_envs)
        # The ring may move on meanwhile.
        self.stored.segments, self.stored.pending = list(source.segments), list(source.pending)
        target = self.stored.segment(checks.integer("The step", after_step, at_most=2**62) + 1)
        origin = next(s for s in reversed(self.stored.segments) if s.start is not None and s.first <= target.first)
        self.began_after = self.step = after_step
        self.stages_done = self.graph_launches = 0
        self._change = change
        with self._env.internals.editable_sandbox():
            self._take_over(origin)
            for step in range(origin.first, after_step + 1):
                self._env.step(self._action(step))
            self._apply_change()
            self._keep_state()

    def _take_over(self, segment: Segment) -> None:
        self._env.restore(segment.snapshot_for(self._env))
        self._set_modes(segment.modes)

    def _set_modes(self, modes: dict[str, str]) -> None:
        for owner, mode in modes.items():
            self._env.set_mode(owner, mode)

    def _apply_change(self) -> None:
        if self._change is not None:
            self._change(self._env)

    def _keep_state(self) -> None:
        self._state = self._env.snapshot()
        self._modes = {owner: state.effective.value for owner, state in self._env.modes.items()}

    def _action(self, step: int) -> torch.Tensor:
        return self.stored.tensor(step, "action/input") if self._env.action_dim else torch.zeros(self.num_envs, 0)

    def _prepare(self, step: int) -> torch.Tensor:
        """Catch up with an edit before `step`, and return its action."""
        segment = self.stored.segment(step)
        if step == segment.first and segment.edits and step > self.began_after + 1:
            self._take_over(segment)
            self._apply_change()
        return self._action(step)

    @contextmanager
    def _resumed(self) -> Iterator[Env]:
        with self._env.internals.editable_sandbox():
            self._env.restore(self._state)
            self._set_modes(self._modes)
            yield self._env

    @scoped
    def advance(self, steps: int = 1) -> Self:
        """Take `steps` whole steps, from the env's graphs. The first completes a step that was begun by stages."""
        self._collector.require_attached()
        wanted = range(self.step + 1, self.step + 1 + checks.integer("The number of steps", steps, at_least=1))
        for step in wanted:
            self.stored.segment(step)
        with self._resumed() as env, torch.inference_mode(False):
            taken: list[Segment] = []
            for step in wanted:
                action = self._prepare(step)
                self.graph_launches += len(env.graphs)
                env.step(action)
                self._collector.store(taken, step, min(_ROOM, wanted.stop - step))
            self._keep_state()
        self.segments, self.step, self.stages_done = self.segments + taken, wanted[-1], 0
        return self

    @scoped
    def advance_stage(self) -> tuple[str, list[str]]:
        """Run the next stage, kernel by kernel. Returns its name, and the buffers whose state it changed."""
        self._collector.require_attached()
        if self.step == self.stored.last:
            raise ConfigError(f"Step {self.step} is the last that has a stored action.")
        self.stored.segment(self.step + 1)
        with self.visit() as env:
            if not self.stages_done:
                env.take_action(self._prepare(self.step + 1))
            stages = env.internals.stages_without_probes()
            watched = [b for b in env.buffers.values() if b.tier == 1 or (b.role == "state" and not is_raw_state(b))]
            before = [buffer.tensor.clone() for buffer in watched]
            env.internals.program.run_eagerly([stage := stages[self.stages_done]])
            changed = [b.name for b, old in zip(watched, before, strict=True) if distance(b.tensor, old).any()]
        self.stages_done += 1
        if self.stages_done == len(stages):
            self.advance()
        return stage.name, changed

    @contextmanager
    def visit(self) -> Iterator[Env]:
        """The env, for the length of the block, as it is at this point of the re-simulation."""
        inside_lock = LOCK.held  # then the block is ours, and Ctrl-C has to wait for its end
        with self._resumed() as env:
            if self.stages_done:
                env.take_action(self._prepare(self.step + 1))
                env.internals.program.run_eagerly(env.internals.stages_without_probes()[: self.stages_done])
            with nullcontext() if inside_lock else interrupts.allowed():
                yield env

    @property
    def seams(self) -> list[tuple[int, str]]:
        """The steps at which it took over the stored state, each with the edit that the run had there."""
        found = [(step, text) for step, text in self.stored.edits if self.began_after + 1 < step <= self.step]
        return list(dict(found).items())

    @scoped
    def deviation(self) -> Deviation:
        """From what was stored of the same steps."""
        return deviation(self, self.stored)

    @property
    def title(self) -> str:
        return f"Re-simulation from step {self.began_after:,} to {self.step:,}. {self.deviation()}"


class Branch(Report):
    """One stretch simulated twice more. How far `control` is from what was stored is the noise that `edited` must beat.

    The table has each weighted reward term's mean over the envs and the stretch.
    """

    columns = ("term", "stored", "control", "edited")

    def __init__(self, control: Resimulation, edited: Resimulation) -> None:
        self.control, self.edited = control, edited
        self.noise, self.effect = control.deviation(), deviation(edited, control)

    @property
    def title(self) -> str:
        stretch = f"steps {self.control.first:,} to {self.control.last:,}"
        sizes = f"the edit moves a number by up to {self.effect.value:.3g}, noise by {self.noise.value:.3g}"
        return f"Branch over {stretch}: {sizes}" + (f". {self.seam_note}" if self.seam_note else "")

    @property
    def seam_note(self) -> str:
        seams = self.edited.seams
        if not seams:
            return ""
        more = f", and at {len(seams) - 1} later step{'s' * (len(seams) > 2)}" * (len(seams) > 1)
        return (
            f"The run itself was changed at step {seams[0][0]:,} ({seams[0][1]}){more}. "
            "There the branch drops what its edit had led to, and goes on from the stored state."
        )

    def series(self) -> dict[str, dict[str, np.ndarray]]:
        """For 'stored', 'control' and 'edited': each weighted reward term's mean over the envs, step by step."""
        first, last, found = self.control.began_after + 1, self.control.step, {}
        # A tape names its terms as of its last step, so the steps after the stretch are left out.
        stored = Tape(self.control.num_envs)
        stored.segments = [segment for segment in self.control.stored.segments if segment.first <= last]
        for name, tape in {"stored": stored, "control": self.control, "edited": self.edited}.items():
            _, means = tape.series("reward/weighted", None, first, last)
            found[name] = dict(zip(tape.labels("reward/weighted"), means.T, strict=True))
        return found

    def rows(self) -> list[Row]:
        series = self.series()
        return [
            {"term": term} | {name: float(run[term].mean()) if term in run else None for name, run in series.items()}
            for term in series["control"] | series["edited"]
        ]
