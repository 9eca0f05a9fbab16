"""A configured term: its resolved parameters, its instance, its forms and its live values."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import warp as wp

from workbench.managers.binding import KernelLaunch
from workbench.managers.entity import SceneEntityCfg, resolve_all
from workbench.managers.forms import Form, parameter_names
from workbench.managers.marks import Encoder, WarpForm, warp_form_of
from workbench.managers.term_base import ModifierBase, Stateful
from workbench.runtime import guard
from workbench.runtime.buffers import Buffer
from workbench.runtime.config import field_names, frozen, same, thawed
from workbench.runtime.errors import ConfigError, unknown
from workbench.runtime.held import HeldState
from workbench.runtime.masks import EnvMask, scalar_type
from workbench.runtime.rng import RandomStream

if TYPE_CHECKING:
    from workbench.envs.manager_based import ManagerBasedEnv
    from workbench.managers.base import Manager

_ABSENT = object()


@dataclass(frozen=True)
class Convention:
    """How a manager calls its terms. A `main` method with a parameter called `marker` is Warp-first."""

    marker: str = "out"
    main: str = "__call__"
    others: tuple[str, ...] = ()
    passes_env: bool = True
    # Positional arguments of the torch form, the env included, and how many more the Warp-first form has.
    positional: int = 1
    extra_in_warp: int = 1


class _Watched(dict[str, Any]):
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


class Term:
    """A setting of a term has a key: 'params.<name>', or the name of a field of its config."""

    env: ManagerBasedEnv
    prefix: str
    params: dict[str, Any]

    def __init__(
        self,
        manager: Manager,
        name: str,
        cfg: Any,
        convention: Convention | None = None,
        construct: tuple[Any, ...] = (),
    ) -> None:
        self.manager, self.env, self.name = manager, manager.env, name
        self.convention = convention or manager.convention
        self.label, self.prefix = f"{manager.name} term '{name}'", f"{manager.name}/{name}/"
        self.purpose = self.prefix.rstrip("/")
        self.func = cfg.class_type if "class_type" in field_names(type(cfg)) else cfg.func
        self.instance: Any = None
        # Keys that the instance may have copied when it was made; editing one makes it anew.
        self.read_at_construction: set[str] = set()
        self.shape: tuple[int, ...] | None = None
        self.children: list[Term] = []
        self._accepted: dict[str, inspect.Parameter] = {}
        self._construct = construct or (self.env,)
        self._warp_forms: dict[int, WarpForm | None] = {}
        self.configure(cfg)

    def configure(self, cfg: Any) -> None:
        """Take on `cfg`. The device keeps its old live values until `commit`."""
        self.cfg = frozen(cfg)
        self.live: dict[str, tuple[Buffer, Encoder]] = {}
        self.baked: set[str] = set()
        self.uses_log = False
        with guard.running(self.label):
            main = self._main_function()
            self.warp_first = self._is_warp_first(main)
            self.params = self._resolve_params(main) if "params" in field_names(type(cfg)) else {}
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

    def _resolve_params(self, main: Callable[..., Any]) -> dict[str, Any]:
        if not isinstance(self.cfg.params, dict):
            raise ConfigError(f"Its params must be a dict, got {self.cfg.params!r}.")
        skip = self.convention.positional + self.convention.extra_in_warp * self.warp_first
        every = list(inspect.signature(main).parameters.values())
        if len(every) < skip and not any(p.kind is p.VAR_POSITIONAL for p in every):
            raise ConfigError(f"Its function must take {skip} positional arguments, but takes {len(every)}.")
        self._accepted = {p.name: p for p in every[skip:] if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
        params = thawed(self.cfg.params)
        for name in params:
            if name not in self._accepted and not any(p.kind is p.VAR_KEYWORD for p in every):
                raise unknown("parameter", name, self._accepted)
        for name, parameter in self._accepted.items():
            if name not in params and parameter.default is parameter.empty:
                raise ConfigError(f"The parameter '{name}' is missing from its params.")
            params.setdefault(name, thawed(parameter.default))
            if self.is_scalar(name) and isinstance(params[name], str | list | tuple | dict):
                raise ConfigError(f"{name} must be a number, got {params[name]!r}.")
            if name in ("asset_cfg", "sensor_cfg") and not isinstance(params[name], SceneEntityCfg | None):
                raise ConfigError(f"{name} must be a SceneEntityCfg, got {params[name]!r}.")
        return resolve_all(params, self.env.scene)

    def _set_up_instance(self) -> None:
        if self.instance is None:
            self._construct_instance()
        self._show_instance()

    def _construct_instance(self) -> None:
        own, reads = thawed(self.cfg), self.env.timing_reads
        self._handed = _Watched(self.params)
        if "params" in field_names(type(own)):
            own.params = self._handed
        instance = self.func.__new__(self.func)
        instance._term = self
        with guard.running(self.label, self.warp_first, self.purpose):
            instance.__init__(own, *self._construct)
        self.instance = instance
        self.read_at_construction = {f"params.{name}" for name in self._handed.read}
        if self.env.timing_reads != reads:
            self.read_at_construction.add("timing")
        if "class_type" in field_names(type(own)) and not self.func.__init__.__module__.startswith("workbench."):
            self.read_at_construction |= field_names(type(own)) - {"resampling_time_range"}
        holder = self.env.buffers.holders[self.prefix] = HeldState(self.prefix, instance)
        holder.adopt(self.env.buffers)

    def _show_instance(self) -> None:
        cfg = self.cfg.replace(params=self.params) if "params" in field_names(type(self.cfg)) else self.cfg
        setattr(self.instance, "_cfg" if isinstance(self.instance, ModifierBase) else "cfg", frozen(cfg))
        self._handed.update(self.params)  # the instance may have kept the dict itself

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

    def warp_form_of(self, func: Any) -> WarpForm | None:
        """The form that `func` had when the term was made. A later `warp_form` on it is for a term made later."""
        return self._warp_forms.setdefault(id(getattr(func, "__func__", func)), warp_form_of(func))

    @property
    def obstacle(self) -> str | None:
        """Why this term cannot be captured, if it cannot."""
        for name, form in self.forms.items():
            if not form.has_warp:
                return f"{self.label} has no Warp form" + ("." if form is self.main else f" of {name}.")
            if not form.capturable or not getattr(self.func, "__warp_capturable__", True):
                return f"{self.label} is marked @warp_capturable(False)."
        return next((child.obstacle for child in self.children if child.obstacle), None)

    @property
    def rng(self) -> RandomStream:
        return self.env.random.stream(self.purpose)

    @property
    def resets(self) -> bool:
        return "reset" in self.forms or any(child.resets for child in self.children)

    def reset(self, mask: EnvMask) -> dict[str, Any]:
        """Reset the instance, and return what it wants logged."""
        for child in self.children:
            child.reset(mask)
        return (self.forms["reset"].masked(mask) if "reset" in self.forms else None) or {}

    def entity(self, name: str) -> SceneEntityCfg | None:
        return self.params.get(name) or getattr(self.instance, name, None)

    def is_scalar(self, name: str) -> bool:
        return name in self._accepted and self._accepted[name].annotation in (float, "float")

    def key_of(self, name: str) -> str | None:
        if name in self.params:
            return f"params.{name}"
        return name if name in field_names(type(self.cfg)) else None

    def value_of(self, key: str) -> Any:
        return self.params[key.removeprefix("params.")] if key.startswith("params.") else getattr(self.cfg, key)

    def with_value(self, key: str, value: Any) -> Any:
        """A copy of the config with one setting changed."""
        if key.startswith("params."):
            return self.cfg.replace(params={**thawed(self.cfg.params), key.removeprefix("params."): value})
        return self.cfg.replace(**{key: value})

    def copied_onto(self, cfg: Any, keys: set[str]) -> Any:
        """A frozen copy of `cfg` with this term's values for `keys`."""
        fields = {key: getattr(self.cfg, key) for key in keys if not key.startswith("params.")}
        if names := {key.removeprefix("params.") for key in keys - fields.keys()}:
            kept = {name: value for name, value in cfg.params.items() if name not in names}
            fields["params"] = kept | {name: value for name, value in self.cfg.params.items() if name in names}
        return frozen(cfg.replace(**fields))

    def note_value(self, key: str, value: Any) -> None:
        """Catch up on the host with a value that a schedule has put in force on the device."""
        self.cfg = frozen(self.with_value(key, value))
        if key.startswith("params."):
            self.params = {**self.params, key.removeprefix("params."): thawed(value)}
        if self.instance is not None:
            self._show_instance()

    def changes(self, cfg: Any) -> set[str]:
        """The keys in which `cfg` differs from the config in force."""
        if type(cfg) is not type(self.cfg) or not isinstance(getattr(cfg, "params", {}), dict):
            return {"func"}
        changed = {name for name in field_names(type(cfg)) if not same(getattr(cfg, name), getattr(self.cfg, name))}
        if "params" not in changed:
            return changed
        defaults = {name: parameter.default for name, parameter in self._accepted.items()}
        old, new = ({**defaults, **side.params} for side in (self.cfg, cfg))
        edited = {name for name in {**old, **new} if not same(old.get(name, _ABSENT), new.get(name, _ABSENT))}
        return changed - {"params"} | {f"params.{name}" for name in edited}

    def live_value(self, key: str, encode: Encoder, dtype: Any = wp.float32) -> Buffer:
        """The device array that holds a setting, so that graphs see edits to it."""
        values = np.asarray(encode(self, key.removeprefix("params."), self.value_of(key)))
        shape = values.shape[: values.ndim - len(getattr(dtype, "_shape_", ()))]
        buffers, name = self.env.buffers, self.prefix + key
        if name in buffers.entries and (buffers[name].array.shape, buffers[name].array.dtype) != (shape, dtype):
            del buffers.entries[name]
        about = {"role": "parameter", "shared": True, "open_limits": True}
        self.live[key] = buffers.allocate(name, shape, dtype, values, **about), encode
        return self.live[key][0]

    def encoded(self, key: str, value: Any) -> np.ndarray:
        buffer, encode = self.live[key]
        return np.asarray(
            encode(self, key.removeprefix("params."), value), wp.dtype_to_numpy(scalar_type(buffer.array.dtype))
        )

    def commit(self) -> None:
        """Write the live values to the device."""
        for key, (buffer, _) in self.live.items():
            buffer.assign(self.encoded(key, self.value_of(key)))
        if self.instance is not None:
            self._show_instance()
