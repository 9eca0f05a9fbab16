"""The look that all views share, and text that is safe to show."""

import html
import math
from collections.abc import Iterable, Sequence
from typing import Any

import panel as pn
from bokeh.models import Div
from bokeh.plotting import figure

INK, MUTED, LINE, ACCENT = "#1f2933", "#5f6b7a", "#dde3ea", "#2563eb"
PALETTE = ("#2563eb", "#ea580c", "#16a34a", "#dc2626", "#9333ea", "#0d9488", "#ca8a04", "#db2777", "#64748b", "#78350f")
_FONT = "system-ui, -apple-system, 'Segoe UI', sans-serif"
_BADGES = {
    "captured": "#dcfce7;color:#166534",
    "fresh": "#dcfce7;color:#166534",
    "eager": "#dbeafe;color:#1e40af",
    "stable": "#fef3c7;color:#92400e",
    "stale": "#fef3c7;color:#92400e",
}
_TEXT_CSS = f"""
.bk-clearfix {{ display: block !important; width: 100%; }}
table {{ border-collapse: collapse; width: 100%; table-layout: fixed; font-variant-numeric: tabular-nums; }}
th {{ text-align: left; color: {MUTED}; font-weight: 500; }}
th, td {{ padding: 3px 8px 3px 0; border-bottom: 1px solid {LINE}; }}
td {{ white-space: nowrap; overflow: hidden; text-overflow: ellipsis; }}
.badge {{ border-radius: 9px; padding: 1px 8px; font-size: 12px; white-space: nowrap; }}
.muted {{ color: {MUTED}; }}
p {{ margin: 4px 0; }}
"""
BUTTON_CSS = f"""
.bk-btn {{ font-family: {_FONT}; }}
.bk-btn-group .bk-btn.bk-btn-default {{ background: #fff; border-color: {LINE}; color: {INK}; }}
.bk-btn-group .bk-btn.bk-btn-default.bk-active {{ background: {ACCENT}; color: #fff; box-shadow: none; }}
"""


class Markup(str):
    """HTML made by this package. Any other string is shown as plain text."""


def safe(value: object) -> str:
    return value if isinstance(value, Markup) else html.escape(str(value))


def tag(name: str, *children: object, **attributes: str) -> Markup:
    named = "".join(f' {key.strip("_").replace("_", "-")}="{html.escape(value)}"' for key, value in attributes.items())
    return Markup(f"<{name}{named}>{''.join(map(safe, children))}</{name}>")


def badge(text: str, **attributes: str) -> Markup:
    return tag(
        "span", text, class_="badge", style=f"background:{_BADGES.get(text, f'#eef1f5;color:{MUTED}')}", **attributes
    )


def muted(*children: object) -> Markup:
    return tag("span", *children, class_="muted")


def table(columns: dict[str, str], rows: Iterable[Sequence[object]], name: str) -> Markup:
    """`columns` maps each heading to its CSS width."""
    head = tag("tr", *(tag("th", heading, style=f"width:{width}") for heading, width in columns.items()))
    return tag("table", head, *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows), data_name=name)


def number(value: float) -> str:
    return f"{value:.3f}" if abs(value) < 1e4 or not math.isfinite(value) else f"{value:.2e}"


class Text:
    """A block of text. It is a Bokeh Div because Panel's HTML pane asks a CDN for styles when it updates."""

    def __init__(self, *children: object, **layout: Any) -> None:
        layout = {"sizing_mode": None if "width" in layout else "stretch_width", "margin": 0, **layout}
        self._div = Div(
            stylesheets=[_TEXT_CSS], disable_math=True, styles={"font-family": _FONT, "color": INK}, **layout
        )
        self.layout = pn.pane.Bokeh(self._div, **layout)
        self.show(*children)

    def show(self, *children: object) -> None:
        self._div.text = "".join(map(safe, children))

    @property
    def html(self) -> str:
        return self._div.text


def plot(height: int, x_label: str, y_label: str, **options: Any) -> Any:
    made = figure(
        height=height,
        sizing_mode="stretch_width",
        x_axis_label=x_label,
        y_axis_label=y_label,
        tools="",
        toolbar_location=None,
        **options,
    )
    made.outline_line_color = None
    made.grid.grid_line_color = "#eef1f5"
    for axis in made.axis:
        axis.update(axis_label_text_font_style="normal", axis_label_text_color=MUTED, major_label_text_color=MUTED)
        axis.update(axis_line_color=LINE, major_tick_line_color=LINE, minor_tick_line_color=None)
    return made


def button(label: str, on_click: Any, primary: bool = False, width: int = 76) -> Any:
    made = pn.widgets.Button(
        label=label, color="primary" if primary else "default", width=width, margin=4, stylesheets=[BUTTON_CSS]
    )
    made.on_click(lambda _event: on_click())
    return made


def card(title: str, *contents: Any, width: int | None = None) -> Any:
    size: dict[str, Any] = {"sizing_mode": "stretch_width", "min_width": 300} if width is None else {"width": width}
    look = {
        "background": "#fff",
        "border": f"1px solid {LINE}",
        "border-radius": "8px",
        "padding": "8px 12px",
    }
    return pn.Column(Text(tag("b", title)).layout, *contents, margin=4, styles=look, **size)


# Panel makes a layout at least as wide as all its children side by side, though rows wrap.
_FIT_CSS = ":host, * { min-width: 0 !important; max-width: 100% !important }"


def row(*contents: Any) -> Any:
    return pn.Row(*contents, sizing_mode="stretch_width", styles={"flex-wrap": "wrap"})


def column(*contents: Any) -> Any:
    return pn.Column(*contents, sizing_mode="stretch_width", stylesheets=[_FIT_CSS])


def page(*contents: Any) -> Any:
    return pn.Column(
        *contents,
        sizing_mode="stretch_width",
        styles={"background": "#f5f7fa", "padding": "4px 8px", "font-family": _FONT},
        stylesheets=[_FIT_CSS],
    )
