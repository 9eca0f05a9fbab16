"""State that a user's class keeps in its attributes."""

import copy
import operator
import sys
import sysconfig
import warnings
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from enum import Enum
from types import MemberDescriptorType, SimpleNamespace
from typing import Any

import numpy as np
import torch
import warp as wp

from workbench.runtime.buffers.buffer import Buffer
from workbench.utils.errors import WorkbenchWarning

# Marks a tensor whose values a compiled term takes over before each launch, so that no graph depends on the object.
MOVES_FREELY = "_workbench_moves_freely"
# These cannot change, so a snapshot keeps the object itself, and any env can be given it.
_VALUES = (bool, int, float, str, np.generic, Enum, frozenset, type(None))
_LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})


@dataclass
class Saved:
    """One saved object: a copy of its `values` if it is an array or a set, or its `items` if it holds others."""

    origin: Any
    values: Any = None
    items: dict[Any, "Saved"] | None = field(default=None, repr=False)


def _on_device(value: Any) -> bool:
    return isinstance(value, torch.Tensor) or (
        isinstance(value, wp.array) and value.size and not hasattr(value.dtype, "vars")
    )


def _view(array: Any) -> Any:
    return wp.to_torch(array) if isinstance(array, wp.array) else array


def _clone(value: Any) -> Any:
    if isinstance(value, wp.array):
        return wp.clone(value)
    return value.clone() if isinstance(value, torch.Tensor) else copy.copy(value)


def _are_identical(first: Collection[Any], second: Collection[Any]) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second))


def _attributes(owner: Any) -> dict[str, Any]:
    """Those in its `__dict__` and those in its slots."""
    state = object.__getstate__(owner) if hasattr(owner, "__slots__") else None
    return {**getattr(owner, "__dict__", {}), **(state[1] if isinstance(state, tuple) else {})}


def _is_slot(owner: Any, name: str) -> bool:
    return isinstance(getattr(type(owner), name, None), MemberDescriptorType)


def _delete_attribute(owner: Any, name: str) -> None:
    if _is_slot(owner, name):
        object.__delattr__(owner, name)
    else:
        del vars(owner)[name]


def _set_attribute(owner: Any, name: str, value: Any) -> None:
    """Set it without running any of the owner's own code, which may refuse or change the value."""
    if _is_slot(owner, name):
        object.__setattr__(owner, name, value)
    else:
        vars(owner)[name] = value


def _write(array: Any, values: Any) -> None:
    if isinstance(array, set):
        array.clear()
        array.update(values)
    elif isinstance(array, np.ndarray):
        if array.flags.writeable:
            array[...] = values
    elif 0 not in (step for step, size in zip(_view(array).stride(), values.shape, strict=True) if size > 1):
        with torch.inference_mode():  # the only mode that may write to every kind of tensor
            _view(array).copy_(values)


