"""Execution modes: what was asked for, what caps it, and what therefore runs."""

import json
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from workbench.utils.errors import ConfigError, WorkbenchWarning, unknown

ModeLike = str | int
ModeSpec = ModeLike | Mapping[str, ModeLike]


class Mode(StrEnum):
    """How a manager runs. A mode compares equal to its name."""

    STABLE = "stable"
    EAGER = "eager"
    CAPTURED = "captured"

    @property
    def number(self) -> int:
        return list(Mode).index(self)

    def __repr__(self) -> str:
        return repr(self.value)


_SPELLINGS = {mode.value: mode for mode in Mode} | {str(mode.number): mode for mode in Mode}
_SPELLINGS |= {"warp_not_captured": Mode.EAGER, "warp_captured": Mode.CAPTURED}


def parse_mode(value: Any) -> Mode:
    """A mode from its name, its number or Isaac Lab's spelling."""
    key = str(getattr(value, "name", value)).lower()
    if key not in _SPELLINGS:
        raise unknown("mode", value, [mode.value for mode in Mode])
    return _SPELLINGS[key]


def modes_from_environment() -> ModeSpec:
    """The modes in the JSON variable MANAGER_CALL_CONFIG; captured if it is not set."""
    text = os.environ.get("MANAGER_CALL_CONFIG", "").strip()
    try:
        return json.loads(text) if text else Mode.CAPTURED
    except json.JSONDecodeError as error:
        raise ConfigError(f"MANAGER_CALL_CONFIG is not JSON: {error}.") from None


@dataclass(frozen=True)
class ModeState:
    """One owner's mode. `reason` says why `effective` is below `requested`, and is None otherwise."""

    requested: Mode
    effective: Mode
    reason: str | None = None


class Modes(Mapping[str, ModeState]):
    """Owner to mode. Owners are the managers and 'scene'; those in `warp_only` have no torch form."""

    def __init__(self, managers: Sequence[str], warp_only: Sequence[str] = ("scene",)) -> None:
        self._managers, self._warp_only = tuple(managers), tuple(warp_only)
        self._states = {owner: ModeState(Mode.CAPTURED, Mode.CAPTURED) for owner in (*managers, "scene")}
        self._ceilings: dict[str, Mode] = {}
        self.caps: dict[tuple[str, str], str] = {}
        self._warned: set[str] = set()
        self._quiet = False

    def __getitem__(self, owner: str) -> ModeState:
        return self._states.get(owner) or self._states[self._owner(owner)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._states)

    def __len__(self) -> int:
        return len(self._states)

    def __repr__(self) -> str:
        return "\n".join(
            f"{owner:12}{state.effective}" + (f" (asked for {state.requested}: {state.reason})" if state.reason else "")
            for owner, state in self.items()
        )

    def _owner(self, key: Any, *other_choices: str) -> str:
        """The owner that `key` names, also in Isaac Lab's spelling. An error lists `other_choices` too."""
        name = str(key).lower().removesuffix("manager").rstrip("_")
        if name not in self._states:
            raise unknown("manager", key, [*self._states, *other_choices])
        return name

    def _expand(self, spec: ModeSpec) -> dict[str, Mode]:
        entries = dict(spec) if isinstance(spec, Mapping) else {"default": spec}
        modes: dict[str, Mode] = {}
        for key, value in sorted(entries.items(), key=lambda entry: str(entry[0]).lower() != "default"):
            for owner in self._managers if str(key).lower() == "default" else [self._owner(key, "default")]:
                modes[owner] = parse_mode(value)
                if modes[owner] is Mode.STABLE and owner in self._warp_only:
                    raise ConfigError(f"The {owner} has no torch form: its modes are 'eager' and 'captured'.")
        return modes

    def request(self, spec: ModeSpec) -> bool:
        """Ask for modes. True if an effective mode changed."""
        return self.update(self._expand(spec))

    @contextmanager
    def trying(self, spec: ModeSpec) -> Iterator[None]:
        """Other modes for a probe's own programs. The env's graphs stay as they are, and nothing warns."""
        before, self._quiet = (self._states, self.caps, self._quiet), True
        try:
            self.request(spec)
            yield
        finally:
            self._states, self.caps, self._quiet = before

    def limit(self, spec: ModeSpec) -> None:
        self._ceilings = self._expand(spec)
        self.update()

    def cap(self, owner: str, culprit: str, reason: str | None) -> None:
        """Hold `owner` at eager because of `culprit`, or with None lift that. Takes effect at `update`."""
        self.caps = {key: text for key, text in self.caps.items() if key != (owner, culprit)}
        if reason is not None:
            self.caps[owner, culprit] = reason

    def update(self, requested: Mapping[str, Mode] | None = None, warn: bool = True) -> bool:
        """Work out the effective modes, and warn once of each fallback to eager. True if a mode changed."""
        before = self._states
        self._states = {
            owner: self._resolve(owner, (requested or {}).get(owner, before[owner].requested)) for owner in self
        }
        for (owner, _), reason in self.caps.items():
            wanted = self._states[owner].requested is self._ceilings.get(owner, Mode.CAPTURED) is Mode.CAPTURED
            if wanted and not self._quiet and reason not in self._warned:
                self._warned.add(reason)
                if warn:
                    warnings.warn(f"'{owner}' runs eager, not captured: {reason}", WorkbenchWarning, stacklevel=2)
        return any(before[owner].effective is not state.effective for owner, state in self._states.items())

    def _resolve(self, owner: str, requested: Mode) -> ModeState:
        ceiling = self._ceilings.get(owner, Mode.CAPTURED)
        if ceiling.number < requested.number:
            return ModeState(requested, ceiling, f"max_modes allows '{owner}' at most {ceiling}.")
        reasons = [reason for (capped, _), reason in self.caps.items() if capped == owner]
        if requested is Mode.CAPTURED and reasons:
            return ModeState(requested, Mode.EAGER, " ".join(reasons))
        return ModeState(requested, requested)
