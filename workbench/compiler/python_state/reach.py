"""Guards all that one call of a function can reach with the names it has used so far.

It may guard more than is really read. That costs a needless trace at worst, and never gives a stale value.
"""

from __future__ import annotations

import argparse
import enum
import functools
import gc
import re
import types
from collections import deque, namedtuple
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import Any, NoReturn

import numpy as np
import torch
import warp as wp

from workbench.compiler.python_state import guards, trust
from workbench.compiler.python_state.guards import Guard, Guards
from workbench.compiler.refusal import Place, Refusal
from workbench.compiler.tracing.outside import span_of

_PLAIN = (type(None), int, float, complex, str, bytes, slice, range, PurePath, re.Pattern, np.generic)
_HOLD_NOTHING: tuple[type, ...] = (np.dtype, np.ufunc, types.EllipsisType, types.CodeType, types.MemberDescriptorType)
_HOLD_NOTHING += (types.GetSetDescriptorType, types.WrapperDescriptorType, types.MethodDescriptorType)
_HOLD_NOTHING += (type(vars(namedtuple("Pair", "first"))["first"]),)  # the getter of a named tuple's field
# Objects that only wrap others, and the attributes in which they keep those.
_WRAPPING = (types.MethodType, property, staticmethod, classmethod, functools.partial, functools.cached_property)
_WRAPPED = ("__func__", "__self__", "fget", "fset", "func", "args", "keywords")
# A class may derive from those of these packages without gaining state that its attributes do not show.
_STATELESS_BASES = {"builtins", "workbench", "abc", "typing", "types", "collections", "argparse"}
# Larger containers and arrays would take too long to compare before every step.
_MOST_ITEMS, _MOST_BYTES = 2000, 2**16
# Reading the step's length counts up this attribute of the env.
_NOT_STATE = ("timing_reads",)
# The env's own containers, which a computed attribute name is never taken to mean.
_ENVS_OWN = ("managers", "schedules", "user_settings")


def _start_of(array: wp.array) -> range:
    return range(array.ptr or 0, (array.ptr or 0) + 1)


class Found:
    """What all calls of one trace share. `lasting` are the objects that are known to be older than it."""

    def __init__(self, found_guards: Guards) -> None:
        self.guards = found_guards
        self.lasting: dict[int, Any] = {}
        # The device memory that the guards lead to.
        self.spans: list[range] = []
        self.place: Place | None = None

    def mark(self, value: Any) -> Any:
        self.lasting[id(value)] = value
        return value

    def guard(self, make: Callable[..., Guard], label: str, holder: Any, *more: Any, key: Any = None) -> Any:
        """The guarded value, which is a lasting one."""
        identity = (
            make,
            id(holder) if key is None else key,
            *(more[:1] if make in (guards.item, guards.attribute) else ()),
        )
        return self.mark(self.guards.add(identity, lambda: make(label, self.place, holder, *more)).value)

    def entry(self, label: str, holder: Any, name: Any, owner: Any = None) -> Any:
        return self.guard(guards.item, label, holder, name, owner, key=id(holder if owner is None else owner))

    def refuse(self, label: str, what: str) -> NoReturn:
        advice = "Leave it out of the term, or keep what the term needs of it in a tensor."
        raise Refusal(f"uses {label}, {what}", advice, self.place)


