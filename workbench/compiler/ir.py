"""The compiler's one representation: expressions of single numbers, as one env computes them.

Equal expressions are the same `Node`, so terms that are fused share them. Every load is of the memory as it was
before the program ran.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import torch

from workbench.compiler.indices import Affine
from workbench.compiler.memory import Cell

BOOL, INT = torch.bool, torch.int64
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


def _operator(op: str, swapped: bool = False) -> Callable[[Node, Any], Node]:
    return lambda self, other: apply(op, other, self) if swapped else apply(op, self, other)


class Node:
    """One number. These operations have a `value`, and all others are named in `generate.py`.

    - 'const': a literal.
    - 'number': a value from Python that the kernel reads from a table, so that it can change.
    - 'fixed': such a number while two programs are compared. Equal ones are then one node.
    - 'env': an `Affine` of the env's index.
    - 'load': a `Cell`. 'gather' is a load that is `args[0]` elements past it.
    - 'picked': `args[1]`, which exists only in the envs where `args[0]` holds, as in `x[env_ids]`.
    """

    __slots__ = ("__weakref__", "args", "dtype", "op", "value")

    def __init__(self, op: str, dtype: torch.dtype, args: tuple[Node, ...] = (), value: Any = None) -> None:
        self.op, self.dtype, self.args, self.value = op, dtype, args, value

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", True)
    __lt__, __le__, __gt__, __ge__ = map(_operator, ("lt", "le", "gt", "ge"))
    __and__, __or__ = _operator("and"), _operator("or")

    def __neg__(self) -> Node:
        return apply("neg", self)

    def __invert__(self) -> Node:
        return apply("not", self)


_nodes: WeakValueDictionary[tuple[Any, ...], Node] = WeakValueDictionary()


def node(op: str, dtype: torch.dtype, args: tuple[Node, ...] = (), value: Any = None) -> Node:
    # By its text, a constant -0.0 differs from 0.0, and NaN equals NaN.
    key = (op, dtype, args, repr(value) if op == "const" else value)
    found = _nodes.get(key)
    if found is None:
        found = _nodes[key] = Node(op, dtype, args, value)
    return found


def const(value: Any, dtype: torch.dtype) -> Node:
    if dtype == BOOL or dtype.is_floating_point:
        return node("const", dtype, value=bool(value) if dtype == BOOL else float(value))
    sizes = torch.iinfo(dtype)
    return node("const", dtype, value=(int(value) - sizes.min) % 2**sizes.bits + sizes.min)


def number(value: float | tuple[float, ...], dtype: torch.dtype) -> Node:
    """A tuple has a value for each env. Two numbers are never one node, since they may differ after an edit."""
    return Node("number", dtype, value=value)


def index_node(index: int | Affine) -> Node:
    return const(index, INT) if isinstance(index, int) else node("env", INT, value=index)


TRUE, FALSE = const(True, BOOL), const(False, BOOL)
# What a 'picked' value is in an env that was not picked. It spreads to all that is computed from it.
MISSING = Node("missing", BOOL)


def cast(x: Node, dtype: torch.dtype) -> Node:
    if x.dtype == dtype or x is MISSING:
        return x
    if x.op == "picked":
        return picked(x.args[0], cast(x.args[1], dtype))
    if x.op == "env" and dtype in (torch.int32, INT):
        return node("env", dtype, value=x.value)
    if x.op == "const" and not x.dtype.is_floating_point:
        return const(x.value, dtype)
    return apply("ne", x, 0) if dtype == BOOL else node("cast", dtype, (x,))


def picked(condition: Node, x: Node) -> Node:
    if condition is FALSE or MISSING in (condition, x):
        return MISSING
    return x if condition is TRUE else node("picked", x.dtype, (condition, x))


def unpick(x: Node) -> tuple[Node, Node]:
    """The condition under which `x` exists, and its value there."""
    if x.op != "picked":
        return TRUE, x
    inner, value = unpick(x.args[1])
    return inner & x.args[0], value


def where(condition: Node, yes: Any, no: Any) -> Node:
    yes, no = _typed((yes, no))
    if condition.op == "const" or yes is no:
        return yes if condition.value else no
    return MISSING if MISSING in (condition, yes, no) else node("where", yes.dtype, (condition, yes, no))


def _typed(args: Sequence[Any]) -> tuple[Node, ...]:
    dtype = (args[0] if isinstance(args[0], Node) else args[-1]).dtype
    return tuple([arg if isinstance(arg, Node) else const(arg, dtype) for arg in args])


# On booleans, torch's arithmetic is logic.
_AS_LOGIC = {"add": "or", "maximum": "or", "mul": "and", "minimum": "and", "xor": "ne"}


def apply(op: str, *operands: Any) -> Node:
    """An operation on numbers of one type. Only logic and integers are simplified: a float may be NaN."""
    args = _typed(operands)
    first, last, dtype = args[0], args[-1], args[0].dtype
    if dtype == BOOL:
        op = _AS_LOGIC.get(op, op)
        if op in ("and", "or"):
            decisive, neutral = (FALSE, TRUE) if op == "and" else (TRUE, FALSE)
            if decisive in args:
                return decisive
            if first is neutral or first is last or last is neutral:
                return last if first is neutral else first
        if op == "abs":
            return first
        if op == "not" and first.op == "const":
            return const(not first.value, BOOL)
    if MISSING in args:
        return MISSING
    if first is last and op in COMPARISONS:
        return FALSE if op in ("lt", "gt") else apply("isnan", first) if op == "ne" else ~apply("isnan", first)
    if not dtype.is_floating_point:
        if op == "isnan":
            return FALSE
        if first.op == last.op == "const" and op in (*COMPARISONS, "add", "sub", "mul"):
            return const(getattr(operator, op)(first.value, last.value), BOOL if op in COMPARISONS else dtype)
    return node(op, BOOL if op in COMPARISONS or op == "isnan" else dtype, args)


def in_order(roots: Iterable[Node], done: Container[Node] = ()) -> list[Node]:
    """Every node that the roots need and that is not `done`, each after its arguments."""
    found: dict[Node, None] = {}
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        item, expanded = pending.pop()
        if expanded:
            found[item] = None
        elif item not in found and item not in done:
            pending.append((item, True))
            pending += [(arg, False) for arg in item.args[::-1] if arg not in found]
    return list(found)


def _rebuilt(item: Node, args: tuple[Node, ...]) -> Node:
    if args == item.args:
        return item
    if item.op in ("where", "picked"):
        return where(*args) if item.op == "where" else picked(*args)
    if item.op in ("cast", "gather"):
        return MISSING if MISSING in args else node(item.op, item.dtype, args, item.value)
    return apply(item.op, *args)


def substitute(roots: Sequence[Node], replace: Callable[[Node], Node]) -> list[Node]:
    """The roots with `replace` applied to every node, from the leaves up."""
    new: dict[Node, Node] = {}
    for item in in_order(roots):
        new[item] = replace(_rebuilt(item, tuple(new[arg] for arg in item.args)))
    return [new[root] for root in roots]


def load(cell: Cell) -> Node:
    return node("load", cell.memory.dtype, value=cell)


@dataclass(frozen=True)
class Program:
    """What each env stores, if `condition` holds there. `selections` says which envs each set of indices names."""

    stores: dict[Cell, Node]
    selections: dict[Any, Node]
    condition: Node = TRUE

    @cached_property
    def nodes(self) -> list[Node]:
        return in_order([self.condition, *self.stores.values()])

    def __str__(self) -> str:
        """Two programs with the same text differ at most in the values of their numbers."""
        names = {item: f"%{count}" for count, item in enumerate(self.nodes)}
        lines = []
        for item, name in names.items():
            value = "per env" * isinstance(item.value, tuple) if item.op == "number" else item.value
            parts = [item.op, *([] if value is None else [str(value)]), *(names[arg] for arg in item.args)]
            lines.append(f"{name}: {str(item.dtype).removeprefix('torch.')} = {' '.join(filter(None, parts))}")
        return "\n".join(
            [
                *lines,
                f"where {names[self.condition]}:",
                *(f"{cell} = {names[value]}" for cell, value in self.stores.items()),
            ]
        )
