"""Turns a plan of level areas into few boxes. Each box that is in a robot's reach costs MuJoCo Warp time."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from workbench.sim.terrain.tiles import DEPTH
from workbench.utils.errors import ConfigError

MOST_PER_TILE = 4096
# The lowest x and y, the highest x and y, and the height. Where the height is NaN there is no box.
Area = Sequence[float]


def centred(half: np.ndarray | float, height: float) -> Area:
    x, y = np.broadcast_to(half, 2)
    return (-x, -y, x, y, height)


def require_few(count: float) -> None:
    if count > MOST_PER_TILE:
        raise ConfigError(f"A tile can have at most {MOST_PER_TILE:,} boxes, and this one needs more. Make it coarser.")


def boxes_of_areas(half: np.ndarray, areas: Iterable[Area]) -> list[np.ndarray]:
    """The areas are cut off at the tile's edge, and a later one replaces what it covers."""
    plan = np.array(list(areas), float)
    # Rounded, so that edges which are meant to meet leave no sliver between them.
    corners = np.clip(plan[:, :4].reshape(-1, 2, 2), -half, half).round(6)
    xs, ys = np.unique(corners[..., 0]), np.unique(corners[..., 1])
    tops = np.full((len(xs) - 1, len(ys) - 1), np.nan)
    spans = zip(np.searchsorted(xs, corners[..., 0]), np.searchsorted(ys, corners[..., 1]), plan[:, 4], strict=True)
    for along, across, height in spans:
        tops[slice(*along), slice(*across)] = height
    return boxes_of_cells(xs, ys, tops)


def boxes_of_cells(xs: np.ndarray, ys: np.ndarray, tops: np.ndarray) -> list[np.ndarray]:
    """`tops[i, j]` is the height from `xs[i]` to `xs[i + 1]` and from `ys[j]` to `ys[j + 1]`."""
    from scipy.ndimage import find_objects  # it is slow to import, and most scenes do not need it

    levels, labels = np.unique(tops, return_inverse=True)
    require_few(len(levels))
    bottom, boxes = np.nanmin([*levels, 0.0]) - DEPTH, []
    for top, (along, across) in zip(levels, find_objects(labels.reshape(tops.shape) + 1), strict=True):
        x, y, within = xs[along.start :], ys[across.start :], tops[along, across]
        for i0, j0, i1, j1 in _rectangles(within == top, within > top):
            boxes.append(np.array([[x[i0], y[j0], bottom], [x[i1], y[j1], top]]))
            require_few(len(boxes))
    return boxes


def _rectangles(wanted: np.ndarray, hidden: np.ndarray) -> Iterator[tuple[int, int, int, int]]:
    """Cover each `wanted` cell once. A rectangle may also pass through `hidden` cells, which are under higher ones."""
    free = wanted | hidden
    if free.all():
        yield 0, 0, free.shape[0], free.shape[1]
        return
    while wanted.any():
        i, j = divmod(int(wanted.argmax()), wanted.shape[1])
        j1 = j + _extent(free[i, j:], wanted[i, j:])
        i1 = i + _extent(free[i:, j:j1].all(axis=1), wanted[i:, j:j1].any(axis=1))
        yield i, j, i1, j1
        wanted[i:i1, j:j1], free[i:i1, j:j1] = False, hidden[i:i1, j:j1]


def _extent(free: np.ndarray | np.bool_, wanted: np.ndarray | np.bool_) -> int:
    """How far the last wanted entry is that can be reached from the first over free ones."""
    return int(np.flatnonzero(wanted & np.logical_and.accumulate(free))[-1]) + 1
