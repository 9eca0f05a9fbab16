"""A sketch of one env, seen from the side and a little from above."""

import numpy as np
import panel as pn
from bokeh.models import ColumnDataSource, Range1d

from widgets import style

_HEIGHT = 250
# World (x, y, z) to the picture's (right, up).
_VIEW = np.array([[1.0, 0.0], [0.35, 0.3], [0.0, 1.0]])
_ARC = np.linspace(-np.pi / 2.0, np.pi / 2.0, 11)


def _outlines(ends: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """A polygon around each capsule, (capsules, corners, 2)."""
    along = ends[:, 1] - ends[:, 0]
    angles = np.arctan2(along[:, 1], along[:, 0])[:, None] + _ARC
    arc = radii[:, None, None] * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    return np.concatenate([ends[:, 1:] + arc, ends[:, :1] - arc], axis=1)


class SceneView:
    """The camera follows the robot; the floor's lines are a metre apart."""

    def __init__(self) -> None:
        self.shapes, self._floor = ColumnDataSource({"xs": [], "ys": []}), ColumnDataSource({"xs": [], "ys": []})
        self._x, self._y = Range1d(-1.0, 1.0), Range1d(-1.0, 1.0)
        self._half = 0.0
        picture = style.plot(_HEIGHT, "", "", x_range=self._x, y_range=self._y, min_border=0)
        # A fixed shape, so that a metre is as long across as it is up.
        picture.update(sizing_mode="fixed", width=2 * _HEIGHT)
        picture.axis.visible = picture.grid.visible = False
        picture.multi_line("xs", "ys", source=self._floor, color="#cbd5e1")
        picture.patches("xs", "ys", source=self.shapes, fill_color="#93b4f8", line_color=style.ACCENT)
        self.layout = pn.Row(pn.HSpacer(), pn.pane.Bokeh(picture, margin=0), pn.HSpacer(), sizing_mode="stretch_width")

    def show(self, capsules: np.ndarray, radii: np.ndarray, has_floor: bool) -> None:
        """`capsules` holds both ends of each, (capsules, 2, 3), in metres."""
        if not capsules.size or not np.isfinite(capsules).all():
            self.shapes.data = {"xs": [], "ys": []}
            return
        centre = capsules.mean(axis=(0, 1)) * (1.0, 1.0, 0.0) if has_floor else np.zeros(3)
        far_first = np.argsort(-capsules[:, :, 1].mean(axis=1))
        outlines = _outlines((capsules[far_first] - centre) @ _VIEW, radii[far_first])
        self.shapes.data = {"xs": outlines[..., 0].round(4).tolist(), "ys": outlines[..., 1].round(4).tolist()}
        if not self._half:
            low, high = min(outlines[..., 1].min(), 0.0), outlines[..., 1].max()
            self._half = max(0.8 * (high - low), 0.53 * np.abs(outlines[..., 0]).max())
            self._x.update(start=-2.0 * self._half, end=2.0 * self._half)
            self._y.update(start=0.6 * high + 0.4 * low - self._half, end=0.6 * high + 0.4 * low + self._half)
        if has_floor:
            lines = [[(k, -2, 0), (k, 2, 0)] for k in range(-5, 6)] + [[(-5, k, 0), (5, k, 0)] for k in range(-2, 3)]
            seen = (np.array(lines) + np.round(centre) - centre) @ _VIEW
            self._floor.data = {"xs": seen[..., 0].round(3).tolist(), "ys": seen[..., 1].round(3).tolist()}
