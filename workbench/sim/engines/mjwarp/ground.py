"""Moves the terrain's windows along with the robots. `terrain/windows.py` says what they are."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import warp as wp

from workbench.sim.engines.mjwarp.false_contacts import correct_contacts
from workbench.sim.terrain.geoms import PARKED, field_origin
from workbench.sim.terrain.ground import Terrain
from workbench.sim.terrain.tiles import Tiles
from workbench.sim.terrain.windows import Window

# The fields of the model that each env needs for itself.
FIELDS = ("geom_size", "geom_aabb", "geom_rbound", "geom_dataid")
_PARKED = wp.vec3(*PARKED)
# A box is cut off this far beyond the robot's reach, since small shapes collide more precisely [m].
_OVERHANG = 0.5


@wp.struct
class _Shapes:
    # [box, 2]: the lowest and the highest corner.
    boxes: wp.array2d[wp.vec3]
    field_origins: wp.array[wp.vec3]
    first_field: int
    # For each of the model's height fields: half edges along x and y, height, and depth.
    field_sizes: wp.array[wp.vec4]
    half: wp.vec2


@wp.struct
class _Window:
    body: int
    first_geom: int
    reach: float
    cell: float
    boxes: wp.array3d[int]
    fields: wp.array3d[int]


@wp.kernel
def _place(
    shapes: _Shapes,
    window: _Window,
    frames: wp.array[wp.vec3],
    body_pos: wp.array2d[wp.vec3],
    geom_pos: wp.array2d[wp.vec3],
    geom_size: wp.array2d[wp.vec3],
    geom_aabb: wp.array3d[wp.vec3],
    geom_rbound: wp.array2d[float],
    geom_dataid: wp.array2d[int],
) -> None:
    env, slot = wp.tid()
    geom = window.first_geom + slot
    near = body_pos[env, window.body]
    i = wp.clamp(int((near[0] + frames[env][0] + shapes.half[0]) / window.cell), 0, window.boxes.shape[0] - 1)
    j = wp.clamp(int((near[1] + frames[env][1] + shapes.half[1]) / window.cell), 0, window.boxes.shape[1] - 1)
    position = _PARKED
    if slot < window.boxes.shape[2]:
        box = window.boxes[i, j, slot]
        if box >= 0:
            extent = wp.vec3(window.reach + _OVERHANG)
            low = wp.max(shapes.boxes[box, 0] - frames[env], near - extent)
            high = wp.min(shapes.boxes[box, 1] - frames[env], near + extent)
            size = 0.5 * (high - low)
            if wp.min(size) > 1e-3:
                position = 0.5 * (low + high)
                geom_size[env, geom] = size
                geom_aabb[env, geom, 1] = size
                geom_rbound[env, geom] = wp.length(size)
    else:
        field = window.fields[i, j, slot - window.boxes.shape[2]]
        if field >= 0:
            position = shapes.field_origins[field] - frames[env]
            edges = shapes.field_sizes[shapes.first_field + field]
            geom_dataid[env, geom] = shapes.first_field + field
            geom_size[env, geom] = wp.vec3(edges[0], edges[1], 0.25 * edges[2] + 0.5 * edges[3])
            geom_aabb[env, geom, 0] = wp.vec3(0.0, 0.0, 0.5 * (edges[2] - edges[3]))
            geom_aabb[env, geom, 1] = wp.vec3(edges[0], edges[1], 0.5 * (edges[2] + edges[3]))
            geom_rbound[env, geom] = wp.length(wp.vec3(edges[0], edges[1], wp.max(edges[2], edges[3])))
    # MuJoCo Warp never works out the pose of a static geom again, so this one stands.
    geom_pos[env, geom] = position


class MovingGround:
    """`place` needs the bodies' poses. The contacts that are then found are checked."""

    def __init__(
        self,
        model: Any,
        m: Any,
        d: Any,
        terrain: Terrain,
        tiles: Tiles,
        windows: Mapping[str, Window],
        frames: wp.array,
    ) -> None:
        shapes = _Shapes()
        shapes.boxes = wp.array(np.reshape(tiles.boxes, (-1, 2, 3)), dtype=wp.vec3)
        shapes.field_origins = wp.array(np.reshape([*map(field_origin, tiles.fields)], (-1, 3)), dtype=wp.vec3)
        shapes.first_field, shapes.field_sizes = model.nhfield - len(tiles.fields), m.hfield_size
        shapes.half = wp.vec2(*tiles.half)
        outputs = [d.geom_xpos, *(getattr(m, name) for name in FIELDS)]
        first_geom = int(model.body(next(iter(windows))).geomadr[0])
        m.callback.contactfilter = lambda m, d: correct_contacts(m, d, terrain.surface, first_geom, frames)
        self._launches = []
        for holder, plan in windows.items():
            window = _Window()
            window.body, window.first_geom = model.body(plan.bodies[0]).id, int(model.body(holder).geomadr[0])
            window.reach, window.cell = plan.reach, plan.cell
            window.boxes, window.fields = wp.array(plan.boxes, dtype=int), wp.array(plan.fields, dtype=int)
            slots = plan.boxes.shape[2] + plan.fields.shape[2]
            self._launches.append(((d.nworld, slots), [shapes, window, frames, d.xpos, *outputs]))

    def place(self) -> None:
        for shape, arguments in self._launches:
            wp.launch(_place, shape, arguments)
