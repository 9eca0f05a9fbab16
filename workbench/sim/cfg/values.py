"""Checks on the kinds of value that several configs of a scene have. Each returns the value in a plain form."""

from typing import Any

import numpy as np

from workbench.utils import checks
from workbench.utils.errors import ConfigError


def color(name: str, value: Any) -> tuple[float, ...]:
    channels = checks.vector(name, value, 3)
    if not 0.0 <= min(channels) <= max(channels) <= 1.0:
        raise ConfigError(f"{name} must be red, green and blue from 0 to 1, got {value!r}.")
    return channels


def rotation(name: str, value: Any) -> np.ndarray:
    """A quaternion (x, y, z, w), scaled to the length 1."""
    quat = np.array(checks.vector(name, value, 4))
    if np.linalg.norm(quat) < 1e-6:
        raise ConfigError(f"{name} must be a quaternion (x, y, z, w) that is not zero.")
    return quat / np.linalg.norm(quat)


def grid_size(value: Any) -> list[float]:
    """The two edges of a sensor's grid. An edge of 0 gives a single row."""
    return [checks.number("size", edge, at_least=0.0) for edge in checks.vector("size", value, 2)]
