"""One function or method of a term, in whichever of its two forms exist."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import torch
import warp as wp

from workbench.runtime import activity, broken_kernels
from workbench.runtime.buffers.masks import EnvMask
from workbench.terms.binding import KernelLaunch
from workbench.terms.spec import TermSpec
from workbench.utils.errors import ConfigError


def parameter_names(func: Callable[..., Any]) -> list[str]:
    try:
        return list(inspect.signature(func).parameters)
    except (TypeError, ValueError):
        raise ConfigError(f"{func!r} is not a Python function or class.") from None


class Form:
    """`main` marks the term's own call, which gets the env and the parameters."""

    def __init__(self, term: TermSpec, func: Callable[..., Any], warp_first: bool, main: bool = False) -> None:
        self._term, self._func, self._main = term, func, main
        self._lead = (term.env,) if main and term.convention.passes_env else ()
        form = term.warp_form_of(func)
        self.has_torch = form is not None or not warp_first
        self.has_warp = form is not None or warp_first
        self.capturable = all(getattr(f, "__warp_capturable__", True) for f in (func, form and form.target))
        self.kernel = KernelLaunch(term, form) if form is not None and isinstance(form.target, wp.Kernel) else None
        self._warp_func = func
        if form is not None and self.kernel is None:
            self._warp_func = form.target.__get__(func.__self__) if inspect.ismethod(func) else form.target
        launcher = form.target.func if form is not None and self.kernel is not None else self._warp_func
        self._module = getattr(launcher, "__module__", None) or "__main__"

    @property
    def runs_warp(self) -> bool:
        """Which form the manager's mode asks for, of those that exist."""
        return self.has_warp and (self._term.manager.uses_warp or not self.has_torch)

    def try_each(self, compute: Callable[[bool], None]) -> None:
        """Call `compute(use_warp)` for each form that exists."""
        for use_warp, exists in ((False, self.has_torch), (True, self.has_warp)):
            if exists:
                compute(use_warp)

    def torch(self, *args: Any) -> Any:
        term = self._term
        term.manager.sync_cfg(term)
        with activity.running(term.label, stream_name=term.stream_name), torch.no_grad():
            return self._func(*self._lead, *args, **(term.params if self._main else {}))

    def warp(self, **given: Any) -> Any:
        term = self._term
        with activity.running(term.label, warp_first=True, stream_name=term.stream_name):
            broken_kernels.isolate(self._module)
            if self.kernel is not None:
                return self.kernel(**given)
            before = dict(vars(term.instance)) if activity.current.capturing and term.instance is not None else {}
            result = self._warp_func(*self._lead, *given.values(), **(term.params if self._main else {}))
            for name, value in before.items():
                now = vars(term.instance).get(name)
                if (isinstance(value, int | float) and now != value) or (
                    isinstance(value, wp.array) and getattr(now, "ptr", None) != value.ptr
                ):
                    vars(term.instance).update(before)
                    activity.forbid_in_capture(f"self.{name} changed", "Keep what changes inside one device array.")
            return result

    def __call__(self) -> Any:
        return self.warp() if self.runs_warp else self.torch()

    def masked(self, mask: EnvMask) -> Any:
        """Call it for some envs. A torch form gets their indices, and is skipped if there are none."""
        if self.runs_warp:
            return self.warp(env_mask=mask.warp)
        return self.torch(mask.ids) if len(mask.ids) else None

    def into(self, array: wp.array, tensor: Any, use_warp: bool | None = None) -> None:
        """Compute the value into memory that `array` and `tensor` both view."""
        if self.runs_warp if use_warp is None else use_warp:
            if self.warp(out=array) is not None:
                raise ConfigError(f"The {self._term.label} takes `out`, so it must write there and return nothing.")
            return
        value = self.torch()
        fits = (
            isinstance(value, torch.Tensor) and value.shape[:1] == tensor.shape[:1] and value.numel() == tensor.numel()
        )
        if not fits or (tensor.ndim == 1 and value.ndim != 1):
            got = f"shape {tuple(value.shape)}" if isinstance(value, torch.Tensor) else type(value).__name__
            raise ConfigError(
                f"The {self._term.label} must return a tensor of shape {tuple(tensor.shape)}, but returned {got}."
            )
        if tensor.dtype == torch.bool and value.is_floating_point():
            raise ConfigError(f"The {self._term.label} must return booleans, but returned {value.dtype}.")
        tensor.copy_(value.detach().reshape(tensor.shape))
