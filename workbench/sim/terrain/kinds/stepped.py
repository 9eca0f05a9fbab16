"""The kinds whose faces are all level or vertical."""

import math

import numpy as np

from workbench.sim.cfg import sub_terrains as cfgs
from workbench.sim.terrain.kinds.blocks import Area, boxes_of_areas, centred, require_few
from workbench.sim.terrain.kinds.site import Site
from workbench.sim.terrain.tiles import HOLE, Tile, ring

# A second rail or step lies this part of the way from the platform to the tile's edge.
_SECOND = 0.6


def _tile(site: Site, areas: list[Area], origin_height: float = 0.0, floor: float = -np.inf) -> Tile:
    """The areas, on level ground at height 0."""
    return Tile(origin_height, boxes_of_areas(site.half, [centred(site.half, 0.0), *areas]), floor=floor)


def _rim(site: Site, width: float) -> list[Area]:
    """Level ground at height 0 along the tile's edge."""
    (x, y), (u, v) = site.half, site.half - width
    return [(-x, -y, -u, y, 0.0), (u, -y, x, y, 0.0), (-x, -y, x, -v, 0.0), (-x, v, x, y, 0.0)]


def _corners(inner: float, outer: np.ndarray, height: float) -> list[Area]:
    """All within `outer` but a cross, whose arms reach `inner` to each side."""
    spans = [((-edge, -inner), (inner, edge)) for edge in outer]
    return [(x0, y0, x1, y1, height) for x0, x1 in spans[0] for y0, y1 in spans[1]]


def _second(site: Site, platform_width: float) -> np.ndarray:
    return (platform_width + _SECOND * (site.size - platform_width)) / 2.0


def plane(_cfg: cfgs.MeshPlaneTerrainCfg, site: Site) -> Tile:
    return _tile(site, [])


