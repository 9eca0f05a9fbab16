"""Writes a program as the source of a Warp kernel."""

import keyword
import math
import re
from collections import Counter
from collections.abc import Mapping

import torch

from workbench.compiler import ir
from workbench.compiler.indices import Affine
from workbench.compiler.ir import Node, Program
from workbench.compiler.memory import Cell, Memory

KERNEL = "compiled_terms"
# An expression that is used once is written where it is used, unless it is longer than this.
_LONGEST = 60

_INFIX = {"add": "+", "sub": "-", "mul": "*", "div": "/", "fmod": "%", "and": "&", "or": "|", "xor": "^"}
_INFIX |= {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OURS = ("maximum", "minimum", "asin", "acos", "quotient", "whole_pow", "mix")
_WARPS = {"round": "rint"}


def _type(dtype: torch.dtype) -> str:
    return {torch.float32: "float", torch.int32: "int"}.get(dtype, str(dtype).replace("torch.", "wp."))


def _literal(value: float, dtype: torch.dtype) -> str:
    if dtype == torch.float32 and abs(value) > torch.finfo(dtype).max:
        value = math.copysign(math.inf, value)
    if isinstance(value, float) and not math.isfinite(value):
        text = "wp.nan" if math.isnan(value) else "wp.inf" if value > 0 else "-wp.inf"
    elif dtype == ir.INT and value == -(2**63):  # C has no literal for it
        return f"({_literal(value + 1, dtype)} - {_literal(1, dtype)})"
    else:
        text = repr(value)
    return text if dtype in (torch.float32, torch.int32, ir.BOOL) else f"{_type(dtype)}({text})"


def _operation(item: Node, args: list[str]) -> str:
    op, dtype = item.op, item.dtype
    if op == "picked":
        return args[1]
    if op == "cast":
        if item.args[0].dtype == ir.BOOL:
            one, zero = (_literal(ir.const(value, dtype).value, dtype) for value in (1, 0))
            return f"wp.where({args[0]}, {one}, {zero})"
        return f"{_type(dtype)}({args[0]})"
    if item.args[0].dtype == ir.BOOL and op != "where":
        if op in ("lt", "le", "gt", "ge"):
            return f"(int({args[0]}) {_INFIX[op]} int({args[1]}))"
        return (
            f"(not {args[0]})" if op == "not" else f"({args[0]} {op if op in ('and', 'or') else _INFIX[op]} {args[1]})"
        )
    if op in _INFIX:
        return f"({args[0]} {_INFIX[op]} {args[1]})"
    if op in ("neg", "not"):
        return f"({'-' if op == 'neg' else '~'}{args[0]})"
    if op in ("left_shift", "right_shift"):
        # Torch defines a shift by the type's width or more, and C does not.
        top, zero = _literal(torch.iinfo(dtype).bits - 1, dtype), _literal(0, dtype)
        beyond = zero if op == "left_shift" or dtype == torch.uint8 else f"{args[0]} >> {top}"
        shifted = f"{args[0]} {'<<' if op == 'left_shift' else '>>'} {args[1]}"
        if item.args[1].op == "const" and 0 <= item.args[1].value < torch.iinfo(dtype).bits:
            return f"({shifted})"
        return f"wp.where({args[1]} < {zero} or {args[1]} > {top}, {beyond}, {shifted})"
    if op in ("maximum", "minimum") and not dtype.is_floating_point:
        op = op[:3]
    return f"{op if op in _OURS else 'wp.' + _WARPS.get(op, op)}({', '.join(args)})"


class _Writer:
    def __init__(self, program: Program, numbers: Mapping[Node, Cell]) -> None:
        self._numbers = numbers
        self.arrays: dict[Memory, str] = {}
        self.lines: list[str] = []
        self._texts: dict[Node, str] = {}
        self._uses = Counter([*(arg for item in program.nodes for arg in item.args), *program.stores.values()])

    def element(self, cell: Cell, offset: str = "") -> str:
        if cell.memory not in self.arrays:
            name = re.sub(r"\W+", "_", cell.memory.name.removeprefix("compiler/"), flags=re.ASCII).strip("_")
            taken = name in self.arrays.values() or keyword.iskeyword(name) or not re.match(r"[a-z]\w*_|numbers", name)
            self.arrays[cell.memory] = f"array{len(self.arrays)}_{name}" if taken else name
        return f"{self.arrays[cell.memory]}[{Affine(cell.step, cell.start)}{offset}]"

    def _expression(self, item: Node) -> str:
        if item.op == "const":
            return _literal(item.value, item.dtype)
        if item.op == "env":
            return f"{_type(item.dtype)}({item.value})"
        if item.op == "number":
            return f"{_type(item.dtype)}({self.element(self._numbers[item])})"
        args = [self._texts[arg] for arg in item.args]
        if item.op in ("load", "gather"):
            return self.element(item.value, f" + int({args[0]})" if args else "")
        return _operation(item, args)

    def value(self, root: Node, named: bool = False) -> str:
        """The text for `root`, after the lines that it needs."""
        for item in ir.in_order([root], done=self._texts):
            text = self._expression(item)
            if item.op != "const" and (named or self._uses[item] > 1 or len(text) > _LONGEST):
                self.lines.append(f"v{len(self.lines)} = {_bare(text)}")
                text = f"v{len(self.lines) - 1}"
            self._texts[item] = text
        return self._texts[root]


def _bare(text: str) -> str:
    return text[1:-1] if text.startswith("(") else text


def generate(program: Program, numbers: Mapping[Node, Cell]) -> tuple[str, list[Memory]]:
    """The kernel's source, and the memory for each of its arguments. `numbers` says where each number is kept."""
    writer = _Writer(program, numbers)
    if program.condition is not ir.TRUE:
        writer.lines += [f"if not {writer.value(program.condition)}:", "    return"]
    written = {cell.in_bytes for cell in program.stores}
    for item in program.nodes:
        if item.op == "load" and item.value.in_bytes in written:  # these have to be read before any store
            writer.value(item, named=True)
    for cell, value in program.stores.items():
        text = _bare(writer.value(value))
        writer.lines.append(f"{writer.element(cell)} = {text}")
    arguments = "".join(f"    {name}: wp.array[{_type(memory.dtype)}],\n" for memory, name in writer.arrays.items())
    body = "".join(f"    {line}\n" for line in ("i = wp.tid()", *writer.lines))
    return f"def {KERNEL}(\n{arguments}):\n{body}", list(writer.arrays)
