"""The base of all configs: keyword dataclasses that refuse misspelt fields and can be frozen."""

import dataclasses
import difflib
import inspect
import warnings
from collections.abc import Hashable, Iterable
from functools import partial, wraps
from numbers import Number
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, NoReturn, Self, TypeVar, cast, dataclass_transform, get_args, get_origin

import numpy as np

from workbench.utils.errors import ConfigError, UnknownNameError, WorkbenchWarning, unknown

T = TypeVar("T")
# Fields that tell of an import from `workbench` where `workbench.isaaclab` was meant.
_OF_ISAAC_LAB = ("prim_path", "spawn", "effort_limit_sim", "joint_effort_limit", "actuator_effort_limit")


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
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse_edit
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse_edit

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class Config:
    """Base class of configs. Subclasses are declared with `configclass`."""

    _frozen = False
    # Whether the instances of its subclasses take new attributes, as a group takes terms.
    _extensible = False
    _is_open = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._is_open = any(base._extensible for base in cls.__bases__ if issubclass(base, Config))

    def __new__(cls, *_args: Any, **kwargs: Any) -> Self:
        for name in kwargs:
            if name not in field_names(cls):
                error = unknown(f"field of {cls.__name__}", name, field_names(cls))
                if name in _OF_ISAAC_LAB and not cls.__module__.startswith("workbench.isaaclab"):
                    raise UnknownNameError(f"{error} The configs with Isaac Lab's fields are in workbench.isaaclab.")
                raise error
        return super().__new__(cls)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._frozen:
            _refuse_edit()
        if _is_new(self, name):
            if not self._is_open:
                raise unknown(f"field of {type(self).__name__}", name, field_names(type(self)))
            _warn_if_misspelt(type(self), _settings(self), name, value)
        object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        if self._frozen:
            _refuse_edit()
        object.__delattr__(self, name)

    def __post_init__(self) -> None:
        """Runs when the fields have been set. A subclass may change them in its own."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_frozen"}

    def replace(self, **changes: Any) -> Self:
        """An editable copy with some fields changed."""
        copy = thawed(self)
        for name, value in changes.items():
            setattr(copy, name, value)
        return copy

    def copy(self) -> Self:
        """An editable copy."""
        return thawed(self)

    def to_dict(self) -> dict[str, Any]:
        """The config as plain data, fit for JSON or YAML. Functions and classes become 'module:name'."""
        return to_plain(self)


def is_frozen(cfg: Config) -> bool:
    return cfg._frozen


def field_names(cls: type) -> Any:
    return getattr(cls, "__dataclass_fields__", {}).keys()


def is_holder(value: Any) -> bool:
    """Whether it is an instance of a `configclass` without a config as its base, such as a class of reward terms."""
    return getattr(type(value), "_is_holder", False)


def takes_attributes(cfg: Config) -> bool:
    """Whether its class is a subclass of one that may be extended, such as a scene or a group."""
    return cfg._is_open


def attributes(cfg: Any) -> dict[str, Any]:
    """The fields of a config or a holder, and then what was assigned to it since."""
    return {name: value for name, value in vars(cfg).items() if not name.startswith("_")}


def _is_new(cfg: Any, name: str) -> bool:
    return not (name in field_names(type(cfg)) or name.startswith("_") or name in vars(cfg) or hasattr(type(cfg), name))


def _settings(cfg: Any) -> list[str]:
    """The names that mean something to an env: terms, and a config's fields."""
    fields = field_names(type(cfg)) if isinstance(cfg, Config) else ()
    return [name for name, item in attributes(cfg).items() if name in fields or isinstance(item, Config)]


def _warn_if_misspelt(cls: type, known: Iterable[str], name: str, value: Any) -> None:
    """A new term may have any name. A plain value under nearly the name of another was most likely meant for that."""
    alike = [other for other in known if abs(len(other) - len(name)) <= 2]
    if not isinstance(value, Config) and (nearest := difflib.get_close_matches(name, alike, n=1, cutoff=0.8)):
        message = f"{cls.__name__} had no '{name}', so this only adds it. Did you mean '{nearest[0]}'?"
        warnings.warn(message, WorkbenchWarning, 3)


def _set_on_holder(self: Any, name: str, value: Any) -> None:
    if _is_new(self, name):
        _warn_if_misspelt(type(self), _settings(self), name, value)
    object.__setattr__(self, name, value)


