"""A reward weight as native ipywidgets: a slider for feeling around, and a field with the exact value."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

import ipywidgets as w

_ECHO_S = 3.0


class Weight(w.HBox):
    """`value` is the weight. Assigning it changes the run, as the slider and the field do."""

    def __init__(self, weight: float, on_change: Callable[[float], None]) -> None:
        self._on_change, self._known = on_change, weight
        self._shown: deque[tuple[float, float]] = deque(maxlen=30)
        self.slider = w.FloatSlider(readout=False, layout={"width": "170px"})
        self.field = w.FloatText(weight, layout={"width": "90px"})
        self._reach(4.0 * abs(weight) or 1.0)
        self.slider.value = weight
        self.slider.observe(self._slid, "value")
        self.field.observe(lambda change: None if change.new == self._known else on_change(change.new), "value")
        super().__init__([self.slider, self.field])

    @property
    def value(self) -> float:
        return self._known

    @value.setter
    def value(self, weight: float) -> None:
        self._on_change(weight)

    def _reach(self, reach: float) -> None:
        self.slider.step, self.slider.min, self.slider.max = reach / 200.0, -reach, reach

    def _slid(self, change: Any) -> None:
        # A browser moves a slider that it is given to the nearest notch, and reports that as if the user had.
        given = [self._known, *(weight for at, weight in self._shown if time.monotonic() - at < _ECHO_S)]
        if all(abs(change.new - weight) > 0.51 * self.slider.step for weight in given):
            self._on_change(float(f"{change.new:.6g}"))

    def follow(self, weight: float) -> None:
        self._known = weight
        if abs(weight) > self.slider.max:
            self._reach(2.0 * abs(weight))
        if abs(weight - self.slider.value) > 0.51 * self.slider.step:
            self._shown.append((time.monotonic(), weight))
            self.slider.value = weight
        self.field.value = weight

    def close(self) -> None:
        for child in self.children:
            child.close()
        super().close()
