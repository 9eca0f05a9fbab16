"""Tier-1 and Tier-2 buffers of one env, and one of them element by element."""

from collections.abc import Mapping, Sequence
from typing import Any

import panel as pn

from widgets import style
from widgets.style import Text, tag

_PREVIEW = 7
_MAX_ELEMENTS = 400
Reading = Mapping[str, Any]


def _preview(reading: Reading) -> str:
    values = reading["values"]
    return "  ".join(map(style.number, values[:_PREVIEW])) + (" ..." if len(values) > _PREVIEW else "")


def _name(reading: Reading) -> style.Markup:
    return tag("span", reading["name"], title=reading["name"])


class BufferView:
    """A reading has a name, tier, shape, frame, unit, labels and values; Tier 2 also cache, cached and inputs."""

    def __init__(self) -> None:
        self._readings: dict[str, Reading] = {}
        self._env = 0
        self.tier1, self.tier2, self.detail = Text(), Text(), Text()
        self.choice = pn.widgets.Select(sizing_mode="stretch_width", margin=(4, 0), css_classes=["buffer-choice"])
        self.choice.param.watch(lambda _event: self._show_detail(), "value")
        first = Text(style.muted("Bound to the solver's state, and current after every step and reset."))
        second = Text(
            style.muted("Derived on first read and cached. These are the true values; looking refreshes no cache.")
        )
        scrolled = pn.Column(
            self.detail.layout, sizing_mode="stretch_width", max_height=240, styles={"overflow-y": "auto"}
        )
        self.layout = style.row(
            style.card(
                "Tier 1",
                first.layout,
                pn.Column(
                    self.tier1.layout, sizing_mode="stretch_width", max_height=590, styles={"overflow-y": "auto"}
                ),
            ),
            pn.Column(
                style.card("Tier 2", second.layout, self.tier2.layout),
                style.card("One buffer", self.choice, scrolled),
                sizing_mode="stretch_width",
            ),
        )

    def show(self, readings: Sequence[Reading], env: int) -> None:
        self._readings, self._env = {reading["name"]: reading for reading in readings}, env
        values = f"Values in env {env}"
        rows: list[Sequence[object]] = [(_name(r), _preview(r)) for r in readings if r["tier"] == 1]
        self.tier1.show(style.table({"Buffer": "215px", values: "auto"}, rows, "tier1"))
        rows = [(_name(r), style.badge(r["cache"]), _preview(r)) for r in readings if r["tier"] == 2]
        self.tier2.show(style.table({"Buffer": "185px", "Cache": "96px", values: "auto"}, rows, "tier2"))
        if self.choice.options != list(self._readings):
            self.choice.param.update(
                options=list(self._readings), value=next((r["name"] for r in readings if r["tier"] == 2), None)
            )
        self._show_detail()

    def _show_detail(self) -> None:
        reading = self._readings.get(self.choice.value)
        if reading is None:
            return
        facts = [f"shape {reading['shape']}", reading["unit"], reading["frame"] and f"{reading['frame']} frame"]
        columns = {"Element": reading["labels"], f"True value in env {self._env}": map(style.number, reading["values"])}
        if reading["tier"] == 2:
            facts.append(f"derived from {', '.join(reading['inputs'])}")
            unread = reading["cache"] == "never read"
            columns[f"Cache ({reading['cache']})"] = [
                "" if unread else style.number(value) for value in reading["cached"]
            ]
        if len(reading["labels"]) > _MAX_ELEMENTS:
            facts.append(f"the first {_MAX_ELEMENTS} elements")
        rows = list(zip(*columns.values(), strict=True))[:_MAX_ELEMENTS]
        self.detail.show(
            tag("p", style.muted(" · ".join(filter(None, facts)))),
            style.table(dict.fromkeys(columns, "auto"), rows, "detail"),
        )
