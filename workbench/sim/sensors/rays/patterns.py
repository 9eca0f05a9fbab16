"""The rays of a pattern, in the sensor's frame."""

import math
from typing import Any

import numpy as np

from workbench.sim.cfg import values
from workbench.sim.cfg.rays import GridPatternCfg, LidarPatternCfg
from workbench.utils import checks
from workbench.utils.errors import ConfigError, require_choice

_MAX_RAYS = 2**20


def rays_of(cfg: Any) -> tuple[np.ndarray, np.ndarray]:
    """Where each ray starts, and its unit direction."""
    if isinstance(cfg, GridPatternCfg):
        return _grid(cfg)
    if isinstance(cfg, LidarPatternCfg):
        return _lidar(cfg)
    raise ConfigError(f"pattern_cfg must be a GridPatternCfg or a LidarPatternCfg, got {cfg!r}.")


def _require_few(rays: float) -> None:
    if rays > _MAX_RAYS:
        raise ConfigError(f"A pattern can have at most {_MAX_RAYS:,} rays, but this one has {rays:,.0f}.")


def _grid(cfg: GridPatternCfg) -> tuple[np.ndarray, np.ndarray]:
    require_choice("ordering", cfg.ordering, ("xy", "yx"))
    resolution = checks.number("resolution", cfg.resolution, above=0.0)
    size = values.grid_size(cfg.size)
    direction = np.array(checks.vector("direction", cfg.direction, 3))
    checks.number("The length of direction", float(np.linalg.norm(direction)), above=0.0)
    counts = [(edge + 1e-9) // resolution + 1.0 for edge in size]
    _require_few(math.prod(counts))
    xs, ys = (resolution * np.arange(count) - edge / 2.0 for edge, count in zip(size, counts, strict=True))
    x, y = np.meshgrid(xs, ys, indexing="xy" if cfg.ordering == "xy" else "ij")
    starts = np.stack([x.ravel(), y.ravel(), np.zeros(x.size)], axis=1)
    return starts, np.broadcast_to(direction / np.linalg.norm(direction), starts.shape)


def _lidar(cfg: LidarPatternCfg) -> tuple[np.ndarray, np.ndarray]:
    channels = checks.integer("channels", cfg.channels, at_least=1)
    vertical = checks.vector("vertical_fov_range", cfg.vertical_fov_range, 2)
    left, right = checks.interval("horizontal_fov_range", cfg.horizontal_fov_range)
    if max(map(abs, vertical)) > 90.0 or right - left > 360.0 + 1e-6:
        raise ConfigError("vertical_fov_range must lie within ±90 degrees, and horizontal_fov_range span at most 360.")
    gaps = float(np.ceil((right - left) / checks.number("horizontal_res", cfg.horizontal_res, above=0.0)))
    # A whole turn ends where it began.
    count = gaps + (right - left < 360.0 - 1e-6)
    _require_few(channels * count)
    sweep = np.linspace(left, right, int(gaps) + 1)[: int(count)]
    up, around = np.radians(np.meshgrid(np.linspace(vertical[0], vertical[1], channels), sweep, indexing="ij"))
    directions = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], axis=2)
    return np.zeros((up.size, 3)), directions.reshape(-1, 3)
