"""Writing rows and columns of a buffer, chosen by indices or by masks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import warp as wp

from workbench.runtime import activity
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import as_ids, as_mask, as_tensor, scalar_type
from workbench.runtime.buffers.registry import Registry
from workbench.utils.errors import ConfigError


@wp.kernel
def _scatter(
    values: wp.array2d[float],
    rows: wp.array[wp.int64],
    columns: wp.array[int],
    row_mask: wp.array[wp.bool],
    column_mask: wp.array[wp.bool],
    out: wp.array2d[float],
) -> None:
    i, j = wp.tid()
    row = i
    column = j
    if rows:
        row = int(rows[i])
    if columns:
        column = columns[j]
    if row_mask:
        if not row_mask[row]:
            return
    if column_mask:
        if not column_mask[column]:
            return
    if column >= 0 and column < out.shape[1]:
        out[row, column] = values[i, j]


def as_floats(name: str, values: Any, shape: tuple[int, ...], device: wp.Device) -> wp.array:
    """`values` as a Warp array of floats with `shape`. One that is such an array already is only viewed."""
    values = values.warp if isinstance(values, Buffer) else values
    if (
        isinstance(values, wp.array)
        and values.device == device
        and wp.dtype_to_torch(scalar_type(values.dtype)) == torch.float32
    ):
        array = values if values.dtype == wp.float32 else values.view(wp.float32)
        if array.shape == shape:
            return array
    return wp.from_torch(float_tensor(name, values, shape, device))


def float_tensor(name: str, values: Any, shape: tuple[int, ...], device: wp.Device) -> torch.Tensor:
    tensor = values
    if not (
        isinstance(values, torch.Tensor)
        and values.dtype == torch.float32
        and str(values.device) == str(device)
        and not values.requires_grad
    ):
        tensor = as_tensor(name, values, device, torch.float32)
    if tensor.shape != shape:
        # One row may stand for all envs; anything else is more likely a mistake than a broadcast.
        if tensor.shape not in ((), shape[1:], (1, *shape[1:])):
            raise ConfigError(f"{name} must have shape {shape}, got {tuple(tensor.shape)}.")
        tensor = tensor.expand(shape).contiguous()
    return tensor


def column_ids(buffers: Registry, name: str, ids: Any, size: int) -> wp.array | None:
    """Joint or body indices as a Warp array, or None for all. Lists and Warp arrays work during capture."""
    if ids is None or (isinstance(ids, slice) and ids == slice(None)):
        return None
    if isinstance(ids, wp.array) and ids.dtype == wp.int32:
        return ids
    if isinstance(ids, slice):
        ids = list(range(size)[ids])
    if isinstance(ids, list | tuple) and all(type(i) is int and 0 <= i < size for i in ids):
        return buffers.constant(np.array(ids, dtype=np.int32)).array
    return wp.from_torch(as_ids(name, ids, size, buffers.device).int())


def row_ids(ids: Any, size: int, device: wp.Device) -> wp.array | None:
    if ids is None or (isinstance(ids, slice) and ids == slice(None)):
        return None
    return wp.from_torch(as_ids("env_ids", ids, size, device).contiguous())


def traced_index(
    shape: tuple[int, ...], rows: Any, columns: Any, device: wp.Device
) -> tuple[torch.Tensor, torch.Tensor]:
    """A torch index that pairs each of `rows` with each of `columns`. A term that is being compiled can use it."""

    def ids(given: Any, size: int) -> torch.Tensor:
        if given is None or isinstance(given, slice):
            return torch.arange(size, device=str(device))[given or slice(None)]
        tensor = as_tensor("The indices", given, device).reshape(-1)
        is_known = activity.current.trace is None or activity.current.trace.is_constant(tensor)
        return as_ids("The indices", tensor, size, device) if is_known or tensor.dtype == torch.bool else tensor.long()

    return ids(rows, shape[0])[:, None], ids(columns, shape[1])


def traced_mask(shape: tuple[int, ...], rows: Any, columns: Any, device: wp.Device) -> torch.Tensor:
    """A torch mask of the entries that both masks choose. A mask that is None chooses everything."""

    def flags(given: Any, size: int) -> torch.Tensor:
        tensor = as_tensor("The mask", [True] * size if given is None else given, device)
        if tensor.dtype != torch.bool or tensor.shape != (size,):
            raise ConfigError(f"The mask must hold {size} booleans, got {tuple(tensor.shape)} of {tensor.dtype}.")
        return tensor

    return flags(rows, shape[0])[:, None] & flags(columns, shape[1])


def _floats(buffer: Buffer) -> wp.array:
    return buffer.array if buffer.array.dtype == wp.float32 else buffer.array.view(wp.float32)


def _indexed(
    buffers: Registry, out: wp.array, name: str, values: Any, env_ids: Any, joint_ids: Any
) -> tuple[wp.array, wp.array | None, wp.array | None]:
    rows = row_ids(env_ids, out.shape[0], out.device)
    columns = column_ids(buffers, "joint_ids", joint_ids, out.shape[1])
    shape = (out.shape[0] if rows is None else rows.size, out.shape[1] if columns is None else columns.size)
    return as_floats(name, values, shape, out.device), rows, columns


def write_by_index(
    buffers: Registry, target: Buffer, name: str, values: Any, env_ids: Any, joint_ids: Any = None
) -> None:
    """`values` has a row per index in `env_ids` and a column per index in `joint_ids`."""
    out = _floats(target)
    if activity.current.trace is not None:
        index = traced_index(out.shape, env_ids, joint_ids, out.device)
        target.tensor[index] = float_tensor(name, values, (len(index[0]), len(index[1])), out.device)
        target.written()
        return
    given, rows, columns = _indexed(buffers, out, name, values, env_ids, joint_ids)
    wp.launch(_scatter, given.shape, [given, rows, columns, None, None, out])
    target.written()


def check_by_index(buffers: Registry, target: Buffer, name: str, values: Any, env_ids: Any, joint_ids: Any) -> None:
    """Raise what `write_by_index` would, and write nothing."""
    if activity.current.trace is None:  # a trace writes nothing anyway
        _indexed(buffers, _floats(target), name, values, env_ids, joint_ids)


def write_parameter(target: Buffer, name: str, values: Any, env_ids: Any, ids: Any, columns: Sequence[int]) -> None:
    """`write_by_index` for entries of any shape, in torch. `ids` choose among `columns` of the buffer."""
    tensor, device = target.torch, target.array.device
    rows, chosen = traced_index((len(tensor), len(columns)), env_ids, ids, device)
    shape = (len(rows), len(chosen), *tensor.shape[2:])
    tensor[rows, torch.tensor(columns, device=tensor.device)[chosen]] = float_tensor(name, values, shape, device)
    target.written()


def write_by_mask(target: Buffer, name: str, values: Any, env_mask: Any, joint_mask: Any = None) -> None:
    """`values` has the buffer's full shape; only the masked entries are used."""
    out = _floats(target)
    if activity.current.trace is not None:
        chosen = traced_mask(out.shape, env_mask, joint_mask, out.device)
        target.assign(torch.where(chosen, float_tensor(name, values, out.shape, out.device), target.tensor))
        return
    rows = None if env_mask is None else as_mask("env_mask", env_mask, out.shape[0], out.device)
    columns = None if joint_mask is None else as_mask("joint_mask", joint_mask, out.shape[1], out.device)
    wp.launch(_scatter, out.shape, [as_floats(name, values, out.shape, out.device), None, None, rows, columns, out])
    target.written()
