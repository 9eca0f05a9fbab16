"""Selecting envs: boolean masks on the device, and indices only for those who ask."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
import warp as wp

from workbench.runtime import activity
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.registry import Registry
from workbench.utils.errors import ConfigError


class EnvMask:
    """Some envs, for the length of one stage."""

    def __init__(self, buffer: Buffer) -> None:
        self.buffer, self.warp = buffer, buffer.array

    @property
    def torch(self) -> Any:
        return self.buffer.torch

    @cached_property
    def ids(self) -> Any:
        """The mask compacted to indices, which synchronises with the host."""
        return self.torch.nonzero().flatten()


def as_tensor(name: str, values: Any, device: wp.Device, dtype: torch.dtype | None = None) -> torch.Tensor:
    """A buffer, Warp array, NumPy array, list or tensor as a tensor: converted, never reinterpreted."""
    if isinstance(values, Buffer):
        values = values.torch
    elif isinstance(values, wp.array):
        values = wp.to_torch(values)
    elif not isinstance(values, torch.Tensor):
        try:
            values = torch.from_numpy(np.array(values, order="C"))
        except (TypeError, ValueError):
            raise ConfigError(f"{name} must be an array of numbers, got {values!r}.") from None
    if values.is_complex():
        raise ConfigError(f"{name} must hold real numbers, got {values.dtype}.")
    return values.detach().to(device=str(device), dtype=dtype)


def as_ids(name: str, ids: Any, size: int, device: wp.Device) -> torch.Tensor:
    """Indices into `size` things, checked. None and slices are allowed."""
    activity.forbid_in_capture(f"{name} were given", "Use a mask.")
    if ids is None or isinstance(ids, slice):
        return torch.arange(size, device=str(device))[ids or slice(None)]
    tensor = as_tensor(name, ids, device).reshape(-1)
    if len(tensor) and (tensor.is_floating_point() or tensor.dtype == torch.bool):
        raise ConfigError(f"{name} must be whole numbers, got {tensor.dtype}.")
    if len(tensor) and not 0 <= int(tensor.min()) <= int(tensor.max()) < size:
        raise ConfigError(f"{name} must lie in 0 to {size - 1}, got {int(tensor.min())} to {int(tensor.max())}.")
    return tensor.long()


def as_mask(name: str, mask: Any, size: int, device: wp.Device) -> wp.array:
    """A boolean mask over `size` things as a Warp array, checked and if possible not copied."""
    if isinstance(mask, Buffer):
        mask = mask.warp
    if not isinstance(mask, wp.array):
        fits = isinstance(mask, torch.Tensor) and str(mask.device) == str(device)
        mask = wp.from_torch(mask if fits else as_tensor(name, mask, device))
    if mask.dtype != wp.bool or mask.shape != (size,) or mask.device != device:
        raise ConfigError(f"{name} must hold {size} booleans on {device}, got {mask.shape} of {mask.dtype.__name__}.")
    return mask


def resolve_mask(buffers: Registry, size: int, ids: Any = None, mask: Any = None, of: str = "env") -> wp.array:
    """The mask for `ids` or `mask`; everything if both are None."""
    if mask is not None:
        if ids is not None:
            raise ConfigError(f"Give {of}_ids or {of}_mask, not both.")
        return as_mask(f"{of}_mask", mask, size, buffers.device)
    if ids is None or (isinstance(ids, slice) and ids == slice(None)):
        return buffers.constant(np.ones(size, dtype=bool), wp.bool).array
    chosen = as_ids(f"{of}_ids", ids, size, buffers.device)
    return wp.from_torch(torch.zeros(size, dtype=torch.bool, device=chosen.device).index_fill_(0, chosen, True))


def scalar_type(dtype: Any) -> Any:
    """The type of a vector's or a transform's numbers, or else `dtype` itself."""
    return getattr(dtype, "_wp_scalar_type_", dtype)


def scalar_rows(array: wp.array) -> wp.array:
    """An array of numbers, vectors or transforms as (rows, numbers), without copying."""
    scalar = scalar_type(array.dtype)
    if array.ndim == 4:  # Warp has no fifth axis for the components
        array = array.reshape((array.shape[0], -1))
    flat = array if array.dtype == scalar else array.view(scalar)
    return flat if flat.ndim == 2 else flat.reshape((flat.shape[0], -1))


@wp.func
def _zero(array: wp.array2d[float], row: int, column: int) -> None:
    if column < array.shape[1]:
        array[row, column] = 0.0


@wp.kernel
def _zero_rows(
    mask: wp.array[wp.bool],
    a: wp.array2d[float],
    b: wp.array2d[float],
    c: wp.array2d[float],
    d: wp.array2d[float],
    e: wp.array2d[float],
    f: wp.array2d[float],
    g: wp.array2d[float],
    h: wp.array2d[float],
    width: int,
) -> None:
    row, lane = wp.tid()
    if mask[row]:
        for column in range(lane, width, 8):
            _zero(a, row, column)
            _zero(b, row, column)
            _zero(c, row, column)
            _zero(d, row, column)
            _zero(e, row, column)
            _zero(f, row, column)
            _zero(g, row, column)
            _zero(h, row, column)


def zero_rows(mask: wp.array, buffers: Sequence[Buffer]) -> None:
    """Zero the masked rows of float buffers, eight buffers to a launch."""
    arrays = [scalar_rows(buffer.array) for buffer in buffers if buffer.array.size]
    for start in range(0, len(arrays), 8):
        batch = arrays[start : start + 8]
        width = max(array.shape[1] for array in batch)
        wp.launch(_zero_rows, (mask.shape[0], 8), [mask, *batch, *[None] * (8 - len(batch)), width])
