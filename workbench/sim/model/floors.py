"""A file's floor, which the scene's ground takes the place of."""

from dataclasses import dataclass
from typing import Any

import mujoco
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

    def admits(self, geom: Any) -> bool:
        """Whether the collision masks let a geom of the file's spec touch it."""
        return bool(geom.contype & self.material["conaffinity"] or geom.conaffinity & self.material["contype"])


def _pairs_with(model: Any, geom: int) -> list[int]:
    return np.flatnonzero((model.pair_geom1 == geom) | (model.pair_geom2 == geom)).tolist()


def is_static(model: Any) -> np.ndarray:
    """For each geom, whether it is fixed to the world, directly or through bodies without joints."""
    bodies = model.geom_bodyid
    return (model.body_weldid[bodies] == 0) & (model.body_mocapid[model.body_rootid[bodies]] < 0)


def find_floor(model: Any) -> Floor | None:
    """The first static plane that faces up."""
    if not (planes := np.flatnonzero(is_static(model) & (model.geom_type == GEOM.PLANE)).tolist()):
        return None
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    for geom in planes:
        if np.allclose(data.geom_xmat[geom, 2::3], (0.0, 0.0, 1.0), rtol=0.0, atol=1e-8):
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
            return Floor(model.geom(geom).name, float(data.geom_xpos[geom, 2]), material, pairs)
    return None


def remove_floor(spec: Any, floor: Floor) -> None:
    for pair in [pair for pair in spec.pairs if floor.name in (pair.geomname1, pair.geomname2)]:
        spec.delete(pair)
    spec.delete(spec.geom(floor.name))
