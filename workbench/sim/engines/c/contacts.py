"""Sums of contact forces on the C engine, from MuJoCo's contact sensors."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import mujoco
import numpy as np
import warp as wp

from workbench.sim.engines.engine import Setting
from workbench.sim.engines.touches import GROUND, Shapes
from workbench.sim.model.parts import Part
from workbench.sim.model.structure import colliders
from workbench.sim.terrain.geoms import PLANE, TERRAIN

_OBJECT, _FIELD = mujoco.mjtObj, mujoco.mjtConDataField
_FORCE, _NORMAL = 1 << int(_FIELD.mjCONDATA_FORCE), 1 << int(_FIELD.mjCONDATA_NORMAL)
_STRONGEST, _NET = 2, 3
# The total force is exact. The part along the normals is summed over the strongest contacts, this many.
_SLOTS = 16
# What one side of a sensor matches: a geom, a body or a subtree, by its name.
_Side = tuple[Any, str]


@wp.func
def _vector(row: wp.array[wp.float64], at: int) -> wp.vec3:
    return wp.vec3(float(row[at]), float(row[at + 1]), float(row[at + 2]))


@wp.func
def sum_forces(sensed: wp.array[wp.float64], addresses: wp.array[int]) -> tuple[wp.vec3, wp.vec3]:
    """The total force and its normal part. The sensors give the force that is exerted, and this the one taken."""
    total = wp.vec3()
    normal = wp.vec3()
    for k in range(addresses.shape[0]):
        if addresses[k] < 0:
            break
        total -= _vector(sensed, addresses[k])
        for slot in range(_SLOTS):
            at = addresses[k] + 3 + 6 * slot
            if sensed[at] == wp.float64(0.0):
                break
            normal -= float(sensed[at]) * _vector(sensed, at + 3)
    return total, normal


def _sides(shapes: Shapes, parts: Mapping[str, Part]) -> list[_Side]:
    """The fewest subtrees, bodies and geoms that cover the shapes."""
    model, left, sides = parts[shapes.asset].model, set(shapes.geoms), list[_Side]()
    touching = colliders(model)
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


def add_contact_sensors(spec: Any, setting: Setting) -> list[list[Any]]:
    """For each touch, the sensors of total force to add up. Each is followed by one of the strongest contacts."""
    ground = (_OBJECT.mjOBJ_BODY, TERRAIN) if setting.terrain.tiles else (_OBJECT.mjOBJ_GEOM, PLANE)
    made: dict[tuple[_Side, _Side], Any] = {}
    found = []
    for touch in setting.sensing.touches:
        others = [(_OBJECT.mjOBJ_UNKNOWN, "")]
        if touch.other is not None:
            others = [ground] if touch.other == GROUND else _sides(touch.other, setting.parts)
        pairs = list(product(_sides(touch.own, setting.parts), others))
        for own, other in (pair for pair in pairs if pair not in made):
            for settings in ((_FORCE, _NET, 1), (_FORCE | _NORMAL, _STRONGEST, _SLOTS)):
                sensor = spec.add_sensor(type=mujoco.mjtSensor.mjSENS_CONTACT, objtype=own[0], objname=own[1])
                sensor.reftype, sensor.refname, sensor.intprm[:3] = *other, settings
                made.setdefault((own, other), sensor)
        found.append([made[pair] for pair in pairs])
    return found


def address_table(model: Any, sensors: list[list[Any]]) -> wp.array:
    """[touch, k]: where its sensors' data starts, and then -1."""
    table = np.full((len(sensors), max(map(len, sensors), default=0) + 1), -1)
    for row, own in zip(table, sensors, strict=True):
        row[: len(own)] = [model.sensor_adr[sensor.id] for sensor in own]
    return wp.array(table, dtype=int)
