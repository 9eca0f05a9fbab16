"""Writes operations into a trace, and keeps track of which memory each tensor is a view of."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from workbench.compiler.indices import Layout
from workbench.compiler.memory import Memory
from workbench.compiler.tracing import places
from workbench.compiler.tracing.operations import Block, Operation, Trace, View
from workbench.compiler.tracing.outside import memory_of, span_of
from workbench.runtime.buffers.registry import Registry


class TraceWriter:
    """The trace keeps every tensor alive, so no two of its own ever have one address."""

    def __init__(self, buffers: Registry) -> None:
        self.trace, self._buffers = Trace(buffers.num_envs), buffers
        self._blocks: dict[int, Block] = {}
        # The lasting memory that the trace has touched.
        self.memories: dict[tuple[int, int, torch.dtype], Memory] = {}
        self._literal = False

    @contextmanager
    def literal(self) -> Iterator[None]:
        """The numbers in the code inside never change, so they can be written into the kernel."""
        before, self._literal = self._literal, True
        try:
            yield
        finally:
            self._literal = before

    def after_launch(self, effect: Callable[[], object]) -> None:
        if effect not in self.trace.effects:
            self.trace.effects.append(effect)

    def is_constant(self, tensor: torch.Tensor) -> bool:
        """Whether it was made from Python's values alone, so that it may be read on the host."""
        return not tensor.numel() or ((block := self._block(tensor)) is not None and block.constant)

    def is_own(self, tensor: torch.Tensor) -> bool:
        return self._block(tensor) is not None

    def _block(self, tensor: torch.Tensor) -> Block | None:
        return self._blocks.get(tensor.untyped_storage().data_ptr()) if tensor.numel() else None

    def _view(self, value: Any, written: bool = False) -> Any:
        if isinstance(value, list | tuple):
            return [self._view(item) for item in value]
        if not isinstance(value, torch.Tensor):
            return value
        width, block, memory = value.element_size(), self._block(value), None
        layout = Layout(value.data_ptr(), tuple(value.shape), tuple(stride * width for stride in value.stride()))
        if block is None and value.numel():
            block, key = self.trace.outside, (span_of(value).start, span_of(value).stop, value.dtype)
            memory = self.memories[key] = self.memories.get(key) or memory_of(self._buffers, value, written)
        return View(value, layout, block or Block(), len(block.writes) if block else 0, memory)

    def _new(self, tensor: torch.Tensor, constant: bool = False) -> View:
        if tensor.numel():
            self._blocks.setdefault(tensor.untyped_storage().data_ptr(), Block(constant=constant))
        return self._view(tensor)

    def _record(self, name: str, func: Any, named: dict[str, Any], outs: list[torch.Tensor]) -> Operation:
        args = {key: self._view(value) for key, value in named.items()}
        return self._add(Operation(name, func, args, list(map(self._new, outs)), places.current_place(), self._literal))

    def _record_constant(self, tensors: list[torch.Tensor], literal: bool) -> None:
        for tensor in tensors:
            self._add(Operation("constant", None, {"values": tensor.clone()}, [self._new(tensor, True)], None, literal))

    def _add(self, operation: Operation) -> Operation:
        self.trace.operations.append(operation)
        for output, view in enumerate(operation.outs):
            view.block.writes.append((operation, output))
            view.block.constant &= operation.name == "constant"
        return operation
