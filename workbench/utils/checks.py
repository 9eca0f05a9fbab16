"""Checks on numbers and flags that users supply. Each returns the value in its plain Python type."""

import math
from collections.abc import Set
from numbers import Integral, Real
from typing import Any, cast

import numpy as np

from workbench.utils.errors import ConfigError

FLOAT32_MAX = 3.4028234e38
INT32_MAX = 2**31 - 1


def number(name: str, value: Any, *, above: float | None = None, at_least: float | None = None) -> float:
    """A real number that stays finite as a float32."""
    if isinstance(value, bool) or not isinstance(value, Real) or not abs(cast(float, value)) <= FLOAT32_MAX:
        too_large = isinstance(value, Real) and FLOAT32_MAX < abs(cast(float, value)) < math.inf
        raise ConfigError(f"{name} must be a finite number{' within ±3.4e38' * too_large}, got {value!r}.")
    if above is not None and not float(value) > above:
        raise ConfigError(f"{name} must be above {above:g}, got {value!r}.")
    if at_least is not None and float(value) < at_least:
        raise ConfigError(f"{name} must be at least {at_least:g}, got {value!r}.")
    return float(value)


def integer(name: str, value: Any, at_least: int = 0, at_most: int = INT32_MAX) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < at_least:
        raise ConfigError(f"{name} must be a whole number of at least {at_least}, got {value!r}.")
    if int(value) > at_most:
        raise ConfigError(f"{name} must be at most {at_most}, got {value!r}.")
    return int(value)


def flag(name: str, value: Any, *, or_number: bool = False) -> bool:
    """True or False, and with `or_number` also 1 or 0. A text such as 'false' would otherwise count as true."""
    if not isinstance(value, bool | np.bool_) and not (or_number and isinstance(value, Real) and value in (0, 1)):
        raise ConfigError(f"{name} must be True or False, got {value!r}.")
    return bool(value)


def vector(name: str, value: Any, length: int) -> tuple[float, ...]:
    has_length = hasattr(value, "__len__") and getattr(value, "ndim", None) != 0
    if isinstance(value, str | dict | Set) or not has_length or len(value) != length:
        raise ConfigError(f"{name} must hold {length} numbers, got {value!r}.")
    return tuple(number(name, element) for element in value)


def interval(name: str, value: Any, *, at_least: float | None = None) -> tuple[float, float]:
    """A finite (low, high) pair in order."""
    low, high = vector(name, value, 2)
    number(name, low, at_least=at_least)
    if low > high:
        raise ConfigError(f"{name} must be (low, high) with low <= high, got {value!r}.")
    return low, high


def bounds(name: str, value: Any) -> tuple[float, float]:
    """An `interval` whose ends may be open: None or infinite."""
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise ConfigError(f"{name} must be (low, high), got {value!r}.")
    low = -FLOAT32_MAX if value[0] in (None, -math.inf) else value[0]
    high = FLOAT32_MAX if value[1] in (None, math.inf) else value[1]
    low, high = interval(name, (low, high))
    return (-math.inf if low == -FLOAT32_MAX else low), (math.inf if high == FLOAT32_MAX else high)
