"""What a traced call changed in Python. `self.previous = x.clone()` can be compiled, as a write to the old tensor."""

from typing import Any

import torch

from workbench.compiler.python_state.guards import ABSENT, Contents, Guard
from workbench.compiler.refusal import Refusal
from workbench.compiler.tracing.outside import span_of
from workbench.compiler.tracing.tracer import Tracer

# Marks a tensor that was made here, so that nothing else is a view of it.
_PRIVATE = "_workbench_private"


class TraceAgain(BaseException):
    """An attribute was given a tensor of its own, which the trace has not seen."""


def _is_rebinding(old: Any, new: Any) -> bool:
    tensors = isinstance(old, torch.Tensor) and isinstance(new, torch.Tensor)
    return tensors and (old.shape, old.dtype, old.device) == (new.shape, new.dtype, new.device)


def _refuse_change(guard: Guard) -> Refusal:
    may_be_set_up = guard.value is ABSENT or isinstance(guard.value, bool | None | torch.Tensor | dict)
    return Refusal(
        f"changes {guard.label}, which lives in Python",
        "Keep what changes in a tensor with a row per env, made in the `__init__` of a class term.",
        guard.place,
        provisional=may_be_set_up or (isinstance(guard, Contents) and isinstance(guard.value, int)),
    )


def write_back(tracer: Tracer, changes: list[tuple[Guard, Any]]) -> None:
    """Add a write to the trace for each attribute that was bound to a new tensor. Any other change is refused."""
    if refusals := [_refuse_change(guard) for guard, new in changes if not _is_rebinding(guard.value, new)]:
        raise min(refusals, key=lambda refusal: refusal.provisional)
    olds = {span_of(guard.value).start for guard, _ in changes}
    news = [span_of(new).start for _, new in changes]
    for (guard, new), start in zip(changes, news, strict=True):
        if news.count(start) > 1 or not (tracer.is_own(new) or start in olds):
            raise Refusal(
                f"makes {guard.label} a view of another tensor, which goes on changing",
                "Assign a clone().",
                guard.place,
                provisional=True,
            )
    if shared := [guard for guard, _ in changes if not getattr(guard.value, _PRIVATE, False)]:
        for guard in shared:
            if tracer.is_registered(guard.value):
                raise Refusal(f"replaces {guard.label}, a view of a buffer", "Start from a clone().", guard.place, True)
        with tracer.paused(), torch.inference_mode(False):
            for guard in shared:
                own = guard.value.detach().clone(memory_format=torch.contiguous_format)
                setattr(own, _PRIVATE, True)
                guard.set(own)
        raise TraceAgain
    for (guard, _), value in zip(changes, [new.clone() for _, new in changes], strict=True):
        guard.value.copy_(value)
