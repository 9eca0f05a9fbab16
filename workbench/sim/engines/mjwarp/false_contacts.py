"""Corrects contacts with faces of the terrain that lie under the ground.

The terrain is made of boxes and prisms that stand side by side. A soft foot can sink in so far that one of them pushes
it sideways while its neighbour pushes back, and MuJoCo Warp then flings the robot away. So such a contact is turned
into the one with the surface above it. The same goes for a contact that is deeper than that surface allows.
"""

from typing import Any

import warp as wp

from workbench.sim.model.enums import GEOM
from workbench.sim.terrain.ground import Surface, ground_height, stairs_at

_SPHERE, _CAPSULE = GEOM.SPHERE, GEOM.CAPSULE
# A contact whose normal has a smaller upward part than this is one with a side or an underside.
_SIDEWAYS = 0.5
# A contact may be this much deeper than the ground at its position explains, since the ground is not flat [m].
_TOLERANCE = 0.015
# The distance over which the ground's slope is measured [m].
_BASE = 0.005


@wp.func
def _extent(kind: int, centre: wp.vec3, half: wp.vec3, direction: wp.vec3) -> float:
    """How far a shape reaches in a direction of its own frame. For most kinds, that of the box around it."""
    if kind == _SPHERE:
        return half[0]
    if kind == _CAPSULE:
        return half[0] + (half[2] - half[0]) * wp.abs(direction[2])
    return wp.dot(centre, direction) + wp.dot(half, wp.abs(direction))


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
) -> None:
    contact = wp.tid()
    if contact >= count[0]:
        return
    shape = wp.min(geoms[contact])
    if wp.max(geoms[contact]) < first_terrain_geom or shape < 0:
        return
    # A contact's normal points from its first shape to its second.
    sign = wp.where(geoms[contact][1] == shape, 1.0, -1.0)
    push = sign * contact_frames[contact][0]
    sideways = push[2] < _SIDEWAYS
    if distances[contact] > -_TOLERANCE and not sideways:
        return
    env = envs[contact]
    at = positions[contact] + frames[env]
    across = push * (wp.abs(distances[contact]) + _TOLERANCE)
    stairs = stairs_at(ground, at[0], at[1])
    before = stairs_at(ground, at[0] + across[0], at[1] + across[1])[0]
    if before != stairs[0] or stairs_at(ground, at[0] - across[0], at[1] - across[1])[0] != stairs[0]:
        return  # a riser, which is a true side
    height = ground_height(ground, at[0], at[1])
    normal = wp.vec3(0.0, 0.0, 1.0)
    if stairs[1] == 0.0:
        rise_x = ground_height(ground, at[0] + _BASE, at[1]) - height
        rise_y = ground_height(ground, at[0], at[1] + _BASE) - height
        normal = wp.normalize(wp.vec3(-rise_x, -rise_y, _BASE))
    on_ground = wp.vec3(positions[contact][0], positions[contact][1], height - frames[env][2])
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
    wp.launch(_correct, d.naconmax, [ground, first_terrain_geom, frames, *shapes, *contacts])
