"""Native ipywidgets for the transport, the modes and the reward weights."""

import html
import threading
import uuid
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import ipywidgets as w

from workbench_widgets.control_parts import StatusLine, Weight

_CLOSED = "This workbench is closed. Run its cell again for a new one."


def _label(text: str, width: str) -> Any:
    """HTML and not a Label, which would typeset a name with dollar signs in it."""
    return w.HTML(f"<span class='mathjax_ignore'>{html.escape(text)}</span>", layout={"width": width, "flex": "none"})


class Controls(w.VBox):
    """`transport`, `modes` and `weights` are boxes that also display alone; `switches` and `sliders` are by name.

    `send(command, gesture, **arguments)` applies a change and returns None, or the reason for refusing it.
    """

    def __init__(self, send: Callable[..., str | None], scene: Any) -> None:
        self._send, self.scene = send, scene
        self._following = threading.local()
        self.switches: dict[str, Any] = {}
        self.sliders: dict[str, Any] = {}
        self._effects: dict[str, Any] = {}
        # Why the last change was refused, and what the run itself reports.
        self._refusal = self._problem = ""
        self._playing = False
        self.play = self._bound(w.ToggleButton(description="Play", layout={"width": "80px"}), "play", "on")
        self.step, self.reset = (w.Button(description=text, layout={"width": "70px"}) for text in ("Step", "Reset"))
        self.step.on_click(lambda _: self._apply("step"))
        self.reset.on_click(lambda _: self._apply("reset"))
        self.real_time = self._bound(
            w.Checkbox(True, description="Real time", indent=False, layout={"width": "100px"}), "speed", "real_time"
        )
        self.env = self._bound(
            w.BoundedIntText(description="Env", style={"description_width": "30px"}, layout={"width": "110px"}),
            "select",
            "env",
        )
        self.status, self.message = StatusLine(), w.HTML()
        wrapping = {"flex_flow": "row wrap"}
        self.transport = w.VBox(
            [
                w.HBox([self.play, self.step, self.reset, self.real_time, self.env, self.status], layout=wrapping),
                self.message,
            ]
        )
        self.modes, self.weights = w.VBox(), w.VBox()
        super().__init__([self.transport, scene, w.HBox([self.modes, self.weights], layout=wrapping)])

    def _bound(self, widget: Any, command: str, argument: str, **fixed: Any) -> Any:
        def changed(change: Any) -> None:
            if not getattr(self._following, "on", False):
                self._apply(command, **fixed, **{argument: change.new})

        widget.observe(changed, "value")
        return widget

    def _apply(self, command: str, gesture: str | None = None, **arguments: Any) -> None:
        self._refuse(self._send(command, gesture or uuid.uuid4().hex, **arguments) or "")

    def _refuse(self, reason: str) -> None:
        self._refusal = reason
        self._show_message()

    def _show_message(self) -> None:
        text = html.escape(self._refusal or self._problem)
        self.message.value = text and f"<span class='mathjax_ignore' style='color:#d03b3b'>{text}</span>"

    def show(self, data: Mapping[str, Any] | None) -> None:
        """Follow the run, from any thread, without reporting that back. None says that it is closed."""
        self._following.on = True
        try:
            if data is None:
                self._show_closed()
            else:
                self._show_transport(data)
                self._show_modes(data["modes"])
                self._show_weights(data["weights"])
        finally:
            self._following.on = False

    def _show_closed(self) -> None:
        self.play.value, self.play.description = False, "Play"
        self.status.step, self.status.text, self._problem = "", _CLOSED, ""
        self._refuse("")
        transport = (self.play, self.step, self.reset, self.real_time, self.env)
        for widget in (*transport, *self.switches.values(), *self.sliders.values()):
            widget.disabled = True

    def _show_transport(self, data: Mapping[str, Any]) -> None:
        if data["playing"] and not self._playing:
            self._refusal = ""
        self._playing = data["playing"]
        self.play.value, self.play.description = data["playing"], "Pause" if data["playing"] else "Play"
        self.real_time.value, self.env.max, self.env.value = data["real_time"], data["num_envs"] - 1, data["selected"]
        pace = f"{data['rate']:,.0f} steps/s" if data["playing"] else "paused"
        self.status.step, self.status.text = f"{data['step']:,}", f"{pace} · {data['device']}"
        self._problem = data["error"] or " ".join(data["notices"])
        self._show_message()

    def _refill(self, box: Any, widgets: dict[str, Any], names: list[str], make: Callable[[str], list[Any]]) -> None:
        if list(widgets) != names:
            old = [widget for row in box.children for widget in (*row.children, row)]
            widgets.clear()
            box.children = [w.HBox(make(name)) for name in names]
            for widget in old:
                widget.close()

    def _show_modes(self, modes: Mapping[str, Any]) -> None:
        self._refill(self.modes, self.switches, list(modes), partial(self._mode_row, modes))
        for name, state in modes.items():
            self.switches[name].value = str(state["requested"])
            self._effects[name].value = (
                f"<span title='{html.escape(state['reason'])}'>runs {state['effective']}</span>"
                if state["reason"]
                else ""
            )

    def _mode_row(self, modes: Mapping[str, Any], name: str) -> list[Any]:
        switch = w.ToggleButtons(
            options=modes[name]["choices"], style={"button_width": "88px"}, layout={"width": "285px"}
        )
        self.switches[name], self._effects[name] = self._bound(switch, "mode", "mode", manager=name), _label("", "80px")
        return [_label(name, "85px"), switch, self._effects[name]]

    def _show_weights(self, weights: Mapping[str, float]) -> None:
        self._refill(self.weights, self.sliders, list(weights), partial(self._weight_row, weights))
        for name, weight in weights.items():
            self.sliders[name].weight = weight

    def _weight_row(self, weights: Mapping[str, float], name: str) -> list[Any]:
        def edit(value: float, gesture: str | None) -> None:
            self._apply("edit", gesture, manager="reward", term=name, name="weight", value=value)

        self.sliders[name] = Weight(name, weights[name], edit, self._refuse)
        return [_label(name, "150px"), self.sliders[name]]
