"""Fills a kernel's arguments by name, so that a term needs no launch code.

`_OWN_SOURCES` and `_SOURCES` list where a name is looked for, in order. docs/writing-terms.md has the same table.
"""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

import numpy as np
import torch
import warp as wp

from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import scalar_type
from workbench.terms.decorators import Encoder, WarpForm
from workbench.terms.spec import TermSpec
from workbench.utils import checks
from workbench.utils.errors import ConfigError, WorkbenchWarning, unknown

Getter = Callable[[], Any]
# A manager may pass these at a launch, and then they come first. Where it does not, they are names like any other.
_PASSED = ("out", "env_mask", "actions", "data")
_SELECTIONS = {
    "joint_ids": ("asset_cfg", "joint"),
    "body_ids": ("asset_cfg", "body"),
    "sensor_body_ids": ("sensor_cfg", "body"),
}
_SENSOR_DATA = re.compile(
    r"net_(normal_)?forces_w(_history)?|(current|last)_(air|contact)_time|ray_hits_w|pos_w|force|torque"
)
_FROM_ENV: dict[str, Callable[[TermSpec], Any]] = {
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


@dataclass(frozen=True)
class _Argument:
    term: TermSpec
    name: str
    # Its Warp type.
    kind: Any
    encoder: Encoder | None


def _checked(name: str, value: Any, scalar: Any) -> Any:
    """One number as a kernel's type holds it, without rounding or wrapping it."""
    if scalar in (float, wp.float16, wp.float32, wp.float64):
        return checks.number(name, value)
    if scalar in (bool, wp.bool):
        return checks.flag(name, value, or_number=True)
    sizes = np.iinfo(wp.dtype_to_numpy(wp.int32 if scalar is int else scalar))
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    return checks.integer(name, whole, at_least=sizes.min, at_most=sizes.max)


def _plain_numbers(dtype: Any, is_scalar: bool) -> Encoder:
    scalar, length = scalar_type(dtype), getattr(dtype, "_length_", 1)

    def encode(_term: TermSpec, name: str, value: Any) -> Any:
        if dtype == wp.vec2:
            return [checks.interval(name, value)]
        if length > 1:
            checks.vector(name, value, length)
            return [[_checked(name, item, scalar) for item in value]]
        items = [value] if is_scalar or not isinstance(value, list | tuple) else value
        return [_checked(name, item, scalar) for item in items]

    return encode


def _attribute(argument: _Argument) -> Getter | None:
    term, name = argument.term, argument.name
    # A class term caches its random stream as `rng`, in a form that no kernel takes.
    found = name != "rng" and name in getattr(term.instance, "__dict__", ())
    return (lambda: getattr(term.instance, name)) if found else None


def _setting(argument: _Argument) -> Getter | None:
    term, name, kind, encode = argument.term, argument.name, argument.kind, argument.encoder
    if (key := term.key_of(name)) is None:
        return None
    if not hasattr(kind, "ndim"):
        term.baked.add(key)
        value = term.value_of(key) if encode is None else encode(term, name, term.value_of(key))
        if kind in (float, wp.float32, int, wp.int32):
            value = _checked(name, value, kind)
        return lambda: value
    if encode is not None and kind.dtype in (wp.int32, wp.bool):
        # These are indices of things that can change, such as the termination terms, so each launch looks them up.
        term.baked.add(key)
        return lambda: term.env.buffers.constant(np.asarray(encode(term, name, term.value_of(key))), kind.dtype)
    buffer = term.live_value(key, encode or _plain_numbers(kind.dtype, term.is_scalar(name)), kind.dtype)
    return lambda: buffer


def _selection(argument: _Argument) -> Getter | None:
    parameter, kind = _SELECTIONS.get(argument.name, ("", ""))
    if not parameter or (entity := argument.term.entity(parameter)) is None:
        return None

    def ids() -> wp.array:
        if (array := getattr(entity, f"{kind}_ids_wp")) is None:
            raise ConfigError(f"'{entity.name}' has no {kind}s.")
        return array

    return ids


def _data(parameter: str, argument: _Argument) -> Getter | None:
    term, name = argument.term, argument.name
    if (entity := term.entity(parameter)) is None:
        left_out = parameter == "sensor_cfg" and parameter in term.params and _SENSOR_DATA.fullmatch(name)
        return (lambda: None) if left_out else None
    if parameter == "sensor_cfg" and entity.name == getattr(term.entity("asset_cfg"), "name", None):
        return None  # the same buffers have been found under asset_cfg
    data = term.env.scene[entity.name].data
    if (buffer := data.find(name)) is None:
        return None
    return partial(data.derive, name) if buffer.tier == 2 else lambda: buffer


def _command(argument: _Argument) -> Getter | None:
    term, name = argument.term, argument.name
    command = term.name if term.manager.name == "command" else term.params.get("command_name")
    return None if command is None or name != "command" else lambda: term.env.command_manager.published(command)


def _env(argument: _Argument) -> Getter | None:
    return partial(_FROM_ENV[argument.name], argument.term) if argument.name in _FROM_ENV else None


# The term's own names come first, in this order, and hide the others. Among the others a name has to be unique.
_OWN_SOURCES = {"an attribute of the term": _attribute, "a parameter of the term": _setting}
_SOURCES: dict[str, Callable[[_Argument], Getter | None]] = {
    "the selected indices": _selection,
    "a buffer of asset_cfg": partial(_data, "asset_cfg"),
    "a buffer of sensor_cfg": partial(_data, "sensor_cfg"),
    "the command": _command,
    "a value of the env": _env,
}


def _bind(kernel: wp.Kernel, argument: _Argument) -> Getter:
    term, name = argument.term, argument.name
    others = {source: getter for source, find in _SOURCES.items() if (getter := find(argument))}
    subject = f"The argument '{name}' of the kernel {kernel.key}"

    def ambiguous(*candidates: str) -> ConfigError:
        return ConfigError(f"{subject} is ambiguous: it could be {' or '.join(candidates)}. Rename or remove one.")

    # A parameter arrives as a number or a one-dimensional array, so its place in the order cannot settle this.
    if others and getattr(argument.kind, "ndim", 1) > 1 and term.key_of(name) and not _attribute(argument):
        raise ambiguous("a parameter of the term", *others)
    for source, find in _OWN_SOURCES.items():
        if getter := find(argument):
            if others:
                message = f"{subject}, in {term.label}, gets {source}, which hides {' and '.join(others)}."
                warnings.warn(f"{message} Give it another name to make that clear.", WorkbenchWarning, stacklevel=2)
            return getter
    if len(others) > 1:
        raise ambiguous(*others)
    if others:
        return next(iter(others.values()))
    return partial(_refuse, kernel, argument) if name in _PASSED else _refuse(kernel, argument)


def _refuse(kernel: wp.Kernel, argument: _Argument) -> NoReturn:
    term, asset = argument.term, argument.term.entity("asset_cfg")
    known = [*term.params, *_FROM_ENV, *(dir(term.env.scene[asset.name].data) if asset else ())]
    raise ConfigError(f"Nothing fits an argument of the kernel {kernel.key}. {unknown('name', argument.name, known)}")


class KernelLaunch:
    """A kernel bound to one term. A name with `_out` after it is the same array, which the kernel is taken to write."""

    def __init__(self, term: TermSpec, form: WarpForm) -> None:
        self._term, self._form, self._kernel = term, form, form.target
        self._names = [arg.label for arg in self._kernel.adj.args]
        self._types = [arg.type for arg in self._kernel.adj.args]
        # A parameter may itself be called something like time_out.
        self._sources = [name if term.key_of(name) else name.removesuffix("_out") for name in self._names]
        self._getters = [
            _bind(self._kernel, _Argument(term, name, kind, form.encoders.get(name)))
            for name, kind in zip(self._sources, self._types, strict=True)
        ]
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
