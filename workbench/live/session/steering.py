"""Overriding a velocity command by hand, in the selected env or in all."""

from typing import Any

from workbench.live.session.live_session import Session
from workbench.utils import checks
from workbench.utils.errors import ConfigError, lookup

MAX_COMMAND = 100.0


class Steering:
    """Whether all envs are steered is read from the env, so every page and every reload shows the same."""

    def __init__(self, session: Session, name: str) -> None:
        self._manager: Any = lookup("manager", "command", getattr(session.env, "managers", {}))
        self._name, self._selected = name, session.selected_env
        self._command = self._manager.get_command(name)
        self.overridden = session.env.buffers[f"command/{name}/overridden"].tensor

    @property
    def of_all_envs(self) -> bool:
        return bool(self.overridden.all() and (self._command == self._command[0]).all())

    def move(self, axis: int, value: float) -> None:
        """Only that axis changes, so two sliders that move at once do not undo each other."""
        values = self._command[self._selected].tolist()
        if abs(checks.number("The command", value)) > MAX_COMMAND:
            raise ConfigError(f"A command must lie within ±{MAX_COMMAND:g}, got {value}.")
        values[checks.integer("The axis", axis, at_most=len(values) - 1)] = value
        self._manager.set_override(self._name, values, None if self.of_all_envs else [self._selected])

    def set_all_envs(self, on: bool) -> None:
        """Give every env the selected env's command, or release all the others."""
        if on:
            self._manager.set_override(self._name, self._command[self._selected].tolist())
        else:
            others = [env for env in range(len(self.overridden)) if env != self._selected]
            self._manager.set_override(self._name, None, others)

    def release(self) -> None:
        self._manager.set_override(self._name, None)
