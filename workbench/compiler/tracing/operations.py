"""What a trace consists of: torch's operations, and the views of memory that they read and write."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch

from workbench.compiler.indices import Layout
from workbench.compiler.memory import Memory
from workbench.compiler.refusal import Place


@dataclass(eq=False)
class Block:
    """Some memory and the writes to it, in order. It is `constant` while it holds only values from Python."""

    writes: list[tuple[Operation, int]] = field(default_factory=list)
    constant: bool = False


@dataclass(eq=False)
class View:
    """A tensor at one moment: it shows the first `seen` writes to its block.

    `memory` is set if the tensor is older than the trace, and so holds values that no write accounts for.
    """

    tensor: torch.Tensor
    layout: Layout
    block: Block
    seen: int
    memory: Memory | None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.layout.shape

    @property
    def dtype(self) -> torch.dtype:
        return self.tensor.dtype


@dataclass(eq=False)
class Operation:
    """`args` are by ATen's names, with a `View` for each tensor. With `literal`, its scalars cannot change."""

    name: str
    func: Callable[..., Any] | None
    args: dict[str, Any]
    outs: list[View]
    place: Place | None
    literal: bool

    def __getitem__(self, name: str) -> Any:
        return self.args.get(name)

    @property
    def dtype(self) -> torch.dtype:
        return self.outs[0].dtype

    @property
    def views(self) -> list[View]:
        values = (item for arg in self.args.values() for item in (arg if isinstance(arg, list) else [arg]))
        return [*(value for value in values if isinstance(value, View)), *self.outs]

    def __str__(self) -> str:
        def shown(value: Any) -> str:
            if isinstance(value, View):
                return f"{value.memory.name if value.memory else 'tensor'}{list(value.shape)}"
            return f"[{', '.join(map(shown, value))}]" if isinstance(value, list) else repr(value)

        given = (f"{name}={shown(value)}" for name, value in self.args.items() if value is not None)
        return f"{shown(self.outs)} = {self.name}({', '.join(given)})"


@dataclass
class Trace:
    """One run of some code. Its results are its writes to `outside`, the memory that is older than the trace."""

    num_envs: int
    operations: list[Operation] = field(default_factory=list)
    outside: Block = field(default_factory=Block)
    # What has to be done on the host after each launch, such as telling the solver of a write.
    effects: list[Callable[[], object]] = field(default_factory=list)
    # The operation behind each set of env indices, by where in the code it was made.
    selections: dict[Any, Operation] = field(default_factory=dict)
    # Whether it called one of torch's random functions.
    draws: bool = False

    def __str__(self) -> str:
        return "\n".join(map(str, self.operations))
