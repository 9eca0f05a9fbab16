"""The six kinds that `TerrainCfg` sizes itself, with `max_slope`, `max_step_height` and `max_noise`.

Their height samples lie on one grid over the whole terrain, so they are made in the terrain's frame.
"""

from collections.abc import Iterator

import numpy as np

from workbench.sim.cfg.terrain import TerrainCfg
from workbench.sim.terrain.kinds.smooth import SUNK
from workbench.sim.terrain.tiles import DEPTH, HeightField, Tile, box, ring

_TREAD = 0.4  # depth of a stair [m]
_PLATFORM = 1.0  # half the edge of the level square in the middle of a tile [m]

# The setting that sizes each kind, and its sign. 'Up' and 'down' are as met on the way out from the tile's middle.
SIMPLE = {
    "flat": ("max_slope", 0.0),
    "slope_up": ("max_slope", -1.0),
    "slope_down": ("max_slope", 1.0),
    "stairs_up": ("max_step_height", -1.0),
    "stairs_down": ("max_step_height", 1.0),
    "noise": ("max_noise", 1.0),
}


def simple_tile(
    cfg: TerrainCfg, kind: str, difficulty: float, centre: np.ndarray, axes: list[np.ndarray], rng: np.random.Generator
) -> Tile:
    """`axes` are the x and the y of the terrain's height samples."""
    setting, sign = SIMPLE[kind]
    rise, half = sign * getattr(cfg, setting) * difficulty, np.array(cfg.size) / 2.0
    # The distance from the tile's edge to its platform, and to each sample.
    plateau = float(max(half.min() - _PLATFORM, half.min() / 2.0))
    in_x, in_y = (half[k] - np.abs(axes[k] - centre[k]) for k in range(2))
    inset = np.minimum(in_x[in_x > 0.0, None], in_y[None, in_y > 0.0])
    heights = rng.uniform(0.0, rise, inset.shape) if kind == "noise" else np.minimum(inset, plateau) * rise
    tile = Tile(max(heights[inset >= plateau], default=0.0), origin_xy=centre)
    if not rise or not heights.size:
        tile.boxes.append(box(centre, half, -DEPTH, 0.0))
    elif setting == "max_step_height":
        tile.boxes += _stairs(centre, half, int(plateau / _TREAD + 1e-6), rise)
        tile.origin_height = tile.boxes[-1][1, 2]
    else:
        spacing = max(axis[1] - axis[0] for axis in axes)
        if kind != "noise" and half.min() - plateau > 2.0 * spacing:
            tile.boxes.append(box(centre, half - plateau, rise * plateau - DEPTH, rise * plateau))
            heights = heights - SUNK * (inset > plateau + 0.999 * spacing)
        tile.fields.append(_height_field(heights, axes, (in_x, in_y)))
    return tile


def _stairs(centre: np.ndarray, half: np.ndarray, count: int, riser: float) -> Iterator[np.ndarray]:
    for stair in range(count + 1):
        outer, top = half - stair * _TREAD, stair * riser
        if riser > 0.0 or stair == count:
            yield box(centre, outer, top - abs(riser) - DEPTH, top)
        else:
            yield from ring(centre, outer, _TREAD, top - abs(riser) - DEPTH, top)


def _height_field(heights: np.ndarray, axes: list[np.ndarray], insets: tuple[np.ndarray, np.ndarray]) -> HeightField:
    """The tile's samples, with a rim at height 0 on each side where they end before its edge."""
    rims, ends = [], []
    for axis, inset in zip(axes, insets, strict=True):
        first, last = np.flatnonzero(inset > 0.0)[[0, -1]]
        rims.append((int(inset[first] > 1e-9), int(inset[last] > 1e-9)))
        ends.append((axis[first - rims[-1][0]], axis[last + rims[-1][1]]))
    low, high = np.array(ends).T
    return HeightField(low, high, np.pad(heights, rims))
