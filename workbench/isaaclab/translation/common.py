"""What the translations share."""

from typing import Any, TypeVar

from workbench.isaaclab.cfg.spawners import RigidBodyMaterialCfg
from workbench.isaaclab.translation.notes import Notes
from workbench.sim.cfg.terrain import TerrainCfg
from workbench.utils import checks
from workbench.utils.config import attributes, field_names
from workbench.utils.errors import ConfigError

T = TypeVar("T")
# MuJoCo has no friction of 0.
_LEAST_FRICTION = 1e-5


def recast(kind: type[T], cfg: Any, **changes: Any) -> T:
    """One of our configs, with the fields that `cfg` has under the same names."""
    shared = {name: value for name, value in attributes(cfg).items() if name in field_names(kind)}
    return kind(**shared | changes)


def first(*values: Any) -> Any:
    """The first that is not None."""
    return next((value for value in values if value is not None), None)


def or_zero(per_joint: Any) -> Any:
    """A dict of patterns gives 0 to the joints that it leaves out."""
    return {".*": 0.0} | per_joint if isinstance(per_joint, dict) else per_joint


def require(value: Any, kind: type[T], path: str) -> T:
    if not isinstance(value, kind):
        raise ConfigError(f"{path} must be a {kind.__name__}, got {value!r}.")
    return value


def merged(given: Any, kind: type[T], path: str) -> T:
    """Properties that are given as None, one config or a list of them. A later value wins."""
    parts = given if isinstance(given, list | tuple) else [] if given is None else [given]
    values = (attributes(require(part, kind, path)) for part in parts)
    return kind(**{name: value for each in values for name, value in each.items() if value is not None})


def friction_of(given: Any, path: str, notes: Notes, is_ground: bool = False) -> float:
    """A contact takes the larger of its two frictions. So a ground that multiplies by 1 gets next to none."""
    material = merged(given, RigidBodyMaterialCfg, path)
    friction = checks.number(f"{path}.static_friction", material.static_friction, at_least=0.0)
    if material.dynamic_friction not in (None, friction):
        notes.not_simulated(f"{path}.dynamic_friction", material.dynamic_friction, "The one friction is the static.")
    mode = material.friction_combine_mode
    if is_ground and mode == "multiply" and friction == 1.0:
        return TerrainCfg.friction
    if mode not in (None, "max"):
        notes.not_simulated(f"{path}.friction_combine_mode", mode, "A contact takes the larger of its two frictions.")
    return max(friction, _LEAST_FRICTION)
