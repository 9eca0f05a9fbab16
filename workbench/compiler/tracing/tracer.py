"""The tracer. Each operation really runs, so that torch itself works out shapes, types and strides.

Only writes to memory that is older than the trace are left out, so a trace changes nothing.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

import torch

from workbench.compiler.refusal import Refusal
from workbench.compiler.tracing import draws, places
from workbench.compiler.tracing.aten import DispatchMode, Schema, schema_of
from workbench.compiler.tracing.host_reads import HostReads
from workbench.compiler.tracing.operations import Operation
from workbench.compiler.tracing.outside import span_of
from workbench.compiler.tracing.writer import TraceWriter
from workbench.runtime import activity
from workbench.runtime.buffers.registry import Registry
from workbench.runtime.rng import RandomSource

aten = torch.ops.aten
# The key of the selection that a term is given as `env_ids`.
GIVEN = "env_ids"

# The results of these hold no number that an edit could change.
_LITERAL: tuple[str, ...] = ("zeros", "ones", "eye", "empty", "empty_strided", "zeros_like", "ones_like", "empty_like")
_LITERAL += ("new_zeros", "new_ones", "new_empty", "new_empty_strided")
# These take only a shape and a type from their first tensor, and none of its values.
_SHAPED_LIKE = (*_LITERAL, "full_like", "new_full", "fill")
_NOT_COMPOSITE: set[Any] = set()


def _tensors(value: Any) -> list[torch.Tensor]:
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in _tensors(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def _is_mask(index: torch.Tensor | None) -> bool:
    return index is not None and index.dtype == torch.bool


class Tracer(TraceWriter, DispatchMode):
    """A set of env indices has as many entries as its data says, so a trace has to pick a number.

    `sizes` gives that number by the set's key. Any other set has one entry, or with `all_selected` all that it can.
    """

    def __init__(self, buffers: Registry, random: RandomSource, sizes: Mapping[Any, int], all_selected: bool) -> None:
        TraceWriter.__init__(self, buffers)
        DispatchMode.__init__(self)
        self._random, self._all_selected, self._sizes = random, all_selected, sizes
        self._selections_at: Counter[Any] = Counter()
        self._env_ids: torch.Tensor | None = None
        self._paused = False
        self._refusal: Refusal | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.callback(setattr, activity.current, "trace", activity.current.trace)
            activity.current.trace = self
            for mode in (torch.no_grad(), HostReads(self._read_on_host), self):
                stack.enter_context(mode)
            stack.enter_context(torch.jit.optimized_execution(False))  # fused operations would go past the dispatcher
            try:
                yield
            except Exception:
                if self._refusal is None:  # TorchScript turns any exception into one of its own
                    raise
        if self._refusal is not None:
            raise self._refusal

    # What the layers below call, through `activity.current.trace`.

    def refuse(self, reason: str, advice: str = "") -> NoReturn:
        self._refusal = Refusal(reason, advice, places.current_place())
        raise self._refusal

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Operations inside really run, and are not written down."""
        before, self._paused = self._paused, True
        try:
            yield
        finally:
            self._paused = before

    def primitive(self, name: str, func: Callable[..., torch.Tensor], own: torch.Tensor, other: Any) -> torch.Tensor:
        """Write `func` down as one operation, for which there is a rule called `name`."""
        with self.paused():
            result = func(own, other)
            self._record(
                name, lambda **args: func(args["self"], args["other"]), {"self": own, "other": other}, [result]
            )
        return result

    def averaged(self, mean: Any) -> torch.Tensor | None:
        """If `mean` is the mean of all of a tensor, a copy of that tensor as it was then."""
        block = self._block(mean) if isinstance(mean, torch.Tensor) and mean.numel() == 1 else None
        source = block.writes[-1][0] if block is not None else None
        if source is None or source.name != "mean" or not source["self"].shape:
            return None
        with self.paused():
            copy = mean.new_zeros(source["self"].shape)
            self._record("clone", aten.clone.default, {"self": source["self"]}, [copy])
        return copy

    def given_envs(self, mask: torch.Tensor) -> torch.Tensor:
        """The `env_ids` for a term that runs for some envs."""
        with self.paused():
            self._env_ids = self._select(mask, GIVEN)
        return self._env_ids

    # Operations.

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if self._paused:
            return func(*args, **(kwargs or {}))
        watcher = sys.gettrace()
        sys.settrace(None)
        try:
            return self._dispatch(func, args, kwargs or {})
        except Refusal as refusal:
            refusal.place = refusal.place or places.current_place()
            self._refusal = refusal
            raise
        finally:
            sys.settrace(watcher)

    def _dispatch(self, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if func not in _NOT_COMPOSITE:
            with self:
                if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                    return result
            _NOT_COMPOSITE.add(func)
        schema = schema_of(func)
        named = schema.named(args, kwargs)
        if torch.Tag.nondeterministic_seeded in schema.tags:
            return self._draw(func, named)
        if schema.written:
            return self._in_place(func, schema, args, kwargs)
        if schema.name == "lift_fresh":
            if not places.inside("warp", "to_torch"):
                self._record_constant([args[0]], self._literal)
            return args[0]
        inputs = _tensors(list(named.values()))
        from_python = all(map(self.is_constant, inputs[1:] if schema.name in _SHAPED_LIKE else inputs))
        if not from_python and (result := self._with_mask(schema, named)) is not NotImplemented:
            return result
        result = func(*args, **kwargs)
        outs, sources = _tensors(result), {span_of(tensor).start for tensor in inputs}
        if outs and all(span_of(out).start in sources for out in outs):
            if outs[0].dtype != inputs[0].dtype:
                self.refuse("views a tensor as another type", "Convert it with .to().")
        elif from_python:
            literal = self._literal or schema.name in _LITERAL
            self._record_constant([out.zero_() for out in outs] if "empty" in schema.name else outs, literal)
        elif not outs or any(str(out.device) != str(self._buffers.device) for out in outs):
            self._read_on_host(next(tensor for tensor in inputs if not self.is_constant(tensor)), schema.name)
        else:
            self._record(schema.name, func, named, outs)
        return result

    def _read_on_host(self, tensor: torch.Tensor, how: str) -> None:
        if self._paused:
            return
        if how == "__set__":
            self.refuse("assigns to an attribute of a tensor", "Write into the tensor with copy_.")
        if not self.is_constant(tensor):
            self.refuse(
                "takes a tensor's value into Python, as `if`, item(), float() or a list of tensors do",
                "Keep it on the device: choose with torch.where, and join with torch.stack.",
            )

    def _draw(self, func: Any, named: dict[str, Any]) -> Any:
        rows = self.trace.num_envs if self._env_ids is None else len(self._env_ids)
        with self:
            plain = self.trace.selections.keys() <= {GIVEN}
            result = draws.drawn(self._random.stream, rows, self._env_ids, func, named) if plain else None
        if result is None:
            self.refuse(
                f"draws from torch's generator with '{schema_of(func).name}'",
                "Draw a row for each env that the term runs for, before any indexing with a mask, "
                "with torch.rand, randn or randint.",
            )
        self.trace.draws = True
        return result

    def _in_place(self, func: Any, schema: Schema, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if torch.Tag.inplace_view in schema.tags:
            if not self.is_own(args[0]) or schema.name.startswith(("set_", "resize")):
                self.refuse(f"reshapes a lasting tensor in place, with '{schema.name}'", "Leave out the underscore.")
            return func(*args, **kwargs)
        targets = _tensors([schema.named(args, kwargs)[name] for name in schema.written])
        with self:
            if schema.name in ("copy_", "fill_") and isinstance(args[1], torch.Tensor):
                values = [args[1]]
            elif schema.name == "zero_":
                values = [torch.zeros_like(args[0])]
            elif schema.written == ("self",) and (plain := schema.without_writing()) is not None:
                values = [plain(*args, **kwargs)]
            elif set(schema.written) <= kwargs.keys():
                given = {name: value for name, value in kwargs.items() if name not in schema.written}
                values = _tensors(func.overloadpacket(*args, **given))
            else:
                self.refuse(f"changes tensors with '{schema.name}'", "Use an operation that returns its result.")
        for target, value in zip(targets, values, strict=True):
            if schema.name != "copy_" and value.ndim and value.shape != target.shape:
                raise RuntimeError(f"'{schema.name}' gives shape {tuple(value.shape)}, not {tuple(target.shape)}.")
            self._copy(target, value)
        return targets[0] if len(targets) == 1 else tuple(targets)

    def _copy(self, target: torch.Tensor, value: torch.Tensor) -> None:
        if not target.numel():
            return
        block = self._block(target)
        if block is None:
            target.new_empty(target.shape).copy_(value)  # raises if the shapes do not fit
        else:
            target.copy_(value)
        if block is not None and block.constant and self.is_constant(value):
            self._record_constant([target], self._literal)
            return
        source, out = self._view(value), self._view(target, written=True)
        self._add(Operation("copy", None, {"src": source}, [out], places.current_place(), self._literal))

    def _with_mask(self, schema: Schema, named: dict[str, Any]) -> Any:
        """The result of an operation whose shape depends on data, or NotImplemented for any other."""
        indices = list(named["indices"]) if schema.name in ("index", "index_put") else []
        if any(index is not None and index.dtype == torch.uint8 for index in indices):
            self.refuse("indexes with uint8, which torch takes for a mask", "Convert it with .bool() or .long().")
        masks = [index for index in indices if _is_mask(index)]
        if schema.name == "nonzero":
            return self._select(named["self"]).unsqueeze(1)
        if not masks:
            if torch.Tag.dynamic_output_shape in schema.tags and not indices:
                self.refuse(f"uses '{schema.name}', whose shape depends on data", "Choose with torch.where.")
            return NotImplemented
        own, values = named["self"], named.get("values")
        with self:
            alone = sum(index is not None for index in indices) == 1 and not named.get("accumulate")
            if values is not None and not values.ndim and alone and (self.is_constant(values) or masks[0].ndim > 1):
                trailing = own.ndim - (len(indices) - 1) - masks[0].ndim
                return torch.where(masks[0][(..., *[None] * trailing)], values.to(own.device), own)
            named["indices"] = [
                part for index in indices for part in (index.nonzero().unbind(1) if _is_mask(index) else [index])
            ]
            return getattr(aten, schema.name)(*named.values())

    def _select(self, mask: torch.Tensor, key: Any = None) -> torch.Tensor:
        if mask.ndim != 1 or len(mask) not in (1, self.trace.num_envs):
            self.refuse("indexes with a mask that is not one flag per env", "Choose with torch.where.")
        if key is None:
            place = places.current_place()
            self._selections_at[place] += 1
            key = place, self._selections_at[place]
        ids = torch.arange(self._sizes.get(key, len(mask) if self._all_selected else 1), device=mask.device)
        self.trace.selections[key] = self._record("select envs", None, {"self": mask}, [ids])
        return ids
