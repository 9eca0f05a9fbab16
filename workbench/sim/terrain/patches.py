"""Flat patches: spots on each tile that are level enough to start on, or to walk to."""

from typing import Any

import numpy as np
import warp as wp

from workbench.sim.cfg.sub_terrains import FlatPatchSamplingCfg
from workbench.sim.cfg.terrain import TerrainCfg
from workbench.sim.terrain.generator import about_kind, sub_terrains
from workbench.sim.terrain.surface import Surface, ground_height
from workbench.sim.terrain.tiles import Tiles
from workbench.utils import checks
from workbench.utils.errors import ConfigError

_MOST_PATCHES, _MOST_RADII = 2**22, 16
# Spots are tried in batches, of which each is larger than the last.
_BATCHES = (2**8, 2**10, 2**12, 2**14, 2**16, 2**18)
# The distance between the points of a circle [m], and the most points that one has.
_SPACING, _MOST_POINTS = 0.05, 256


@wp.kernel(module="unique")
def _measure(
    ground: Surface, spots: wp.array[wp.vec2], circles: wp.array[wp.vec2], most: float, out: wp.array[wp.vec3]
) -> None:
    """The height at each spot, and the lowest and the highest around it. It stops once those are `most` apart."""
    i = wp.tid()
    height = ground_height(ground, spots[i][0], spots[i][1])
    low, high = float(height), float(height)  # copies, or Warp would make the three names one variable
    for k in range(circles.shape[0]):
        near = ground_height(ground, spots[i][0] + circles[k][0], spots[i][1] + circles[k][1])
        low, high = wp.min(low, near), wp.max(high, near)
        if high - low > most:
            break
    out[i] = wp.vec3(height, low, high)


def _samplings(kind: Any) -> dict[str, Any]:
    if not isinstance(kind.flat_patch_sampling, dict | None):
        raise ConfigError(f"flat_patch_sampling must be a dict of names and configs, got {kind.flat_patch_sampling!r}.")
    return {name: cfg for name, cfg in (kind.flat_patch_sampling or {}).items() if cfg is not None}


def _radii(cfg: FlatPatchSamplingCfg) -> list[float]:
    radii = cfg.patch_radius if isinstance(cfg.patch_radius, list | tuple) else [cfg.patch_radius]
    checks.integer("The number of radii in patch_radius", len(radii), at_least=1, at_most=_MOST_RADII)
    return [checks.number("patch_radius", radius, at_least=0.0) for radius in radii]


def patch_counts(terrain: TerrainCfg) -> dict[str, int]:
    """How many patches of each name a tile has. Checks their configs."""
    counts: dict[str, int] = {}
    most = min(10_000, _MOST_PATCHES // (terrain.num_rows * terrain.num_cols))
    for owner, kind in sub_terrains(terrain).items():
        with about_kind(owner):
            for name, cfg in _samplings(kind).items():
                if not isinstance(cfg, FlatPatchSamplingCfg):
                    raise ConfigError(f"flat_patch_sampling[{name!r}] must be a FlatPatchSamplingCfg, got {cfg!r}.")
                count = checks.integer("num_patches", cfg.num_patches, at_least=1, at_most=most)
                if counts.setdefault(name, count) != count:
                    raise ConfigError(f"It has {count} patches named '{name}', but another kind has {counts[name]}.")
                checks.number("max_height_diff", cfg.max_height_diff, at_least=0.0)
                for axis in ("x_range", "y_range", "z_range"):
                    checks.bounds(axis, getattr(cfg, axis))
                if 2.0 * max(_radii(cfg)) > min(terrain.size):
                    raise ConfigError(f"A patch_radius of {cfg.patch_radius} does not fit on a tile of {terrain.size}.")
    return counts


def find_patches(terrain: TerrainCfg, tiles: Tiles, ground: Surface) -> dict[str, np.ndarray]:
    """By name, points in the world, indexed [level, column, patch]. A kind that asks for none has its origin."""
    found = {name: np.repeat(tiles.origins[:, :, None], count, axis=2) for name, count in patch_counts(terrain).items()}
    kinds, size = sub_terrains(terrain), np.array(terrain.size)
    for place, owner in np.ndenumerate(tiles.kinds):
        corner = (np.array(place) - np.array(tiles.kinds.shape) / 2.0) * size
        for name, cfg in _samplings(kinds[owner]).items() if owner in kinds else ():
            rng = np.random.default_rng([terrain.seed, 2, *place, *str(name).encode()])
            spots = _search(cfg, ground, (corner, corner + size), tiles.origins[place], tiles.floors.item(place), rng)
            if len(spots) < cfg.num_patches:
                raise ConfigError(
                    f"Sub-terrain '{owner}' has only {len(spots)} of {cfg.num_patches} flat patches '{name}' at level "
                    f"{place[0]}. Lower patch_radius, or widen max_height_diff, the patches' ranges or the platform."
                )
            found[name][place] = spots
    return found


def _search(
    cfg: FlatPatchSamplingCfg,
    ground: Surface,
    corners: tuple[np.ndarray, np.ndarray],
    origin: np.ndarray,
    floor: float,
    rng: np.random.Generator,
) -> np.ndarray:
    radii, device, found = _radii(cfg), ground.heights.device, np.zeros((0, 3))
    low, high = origin + np.array([checks.bounds("range", ends) for ends in (cfg.x_range, cfg.y_range, cfg.z_range)]).T
    start, stop = np.maximum(low[:2], corners[0] + max(radii)), np.minimum(high[:2], corners[1] - max(radii))
    circles = wp.array(np.concatenate([_circle(radius) for radius in radii]), dtype=wp.vec2, device=device)
    most = cfg.max_height_diff + 1e-6
    for count in _BATCHES if (start <= stop).all() else ():
        spots, out = rng.uniform(start, stop, (count, 2)), wp.empty(count, dtype=wp.vec3, device=device)
        inputs = [ground, wp.array(spots, dtype=wp.vec2, device=device), circles, most, out]
        wp.launch(_measure, count, inputs, device=device)
        height, lowest, highest = out.numpy().T
        inside = (lowest >= max(low[2] - 1e-6, floor + 1e-3)) & (highest <= high[2] + 1e-6)
        found = np.concatenate([found, np.column_stack([spots, height])[inside & (highest - lowest <= most)]])
        if len(found) >= cfg.num_patches:
            break
    return found[: cfg.num_patches]


def _circle(radius: float) -> np.ndarray:
    angles = np.linspace(0.0, 2.0 * np.pi, int(np.clip(2.0 * np.pi * radius / _SPACING, 12, _MOST_POINTS)), False)
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])
