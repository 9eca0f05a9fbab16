"""Generated terrain: its heights, and the boxes and small height fields that stand for them in the solver.

Level ground and stairs are boxes, since a shape rests badly on a height field. Each slope or rough tile is a height
field of its own, since in float32 a large one gives false contacts far from its centre.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from workbench.sim.cfg.terrain import TerrainCfg
from workbench.utils import checks
from workbench.utils.errors import ConfigError, lookup

TREAD = 0.4  # depth of a stair [m]
DEPTH = 0.5  # of the solid ground below a tile's lowest point [m]
_PLATFORM = 1.0  # half the edge of the level square in the middle of a tile [m]
_SUNK = 0.1  # how far a slope's height field lies below the box that is its platform [m]
_MAX_SAMPLES, _MAX_TILES = 2**24, 10_000

# Height from the distance to the tile's edge, the tile's steepness, and a generator.
_Profile = Callable[[np.ndarray, float, np.random.Generator], np.ndarray]


def _slope(inset: np.ndarray, rise: float, _rng: np.random.Generator) -> np.ndarray:
    return inset * rise


def _stairs(inset: np.ndarray, rise: float, _rng: np.random.Generator) -> np.ndarray:
    return np.floor(inset / TREAD + 1e-6) * rise


def _noise(inset: np.ndarray, rise: float, rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(0.0, rise, inset.shape)


# 'Up' and 'down' are as met by a robot that walks out from the middle of the tile.
_KINDS: dict[str, tuple[_Profile, str, float]] = {
    "flat": (_slope, "max_slope", 0.0),
    "slope_up": (_slope, "max_slope", -1.0),
    "slope_down": (_slope, "max_slope", 1.0),
    "stairs_up": (_stairs, "max_step_height", -1.0),
    "stairs_down": (_stairs, "max_step_height", 1.0),
    "noise": (_noise, "max_noise", 1.0),
}


@dataclass(frozen=True)
class HeightField:
    """`heights` are indexed [x, y], and reach from the corner `low` to the corner `high`."""

    low: np.ndarray
    high: np.ndarray
    heights: np.ndarray


@dataclass
class Tiles:
    # Samples of the whole terrain, indexed [x, y], and its half extents.
    heights: np.ndarray
    half: np.ndarray
    # Indexed [level, column]: where an env stands, and the signed height of a stair, which is 0 on other tiles.
    origins: np.ndarray
    risers: np.ndarray
    # The distance from a tile's edge to its platform.
    plateau: float
    # Each box is its lowest and its highest corner.
    boxes: list[np.ndarray] = field(default_factory=list)
    fields: list[HeightField] = field(default_factory=list)


def layout(cfg: TerrainCfg) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Along x and y: the count of tiles, a tile's size, the field's half extent, and the count of height samples."""
    counts = np.array([checks.integer(name, getattr(cfg, name), at_least=1) for name in ("num_rows", "num_cols")])
    if counts.prod() > _MAX_TILES:
        raise ConfigError(f"A terrain can have at most {_MAX_TILES:,} tiles, got {counts[0]:,} x {counts[1]:,}.")
    size = np.array([checks.number("size", edge, above=0.0) for edge in checks.vector("size", cfg.size, 2)])
    for name in ("border_width", "max_slope", "max_step_height", "max_noise"):
        checks.number(name, getattr(cfg, name), at_least=0.0)
    half = counts * size / 2.0 + cfg.border_width
    samples = np.rint(2.0 * half / checks.number("resolution", cfg.resolution, above=0.0)) + 1
    if not cfg.kinds or samples.min() < 2 or samples.prod() > _MAX_SAMPLES:
        raise ConfigError(f"A terrain needs at least one kind of tile, and 4 to {_MAX_SAMPLES:,} height samples.")
    return counts, size, half, samples


def _box(centre: np.ndarray, half: np.ndarray, bottom: float, top: float) -> np.ndarray:
    return np.array([[*centre - half, bottom], [*centre + half, top]])


