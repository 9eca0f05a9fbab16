"""The capture guard: refuses, during capture, whatever a replay would silently leave out."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import warp as wp
from torch.overrides import TorchFunctionMode

from workbench.runtime.cpu_capture import STAND_INS
from workbench.runtime.errors import CaptureUnsafeError, ConfigError, WorkbenchError


class _Activity(threading.local):
    """What the calling thread is in the middle of."""

    capturing = False
    term: str | None = None
    warp_first = False
    # The running term's own stream of random numbers.
    purpose: str | None = None


activity = _Activity()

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


def forbid(what: str, advice: str = "") -> None:
    """Raise if a graph is being captured: `what` would happen once, now, and never on replay."""
    if activity.capturing:
        raise CaptureUnsafeError(f"{what} during graph capture; a replay would not repeat it. {advice}".strip())


@contextmanager
def running(term: str, warp_first: bool = False, purpose: str | None = None) -> Iterator[None]:
    """Attribute what happens inside, exceptions included, to `term`."""
    outer = activity.term, activity.warp_first, activity.purpose
    activity.term, activity.warp_first, activity.purpose = term, warp_first, purpose
    try:
        yield
    except Exception as error:
        if not hasattr(error, "workbench_term"):
            error.workbench_term = term  # type: ignore[attr-defined]
            if isinstance(error, ConfigError) and term not in str(error):
                error.args = (f"In {term}: {error}",)
            elif not isinstance(error, WorkbenchError):
                error.add_note(f"(in {term})")
        raise
    finally:
        activity.term, activity.warp_first, activity.purpose = outer


class _NoTorch(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if name not in _HARMLESS:
            forbid(f"The torch operation '{name}' ran")
        return func(*args, **(kwargs or {}))


def _guarded_numpy(numpy: Callable[..., Any]) -> Callable[..., Any]:
    def guarded(array: wp.array, *args: Any, **kwargs: Any) -> Any:
        if activity.term is not None:
            forbid("A Warp array was read on the host")
        return numpy(array, *args, **kwargs)

    return guarded


@contextmanager
def capturing(device: wp.Device) -> Iterator[None]:
    """Arm the guard for this thread, and pause the garbage collector: a free can break a capture."""
    with ExitStack() as undo:
        if gc.isenabled():
            gc.disable()
            undo.callback(gc.enable)
        for owner, name, wrap in [(wp.array, "numpy", _guarded_numpy), *(STAND_INS if device.is_cpu else ())]:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, wrap(getattr(owner, name)))
        undo.callback(setattr, activity, "capturing", False)
        activity.capturing = True
        with _NoTorch():
            yield
