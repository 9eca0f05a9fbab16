"""MuJoCo's enumerations as plain integers. Its own members never equal the NumPy integers that a model holds."""

from types import SimpleNamespace
from typing import Any

import mujoco


def _members(kind: Any) -> SimpleNamespace:
    """By their names without the prefix, so that mjJNT_FREE is FREE."""
    return SimpleNamespace(**{name.partition("_")[2]: int(value) for name, value in kind.__members__.items()})


BIAS = _members(mujoco.mjtBias)
DYNAMICS = _members(mujoco.mjtDyn)
EQUALITY = _members(mujoco.mjtEq)
GAIN = _members(mujoco.mjtGain)
GEOM = _members(mujoco.mjtGeom)
JOINT = _members(mujoco.mjtJoint)
TRANSMISSION = _members(mujoco.mjtTrn)
WRAP = _members(mujoco.mjtWrap)
