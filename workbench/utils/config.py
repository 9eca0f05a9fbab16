"""The base of all configs: keyword dataclasses that refuse misspelt fields and can be frozen."""

import dataclasses
import inspect
from collections.abc import Hashable
from functools import partial
from numbers import Number
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, NoReturn, Self, TypeVar, cast, dataclass_transform, get_args, get_origin

import numpy as np

from workbench.utils.errors import ConfigError, unknown

T = TypeVar("T")


def _refuse_edit(*_args: Any, **_kwargs: Any) -> NoReturn:
    raise ConfigError(
        "The config of a built env is read-only, because an edit here would never reach the graph. "
        "Change a term with its manager's get_term_cfg and set_term_cfg; "
        "env.decimation and env.max_episode_length_s can be assigned."
    )


class FrozenDict(dict[Any, Any]):
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse_edit

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class FrozenList(list[Any]):
    __setitem__ = __delitem__ = __iadd__ = append = clear = extend = insert = pop = remove = _refuse_edit

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class Config:
    """Base class of configs. Subclasses are declared with `configclass`."""

    _frozen = False

    def __new__(cls, *_args: Any, **kwargs: Any) -> Self:
        for name in kwargs:
            if name not in field_names(cls):
                raise unknown(f"field of {cls.__name__}", name, field_names(cls))
        return super().__new__(cls)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._frozen:
            _refuse_edit()
        if name not in field_names(type(self)) and not name.startswith("_") and not hasattr(type(self), name):
            raise unknown(f"field of {type(self).__name__}", name, field_names(type(self)))
        object.__setattr__(self, name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_frozen"}

    def replace(self, **changes: Any) -> Self:
        """An editable copy with some fields changed."""
        copy = thawed(self)
        for name, value in changes.items():
            setattr(copy, name, value)
        return copy

    def to_dict(self) -> dict[str, Any]:
        """The config as plain data, fit for JSON or YAML. Functions and classes become 'module:name'."""
        return to_plain(self)


def is_frozen(cfg: Config) -> bool:
    return cfg._frozen


def field_names(cls: type) -> Any:
    return getattr(cls, "__dataclass_fields__", {}).keys()


@dataclass_transform(kw_only_default=True)
def configclass(cls: type[T]) -> type[T]:
    """Make `cls` a keyword-only dataclass whose dict, list and config defaults are copied per instance."""
    annotations = dict(inspect.get_annotations(cls))
    for name, value in list(vars(cls).items()):
        if name in field_names(cls) and name not in annotations:
            annotations[name] = Any
        if name in annotations and isinstance(value, dict | list | Config):
            setattr(cls, name, dataclasses.field(default_factory=partial(thawed, value)))
    cls.__annotations__ = annotations
    return dataclasses.dataclass(kw_only=True)(cls)


def check_structure(cfg: Config, path: str) -> None:
    """Raise if a field that is declared as a dict or a config, here or further down, holds something else."""
    for field in dataclasses.fields(cast(Any, cfg)):
        value, where = getattr(cfg, field.name), f"{path}.{field.name}"
        kinds: Any = get_args(field.type) if isinstance(field.type, UnionType) else (field.type,)
        kinds = tuple(get_origin(kind) or kind for kind in kinds)
        nested = all(isinstance(kind, type) and issubclass(kind, dict | Config | NoneType) for kind in kinds)
        if nested and not isinstance(value, kinds):
            raise ConfigError(f"{where} must be a {kinds[0].__qualname__}, got {value!r}.")
        for key, item in value.items() if isinstance(value, dict) else [(None, value)]:
            if isinstance(item, Config):
                check_structure(item, where if key is None else f"{where}[{key!r}]")


def _copy(value: Any, freeze: bool) -> Any:
    # Not deepcopy: functions, tensors and users' objects inside a config keep their identity.
    if isinstance(value, Config):
        copy = object.__new__(type(value))
        vars(copy).update({name: _copy(item, freeze) for name, item in vars(value).items()}, _frozen=freeze)
        return copy
    if type(value) is dict or isinstance(value, FrozenDict):
        return (FrozenDict if freeze else dict)({key: _copy(item, freeze) for key, item in value.items()})
    if type(value) in (list, FrozenList):
        return (FrozenList if freeze else list)(_copy(item, freeze) for item in value)
    if type(value) is tuple:
        return tuple(_copy(item, freeze) for item in value)
    return value


def thawed(value: T) -> T:
    """An editable copy of nested configs, dicts and lists."""
    return _copy(value, False)


def frozen(value: T) -> T:
    """A read-only copy of nested configs, dicts and lists."""
    return _copy(value, True)


def frozen_with(cfg: T, **fields: Any) -> T:
    """A frozen config with some fields replaced by frozen values. It shares the rest, so it costs next to nothing."""
    copy = object.__new__(type(cfg))
    vars(copy).update(vars(cfg), **fields)
    return copy


def same(a: Any, b: Any) -> bool:
    """Whether two config values mean the same. Tensors and other objects compare by identity."""
    if a is b:
        return True
    if isinstance(a, Config):
        return type(a) is type(b) and all(same(getattr(a, name), getattr(b, name)) for name in field_names(type(a)))
    if isinstance(a, dict) and isinstance(b, dict):
        return list(a) == list(b) and all(same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(same, a, b))
    if dataclasses.is_dataclass(a) and isinstance(a, Hashable):
        return bool(a == b)
    plain = (Number, str, slice, Path, np.generic)
    return isinstance(a, plain) and isinstance(b, plain) and bool(a == b)


def to_plain(value: Any) -> Any:
    """A config as dicts, lists, numbers and strings. Functions and classes become 'module:name'."""
    if isinstance(value, Config):
        return {name: to_plain(getattr(value, name)) for name in field_names(type(value))}
    if isinstance(value, dict):
        return {str(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return value.tolist()
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, slice) and value == slice(None):
        return None
    if callable(value) and hasattr(value, "__qualname__"):
        return f"{value.__module__}:{value.__qualname__}"
    return str(value)
