"""A term's description: its config, its resolved parameters, and the device arrays that hold their live values."""

import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
import warp as wp

from workbench.compiler.refusal import Refusal
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import scalar_type
from workbench.runtime.rng import RandomStream
from workbench.terms.decorators import Encoder, WarpForm, warp_form_of
from workbench.terms.entity import SceneEntityCfg, resolve_all
from workbench.terms.environment import TermOwner
from workbench.utils.config import field_names, frozen, same, thawed
from workbench.utils.errors import ConfigError, unknown

_ABSENT = object()


@dataclass(frozen=True)
class Convention:
    """How a manager calls its terms. A `main` method with a parameter called `marker` is Warp-first."""

    marker: str = "out"
    main: str = "__call__"
    others: tuple[str, ...] = ()
    never_compiled: tuple[str, ...] = ()
    passes_env: bool = True
    # Positional arguments of the torch form, the env included, and how many more the Warp-first form has.
    positional: int = 1
    extra_in_warp: int = 1


class TermSpec:
    """Each setting of a term has a key: 'params.<name>', or the name of a field of its config."""

    def __init__(self, manager: TermOwner, name: str, cfg: Any, convention: Convention) -> None:
        self.manager, self.env, self.name, self.convention = manager, manager.env, name, convention
        self.label, self.prefix = f"{manager.name} term '{name}'", f"{manager.name}/{name}/"
        self.stream_name = self.prefix.rstrip("/")
        self.cfg: Any = cfg
        self.func = cfg.class_type if "class_type" in field_names(type(cfg)) else cfg.func
        self.instance: Any = None
        self.params: dict[str, Any] = {}
        # The settings that kernels read from device arrays, so that an edit needs no recapture.
        self.live: dict[str, tuple[Buffer, Encoder]] = {}
        # The settings that kernels take by value, so that an edit needs a recapture.
        self.baked: set[str] = set()
        # The settings that the instance may have copied when it was made, so that an edit needs a new instance.
        self.read_at_construction: set[str] = set()
        self.uses_log = False
        # Where its value goes, as a Warp array and as a tensor.
        self.out: Any = None
        # Its compiled functions, by their names.
        self.codes: dict[str, Any] = {}
        # The values that schedules will give its settings from inside the graph.
        self.scheduled: dict[str, list[Any]] = {}
        module = getattr(self.func, "__globals__", {}).get("__name__") or getattr(self.func, "__module__", None)
        self.is_library = str(module).startswith("workbench.")
        self._accepted: dict[str, inspect.Parameter] = {}
        self._warp_forms: dict[int, WarpForm | None] = {}

    def _resolve_params(self, main: Callable[..., Any], warp_first: bool) -> dict[str, Any]:
        if not isinstance(self.cfg.params, dict):
            raise ConfigError(f"Its params must be a dict, got {self.cfg.params!r}.")
        skip = self.convention.positional + self.convention.extra_in_warp * warp_first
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

    def warp_form_of(self, func: Any) -> WarpForm | None:
        """The form that `func` had when the term was made. A later `warp_form` on it is for a term made later."""
        return self._warp_forms.setdefault(id(getattr(func, "__func__", func)), warp_form_of(func))

    @property
    def rng(self) -> RandomStream:
        return self.env.random.stream(self.stream_name)

    @property
    def refusal(self) -> Refusal | None:
        """Why it stays in torch. If one of its methods does, all do, since they share its state."""
        return next((code.refusal for code in self.codes.values() if code.refusal is not None), None)

    def as_if(self, settings: dict[str, Any]) -> AbstractContextManager[None]:
        raise NotImplementedError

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
