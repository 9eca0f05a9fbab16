"""The height of the ground at any spot, for kernels. It is read from the very shapes that the solver collides with."""

import numpy as np
import warp as wp

from workbench.runtime.buffers.registry import Registry
from workbench.sim.terrain.tiles import Tiles, in_reach

_MAX_CELLS, _LEAST_CELL = 500, 0.5
# Shapes count as this much wider, so that rounding opens no crack between neighbours [m].
_SEAM = 2e-5


@wp.struct
class Surface:
    # For each cell of a grid that starts at `-half`: the shapes over it, and then -1.
    cells: wp.array3d[int]
    cell: float
    half: wp.vec2
    # For each shape: its lowest and highest x and y, where its samples start in `heights`, and their count along x and
    # along y. A box has one sample.
    outlines: wp.array[wp.vec4]
    grids: wp.array[wp.vec3i]
    heights: wp.array[float]


@wp.func
def _on_shape(ground: Surface, shape: int, x: float, y: float) -> wp.vec3:
    grid, outline = ground.grids[shape], ground.outlines[shape]
    if grid[1] == 1:
        return wp.vec3(0.0, 0.0, ground.heights[grid[0]])
    per_x = float(grid[1] - 1) / (outline[2] - outline[0])
    per_y = float(grid[2] - 1) / (outline[3] - outline[1])
    u, v = (x - outline[0]) * per_x, (y - outline[1]) * per_y
    i, j = wp.clamp(int(u), 0, grid[1] - 2), wp.clamp(int(v), 0, grid[2] - 2)
    du, dv, at = u - float(i), v - float(j), grid[0] + i * grid[2] + j
    first, last = ground.heights[at], ground.heights[at + grid[2] + 1]
    # MuJoCo cuts each square along the diagonal from its first corner to its last.
    corner = ground.heights[at + wp.where(du > dv, grid[2], 1)]
    rise = wp.where(du > dv, wp.vec2(corner - first, last - corner), wp.vec2(last - corner, corner - first))
    return wp.vec3(rise[0] * per_x, rise[1] * per_y, first + du * rise[0] + dv * rise[1])


@wp.func
def slope_and_height(ground: Surface, at_x: float, at_y: float) -> wp.vec3:
    """The topmost surface's slope along x and along y, and its height. Beyond the terrain, those of its edge."""
    x, y = wp.clamp(at_x, -ground.half[0], ground.half[0]), wp.clamp(at_y, -ground.half[1], ground.half[1])
    i = wp.clamp(int((x + ground.half[0]) / ground.cell), 0, ground.cells.shape[0] - 1)
    j = wp.clamp(int((y + ground.half[1]) / ground.cell), 0, ground.cells.shape[1] - 1)
    top, found = wp.vec3(), bool(False)
    for slot in range(ground.cells.shape[2]):
        shape = ground.cells[i, j, slot]
        if shape < 0:
            break
        outline = ground.outlines[shape]
        if wp.max(wp.max(outline[0] - x, x - outline[2]), wp.max(outline[1] - y, y - outline[3])) <= _SEAM:
            here = _on_shape(ground, shape, x, y)
            if not found or here[2] > top[2]:
                top, found = here, True
    return top


@wp.func
def ground_height(ground: Surface, x: float, y: float) -> float:
    return slope_and_height(ground, x, y)[2]


def make_surface(buffers: Registry, tiles: Tiles) -> Surface:
    outlines = np.concatenate(tiles.outlines())
    samples = [*(box[1:, 2:] for box in tiles.boxes), *(field.heights for field in tiles.fields)]
    counts = np.array([heights.shape for heights in samples])
    sizes = counts.prod(axis=1)
    surface = Surface()
    surface.half, surface.cell = wp.vec2(*tiles.half), max(_LEAST_CELL, 2.0 * float(tiles.half.max()) / _MAX_CELLS)
    cells = in_reach(outlines, tiles.half, surface.cell, 10.0 * _SEAM)
    for name, values, shape, dtype, unit in (
        ("cells", cells, cells.shape, int, None),
        ("outlines", outlines.reshape(-1, 4), len(sizes), wp.vec4, "m"),
        ("grids", np.column_stack([np.cumsum(sizes) - sizes, counts]), len(sizes), wp.vec3i, None),
        ("heights", np.concatenate(samples, axis=None), int(sizes.sum()), float, "m"),
    ):
        buffer = buffers.allocate(
            f"terrain/surface/{name}", shape, dtype, values, role="scratch", shared=True, unit=unit
        )
        setattr(surface, name, buffer.array)
    return surface