def stairs(cfg: cfgs.MeshPyramidStairsTerrainCfg, site: Site) -> Tile:
    riser = site.at(cfg.step_height_range) * (
        -1.0 if isinstance(cfg, cfgs.MeshInvertedPyramidStairsTerrainCfg) else 1.0
    )
    outer = site.half - cfg.border_width
    count = int((site.size.min() - 2.0 * cfg.border_width - cfg.platform_width) // (2.0 * cfg.step_width)) + 1
    require_few(4 * count)
    areas = [centred(outer - k * cfg.step_width, (k + 1) * riser) for k in range(count + 1)]
    # The last tread may leave no room for a platform.
    areas = [area for area in areas if min(area[2:4]) > 1e-6]
    top = areas[-1][4]
    if not cfg.holes:
        return _tile(site, areas, top)
    floor = min(top, 0.0) - HOLE
    holes = _corners(cfg.platform_width / 2.0, outer, floor)
    return _tile(site, [centred(site.half, floor), *areas, *holes, areas[-1]], top, floor)


def rimmed_stairs(cfg: cfgs.HfPyramidStairsTerrainCfg, site: Site) -> Tile:
    riser = site.at(cfg.step_height_range) * (-1.0 if cfg.inverted else 1.0)
    outer = site.half - cfg.border_width
    count = math.ceil((outer.min() - cfg.platform_width / 2.0) / cfg.step_width - 1e-9)
    require_few(4 * count)
    areas = [centred(outer - k * cfg.step_width, k * riser) for k in range(count + 1)]
    areas = [area for area in areas if min(area[2:4]) > 1e-6]
    return _tile(site, areas, areas[-1][4])


def obstacles(cfg: cfgs.HfDiscreteObstaclesTerrainCfg, site: Site) -> Tile:
    count, rng, cell = cfg.num_obstacles, site.rng, site.resolution
    require_few(count)
    inner = site.half - max(cfg.border_width, cell)
    # On a lattice, so that overlapping blocks leave no slivers.
    widths = np.maximum(np.rint(rng.uniform(*cfg.obstacle_width_range, (count, 2)) / cell), 1.0) * cell
    low = np.rint(rng.uniform(size=(count, 2)) * (2.0 * inner - widths) / cell) * cell - inner
    parts = rng.choice([-1.0, -0.5, 0.5, 1.0] if cfg.obstacle_height_mode == "choice" else [1.0], count)
    blocks = np.column_stack([low, low + widths, parts * site.at(cfg.obstacle_height_range)]).tolist()
    return _tile(site, [*blocks, *_rim(site, max(cfg.border_width, cell)), centred(cfg.platform_width / 2.0, 0.0)])


def stepping_stones(cfg: cfgs.HfSteppingStonesTerrainCfg, site: Site) -> Tile:
    width, rim = site.at(cfg.stone_width_range[::-1]), max(cfg.border_width, site.resolution)
    pitch, inner = width + site.at(cfg.stone_distance_range), site.half - rim
    require_few(np.prod(2.0 * inner / pitch + 1.0))
    areas = [centred(site.half, cfg.holes_depth)]
    for y in np.arange(-inner[1], inner[1], pitch):
        xs = np.arange(site.rng.uniform(0.0, width) - pitch - inner[0], inner[0], pitch)
        tops = site.rng.uniform(-cfg.stone_height_max, cfg.stone_height_max, len(xs))
        areas += [(x, y, x + width, y + width, top) for x, top in zip(xs, tops, strict=True)]
    return _tile(site, [*areas, *_rim(site, rim), centred(cfg.platform_width / 2.0, 0.0)], floor=cfg.holes_depth)


def random_grid(cfg: cfgs.MeshRandomGridTerrainCfg, site: Site) -> Tile:
    height, counts = site.at(cfg.grid_height_range), np.floor(site.size / cfg.grid_width + 1e-9)
    require_few(counts.prod())
    outer = counts * cfg.grid_width / 2.0
    low = np.indices(counts.astype(int)).reshape(2, -1).T * cfg.grid_width - outer
    cells = np.column_stack([low, low + cfg.grid_width, site.rng.uniform(-height, height, len(low))])
    floor = -height - HOLE if cfg.holes else -np.inf
    if cfg.holes:
        arm = cfg.platform_width / 2.0 + site.half - outer
        cells[~((low > -arm) & (low + cfg.grid_width < arm)).any(axis=1), 4] = floor
    return _tile(site, [*cells.tolist(), centred(cfg.platform_width / 2.0, height)], height, floor)


def rails(cfg: cfgs.MeshRailsTerrainCfg, site: Site) -> Tile:
    height, (first, second) = site.at(cfg.rail_height_range), cfg.rail_thickness_range
    areas = []
    for inside, thickness in ((_second(site, cfg.platform_width), second), (cfg.platform_width / 2.0, first)):
        areas += [centred(inside + thickness, height), centred(inside, 0.0)]
    return _tile(site, areas)


def _platform(site: Site, width: float, step: float, double: bool) -> Tile:
    halves = [_second(site, width)] * int(double) + [np.full(2, width / 2.0)]
    return _tile(site, [centred(half, k * step) for k, half in enumerate(halves, 1)], len(halves) * step)


def pit(cfg: cfgs.MeshPitTerrainCfg, site: Site) -> Tile:
    return _platform(site, cfg.platform_width, -site.at(cfg.pit_depth_range), cfg.double_pit)


def raised_box(cfg: cfgs.MeshBoxTerrainCfg, site: Site) -> Tile:
    return _platform(site, cfg.platform_width, site.at(cfg.box_height_range), cfg.double_box)


def gap(cfg: cfgs.MeshGapTerrainCfg, site: Site) -> Tile:
    inner = cfg.platform_width / 2.0
    return _tile(site, [centred(inner + site.at(cfg.gap_width_range), -HOLE), centred(inner, 0.0)], floor=-HOLE)


def floating_ring(cfg: cfgs.MeshFloatingRingTerrainCfg, site: Site) -> Tile:
    tile, underside = _tile(site, []), site.at(cfg.ring_height_range[::-1])
    width = min(site.at(cfg.ring_width_range), site.half.min() - cfg.platform_width / 2.0)
    if width > 0.0:
        outer = np.full(2, cfg.platform_width / 2.0 + width)
        tile.boxes += ring(np.zeros(2), outer, width, underside, underside + cfg.ring_thickness)
    return tile
