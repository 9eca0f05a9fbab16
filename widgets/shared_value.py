"""A control whose value can also be changed elsewhere: in another tab, or from Python."""

from collections.abc import Callable
from typing import Any


class SharedValue:
    """Reports the user's changes, and follows the true value without reporting that back."""

    def __init__(self, widget: Any, on_change: Callable[[Any], None]) -> None:
        self.widget, self._on_change = widget, on_change
        self._known = widget.value
        self._following = False
        widget.param.watch(self._changed, "value")

    def _changed(self, event: Any) -> None:
        if not self._following and event.new is not None:
            self._on_change(event.new)

    def follow(self, value: Any) -> None:
        # Only news moves the control: a frame made just before a click must not undo that click.
        if value != self._known:
            self._known, self._following = value, True
            try:
                self.widget.value = value
            finally:
                self._following = False
