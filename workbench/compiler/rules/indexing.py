"""Operations that move elements: joining, indexing, and storing at indices."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import torch

from workbench.compiler import ir
from workbench.compiler.indices import Entry, Index, fixed, own_row, parts, shifted, within
from workbench.compiler.ir import Node
from workbench.compiler.refusal import Refusal, mixes_envs, too_large, unsupported
from workbench.compiler.rules.elements import MAX_NODES, Elements, Rule, broadcast, wrapped
from workbench.compiler.tracing.operations import Operation, View


def _with(index: Sequence[Any], axis: int, position: Any) -> tuple[Any, ...]:
    return (*index[:axis], position, *index[axis + 1 :])


def _cat(elements: Elements, operation: Operation, index: Index) -> Node:
    axis, start = operation["dim"] % len(index), 0
    for part in operation["tensors"]:
        size = part.shape[axis] if len(part.shape) == len(index) else 0
        if size and within(index[axis], start, start + size, elements.num_envs):
            break
        start += size
    return elements.at(part, _with(index, axis, shifted(index[axis], -start)))


def _stack(elements: Elements, operation: Operation, index: Index) -> Node:
    axis = operation["dim"] % len(index)
    return elements.at(operation["tensors"][fixed(index[axis])], (*index[:axis], *index[axis + 1 :]))


def _flip(elements: Elements, operation: Operation, index: Index) -> Node:
    source = operation["self"]
    for axis in (dim % len(index) for dim in operation["dims"]):
        index = _with(index, axis, source.shape[axis] - 1 - fixed(index[axis]))
    return elements.at(source, index)


def _roll(elements: Elements, operation: Operation, index: Index) -> Node:
    source = operation["self"]
    if not operation["dims"] and len(index) > 1:
        raise mixes_envs()
    for shift, axis in zip(operation["shifts"], (dim % len(index) for dim in operation["dims"] or [0]), strict=True):
        index = _with(index, axis, (fixed(index[axis]) - shift) % source.shape[axis])
    return elements.at(source, index)


def _repeat(elements: Elements, operation: Operation, index: Index) -> Node:
    def folded(position: Entry, size: int) -> Entry:
        step, start = parts(position)
        if step % size == 0:
            return start % size
        within(position, start - start % size, start - start % size + size, elements.num_envs)
        return shifted(position, start % size - start)

    source = operation["self"]
    return elements.at(source, tuple(map(folded, index[len(index) - len(source.shape) :], source.shape)))


def _pad(elements: Elements, operation: Operation, index: Index) -> Node:
    source = operation["self"]
    for axis, before in zip(reversed(range(len(index))), operation["pad"][::2], strict=False):
        if not within(index[axis], before, before + source.shape[axis], elements.num_envs):
            return elements.operand(operation, "value", index, operation.dtype)
        index = _with(index, axis, shifted(index[axis], -before))
    return elements.at(source, index)


def _triangle(lower: bool) -> Rule:
    def rule(elements: Elements, operation: Operation, index: Index) -> Node:
        beyond = fixed(index[-1]) - fixed(index[-2]) - operation["diagonal"]
        kept = beyond <= 0 if lower else beyond >= 0
        return elements.at(operation["self"], index) if kept else ir.const(0, operation.dtype)

    return rule


def _bucketize(elements: Elements, operation: Operation, index: Index) -> Node:
    x, bounds = elements.at(operation["self"], index), operation["boundaries"]
    dtype, count = torch.promote_types(x.dtype, bounds.dtype), ir.const(0, ir.INT)
    for k in range(bounds.shape[0]):
        bound = ir.cast(elements.at(bounds, (k,)), dtype)
        count += ir.cast(~ir.apply("gt" if operation["right"] else "ge", bound, ir.cast(x, dtype)), ir.INT)
    return count


def _mask_row(operation: Operation) -> Entry:
    """A mask has a row per env or, where a trace takes one env to stand for some, that one row."""
    return own_row(operation["self"].shape[0])


def selected(elements: Elements, operation: Operation) -> Node:
    """Whether an env is among the indices that a 'select' makes of a mask."""
    if not operation["self"].shape[0]:
        return ir.FALSE
    exists, flag = ir.unpick(elements.at(operation["self"], (_mask_row(operation),)))
    return exists & ir.cast(flag, ir.BOOL)


def _select(elements: Elements, operation: Operation, index: Index) -> Node:
    if index[0] != own_row(operation.outs[0].shape[0]):
        raise mixes_envs()
    return ir.picked(selected(elements, operation), ir.index_node(_mask_row(operation)))


class _Indexing:
    """How `x[:, a, b]` is laid out: the shape that `a` and `b` are broadcast to replaces their axes."""

    def __init__(self, indices: Sequence[View | None]) -> None:
        self.indices = {axis: view for axis, view in enumerate(indices) if view is not None}
        self.shape = np.broadcast_shapes(*(view.shape for view in self.indices.values()))
        axes = list(self.indices)
        self.start = axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0
        self._positions: dict[Index, dict[int, Node]] = {}

    def positions(self, elements: Elements, within_indices: Index) -> dict[int, Node]:
        if within_indices not in self._positions:
            found = {axis: elements.at(v, broadcast(within_indices, v.shape)) for axis, v in self.indices.items()}
            self._positions[within_indices] = found
        return self._positions[within_indices]


def _indexing(elements: Elements, operation: Operation) -> _Indexing:
    indices = operation["indices"] or [*[None] * (operation["dim"] % len(operation["self"].shape)), operation["index"]]
    return elements.once((operation, "indexing"), lambda: _Indexing(indices))


def _index(elements: Elements, operation: Operation, index: Index) -> Node:
    indexing, source = _indexing(elements, operation), operation["self"]
    # index_select keeps the axis even if its index has none.
    start, end = indexing.start, indexing.start + (len(indexing.shape) if operation["indices"] else 1)
    positions, rest = indexing.positions(elements, index[start:end]), iter((*index[:start], *index[end:]))
    return elements.lookup(source, [positions.get(axis) or next(rest) for axis in range(len(source.shape))])


def _gather(elements: Elements, operation: Operation, index: Index) -> Node:
    position = elements.at(operation["index"], index)
    return elements.lookup(operation["self"], _with(index, operation["dim"] % len(index), position))


def _hits(position: Node, wanted: Entry, size: int) -> Node:
    if position.op == "const" and isinstance(wanted, int):
        return ir.TRUE if position.value % size == wanted else ir.FALSE
    exists, position = ir.unpick(position)
    return exists & ir.apply("eq", wrapped(position, size), ir.index_node(wanted))


def _writers(elements: Elements, indexing: _Indexing, index: Index) -> list[Index]:
    """The places among the indices that may name this element. Of indices that count the envs, only the env's own."""
    ranges: list[Sequence[Entry]] = [range(size) for size in indexing.shape]
    own, per_env = own_row(elements.num_envs), [axis for axis in indexing.indices if not isinstance(index[axis], int)]
    sizes = indexing.indices[per_env[0]].shape if per_env else ()
    for axis, size in enumerate(sizes, start=len(indexing.shape) - len(sizes)):
        if size == elements.num_envs:
            candidates = list(product(*_with(ranges, axis, [own])))
            named = (ir.unpick(indexing.positions(elements, place)[per_env[0]])[1] for place in candidates)
            if all(ir.cast(position, ir.INT) is ir.index_node(index[per_env[0]]) for position in named):
                return candidates
    if math.prod(indexing.shape) > MAX_NODES // 10:
        raise mixes_envs() if per_env else too_large()
    return list(product(*ranges))


