"""Triangles on the device, each set with Warp's tree of bounding boxes."""

from collections.abc import Sequence
from itertools import product
from weakref import WeakKeyDictionary

import numpy as np
import warp as wp

from workbench.sim.appearance import Triangles, grid_triangles
from workbench.sim.terrain.ground import Terrain
from workbench.sim.terrain.tiles import DEPTH

# A box's corners, as the choice of its low or high end along each axis, and its outward triangles.
_CORNERS = np.array(list(product((0, 1), repeat=3)))
_SIDES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
_BOX_FACES = _SIDES[:, (0, 1, 2, 0, 2, 3)].reshape(-1, 3)
# Up to this many triangles get the tree that is faster to search, and slower to build.
_WELL_BUILT = 4_000_000
_OF_TERRAINS: WeakKeyDictionary[Terrain, wp.Mesh] = WeakKeyDictionary()


def _mesh(vertices: np.ndarray, faces: np.ndarray) -> wp.Mesh:
    large = "lbvh" if wp.get_device().is_cuda else "median"
    return wp.Mesh(
        wp.array(vertices, dtype=wp.vec3),
        wp.array(faces.ravel(), dtype=int),
        bvh_constructor="sah" if len(faces) <= _WELL_BUILT else large,
    )


def terrain_mesh(terrain: Terrain) -> wp.Mesh | None:
    """The shapes that the solver collides with, in the world's frame. All sensors share it. None for a plane."""
    if terrain.tiles is not None and terrain not in _OF_TERRAINS:
        pieces = [(np.asarray(box)[_CORNERS, range(3)], _BOX_FACES) for box in terrain.tiles.boxes]
        pieces += [grid_triangles(f.low, f.high, f.heights, f.heights.min() - DEPTH) for f in terrain.tiles.fields]
        starts = np.cumsum([0, *(len(vertices) for vertices, _ in pieces)])
        faces = [own + start for (_, own), start in zip(pieces, starts, strict=False)]
        _OF_TERRAINS[terrain] = _mesh(np.concatenate([vertices for vertices, _ in pieces]), np.concatenate(faces))
    return _OF_TERRAINS.get(terrain)


class Meshes:
    """Each mesh is moved so that its bounding box is around the origin. `boxes` has their centres and half edges."""

    def __init__(self, surfaces: Sequence[Triangles]) -> None:
        ends = np.array([(vertices.min(axis=0), vertices.max(axis=0)) for vertices, _ in surfaces]).reshape(-1, 2, 3)
        # A little larger, so that no rounding puts a face outside its box.
        self.boxes = np.stack([ends.mean(axis=1), np.ptp(ends, axis=1) / 2.0 + 1e-4], axis=1)
        self._meshes = [_mesh(v - box[0], faces) for (v, faces), box in zip(surfaces, self.boxes, strict=True)]
        # With this type, a saved graph takes the meshes along.
        self.handles = wp.array([mesh.id for mesh in self._meshes], dtype=wp.handle) if surfaces else None
