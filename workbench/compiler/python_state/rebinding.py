"""What a traced call changed in Python. Only binding a name to a new tensor can be compiled: `self.last = x.clone()`.

A kernel writes to a fixed address, so such a name gets a `Slot`. In torch, whoever kept the old tensor goes on
seeing the old values, and the slot keeps that true.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

import torch

from workbench.compiler.memory import OWNERS
from workbench.compiler.python_state.guards import ABSENT, Contents, Guard, Guards
from workbench.compiler.refusal import Refusal
from workbench.compiler.tracing.aten import has_views
from workbench.compiler.tracing.outside import span_of
from workbench.compiler.tracing.tracer import GIVEN, Tracer
from workbench.runtime.buffers.attributes import MOVES_FREELY


class TraceAgain(BaseException):
    """A name was given a slot, which the trace has not seen."""


class Slot:
    """The kernel's `memory` for one name. Python sees it through a tensor that is made for the purpose."""

    def __init__(self, name: Guard) -> None:
        self.name = name
        with torch.inference_mode(False):
            self.memory = torch.zeros_like(name.value, memory_format=torch.contiguous_format)
        OWNERS[self.memory.data_ptr()] = self.memory
        self._shown: torch.Tensor | None = None
        self._references = 0

    @property
    def is_bound(self) -> bool:
        return self._shown is not None and self.name.get() is self._shown and self._shows_memory

    @property
    def _shows_memory(self) -> bool:
        return self._shown is not None and self._shown.data_ptr() == self.memory.data_ptr()

    def claim(self) -> Refusal | None:
        """Before a launch: bind the name to the memory, and leave anyone who has kept its tensor a copy."""
        if self._shown is not None and self._shows_memory and has_views(self._shown):
            gc.collect()  # a finished trace may hold one
            if has_views(self._shown):
                reason = f"replaces {self.name.label}, of which something else keeps a view"
                return Refusal(reason, "Keep a clone() there.", self.name.place)
        if self.is_bound and sys.getrefcount(self._shown) <= self._references:
            return None
        with torch.inference_mode(False), torch.no_grad():
            if self._shown is not None and self._shows_memory:
                self._shown.data = self.memory.clone()
            self.memory.copy_(self.name.get())
            self._shown = torch.from_dlpack(self.memory)  # with a storage of its own, whose views can be counted
        setattr(self._shown, MOVES_FREELY, True)
        self.name.set(self._shown)
        self._references = sys.getrefcount(self._shown)
        return None


# By their guards' keys, so that a name keeps its slot from trace to trace, and has one for all terms.
_slots: WeakValueDictionary[Any, Slot] = WeakValueDictionary()


def _slot_for(guard: Guard) -> Slot:
    slot = _slots.get(guard.key)
    if slot is None or not _is_rebinding(slot.memory, guard.value):
        slot = _slots[guard.key] = Slot(guard)
    return slot


@contextmanager
def bound(slots: Sequence[Slot]) -> Iterator[None]:
    """For the length of a trace, bind the names to the slots' memory."""
    before = [slot.name.get() for slot in slots]
    try:
        for slot in slots:
            slot.name.set(slot.memory)
        yield
    finally:
        for slot, tensor in zip(slots, before, strict=True):
            slot.name.set(tensor)


def _is_rebinding(old: Any, new: Any) -> bool:
    tensors = isinstance(old, torch.Tensor) and isinstance(new, torch.Tensor)
    return tensors and (old.shape, old.dtype, old.device) == (new.shape, new.dtype, new.device) and bool(old.numel())


def _refuse_change(guard: Guard) -> Refusal:
    may_be_set_up = guard.value is ABSENT or isinstance(guard.value, bool | None | torch.Tensor)
    return Refusal(
        f"changes {guard.label}, which lives in Python",
        "Keep what changes in a tensor with a row per env, made in the `__init__` of a class term.",
        guard.place,
        provisional=may_be_set_up or isinstance(guard, Contents),
    )


def share_slots(guards: Guards, slots: list[Slot]) -> None:
    """Code that reads a name for which other code has a slot uses that slot too."""
    known = (_slots.get(guard.key) for guard in guards if isinstance(guard.value, torch.Tensor))
    if new := [slot for slot in known if slot and slot not in slots and _is_rebinding(slot.memory, slot.name.get())]:
        slots += new
        raise TraceAgain


def write_back(tracer: Tracer, changes: list[tuple[Guard, Any]], slots: list[Slot]) -> None:
    """Add a write to the trace for each name that was bound to a new tensor. Any other change is refused."""
    if refusals := [_refuse_change(guard) for guard, new in changes if not _is_rebinding(guard.value, new)]:
        raise min(refusals, key=lambda refusal: refusal.provisional)
    olds = {span_of(guard.value).start for guard, _ in changes}
    news = [span_of(new).start for _, new in changes]
    for (guard, new), start in zip(changes, news, strict=True):
        if GIVEN in tracer.trace.selections:
            raise Refusal(f"replaces {guard.label} in all envs", "Write into it, at env_ids.", guard.place)
        if news.count(start) > 1 or not (tracer.is_own(new) or start in olds):
            reason = f"makes {guard.label} a view of another tensor, which goes on changing"
            raise Refusal(reason, "Assign a clone().", guard.place, provisional=True)
    if without := [guard for guard, _ in changes if all(guard.value is not slot.memory for slot in slots)]:
        with tracer.paused():
            slots += map(_slot_for, without)
        raise TraceAgain
    for (guard, _), value in zip(changes, [new.clone() for _, new in changes], strict=True):
        guard.value.copy_(value)
