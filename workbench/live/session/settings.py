"""The numbers that the dashboard can edit: weights and the numeric parameters of terms, with undo."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from workbench.envs.base import Env
from workbench.utils import checks
from workbench.utils.errors import ConfigError, lookup, require_choice

_MANAGERS = ("reward", "termination")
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
    require_choice("manager", manager, _MANAGERS)
    owner = getattr(env, f"{manager}_manager", None)
    if owner is None:
        weights = env.cfg.reward_weights if manager == "reward" else {}
        return {name: {"weight": weight} for name, weight in weights.items()}
    return {
        name: ({"weight": cfg.weight} if manager == "reward" else {}) | _numbers(owner.terms[name].params)
        for name, cfg in owner.term_cfgs().items()
    }


def weights(env: Env) -> dict[str, float]:
    """The reward weights in force."""
    buffer = env.buffers["reward/weights"]
    return dict(zip(buffer.labels[0] or (), buffer.tensor[0].tolist(), strict=True))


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
    manager.set_term_value(setting.term, f"params.{name}", new)
    return old


@dataclass(frozen=True)
class Undo:
    """The value that a setting had before a gesture."""

    setting: Setting
    value: float
    gesture: str | None


class Editor:
    """The edits of one gesture, such as a slider's drag, are undone together."""

    def __init__(self, env: Env, history: Sequence[Undo]) -> None:
        self._env, self.history = env, list(history)

    def edit(self, setting: Setting, value: float) -> None:
        old, gesture = apply(self._env, setting, value), self._env.internals.driver.gesture
        if gesture is not None and [(undo.setting, undo.gesture) for undo in self.history[-1:]] == [(setting, gesture)]:
            old = self.history.pop().value
        if old != value:
            self.history = [*self.history[-_UNDO_DEPTH:], Undo(setting, old, gesture)]

    @property
    def next_undo(self) -> str | None:
        return next((f"{u.setting.term} {u.setting.name} back to {u.value:g}" for u in self.history[-1:]), None)

    def undo(self) -> None:
        if not self.history:
            raise ConfigError("There is no edit to undo.")
        undo = self.history.pop()
        apply(self._env, undo.setting, undo.value)