class AttributeState:
    """Finds an object's tensors, arrays and numbers, also inside containers and helper objects of the user's.

    It lists those on the device in the registry. Torch code rebinds attributes (`self.previous = x.clone()`),
    so an entry follows its attribute and not an address. Memory that the registry covers is left to its owner.
    """

    def __init__(
        self, prefix: str, instance: object, ignored: Collection[str] = ("cfg", "_cfg", "_env", "_term")
    ) -> None:
        self._prefix, self._instance, self._ignored = f"{prefix}self", instance, frozenset(ignored)
        self.bindings: dict[str, Any] = {}
        self._borrowed: set[int] = set()

    def _is_users(self, kind: type) -> bool:
        """Objects of other libraries, such as a log writer, are theirs to keep."""
        if any(base.__module__.partition(".")[0] == "workbench" for base in kind.__mro__):
            return False
        same_package = kind.__module__.partition(".")[0] == type(self._instance).__module__.partition(".")[0]
        source = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
        return kind.__module__ not in sys.builtin_module_names and (same_package or not source.startswith(_LIBRARIES))

    def _items(self, value: Any) -> dict[Any, Any] | None:
        if value is self._instance:
            return {name: item for name, item in _attributes(value).items() if name not in self._ignored}
        if isinstance(value, dict | list | tuple | deque):
            if type(value).__module__.partition(".")[0] == "workbench":
                return None
            return dict(value) if isinstance(value, dict) else dict(enumerate(value))
        if not isinstance(value, type | Enum) and (hasattr(value, "__dict__") or hasattr(value, "__slots__")):
            if isinstance(value, torch.nn.Module | SimpleNamespace) or self._is_users(type(value)):
                return _attributes(value)
        return None

    def _walk(self, path: str, value: Any, seen: set[int]) -> Iterator[tuple[str, Any]]:
        if id(value) not in seen:
            seen.add(id(value))
            if _on_device(value):
                yield path, value
            for key, item in (self._items(value) or {}).items():
                yield from self._walk(f"{path}.{key}", item, seen)

    def register(self, entries: dict[str, Buffer]) -> None:
        """Bring the registry's `entries` up to date with the attributes."""
        before, self.bindings = self.bindings, dict(self._walk(self._prefix, self._instance, set()))
        known = {id(value) for value in before.values()}
        self._borrowed &= {id(value) for value in self.bindings.values()}
        if new := {name: value for name, value in self.bindings.items() if id(value) not in known}:
            spans = [(buffer, buffer.addresses) for buffer in entries.values() if not buffer.is_attribute]
            for name, value in new.items():
                address = _view(value).data_ptr()
                if owner := next((buffer for buffer, span in spans if address in span), None):
                    self._borrowed.add(id(value))
                    self._warn_if_cache(name, owner)
        for name in before.keys() - self.bindings.keys():
            entries.pop(name, None)
        for name, value in self.bindings.items():
            if id(value) in self._borrowed:
                entries.pop(name, None)
            elif before.get(name) is not value or name not in entries:
                entries[name] = Buffer(name, value, is_attribute=True)

    @staticmethod
    def _warn_if_cache(name: str, owner: Buffer) -> None:
        if owner.tier == 2:
            message = f"{name} keeps a view of the Tier-2 cache '{owner.name}', which nothing refreshes through it."
            warnings.warn(f"{message} Keep the buffer or a clone, or call data.derive.", WorkbenchWarning, stacklevel=2)

    def save(self) -> Saved:
        """Call `register` first."""
        return self._save(self._instance, {})

    def _save(self, value: Any, done: dict[int, Saved]) -> Saved:
        if id(value) not in done:
            saved = done[id(value)] = Saved(value)
            if isinstance(value, np.ndarray | set):
                saved.values = value.copy()
            elif _on_device(value):
                saved.values = None if id(value) in self._borrowed else _view(value).detach().clone()
            elif (items := self._items(value)) is not None:
                saved.items = {key: self._save(item, done) for key, item in items.items()}
        return done[id(value)]

    def load(self, saved: Saved, entries: dict[str, Buffer]) -> None:
        """Put `saved` back. The object that it came from gets the very same arrays, so aliases stay as they were."""
        self._load(saved, self._instance, saved.origin is self._instance, {})
        self.register(entries)

    def _load(self, saved: Saved, current: Any, own: bool, done: dict[int, Any]) -> Any:
        """What takes the place of `current`. `own` says that the state was saved from this very instance."""
        if id(saved) in done:
            return done[id(saved)]
        origin = saved.origin
        if saved.values is None and saved.items is None:
            return origin if own or current is None or isinstance(origin, _VALUES) else current
        if own:
            target = origin
        elif (
            type(current) is type(origin)
            and id(current) not in map(id, done.values())
            and getattr(current, "shape", None) == getattr(origin, "shape", None)
        ):
            target = current
        else:
            target = _clone(origin)
        done[id(saved)] = target
        if saved.items is None:
            _write(target, saved.values)
            return target
        present = (self._items(current) if type(current) is type(origin) else None) or {}
        done[id(saved)] = self._refill(
            target, {key: self._load(item, present.get(key), own, done) for key, item in saved.items.items()}
        )
        return done[id(saved)]

    def _refill(self, target: Any, items: dict[Any, Any]) -> Any:
        if isinstance(target, tuple):
            unchanged = _are_identical(target, items.values())
            return target if unchanged else getattr(type(target), "_make", tuple)(items.values())
        if isinstance(target, list | deque):
            target.clear()
            target.extend(items.values())
        elif isinstance(target, dict):
            if not _are_identical(target, items):  # the order of the keys is state too
                target.clear()
            for key, item in items.items():  # a Counter's `update` would add to its counts
                target[key] = item
        else:
            for name in (self._items(target) or {}).keys() - items.keys():
                _delete_attribute(target, name)
            for name, item in items.items():
                _set_attribute(target, name, item)
        return target
