"""Selecting joints, bodies and terms by regular expression."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from workbench.runtime.errors import ConfigError


def _matches(pattern: str, names: Sequence[str], kind: str) -> list[int]:
    if pattern in names:
        return [names.index(pattern)]
    try:
        found = [index for index, name in enumerate(names) if re.fullmatch(pattern, name)]
    except (re.error, TypeError) as error:
        raise ConfigError(f"{pattern!r} is not a regular expression: {error}.") from None
    if not found:
        raise ConfigError(f"The pattern {pattern!r} matches no {kind}. The names are: {', '.join(names) or 'none'}.")
    return found


def find(patterns: str | Sequence[str], names: Sequence[str], kind: str, preserve_order: bool = False) -> list[int]:
    """Indices of the names that match, in model order or, with `preserve_order`, in pattern order."""
    if isinstance(patterns, str):
        patterns = [patterns]
    if not isinstance(patterns, Sequence) or not patterns:
        raise ConfigError(f"Select each {kind} with a pattern or a list of patterns, got {patterns!r}.")
    found = list(dict.fromkeys(index for pattern in patterns for index in _matches(pattern, names, kind)))
    return found if preserve_order else sorted(found)


def per_name(value: Any, names: Sequence[str], defaults: Sequence[Any], kind: str = "joint") -> list[Any]:
    """One value per name, from None (the defaults), a single value, or a dict of pattern to value.

    Where patterns overlap the later one wins, so `{".*": 0, "knee": 1}` reads as it looks.
    """
    values = list(defaults)
    if isinstance(value, Mapping):
        for pattern, item in value.items():
            for index in _matches(pattern, names, kind):
                values[index] = item
    elif value is not None:
        values = [value] * len(names)
    return values
