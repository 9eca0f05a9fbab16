"""Guards: each is one of Python's values as a trace saw it, with a way to look at it again and to put it back."""

from __future__ import annotations

import operator
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np
import torch

from workbench.compiler.refusal import Place

# The value of a name that is not there.
ABSENT: Any = object()


def _identity(value: Any) -> Any:
    """A tensor can be given other memory in place, and two objects can be one view."""
    if isinstance(value, torch.Tensor):
        return value.data_ptr(), value.shape, value.stride(), value.dtype
    return repr(value) if isinstance(value, int | float | str | np.generic) else None


@dataclass(eq=False)
class Guard:
    """`label` is what the code calls the value, and `place` where it first did."""

    label: str
    place: Place | None
    get: Callable[[], Any]
    set: Callable[[Any], object]
    # Says which name of which object this is.
    key: Any = None

    def __post_init__(self) -> None:
        self.value, self._any_address = self.get(), False
        self._identity, self._is_tensor = _identity(self.value), isinstance(self.value, torch.Tensor)

    def holds(self) -> bool:
        now = self.get()
        if now is self.value and not self._is_tensor:
            return True
        if self._any_address:
            return isinstance(now, torch.Tensor) and (now.shape, now.dtype, now.device) == self._identity
        return self._identity is not None and _identity(now) == self._identity

    def ignore_address(self) -> None:
        """From now on, any tensor of this shape and type will do."""
        self._any_address, self._identity = True, (self.value.shape, self.value.dtype, self.value.device)


class Contents(Guard):
    """For a `get` that returns a copy, which is compared by its value."""

    def holds(self) -> bool:
        return bool(self.get() == self.value)


def item(label: str, place: Place | None, holder: Any, key: Any, owner: Any = None) -> Guard:
    """An entry of a dict, a list or a namespace. That of a class can be set only through its `owner`."""

    def put(value: Any) -> None:
        if isinstance(holder, MappingProxyType):
            delattr(owner, key) if value is ABSENT else setattr(owner, key, value)
        elif value is ABSENT:
            del holder[key]
        else:
            holder[key] = value

    if isinstance(holder, list | deque):
        return Guard(label, place, lambda: holder[key] if key < len(holder) else ABSENT, put)
    return Guard(label, place, partial(holder.get, key, ABSENT), put)


def attribute(label: str, place: Place | None, owner: Any, name: str) -> Guard:
    """An attribute that is not in a `__dict__`: a slot, a closure's cell or a function's code."""

    def get() -> Any:
        try:
            return getattr(owner, name)
        except (AttributeError, ValueError):  # an empty cell raises the second
            return ABSENT

    return Guard(
        label, place, get, lambda value: delattr(owner, name) if value is ABSENT else setattr(owner, name, value)
    )


def size(label: str, place: Place | None, holder: Any, owner: Any = None) -> Guard:
    """That a container or a namespace has not grown or shrunk. Its entries need guards of their own."""
    before = holder.copy()

    def put(_size: int) -> None:
        if isinstance(holder, list | deque):
            holder.clear()
            holder.extend(before)
            return
        for key in holder.keys() ^ before.keys():
            item(label, place, holder, key, owner).set(before.get(key, ABSENT))

    is_dict = isinstance(holder, dict) and owner is None  # whose order a term can see
    return Contents(label, place, partial(list, holder) if is_dict else holder.__len__, put)


def contents(label: str, place: Place | None, holder: Any) -> Guard:
    """All of a NumPy array, or of a container of plain values."""
    if isinstance(holder, np.ndarray):
        before = holder.copy()
        return Contents(label, place, holder.tobytes, lambda _: np.copyto(holder, before))

    def put(value: Any) -> None:
        holder.clear()
        (holder.extend if isinstance(holder, list | deque) else holder.update)(value)

    return Contents(label, place, lambda: list(holder.items() if isinstance(holder, dict) else holder), put)


def cache(label: str, place: Place | None, function: Any, table: dict[Any, Any]) -> Guard:
    """That a function under functools.cache holds the same results. What it kept during a trace cannot be used."""
    kept = list(table.values())

    def is_same() -> bool:
        return len(table) == len(kept) and all(map(operator.is_, table.values(), kept))

    return Contents(label, place, is_same, lambda _: function.cache_clear())


class Guards:
    def __init__(self) -> None:
        self._guards: dict[Any, Guard] = {}

    def __iter__(self) -> Iterator[Guard]:
        return iter(self._guards.values())

    def add(self, key: Any, make: Callable[[], Guard]) -> Guard:
        if key not in self._guards:
            self._guards[key] = make()
            self._guards[key].key = key
        return self._guards[key]

    def include(self, others: Guards) -> None:
        """Take over those of `others` that hold."""
        self._guards = {key: guard for key, guard in others._guards.items() if guard.holds()} | self._guards

    def broken(self) -> Guard | None:
        for guard in self._guards.values():
            if not guard.holds():
                return guard
        return None

    def undo(self) -> list[tuple[Guard, Any]]:
        """Put back all that has changed. Returns each such guard, with the value that was there."""
        changes = [(guard, guard.get()) for guard in self if not guard.holds()]
        for guard, _ in changes:
            if not guard.holds():
                guard.set(guard.value)
        return changes
