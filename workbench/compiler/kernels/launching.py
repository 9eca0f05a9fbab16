"""Launches units. Inside `fusing()` they wait, so that those which follow each other become one kernel."""

from __future__ import annotations

import linecache
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Any

import warp as wp

from workbench.compiler.kernels import scalars
from workbench.compiler.kernels.fuse import fused, grouped
from workbench.compiler.kernels.generate import KERNEL, generate
from workbench.compiler.kernels.unit import Unit
from workbench.compiler.translation import MASK
from workbench.runtime import activity

# There is only a thread per env. In Warp's blocks of 256, 4,096 envs would use just 16 of a GPU's multiprocessors.
_BLOCK = 32


@dataclass(frozen=True)
class _Request:
    unit: Unit
    label: str
    mask: wp.array | None


class _Queue(threading.local):
    waiting: list[_Request] | None = None


_queue = _Queue()


@cache
def kernel_of(source: str) -> wp.Kernel:
    """Warp keeps the compiled code on disk, by a hash of this source."""
    file = f"<compiled terms {zlib.crc32(source.encode()):08x} {len(source)}>"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file  # where Warp reads it from
    names: dict[str, Any] = {**vars(scalars), "__name__": "workbench.compiler"}
    exec(compile(source, file, "exec"), names)
    # Torch rounds after a multiplication, and so must we, or a * b - a * b would not be 0.
    return wp.kernel(names[KERNEL], module="unique", module_options={"fuse_fp": False, "enable_backward": False})


def source_of(units: Sequence[Unit]) -> tuple[str, list[wp.array | None]]:
    """The source of one kernel for the units, and its arguments, with None for the mask."""
    cells = {item: cell for unit in units for item, cell in unit.number_cells.items()}
    source, memories = generate(fused([unit.program for unit in units]), cells)
    arrays = {memory: array for unit in units for memory, array in unit.arrays.items()}
    return source, [None if memory.name == f"compiler/{MASK}" else arrays[memory] for memory in memories]


def _kernels(units: tuple[Unit, ...]) -> Any:
    """For each kernel of these units: how many of them it holds, itself, and its arguments."""
    known = units[0].launches
    if units[1:] not in known:
        if len(known) > 8:  # they keep the other units' memory from being freed
            known.clear()
        sources = [(len(group), *source_of(group)) for group in grouped(units)]
        known[units[1:]] = [(count, kernel_of(source), arrays) for count, source, arrays in sources]
    return known[units[1:]]


def _label(labels: Sequence[str]) -> str:
    """Such as "reward terms 'alive', 'upright'"."""
    first, *others = dict.fromkeys(labels)
    names = (label.partition(" term ")[2] for label in others)
    return ", ".join([first.replace(" term ", " terms ", 1), *names]) if others else first


def _launch(requests: Sequence[_Request]) -> None:
    for _, group in groupby(requests, lambda request: request.mask and request.mask.ptr):
        rest = [request for request in group if request.unit.program.stores]
        for count, kernel, arrays in _kernels(tuple(request.unit for request in rest)) if rest else ():
            own, rest = rest[:count], rest[count:]
            arguments: list[Any] = [own[0].mask if array is None else array for array in arrays]
            with activity.running(_label([request.label for request in own])):
                wp.launch(kernel, own[0].unit.num_envs, arguments, device=arguments[0].device, block_dim=_BLOCK)
    for effect in dict.fromkeys(effect for request in requests for effect in request.unit.effects):
        effect()


def launch(unit: Unit, label: str, mask: wp.array | None = None) -> None:
    if _queue.waiting is None:
        _launch([_Request(unit, label, mask)])
    else:
        _queue.waiting.append(_Request(unit, label, mask))


@contextmanager
def fusing() -> Iterator[None]:
    """Whatever else uses the device inside, and may depend on a unit, has to be inside `unfused()`."""
    with unfused():
        waiting = _queue.waiting = []
        yield
        _launch(waiting)


@contextmanager
def unfused() -> Iterator[None]:
    """Launch the units that are waiting, and make none wait inside."""
    waiting, _queue.waiting = _queue.waiting, None
    try:
        if waiting:
            _launch(waiting)
            waiting.clear()
        yield
    finally:
        _queue.waiting = waiting
