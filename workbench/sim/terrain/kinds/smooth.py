"""The kinds that are height fields."""

import math
from itertools import pairwise, product

import numpy as np

from workbench.sim.cfg import sub_terrains as cfgs
from workbench.sim.terrain.kinds.site import Site
from workbench.sim.terrain.tiles import DEPTH, HeightField, Tile, box

SUNK = 0.1  # how far a slope's height field lies below the box that is its platform [m]
_LONGEST = 10.0  # a longer height field is cut into pieces [m]
_AROUND_ORIGIN = 1.0  # an env's origin is as high as the ground within this distance [m]


def tile_of_heights(half: np.ndarray, heights: np.ndarray) -> Tile:
    """`heights` reach from `-half` to `half`."""
    xs, ys = axes = [np.linspace(-edge, edge, count) for edge, count in zip(half, heights.shape, strict=True)]
    middle = [np.abs(axis) <= max(_AROUND_ORIGIN, axis[1] - axis[0]) for axis in axes]
    tile = Tile(float(heights[np.ix_(*middle)].max()))
    cuts = [np.unique(np.linspace(0, len(a) - 1, math.ceil(np.ptp(a) / _LONGEST) + 1).astype(int)) for a in axes]
    for (i0, i1), (j0, j1) in product(*map(pairwise, cuts)):
        low, high, piece = np.array([xs[i0], ys[j0]]), np.array([xs[i1], ys[j1]]), heights[i0 : i1 + 1, j0 : j1 + 1]
        if np.ptp(piece) > 1e-6:
            tile.fields.append(HeightField(low, high, piece))
        else:
            tile.boxes.append(np.array([[*low, min(piece.min(), 0.0) - DEPTH], [*high, piece.max()]]))
    return tile


def resampled(heights: np.ndarray, counts: np.ndarray, degree: int) -> np.ndarray:
    """The same surface, from corner to corner, at `counts` samples."""
    from scipy.interpolate import make_interp_spline  # it is slow to import, and most scenes do not need it

    for axis, count in enumerate(counts):
        if (given := heights.shape[axis]) != count:
            spline = make_interp_spline(np.linspace(0.0, 1.0, given), heights, min(degree, given - 1), axis=axis)
            heights = spline(np.linspace(0.0, 1.0, count))
    return heights


def inside_border(site: Site, border_width: float) -> tuple[int, np.ndarray]:
    """How many samples at each edge stay at height 0, and how many lie between those along x and y."""
    rim = int(border_width / site.resolution) + 1
    return rim, site.samples(site.size) - 2 * rim


def random_uniform(cfg: cfgs.HfRandomUniformTerrainCfg, site: Site) -> Tile:
    (rim, counts), (low, high) = inside_border(site, cfg.border_width), cfg.noise_range
    coarse = np.maximum(counts * site.resolution / (cfg.downsampled_scale or site.resolution) + 1e-9, 2).astype(int)
    steps = site.rng.integers(0, math.ceil((high - low) / cfg.noise_step - 1e-9) + 1, coarse)
    return tile_of_heights(site.half, np.pad(resampled(low + steps * cfg.noise_step, counts, 3), rim))


def waves(cfg: cfgs.HfWaveTerrainCfg, site: Site) -> Tile:
    rim, counts = inside_border(site, cfg.border_width)
    along, across = np.indices(tuple(counts)) * 2.0 * np.pi * cfg.num_waves / counts[1]
    return tile_of_heights(
        site.half, np.pad(site.at(cfg.amplitude_range) * (np.sin(along) + np.cos(across)) / 2.0, rim)
    )


def slopes(cfg: cfgs.HfPyramidSlopedTerrainCfg, site: Site) -> Tile:
    """The product of a ridge along x and one along y, cut off at the height of the platform's corners."""
    rim, counts = inside_border(site, cfg.border_width)
    middle, reach = counts // 2, min(int(cfg.platform_width / site.resolution / 2.0), counts.min() // 2)
    ridges = [1.0 - np.abs(np.arange(count) - centre) / centre for count, centre in zip(counts, middle, strict=True)]
    shape = np.minimum(np.outer(*ridges), np.prod(1.0 - reach / middle))
    heights = shape * site.at(cfg.slope_range) * counts[0] * site.resolution / (-2.0 if cfg.inverted else 2.0)
    top, platform = float(heights[tuple(middle)]), []
    if top and reach >= 2:
        heights[tuple(slice(centre - reach + 1, centre + reach) for centre in middle)] -= SUNK
        spacing = site.size / (site.samples(site.size) - 1)
        platform.append(box((middle + rim) * spacing - site.half, reach * spacing, top - DEPTH, top))
    tile = tile_of_heights(site.half, np.pad(heights, rim))
    return Tile(top, tile.boxes + platform, tile.fields)
