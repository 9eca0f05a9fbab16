"""A view as an ipywidget."""

import uuid

import traitlets
from anywidget import AnyWidget

from workbench_widgets.wire import Answer, reply_to, script


class NotebookView(AnyWidget):
    """`view` names one view, or 'dashboard' for all."""

    view = traitlets.Unicode("dashboard").tag(sync=True)
    channel = traitlets.Unicode().tag(sync=True)
    request = traitlets.Unicode("").tag(sync=True, echo_update=False)
    reply = traitlets.Bytes(b"").tag(sync=True)

    _esm = script()

    def __init__(self, answer: Answer, view: str) -> None:
        super().__init__(view=view, channel=uuid.uuid4().hex)
        self.observe(lambda change: setattr(self, "reply", reply_to(change.new, answer)), "request")
