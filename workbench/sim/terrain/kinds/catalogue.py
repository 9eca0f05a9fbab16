"""Which code makes each kind of tile, and the checks on a kind's config."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from workbench.sim.cfg import sub_terrains as cfgs
from workbench.sim.terrain.kinds import own, smooth, stepped
from workbench.sim.terrain.kinds.site import Site
from workbench.sim.terrain.tiles import Tile
from workbench.utils import checks
from workbench.utils.config import field_names
from workbench.utils.errors import ConfigError, require_choice

_MAKERS: dict[type, Callable[[Any, Site], Tile]] = {
    cfgs.HfDiscreteObstaclesTerrainCfg: stepped.obstacles,
    cfgs.HfPyramidSlopedTerrainCfg: smooth.slopes,
    cfgs.HfPyramidStairsTerrainCfg: stepped.rimmed_stairs,
    cfgs.HfRandomUniformTerrainCfg: smooth.random_uniform,
    cfgs.HfSteppingStonesTerrainCfg: stepped.stepping_stones,
    cfgs.HfWaveTerrainCfg: smooth.waves,
    cfgs.MeshBoxTerrainCfg: stepped.raised_box,
    cfgs.MeshFloatingRingTerrainCfg: stepped.floating_ring,
    cfgs.MeshGapTerrainCfg: stepped.gap,
    cfgs.MeshPitTerrainCfg: stepped.pit,
    cfgs.MeshPlaneTerrainCfg: stepped.plane,
    cfgs.MeshPyramidStairsTerrainCfg: stepped.stairs,
    cfgs.MeshRailsTerrainCfg: stepped.rails,
    cfgs.MeshRandomGridTerrainCfg: stepped.random_grid,
}
# These read their file once, for all tiles.
_READERS: dict[type, Callable[[Any], Callable[[Site], Tile]]] = {
    cfgs.HeightMapTerrainCfg: own.height_map,
    cfgs.MeshFileTerrainCfg: own.mesh_file,
}

# What `TerrainCfg.kinds` can name besides the simple kinds. The platforms have room for a robot.
NAMED: dict[str, cfgs.SubTerrainBaseCfg] = {
    "box": cfgs.MeshBoxTerrainCfg(platform_width=2.0),
    "boxes": cfgs.MeshRandomGridTerrainCfg(platform_width=2.0),
    "discrete_obstacles": cfgs.HfDiscreteObstaclesTerrainCfg(platform_width=2.0),
    "floating_ring": cfgs.MeshFloatingRingTerrainCfg(platform_width=2.0),
    "gap": cfgs.MeshGapTerrainCfg(platform_width=2.0),
    "pit": cfgs.MeshPitTerrainCfg(platform_width=2.0),
    "rails": cfgs.MeshRailsTerrainCfg(platform_width=2.0),
    "stepping_stones": cfgs.HfSteppingStonesTerrainCfg(platform_width=2.0),
    "waves": cfgs.HfWaveTerrainCfg(num_waves=4),
}

_SHORTEST, _LARGEST = 0.01, 100.0  # [m]


def _length(name: str, value: Any, least: float = 0.0, most: float = _LARGEST) -> None:
    if checks.number(name, value, at_least=least) > most:
        raise ConfigError(f"{name} must be at most {most:g}, got {value!r}.")


def _pair(name: str, value: Any, least: float = 0.0) -> None:
    for end in checks.vector(name, value, 2):
        _length(name, end, least)


def _ordered(name: str, value: Any, least: float) -> None:
    _pair(name, checks.interval(name, value), least)


# By the field's name, which means the same in every class.
_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    **dict.fromkeys(("border_width", "platform_width", "stone_height_max"), _length),
    **dict.fromkeys(("step_width", "grid_width", "ring_thickness"), partial(_length, least=_SHORTEST)),
    **dict.fromkeys(("inverted", "holes", "double_pit", "double_box"), partial(checks.flag, or_number=True)),
    **dict.fromkeys(("num_obstacles", "num_waves"), checks.integer),
    **dict.fromkeys(("slope_range", "amplitude_range", "step_height_range", "obstacle_height_range"), _pair),
    **dict.fromkeys(("grid_height_range", "rail_height_range", "pit_depth_range", "box_height_range"), _pair),
    **dict.fromkeys(("gap_width_range", "stone_distance_range", "ring_width_range", "ring_height_range"), _pair),
    **dict.fromkeys(("stone_width_range", "rail_thickness_range"), partial(_pair, least=_SHORTEST)),
    "obstacle_width_range": partial(_ordered, least=_SHORTEST),
    "noise_range": partial(_ordered, least=-_LARGEST),
    "noise_step": partial(_length, least=1e-4),
    "holes_depth": partial(_length, least=-_LARGEST, most=0.0),
    "height_scale_range": partial(checks.vector, length=2),
    "obstacle_height_mode": partial(require_choice, choices=("choice", "fixed")),
}


def _listed(cfg: Any, table: dict[type, Any]) -> Any:
    return next((table[base] for base in type(cfg).__mro__ if base in table), None)


def check_kind(cfg: Any, size: np.ndarray, resolution: float) -> None:
    if not isinstance(cfg, cfgs.SubTerrainBaseCfg):
        raise ConfigError(f"Expected a config from workbench.terrains, got {cfg!r}.")
    checks.number("proportion", cfg.proportion, at_least=0.0)
    if cfg.size is not None and checks.vector("size", cfg.size, 2) != tuple(size):
        raise ConfigError(f"All tiles have the terrain's size, {tuple(size.tolist())}, so leave size at None.")
    if cfg.function is None and (_listed(cfg, _MAKERS) or _listed(cfg, _READERS)):
        _check_fields(cfg, Site(size, resolution, 0.0, np.random.default_rng(0)))
    elif not callable(cfg.function):
        raise ConfigError(f"function must be a function of (difficulty, cfg), got {cfg.function!r}.")


def _check_fields(cfg: Any, site: Site) -> None:
    for name in field_names(type(cfg)):
        if name in _CHECKS:
            _CHECKS[name](name, getattr(cfg, name))
    if getattr(cfg, "downsampled_scale", None) is not None:
        checks.number("downsampled_scale", cfg.downsampled_scale, at_least=site.resolution)
    border, platform = getattr(cfg, "border_width", 0.0), getattr(cfg, "platform_width", 0.0)
    if 2.0 * border + max(platform, getattr(cfg, "grid_width", 0.0)) >= site.size.min():
        raise ConfigError(f"Its platform, border or grid does not fit on a tile of {site.size.min():g} m.")
    if hasattr(cfg, "border_width") and smooth.inside_border(site, border)[1].min() < 2:
        raise ConfigError("It has fewer than 2 x 2 height samples inside its border. Lower the terrain's resolution.")


def maker(cfg: cfgs.SubTerrainBaseCfg) -> Callable[[Site], Tile]:
    """`cfg` has been checked, and has its `size`."""
    if cfg.function is not None:
        return partial(own.from_function, cfg)
    if reader := _listed(cfg, _READERS):
        return reader(cfg)
    return partial(_listed(cfg, _MAKERS), cfg)
