"""Operations that compute each element from the same element of their inputs."""

import inspect
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from workbench.compiler import ir
from workbench.compiler.indices import Index
from workbench.compiler.ir import Node, apply, where
from workbench.compiler.refusal import unsupported
from workbench.compiler.rules.elements import Elements, Rule
from workbench.compiler.tracing.operations import Operation, View

Formula = Callable[..., Node]
# These arguments choose a formula, and are no operands.
_OPTIONS = ("rounding_mode", "decimals", "approximate")
# These are nearly always 1, and are then left out.
_FACTORS = ("alpha", "value", "scale", "input_scale")

exp, log, sqrt, absolute, isnan, maximum, minimum = (
    partial(apply, name) for name in ("exp", "log", "sqrt", "abs", "isnan", "maximum", "minimum")
)


def _times(x: Node, factor: Node | None) -> Node:
    return x if factor is None else x * factor


def _fmod(x: Node, y: Node) -> Node:
    return apply("fmod", x, y) if x.dtype.is_floating_point else x - apply("quotient", x, y) * y


def _rounds_wrongly(rest: Node, divisor: Node) -> Node:
    """Whether C's remainder has another sign than Python's."""
    return apply("ne", rest, 0) & apply("ne", rest < 0, divisor < 0)


def _remainder(self: Node, other: Node) -> Node:
    rest = _fmod(self, other)
    return where(_rounds_wrongly(rest, other), rest + other, rest)


def _floor_divide(self: Node, other: Node) -> Node:
    rest = _fmod(self, other)
    down = ir.cast(_rounds_wrongly(rest, other), self.dtype)
    if not self.dtype.is_floating_point:
        return apply("quotient", self, other) - down
    # As Python does it: floor(x / y) is off by one where the quotient was rounded up to a whole number.
    whole = apply("round", (self - rest) / other - down)
    return where(
        apply("eq", other, 0), self / other, where(apply("eq", whole, 0), apply("copysign", whole, self / other), whole)
    )


def _divide(self: Node, other: Node, rounding_mode: str | None) -> Node:
    if rounding_mode == "floor":
        return _floor_divide(self, other)
    if not self.dtype.is_floating_point:
        return apply("quotient", self, other)
    return apply("trunc", self / other) if rounding_mode else self / other


