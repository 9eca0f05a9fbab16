"""Torch code and its kernel, kept in step: the code is traced again whenever something that it read has changed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import warp as wp

from workbench.compiler.kernels import launching
from workbench.compiler.kernels.fuse import MAX_ARRAYS
from workbench.compiler.kernels.replay import Replay
from workbench.compiler.kernels.unit import Unit
from workbench.compiler.python_state.guards import Guard, Guards
from workbench.compiler.python_state.rebinding import Slot
from workbench.compiler.refusal import Refusal, too_large
from workbench.compiler.translation import Source, Translation
from workbench.runtime import activity
from workbench.runtime.buffers.registry import Registry
from workbench.runtime.rng import RandomSource
from workbench.utils.errors import CaptureUnsafeError, NotReadyError, describe

# Code that sets itself up in its first calls runs in torch this often before it is given up.
SET_UP_CALLS = 3
# A Python value may change before this many calls in a row, or need a new kernel this often, until tracing again
# costs more than the kernel saves.
_RESTLESS = 8
# After this many calls without a change, the earlier ones no longer count.
_QUIET = 50

Outcome = Unit | Replay | Refusal


@dataclass
class _History:
    """What recent calls have cost. It tells when compiling the code is no longer worth it."""

    # The calls in a row that ran in torch, since the code had not set itself up yet.
    set_up_calls: int = 0
    # The calls in a row before which a Python value had changed, and those before which none had.
    changed_calls: int = 0
    quiet_calls: int = 0
    # How often such a change needed another kernel.
    new_kernels: int = 0

    def note_quiet_call(self) -> None:
        self.changed_calls = 0
        self.quiet_calls += 1

    def note_trace(self, after_change: bool) -> None:
        if self.quiet_calls >= _QUIET:
            self.new_kernels = 0
        self.changed_calls += after_change
        self.quiet_calls = 0

    @property
    def is_restless(self) -> bool:
        return max(self.changed_calls, self.new_kernels) >= _RESTLESS


class Compiled:
    """`label` names the code in messages, and `prefix` starts the names of its buffers."""

    def __init__(self, buffers: Registry, random: RandomSource, label: str, prefix: str, source: Source) -> None:
        self.buffers, self._random, self.label, self.prefix, self.source = buffers, random, label, prefix, source
        self.outcome: Outcome | None = None
        self._draws = False
        self.guards = Guards()
        self._slots: list[Slot] = []
        self._layout: int | None = None
        self._history = _History()

    def forget(self) -> None:
        """Trace again before the next launch, as after an edit."""
        self._layout = None
        self._history = _History()

    @property
    def refusal(self) -> Refusal | None:
        """Why the code can only run in torch, outside any graph."""
        return self.outcome if isinstance(self.outcome, Refusal) and not self.outcome.provisional else None

    @property
    def may_draw(self) -> bool:
        """Whether it may call torch's random functions, which then have to draw from the term's own stream."""
        return self._draws or self.guards.broken() is not None

    @property
    def is_current(self) -> bool:
        return self._layout == self.buffers.layout and (self.refusal is not None or self.guards.broken() is None)

    def refresh(self) -> Outcome:
        """The outcome for the Python values of this moment."""
        outcome, history = self.outcome, self._history
        outdated = outcome is None or self._layout != self.buffers.layout
        if outcome is not None and not outdated and self.refusal is not None:
            return outcome
        changed = None if outdated else self.guards.broken()
        if outcome is not None and not (outdated or changed or isinstance(outcome, Refusal)):
            history.note_quiet_call()
            return outcome
        history.note_trace(after_change=changed is not None)
        self.outcome = self._adopt(_restless(changed) if changed and history.is_restless else self._translate())
        if changed and self.outcome is not outcome:
            history.new_kernels += 1
        self._layout = self.buffers.layout
        return self.outcome

    def _translate(self) -> Outcome:
        outcome, translation = self.translate()
        self.guards, self._slots = translation.guards, [] if isinstance(outcome, Refusal) else translation.slots
        if isinstance(outcome, Refusal) and outcome.provisional:
            outcome.provisional = self._history.set_up_calls < SET_UP_CALLS
        return outcome

    def translate(self) -> tuple[Outcome, Translation]:
        """Trace and lower the code. Its outcome and its guards stay as they are."""
        translation = Translation(self.buffers, self._random, self.source)
        try:
            return self._kernel_for(translation), translation
        except Refusal as refusal:
            return refusal.with_traceback(None), translation
        except Exception as error:
            if not self.source.watched:
                raise
            # If the mistake is the code's own, running it in torch raises it again, with the right traceback.
            return Refusal(f"fails while it is traced: {describe(error)}", provisional=True), translation
        finally:
            translation.finish()

    def _kernel_for(self, translation: Translation) -> Unit | Replay:
        trace = translation.trace()
        self._draws = trace.draws
        try:
            unit = Unit(translation.program(trace), trace.effects, trace.num_envs)
            if len(unit.memories) >= MAX_ARRAYS:
                raise too_large()
            return unit
        except Refusal as refusal:
            if trace.selections or not self.buffers.device.is_cuda:
                raise
            return Replay(trace, refusal.with_traceback(None), str(self.buffers.device))

    def prepare(self) -> Outcome:
        """`refresh`, for when the kernel is about to run."""
        outcome = self.refresh()
        for slot in () if isinstance(outcome, Refusal) else self._slots:
            if (refusal := slot.claim()) is not None:
                self.outcome = outcome = refusal
        return outcome

    def _adopt(self, new: Outcome) -> Outcome:
        """Keep the present kernel if only its numbers differ, so that graphs stay as they are."""
        old = self.outcome
        if isinstance(new, Refusal):
            return new
        self._history.set_up_calls = 0
        if isinstance(old, Unit | Replay) and old.is_like(new):
            if isinstance(old, Unit) and isinstance(new, Unit):
                old.take_numbers(new)
            return old
        if isinstance(new, Unit):
            new.install(self.buffers, self.prefix + "numbers")
        return new

    def launch(self, mask: wp.array | None = None) -> bool:
        """Run the kernel. False if there is none, so that the caller has to run the torch code."""
        if not activity.current.capturing:
            if isinstance(self.prepare(), Refusal):
                self._history.set_up_calls += 1
                return False
        elif not self.is_current or (isinstance(self.outcome, Refusal) and self.outcome.provisional):
            raise NotReadyError(f"The {self.label} has to run once more before it can be captured.")
        elif isinstance(self.outcome, Refusal):
            raise CaptureUnsafeError(str(self.outcome))
        else:
            activity.current.checks.append(partial(self._still, self.outcome))
        if isinstance(self.outcome, Replay):
            with launching.unfused():
                self.outcome.launch()
        elif isinstance(self.outcome, Unit):
            self.launch_unit(self.outcome, mask)
        return True

    def claim_tensors(self) -> None:
        """Before a hand-written kernel uses the tensors that this code replaces: give them their fixed addresses."""
        if self._slots and activity.current.capturing:
            activity.current.checks.append(partial(self._still, self.outcome))
        elif self._slots:
            self.prepare()

    def launch_unit(self, unit: Unit, mask: wp.array | None) -> None:
        launching.launch(unit, self.label, mask)

    def _still(self, captured: Outcome | None) -> str | None:
        """Why a graph that holds `captured` is outdated, if it is."""
        return None if self.prepare() is captured else f"{self.label} was compiled anew"


def prepare_all(codes: Sequence[Compiled]) -> None:
    """Twice, since one of them may give a tensor that another reads a new address."""
    for code in (*codes, *codes):
        if code.outcome is not None and not isinstance(code.outcome, Refusal):
            code.prepare()


def _restless(changed: Guard) -> Refusal:
    return Refusal(
        f"reads {changed.label}, which keeps changing in Python",
        "Keep it in a tensor, and change that in place.",
        changed.place,
    )
