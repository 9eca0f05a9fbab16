"""From a trace to a program: for each element that was stored, ask what one env has to compute.

The question travels backwards. A rule in `rules/` answers it for one operation by asking for elements of its inputs.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from itertools import product

from workbench.compiler import ir
from workbench.compiler.indices import Index, own_row
from workbench.compiler.ir import Node, Program
from workbench.compiler.memory import Cell, Footprint, Memory
from workbench.compiler.refusal import Refusal, mixes_envs, too_large
from workbench.compiler.rules import RULES
from workbench.compiler.rules.elements import MAX_NODES, Elements
from workbench.compiler.rules.indexing import selected
from workbench.compiler.tracing.operations import Operation, Trace


def lower(trace: Trace) -> Program:
    elements, stores = Elements(trace.num_envs, RULES), dict[Cell, Node]()
    depth = sys.getrecursionlimit()
    sys.setrecursionlimit(depth + 5000)  # a chain of operations takes a few frames for each
    try:
        for write, _ in trace.outside.writes:
            try:
                stores |= _stores(elements, trace, write)
            except Refusal as refusal:
                refusal.place = refusal.place or write.place
                raise
        selections = {key: selected(elements, operation) for key, operation in trace.selections.items()}
    except RecursionError:
        raise too_large() from None
    finally:
        sys.setrecursionlimit(depth)
    # Two buffers may be views of the same memory.
    by_address = {cell.in_bytes: (cell, value) for cell, value in stores.items() if value is not ir.load(cell)}
    program = Program(dict(by_address.values()), selections)
    if len(program.nodes) + len(program.stores) > MAX_NODES:
        raise too_large()
    # A kernel makes its plain loads before any store. A load at a computed index could come after one.
    if Footprint((), trace.num_envs, _gathered(program)).meets(program.stores):
        raise Refusal("reads at computed indices from a tensor that it also writes", "Index a clone() of the tensor.")
    if trace.num_envs > 1 and reads(program, trace.num_envs).meets(program.stores, across_envs=True):
        raise mixes_envs()
    return program


def reads(program: Program, num_envs: int) -> Footprint:
    """All that the program touches, its stores included."""
    cells = [*program.stores, *(item.value for item in program.nodes if item.op == "load")]
    return Footprint(cells, num_envs, _gathered(program))


def _gathered(program: Program) -> list[Memory]:
    """The memory that it reads at computed indices."""
    return [item.value.memory for item in program.nodes if item.op == "gather"]


def _own_elements(shape: tuple[int, ...], num_envs: int) -> Iterator[Index]:
    """The elements that one thread takes care of. Any way to share them out is right if the rules then accept it."""
    if num_envs == 1:
        return product(*map(range, shape))
    if num_envs not in shape:
        raise Refusal("writes to a tensor that has no row per env", "Give it a first axis of size num_envs.")
    axis = shape.index(num_envs)
    return product(*([own_row(num_envs)] if k == axis else range(size) for k, size in enumerate(shape)))


def _stores(elements: Elements, trace: Trace, write: Operation) -> dict[Cell, Node]:
    """The last value of each element that `write` touches."""
    target, stores = write.outs[0], {}
    for index in _own_elements(target.shape, trace.num_envs):
        cell = elements.cell(target, *target.layout.address_of(index))
        stores[cell] = elements.at(target, index, seen=len(trace.outside.writes))
    return stores
