"""Finds the expression for an element of a traced tensor. The rules call it, and it calls them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from workbench.compiler import ir
from workbench.compiler.indices import Entry, Index, entry, parts
from workbench.compiler.ir import Node
from workbench.compiler.memory import Cell
from workbench.compiler.refusal import Refusal, mixes_envs, too_large, unsupported
from workbench.compiler.tracing.operations import Operation, View

# The most operations that one env may take in one term. Warp compiles about a thousand in a second.
MAX_NODES = 6000
_MAX_ELEMENTS = 5 * MAX_NODES
_DTYPES = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.float32, torch.float64)

# A rule gives an element of the operation's result, or of each of its results.
Rule = Callable[["Elements", Operation, Index], Node | tuple[Node, ...]]


class Elements:
    def __init__(self, num_envs: int, rules: Mapping[str, Rule]) -> None:
        self.num_envs, self._rules = num_envs, rules
        self._known: dict[tuple[Any, ...], Any] = {}

    def once(self, key: tuple[Any, ...], compute: Callable[[], Any]) -> Any:
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]

    def at(self, view: View, index: Index, seen: int | None = None) -> Node:
        """An element of a tensor: the latest write to its address, or else a load."""
        step, start = view.layout.address_of(index)
        for position in reversed(range(view.seen if seen is None else seen)):
            operation, output = view.block.writes[position]
            found = operation.outs[output].layout.locate(step, start, self.num_envs)
            if found is not None:
                return ir.cast(self._results(operation, found)[output], view.dtype)
        return ir.load(self.cell(view, step, start))

    def _results(self, operation: Operation, index: Index) -> tuple[Node, ...]:
        known = self._known.get((operation, index))
        if known is None:
            try:
                if len(self._known) > _MAX_ELEMENTS:
                    raise too_large()
                if operation.name not in self._rules:
                    raise unsupported(f"torch's '{operation.name}'")
                _check_dtype(operation.dtype)
                result = self._rules[operation.name](self, operation, index)
            except Refusal as refusal:
                refusal.place = refusal.place or operation.place
                raise
            known = self._known[operation, index] = result if isinstance(result, tuple) else (result,)
        return known

    def cell(self, view: View, step: int, start: int) -> Cell:
        if view.memory is None:
            raise Refusal("reads memory that nothing has written", "Start from torch.zeros.")
        _check_dtype(view.dtype)
        cell = view.memory.cell(step, start, self.num_envs)
        # Env 0's row often stands for all, as in limits[0]. Any other fixed row comes from a loop over the envs.
        if not step and view.memory.row and cell.start // view.memory.row % self.num_envs:
            raise mixes_envs()
        return cell

    def operand(self, operation: Operation, name: str, index: Index, dtype: torch.dtype) -> Node:
        """An argument that is broadcast to the result's shape: a tensor's element, or a number from Python."""
        value = operation.args[name]
        if isinstance(value, View):
            return ir.cast(self.at(value, broadcast(index, value.shape)), dtype)
        # The table holds float64, which cannot hold every integer.
        literal = operation.literal or dtype == ir.BOOL or not (dtype.is_floating_point or abs(value) < 2**31)
        return self.once((operation, name, dtype), lambda: _scalar(value, dtype, literal))

    def lookup(self, view: View, index: Sequence[Entry | Node]) -> Node:
        """An element at an index that may be computed. Where that is out of range, a float is NaN."""
        for axis, position in enumerate(index):
            if isinstance(position, Node):
                condition, position = ir.unpick(position)
                return ir.picked(condition, self._along(view, list(index), axis, position))
        return self.at(view, tuple(index))  # type: ignore[arg-type]

    def _along(self, view: View, index: list[Any], axis: int, position: Node) -> Node:
        def at(place: Entry) -> Node:
            return self.lookup(view, [*index[:axis], place, *index[axis + 1 :]])

        size = view.shape[axis]
        if position.op in ("const", "env"):
            return at(position.value % size if position.op == "const" else position.value)
        if view.memory is not None and not self._was_written(view):
            return self._gather(view, index)
        if size > MAX_NODES // 10:
            raise too_large()
        position, result = wrapped(position, size), _out_of_range(view.dtype)
        for place in range(size):
            result = ir.where(ir.apply("eq", position, place), at(place), result)
        return result

    @staticmethod
    def _was_written(view: View) -> bool:
        written = (operation.outs[0].layout for operation, _ in view.block.writes[: view.seen])
        return any(other.address <= view.layout.last and view.layout.address <= other.last for other in written)

    def _gather(self, view: View, index: list[Any]) -> Node:
        offset, valid, exists = ir.const(0, ir.INT), ir.TRUE, ir.TRUE
        for axis, position in enumerate(index):
            if isinstance(position, Node):
                condition, position = ir.unpick(position)
                position = wrapped(position, view.shape[axis])
                exists, valid = exists & condition, valid & (position >= 0) & (position < view.shape[axis])
                offset, index[axis] = offset + position * (view.layout.strides[axis] // view.dtype.itemsize), 0
        cell = self.cell(view, *view.layout.address_of(tuple(index)))
        value = ir.node("gather", view.dtype, (ir.where(valid, offset, 0),), cell)
        return ir.picked(exists, ir.where(valid, value, _out_of_range(view.dtype)))

    def constant(self, operation: Operation, index: Index) -> Node:
        """An element of a tensor that was made from Python's values alone."""
        values, dtype = self.once((operation,), lambda: operation["values"].cpu().numpy()), operation.dtype
        literal = operation.literal or not dtype.is_floating_point  # integers are mostly indices
        if all(isinstance(position, int) for position in index):
            return _scalar(values[index].item(), dtype, literal)
        envs = self.once((), lambda: torch.arange(self.num_envs).numpy())
        column = values[tuple(step * envs + start for step, start in map(parts, index))]
        if column.tobytes() == column[:1].tobytes() * self.num_envs:
            return _scalar(column[0].item(), dtype, literal)
        if dtype in (torch.int32, ir.INT):
            step, start = int(column[1] - column[0]), int(column[0])
            if step > 0 and start >= 0 and column[-1] < 2**31 and (column == step * envs + start).all():
                return ir.cast(ir.index_node(entry(step, start)), dtype)
            if abs(column).max() > 2**53:
                raise too_large()
        return ir.number(tuple(column.tolist()), dtype)


def _scalar(value: Any, dtype: torch.dtype, literal: bool) -> Node:
    fixed = ir.const(value, dtype)
    return fixed if literal else ir.number(float(fixed.value), dtype)


def broadcast(index: Index, shape: tuple[int, ...]) -> Index:
    """The index into a tensor that is broadcast to the shape that `index` is for."""
    own = index[len(index) - len(shape) :]
    return tuple([0 if size == 1 else position for position, size in zip(own, shape, strict=True)])


def wrapped(position: Node, size: int) -> Node:
    """A negative index counts from the end."""
    position = ir.cast(position, ir.INT)
    return position if position.op == "env" else ir.where(position < 0, position + size, position)


def _out_of_range(dtype: torch.dtype) -> Node:
    return ir.const(math.nan if dtype.is_floating_point else 0, dtype)


def _check_dtype(dtype: torch.dtype) -> None:
    if dtype not in _DTYPES:
        raise Refusal(f"computes in {dtype}", "Use float32, float64, integers or booleans.")
