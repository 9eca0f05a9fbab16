"""The ground, and where on it each env has its origin."""

import math
from typing import Any

import numpy as np
import warp as wp

from workbench.runtime.context import Runtime
from workbench.sim.cfg.terrain import TerrainCfg
from workbench.sim.terrain.tiles import TREAD, Tiles, generate, layout
from workbench.utils import checks
from workbench.utils.errors import ConfigError, require_choice


def check_terrain(cfg: TerrainCfg | None) -> None:
    """Quick, so that a mistake shows before the robots are loaded."""
    if cfg is not None:
        require_choice("terrain type", cfg.terrain_type, ("plane", "generator"))
        checks.number("friction", cfg.friction, above=0.0)
        if cfg.terrain_type == "generator":
            layout(cfg)


@wp.struct
class Surface:
    """What `ground_height` reads. The fields are those of `Tiles`."""

    heights: wp.array2d[float]
    half: wp.vec2
    risers: wp.array2d[float]
    tile_size: wp.vec2
    plateau: float


@wp.func
def stairs_at(ground: Surface, x: float, y: float) -> wp.vec2:
    """On a tile of stairs, the height of the stair and 1. Elsewhere, 0 and 0."""
    along = x / ground.tile_size[0] + 0.5 * float(ground.risers.shape[0])
    across = y / ground.tile_size[1] + 0.5 * float(ground.risers.shape[1])
    if not (along >= 0.0 and along < float(ground.risers.shape[0])):
        return wp.vec2()
    if not (across >= 0.0 and across < float(ground.risers.shape[1])):
        return wp.vec2()
    riser = ground.risers[int(along), int(across)]
    in_x = (0.5 - wp.abs(wp.frac(along) - 0.5)) * ground.tile_size[0]
    in_y = (0.5 - wp.abs(wp.frac(across) - 0.5)) * ground.tile_size[1]
    count = wp.floor(wp.min(wp.min(in_x, in_y), ground.plateau) / TREAD + 1e-5)
    return wp.vec2(count * riser, wp.where(riser != 0.0, 1.0, 0.0))


@wp.func
def ground_height(ground: Surface, x: float, y: float) -> float:
    """The height of the shapes that the solver collides with; beyond the terrain, that of its edge."""
    stairs = stairs_at(ground, x, y)
    if stairs[1] != 0.0:
        return stairs[0]
    heights = ground.heights
    u = wp.clamp((x + ground.half[0]) / (2.0 * ground.half[0]), 0.0, 1.0) * float(heights.shape[0] - 1)
    v = wp.clamp((y + ground.half[1]) / (2.0 * ground.half[1]), 0.0, 1.0) * float(heights.shape[1] - 1)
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
        ground = Tiles(np.zeros((2, 2)), np.ones(2), np.zeros((1, 1, 3)), np.zeros((1, 1)), 0.0)
        if cfg is not None and self.generated:
            ground = generate(cfg)
            tiles = ground.origins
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
        # None where the ground is level all over, and a plane stands for it.
        self.tiles = ground if ground.fields or ground.risers.any() else None
        self.half_extents = wp.vec2(*ground.half)
        self.heights = buffers.allocate(
            "terrain/heights", ground.heights.shape, float, ground.heights, role="scratch", shared=True, unit="m"
        )
        self.surface = surface = Surface()
        surface.heights, surface.half, surface.plateau = self.heights.array, self.half_extents, ground.plateau
        surface.risers = buffers.constant(ground.risers, float).array
        surface.tile_size = wp.vec2(*cfg.size) if cfg is not None and self.generated else wp.vec2(1.0)
        self.env_origins = buffers.allocate("terrain/env_origins", count, wp.vec3, origins, frame="world", unit="m")

    def restart_levels(self) -> None:
        """Give every env its first tile again. It gets there with its next reset."""
        for buffer in (self.terrain_levels, self.env_origins) if self.generated else ():
            buffer.assign(buffer.initial)

    def __getattr__(self, name: str) -> Any:
        if name in ("tile_length", "tile_origins", "terrain_levels", "terrain_types"):
            raise ConfigError(f"Only a generated terrain has {name}; set terrain_type='generator'.")
        raise AttributeError(name)