def _ring(centre: np.ndarray, outer: np.ndarray, width: float, bottom: float, top: float) -> Iterator[np.ndarray]:
    """Four boxes that do not overlap, since two level faces in one place would be twice as stiff."""
    for axis, halves in enumerate(((width / 2.0, outer[1]), (outer[0] - width, width / 2.0))):
        for side in (-1.0, 1.0):
            yield _box(centre + side * np.eye(2)[axis] * (outer - width / 2.0), np.array(halves), bottom, top)


def _stair_boxes(centre: np.ndarray, half: np.ndarray, plateau: float, riser: float) -> Iterator[np.ndarray]:
    count = int(plateau / TREAD + 1e-6)
    for stair in range(count + 1):
        outer, top = half - stair * TREAD, stair * riser
        if riser > 0.0 or stair == count:
            yield _box(centre, outer, top - abs(riser) - DEPTH, top)
        else:
            yield from _ring(centre, outer, TREAD, top - abs(riser) - DEPTH, top)


def generate(cfg: TerrainCfg) -> Tiles:
    counts, size, half, samples = layout(cfg)
    axes = [np.linspace(-extent, extent, int(count)) for extent, count in zip(half, samples, strict=True)]
    plateau = float(max(size.min() / 2.0 - _PLATFORM, size.min() / 4.0))
    tiles = Tiles(np.zeros(samples.astype(int)), half, np.zeros((*counts, 3)), np.zeros(counts), plateau)
    rng = np.random.default_rng(checks.integer("seed", cfg.seed))
    for level, column in np.ndindex(*counts):
        profile, setting, sign = lookup("kind of terrain", cfg.kinds[column % len(cfg.kinds)], _KINDS)
        rise = sign * getattr(cfg, setting) * ((level + 1) / counts[0])
        centre = (np.array([level, column]) + 0.5 - counts / 2.0) * size
        in_x, in_y = (size[k] / 2.0 - np.abs(axes[k] - centre[k]) for k in range(2))
        inset = np.minimum(in_x[in_x > 0.0, None], in_y[None, in_y > 0.0])
        tile = profile(np.minimum(inset, plateau), rise, rng)
        tiles.heights[np.ix_(in_x > 0.0, in_y > 0.0)] = tile
        tiles.origins[level, column] = (*centre, max(tile[inset >= plateau], default=0.0))
        if not rise or not tile.size:
            tiles.boxes.append(_box(centre, size / 2.0, -DEPTH, 0.0))
        elif profile is _stairs:
            tiles.risers[level, column], tiles.origins[level, column, 2] = rise, _stairs(np.array(plateau), rise, rng)
            tiles.boxes += _stair_boxes(centre, size / 2.0, plateau, rise)
        else:
            spacing = 2.0 * half / (samples - 1)
            if profile is _slope and size.min() / 2.0 - plateau > 2.0 * spacing.max():
                tiles.boxes.append(_box(centre, size / 2.0 - plateau, rise * plateau - DEPTH, rise * plateau))
                tile = tile - _SUNK * (inset > plateau + 0.999 * spacing.max())
            tiles.fields.append(_height_field(tile, axes, (in_x, in_y)))
    if cfg.border_width:
        tiles.boxes += _ring(np.zeros(2), half, cfg.border_width, -DEPTH, 0.0)
    return tiles


def _height_field(tile: np.ndarray, axes: list[np.ndarray], insets: tuple[np.ndarray, np.ndarray]) -> HeightField:
    """The tile's samples, with a rim at height 0 on each side where they end before its edge."""
    rims, ends = [], []
    for axis, inset in zip(axes, insets, strict=True):
        first, last = np.flatnonzero(inset > 0.0)[[0, -1]]
        rims.append((int(inset[first] > 1e-9), int(inset[last] > 1e-9)))
        ends.append((axis[first - rims[-1][0]], axis[last + rims[-1][1]]))
    low, high = np.array(ends).T
    return HeightField(low, high, np.pad(tile, rims))
