"""One function or method of a term, and the ways to run it: in torch, compiled, or as a hand-written Warp form."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
import warp as wp

from workbench.compiler.kernels.launching import unfused
from workbench.compiler.tracing.draws import OwnDraws
from workbench.compiler.translation import Source
from workbench.runtime import activity, broken_kernels
from workbench.runtime.buffers.masks import EnvMask
from workbench.terms.binding import KernelLaunch
from workbench.terms.compiling.code import TermCode
from workbench.terms.spec import TermSpec
from workbench.utils.errors import CaptureUnsafeError, ConfigError

# From what a term returns to its entries for the log.
LogEntries = Callable[[Any], dict[str, Any]]


def parameter_names(func: Callable[..., Any]) -> list[str]:
    try:
        return list(inspect.signature(func).parameters)
    except (TypeError, ValueError):
        raise ConfigError(f"{func!r} is not a Python function or class.") from None


class Form:
    """`main` marks the term's own call, which gets the env and the parameters. `has_warp` means a hand-written form."""

    def __init__(
        self, term: TermSpec, name: str, func: Callable[..., Any], warp_first: bool, main: bool = False
    ) -> None:
        self._term, self._name, self.func, self._main = term, name, func, main
        self._lead = (term.env,) if main and term.convention.passes_env else ()
        form = term.warp_form_of(func)
        self.has_torch = form is not None or not warp_first
        self.has_warp = form is not None or warp_first
        marked = (func, term.func, form and form.target)
        self.capturable = all(getattr(f, "__warp_capturable__", True) for f in marked)
        runs_once = main and getattr(term.cfg, "mode", None) == "startup"
        self.compiles = self.capturable and not (self.has_warp or runs_once or name in term.convention.never_compiled)
        self.kernel = KernelLaunch(term, form) if form is not None and isinstance(form.target, wp.Kernel) else None
        self._warp_func = func
        if form is not None and self.kernel is None:
            self._warp_func = form.target.__get__(func.__self__) if inspect.ismethod(func) else form.target
        self.warp_source = form.target.func if form is not None and self.kernel is not None else self._warp_func

    @property
    def runs_warp(self) -> bool:
        """Whether the manager's mode asks for the hand-written form, or there is no other."""
        return self.has_warp and (self._term.manager.uses_warp or not self.has_torch)

    def try_each(self, compute: Callable[[bool], None]) -> None:
        """Call `compute(use_warp)` for each form that exists."""
        for use_warp, exists in ((False, self.has_torch), (True, self.has_warp)):
            if exists:
                compute(use_warp)

    def torch(self, *args: Any) -> Any:
        term = self._term
        if activity.current.trace is None:
            term.manager.sync_cfg(term)
        with activity.running(term.label, stream_name=term.stream_name), torch.no_grad():
            return self.func(*self._lead, *args, **(term.params if self._main else {}))

    def warp(self, **given: Any) -> Any:
        term = self._term
        with unfused(), activity.running(term.label, warp_first=True, stream_name=term.stream_name):
            broken_kernels.isolate(getattr(self.warp_source, "__module__", None) or "__main__")
            for code in term.codes.values() if term.refusal is None and not activity.current.trying else ():
                code.claim_tensors()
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

    def run(self, work: Callable[..., Any], mask: EnvMask | None = None) -> Any:
        """Run `work`, which calls `torch` and stores what it gives, as a kernel if the mode asks for one.

        With a mask it takes the envs' indices, and is skipped if there are none. The compiler keeps the first `work`
        that it is given, so that has to look up whatever can change.
        """
        term, code = self._term, self._code(work, mask is not None)
        if code is not None and term.manager.uses_warp and not activity.current.trying:
            with activity.running(term.label):
                if term.refusal is None and code.launch(mask and mask.warp):
                    return None
                if activity.current.capturing:
                    raise CaptureUnsafeError(str(term.refusal))
        tried = code is not None and activity.current.trying
        with unfused():
            ids = None if mask is None else mask.ids
            draws = code is not None and code.may_draw and term.refusal is None
            # In a trial, the trace alone finds the mistakes in the library's terms.
            skipped = (tried and term.is_library) or (ids is not None and (tried or not len(ids)))
            with OwnDraws(term.env.random, term.stream_name, term.env.num_envs, ids) if draws else nullcontext():
                result = None if skipped else work() if ids is None else work(ids)
        if code is not None and tried:
            code.refresh()
        return result

    def _code(self, work: Callable[..., Any], masked: bool) -> TermCode | None:
        term = self._term
        if self.compiles and self._name not in term.codes:
            source = Source(work, masked, () if term.is_library else (self.func,))
            term.codes = {**term.codes, self._name: TermCode(term, self._name, source)}
        return term.codes.get(self._name) if self.compiles else None

    def __call__(self) -> Any:
        return self.warp() if self.runs_warp else self.run(self.torch)

    def masked(self, mask: EnvMask, entries: LogEntries | None = None) -> dict[str, Any]:
        """Call it for some envs. Returns what is still to be logged of its result, which `entries` names."""

        def named(result: Any) -> dict[str, Any]:
            return {} if result is None or entries is None else entries(result)

        def work(env_ids: torch.Tensor) -> dict[str, Any]:
            term, trace = self._term, activity.current.trace
            if trace is not None:
                with term.env.log.traced() as written:
                    written |= named(self.torch(env_ids))
                term.codes[self._name].logged.store(trace, written, env_ids)
                return {}
            logged = named(self.torch(env_ids))
            term.env.log.take_declared(term.prefix)
            return logged

        return named(self.warp(env_mask=mask.warp)) if self.runs_warp else self.run(work, mask) or {}

    def compute(self, use_warp: bool | None = None) -> None:
        """Compute the term's value into its `out`."""
        if not (self.runs_warp if use_warp is None else use_warp):
            self.run(self._store_value)
        elif self.warp(out=self._term.out[0]) is not None:
            raise ConfigError(f"The {self._term.label} takes `out`, so it must write there and return nothing.")

    def _store_value(self) -> None:
        value, tensor = self.torch(), self._term.out[1]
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
