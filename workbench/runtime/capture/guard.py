"""The capture guard: refuses, during capture, whatever a replay would silently leave out."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import warp as wp
from torch.overrides import TorchFunctionMode

from workbench.runtime import activity
from workbench.runtime.capture.cpu_stand_ins import STAND_INS
from workbench.utils.garbage import collector_paused

# Calls that only describe a tensor or view it. Warp's own conversion from torch needs them.
_HARMLESS = {
    "__get__",
    "__len__",
    "data_ptr",
    "dim",
    "element_size",
    "is_contiguous",
    "numel",
    "size",
    "storage_offset",
    "stride",
    "untyped_storage",
    "detach",
    "unsqueeze",
    "squeeze",
    "view",
}


class _NoTorch(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if name not in _HARMLESS:
            activity.forbid_in_capture(f"The torch operation '{name}' ran")
        return func(*args, **(kwargs or {}))


def _guarded_numpy(numpy: Callable[..., Any]) -> Callable[..., Any]:
    def guarded(array: wp.array, *args: Any, **kwargs: Any) -> Any:
        if activity.current.term is not None:
            activity.forbid_in_capture("A Warp array was read on the host")
        return numpy(array, *args, **kwargs)

    return guarded


@contextmanager
def capturing(device: wp.Device) -> Iterator[None]:
    """Arm the guard for this thread, and pause the garbage collector: a free can break a capture."""
    with ExitStack() as undo:
        undo.enter_context(collector_paused())
        for owner, name, wrap in [(wp.array, "numpy", _guarded_numpy), *(STAND_INS if device.is_cpu else ())]:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, wrap(getattr(owner, name)))
        undo.callback(setattr, activity.current, "capturing", False)
        activity.current.capturing, activity.current.checks = True, []
        undo.callback(setattr, activity.current, "checks", [])
        with _NoTorch():
            yield
