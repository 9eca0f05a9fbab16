"""From torch code to a program: trace it under the watcher, lower it, and check what a single trace cannot show."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch

from workbench.compiler import ir
from workbench.compiler.ir import Node, Program
from workbench.compiler.lower import lower
from workbench.compiler.python_state.guards import Guards
from workbench.compiler.python_state.rebinding import Slot, TraceAgain, bound, share_slots, write_back
from workbench.compiler.python_state.watcher import Watcher
from workbench.compiler.refusal import Refusal
from workbench.compiler.tracing.operations import Trace
from workbench.compiler.tracing.outside import span_of
from workbench.compiler.tracing.tracer import GIVEN, Tracer
from workbench.runtime.buffers.registry import Registry
from workbench.runtime.rng import RandomSource
from workbench.utils.garbage import collector_paused

# Stands for whichever mask a launch is given.
MASK = "env_mask"
# A buffer with this in its name holds values for the log, and may be written in envs that were not given.
LOGGED = "/logged"


@dataclass(frozen=True)
class Source:
    """Torch code. `run` stores its results in tensors, and takes `env_ids` if it is `masked`.

    `watched` are the user's functions that it calls. Without any, it is trusted to read no value that Python changes.
    """

    run: Callable[..., object]
    masked: bool = False
    watched: tuple[Any, ...] = ()


class Translation:
    """`guards` fills up with the Python values that the code reads, and `slots` with the tensors that it replaces."""

    def __init__(self, buffers: Registry, random: RandomSource, source: Source) -> None:
        self._buffers, self._random, self._source = buffers, random, source
        self.guards = Guards()
        self.slots: list[Slot] = []

    def trace(self, sizes: Mapping[Any, int] | None = None, all_selected: bool = False) -> Trace:
        try:
            with bound(list(self.slots)):
                return self._trace(sizes or {}, all_selected)
        except TraceAgain:
            self.guards = Guards()
            return self.trace(sizes, all_selected)

    def _trace(self, sizes: Mapping[Any, int], all_selected: bool) -> Trace:
        source, buffers = self._source, self._buffers
        tracer, watcher = Tracer(buffers, self._random, sizes, all_selected), Watcher(self.guards)
        mask = buffers.allocate(f"compiler/{MASK}", buffers.num_envs, bool, role="scratch") if source.masked else None
        with collector_paused(), tracer.running():
            arguments = [] if mask is None else [tracer.given_envs(mask.tensor)]
            try:
                with watcher.watching(source.watched) if source.watched else nullcontext():
                    source.run(*arguments)
            finally:
                changes = self.guards.undo()
            share_slots(self.guards, self.slots)
            write_back(tracer, changes, self.slots)
        if not source.watched:
            return tracer.trace
        known = [*watcher.found.spans, *(span_of(b.tensor) for b in buffers.entries.values() if b.is_attribute)]
        for memory in tracer.memories.values():
            if isinstance(memory.owner, torch.Tensor) and not any(memory.address in span for span in known):
                raise Refusal(
                    "reads a tensor that none of its variables or attributes leads to",
                    "Keep the tensor in an attribute of a class term, or pass it as a parameter.",
                )
        return tracer.trace

    def finish(self) -> None:
        """After the last trace: a name with a slot may be bound to any tensor, since its values are taken over."""
        for guard in self.guards:
            if any(guard.value is slot.memory for slot in self.slots):
                guard.ignore_address()

    def program(self, trace: Trace) -> Program:
        """The program for `trace`, which is this code's own with one env in each set of indices."""
        program = lower(trace)
        if not program.selections:
            return program
        fixed = _with_fixed_numbers(program) if self._source.watched else program
        if self._source.watched and self._buffers.num_envs > 1:
            self._require_same(fixed, self._other(all_selected=True), ir.FALSE)
        given, everywhere = program.selections.get(GIVEN), False
        for condition in dict.fromkeys(fixed.selections.values()):
            keys = [key for key, own in fixed.selections.items() if own is condition]
            stores = assuming(fixed, condition, ir.FALSE).stores
            if ir.MISSING in stores.values():
                raise _depends_on_selection()
            if GIVEN in keys and not all(LOGGED in cell.memory.name for cell in stores):
                raise Refusal("writes to envs that are not among its env_ids", "Index what it writes with env_ids.")
            everywhere |= GIVEN in keys and bool(stores)
            if GIVEN not in keys and self._source.watched:
                self._require_same(fixed, self._other(sizes=dict.fromkeys(keys, 0)), condition)
                self._require_same(fixed, self._other(sizes=dict.fromkeys(keys, 1), all_selected=True), ir.FALSE)
        if given is None or everywhere:
            return program
        return Program(assuming(program, given, ir.TRUE).stores, {}, given)

    def _other(self, **sizes: Any) -> Program:
        try:
            return _with_fixed_numbers(lower(self.trace(**sizes)))
        except Exception:
            raise _depends_on_selection() from None

    @staticmethod
    def _require_same(one: Program, other: Program, unless: Node) -> None:
        """Require the two to store the same in the envs where `unless` does not hold."""
        if assuming(one, unless, ir.FALSE).stores != assuming(other, unless, ir.FALSE).stores:
            raise _depends_on_selection()


def _depends_on_selection() -> Refusal:
    return Refusal(
        "depends on how many envs a mask or env_ids selects, or on which others",
        "Compute each env's values from that env's own row, and choose with torch.where.",
    )


def _mapped(program: Program, replace: Callable[[Node], Node]) -> Program:
    new: Sequence[Node] = ir.substitute([*program.stores.values(), *program.selections.values()], replace)
    stores = {cell: value for cell, value in zip(program.stores, new, strict=False) if value is not ir.load(cell)}
    return Program(stores, dict(zip(program.selections, new[len(program.stores) :], strict=True)))


def assuming(program: Program, condition: Node, value: Node) -> Program:
    return _mapped(program, lambda item: value if item is condition else item)


def _with_fixed_numbers(program: Program) -> Program:
    """With equal numbers as one node, so that programs and conditions can be compared."""
    return _mapped(program, lambda x: ir.node("fixed", x.dtype, value=repr(x.value)) if x.op == "number" else x)
