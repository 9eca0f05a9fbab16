"""Native ipywidgets for the transport, the modes and the reward weights."""

import html
import threading
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import ipywidgets as w

from widgets.weight_row import Weight


def _label(text: str, width: str) -> Any:
    """HTML and not a Label, which would typeset a name with dollar signs in it."""
    return w.HTML(f"<span class='mathjax_ignore'>{html.escape(text)}</span>", layout={"width": width, "flex": "none"})


class Controls(w.VBox):
    """`transport`, `modes` and `weights` are boxes that also display alone; `switches` and `sliders` are by name.

    `send(command, **arguments)` applies a change and returns None, or the reason for refusing it.
    """

    def __init__(self, send: Callable[..., str | None], scene: Any) -> None:
        self._send, self.scene = send, scene
        self._following = threading.local()
        self.switches: dict[str, Any] = {}
        self.sliders: dict[str, Any] = {}
        self._effects: dict[str, Any] = {}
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
        self.status, self.message = w.HTML(), w.HTML()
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

    def _apply(self, command: str, **arguments: Any) -> None:
        self._say(self._send(command, **arguments))

    def _say(self, message: str | None) -> None:
        self.message.value = (
            f"<span class='mathjax_ignore' style='color:#d03b3b'>{html.escape(message)}</span>" if message else ""
        )

    def show(self, data: Mapping[str, Any]) -> None:
        """Follow the run, from any thread, without reporting that back."""
        self._following.on = True
        try:
            self._show_transport(data)
            self._show_modes(data["modes"])
            self._show_weights(data["weights"])
        finally:
            self._following.on = False

    def _show_transport(self, data: Mapping[str, Any]) -> None:
        self.play.value, self.play.description = data["playing"], "Pause" if data["playing"] else "Play"
        self.real_time.value, self.env.max, self.env.value = data["real_time"], data["num_envs"] - 1, data["selected"]
        pace = f"{data['rate']:,.0f} steps/s" if data["playing"] else "paused"
        self.status.value = f"&nbsp;Step <b data-name='native-step'>{data['step']:,}</b> · {pace} · {data['device']}"
        if problem := data["error"] or " ".join(data["notices"]):
            self._say(problem)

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
            self.sliders[name].follow(weight)

    def _weight_row(self, weights: Mapping[str, float], name: str) -> list[Any]:
        self.sliders[name] = Weight(
            weights[name], lambda value: self._apply("edit", manager="reward", term=name, name="weight", value=value)
        )
        return [_label(name, "150px"), self.sliders[name]]
