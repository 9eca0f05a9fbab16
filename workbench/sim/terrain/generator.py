"""Lays a terrain out: which kind and difficulty each tile gets, and where it lies."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from workbench.sim.cfg.terrain import TerrainCfg
from workbench.sim.terrain.kinds.catalogue import NAMED, check_kind, maker
from workbench.sim.terrain.kinds.simple import SIMPLE, simple_tile
from workbench.sim.terrain.kinds.site import Site
from workbench.sim.terrain.tiles import DEPTH, Tiles, ring
from workbench.utils import checks
from workbench.utils.errors import ConfigError, about, require_choice

_MAX_SAMPLES, _MAX_TILES, _MAX_BOXES = 2**24, 10_000, 300_000
_MAXIMA = ("max_slope", "max_step_height", "max_noise")


def about_kind(name: str) -> AbstractContextManager[None]:
    return about(f"Sub-terrain '{name}'")


def layout(cfg: TerrainCfg) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Along x and y: the count of tiles, a tile's size, the terrain's half extent, and the count of height samples."""
    counts = np.array([checks.integer(name, getattr(cfg, name), at_least=1) for name in ("num_rows", "num_cols")])
    if counts.prod() > _MAX_TILES:
        raise ConfigError(f"A terrain can have at most {_MAX_TILES:,} tiles, got {counts[0]:,} x {counts[1]:,}.")
    size = np.array([checks.number("size", edge, above=0.0) for edge in checks.vector("size", cfg.size, 2)])
    for name in ("border_width", *_MAXIMA):
        checks.number(name, getattr(cfg, name), at_least=0.0)
    half = counts * size / 2.0 + cfg.border_width
    samples = np.rint(2.0 * half / checks.number("resolution", cfg.resolution, above=0.0)) + 1
    if not cfg.kinds or samples.min() < 2 or samples.prod() > _MAX_SAMPLES:
        raise ConfigError(f"A terrain needs at least one kind of tile, and 4 to {_MAX_SAMPLES:,} height samples.")
    return counts, size, half, samples


def sub_terrains(cfg: TerrainCfg) -> dict[str, Any]:
    """The kinds that have a config, by name."""
    given = {name: kind for name, kind in cfg.sub_terrains.items() if kind is not None}
    return given or {name: NAMED[name] for name in cfg.kinds if name in NAMED}


def check_generator(cfg: TerrainCfg) -> None:
    size = layout(cfg)[1]
    checks.integer("seed", cfg.seed)
    checks.flag("curriculum", cfg.curriculum, or_number=True)
    if checks.interval("difficulty_range", cfg.difficulty_range, at_least=0.0)[1] > 1.0:
        raise ConfigError(f"difficulty_range must lie within (0, 1), got {cfg.difficulty_range!r}.")
    if not isinstance(cfg.kinds, list | tuple | np.ndarray):
        raise ConfigError(f"kinds must be a list of names, such as ['noise'], got {cfg.kinds!r}.")
    for name in cfg.kinds:
        require_choice("kind of terrain", name, (*SIMPLE, *NAMED))
    for name, kind in sub_terrains(cfg).items():
        with about_kind(name):
            check_kind(kind, size, cfg.resolution)
    if any(cfg.sub_terrains.values()):
        for name in ("kinds", *_MAXIMA):
            if not np.array_equal(getattr(cfg, name), getattr(TerrainCfg, name)):
                raise ConfigError(f"sub_terrains takes the place of {name}, so give only one of the two.")
        if not any(kind.proportion for kind in sub_terrains(cfg).values()):
            raise ConfigError("At least one of sub_terrains needs a proportion above 0.")


def _plan(cfg: TerrainCfg, counts: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The name of each tile's kind, and its difficulty."""
    levels, columns = np.indices(tuple(counts))
    if any(cfg.sub_terrains.values()):
        names, shares = zip(*((name, kind.proportion) for name, kind in sub_terrains(cfg).items()), strict=True)
        ends = np.cumsum(shares) / sum(shares)
        # A column has the kind in whose share it begins. The margin keeps rounding from deciding that.
        which = np.searchsorted(ends, (columns + 1e-6) / counts[1] if cfg.curriculum else rng.uniform(size=counts))
        progress = (levels + rng.uniform(size=counts)) / counts[0]
    else:
        names, progress = cfg.kinds, (levels + 1) / counts[0]
        which = columns % len(names) if cfg.curriculum else rng.integers(len(names), size=counts)
    easiest, hardest = cfg.difficulty_range
    progress = progress if cfg.curriculum else rng.uniform(size=counts)
    return np.array(names, object)[which], easiest + (hardest - easiest) * progress


def generate(cfg: TerrainCfg) -> Tiles:
    counts, size, half, samples = layout(cfg)
    axes = [np.linspace(-extent, extent, int(count)) for extent, count in zip(half, samples, strict=True)]
    rng, makers = np.random.default_rng(cfg.seed), {}
    for name, kind in sub_terrains(cfg).items():
        with about_kind(name):
            makers[name] = maker(kind.replace(size=tuple(size.tolist())))
    kinds, difficulties = _plan(cfg, counts, rng)
    tiles = Tiles(half, np.zeros((*counts, 3)), kinds, np.zeros(counts))
    for place in np.ndindex(*counts):
        name, difficulty = kinds.item(place), difficulties.item(place)
        centre = (np.add(place, 0.5) - counts / 2.0) * size
        if name in makers:
            # A generator of its own, so that a change to one kind leaves the tiles of the others as they were.
            site = Site(size, cfg.resolution, difficulty, np.random.default_rng([cfg.seed, 1, *place]))
            with about_kind(name):
                tile = makers[name](site).moved(centre)
        else:
            tile = simple_tile(cfg, name, difficulty, centre, axes, rng)
        tiles.origins[place], tiles.floors[place] = (*tile.origin_xy, tile.origin_height), tile.floor
        tiles.boxes += tile.boxes
        tiles.fields += tile.fields
        # The rows so far may already show that there will be far too many.
        if len(tiles.boxes) > _MAX_BOXES * min(2.0 * (place[0] + 1) / counts[0], 1.0):
            raise ConfigError(f"A terrain can have at most {_MAX_BOXES:,} boxes. Give it fewer or coarser tiles.")
    if cfg.border_width:
        tiles.boxes += ring(np.zeros(2), half, cfg.border_width, -DEPTH, 0.0)
    return tiles
