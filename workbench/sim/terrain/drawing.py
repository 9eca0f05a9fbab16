"""A generated terrain as plain data, for drawing."""

import math
from typing import Any

import numpy as np

from workbench.sim.terrain.tiles import Tiles

# Past this many samples in all, the height fields are drawn coarser than they are.
_MOST_SAMPLES = 1_000_000


def terrain_geometry(tiles: Tiles) -> dict[str, Any]:
    """`boxes` has six numbers for each: its lowest and its highest corner. `fields` are as `HeightField`."""
    stride = math.ceil(math.sqrt(sum(field.heights.size for field in tiles.fields) / _MOST_SAMPLES))
    fields = []
    for field in tiles.fields:
        kept = [np.linspace(0, n - 1, math.ceil((n - 1) / stride) + 1).round().astype(int) for n in field.heights.shape]
        heights = field.heights[np.ix_(*kept)].astype(np.float32)
        corners = {"low": field.low.tolist(), "high": field.high.tolist()}
        fields.append({"heights": heights, "shape": list(heights.shape), **corners})
    return {"boxes": np.array(tiles.boxes, np.float32).ravel(), "fields": fields}
