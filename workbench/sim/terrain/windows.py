"""For MuJoCo Warp, the few shapes of a generated terrain that a robot can reach.

That engine checks every pair of shapes in every env, and a terrain has hundreds. So each group of bodies gets a
window: some boxes and height fields that are set, before each substep, to those of the terrain around the group.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from workbench.sim.model.enums import JOINT
from workbench.sim.model.parts import Part
from workbench.sim.terrain.tiles import Tiles, in_reach

_MAX_CELLS, _LEAST_CELL = 800, 0.25
# A sliding joint with more travel than this starts a group of its own [m].
_SHORT_SLIDE = 0.3
# Joint limits are soft, and contacts begin at a margin [m].
_SLACK = 0.05


@dataclass(frozen=True)
class Window:
    """`boxes` and `fields` list, for each cell of a grid over the terrain, the shapes in reach of it, and then -1."""

    # The scene's names of the bodies. The window follows the first.
    bodies: list[str]
    reach: float
    cell: float
    boxes: np.ndarray
    fields: np.ndarray


def _groups(part: Part) -> dict[int, tuple[list[int], float]]:
    """By its first body, each group's bodies and how far from that body's origin their shapes can get."""
    model, touching = part.model, part.colliders
    by_variant = [np.linalg.norm(each.geom_pos, axis=1) + each.geom_rbound + each.geom_margin for each in part.models]
    extents = np.max(by_variant, axis=0)
    groups: dict[int, tuple[list[int], float]] = {}
    first: dict[int, int] = {}
    away: dict[int, float] = {}
    for body in np.flatnonzero(model.body_treeid >= 0).tolist():
        joints, parent = np.flatnonzero(model.jnt_bodyid == body), int(model.body_parentid[body])
        slides = joints[model.jnt_type[joints] == JOINT.SLIDE]
        ranges = np.abs(model.jnt_range[slides] - model.qpos0[model.jnt_qposadr[slides], None])
        travel = ranges.max(axis=1, initial=0.0).sum() if model.jnt_limited[slides].all() else np.inf
        if parent not in first or travel > _SHORT_SLIDE:
            first[body], away[body], groups[body] = body, 0.0, ([], 0.0)
        else:
            swing = 2.0 * np.linalg.norm(model.jnt_pos[joints], axis=1).sum()
            first[body], away[body] = (
                first[parent],
                away[parent] + np.linalg.norm(model.body_pos[body]) + swing + travel,
            )
        geoms = touching[model.geom_bodyid[touching] == body]
        members, reach = groups[first[body]]
        groups[first[body]] = [*members, body], max(reach, (away[body] + extents[geoms]).max(initial=0.0))
    return {body: group for body, group in groups.items() if group[1]}


def plan_windows(tiles: Tiles, parts: Mapping[str, Part]) -> list[Window]:
    cell, windows = max(_LEAST_CELL, 2.0 * float(tiles.half.max()) / _MAX_CELLS), []
    for asset, part in parts.items():
        for bodies, reach in _groups(part).values():
            names = [f"{asset}/{part.model.body(body).name}" for body in bodies]
            tables = (in_reach(shapes, tiles.half, cell, reach + _SLACK) for shapes in tiles.outlines())
            windows.append(Window(names, float(reach) + _SLACK, cell, *tables))
    return windows
