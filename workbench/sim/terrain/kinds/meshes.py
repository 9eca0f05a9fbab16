"""The ground that a mesh shows from above. MuJoCo would collide with the mesh's convex hull."""

from dataclasses import dataclass

import numpy as np
import warp as wp

from workbench.sim.terrain.kinds.blocks import boxes_of_areas, boxes_of_cells, centred
from workbench.sim.terrain.kinds.site import Site
from workbench.sim.terrain.kinds.smooth import tile_of_heights
from workbench.sim.terrain.tiles import HOLE, Tile

_MOST_CELLS = 2**20
# Rays stay this far inside the outline, and closer coordinates count as one [m].
_FINE = 1e-4


@wp.kernel(module="unique")
def _cast_down(mesh: wp.uint64, xs: wp.array[float], ys: wp.array[float], top: float, out: wp.array2d[float]) -> None:
    i, j = wp.tid()
    hit = wp.mesh_query_ray(mesh, wp.vec3(xs[i], ys[j], top), wp.vec3(0.0, 0.0, -1.0), 1e9)
    if hit.result:
        out[i, j] = wp.mesh_eval_position(mesh, hit.face, hit.u, hit.v)[2]


@dataclass(frozen=True)
class Mesh:
    vertices: np.ndarray
    faces: np.ndarray

    def tops(self, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        """The highest point over each (x, y), or NaN."""
        with wp.ScopedDevice("cpu"):
            mesh = wp.Mesh(wp.array(self.vertices, dtype=wp.vec3), wp.array(self.faces.ravel(), dtype=int))
            out, axes = wp.full((len(xs), len(ys)), np.nan, float), [wp.array(axis, dtype=float) for axis in (xs, ys)]
            wp.launch(_cast_down, out.shape, [mesh.id, *axes, self.vertices[:, 2].max() + 1.0, out])
            return out.numpy().astype(float)

    def is_blocky(self) -> bool:
        """Whether every face is level, or upright along x or y."""
        return bool((np.ptp(self.vertices[self.faces], axis=1) < _FINE).any(axis=1).all())


def tile_of_mesh(mesh: Mesh, half: np.ndarray, site: Site) -> Tile:
    """The mesh gives the ground from `-half` to `half`, with holes where it has no faces. The rest is level."""
    tile = _as_boxes(mesh, half) or _as_height_field(mesh, half, site)
    if (site.half - half).max() > _FINE:
        tile.boxes += boxes_of_areas(site.half, [centred(site.half, 0.0), centred(half, np.nan)])
    middle = mesh.tops(np.zeros(1), np.zeros(1)).item()
    tile.origin_height = mesh.vertices[:, 2].max() if np.isnan(middle) else middle
    return tile


def _floor(mesh: Mesh) -> float:
    return float(min(mesh.vertices[:, 2].min(), 0.0) - HOLE)


def _as_boxes(mesh: Mesh, half: np.ndarray) -> Tile | None:
    """The exact ground, with its sharp edges, if the mesh is made of blocks."""
    edges = [np.unique([-edge, *mesh.vertices[:, k].clip(-edge, edge), edge]) for k, edge in enumerate(half)]
    xs, ys = (np.append(axis[:-1][np.diff(axis) > _FINE], axis[-1]) for axis in edges)
    if not mesh.is_blocky() or len(xs) * len(ys) > _MOST_CELLS:
        return None
    xs[0], ys[0] = -half
    # A level face may still have a slanting edge, which shows as a cell whose corners differ.
    first, *others = (
        np.nan_to_num(mesh.tops(xs[:-1] + u * np.diff(xs), ys[:-1] + v * np.diff(ys)), nan=_floor(mesh))
        for u in (0.1, 0.9)
        for v in (0.15, 0.85)
    )
    if any(np.abs(other - first).max() > _FINE for other in others):
        return None
    tops = first.round(4)
    return Tile(boxes=boxes_of_cells(xs, ys, tops), floor=round(_floor(mesh), 4))


def _as_height_field(mesh: Mesh, half: np.ndarray, site: Site) -> Tile:
    counts = site.samples(2.0 * half)
    axes = [np.linspace(-edge, edge, n).clip(_FINE - edge, edge - _FINE) for edge, n in zip(half, counts, strict=True)]
    tile = tile_of_heights(half, np.nan_to_num(mesh.tops(*axes), nan=_floor(mesh)))
    tile.floor = _floor(mesh)
    return tile
