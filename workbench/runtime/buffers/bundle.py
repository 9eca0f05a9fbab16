"""Many buffers as one kernel argument, so that a probe reads them all in a single launch."""

from collections.abc import Sequence
from typing import Any

import torch
import warp as wp

from workbench.runtime.buffers.buffer import Buffer


@wp.struct
class BundleEntry:
    """One of the four arrays is set. `start` counts the numbers per env in the sources before."""

    floats: wp.array3d[float]
    flags: wp.array3d[wp.bool]
    counts: wp.array3d[wp.int64]
    ids: wp.array3d[int]
    start: int
    size: int
    inner: int


@wp.func
def element(source: BundleEntry, env: int, index: int) -> float:
    a, b = index // source.inner, index % source.inner
    if source.floats:
        return source.floats[env, a, b]
    if source.flags:
        return wp.where(source.flags[env, a, b], 1.0, 0.0)
    if source.ids:
        return float(source.ids[env, a, b])
    return float(source.counts[env, a, b])


_FIELDS = {torch.float32: "floats", torch.bool: "flags", torch.int64: "counts", torch.int32: "ids"}


class BufferBundle:
    """Buffers with a row per env. A kernel runs over `dim`: env, source, and one of `lanes` shares of a row."""

    def __init__(self, buffers: Sequence[Buffer], start: int = 0) -> None:
        self.buffers, self.starts = list(buffers), []
        self._structs: list[Any] = []  # they keep the views alive
        for buffer in buffers:
            view, source = buffer.tensor[(..., *[None] * (3 - buffer.tensor.ndim))], BundleEntry()
            setattr(source, _FIELDS[view.dtype], wp.from_torch(view))
            source.start, source.size, source.inner = start, view[0].numel(), view.shape[2]
            self._structs.append(source)
            self.starts.append(start)
            start += source.size
        self.end = start
        self.array = wp.array(self._structs, dtype=BundleEntry) if buffers else None
        self.lanes = 8 if wp.get_device().is_cuda else 1
        self.dim = (buffers[0].shape[0] if buffers else 0, len(buffers), self.lanes)


def present(registry: Any, names: Sequence[str]) -> list[Buffer]:
    """Those of the named buffers that exist and hold something."""
    return [buffer for buffer in map(registry.entries.get, names) if buffer is not None and buffer.tensor.numel()]
