"""Fills a kernel's arguments by name, so that a term needs no launch code."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import torch
import warp as wp

from workbench.managers.marks import Encoder, WarpForm
from workbench.runtime import checks
from workbench.runtime.buffers import Buffer
from workbench.runtime.errors import ConfigError, unknown
from workbench.runtime.masks import scalar_type

if TYPE_CHECKING:
    from workbench.managers.term import Term

Getter = Callable[[], Any]
# What a manager may pass at a launch. Where it does not, these are names like any other.
_GIVEN = ("out", "env_mask", "actions", "data")

_SENSOR_DATA = re.compile(
    r"net_(normal_)?forces_w(_history)?|(current|last)_(air|contact)_time|ray_hits_w|pos_w|force|torque"
)
_FROM_ENV: dict[str, Callable[[Term], Any]] = {
    "step_dt": lambda term: term.env.step_dt,
    "physics_dt": lambda term: term.env.physics_dt,
    "max_episode_length": lambda term: term.env.max_episode_length,
    "max_episode_length_s": lambda term: term.env.max_episode_length_s,
    "episode_length": lambda term: term.env.buffers["env/episode_length"],
    "step_count": lambda term: term.env.buffers["env/step_count"],
    "env_origins": lambda term: term.env.scene.terrain.env_origins,
    "action": lambda term: term.env.action_manager.action_wp(term.params.get("action_name")),
    "prev_action": lambda term: term.env.buffers["action/prev_action"],
    "terminated": lambda term: term.env.termination_manager.terminated_wp,
    "time_outs": lambda term: term.env.termination_manager.time_outs_wp,
    "term_dones": lambda term: term.env.termination_manager.term_dones_wp,
    "rng": lambda term: term.rng.warp,
    "log": lambda term: term.env.log.totals(term.prefix),
}


def _checked(name: str, value: Any, scalar: Any) -> Any:
    """One number as a kernel's type holds it, without rounding or wrapping it."""
    if scalar in (float, wp.float16, wp.float32, wp.float64):
        return checks.number(name, value)
    if scalar in (bool, wp.bool):
        if not isinstance(value, int | np.bool_) or value not in (0, 1):
            raise ConfigError(f"{name} must be True or False, got {value!r}.")
        return bool(value)
    sizes = np.iinfo(wp.dtype_to_numpy(wp.int32 if scalar is int else scalar))
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    return checks.integer(name, whole, at_least=sizes.min, at_most=sizes.max)


def _plain_numbers(dtype: Any, is_scalar: bool) -> Encoder:
    scalar, length = scalar_type(dtype), getattr(dtype, "_length_", 1)

    def encode(_term: Term, name: str, value: Any) -> Any:
        if dtype == wp.vec2:
            return [checks.interval(name, value)]
        if length > 1:
            checks.vector(name, value, length)
            return [[_checked(name, item, scalar) for item in value]]
        items = [value] if is_scalar or not isinstance(value, list | tuple) else value
        return [_checked(name, item, scalar) for item in items]

    return encode


