"""The bar at the top: play, pause, step, reset, and how the run is doing."""

from collections.abc import Callable, Sequence

import panel as pn

from widgets import style
from widgets.shared_value import SharedValue
from widgets.style import Text, tag


class Transport:
    def __init__(
        self,
        title: str,
        *,
        on_play: Callable[[bool], None],
        on_step: Callable[[], None],
        on_reset: Callable[[], None],
        on_real_time: Callable[[bool], None],
        on_select: Callable[[int], None],
    ) -> None:
        self.play = style.button("Play", lambda: on_play(True), primary=True)
        self.pause = style.button("Pause", lambda: on_play(False))
        self.step, self.reset = style.button("Step", on_step), style.button("Reset", on_reset)
        speeds = pn.widgets.RadioButtonGroup(
            options={"Real time": True, "Flat out": False}, margin=4, stylesheets=[style.BUTTON_CSS]
        )
        self.speed = SharedValue(speeds, on_real_time)
        self.env = SharedValue(
            pn.widgets.IntInput(value=0, start=0, width=76, margin=4, css_classes=["env-index"]), on_select
        )
        self.status = Text(align="center", margin=(0, 8), min_width=340)
        self._controls = pn.Row(
            self.play,
            self.pause,
            self.step,
            self.reset,
            speeds,
            Text("Env", width=26, align="center", margin=(0, 0, 0, 8)).layout,
            self.env.widget,
            visible=False,
        )
        name = Text(
            tag("b", title, style="font-size:18px;white-space:nowrap"),
            width=40 + 10 * len(title),
            align="center",
            margin=(8, 4),
        )
        self.layout = style.row(name.layout, self._controls, self.status.layout)

    def show(
        self,
        playing: bool,
        real_time: bool,
        step: int,
        steps_per_s: float,
        device: str,
        num_envs: int,
        selected: int,
        policy: str,
    ) -> None:
        self._controls.visible = True
        self.play.disabled, self.pause.disabled = playing, not playing
        self.env.widget.end = num_envs - 1
        self.speed.follow(real_time)
        self.env.follow(selected)
        pace = f"{steps_per_s:,.0f} steps/s" if playing else "paused"
        self.status.show(
            "Step ",
            tag("b", f"{step:,}", data_name="step"),
            style.muted(f" · {pace} · {num_envs:,} envs on {device} · {policy}"),
        )


class Notices:
    """Progress while the env is being built, and errors afterwards."""

    def __init__(self) -> None:
        self.text = Text(margin=(0, 4))
        self.layout = self.text.layout

    def show(self, progress: str, compiled: Sequence[str], errors: Sequence[str]) -> None:
        box = "padding:8px 12px;border-radius:8px;margin:4px 0;"
        parts = [tag("div", error, role="alert", style=f"{box}background:#fee2e2;color:#991b1b") for error in errors]
        if progress:
            done = f"{len(compiled)} kernel modules compiled so far; the last was {compiled[-1]}." if compiled else ""
            lines = tag("p", progress), tag("progress", style="width:320px"), tag("p", style.muted(done))
            parts.append(tag("div", *lines, role="status", style=f"{box}background:#fff;border:1px solid {style.LINE}"))
        self.text.show(*parts)
