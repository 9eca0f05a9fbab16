"""A view as a Panel component."""

import uuid
from typing import Any

import param
from panel.custom import AnyWidgetComponent

from workbench_widgets.wire import Answer, reply_to, script


class PanelView(AnyWidgetComponent):
    """`view` names one view, or 'dashboard' for all. With `full_page` it fills the browser's window."""

    view = param.String("dashboard")
    full_page = param.Boolean(False)
    channel = param.String("")
    request = param.String("")
    reply = param.Bytes(b"")

    _esm = script()
    _debounce = 0  # Panel would otherwise hold each request for 50 ms

    def __init__(self, answer: Answer, **params: Any) -> None:
        super().__init__(**{"sizing_mode": "stretch_width", "margin": 0, "channel": uuid.uuid4().hex, **params})
        self.param.watch(lambda event: setattr(self, "reply", reply_to(event.new, answer)), "request")

    def _get_properties(self, doc: Any) -> dict[str, Any]:
        # Unless the script counts as a bundle, the page compiles it again as TypeScript, which garbles minified code.
        return super()._get_properties(doc) | {"bundle": f"workbench-views-{len(self._esm)}"}