def _whole_power(base: Node, exponent: int) -> Node:
    if exponent < 2:
        return base if exponent else ir.const(1, base.dtype)
    half = _whole_power(base, exponent // 2)
    return half * half * base if exponent % 2 else half * half


def _power(self: Node, exponent: Node) -> Node:
    if self.dtype.is_floating_point:
        return apply("pow", self, exponent)
    if exponent.op == "const" and exponent.value < 0:
        raise unsupported("a negative power of an integer")
    return _whole_power(self, exponent.value) if exponent.op == "const" else apply("whole_pow", self, exponent)


def power(x: Node, exponent: Any, general: Callable[[], Node]) -> Node:
    """Torch has its own formulas for some exponents, and they differ from pow at infinity."""
    if exponent in (2, 3):
        return _whole_power(x, int(exponent))
    if x.dtype.is_floating_point and exponent in (0.5, -0.5):
        return sqrt(x) if exponent > 0 else 1 / sqrt(x)
    return _power(x, general())


def _log1p(self: Node) -> Node:
    # Dividing by what 1 + x really gained makes up for its rounding.
    total = 1 + self
    return where(apply("eq", total, 1), self, where(self > 1, log(total), log(total) * self / (total - 1)))


def _expm1(self: Node) -> Node:
    grown = exp(self)
    small = where(apply("eq", grown, 1), self, (grown - 1) * self / log(grown))
    return where(absolute(self) < 1, small, grown - 1)


def _clamp(self: Node, min: Node | None = None, max: Node | None = None) -> Node:
    self = self if min is None else maximum(self, min)
    return self if max is None else minimum(self, max)


def _round(self: Node, decimals: int | None) -> Node:
    if not decimals:
        return apply("round", self)
    factor = 10.0 ** abs(decimals)
    return apply("round", self * factor) / factor if decimals > 0 else apply("round", self / factor) * factor


def _nan_to_num(self: Node, nan: Node | None, posinf: Node | None, neginf: Node | None) -> Node:
    top = torch.finfo(self.dtype).max
    finite = where(self > top, posinf or top, where(self < -top, neginf or -top, self))
    return where(isnan(self), nan or 0, finite)


def _gelu(self: Node, approximate: str) -> Node:
    if approximate == "tanh":
        return 0.5 * self * (1 + apply("tanh", math.sqrt(2 / math.pi) * (self + 0.044715 * self * self * self)))
    return 0.5 * self * (1 + apply("erf", self * math.sqrt(0.5)))


def _lerp(self: Node, end: Node, weight: Node) -> Node:
    return where(absolute(weight) < 0.5, self + weight * (end - self), end - (end - self) * (1 - weight))


def is_infinite(x: Node) -> Node:
    return apply("eq", absolute(x), math.inf) if x.dtype.is_floating_point else ir.FALSE


def _hypot(self: Node, other: Node) -> Node:
    x, y = ir.cast(self, torch.float64), ir.cast(other, torch.float64)
    return where(is_infinite(self) | is_infinite(other), math.inf, sqrt(x * x + y * y))


def _sign(self: Node) -> Node:
    return self if self.dtype == ir.BOOL else ir.cast(self > 0, self.dtype) - ir.cast(self < 0, self.dtype)


def _unary(name: str) -> Formula:
    return lambda self: apply(name, self)


def _binary(name: str) -> Formula:
    return lambda self, other: apply(name, self, other)


# Each formula takes ATen's argument names. Its operands have the type of the result.
_FORMULAS: dict[str, Formula] = {
    **{name: _unary(name) for name in ("neg", "abs", "sqrt", "exp", "log", "log2", "log10", "erf")},
    **{name: _unary(name) for name in ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh")},
    **{name: _binary(name) for name in ("mul", "atan2", "maximum", "minimum", "copysign", "mix")},
    **{f"bitwise_{name}": _binary(name) for name in ("and", "or", "xor")},
    **dict.fromkeys(("__lshift__", "bitwise_left_shift"), _binary("left_shift")),
    **dict.fromkeys(("__rshift__", "bitwise_right_shift"), _binary("right_shift")),
    **dict.fromkeys(("clone", "_to_copy"), lambda self: self),
    **dict.fromkeys(("clamp", "clamp_min", "clamp_max"), _clamp),
    **dict.fromkeys(("sign", "sgn"), _sign),
    "copy": lambda src: src,
    "bitwise_not": _unary("not"),
    "add": lambda self, other, alpha: self + _times(other, alpha),
    "sub": lambda self, other, alpha: self - _times(other, alpha),
    "rsub": lambda self, other, alpha: other - _times(self, alpha),
    "div": _divide,
    "floor_divide": _floor_divide,
    "remainder": _remainder,
    "fmod": lambda self, other: _fmod(self, other),
    "reciprocal": lambda self: 1 / self,
    "rsqrt": lambda self: 1 / sqrt(self),
    "exp2": lambda self: apply("pow", 2, self),
    "expm1": _expm1,
    "log1p": _log1p,
    "atanh": lambda self: 0.5 * (_log1p(self) - _log1p(-self)),
    "frac": lambda self: self - apply("trunc", self),
    "fmax": lambda self, other: where(isnan(other) | (self > other), self, other),
    "fmin": lambda self, other: where(isnan(other) | (self < other), self, other),
    "hypot": _hypot,
    "lerp": _lerp,
    "addcmul": lambda self, tensor1, tensor2, value: self + _times(tensor1, value) * tensor2,
    "addcdiv": lambda self, tensor1, tensor2, value: self + _times(tensor1, value) / tensor2,
    "deg2rad": lambda self: self * (math.pi / 180),
    "rad2deg": lambda self: self * (180 / math.pi),
    "sigmoid": lambda self: 1 / (1 + exp(-self)),
    "relu": lambda self: maximum(self, 0),
    "hardtanh": lambda self, min_val, max_val: _clamp(self, min_val, max_val),
    "leaky_relu": lambda self, negative_slope: where(self > 0, self, self * negative_slope),
    "elu": lambda self, alpha, scale, input_scale: _times(
        where(self > 0, self, _times(_expm1(_times(self, input_scale)), alpha)), scale
    ),
    "silu": lambda self: self / (1 + exp(-self)),
    "softplus": lambda self, beta, threshold: where(self * beta > threshold, self, _log1p(exp(self * beta)) / beta),
    "gelu": _gelu,
}
_OF_FLOATS: dict[str, Formula] = {
    **{name: _unary(name) for name in ("floor", "ceil", "trunc")},
    "round": _round,
    "nan_to_num": _nan_to_num,
}
# These give booleans, and their operands have the type that torch promotes them to.
_TESTS: dict[str, Formula] = {
    **{name: _binary(name) for name in ir.COMPARISONS},
    "isnan": _unary("isnan"),
    "isinf": lambda self: is_infinite(self),
}
_LOGIC: dict[str, Formula] = {"logical_not": _unary("not")} | {
    f"logical_{name}": _binary(name) for name in ("and", "or", "xor")
}


def _promoted(operation: Operation) -> torch.dtype:
    own, other = (x.tensor if isinstance(x, View) else x for x in (operation["self"], operation["other"]))
    return own.dtype if other is None else torch.result_type(own, other)


def _rule(formula: Formula, dtype_of: Callable[[Operation], torch.dtype]) -> Rule:
    names = list(inspect.signature(formula).parameters)

    def rule(elements: Elements, operation: Operation, index: Index) -> Node:
        dtype, operands = dtype_of(operation), list[Any]()
        for name in names:
            value = operation[name]
            if value is None or (name in _FACTORS and value == 1):
                operands.append(None)
            else:
                operands.append(value if name in _OPTIONS else elements.operand(operation, name, index, dtype))
        return formula(*operands)

    return rule


def _pow(elements: Elements, operation: Operation, index: Index) -> Node:
    base = elements.operand(operation, "self", index, operation.dtype)
    return power(base, operation["exponent"], lambda: elements.operand(operation, "exponent", index, operation.dtype))


def _choice(condition: str, yes: str, no: str) -> Rule:
    def rule(elements: Elements, operation: Operation, index: Index) -> Node:
        options = (elements.operand(operation, name, index, operation.dtype) for name in (yes, no))
        return where(elements.operand(operation, condition, index, ir.BOOL), *options)

    return rule


def _for_floats(rule: Rule) -> Rule:
    """For an operation that leaves integers as they are."""
    return lambda elements, operation, index: (
        rule(elements, operation, index) if operation.dtype.is_floating_point else elements.at(operation["self"], index)
    )


RULES: dict[str, Rule] = {
    **{name: _rule(formula, lambda operation: operation.dtype) for name, formula in (_FORMULAS | _LOGIC).items()},
    **{name: _rule(formula, _promoted) for name, formula in _TESTS.items()},
    **{name: _for_floats(_rule(formula, lambda operation: operation.dtype)) for name, formula in _OF_FLOATS.items()},
    "pow": _pow,
    "where": _choice("condition", "self", "other"),
    "masked_fill": _choice("mask", "value", "self"),
    "constant": Elements.constant,
}