def _replace_in_holder(self: Any, **changes: Any) -> Any:
    copy = _copy_field(self, False)
    for name, value in changes.items():
        if _is_new(copy, name):
            raise unknown(f"field of {type(self).__name__}", name, attributes(copy))
        setattr(copy, name, value)
    return copy


_OF_HOLDERS = {
    "_is_holder": True,
    "__post_init__": lambda self: None,
    "replace": _replace_in_holder,
    "copy": _replace_in_holder,
    "to_dict": lambda self: to_plain(self),
}


def _then_unshare(post_init: Any) -> Any:
    """What `__post_init__` assigns is often a module's constant, which a subclass then edits."""

    @wraps(post_init)
    def __post_init__(self: Any, *args: Any) -> None:
        post_init(self, *args)
        vars(self).update({name: _copy_field(value, False) for name, value in attributes(self).items()})

    return __post_init__


def is_data(name: str, value: Any) -> bool:
    return not (name.startswith("_") or callable(value) or hasattr(type(value), "__get__"))


@dataclass_transform(kw_only_default=True)
def configclass(cls: type[T]) -> type[T]:
    """Make `cls` a keyword-only dataclass whose dict, list and config defaults are copied per instance.

    An attribute is a field with or without an annotation. One that is `MISSING` has to be set before an env is built.
    """
    body, annotations = dict(vars(cls)), dict(inspect.get_annotations(cls))
    added = [name for name in body if name not in {*annotations, *field_names(cls)} and is_data(name, body[name])]
    annotations |= {name: Any for name in body if name in (*added, *field_names(cls)) and name not in annotations}
    for name in added:
        _warn_if_misspelt(cls, field_names(cls), name, body[name])
    if added:  # the order of a group's terms is that of its columns
        annotations = {name: annotations[name] for name in (*body, *annotations) if name in annotations}
    for name in annotations.keys() & body.keys():
        value, is_constant = body[name], "ClassVar" in str(annotations[name])
        if not is_constant and (value is dataclasses.MISSING or type(value).__hash__ is None or _is_nested(value)):
            setattr(cls, name, dataclasses.field(default_factory=partial(_copy_field, value, False)))
    if not issubclass(cls, Config):
        for name in (name for name in _OF_HOLDERS if not hasattr(cls, name) and name not in annotations):
            setattr(cls, name, _OF_HOLDERS[name])
        if cls.__setattr__ is object.__setattr__:
            cls.__setattr__ = _set_on_holder  # type: ignore[method-assign]
    if "__post_init__" in vars(cls):
        cls.__post_init__ = _then_unshare(vars(cls)["__post_init__"])  # type: ignore[attr-defined]
    cls.__annotations__ = annotations
    dataclasses.dataclass(kw_only=True)(cls)
    for name in (name for name in added if not isinstance(body[name], dataclasses.Field)):
        setattr(cls, name, body[name])  # it can still be read from the class
    return cls


def _is_nested(value: Any) -> bool:
    return isinstance(value, Config) or is_holder(value) or (type(value) is tuple and any(map(_is_nested, value)))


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
        vars(copy).update({name: _copy_field(item, freeze) for name, item in vars(value).items()}, _frozen=freeze)
        return copy
    if type(value) is dict or isinstance(value, FrozenDict):
        return (FrozenDict if freeze else dict)({key: _copy(item, freeze) for key, item in value.items()})
    if type(value) in (list, FrozenList):
        return (FrozenList if freeze else list)(_copy(item, freeze) for item in value)
    if type(value) is tuple:
        return tuple(_copy(item, freeze) for item in value)
    return value


def _copy_field(value: Any, freeze: bool) -> Any:
    """A holder is part of the config if it is a field. Among a term's parameters it is the user's own object."""
    if not is_holder(value):
        return _copy(value, freeze)
    copy = object.__new__(type(value))
    vars(copy).update({name: _copy_field(item, freeze) for name, item in vars(value).items()})
    return copy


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
    if is_holder(a):
        return type(a) is type(b) and same(attributes(a), attributes(b))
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
        return {name: to_plain(getattr(value, name)) for name in (*field_names(type(value)), *attributes(value))}
    if is_holder(value):
        return to_plain(attributes(value))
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
