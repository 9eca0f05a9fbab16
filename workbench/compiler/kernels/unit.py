"""A program that is ready to launch: with its arrays, and the table that holds its numbers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
import warp as wp

from workbench.compiler.ir import Node, Program
from workbench.compiler.lower import reads
from workbench.compiler.memory import Cell, Footprint, Memory
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.registry import Registry


class Unit:
    """`numbers` are the values for its table."""

    def __init__(self, program: Program, effects: Sequence[Callable[[], object]], num_envs: int) -> None:
        self.program, self.effects, self.num_envs = program, tuple(effects), num_envs
        nodes = program.nodes
        self._slots: dict[Node, tuple[int, int]] = {}
        values: list[float] = []
        # Those with a value per env go last, so that num_envs is in as few indices as can be.
        for item in sorted((x for x in nodes if x.op == "number"), key=lambda x: isinstance(x.value, tuple)):
            per_env = isinstance(item.value, tuple)
            self._slots[item] = int(per_env), len(values)
            values += item.value if per_env else [item.value]
        self.numbers = np.array(values, dtype=np.float64)
        cells = (*(item.value for item in nodes if item.op in ("load", "gather")), *program.stores)
        self.memories = list(dict.fromkeys(cell.memory for cell in cells))
        self.size = len(nodes) + len(program.stores)
        self.table: Buffer | None = None
        self.arrays: dict[Memory, wp.array] = {}
        self.number_cells: dict[Node, Cell] = {}
        # The launches that this unit is the first of, by the units that follow it.
        self.launches: dict[tuple[Unit, ...], object] = {}

    @cached_property
    def footprint(self) -> Footprint:
        return reads(self.program, self.num_envs)

    def is_like(self, other: object) -> bool:
        """Whether the two differ in their numbers at most."""
        return (
            isinstance(other, Unit)
            and (self.memories, self.effects) == (other.memories, other.effects)
            and self.numbers.size == other.numbers.size
            and str(self.program) == str(other.program)
        )

    def install(self, buffers: Registry, name: str) -> None:
        """Make its arrays, and its table as the buffer `name`."""
        self.arrays = {memory: memory.as_array(buffers.device) for memory in self.memories}
        buffers.entries.pop(name, None)
        if self.numbers.size:
            self.table = buffers.allocate(
                name, self.numbers.size, wp.float64, self.numbers, role="scratch", shared=True
            )
            table = Memory(self.table.array.ptr, self.numbers.size, torch.float64, "numbers", self.table.array)
            self.arrays[table] = self.table.array
            self.number_cells = {item: Cell(table, *slot) for item, slot in self._slots.items()}

    def take_numbers(self, other: Unit) -> None:
        self.numbers = other.numbers
        if self.table is not None:
            self.table.assign(self.numbers)
