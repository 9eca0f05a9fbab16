"""The ground, and where on it each env has its origin."""

import math
from typing import Any

import numpy as np
import torch
import warp as wp

from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.context import Runtime
from workbench.sim.cfg.terrain import TerrainCfg
from workbench.sim.terrain.generator import check_generator, generate
from workbench.sim.terrain.patches import find_patches, patch_counts
from workbench.sim.terrain.surface import make_surface
from workbench.sim.terrain.tiles import DEPTH, Tiles, box
from workbench.utils import checks
from workbench.utils.errors import ConfigError, missing_attribute, require_choice


def check_terrain(cfg: TerrainCfg | None) -> None:
    """Check the config without generating anything, so that a mistake shows before the robots are loaded."""
    if cfg is not None:
        require_choice("terrain type", cfg.terrain_type, ("plane", "generator"))
        checks.number("friction", cfg.friction, above=0.0)
        if cfg.terrain_type == "generator":
            check_generator(cfg)
            patch_counts(cfg)
        elif any(cfg.sub_terrains.values()):
            raise ConfigError("A plane has no sub_terrains. Set terrain_type='generator', or leave them out.")


class _PerEnv(Buffer):
    """Isaac Lab's terrain holds plain tensors, so these buffers can also be read as one."""

    def __getitem__(self, index: Any) -> torch.Tensor:
        return self.torch[index]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(torch.Tensor, name):
            raise AttributeError(f"The buffer '{self.name}' has no attribute {name!r}.")
        return getattr(self.torch, name)


def _per_env(runtime: Runtime, name: str, values: np.ndarray, **about: Any) -> Buffer:
    buffer = runtime.buffers.add(_PerEnv(name, wp.array(values, dtype=int), **about))
    buffer.initial = values
    return buffer


class Terrain:
    """On generated terrain, env `i` stands at `tile_origins[terrain_levels[i], terrain_types[i]]`."""

    def __init__(self, runtime: Runtime, cfg: TerrainCfg | None, spacing: float) -> None:
        self.cfg, count, buffers = cfg, runtime.num_envs, runtime.buffers
        self._random = runtime.random
        self.generated = cfg is not None and cfg.terrain_type == "generator"
        level = [box(np.zeros(2), np.ones(2), -DEPTH, 0.0)]
        ground = Tiles(np.ones(2), np.zeros((1, 1, 3)), np.array([["flat"]]), np.zeros((1, 1)), level)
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
            self.terrain_types = _per_env(runtime, "terrain/types", types, role="parameter")
            self.terrain_levels = _per_env(runtime, "terrain/levels", levels)
        else:
            side = math.ceil(math.sqrt(count))
            grid = np.stack([np.arange(count) // side, np.arange(count) % side, np.zeros(count)], axis=1)
            origins = (grid - grid.max(axis=0) / 2.0) * checks.number("env_spacing", spacing, at_least=0.0)
        # None where the ground is level all over, and a plane stands for it.
        self.tiles = ground if ground.fields or any(corners[1, 2] for corners in ground.boxes) else None
        self.half_extents = wp.vec2(*ground.half)
        self.surface = make_surface(buffers, ground)
        self.flat_patches: dict[str, torch.Tensor] = {}
        for name, points in find_patches(cfg, ground, self.surface).items() if cfg and self.generated else ():
            about = {"role": "scratch", "shared": True, "frame": "world", "unit": "m"}
            patches = buffers.allocate(f"terrain/flat_patches/{name}", points.shape[:3], wp.vec3, points, **about)
            self.flat_patches[name] = patches.tensor
        self.env_origins = buffers.allocate("terrain/env_origins", count, wp.vec3, origins, frame="world", unit="m")

    def update_env_origins(self, env_ids: Any, move_up: torch.Tensor, move_down: torch.Tensor) -> None:
        """Move these envs a level up or down, for their next reset. Past the top, an env goes to a random level."""
        if not self.generated:
            return
        levels, count = self.terrain_levels.torch, self.tile_origins.shape[0]
        level = (levels[env_ids] + move_up.int() - move_down.int()).clamp(min=0)
        anywhere = self._random.stream().draw(env_ids).uniform(1, 0.0, count)[:, 0].int().clamp(max=count - 1)
        levels[env_ids] = torch.where(level < count, level, anywhere)
        self.env_origins.torch[env_ids] = self.tile_origins.torch[levels[env_ids], self.terrain_types.torch[env_ids]]

    def restart_levels(self) -> None:
        """Give every env its first tile again. It gets there with its next reset."""
        for buffer in (self.terrain_levels, self.env_origins) if self.generated else ():
            buffer.assign(buffer.initial)

    def __getattr__(self, name: str) -> Any:
        if name in ("tile_length", "tile_origins", "terrain_levels", "terrain_types"):
            raise ConfigError(f"Only a generated terrain has {name}; set terrain_type='generator'.")
        raise missing_attribute("The terrain", name, [*vars(self), *vars(Terrain)])
