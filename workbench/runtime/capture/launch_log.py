"""Writes down the kernels and copies that some code issues, with their sizes and arguments."""

import ctypes
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import warp as wp

from workbench.runtime import activity


@dataclass(frozen=True)
class Launch:
    """`arrays` has the address of each array argument, and `values` each argument that is passed by value."""

    term: str | None
    kernel: str
    dim: tuple[int, ...]
    arrays: dict[str, int]
    values: dict[str, Any]


def _describe(kernel: str, dim: Any, arguments: Any) -> Launch:
    # Addresses and not the arrays: a reference would keep a temporary one from being freed inside the capture.
    values: dict[str, Any] = {}
    arrays, pending = {}, list(arguments)
    for name, value in pending:
        if isinstance(value, wp.array | torch.Tensor):
            if address := value.ptr if isinstance(value, wp.array) else value.data_ptr():
                arrays[name] = address
        elif isinstance(value, int | float | np.generic):
            values[name] = value
        elif isinstance(value, ctypes.Array | tuple | list):
            values[name] = tuple(value)
        elif hasattr(value, "_cls"):
            pending += [(f"{name}.{field}", getattr(value, field)) for field in value._cls.vars]
    return Launch(activity.current.term, kernel, tuple(np.atleast_1d(dim).tolist()), arrays, values)


def _kernel(kernel: Any, dim: Any, inputs: Any = (), outputs: Any = (), *_args: Any, **_options: Any) -> Launch:
    name = f"{kernel.func.__module__.rpartition('.')[2]}.{kernel.func.__name__}"
    return _describe(name, dim, zip((arg.label for arg in kernel.adj.args), [*inputs, *outputs], strict=False))


def _copy(dest: wp.array, src: wp.array, *_args: Any, **_options: Any) -> Launch:
    return _describe("copy", src.shape, [("dest", dest), ("src", src)])


def _fill(array: wp.array, value: Any = 0) -> Launch:
    return _describe("fill", array.shape, [("array", array), ("value", value)])


_TRACED = ((wp, "launch", _kernel), (wp, "launch_tiled", _kernel), (wp, "copy", _copy))
_TRACED_METHODS = ((wp.array, "fill_", _fill), (wp.array, "zero_", _fill))


@contextmanager
def tracing() -> Iterator[list[Launch]]:
    """Collect what this thread issues inside. What a traced call issues in its turn is left out."""
    launches: list[Launch] = []
    thread, inside = threading.get_ident(), False

    def traced(call: Callable[..., Any], describe: Callable[..., Launch]) -> Callable[..., Any]:
        def stand_in(*args: Any, **kwargs: Any) -> Any:
            nonlocal inside
            if inside or threading.get_ident() != thread:
                return call(*args, **kwargs)
            inside = True
            try:
                result = call(*args, **kwargs)
                launches.append(describe(*args, **kwargs))
                return result
            finally:
                inside = False

        return stand_in

    with ExitStack() as undo:
        for owner, name, describe in (*_TRACED, *_TRACED_METHODS):
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, traced(getattr(owner, name), describe))
        yield launches
