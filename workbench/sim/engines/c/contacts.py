"""Sums of contact forces on the C engine, from MuJoCo's contact sensors."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import mujoco
import numpy as np
import warp as wp

from workbench.sim.composition import Composition
from workbench.sim.engines.engine import Setting
from workbench.sim.engines.touches import GROUND, Shapes
from workbench.sim.model.parts import Part
from workbench.sim.terrain.geoms import PLANE, TERRAIN

_OBJECT, _FIELD = mujoco.mjtObj, mujoco.mjtConDataField
_FORCE, _NORMAL = 1 << int(_FIELD.mjCONDATA_FORCE), 1 << int(_FIELD.mjCONDATA_NORMAL)
_STRONGEST, _NET = 2, 3
# The total force is exact. The part along the normals is summed over the strongest contacts, at most this many.
_MOST_SLOTS = 16
# What one side of a sensor matches: a geom, a body or a subtree, by its name.
_Side = tuple[Any, str]


@wp.func
def _vector(row: wp.array[wp.float64], at: int) -> wp.vec3:
    return wp.vec3(float(row[at]), float(row[at + 1]), float(row[at + 2]))


@wp.func
def sum_forces(sensed: wp.array[wp.float64], addresses: wp.array[wp.vec2i]) -> tuple[wp.vec3, wp.vec3]:
    """The total force and its normal part. The sensors give the force that is exerted, and this the one taken."""
    total = wp.vec3()
    normal = wp.vec3()
    for k in range(addresses.shape[0]):
        start, slots = addresses[k][0], addresses[k][1]
        if slots == 0:
            break
        total -= _vector(sensed, start)
        for slot in range(slots):
            at = start + 3 + 6 * slot
            if sensed[at] == wp.float64(0.0):
                break
            normal -= float(sensed[at]) * _vector(sensed, at + 3)
    return total, normal


def _sides(shapes: Shapes, parts: Mapping[str, Part]) -> list[_Side]:
    """The fewest subtrees, bodies and geoms that cover the shapes."""
    model, left, sides = parts[shapes.asset].model, set(shapes.geoms), list[_Side]()
    touching = parts[shapes.asset].colliders
    bodies = model.geom_bodyid[touching]
    roots = np.flatnonzero(model.body_parentid == 0)[1:].tolist()
    for kind, owners, candidates in (
        (_OBJECT.mjOBJ_XBODY, model.body_rootid[bodies], roots),
        (_OBJECT.mjOBJ_BODY, bodies, range(1, model.nbody)),
    ):
        for body in candidates:
            if (own := set(touching[owners == body].tolist())) and own <= left:
                sides.append((kind, f"{shapes.asset}/{model.body(body).name}"))
                left -= own
    return sides + [(_OBJECT.mjOBJ_GEOM, f"{shapes.asset}/{model.geom(geom).name}") for geom in sorted(left)]


def _pairs(model: Any, own: np.ndarray) -> np.ndarray:
    """Rows of two geoms, among which is every pair that can collide and that has a geom of the mask `own`."""
    kind, affinity = model.geom_contype, model.geom_conaffinity
    rows, others = np.nonzero((kind[own, None] & affinity) | (affinity[own, None] & kind))
    pairs = np.column_stack([np.flatnonzero(own)[rows], others])
    first, second = np.sort(model.geom_bodyid[pairs]).T
    apart = (first == second) | np.isin((first << 16) + second, model.exclude_signature)
    listed = np.column_stack([model.pair_geom1, model.pair_geom2])
    return np.vstack([pairs[~apart], listed[own[listed].any(axis=1)]])


def _slots(model: Any, side: _Side) -> int:
    """Room for all contacts that the side can have at once. Each step copies every slot, whether it is used or not."""
    owners = {_OBJECT.mjOBJ_XBODY: model.body_rootid[model.geom_bodyid], _OBJECT.mjOBJ_BODY: model.geom_bodyid}
    pairs = _pairs(model, owners.get(side[0], np.arange(model.ngeom)) == mujoco.mj_name2id(model, *side))
    most = sum(mujoco.mj_maxContact(model, *pair, has_margin=1) for pair in pairs[:_MOST_SLOTS])
    return _MOST_SLOTS if model.nflex or len(pairs) > _MOST_SLOTS else min(max(most, 1), _MOST_SLOTS)


def add_contact_sensors(scene: Composition, setting: Setting) -> list[list[Any]]:
    """For each touch, the sensors of total force to add up. Each is followed by one of the strongest contacts."""
    model = scene.compile() if setting.sensing.touches else None
    ground = (_OBJECT.mjOBJ_BODY, TERRAIN) if setting.terrain.tiles else (_OBJECT.mjOBJ_GEOM, PLANE)
    made: dict[tuple[_Side, _Side], Any] = {}
    found = []
    for touch in setting.sensing.touches:
        others = [(_OBJECT.mjOBJ_UNKNOWN, "")]
        if touch.other is not None:
            others = [ground] if touch.other == GROUND else _sides(touch.other, setting.parts)
        pairs = list(product(_sides(touch.own, setting.parts), others))
        for own, other in (pair for pair in pairs if pair not in made):
            for settings in ((_FORCE, _NET, 1), (_FORCE | _NORMAL, _STRONGEST, _slots(model, own))):
                sensor = scene.spec.add_sensor(type=mujoco.mjtSensor.mjSENS_CONTACT, objtype=own[0], objname=own[1])
                sensor.reftype, sensor.refname, sensor.intprm[:3] = *other, settings
                made.setdefault((own, other), sensor)
        found.append([made[pair] for pair in pairs])
    return found


def address_table(model: Any, sensors: list[list[Any]]) -> wp.array:
    """[touch, k]: where its sensors' data starts and how many slots they have, and then zeros."""
    table = np.zeros((len(sensors), max(map(len, sensors), default=0) + 1, 2), int)
    for row, own in zip(table, sensors, strict=True):
        for entry, sensor in zip(row, own, strict=False):
            entry[:] = model.sensor_adr[sensor.id], model.sensor_intprm[sensor.id + 1, 2]
    return wp.array(table, dtype=wp.vec2i)