class KernelLaunch:
    """A kernel bound to one term.

    An argument's name is looked up among: the term's attributes, its parameters, the selections and
    data of its `asset_cfg` and `sensor_cfg`, its command, the env, and the terrain. With `_out`
    after it, it is the same array, and the kernel is taken to write it.
    """

    def __init__(self, term: Term, form: WarpForm) -> None:
        self._term, self._form, self._kernel = term, form, form.target
        self._names = [arg.label for arg in self._kernel.adj.args]
        self._types = [arg.type for arg in self._kernel.adj.args]
        # A parameter may itself be called something like time_out.
        self._sources = [name if term.key_of(name) else name.removesuffix("_out") for name in self._names]
        self._getters = [self._bind(name, kind) for name, kind in zip(self._sources, self._types, strict=True)]
        if form.over is not None and form.over not in self._names:
            raise unknown("kernel argument", form.over, self._names)
        term.uses_log |= "log" in self._names

    def __call__(self, **given: Any) -> None:
        sources = [
            given[name] if name in given else get() for name, get in zip(self._sources, self._getters, strict=True)
        ]
        values = [self._as_argument(source, kind) for source, kind in zip(sources, self._types, strict=True)]
        dim = [self._term.env.num_envs]
        if self._form.over is not None:
            dim.append(values[self._names.index(self._form.over)].shape[-1])
        wp.launch(self._kernel, dim, values)
        for name, plain, source in zip(self._names, self._sources, sources, strict=True):
            if name != plain and isinstance(source, Buffer):
                source.written()

    @staticmethod
    def _as_argument(source: Any, kind: Any) -> Any:
        if isinstance(source, torch.Tensor):
            return wp.from_torch(source, dtype=kind.dtype)
        return source.array if isinstance(source, Buffer) else source

    def _bind(self, name: str, kind: Any) -> Getter:
        term = self._term
        if name != "rng" and name in getattr(term.instance, "__dict__", ()):
            return lambda: getattr(term.instance, name)
        if (key := term.key_of(name)) is not None:
            return self._bind_setting(name, key, kind)
        if getter := self._bind_entity(name) or self._bind_command(name):
            return getter
        if name in _FROM_ENV:
            return lambda: _FROM_ENV[name](term)
        if hasattr(term.env.scene.terrain, name):
            return lambda: getattr(term.env.scene.terrain, name)
        if _SENSOR_DATA.fullmatch(name) and term.params.get("sensor_cfg", ...) is None:
            return lambda: None  # the data of an optional sensor that was left out
        if name in _GIVEN:
            return partial(self._refuse, name)
        return self._refuse(name)

    def _refuse(self, name: str) -> NoReturn:
        term = self._term
        known = [
            *term.params,
            *_FROM_ENV,
            *(dir(term.env.scene[e.name].data) if (e := term.entity("asset_cfg")) else ()),
        ]
        raise ConfigError(f"Nothing fits an argument of the kernel {self._kernel.key}. {unknown('name', name, known)}")

    def _bind_setting(self, name: str, key: str, kind: Any) -> Getter:
        term, encode = self._term, self._form.encoders.get(name)
        if not hasattr(kind, "ndim"):
            term.baked.add(key)
            value = term.value_of(key) if encode is None else encode(term, name, term.value_of(key))
            if kind in (float, wp.float32, int, wp.int32):
                value = _checked(name, value, kind)
            return lambda: value
        if encode is not None and kind.dtype in (wp.int32, wp.bool):
            # Indices follow what they refer to, such as the termination terms, so they are looked up at each launch.
            term.baked.add(key)
            return lambda: term.env.buffers.constant(np.asarray(encode(term, name, term.value_of(key))), kind.dtype)
        buffer = term.live_value(key, encode or _plain_numbers(kind.dtype, term.is_scalar(name)), kind.dtype)
        return lambda: buffer

    def _bind_entity(self, name: str) -> Getter | None:
        term = self._term
        asset, sensor = term.entity("asset_cfg"), term.entity("sensor_cfg")
        selections = {"joint_ids": (asset, "joint"), "body_ids": (asset, "body"), "sensor_body_ids": (sensor, "body")}
        entity, kind = selections.get(name, (None, ""))
        if entity is not None:
            ids = getattr(entity, f"{kind}_ids_wp")
            if ids is None:
                raise ConfigError(f"'{entity.name}' has no {kind}s.")
            return lambda: ids
        for entity in (asset, sensor):
            data = None if entity is None else term.env.scene[entity.name].data
            if data is not None and (buffer := data.find(name)) is not None:
                return (lambda data=data: data.derive(name)) if buffer.tier == 2 else (lambda buffer=buffer: buffer)  # type: ignore[misc]
        return None

    def _bind_command(self, name: str) -> Getter | None:
        term = self._term
        command = term.name if term.manager.name == "command" else term.params.get("command_name")
        if command is None or not (name == "command" or name.startswith("command_")):
            return None
        if name == "command":
            return lambda: term.env.command_manager.published(command)
        return lambda: term.env.command_manager.kernel_argument(command, name.removeprefix("command_"))
