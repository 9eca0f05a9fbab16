"""The settings of a compiled term that have a copy on the device, where a schedule can change them."""

import inspect
import math
import zlib
from collections.abc import Mapping
from numbers import Real
from typing import Any

from workbench.terms.decorators import Encoder
from workbench.terms.entity import SceneEntityCfg
from workbench.utils import checks
from workbench.utils.errors import ConfigError

_BY_ANNOTATION: dict[Any, Encoder] = {
    float: lambda _term, name, value: [checks.number(name, value)],
    int: lambda _term, name, value: [checks.number(name, value)],
    tuple[float, float]: lambda _term, name, value: [checks.interval(name, value)],
    tuple[float, float, float]: lambda _term, name, value: [checks.vector(name, value, 3)],
}


def library_encoders(parameters: Mapping[str, inspect.Parameter], params: Mapping[str, Any]) -> dict[str, Encoder]:
    """The library's parameters are checked by their annotations."""
    for name, parameter in parameters.items():
        if parameter.annotation is SceneEntityCfg and params[name] is None:
            raise ConfigError(f"{name} must be a SceneEntityCfg, got None.")
        if parameter.annotation is bool:
            checks.flag(name, params[name], or_number=True)
    return {name: _BY_ANNOTATION[p.annotation] for name, p in parameters.items() if p.annotation in _BY_ANNOTATION}


def _numbers(value: Any) -> list[Any]:
    if isinstance(value, dict | list | tuple):
        return [x for item in (value.values() if isinstance(value, dict) else value) for x in _numbers(item)]
    return [value] if isinstance(value, Real) else []


def fingerprint(_term: Any, _name: str, value: Any) -> list[float]:
    """For any other setting: its first number, which the schedule logs, and a hash that tells it from others."""
    first = float(next(iter(_numbers(value)), 0.0))
    return [0.0 if math.isnan(first) else first, zlib.crc32(repr(value).encode()) % 2**24]


def differ_in_numbers_only(old: Any, new: Any) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return all(differ_in_numbers_only(old.get(key, item), item) for key, item in new.items())
    if isinstance(old, list | tuple) and isinstance(new, list | tuple):
        return len(old) == len(new) and all(map(differ_in_numbers_only, old, new))
    return old is new or all(isinstance(value, Real) and not isinstance(value, bool) for value in (old, new))
