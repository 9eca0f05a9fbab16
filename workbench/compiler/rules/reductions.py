"""Operations that combine the elements along some axes: sums, extremes, norms, sorting and matrix products."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import product
from operator import add, and_, mul, or_
from typing import Any

import torch

from workbench.compiler import ir
from workbench.compiler.indices import Index, fixed
from workbench.compiler.ir import Node, apply, where
from workbench.compiler.refusal import mixes_envs, too_large, unsupported
from workbench.compiler.rules.elements import MAX_NODES, Elements, Rule, broadcast
from workbench.compiler.rules.pointwise import absolute, exp, is_infinite, isnan, log, maximum, minimum, power, sqrt
from workbench.compiler.tracing.operations import Operation

Combine = Callable[[Operation, list[Node]], Any]
# A value, and where it was along the axis.
Ranked = tuple[Node, Node]


def _values(elements: Elements, operation: Operation, index: Index, axes: Sequence[int]) -> list[Node]:
    """The input's elements along `axes`. `index` gives the other axes, and may have entries for these too."""
    source = operation["self"]
    if elements.num_envs > 1 and math.prod(source.shape[axis] for axis in axes) > MAX_NODES:
        raise mixes_envs() if elements.num_envs in (source.shape[axis] for axis in axes) else too_large()
    rest = iter([x for axis, x in enumerate(index) if axis not in axes] if len(index) == len(source.shape) else index)
    ranges = [range(size) if axis in axes else [next(rest)] for axis, size in enumerate(source.shape)]
    return [elements.at(source, own) for own in product(*ranges)]


def _axes(operation: Operation) -> list[int]:
    rank, dim = len(operation["self"].shape), operation["dim"]
    if dim == [] and operation.name in ("any", "all"):  # only for these two does an empty list not mean every axis
        raise unsupported(f"'{operation.name}' over an empty list of axes")
    chosen = range(rank) if dim is None or dim == [] or not rank else [dim] if isinstance(dim, int) else dim
    return [axis % rank for axis in chosen]


def _reduction(combine: Combine, as_result: bool = True) -> Rule:
    """With `as_result`, the elements are first converted to the result's type."""

    def rule(elements: Elements, operation: Operation, index: Index) -> Any:
        values = _values(elements, operation, index, _axes(operation))
        return combine(operation, [ir.cast(x, operation.dtype) for x in values] if as_result else values)

    return rule


def _sum(values: Sequence[Node], dtype: torch.dtype) -> Node:
    return reduce(add, values) if values else ir.const(0, dtype)


def _mean(operation: Operation, values: list[Node]) -> Node:
    return _sum(values, operation.dtype) / len(values)


def _variance(operation: Operation, values: list[Node]) -> Node:
    # Torch sums these in float64 too, and the differences may be far smaller than the values.
    wide = [ir.cast(x, torch.float64) for x in values]
    mean, correction = _sum(wide, torch.float64) / len(wide), operation["correction"]
    count = max(len(wide) - (1 if correction is None else correction), 0)
    return _sum([(x - mean) * (x - mean) for x in wide], torch.float64) / count


def _norm(operation: Operation, values: list[Node]) -> Node:
    order, dtype = next((operation[name] for name in ("ord", "p") if operation[name] is not None), 2), operation.dtype
    if order == 2:
        return sqrt(_sum([x * x for x in values], dtype))
    if order == 0:
        return _sum([ir.cast(apply("ne", x, 0), dtype) for x in values], dtype)
    sizes = [absolute(x) for x in values]
    if math.isinf(order):
        return reduce(maximum if order > 0 else minimum, sizes)
    if order == 1:
        return _sum(sizes, dtype)
    return apply("pow", _sum([power(x, order, partial(ir.const, order, dtype)) for x in sizes], dtype), 1 / order)


def _log_sum_exp(_operation: Operation, values: list[Node]) -> Node:
    top = reduce(maximum, values)
    top = where(is_infinite(top), 0, top)
    return log(reduce(add, [exp(x - top) for x in values])) + top


def _ranked(values: list[Node]) -> list[Ranked]:
    return [(x, ir.const(position, ir.INT)) for position, x in enumerate(values)]


def _either(condition: Node, yes: Ranked, no: Ranked) -> Ranked:
    return where(condition, yes[0], no[0]), where(condition, yes[1], no[1])


def _extreme(largest: bool, operation: Operation, values: list[Node]) -> Ranked:
    """The first extreme, or the first NaN."""

    def better(best: Ranked, new: Ranked) -> Ranked:
        beats = new[0] > best[0] if largest else new[0] < best[0]
        return _either(beats | (isnan(new[0]) & ~isnan(best[0])), new, best)

    return reduce(maximum if largest else minimum, values), reduce(better, _ranked(values))[1]


def _sorted(values: list[Node], descending: bool, count: int) -> list[Ranked]:
    """The first `count`, by a stable bubble sort. NaN is the largest."""
    if count * len(values) > MAX_NODES // 2:
        raise too_large()
    items = _ranked(values)
    for done in range(count):
        for k in reversed(range(done, len(items) - 1)):
            low, high = (items[k][0], items[k + 1][0]) if descending else (items[k + 1][0], items[k][0])
            swap = (low < high) | (isnan(high) & ~isnan(low))
            items[k : k + 2] = _either(swap, items[k + 1], items[k]), _either(swap, items[k], items[k + 1])
    return items[:count]


