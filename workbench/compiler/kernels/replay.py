"""Puts torch's own kernels into a CUDA graph, for a trace that cannot be lowered, such as a network's."""

from __future__ import annotations

from typing import Any

import torch

from workbench.compiler.refusal import Refusal
from workbench.compiler.tracing.operations import Block, Trace, View
from workbench.runtime import activity


class Replay:
    """Runs the operations of a trace again, into the tensors that the trace made. No Python of the user's runs."""

    def __init__(self, trace: Trace, refusal: Refusal, device: str) -> None:
        self.refusal, self._trace, self._device = refusal, trace, device
        self._pool: Any = None
        # A constant is still in its tensor, unless something else is written there too.
        needed = [step for step in trace.operations if step.name != "constant" or len(step.outs[0].block.writes) > 1]
        if any(str(view.tensor.device) != device for step in needed for view in step.outs):
            raise refusal
        self._steps = [
            (step.func, {name: self._tensor(value) for name, value in step.args.items()}, self._tensor(step.outs))
            for step in needed
        ]

    def _tensor(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._tensor(item) for item in value]
        if not isinstance(value, View):
            return value
        width, layout = value.dtype.itemsize, value.layout
        offset = (layout.address - value.tensor.untyped_storage().data_ptr()) // width if value.tensor.numel() else 0
        tensor = value.tensor.detach().as_strided(layout.shape, [stride // width for stride in layout.strides], offset)
        return tensor.to(self._device)  # a constant may be on the host, from where a graph cannot copy

    def is_like(self, other: object) -> bool:
        return isinstance(other, Replay) and self._signature() == other._signature()

    def _signature(self) -> tuple[Any, ...]:
        """What it computes, without the addresses of the trace's own tensors."""
        blocks: dict[Block, int] = {}
        places = []
        for view in (view for operation in self._trace.operations for view in operation.views):
            start = 0 if view.memory else view.tensor.untyped_storage().data_ptr()
            places.append(
                (blocks.setdefault(view.block, len(blocks)), view.layout.address - start, view.layout.strides)
            )
        constants = [step["values"].tolist() for step in self._trace.operations if step.name == "constant"]
        return str(self._trace), places, repr(constants), self._trace.effects

    def _run(self) -> None:
        with torch.inference_mode():  # the only mode that may write to every kind of tensor
            for func, args, outs in self._steps:
                result = next(iter(args.values())) if func is None else func(**args)
                for out, value in zip(outs, result if isinstance(result, tuple | list) else [result], strict=True):
                    out.copy_(value)

    def launch(self) -> None:
        self._capture() if activity.current.capturing else self._run()
        for effect in self._trace.effects:
            effect()

    def _capture(self) -> None:
        # Temporary tensors come from a pool of this object's own, so nothing else is given their memory later.
        self._pool = self._pool or torch.cuda.MemPool()
        activity.current.capturing = False  # the guard refuses every torch operation
        try:
            with torch.cuda.use_mem_pool(self._pool, torch.device(self._device)):
                self._run()
        finally:
            activity.current.capturing = True
