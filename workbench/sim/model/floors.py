"""A file's floor, which the scene's ground takes the place of."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.sim.model.enums import GEOM

_MATERIAL = ("contype", "conaffinity", "condim", "priority", "friction", "solref", "solimp", "margin", "gap")
_PAIR = ("friction", "solref", "solreffriction", "solimp", "margin", "gap", "adhesion")


@dataclass(frozen=True)
class Floor:
    name: str
    height: float
    # Attributes of a geom, by MjSpec's names.
    material: dict[str, Any]
    # The geoms that a <pair> joins to the floor, each with the attributes of that pair.
    pairs: list[tuple[str, dict[str, Any]]]


def _pairs_with(model: Any, geom: int) -> list[int]:
    return np.flatnonzero((model.pair_geom1 == geom) | (model.pair_geom2 == geom)).tolist()


def find_floor(model: Any) -> Floor | None:
    """The first plane of the world that faces up."""
    for geom in np.flatnonzero((model.geom_bodyid == 0) & (model.geom_type == GEOM.PLANE)).tolist():
        if np.abs(model.geom_quat[geom, 1:3]).max() < 1e-9:
            pairs = [
                (
                    model.geom(model.pair_geom1[pair] + model.pair_geom2[pair] - geom).name,
                    {"condim": int(model.pair_dim[pair])}
                    | {name: getattr(model, f"pair_{name}")[pair].tolist() for name in _PAIR},
                )
                for pair in _pairs_with(model, geom)
            ]
            material = {
                name: getattr(model, f"geom_{name}")[geom].tolist() for name in (*_MATERIAL, "adhesion", "surfacevel")
            }
            return Floor(model.geom(geom).name, float(model.geom_pos[geom, 2]), material, pairs)
    return None


def remove_floor(spec: Any, floor: Floor) -> None:
    for pair in [pair for pair in spec.pairs if floor.name in (pair.geomname1, pair.geomname2)]:
        spec.delete(pair)
    spec.delete(spec.geom(floor.name))
