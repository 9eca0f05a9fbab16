"""Joins programs that run one after the other into one."""

from collections.abc import Sequence

from workbench.compiler import ir
from workbench.compiler.ir import Node, Program
from workbench.compiler.kernels.unit import Unit
from workbench.compiler.memory import Cell
from workbench.compiler.rules.elements import MAX_NODES

# CUDA takes 4,096 bytes of arguments, and an array is 56 of them.
MAX_ARRAYS = 64


def _may_join(group: Sequence[Unit], unit: Unit) -> bool:
    if unit.program.condition is not group[0].program.condition or sum(u.size for u in (*group, unit)) > MAX_NODES:
        return False
    if len({memory for member in (*group, unit) for memory in member.arrays}) > MAX_ARRAYS:
        return False
    # No thread of a kernel waits for another, so one env must not use what another env writes.
    return not any(
        member.footprint.meets(unit.program.stores, across_envs=True)
        or unit.footprint.meets(member.program.stores, across_envs=True)
        for member in group
    )


def grouped(units: Sequence[Unit]) -> list[list[Unit]]:
    """The units in runs that can each be one kernel."""
    groups: list[list[Unit]] = []
    for unit in units:
        if groups and _may_join(groups[-1], unit):
            groups[-1].append(unit)
        else:
            groups.append([unit])
    return groups


def fused(programs: Sequence[Program]) -> Program:
    """What a program loads of an earlier one's stores becomes the stored expression itself."""
    stores: dict[tuple[int, int], tuple[Cell, Node]] = {}

    def stored(item: Node) -> Node:
        return stores.get(item.value.in_bytes, (None, item))[1] if item.op == "load" else item

    for program in programs:
        values = list(program.stores.values())
        if any(stored(item) is not item for item in program.nodes):
            values = ir.substitute(values, stored)
        stores |= {cell.in_bytes: (cell, value) for cell, value in zip(program.stores, values, strict=True)}
    return Program(dict(stores.values()), {}, programs[0].condition)
