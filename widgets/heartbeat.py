"""Lets the browser ask for each refresh."""

from collections.abc import Callable

import panel as pn
import param
from panel.custom import AnyWidgetComponent


class Heartbeat(AnyWidgetComponent):
    """Calls `on_beat` up to ten times a second while the page is visible.

    The browser asks again only after the last answer, so nothing is sent before the page has rendered,
    which would corrupt a notebook's channel, and a slow page gets fewer frames instead of a backlog.
    """

    asked = param.Integer(0)
    answered = param.Integer(0)

    _esm = """
    export default {
      render({ model }) {
        let since = 0;
        const timer = setInterval(() => {
          const waiting = model.get("answered") < model.get("asked") && Date.now() - since < 3000;
          if (document.hidden || waiting) return;
          since = Date.now();
          model.set("asked", model.get("asked") + 1);
          model.save_changes();
        }, 100);
        return () => clearInterval(timer);
      },
    };
    """

    def __init__(self, on_beat: Callable[[], None]) -> None:
        super().__init__(height=0, margin=0)
        self._on_beat = on_beat
        self.param.watch(self._answer, "asked")

    def _answer(self, _event: object) -> None:
        with pn.io.hold():
            self._on_beat()
            self.answered = self.asked
