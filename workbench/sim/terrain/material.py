"""How the scene's ground collides with each part."""

from collections.abc import Sequence
from typing import Any

from workbench.sim.cfg.terrain import TerrainCfg
from workbench.sim.model.parts import Part

_EVERY_BIT = 2**31 - 1
# With this bit, other assets touch a ground that has the collision mask of one asset's floor.
_GROUND_BIT = 2**30


def ground_material(parts: Sequence[Part], friction: float) -> tuple[dict[str, Any], list[str]]:
    """That of the first floor which the ground replaces, with its own sliding friction. Also says what else differs."""
    material, notes = dict(next((part.floor.material for part in parts if part.floor), {})), []
    material["friction"] = [friction, *material.get("friction", (0.0, 0.005, 0.0001))[1:]]
    if "contype" not in material:  # no file says which shapes touch the ground
        material |= {"contype": _EVERY_BIT, "conaffinity": _EVERY_BIT}
    elif len(parts) > 1:
        material["contype"] |= _GROUND_BIT
    lowest = min((int(each) for part in parts for each in part.model.geom_priority[part.colliders]), default=0)
    # With a higher priority, the ground would impose its default friction, which is that of ice.
    if material.setdefault("priority", 0) > lowest and friction == TerrainCfg.friction:
        material["priority"] = lowest
        notes.append(f"The ground's priority is lowered to {lowest}, so that the other shape's friction decides.")
    return material, notes


def let_touch_the_ground(spec: Any, part: Part, parts: Sequence[Part]) -> None:
    """Edit a copy of the part's spec, if the ground has the masks of another part's floor."""
    if next((each for each in parts if each.floor), part) is not part:
        for geom in spec.geoms:
            if part.floor.admits(geom) if part.floor else geom.contype or geom.conaffinity:
                geom.conaffinity |= _GROUND_BIT
