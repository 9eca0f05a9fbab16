"""Reward terms over time."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import panel as pn
from bokeh.models import ColumnDataSource, Range1d

from widgets import style
from widgets.style import Text, tag


class RewardPlot:
    """A line per term, and a legend with each term's latest value."""

    def __init__(self, x_label: str, name: str = "rewards") -> None:
        self._name = name
        self.lines = ColumnDataSource({"xs": [], "ys": [], "color": []})
        self._x, self._y = Range1d(0.0, 1.0), Range1d(-1.0, 1.0)
        chart = style.plot(245, x_label, "mean weighted value [1/s]", x_range=self._x, y_range=self._y)
        chart.multi_line("xs", "ys", color="color", source=self.lines, line_width=1.5)
        self.legend = Text(width=235, height=245, margin=(0, 0, 0, 8))
        self.legend.layout.object.styles |= {"overflow-y": "auto"}
        self.layout = pn.Row(
            pn.pane.Bokeh(chart, margin=0, sizing_mode="stretch_width"), self.legend.layout, sizing_mode="stretch_width"
        )

    def show(self, series: Mapping[str, np.ndarray], last_step: int) -> None:
        """Each series ends at `last_step`."""
        colors = dict(zip(series, cycle(style.PALETTE)))
        self.lines.data = {
            "xs": [
                np.arange(last_step - len(values) + 1, last_step + 1, dtype=np.float64) for values in series.values()
            ],
            "ys": [np.where(np.isfinite(values), values, np.nan).astype(np.float32) for values in series.values()],
            "color": list(colors.values()),
        }
        shown = np.concatenate([[0.0], *self.lines.data["ys"]])
        margin = 0.05 * (np.nanmax(shown) - np.nanmin(shown)) or 1.0
        self._y.update(start=np.nanmin(shown) - margin, end=np.nanmax(shown) + margin)
        self._x.update(start=last_step - max(1, *map(len, series.values()), 1), end=last_step)
        rows = [
            (
                tag("span", tag("span", "● ", style=f"color:{colors[name]}"), name, title=name),
                style.number(values[-1]) if len(values) else "no data",
            )
            for name, values in series.items()
        ]
        self.legend.show(
            style.table({"Term": "auto", "Latest": "62px"}, rows, self._name)
            if rows
            else style.muted("There are no reward terms.")
        )
