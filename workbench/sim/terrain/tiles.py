"""What a generated terrain is made of: axis-aligned boxes and small height fields.

Level faces are boxes, since a shape rests badly on a height field. A height field is no larger than about a tile, since
in float32 a large one gives false contacts far from its centre.
"""

from dataclasses import dataclass, field

import numpy as np

from workbench.utils.errors import ConfigError

DEPTH = 0.5  # of the solid ground below a tile's lowest point [m]
HOLE = 2.0  # how far the floor of a hole lies below the rest of its tile [m]
_MOST_IN_REACH, _MOST_ENTRIES = 1024, 2**26


@dataclass(frozen=True)
class HeightField:
    """`heights` are indexed [x, y], and reach from the corner `low` to the corner `high`."""

    low: np.ndarray
    high: np.ndarray
    heights: np.ndarray


@dataclass
class Tile:
    """One tile. A kind makes it around x = y = 0."""

    # The height at which an env stands, and where.
    origin_height: float = 0.0
    # Each box is its lowest and its highest corner.
    boxes: list[np.ndarray] = field(default_factory=list)
    fields: list[HeightField] = field(default_factory=list)
    # The height of the floor of its holes, on which nothing is to start.
    floor: float = -np.inf
    origin_xy: np.ndarray = field(default_factory=lambda: np.zeros(2))

    def moved(self, by: np.ndarray) -> "Tile":
        boxes = list(np.reshape(self.boxes, (-1, 2, 3)) + np.append(by, 0.0))
        fields = [HeightField(part.low + by, part.high + by, part.heights) for part in self.fields]
        return Tile(self.origin_height, boxes, fields, self.floor, self.origin_xy + by)


@dataclass
class Tiles:
    """A whole terrain, around x = y = 0."""

    # Its half extents.
    half: np.ndarray
    # Indexed [level, column]: where an env stands, the name of the tile's kind, and `Tile.floor`.
    origins: np.ndarray
    kinds: np.ndarray
    floors: np.ndarray
    # Each box is its lowest and its highest corner.
    boxes: list[np.ndarray] = field(default_factory=list)
    fields: list[HeightField] = field(default_factory=list)

    def outlines(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest (x, y) of each box, and of each height field."""
        fields = [(part.low, part.high) for part in self.fields]
        return np.reshape(self.boxes, (-1, 2, 3))[:, :, :2], np.reshape(fields, (-1, 2, 2))


def box(centre: np.ndarray, half: np.ndarray, bottom: float, top: float) -> np.ndarray:
    return np.array([[*centre - half, bottom], [*centre + half, top]])


def ring(centre: np.ndarray, outer: np.ndarray, width: float, bottom: float, top: float) -> list[np.ndarray]:
    """Four boxes that do not overlap, since two level faces in one place would be twice as stiff."""
    return [
        box(centre + side * np.eye(2)[axis] * (outer - width / 2.0), np.array(halves), bottom, top)
        for axis, halves in enumerate(((width / 2.0, outer[1]), (outer[0] - width, width / 2.0)))
        for side in (-1.0, 1.0)
    ]


def in_reach(outlines: np.ndarray, half: np.ndarray, cell: float, reach: float) -> np.ndarray:
    """For each cell of a grid that starts at `-half`: the outlines within `reach` of it, in order, and then -1."""
    shape = np.ceil(2.0 * half / cell).astype(int)
    low, high = outlines[:, 0] + half, outlines[:, 1] + half
    first, last = (np.clip(corner // cell, 0, shape - 1).astype(int) for corner in (low - reach, high + reach))
    spans = last - first + 1
    sizes = spans.prod(axis=1)
    _require_sparse(sizes.sum() <= _MOST_ENTRIES // 4, reach)
    which = np.repeat(np.arange(len(outlines)), sizes)
    cells = first[which] + np.stack(np.divmod(_ranks(sizes), spans[which, 1]), axis=1)
    apart = np.maximum(np.maximum(low[which] - (cells + 1) * cell, cells * cell - high[which]), 0.0)
    near = np.hypot(*apart.T) <= reach
    which, flat = which[near], np.ravel_multi_index(cells[near].T, shape)
    order, counts = np.argsort(flat, kind="stable"), np.bincount(flat, minlength=shape.prod())
    _require_sparse(counts.max() <= min(_MOST_IN_REACH, _MOST_ENTRIES // counts.size), reach)
    table = np.full((counts.size, counts.max()), -1, np.int32)
    table[flat[order], _ranks(counts)] = which[order]
    return table.reshape(*shape, counts.max())


def _ranks(sizes: np.ndarray) -> np.ndarray:
    """0, 1, ... within each of consecutive runs of these sizes."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)


def _require_sparse(holds: bool, reach: float) -> None:
    if not holds:
        raise ConfigError(
            f"The terrain has too many boxes within {max(reach, 0.5):.1f} m of one spot; at most {_MOST_IN_REACH:,} "
            "fit, and fewer on a large terrain. Make its stones, steps or grid coarser."
        )
