"""Gives torch's random functions the numbers of a term's own stream, which a kernel can draw too."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from workbench.compiler.tracing.aten import DispatchMode, schema_of
from workbench.runtime.rng import Draw, RandomSource, RandomStream

# A uniform number has this many possible values.
_RESOLUTION = 2**24


def _uniform(draw: Draw, shape: tuple[int, ...]) -> torch.Tensor:
    return draw.uniform(math.prod(shape[1:])).reshape(shape)


def _normal(draw: Draw, shape: tuple[int, ...]) -> torch.Tensor:
    return draw.normal(math.prod(shape[1:])).reshape(shape)


def _bounds(args: dict[str, Any]) -> tuple[Any, Any]:
    return args.get("low", args.get("from", 0)), args.get("high", args.get("to"))


def _integers(draw: Draw, shape: tuple[int, ...], args: dict[str, Any]) -> torch.Tensor:
    low, high = _bounds(args)
    return (_uniform(draw, shape).double() * (high - low)).long() + low


_SAMPLERS: dict[str, Callable[[Draw, tuple[int, ...], dict[str, Any]], torch.Tensor]] = {
    "rand": lambda draw, shape, _: _uniform(draw, shape),
    "randn": lambda draw, shape, _: _normal(draw, shape),
    "uniform": lambda draw, shape, args: args["from"] + (args["to"] - args["from"]) * _uniform(draw, shape),
    "normal": lambda draw, shape, args: args["mean"] + args["std"] * _normal(draw, shape),
    "bernoulli": lambda draw, shape, args: _uniform(draw, shape) < args.get("p", args["self"]),
    "randint": _integers,
    "random": _integers,
}


def drawn(
    stream: Callable[[], RandomStream], rows: int, env_ids: torch.Tensor | None, func: Any, args: dict[str, Any]
) -> Any:
    """The result of a random operation with a row for each of `env_ids`, or for all envs. None for any other."""
    schema = schema_of(func)
    sampler = _SAMPLERS.get(schema.name.removesuffix("_like").removesuffix("_"))
    like = [value for name, value in args.items() if name != "out" and isinstance(value, torch.Tensor)]
    shape = tuple(args.get("size") or (torch.broadcast_tensors(*like)[0].shape if like else ()))
    if sampler is None or args.get("generator") is not None or shape[:1] != (rows,) or "out" in args:
        return None
    low, high = _bounds(args)
    if sampler is _integers and not (isinstance(high, int) and 0 < high - low <= _RESOLUTION):
        return None
    usual = like[0].dtype if like else torch.int64 if sampler is _integers else torch.get_default_dtype()
    dtype = args["dtype"] if isinstance(args.get("dtype"), torch.dtype) else usual
    values = sampler(stream().draw(env_ids), shape, args)
    device = like[0].device if like else args.get("device") or "cpu"
    return args["self"].copy_(values) if schema.written else values.to(device=device, dtype=dtype)


class OwnDraws(DispatchMode):
    """For running a compiled term in torch, with the same random numbers."""

    def __init__(self, random: RandomSource, stream: str, num_envs: int, env_ids: torch.Tensor | None) -> None:
        super().__init__()
        self._source = partial(random.stream, stream), num_envs if env_ids is None else len(env_ids), env_ids

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        schema, kwargs = schema_of(func), kwargs or {}
        is_random = torch.Tag.nondeterministic_seeded in schema.tags
        result = drawn(*self._source, func, schema.named(args, kwargs)) if is_random else None
        return func(*args, **kwargs) if result is None else result
