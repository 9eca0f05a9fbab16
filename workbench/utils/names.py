"""Selecting joints, bodies and terms by regular expression."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import Any

import regex

from workbench.utils.errors import ConfigError

# `regex` reads patterns as `re` does, but can give up on one that backtracks without end.
_MAX_SECONDS = 0.25
# It also unrolls counted repeats such as {3} when it compiles them, and those of nested groups multiply.
_MAX_REPEATS = 10_000


def _compiled(pattern: str) -> regex.Pattern[str]:
    try:
        of_groups, of_any = (map(int, regex.findall(start + r"\{(\d+)", pattern)) for start in (r"\)", r"(?<!\))"))
        if math.prod(max(count, 1) for count in of_groups) * max([1, *of_any]) <= _MAX_REPEATS:
            return regex.compile(pattern)
    except (regex.error, TypeError, ValueError, RecursionError) as error:
        raise ConfigError(f"{pattern!r} is not a regular expression: {error}.") from None
    raise ConfigError(f"The pattern {pattern!r} repeats something more than {_MAX_REPEATS:,} times.")


def _matches(pattern: str, names: Sequence[str], kind: str) -> list[int]:
    if pattern in names:
        return [names.index(pattern)]
    compiled, found = _compiled(pattern), []
    deadline = time.thread_time() + _MAX_SECONDS
    for index, name in enumerate(names):
        try:
            if compiled.fullmatch(name, concurrent=False, timeout=max(deadline - time.thread_time(), 0.0)):
                found.append(index)
        except TimeoutError:
            raise ConfigError(
                f"The pattern {pattern!r} takes too long to match against the {kind} '{name}'. "
                "Avoid a repeat or an alternative inside another repeat."
            ) from None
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


def find_one(patterns: Any, names: Sequence[str], kind: str) -> int:
    """The index of the only name that matches."""
    found = find(patterns, names, kind)
    if len(found) > 1:
        matches = ", ".join(names[index] for index in found)
        raise ConfigError(f"{patterns!r} has to match exactly one {kind}, but matches: {matches}.")
    return found[0]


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
