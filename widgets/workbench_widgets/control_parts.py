"""The two parts of the native controls that stock ipywidgets cannot be.

A stock slider moves a value that it is given to its nearest notch, and reports that as if a person had moved it.
A stock label goes on showing its last text after the kernel has gone.
"""

from collections.abc import Callable
from typing import Any

import traitlets
from anywidget import AnyWidget

from workbench_widgets.wire import script


class Weight(AnyWidget):
    """A slider and a field. `value` is the weight, and assigning it changes the run as they do.

    The browser never writes a trait. It sends a message for each gesture, and shows `weight`.
    """

    part = traitlets.Unicode("weight").tag(sync=True)
    term = traitlets.Unicode().tag(sync=True)
    weight = traitlets.Float().tag(sync=True)
    disabled = traitlets.Bool(False).tag(sync=True)

    _esm = script("controls")

    def __init__(
        self, term: str, weight: float, edit: Callable[[float, str | None], None], refuse: Callable[[str], None]
    ) -> None:
        super().__init__(term=term, weight=weight)
        self._edit, self._refuse = edit, refuse
        self.on_msg(self._receive)

    @property
    def value(self) -> float:
        return self.weight

    @value.setter
    def value(self, weight: float) -> None:
        self._edit(weight, None)

    def _receive(self, _widget: Any, content: dict[str, Any], _buffers: Any) -> None:
        if "refusal" in content:
            self._refuse(str(content["refusal"]))
        else:
            self._edit(content["value"], content["gesture"])
            self.send({"done": content["ticket"]})


class StatusLine(AnyWidget):
    """The step, if there is one, and a text. Once the kernel has gone, it says so instead."""

    part = traitlets.Unicode("status").tag(sync=True)
    step = traitlets.Unicode().tag(sync=True)
    text = traitlets.Unicode().tag(sync=True)

    _esm = script("controls")
