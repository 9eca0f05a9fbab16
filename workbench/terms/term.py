"""A term that can be run: its instance and its forms."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import warp as wp

from workbench.compiler.compiled import Outcome
from workbench.compiler.refusal import Refusal
from workbench.runtime import activity
from workbench.runtime.buffers.attributes import AttributeState
from workbench.runtime.buffers.masks import EnvMask
from workbench.terms.base import ModifierBase, Stateful
from workbench.terms.compiling.code import MOST_COMBINATIONS, MOST_SETTINGS, TermCode
from workbench.terms.compiling.settings import differ_in_numbers_only, fingerprint, library_encoders
from workbench.terms.environment import TermOwner
from workbench.terms.forms import Form, LogEntries, parameter_names
from workbench.terms.spec import Convention, TermSpec
from workbench.utils.config import field_names, frozen, same, thawed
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

    def pop(self, name: str, *default: Any) -> Any:
        self.read.add(name)
        return super().pop(name, *default)

    def setdefault(self, name: str, default: Any = None) -> Any:
        self.read.add(name)
        return super().setdefault(name, default)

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
            self._make_live_values()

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
        self.main = Form(self, convention.main, main, self.warp_first, main=convention.main == "__call__")
        self.forms = {convention.main: self.main}
        for name in (*convention.others, "reset") if self.instance is not None else ():
            method = getattr(self.instance, name)
            if not getattr(method, "does_nothing", False) and getattr(method, "__func__", None) is not Stateful.reset:
                names = parameter_names(method)
                warp_first = "env_mask" in names[:1] or (self.warp_first and "env_ids" not in names[:1])
                self.forms[name] = Form(self, name, method, warp_first)

    def _make_live_values(self) -> None:
        encoders = library_encoders(self._accepted, self.params) if self.is_library else {}
        for name, encode in (encoders | getattr(self.func, "__live_settings__", {})).items():
            if (key := self.key_of(name)) is not None and key not in self.live:
                self.live_value(key, encode)
        for key in self.scheduled.keys() - self.live.keys():
            if key.startswith("params."):
                self.live_value(key, fingerprint)

    @property
    def capture_obstacle(self) -> str | None:
        """Why this term or one of its modifiers cannot be captured, if there is a reason."""
        return next(filter(None, (term.own_obstacle for term in (self, *self.children))), None)

    @property
    def own_obstacle(self) -> str | None:
        for name, form in self.forms.items():
            if not form.capturable:
                return f"{self.label} is marked @warp_capturable(False)."
            if not (form.has_warp or form.compiles):
                return f"{self.label} has no Warp form" + ("." if form is self.main else f" of {name}.")
        return None if self.refusal is None else f"{self.label} stays in torch. {self.refusal}"

    @property
    def every_code(self) -> list[TermCode]:
        return [code for term in (self, *self.children) for code in term.codes.values()]

    @property
    def logged_keys(self) -> list[str]:
        return [key for code in self.codes.values() for key in code.logged.over_all]

    def takes_live(self, key: str, cfg: Any) -> bool:
        """Whether its compiled functions may take the setting's value in `cfg` as a new number. A trace has to tell."""
        name = key.removeprefix("params.")
        compiled = self.main.compiles and self.refusal is None and key not in self.baked | self.read_at_construction
        return compiled and key != name and differ_in_numbers_only(self.params.get(name), cfg.params.get(name, ...))

    def kernels(self, trace_again: bool = False) -> list[Outcome]:
        """Those of its compiled functions. They stay the same objects for as long as only numbers change."""
        for code in self.codes.values() if trace_again else ():
            code.forget()
        return [code.refresh() for code in self.codes.values()]

    def follow_schedules(self, wanted: dict[str, list[Any]]) -> None:
        """Prepare for the `wanted` values of its settings. Those that would need other kernels are left to the host."""

        def fits(key: str, value: Any) -> bool:
            known = self.manager.live_array(self, key) is not None or self.takes_live(key, self.with_value(key, value))
            outcomes = (
                (code.translate_with({})[0], code.translate_with({key: value})[0]) for code in self.codes.values()
            )
            return known and all(isinstance(now, Refusal) or now.is_like(then) for now, then in outcomes)

        fitting = [key for key, values in wanted.items() if self.codes and all(fits(key, value) for value in values)]
        while len(fitting) > MOST_SETTINGS or math.prod(1 + len(wanted[key]) for key in fitting) > MOST_COMBINATIONS:
            fitting.pop()
        scheduled = {key: wanted[key] for key in fitting}
        if not same(scheduled, self.scheduled):
            self.manager.sync_cfg(self)
            self.scheduled = scheduled
            self._make_live_values()
            self.commit()
            for code in self.codes.values():
                code.forget()

    @contextmanager
    def as_if(self, settings: dict[str, Any]) -> Iterator[None]:
        """Give the torch code these values of its settings, for a trace."""
        cfg, params, attributes = self.cfg, self.params, dict(getattr(self.instance, "__dict__", {}))
        try:
            for key, value in settings.items():
                self.sync_value(key, value)
            yield
        finally:
            self.cfg, self.params = cfg, params
            if self.instance is not None:
                vars(self.instance).update({name: attributes[name] for name in ("cfg", "_cfg") if name in attributes})
                self._instance_params.update(params)

    @property
    def resets(self) -> bool:
        return "reset" in self.forms or any(child.resets for child in self.children)

    def reset(self, mask: EnvMask, entries: LogEntries | None = dict) -> dict[str, Any]:
        """Reset the instance, and return what it wants logged. During a trial, only trace what can be compiled."""
        for child in self.children:
            child.reset(mask, None)
        form = self.forms.get("reset")
        return form.masked(mask, entries) if form is not None and (form.compiles or not activity.current.trying) else {}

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
