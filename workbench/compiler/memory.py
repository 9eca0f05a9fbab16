"""The device memory that a program reads and writes, and whether two accesses can meet."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import torch
import warp as wp

from workbench.compiler.indices import Affine

# Tensors by address, that own memory which Python sees through other tensors.
OWNERS: WeakValueDictionary[int, torch.Tensor] = WeakValueDictionary()


@dataclass(frozen=True)
class Memory:
    """A flat array of `size` elements, inside the allocation of `owner`, a Warp array or a tensor."""

    address: int
    size: int
    dtype: torch.dtype
    name: str = field(compare=False)
    owner: Any = field(compare=False, repr=False)
    # The elements from one env's row to the next, or 0 if it is not known to have a row per env.
    row: int = field(default=0, compare=False)

    def cell(self, step: int, start: int, num_envs: int) -> Cell:
        """The cell at an address in bytes."""
        width = self.dtype.itemsize
        step, start = step // width, (start - self.address) // width
        # A column that is stored after the others becomes an array of its own, so that no index holds num_envs.
        skipped = start - start % (step * num_envs) if step else 0
        if not skipped:
            return Cell(self, step, start)
        name = f"{self.name}.{skipped // (step * num_envs)}"
        column = Memory(self.address + skipped * width, self.size - skipped, self.dtype, name, self.owner)
        return Cell(column, step, start - skipped)

    def as_array(self, device: wp.Device) -> wp.array:
        array = wp.array(ptr=self.address, dtype=wp.dtype_from_torch(self.dtype), shape=self.size, device=device)
        # A captured graph finds an array's allocation through `_ref`, as it does for Warp's own views.
        is_tensor = isinstance(self.owner, torch.Tensor)
        array._ref = wp.from_torch(self.owner.detach().as_strided([1], [1], 0)) if is_tensor else self.owner
        return array


class Cell(NamedTuple):
    """Element `step * i + start` of some memory, where i is the env's index."""

    memory: Memory
    step: int
    start: int

    @property
    def in_bytes(self) -> tuple[int, int]:
        width = self.memory.dtype.itemsize
        return self.step * width, self.memory.address + self.start * width

    def __str__(self) -> str:
        return f"{self.memory.name}[{Affine(self.step, self.start)}]"


class Footprint:
    """The addresses that some cells cover in all envs. A gather may read anywhere in its memory."""

    def __init__(self, cells: Iterable[Cell], num_envs: int, gathered: Iterable[Memory] = ()) -> None:
        self._others = num_envs - 1
        self._starts: dict[int, set[int]] = {}
        for step, start in (cell.in_bytes for cell in cells):
            self._starts.setdefault(step, set()).add(start)
        self._whole = {(m.address, m.address + m.size * m.dtype.itemsize - 1) for m in gathered}

    def meets(self, stores: Iterable[Cell], across_envs: bool = False) -> bool:
        """Whether a store goes to one of its addresses; with `across_envs`, to one that another env uses."""
        for step, start in (cell.in_bytes for cell in stores):
            last = start + step * self._others
            if any(low <= last and start <= high for low, high in self._whole):
                return True
            for own_step, own_starts in self._starts.items():
                reach = own_step * self._others
                for own in own_starts:
                    if own > last or own + reach < start or (across_envs and (own_step, own) == (step, start)):
                        continue
                    if not step or own_step % step or (own - start) % step == 0:
                        return True
        return False