def _put(elements: Elements, operation: Operation, index: Index) -> Node:
    if operation["alpha"] == 0:
        raise unsupported("index_add with alpha=0")
    indexing, target, dtype = _indexing(elements, operation), operation["self"], operation.dtype
    values = next(name for name in ("values", "value", "source") if name in operation.args)
    rest = [position for axis, position in enumerate(index) if axis not in indexing.indices]
    result = elements.at(target, index)
    for place in _writers(elements, indexing, index):
        hit = ir.TRUE
        for axis, position in reversed(indexing.positions(elements, place).items()):
            hit = hit if hit is ir.FALSE else _hits(position, index[axis], target.shape[axis]) & hit
        if hit is not ir.FALSE:
            value = elements.operand(
                operation, values, (*rest[: indexing.start], *place, *rest[indexing.start :]), dtype
            )
            if operation.name == "index_add":
                value *= elements.operand(operation, "alpha", index, dtype)
            result = ir.where(hit, result + value if operation["accumulate"] or operation["alpha"] else value, result)
    return result


def _scatter(elements: Elements, operation: Operation, index: Index) -> Node:
    if operation["reduce"] is not None:
        raise Refusal("scatters with `reduce`", "Use scatter_add.")
    target, indices, axis = operation["self"], operation["index"], operation["dim"] % len(index)
    result = elements.at(target, index)
    if all(k == axis or within(index[k], 0, size, elements.num_envs) for k, size in enumerate(indices.shape)):
        if not isinstance(index[axis], int):
            raise mixes_envs()
        for place in (_with(index, axis, k) for k in range(indices.shape[axis])):
            source = operation["src"]
            value = elements.at(source, place) if source else elements.operand(operation, "value", place, result.dtype)
            hit = _hits(elements.at(indices, place), index[axis], target.shape[axis])
            result = ir.where(hit, result + value if operation.name == "scatter_add" else value, result)
    return result


RULES: dict[str, Rule] = {
    "cat": _cat,
    "stack": _stack,
    "flip": _flip,
    "roll": _roll,
    "repeat": _repeat,
    "constant_pad_nd": _pad,
    "tril": _triangle(True),
    "triu": _triangle(False),
    "bucketize": _bucketize,
    "select envs": _select,
    "gather": _gather,
    **dict.fromkeys(("index", "index_select"), _index),
    **dict.fromkeys(("index_put", "index_fill", "index_copy", "index_add"), _put),
    **dict.fromkeys(("scatter", "scatter_add"), _scatter),
}
