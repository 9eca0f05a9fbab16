"""The numbers that the dashboard can edit: weights and the numeric parameters of terms, with undo."""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from workbench.envs.base import Env
from workbench.runtime import checks
from workbench.runtime.errors import ConfigError, lookup

_MANAGERS = ("reward", "termination")
_ONE_DRAG_S = 1.0
_UNDO_DEPTH = 200
# Far below what float32 holds, so that no edit alone overflows a sum.
_LARGEST = 1e12


@dataclass(frozen=True)
class Setting:
    """`name` is 'weight', a parameter such as 'std', or one number of a parameter such as 'bounds[0]'."""

    manager: str
    term: str
    name: str


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _numbers(params: dict[str, Any]) -> dict[str, float]:
    found = {name: value for name, value in params.items() if _is_number(value) and name != "weight"}
    for name, value in params.items():
        if isinstance(value, tuple | list) and len(value) <= 4 and all(map(_is_number, value)):
            found |= {f"{name}[{index}]": item for index, item in enumerate(value)}
    return found


def values(env: Env, manager: str) -> dict[str, dict[str, float]]:
    """For each of a manager's terms, its numbers in force."""
    lookup("manager", manager, dict.fromkeys(_MANAGERS))
    owner = getattr(env, f"{manager}_manager", None)
    if owner is None:
        weights = env.cfg.reward_weights if manager == "reward" else {}
        return {name: {"weight": weight} for name, weight in weights.items()}
    return {
        name: ({"weight": cfg.weight} if manager == "reward" else {}) | _numbers(owner.terms[name].params)
        for name, cfg in owner.term_cfgs().items()
    }


def apply(env: Env, setting: Setting, value: float) -> float:
    """Put `value` in force, and return the one before."""
    old = lookup("setting", setting.name, lookup(f"{setting.manager} term", setting.term, values(env, setting.manager)))
    what = f"The {setting.name} of '{setting.term}'"
    if abs(value := checks.number(what, value)) > max(_LARGEST, abs(old)):
        raise ConfigError(f"{what} must lie within ±{_LARGEST:g}, got {value:g}.")
    if setting.name == "weight":
        env.set_reward_weight(setting.term, value)
        return old
    value = int(value) if isinstance(old, int) and value.is_integer() else value
    manager, (name, _, index) = getattr(env, f"{setting.manager}_manager"), setting.name.partition("[")
    term, new = manager.term(setting.term), value
    if index:
        new = type(term.params[name])(value if k == int(index[:-1]) else v for k, v in enumerate(term.params[name]))
    manager.set_term_cfg(setting.term, term.with_value(f"params.{name}", new))
    return old


class Editor:
    def __init__(self, env: Env) -> None:
        self._env = env
        self._done: list[tuple[Setting, float]] = []
        self._last_at = 0.0
        self._first_values: dict[Setting, float] = {}

    def edit(self, setting: Setting, value: float) -> None:
        old, now = apply(self._env, setting, value), time.monotonic()
        same_drag = self._done and self._done[-1][0] == setting and now - self._last_at < _ONE_DRAG_S
        if old != value and not same_drag:
            self._done = [*self._done[-_UNDO_DEPTH:], (setting, old)]
        self._last_at = now
        self._first_values.setdefault(setting, old)

    def changes(self) -> dict[Setting, float]:
        """The values in force of the settings that edits here have left changed."""
        now = {s: values(self._env, s.manager).get(s.term, {}).get(s.name) for s in self._first_values}
        return {s: value for s, value in now.items() if value is not None and value != self._first_values[s]}

    def make_again(self, changes: dict[Setting, float]) -> None:
        for setting, value in changes.items():
            with suppress(ConfigError):  # its term was added in Python, and is not part of the task
                self.edit(setting, value)

    @property
    def next_undo(self) -> str | None:
        return next((f"{s.term} {s.name} back to {value:g}" for s, value in self._done[-1:]), None)

    def undo(self) -> None:
        if not self._done:
            raise ConfigError("There is no edit to undo.")
        self._last_at = 0.0
        apply(self._env, *self._done.pop())