class Reach:
    """For one call of a function: the attribute names that it has used, and the objects that it has come to."""

    def __init__(self, found: Found) -> None:
        self._found = found
        self._names: set[str] = set()
        self._every_name = False
        # The objects that have attributes, with what the code calls them and whether they are lasting.
        self._objects: dict[int, tuple[Any, str, bool]] = {}
        self._seen: dict[int, Any] = {}

    def use(self, names: Iterable[str], every_name: bool = False) -> None:
        new, widens = set(names) - self._names, every_name and not self._every_name
        self._names |= new
        self._every_name |= every_name
        for owner, label, lasting in list(self._objects.values()) if new or widens else ():
            self._read(owner, label, lasting, new)

    def visit(self, value: Any, label: str, passed: set[int] | None = None) -> None:
        """Follow `value`. One that the trace itself has made needs no guards, but may lead to one that does."""
        if isinstance(value, _PLAIN + _HOLD_NOTHING) or value is guards.ABSENT or id(value) in self._seen:
            return
        lasting = id(value) in self._found.lasting or isinstance(value, types.ModuleType | type)
        passed = set() if passed is None else passed
        if lasting:
            self._seen[id(value)] = value
        elif id(value) in passed:
            return
        passed.add(id(value))
        for part, part_label in self._parts(value, label, lasting):
            self.visit(self._found.mark(part) if lasting else part, part_label, passed)

    def _parts(self, value: Any, label: str, lasting: bool) -> list[tuple[Any, str]]:
        found = self._found
        if isinstance(value, torch.Tensor | wp.array):
            if lasting:
                found.spans.append(span_of(value) if isinstance(value, torch.Tensor) else _start_of(value))
        elif isinstance(value, np.ndarray):
            if lasting and (value.nbytes > _MOST_BYTES or value.dtype == object):
                found.refuse(label, "an array too large to compare in every step")
            if lasting:
                found.guard(guards.contents, label, value)
        elif isinstance(value, tuple | frozenset | list | set | deque | dict):
            has_more = trust.is_users(type(value).__module__)
            if has_more:
                self._add_object(value, label, lasting)
            return self._items(value, label, lasting) + [(type(value), label)] * has_more
        elif isinstance(value, enum.Enum):
            self._add_object(value, label, True)
            return [(value.value, f"{label}.value")]
        elif isinstance(value, _WRAPPING):
            return [(getattr(value, name), label) for name in _WRAPPED if hasattr(value, name)]
        elif isinstance(value, types.BuiltinFunctionType | types.MethodWrapperType):
            if not isinstance(value.__self__, types.ModuleType | type | None):
                return [(value.__self__, label)]
            self._require_pure(
                value.__module__ or getattr(value.__self__, "__module__", "torch"), value.__name__, label
            )
        elif isinstance(value, types.FunctionType):
            return self._function(value, label, lasting)
        elif isinstance(value, types.ModuleType | type):
            return self._namespace(value, label)
        else:
            return self._instance(value, label, lasting)
        return []

    def _require_pure(self, module: str | None, name: str, label: str) -> None:
        if not trust.is_pure(module, name):
            self._found.refuse(label, trust.UNREPEATABLE)

    def _items(self, value: Any, label: str, lasting: bool) -> list[tuple[Any, str]]:
        items = dict(value) if isinstance(value, dict) else dict(enumerate(value))
        if lasting and len(items) > _MOST_ITEMS:
            self._found.refuse(label, "which has too many entries to compare in every step")
        if lasting and not isinstance(value, tuple | frozenset):
            if isinstance(value, set) or all(isinstance(item, _PLAIN) for item in items.values()):
                self._found.guard(guards.contents, label, value)
            else:
                self._found.guard(guards.size, label, value, key=id(value))
                for key in items:
                    self._found.entry(f"{label}[{key!r}]", value, key)
        return [(part, f"{label}[{key!r}]") for key, item in items.items() for part in (key, item)]

    def _function(self, function: types.FunctionType, label: str, lasting: bool) -> list[tuple[Any, str]]:
        module = function.__globals__.get("__name__")
        if not trust.is_users(module):
            self._require_pure(module, function.__name__, label)
            return [(function.__wrapped__, label)] if hasattr(function, "__wrapped__") else []
        if lasting:
            # What these hold is followed once a line of the function uses it.
            for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
                self._found.guard(guards.attribute, name, cell, "cell_contents")
            for name in ("__code__", "__defaults__", "__kwdefaults__"):
                self._found.guard(guards.attribute, label, function, name)
            for default in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
                self._found.mark(default)
            self._add_object(function, label, True)
        return []

    def _namespace(self, value: Any, label: str) -> list[tuple[Any, str]]:
        is_class = isinstance(value, type)
        if not trust.is_users(value.__module__ if is_class else value.__name__):
            self._require_pure(value.__module__ if is_class else value.__name__, value.__name__ * is_class, label)
            return []
        self._add_object(value, label, True)
        if not is_class:
            return []
        # Python calls these without any line naming them. A module of torch's calls `forward` likewise.
        called = [name for name, item in vars(value).items() if isinstance(item, types.FunctionType)]
        implied = [name for name in called if name.startswith("__") or name == "forward"]
        methods = [(self._found.entry(f"{label}.{name}", vars(value), name, value), label) for name in implied]
        return [*methods, *((base, label) for base in value.__bases__ if trust.is_users(base.__module__))]

    def _instance(self, value: Any, label: str, lasting: bool) -> list[tuple[Any, str]]:
        kind = type(value)
        packages = {trust.package_of(base.__module__) for base in kind.__mro__ if not trust.is_users(base.__module__)}
        classes = [(kind, label)] * trust.is_users(kind.__module__)
        if isinstance(value, torch.jit.ScriptModule):
            return self._scripted(value, label)
        if hasattr(kind, "cache_info"):
            return self._cached(value, label)
        if "torch" in packages:  # torch reads the attributes of its modules where no line shows it
            is_operator = kind.__module__.startswith(("torch._ops", "torch.jit", "torch._C"))
            return classes if is_operator or not hasattr(value, "__dict__") else [*classes, (vars(value), label)]
        is_plain = (
            bool(classes) or "workbench" in packages or isinstance(value, types.SimpleNamespace | argparse.Namespace)
        )
        hides_state = any(base.__module__ == "collections" for base in kind.__mro__)  # as UserDict does
        if is_plain and packages <= _STATELESS_BASES and not hides_state:
            self._add_object(value, label, lasting)
            if lasting and classes:
                self._found.guard(guards.attribute, label, value, "__class__")
        elif lasting and not packages & {"warp", "typing"} and kind is not object:
            self._found.refuse(label, f"a {kind.__name__} whose state cannot be followed")
        return classes

    def _cached(self, function: Any, label: str) -> list[tuple[Any, str]]:
        """A function under functools.cache gives what it has kept. The collector's view is the only way to see that."""
        kept = gc.get_referents(function)
        at = next(index for index, item in enumerate(kept) if item is function.__wrapped__)
        # Before the function comes its table. One of limited size holds links, whose keys and results come before it.
        table, linked = kept[at - 1], kept[1 : at - 1]
        self._found.guard(guards.cache, f"the cache of {label}", function, table)
        return [(item, f"{label}()") for item in (function.__wrapped__, *(linked or table.values()))]

    def _scripted(self, module: Any, label: str) -> list[tuple[Any, str]]:
        code = str(module.inlined_graph)
        if re.search(r'prim::SetAttr|: (float|int|bool|str)\S* = prim::GetAttr\[name="(?!training)', code):
            self._found.refuse(label, "a TorchScript module that keeps values outside its tensors")
        tensors = dict((*module.named_parameters(), *module.named_buffers()))
        self._found.guard(guards.attribute, label, module, "training")
        for path in tensors:
            *way, name = path.split(".")
            self._found.guard(guards.attribute, f"{label}.{path}", functools.reduce(getattr, way, module), name)
        return [(tensor, label) for tensor in tensors.values()]

    def _add_object(self, value: Any, label: str, lasting: bool) -> None:
        self._objects[id(value)] = value, label, lasting
        if lasting and hasattr(value, "__dict__") and not isinstance(value, types.ModuleType):
            self._found.guard(guards.size, f"the attributes of {label}", vars(value), value, key=id(value))
        self._read(value, label, lasting, set(self._names))

    def _read(self, owner: Any, label: str, lasting: bool, names: set[str]) -> None:
        namespace, is_module = getattr(owner, "__dict__", {}), isinstance(owner, types.ModuleType)
        if self._every_name:
            names = names | {name for name, item in namespace.items() if self._may_be_meant(owner, name, item)}
        for name in sorted(names.difference(_NOT_STATE)):
            path = f"{label}.{name}"
            if name in namespace or is_module:
                value = self._found.entry(path, namespace, name, owner) if lasting else namespace[name]
            elif isinstance(getattr(type(owner), name, None), types.MemberDescriptorType) and name[:2] != "__":
                value = self._found.guard(guards.attribute, path, owner, name) if lasting else getattr(owner, name, 0)
            else:
                continue
            if lasting:
                self.visit(value, path)
            elif id(value) not in self._objects:
                self.visit(value, path, {id(owner)})

    @staticmethod
    def _may_be_meant(owner: Any, name: str, item: Any) -> bool:
        """Of the workbench's own objects, a computed name is taken to mean only what a user can have put there."""
        if name.startswith("__") or name == "_abc_impl":
            return False
        if not any(trust.package_of(base.__module__) == "workbench" for base in type(owner).__mro__):
            return True
        if trust.package_of(type(item).__module__) == "workbench" or name in _ENVS_OWN:
            return False
        return name[0] != "_" or trust.is_users(type(owner).__module__) or isinstance(item, float | torch.Tensor)
