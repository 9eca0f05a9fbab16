"""Indices that depend on the env, and where they lead in a strided tensor.

No axis is taken to be the env's because of its size. An index is either fixed or a function of the env's own index,
and it is followed from each store back to the loads, through any reshape or transpose.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from workbench.compiler.refusal import mixes_envs


class Affine(NamedTuple):
    """`step * i + start`, where i is the env's index."""

    step: int
    start: int

    def __str__(self) -> str:
        scaled = "i" if self.step == 1 else f"{self.step} * i"
        return str(self.start) if not self.step else f"{scaled} + {self.start}" if self.start else scaled


Entry = int | Affine
Index = tuple[Entry, ...]


def entry(step: int, start: int) -> Entry:
    return Affine(step, start) if step else start


def parts(index: Entry) -> tuple[int, int]:
    return (0, index) if isinstance(index, int) else index


def own_row(num_envs: int) -> Entry:
    return entry(int(num_envs > 1), 0)


def within(index: Entry, low: int, high: int, num_envs: int) -> bool:
    """Whether the index lies from `low` up to `high`. That has to be the same in every env."""
    step, start = parts(index)
    last = start + step * (num_envs - 1)
    if last < low or start >= high:
        return False
    if start < low or last >= high:
        raise mixes_envs()
    return True


def shifted(index: Entry, by: int) -> Entry:
    step, start = parts(index)
    return entry(step, start + by)


def fixed(index: Entry) -> int:
    if not isinstance(index, int):
        raise mixes_envs()
    return index


@dataclass(frozen=True)
class Layout:
    """Where a tensor's elements are. The address and the strides are in bytes."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def address_of(self, index: Index) -> tuple[int, int]:
        """The step and the start of an element's address."""
        step, start = 0, self.address
        for position, stride in zip(index, self.strides, strict=True):
            if isinstance(position, int):
                start += position * stride
            else:
                step += position.step * stride
                start += position.start * stride
        return step, start

    @cached_property
    def _axes(self) -> list[tuple[int, int, int]]:
        axes = zip(self.strides, self.shape, range(len(self.shape)), strict=True)
        return sorted((axis for axis in axes if axis[0] and axis[1] > 1), reverse=True)

    @cached_property
    def last(self) -> int:
        """The address of its last element."""
        return self.address + sum(stride * (size - 1) for stride, size, _ in self._axes)

    def locate(self, step: int, start: int, num_envs: int) -> Index | None:
        """The index of the element at an address, or None if this tensor has none there."""
        others = num_envs - 1
        if start > self.last or start + step * others < self.address:
            return None
        index: list[Entry] = [0] * len(self.shape)
        start, partly = start - self.address, False
        for stride, size, axis in self._axes:
            (per_env, step), (first, start) = divmod(step, stride), divmod(start, stride)
            if start + step * others >= stride:
                raise mixes_envs()
            if first >= size or first + per_env * others < 0:
                return None
            partly |= first < 0 or first + per_env * others >= size
            index[axis] = entry(per_env, first)
        if start and (not step or start % step):
            return None
        if partly or step:
            raise mixes_envs()
        return tuple(index)
