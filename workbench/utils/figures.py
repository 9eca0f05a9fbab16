"""Tables as Bokeh figures, and as an HTML page that needs no network."""

import html
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import cycle
from typing import Any

import numpy as np
from bokeh import layouts, models
from bokeh.embed import components
from bokeh.palettes import Category10_10
from bokeh.plotting import figure
from bokeh.resources import Resources
from bokeh.transform import dodge

from workbench.utils import names
from workbench.utils.errors import WorkbenchError
from workbench.utils.report import Report

_TOOLS = "pan,wheel_zoom,box_zoom,reset,save"
# A page asks for the present numbers twice a second, for as long as it shows the figure.
_POLL = """
window.workbenchPolls ??= new Map();
clearInterval(window.workbenchPolls.get(clock.id));
window.workbenchPolls.set(clock.id, setInterval(() => {
  if (!clock.document) clearInterval(window.workbenchPolls.get(clock.id));
  else if (!document.hidden) clock.tags = [Date.now()];
}, 500));
"""
_STYLE = """
body { font: 14px system-ui, sans-serif; margin: 0; padding: 12px 16px; background: white; }
table { border-collapse: collapse; margin: 6px 0 18px; }
td, th { padding: 3px 14px 3px 0; border-bottom: 1px solid #e3e6eb; }
"""


def _plain(text: str) -> Any:
    """Bokeh would take dollar signs for a formula."""
    return models.PlainText(text=text)


def _figure(title: str, x_label: str, height: int, **options: Any) -> Any:
    made = figure(height=height, sizing_mode="stretch_width", tools=_TOOLS, **options)
    made.title.text, made.xaxis.axis_label, made.toolbar.logo = _plain(title), _plain(x_label), None
    made.add_tools(models.HoverTool(tooltips=[("", "$name"), ("x", "$snap_x"), ("y", "$snap_y")]))
    return made


def _is_number(value: Any) -> bool:
    return value is None or isinstance(value, int | float)


class _Drawing:
    """Lines over the table's first column, or bars if that is text."""

    def __init__(self, table: Report, columns: str | Sequence[str] | None) -> None:
        self._patterns, self._x = columns, next(iter(table.columns))
        self._bars = self._x not in ("step", "iteration") and "[" not in self._x
        self.figure = _figure(table.title, self._x, 340, **({"x_range": models.FactorRange()} if self._bars else {}))
        self.source, self._colors, self._drawn = models.ColumnDataSource(), cycle(Category10_10), dict[str, Any]()
        self._legend = models.Legend(click_policy="hide", border_line_color=None)
        self.figure.add_layout(self._legend, "right")
        if columns is not None and table.rows():
            names.find(columns, list(table.columns)[1:], "column")
        self.show(table)

    def _chosen(self, table: Report, rows: Sequence[Mapping[str, Any]]) -> list[str]:
        numeric = [name for name in list(table.columns)[1:] if all(_is_number(row[name]) for row in rows)]
        if self._patterns is not None:
            with suppress(WorkbenchError):  # such a column may come later
                return [numeric[index] for index in names.find(self._patterns, numeric, "column")]
            return []
        # By default the first kind, such as every 'weighted/...'. Bars of different kinds would not share a scale.
        numeric = [name for name in numeric if name != "env" and not name.endswith("[s]") and (rows or not self._bars)]
        if "Train/return" in numeric:
            return ["Train/return"]
        kind = numeric[0].partition("/")[0] + "/" if numeric and "/" in numeric[0] else ""
        return [name for name in numeric if name.startswith(kind)][: 1 if self._bars else None]

    def show(self, table: Report) -> None:
        rows = table.rows()
        chosen, xs = self._chosen(table, rows), [row[self._x] for row in rows]
        data: dict[str, Any] = {
            name: np.array([row.get(name) for row in rows], float) for name in (*self._drawn, *chosen)
        }
        if self._bars:
            self.figure.x_range.factors = xs = [f"{x}{' ' * xs[:k].count(x)}" for k, x in enumerate(xs)]
        self.source.data = data | {self._x: xs if self._bars else np.array(xs, float)}
        if self.figure.title.text.text != table.title:
            self.figure.title.text = _plain(table.title)
        for name in (name for name in chosen if name not in self._drawn):
            look = {"source": self.source, "color": next(self._colors), "name": name}
            if self._bars:
                shift = (chosen.index(name) + 0.5) / len(chosen) - 0.5
                x = dodge(self._x, 0.8 * shift, self.figure.x_range)
                self._drawn[name] = self.figure.vbar(x=x, top=name, width=0.8 / len(chosen), **look)
            else:
                self._drawn[name] = self.figure.line(self._x, name, line_width=1.5, **look)
            self._legend.items.append(models.LegendItem(label={"value": name}, renderers=[self._drawn[name]]))


