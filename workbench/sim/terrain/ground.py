"""The ground, and where on it each env has its origin."""

import math
from collections.abc import Callable
from typing import Any

import newton
import numpy as np
import warp as wp

from workbench.runtime.context import Runtime
from workbench.sim.cfg import TerrainCfg
from workbench.utils import checks
from workbench.utils.errors import ConfigError, lookup, require_choice

_PLATFORM = 1.0  # half the edge of the level square in the middle of a tile [m]
_TREAD = 0.4  # depth of a stair [m]
_MAX_SAMPLES, _MAX_TILES = 2**24, 10_000

# Height from the distance to the tile's edge, the config, the difficulty in (0, 1], and a generator.
_Profile = Callable[[np.ndarray, TerrainCfg, float, np.random.Generator], np.ndarray]


def _slope(inset: np.ndarray, cfg: TerrainCfg, difficulty: float, _rng: np.random.Generator) -> np.ndarray:
    return inset * cfg.max_slope * difficulty


def _stairs(inset: np.ndarray, cfg: TerrainCfg, difficulty: float, _rng: np.random.Generator) -> np.ndarray:
    return np.floor(inset / _TREAD + 1e-6) * cfg.max_step_height * difficulty


def _noise(inset: np.ndarray, cfg: TerrainCfg, difficulty: float, rng: np.random.Generator) -> np.ndarray:
    return np.where(inset > 0.0, rng.uniform(0.0, cfg.max_noise * difficulty, inset.shape), 0.0)


# 'Up' and 'down' are as met by a robot that walks out from the middle of the tile.
_KINDS: dict[str, tuple[_Profile, float]] = {
    "flat": (_slope, 0.0),
    "slope_up": (_slope, -1.0),
    "slope_down": (_slope, 1.0),
    "stairs_up": (_stairs, -1.0),
    "stairs_down": (_stairs, 1.0),
    "noise": (_noise, 1.0),
}


def _layout(cfg: TerrainCfg) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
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


def check_terrain(cfg: TerrainCfg | None) -> None:
    """Quick, so that a mistake shows before the robots are loaded."""
    if cfg is not None:
        require_choice("terrain type", cfg.terrain_type, ("plane", "generator"))
        if cfg.terrain_type == "generator":
            _layout(cfg)


def generate(cfg: TerrainCfg) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Heights indexed [x, y], the field's half extents, and the tile origins indexed [level, column]."""
    counts, size, half, samples = _layout(cfg)
    xs, ys = (np.linspace(-extent, extent, int(count)) for extent, count in zip(half, samples, strict=True))
    heights, origins = np.zeros((len(xs), len(ys))), np.zeros((*counts, 3))
    rng = np.random.default_rng(checks.integer("seed", cfg.seed))
    for level, column in np.ndindex(*counts):
        profile, sign = lookup("kind of terrain", cfg.kinds[column % len(cfg.kinds)], _KINDS)
        centre = (np.array([level, column]) + 0.5 - counts / 2.0) * size
        in_x, in_y = size[0] / 2.0 - np.abs(xs - centre[0]), size[1] / 2.0 - np.abs(ys - centre[1])
        inset = np.minimum(in_x[in_x > 0.0, None], in_y[None, in_y > 0.0])
        plateau = max(size.min() / 2.0 - _PLATFORM, size.min() / 4.0)
        tile = sign * profile(np.minimum(inset, plateau), cfg, (level + 1) / counts[0], rng)
        heights[np.ix_(in_x > 0.0, in_y > 0.0)] = tile
        origins[level, column] = (*centre, max(tile[inset >= plateau], default=0.0))
    return heights, half, origins


@wp.func
def ground_height(heights: wp.array2d[float], half: wp.vec2, x: float, y: float) -> float:
    """The height of the triangles that the solver collides with; beyond the field, that of its edge."""
    u = wp.clamp((x + half[0]) / (2.0 * half[0]), 0.0, 1.0) * float(heights.shape[0] - 1)
    v = wp.clamp((y + half[1]) / (2.0 * half[1]), 0.0, 1.0) * float(heights.shape[1] - 1)
    i = wp.clamp(int(u), 0, heights.shape[0] - 2)
    j = wp.clamp(int(v), 0, heights.shape[1] - 2)
    du = u - float(i)
    dv = v - float(j)
    corner = wp.where(du > dv, heights[i + 1, j], heights[i, j + 1])
    return heights[i, j] + wp.max(du, dv) * (corner - heights[i, j]) + wp.min(du, dv) * (heights[i + 1, j + 1] - corner)


class Terrain:
    """On generated terrain, env `i` stands at `tile_origins[terrain_levels[i], terrain_types[i]]`."""

    def __init__(self, runtime: Runtime, cfg: TerrainCfg | None, spacing: float) -> None:
        self.cfg, count, buffers = cfg, runtime.num_envs, runtime.buffers
        self.generated = cfg is not None and cfg.terrain_type == "generator"
        heights, half = np.zeros((2, 2)), np.ones(2)
        if cfg is not None and self.generated:
            heights, half, tiles = generate(cfg)
            top = cfg.num_rows - 1
            if cfg.max_init_level is not None:
                top = min(checks.integer("max_init_level", cfg.max_init_level), top)
            types, levels = np.arange(count) % cfg.num_cols, np.arange(count) // cfg.num_cols % (top + 1)
            origins, self.tile_length = tiles[levels, types], float(cfg.size[0])
            self.tile_origins = buffers.allocate(
                "terrain/tile_origins", tiles.shape[:2], wp.vec3, tiles, role="scratch", shared=True
            )
            self.terrain_types = buffers.allocate("terrain/types", count, int, types, role="parameter")
            self.terrain_levels = buffers.allocate("terrain/levels", count, int, levels)
        else:
            side = math.ceil(math.sqrt(count))
            grid = np.stack([np.arange(count) // side, np.arange(count) % side, np.zeros(count)], axis=1)
            origins = (grid - grid.max(axis=0) / 2.0) * checks.number("env_spacing", spacing, at_least=0.0)
        self.half_extents = wp.vec2(*half)
        self.heights = buffers.allocate(
            "terrain/heights", heights.shape, float, heights, role="scratch", shared=True, unit="m"
        )
        self.env_origins = buffers.allocate("terrain/env_origins", count, wp.vec3, origins, frame="world", unit="m")

    def restart_levels(self) -> None:
        """Give every env its first tile again. It gets there with its next reset."""
        for buffer in (self.terrain_levels, self.env_origins) if self.generated else ():
            buffer.assign(buffer.initial)

    def __getattr__(self, name: str) -> Any:
        if name in ("tile_length", "tile_origins", "terrain_levels", "terrain_types"):
            raise ConfigError(f"Only a generated terrain has {name}; set terrain_type='generator'.")
        raise AttributeError(name)

    def add_to(self, builder: Any) -> None:
        if self.cfg is None:
            return
        material = newton.ModelBuilder.ShapeConfig(mu=checks.number("friction", self.cfg.friction, above=0.0), gap=0.0)
        if not self.generated:
            builder.add_ground_plane(cfg=material)
            return
        rows = self.heights.numpy().T  # Newton's rows run along y
        low, high = float(rows.min()), float(max(rows.max(), rows.min() + 1e-3))
        if rows.max() == rows.min():
            rows = rows.copy()
            rows[0, 0] = high  # Newton scales the data to the range given, so it has to span it
        field = newton.Heightfield(rows, *rows.shape, *self.half_extents, min_z=low, max_z=high)
        builder.add_shape_heightfield(heightfield=field, cfg=material)
