"""Corrects contacts with faces of the terrain that lie under the ground.

The terrain is made of boxes and prisms that stand side by side. A soft foot can sink in so far that one of them pushes
it sideways while its neighbour pushes back, and MuJoCo Warp then flings the robot away. So such a contact is turned
into the one with the surface above it. The same goes for a contact that is deeper than that surface allows.

It also softens contacts that are all but rigid. A shape has up to four with a height field, and in float32 their
stiffness can swamp the robot's inertia, so that the solver gives NaN (issue 1415 of MuJoCo Warp).
"""

from typing import Any

import warp as wp

from workbench.sim.engines.mjwarp.internals import vec5
from workbench.sim.model.enums import GEOM
from workbench.sim.terrain.surface import Surface, ground_height, slope_and_height

_SPHERE, _CAPSULE, _BOX = GEOM.SPHERE, GEOM.CAPSULE, GEOM.BOX
# A contact whose normal has a smaller upward part than this is one with a side or an underside.
_SIDEWAYS = 0.5
# A contact may be this much deeper than the ground at its position explains, since the ground is not flat [m].
_TOLERANCE = 0.015
# How far to either side of a face the ground is looked at [m].
_BESIDE = 0.002
# From this share of the width in a contact's `solimp` on, its impedance is no more than `_HARDEST`.
_DEEP, _HARDEST = 0.9, 0.99


@wp.func
def _extent(kind: int, centre: wp.vec3, half: wp.vec3, direction: wp.vec3) -> float:
    """How far a shape reaches in a direction of its own frame. For most kinds, that of the box around it."""
    if kind == _SPHERE:
        return half[0]
    if kind == _CAPSULE:
        return half[0] + (half[2] - half[0]) * wp.abs(direction[2])
    return wp.dot(centre, direction) + wp.dot(half, wp.abs(direction))


@wp.func
def _clamped(point: wp.vec3, centre: wp.vec3, half: wp.vec3, margin: float) -> wp.vec3:
    return wp.min(wp.max(point, centre - half - wp.vec3(margin)), centre + half + wp.vec3(margin))


@wp.kernel
def _correct(
    ground: Surface,
    first_terrain_geom: int,
    frames: wp.array[wp.vec3],
    geom_type: wp.array[int],
    geom_aabb: wp.array3d[wp.vec3],
    geom_xpos: wp.array2d[wp.vec3],
    geom_xquat: wp.array2d[wp.quat],
    count: wp.array[int],
    envs: wp.array[int],
    geoms: wp.array[wp.vec2i],
    positions: wp.array[wp.vec3],
    distances: wp.array[float],
    contact_frames: wp.array[wp.mat33],
    impedances: wp.array[vec5],
) -> None:
    contact = wp.tid()
    if contact >= count[0]:
        return
    shape = wp.min(geoms[contact])
    if wp.max(geoms[contact]) < first_terrain_geom or shape < 0:
        return
    solimp = impedances[contact]
    if -distances[contact] > _DEEP * solimp[2]:
        solimp[0] = wp.min(solimp[0], _HARDEST)
        solimp[1] = wp.min(solimp[1], _HARDEST)
        impedances[contact] = solimp
    # A contact's normal points from its first shape to its second.
    sign = wp.where(geoms[contact][1] == shape, 1.0, -1.0)
    push = sign * contact_frames[contact][0]
    sideways = push[2] < _SIDEWAYS
    if distances[contact] > -_TOLERANCE and not sideways:
        return
    env = envs[contact]
    piece, at = wp.max(geoms[contact]), positions[contact] + frames[env]
    centre, half = geom_xpos[env, piece] + geom_aabb[env, piece, 0] + frames[env], geom_aabb[env, piece, 1]
    is_box = geom_type[piece] == _BOX
    if is_box and geom_xpos[env, shape][2] + frames[env][2] < centre[2] - half[2]:
        return  # the shape is under a box that floats
    top = wp.vec3(0.0, 0.0, centre[2] + half[2])
    if not is_box:
        inside = _clamped(at, centre, half, -_BESIDE)
        top = slope_and_height(ground, inside[0], inside[1])
    if sideways:
        out = wp.normalize(wp.vec3(push[0], push[1], 0.0)) * (wp.abs(distances[contact]) + _TOLERANCE)
        beside = _clamped(at + out, centre, half, _BESIDE)
        if wp.abs(beside[0] - centre[0]) > half[0] or wp.abs(beside[1] - centre[1]) > half[1]:
            below = ground_height(ground, beside[0], beside[1])
            if top[2] - below > _TOLERANCE or (top[2] - below > _BESIDE and at[2] > below):
                return  # the ground drops there, so this side is a true one
    normal = wp.normalize(wp.vec3(-top[0], -top[1], 1.0))
    on_ground = positions[contact] + normal * normal[2] * (top[2] - at[2])
    stored = geom_xquat[env, shape]  # with w first
    down = wp.quat_rotate_inv(wp.quat(stored[1], stored[2], stored[3], stored[0]), -normal)
    extent = _extent(geom_type[shape], geom_aabb[env, shape, 0], geom_aabb[env, shape, 1], down)
    # Moving the shape this far along the normal would free it, so no true contact here is deeper.
    distance = wp.dot(geom_xpos[env, shape] - on_ground, normal) - extent
    if sideways or distances[contact] < distance - _TOLERANCE:
        tangent = wp.normalize(wp.cross(normal, wp.vec3(1.0, 0.0, 0.0)))
        distances[contact] = wp.max(distance, distances[contact])
        positions[contact] = on_ground + 0.5 * distances[contact] * normal
        contact_frames[contact] = wp.matrix_from_rows(sign * normal, tangent, wp.cross(sign * normal, tangent))


def correct_contacts(m: Any, d: Any, ground: Surface, first_terrain_geom: int, frames: wp.array) -> None:
    shapes = [m.geom_type, m.geom_aabb, d.geom_xpos, d.geom_xquat]
    contacts = [d.nacon, d.contact.worldid, d.contact.geom, d.contact.pos, d.contact.dist, d.contact.frame]
    wp.launch(_correct, d.naconmax, [ground, first_terrain_geom, frames, *shapes, *contacts, d.contact.solimp])