def _median(operation: Operation, values: list[Node]) -> Ranked:
    middle, top = _sorted(values, False, (len(values) + 1) // 2)[-1], _extreme(True, operation, values)
    return _either(isnan(top[0]), top, middle)


def _along_axis(transform: Callable[[Operation, list[Node]], Sequence[Any]]) -> Rule:
    """For an operation that turns each row along `dim` into another row."""

    def rule(elements: Elements, operation: Operation, index: Index) -> Any:
        axes = _axes(operation)
        rest = tuple(x for axis, x in enumerate(index) if axis not in axes)
        position = fixed(index[axes[0]]) if axes else 0
        row = elements.once(
            (operation, "row", rest), lambda: transform(operation, _values(elements, operation, index, axes))
        )
        return row[position]

    return rule


def _running(combine: Callable[[Node, Node], Node], operation: Operation, values: list[Node]) -> list[Node]:
    totals = [ir.cast(values[0], operation.dtype)]
    for x in values[1:]:
        totals.append(combine(totals[-1], ir.cast(x, operation.dtype)))
    return totals


def _softmax(logarithm: bool, _operation: Operation, values: list[Node]) -> list[Node]:
    top = reduce(maximum, values)
    total = reduce(add, [exp(x - top) for x in values])
    return [x - top - log(total) if logarithm else exp(x - top) / total for x in values]


def _product(left: str, right: str) -> Rule:
    """Sums over the last axis of `left`. Each is a vector, a matrix or a batch of matrices."""

    def rule(elements: Elements, operation: Operation, index: Index) -> Node:
        a, b, dtype = operation[left], operation[right], operation.dtype
        if math.prod(a.shape) * math.prod(b.shape[-1:]) > MAX_NODES * elements.num_envs * 10:
            raise too_large()
        batch, row = index[: max(len(a.shape) - 2, 0)], index[: len(a.shape) - 1]
        column = index[-1:] if len(b.shape) > 1 else ()
        total = _sum(
            [elements.at(a, (*row, k)) * elements.at(b, (*batch, k, *column)) for k in range(a.shape[-1])], dtype
        )
        if left == "self":
            return total
        total = total if operation["alpha"] == 1 else total * elements.operand(operation, "alpha", index, dtype)
        if operation["beta"] == 0:
            return total
        added = elements.operand(operation, "self", index, dtype)
        return total + (added if operation["beta"] == 1 else added * elements.operand(operation, "beta", index, dtype))

    return rule


def _cross(elements: Elements, operation: Operation, index: Index) -> Node:
    axis = operation["dim"] % len(index)

    def part(name: str, ahead: int) -> Node:
        own = (*index[:axis], (fixed(index[axis]) + ahead) % 3, *index[axis + 1 :])
        return elements.at(operation[name], broadcast(own, operation[name].shape))

    return part("self", 1) * part("other", 2) - part("self", 2) * part("other", 1)


def _truths(values: list[Node]) -> list[Node]:
    return [ir.cast(x, ir.BOOL) for x in values]


_OF_RESULTS_TYPE: dict[str, Combine] = {
    "sum": lambda operation, values: _sum(values, operation.dtype),
    "nansum": lambda operation, values: _sum([where(isnan(x), 0, x) for x in values], operation.dtype),
    "prod": lambda operation, values: reduce(mul, values, ir.const(1, operation.dtype)),
    "mean": _mean,
    "var": _variance,
    "std": lambda operation, values: sqrt(_variance(operation, values)),
    "linalg_vector_norm": _norm,
    "norm": _norm,
    "logsumexp": _log_sum_exp,
    "amax": lambda _, values: reduce(maximum, values),
    "amin": lambda _, values: reduce(minimum, values),
    "max": partial(_extreme, True),
    "min": partial(_extreme, False),
    "median": _median,
}
_OF_OWN_TYPE: dict[str, Combine] = {
    "argmax": lambda operation, values: _extreme(True, operation, values)[1],
    "argmin": lambda operation, values: _extreme(False, operation, values)[1],
    "any": lambda _, values: reduce(or_, _truths(values), ir.FALSE),
    "all": lambda _, values: reduce(and_, _truths(values), ir.TRUE),
    "count_nonzero": lambda _, values: _sum([ir.cast(x, ir.INT) for x in _truths(values)], ir.INT),
}

RULES: dict[str, Rule] = {
    **{name: _reduction(combine) for name, combine in _OF_RESULTS_TYPE.items()},
    **{name: _reduction(combine, as_result=False) for name, combine in _OF_OWN_TYPE.items()},
    "sort": _along_axis(lambda operation, values: _sorted(values, operation["descending"], len(values))),
    "topk": _along_axis(lambda operation, values: _sorted(values, operation["largest"], operation["k"])),
    "cumsum": _along_axis(partial(_running, add)),
    "cumprod": _along_axis(partial(_running, mul)),
    "_softmax": _along_axis(partial(_softmax, False)),
    "_log_softmax": _along_axis(partial(_softmax, True)),
    "linalg_cross": _cross,
    "dot": _product("self", "tensor"),
    "mv": _product("self", "vec"),
    "mm": _product("self", "mat2"),
    "bmm": _product("self", "mat2"),
    "addmm": _product("mat1", "mat2"),
    "baddbmm": _product("batch1", "batch2"),
}
