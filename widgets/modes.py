"""A mode switch per manager, with the mode in effect and what it costs."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import panel as pn

from widgets import style
from widgets.shared_value import SharedValue
from widgets.style import Text, tag

_COMPACT = ".bk-btn-group .bk-btn { padding: 1px 6px; font-size: 12px; }"


class ModesView:
    def __init__(self, on_switch: Callable[[str, str], None]) -> None:
        self._on_switch = on_switch
        self.switches: dict[str, SharedValue] = {}
        self.effects: dict[str, Text] = {}
        self.summary = Text()
        self._rows = pn.Column(sizing_mode="stretch_width")
        self.layout = pn.Column(self._rows, self.summary.layout, sizing_mode="stretch_width")

    def _row(self, row: Mapping[str, Any]) -> Any:
        owner = row["owner"]
        switch = pn.widgets.RadioButtonGroup(
            options=list(row["choices"]),
            value=row["requested"],
            width=210,
            height=23,
            margin=1,
            css_classes=[f"mode-{owner}"],
            stylesheets=[style.BUTTON_CSS, _COMPACT],
        )
        self.switches[owner] = SharedValue(switch, partial(self._on_switch, owner))
        self.effects[owner] = Text(align="center", margin=(0, 0, 0, 12))
        return pn.Row(
            Text(owner, width=90, align="center").layout,
            switch,
            self.effects[owner].layout,
            sizing_mode="stretch_width",
        )

    def show(self, rows: Sequence[Mapping[str, Any]], graphs: int, captures: int) -> None:
        """A row has the keys owner, choices, requested, effective, reason, cost_ms and idle."""
        if not self.switches:
            self._rows.objects = [self._row(row) for row in rows]
        for row in rows:
            owner = row["owner"]
            self.switches[owner].follow(row["requested"])
            cost = "measuring" if row["cost_ms"] is None else f"{row['cost_ms']:.3f} ms per step"
            cost_cell = tag(
                "span",
                "no terms" if row["idle"] else cost,
                class_="muted",
                style="margin-left:10px",
                data_name=f"cost-{owner}",
            )
            self.effects[owner].show(style.badge(row["effective"], data_name=f"effective-{owner}"), cost_cell)
        wanted = any(row["effective"] == "captured" and not row["idle"] for row in rows)
        launches = f"A step is {graphs} graph launch{'' if graphs == 1 else 'es'}."
        if wanted and not graphs:
            launches = "The next step runs eagerly, then captures."
        reasons = (tag("p", f"{row['owner']}: {row['reason']}", style="color:#92400e") for row in rows if row["reason"])
        self.summary.show(
            tag(
                "p",
                launches,
                style.muted(f" Captures so far: {captures}. Each cost is timed by itself."),
                data_name="graphs",
            ),
            *reasons,
        )
