"""The functions that generated kernels call where Warp's own differ from torch's, as at NaN."""

from typing import Any

import warp as wp

from workbench.runtime.rng import mix_word


@wp.func
def maximum(a: Any, b: Any) -> Any:
    return wp.where(a > b or wp.isnan(a), a, b)


@wp.func
def minimum(a: Any, b: Any) -> Any:
    return wp.where(a < b or wp.isnan(a), a, b)


@wp.func
def asin(x: Any) -> Any:
    return wp.where(wp.abs(x) <= type(x)(1.0), wp.asin(x), type(x)(wp.nan))


@wp.func
def acos(x: Any) -> Any:
    return wp.where(wp.abs(x) <= type(x)(1.0), wp.acos(x), type(x)(wp.nan))


@wp.func
def quotient(a: Any, b: Any) -> Any:
    """Integer division towards zero. A CPU would end the process on dividing by 0, or the lowest integer by -1."""
    if b == type(a)(0):
        return b
    if b < type(a)(0) and b + type(a)(1) == type(a)(0):
        return -a
    return a / b


@wp.func
def whole_pow(base: Any, exponent: Any) -> Any:
    zero, one = type(base)(0), type(base)(1)
    if exponent < zero:
        return wp.where(base == one or base + one == zero, wp.where((exponent & one) == one, base, one), zero)
    result, factor, rest = type(base)(1), base + zero, exponent + zero
    while rest > zero:
        result = wp.where((rest & one) == one, result * factor, result)
        factor = factor * factor
        rest = rest >> one
    return result


@wp.func
def mix(state: wp.int64, word: wp.int64) -> wp.int64:
    return wp.int64(mix_word(wp.uint32(state), int(word)))
