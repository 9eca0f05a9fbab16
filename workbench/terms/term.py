"""A term that can be run: its instance and its forms."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import warp as wp

from workbench.runtime import activity
from workbench.runtime.buffers.attributes import AttributeState
from workbench.runtime.buffers.masks import EnvMask
from workbench.terms.base import ModifierBase, Stateful
from workbench.terms.binding import KernelLaunch
from workbench.terms.decorators import warp_form_of
from workbench.terms.environment import TermOwner
from workbench.terms.forms import Form, parameter_names
from workbench.terms.spec import Convention, TermSpec
from workbench.utils.config import field_names, frozen, thawed
from workbench.utils.errors import ConfigError


class _TrackedParams(dict[str, Any]):
    """Parameters that note which of them were read."""

    def __init__(self, params: dict[str, Any]) -> None:
        super().__init__(params)
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        self.read.add(name)
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        self.read.add(name)
        return super().get(name, default)

    def _read_all(self, view: Any) -> Any:
        self.read.update(super().keys())
        return view

    def __iter__(self) -> Any:
        return self._read_all(super().__iter__())

    def items(self) -> Any:
        return self._read_all(super().items())

    def values(self) -> Any:
        return self._read_all(super().values())


class Term(TermSpec):
    """A term that can be run: it has its instance, if it is a class, and a `Form` for each method."""

    def __init__(
        self, manager: TermOwner, name: str, cfg: Any, convention: Convention, construct: tuple[Any, ...] = ()
    ) -> None:
        super().__init__(manager, name, cfg, convention)
        self.shape: tuple[int, ...] | None = None
        self.children: list[Term] = []
        self._construct = construct or (self.env,)
        self.configure(cfg)

    def configure(self, cfg: Any) -> None:
        """Take on `cfg`. The device keeps its old live values until `commit`."""
        self.cfg = frozen(cfg)
        self.live, self.baked, self.uses_log = {}, set(), False
        with activity.running(self.label):
            main = self._main_function()
            self.warp_first = self._is_warp_first(main)
            self.params = self._resolve_params(main, self.warp_first) if "params" in field_names(type(cfg)) else {}
            if inspect.isclass(self.func):
                self._set_up_instance()
            self._bind_forms()

    def _main_function(self) -> Callable[..., Any]:
        if not callable(self.func):
            raise ConfigError(f"Its func must be a function or a class, got {self.func!r}.")
        if not inspect.isclass(self.func):
            return self.func
        if not issubclass(self.func, Stateful) or not any(self.convention.main in vars(c) for c in self.func.__mro__):
            raise ConfigError(
                f"{self.func.__name__} must derive from a term base class and define {self.convention.main}."
            )
        return getattr(self.func, self.convention.main).__get__(self.func)

    def _is_warp_first(self, main: Callable[..., Any]) -> bool:
        if self.convention.marker == "data":
            first = next(iter(inspect.signature(main).parameters.values()), None)
            return first is not None and (first.annotation is wp.array or "wp.array" in str(first.annotation))
        return self.convention.marker in parameter_names(main)[:2]

    def _set_up_instance(self) -> None:
        if self.instance is None:
            self._construct_instance()
        self._update_instance_cfg()

    def _construct_instance(self) -> None:
        own, reads = thawed(self.cfg), self.env.timing_reads
        self._instance_params = _TrackedParams(self.params)
        if "params" in field_names(type(own)):
            own.params = self._instance_params
        instance = self.func.__new__(self.func)
        instance._term = self
        with activity.running(self.label, self.warp_first, self.stream_name):
            instance.__init__(own, *self._construct)
        self.instance = instance
        self.read_at_construction = {f"params.{name}" for name in self._instance_params.read}
        if self.env.timing_reads != reads:
            self.read_at_construction.add("timing")
        if "class_type" in field_names(type(own)) and not self.func.__init__.__module__.startswith("workbench."):
            self.read_at_construction |= field_names(type(own)) - {"resampling_time_range"}
        holder = self.env.buffers.attribute_states[self.prefix] = AttributeState(self.prefix, instance)
        holder.register(self.env.buffers.entries)

    def _update_instance_cfg(self) -> None:
        cfg = self.cfg.replace(params=self.params) if "params" in field_names(type(self.cfg)) else self.cfg
        setattr(self.instance, "_cfg" if isinstance(self.instance, ModifierBase) else "cfg", frozen(cfg))
        self._instance_params.update(self.params)  # the instance may have kept the dict itself

    def _bind_forms(self) -> None:
        convention = self.convention
        main = self.func if self.instance is None else getattr(self.instance, convention.main)
        self.main = Form(self, main, self.warp_first, main=convention.main == "__call__")
        self.forms = {convention.main: self.main}
        for name in (*convention.others, "reset") if self.instance is not None else ():
            method = getattr(self.instance, name)
            if not getattr(method, "does_nothing", False) and getattr(method, "__func__", None) is not Stateful.reset:
                names = parameter_names(method)
                warp_first = "env_mask" in names[:1] or (self.warp_first and "env_ids" not in names[:1])
                self.forms[name] = Form(self, method, warp_first)
        # A method that overrides one of ours may still call it, and needs that one's live values.
        for base in self.func.__mro__[1:] if self.instance is not None else ():
            for name in self.forms.keys() & vars(base).keys():
                inherited = warp_form_of(vars(base)[name])
                if (
                    inherited
                    and inherited.encoders
                    and self.forms[name].kernel is None
                    and base.__module__.startswith("workbench.")
                ):
                    KernelLaunch(self, inherited)

    @property
    def capture_obstacle(self) -> str | None:
        """Why this term cannot be captured, if it cannot."""
        for name, form in self.forms.items():
            if not form.has_warp:
                return f"{self.label} has no Warp form" + ("." if form is self.main else f" of {name}.")
            if not form.capturable or not getattr(self.func, "__warp_capturable__", True):
                return f"{self.label} is marked @warp_capturable(False)."
        return next((child.capture_obstacle for child in self.children if child.capture_obstacle), None)

    @property
    def resets(self) -> bool:
        return "reset" in self.forms or any(child.resets for child in self.children)

    def reset(self, mask: EnvMask) -> dict[str, Any]:
        """Reset the instance, and return what it wants logged."""
        for child in self.children:
            child.reset(mask)
        return (self.forms["reset"].masked(mask) if "reset" in self.forms else None) or {}

    def sync_value(self, key: str, value: Any) -> None:
        """Update the config with a value that a schedule has already written on the device."""
        self.cfg = frozen(self.with_value(key, value))
        if key.startswith("params."):
            self.params = {**self.params, key.removeprefix("params."): thawed(value)}
        if self.instance is not None:
            self._update_instance_cfg()

    def commit(self) -> None:
        """Write the live values to the device."""
        for key, (buffer, _) in self.live.items():
            buffer.assign(self.encoded(key, self.value_of(key)))
        if self.instance is not None:
            self._update_instance_cfg()
