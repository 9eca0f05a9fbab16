"""Stand-ins, during a CPU capture, for three things that Warp does everywhere else.

A term must not be capturable on a GPU and yet fail on a laptop. Terms meet all three often, since
an observation's `out` and much of Tier 1 are strided views, and commands are tensors.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import warp as wp


@wp.kernel
def _set_1d(source: wp.array[float], value: float, out: wp.array[float]) -> None:
    i = wp.tid()
    if source:
        out[i] = source[i]
    else:
        out[i] = value


@wp.kernel
def _set_2d(source: wp.array2d[float], value: float, out: wp.array2d[float]) -> None:
    i, j = wp.tid()
    if source:
        out[i, j] = source[i, j]
    else:
        out[i, j] = value


@wp.kernel
def _set_3d(source: wp.array3d[float], value: float, out: wp.array3d[float]) -> None:
    i, j, k = wp.tid()
    if source:
        out[i, j, k] = source[i, j, k]
    else:
        out[i, j, k] = value


_KERNELS = {1: _set_1d, 2: _set_2d, 3: _set_3d}


def _floats(array: Any) -> wp.array | None:
    """The array as plain floats, if one of the kernels can take it."""
    if not isinstance(array, wp.array) or getattr(array.dtype, "_wp_scalar_type_", array.dtype) != wp.float32:
        return None
    floats = array if array.dtype == wp.float32 else array.view(wp.float32)
    return floats if floats.ndim in _KERNELS else None


def _strided_copy(copy: Callable[..., None]) -> Callable[..., None]:
    def stand_in(dest: wp.array, src: wp.array, *args: Any, **kwargs: Any) -> None:
        out, source = _floats(dest), _floats(src)
        if args or kwargs or out is None or source is None or (out.is_contiguous and source.is_contiguous):
            copy(dest, src, *args, **kwargs)
        else:
            wp.launch(_KERNELS[out.ndim], out.shape, [source, 0.0, out])

    return stand_in


def _strided_fill(fill: Callable[..., None]) -> Callable[..., None]:
    def stand_in(array: wp.array, *args: Any, **kwargs: Any) -> None:
        out, value = _floats(array), next(iter([*args, *kwargs.values()]), 0.0)
        if out is None or out.is_contiguous or not isinstance(value, int | float):
            fill(array, *args, **kwargs)
        else:
            wp.launch(_KERNELS[out.ndim], out.shape, [None, float(value), out])

    return stand_in


def _tensor_launch(launch: Callable[..., Any]) -> Callable[..., Any]:
    def stand_in(
        kernel: Any, dim: Any, inputs: Sequence[Any] = (), outputs: Sequence[Any] = (), *a: Any, **k: Any
    ) -> Any:
        values = [*inputs, *outputs]
        for index, (value, arg) in enumerate(zip(values, kernel.adj.args, strict=False)):
            if isinstance(value, torch.Tensor):
                values[index] = wp.from_torch(value, dtype=None if kernel.is_generic else arg.type.dtype)
        return launch(kernel, dim, values, [], *a, **k)

    return stand_in


# Object, attribute, and a function from the original to its stand-in.
STAND_INS = (
    (wp, "launch", _tensor_launch),
    (wp, "copy", _strided_copy),
    (wp.array, "fill_", _strided_fill),
    (wp.array, "zero_", _strided_fill),
)
