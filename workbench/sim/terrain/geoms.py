"""The ground as geoms of a MuJoCo spec."""

from typing import Any

import numpy as np

from workbench.sim.model.enums import GEOM
from workbench.sim.terrain.tiles import DEPTH, HeightField, Tiles
from workbench.sim.terrain.windows import Window

# The body that holds the tiles, and the geom of a flat ground. Neither can clash, as 'terrain' cannot name an asset.
TERRAIN, PLANE = "terrain/tiles", "terrain/plane"
# Where a window's unused shapes wait.
PARKED = (0.0, 0.0, -1e4)


def add_plane(spec: Any, material: dict[str, Any]) -> str:
    return spec.worldbody.add_geom(name=PLANE, type=GEOM.PLANE, size=(0.0, 0.0, 1.0), **material).name


def field_origin(field: HeightField) -> np.ndarray:
    """MuJoCo measures a height field from its lowest point."""
    return np.array([*(field.low + field.high) / 2.0, field.heights.min()])


def add_height_fields(spec: Any, tiles: Tiles) -> list[str]:
    names = [f"terrain/field_{index}" for index in range(len(tiles.fields))]
    for name, field in zip(names, tiles.fields, strict=True):
        size = [*(field.high - field.low) / 2.0, max(np.ptp(field.heights), 1e-9), DEPTH]
        columns, rows = field.heights.shape
        spec.add_hfield(name=name, size=size, nrow=rows, ncol=columns, userdata=field.heights.T.ravel())
    return names


def add_tiles(spec: Any, tiles: Tiles, fields: list[str], material: dict[str, Any]) -> list[str]:
    """All shapes, on one mocap body. Each env moves it so that the env's origin is at the origin."""
    body = spec.worldbody.add_body(name=TERRAIN, mocap=True)
    shapes = [{"type": GEOM.BOX, "pos": (lo + hi) / 2.0, "size": (hi - lo) / 2.0} for lo, hi in tiles.boxes]
    for name, field in zip(fields, tiles.fields, strict=True):
        shapes.append({"type": GEOM.HFIELD, "pos": field_origin(field), "hfieldname": name})
    return _add(body, shapes, material)


def add_window(spec: Any, name: str, window: Window, fields: list[str], material: dict[str, Any]) -> list[str]:
    shapes = [{"type": GEOM.BOX, "pos": PARKED, "size": (1.0, 1.0, 1.0)}] * window.boxes.shape[2]
    shapes += [{"type": GEOM.HFIELD, "pos": PARKED, "hfieldname": f} for f in fields[: window.fields.shape[2]]]
    return _add(spec.worldbody.add_body(name=name), shapes, material)


def _add(body: Any, shapes: list[dict[str, Any]], material: dict[str, Any]) -> list[str]:
    names = [f"{body.name}/{index}" for index in range(len(shapes))]
    for name, shape in zip(names, shapes, strict=True):
        body.add_geom(density=0.0, **shape, **material).name = name
    return names
