"""Puts torch's own kernels into a CUDA graph, for a trace that cannot be lowered, such as a network's."""

from __future__ import annotations

from typing import Any

import torch

from workbench.compiler.refusal import Refusal
from workbench.compiler.tracing.operations import Operation, Trace, View
from workbench.runtime import activity


class Replay:
    """Runs the operations of a trace again, into the tensors that the trace made. No Python of the user's runs."""

    def __init__(self, trace: Trace, refusal: Refusal, device: str) -> None:
        self.refusal, self._trace, self._device = refusal, trace, device
        self._pool: Any = None
        self._steps = [
            (
                operation,
                {name: self._tensor(value) for name, value in operation.args.items()},
                self._tensor(operation.outs),
            )
            for operation in trace.operations
            if operation.name != "constant" or self._is_overwritten(operation)
        ]

    def _is_overwritten(self, constant: Operation) -> bool:
        return not constant.outs[0].block.constant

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
        operations = self._trace.operations
        views = [
            v for o in operations for arg in (*o.args.values(), *o.outs) for v in (arg if type(arg) is list else [arg])
        ]
        # A tensor of the trace's own is told by the operation that made it, and by where it starts in that one's.
        made = {
            id(view.block): (count, view.layout.address)
            for count, o in reversed(list(enumerate(operations)))
            for view in o.outs
        }
        places = [
            view.layout
            if view.memory
            else (made[id(view.block)][0], view.layout.address - made[id(view.block)][1], view.layout.strides)
            for view in views
            if isinstance(view, View) and view.tensor.numel()
        ]
        constants = [o["values"].cpu().numpy().tobytes() for o in operations if o.name == "constant"]
        return str(self._trace), places, constants, self._trace.effects

    def _run(self) -> None:
        with torch.inference_mode():  # the only mode that may write to every kind of tensor
            for operation, args, outs in self._steps:
                result = next(iter(args.values())) if operation.func is None else operation.func(**args)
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