def live_figure(read: Callable[[], Report], columns: str | Sequence[str] | None) -> Any:
    """The page asks and Python answers, so there is no thread, and a figure that is not shown costs nothing."""
    drawing = _Drawing(read(), columns)

    def update(_attribute: str, _old: Any, _new: Any) -> None:
        try:
            drawing.show(read())
        except WorkbenchError as error:
            drawing.figure.title.text = _plain(f"These numbers are not current. {error}")

    drawing.source.on_change("tags", update)
    drawing.figure.js_on_change("inner_width", models.CustomJS(args={"clock": drawing.source}, code=_POLL))
    return drawing.figure


def curves_figure(curves: Mapping[str, Mapping[str, tuple[Any, Any]]]) -> Any:
    """A figure for each curve's name, with a line of iterations and values for each run. One legend serves all."""
    runs = dict.fromkeys(run for by_run in curves.values() for run in by_run)
    colors, lines, figures = dict(zip(runs, cycle(Category10_10))), {run: list[Any]() for run in runs}, list[Any]()
    for name, by_run in curves.items():
        figures.append(_figure(name, "iteration", 230, **({"x_range": figures[0].x_range} if figures else {})))
        for run, (x, y) in by_run.items():
            dash = "dashed" if list(runs).index(run) // len(Category10_10) % 2 else "solid"
            lines[run].append(figures[-1].line(x, y, color=colors[run], line_dash=dash, line_width=1.5, name=run))
    if not figures:
        return _figure("No run has a curve yet", "iteration", 230)
    items = [models.LegendItem(label={"value": run}, renderers=own) for run, own in lines.items()]
    figures[0].add_layout(models.Legend(items=items, click_policy="hide", border_line_color=None), "right")
    figures[0].height = max(300, 60 + 23 * len(runs))
    for small in figures[1:]:
        small.toolbar.autohide = True
    rows = (layouts.row(figures[start : start + 3], sizing_mode="stretch_width") for start in range(1, len(figures), 3))
    return layouts.column(figures[0], *rows, sizing_mode="stretch_width")


def page(title: str, tables: str, drawing: Any) -> str:
    """`tables` is HTML. Bokeh's scripts are inside."""
    # Bokeh's own page would also link to the scripts of Panel, once that has been imported.
    (script, division), bokeh = components(drawing), Resources("inline", components=["bokeh"]).js_raw
    head = f'<meta charset="utf-8"><title>{html.escape(title)}</title><style>{_STYLE}</style>'
    head += "".join(f"<script>{code}</script>" for code in bokeh)
    return f'<!DOCTYPE html><html lang="en"><head>{head}</head><body>{tables}{division}{script}</body></html>'


def framed(drawing: Any) -> str:
    """For a notebook, which then needs no extension."""
    source = html.escape(page("", "", drawing))
    return f'<iframe srcdoc="{source}" style="width: 100%; height: 620px; border: 0; resize: vertical"></iframe>'
