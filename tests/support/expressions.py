"""Random torch programs over what the compiler supports, and running a function both ways."""

import math
import random

import torch
import torch.nn.functional as F
import warp as wp

from workbench.compiler.compiled import Compiled
from workbench.compiler.translation import Source
from workbench.runtime.buffers.registry import Registry
from workbench.runtime.rng import RandomSource

FLOATS = (torch.float32, torch.float64)
INTEGERS = (torch.int32, torch.int64, torch.uint8, torch.int8, torch.int16)


def compiled(run, num_envs, device, watched=()):
    buffers = Registry(wp.get_device(device), num_envs)
    return Compiled(buffers, RandomSource(buffers, num_envs, 0), "test", "test/", Source(run, False, watched))


def launch(code):
    """Run the kernel, which has to exist."""
    if code.buffers.device.is_cuda:
        torch.cuda.synchronize()
    assert code.launch(None), code.outcome
    wp.synchronize()


def both_ways(function, inputs, device):
    """The lists of tensors that `function` returns in torch, and compiled."""
    expected = function(*inputs)
    outs = [torch.zeros_like(value, memory_format=torch.contiguous_format) for value in expected]

    def run():
        for out, value in zip(outs, function(*inputs), strict=True):
            out.copy_(value)

    launch(compiled(run, len(inputs[0]), device, watched=(run,)))
    return expected, outs


def values(generator, shape, dtype, device):
    """Small multiples of a quarter, whose sums and products are exact, with some NaNs and infinities among them."""
    whole = torch.randint(-12, 13, shape, generator=generator)
    if dtype == torch.bool:
        return (whole > 0).to(device)
    if dtype not in FLOATS:
        return (whole.abs() if dtype == torch.uint8 else whole).to(device, dtype)
    special = torch.tensor([math.nan, math.inf, -math.inf, -0.0])[torch.randint(4, shape, generator=generator)]
    return torch.where(torch.rand(shape, generator=generator) < 0.08, special, whole / 4).to(device, dtype)


def _nonzero(x):
    """Torch raises on dividing an integer by 0."""
    return x if x.is_floating_point() else torch.where(x == 0, 3, x)


def _stored(x, index, value):
    x = x.clone()
    x[index] = value
    return x


def _columns(x):
    return x.nan_to_num(0, 0, 0).long() % x.shape[-1]


def _envs(x):
    return torch.arange(len(x), device=x.device)


def _first(x):
    return x.reshape(len(x), -1)[:, 0]


# Each takes two tensors that broadcast, an axis of the first that is not the envs', and a number.
# The results of these do not depend on rounding, so any operation may go on from them.
EXACT = {
    "add": lambda x, y, d, c: x + y,
    "sub": lambda x, y, d, c: torch.sub(x, y, alpha=2),
    "rsub": lambda x, y, d, c: c - x,
    "mul": lambda x, y, d, c: x * y,
    "scale": lambda x, y, d, c: x * c,
    "neg": lambda x, y, d, c: -x,
    "abs": lambda x, y, d, c: x.abs(),
    "sign": lambda x, y, d, c: x.sign(),
    "square": lambda x, y, d, c: x**2,
    "floor_divide": lambda x, y, d, c: x // _nonzero(y),
    "floor_divide by a number": lambda x, y, d, c: x // c,
    "trunc_divide": lambda x, y, d, c: torch.div(x, _nonzero(y), rounding_mode="trunc"),
    "remainder": lambda x, y, d, c: x % _nonzero(y),
    "fmod": lambda x, y, d, c: torch.fmod(x, _nonzero(y)),
    "floor": lambda x, y, d, c: x.floor() + x.ceil(),
    "round": lambda x, y, d, c: x.round() - x.trunc(),
    "frac": lambda x, y, d, c: x.frac(),
    "maximum": lambda x, y, d, c: torch.maximum(x, y),
    "minimum": lambda x, y, d, c: torch.min(x, y),
    "fmax": lambda x, y, d, c: torch.fmax(x, y) - torch.fmin(x, y),
    "clamp": lambda x, y, d, c: x.clamp(-1, c),
    "clamp by a tensor": lambda x, y, d, c: x.clamp(min=y),
    "relu": lambda x, y, d, c: x.relu(),
    "nan_to_num": lambda x, y, d, c: x.nan_to_num(c, 5.0, -5.0),
    "less": lambda x, y, d, c: x < y,
    "at least": lambda x, y, d, c: x >= c,
    "equal": lambda x, y, d, c: (x == y) | (x != c),
    "isclose": lambda x, y, d, c: torch.isclose(x, y.to(x.dtype)),
    "isfinite": lambda x, y, d, c: x.isfinite() ^ y.isnan() ^ x.isinf(),
    "logic": lambda x, y, d, c: torch.logical_and(x, y) ^ torch.logical_or(x, y.logical_not()),
    "bits": lambda x, y, d, c: (x & y) | (~x ^ y),
    "shifts": lambda x, y, d, c: (x << 2) >> (y & 3),
    "where": lambda x, y, d, c: torch.where(x > y, x, c),
    "masked_fill": lambda x, y, d, c: x.masked_fill(x > 0, 2),
    "to float": lambda x, y, d, c: x.float(),
    "to double": lambda x, y, d, c: x.double(),
    "to int": lambda x, y, d, c: x.nan_to_num(0, 9, -9).clamp(-99, 99).int(),
    "to bool": lambda x, y, d, c: x.bool(),
    "sum": lambda x, y, d, c: x.sum(d),
    "sum of all": lambda x, y, d, c: x.sum(list(range(1, x.ndim)) or d, keepdim=True),
    "prod": lambda x, y, d, c: x.sign().prod(d),
    "amax": lambda x, y, d, c: x.amax(d, keepdim=True) - x.amin(d, keepdim=True),
    "max": lambda x, y, d, c: x.max(d).values,
    "argmax": lambda x, y, d, c: x.argmax(d) * 10 + x.min(d).indices,
    "any": lambda x, y, d, c: x.any(d).bool() ^ x.all(d).bool(),
    "count_nonzero": lambda x, y, d, c: x.count_nonzero(d),
    "cumsum": lambda x, y, d, c: x.cumsum(d),
    "sort": lambda x, y, d, c: x.sort(d, descending=c > 1).values,
    "argsort": lambda x, y, d, c: x.argsort(dim=d, stable=True),
    "topk": lambda x, y, d, c: x.topk(2, d, largest=c > 1).values,
    "median": lambda x, y, d, c: x.median(d).values,
    "slice": lambda x, y, d, c: x[:, 1::2],
    "select": lambda x, y, d, c: x.select(d, -1),
    "unsqueeze": lambda x, y, d, c: x[:, None].expand(-1, 2, *x.shape[1:]),
    "transpose": lambda x, y, d, c: x.transpose(1, d),
    "flatten": lambda x, y, d, c: x.transpose(1, d).flatten(1),
    "merge the env axis": lambda x, y, d, c: (x.reshape(-1, 1) + 1).view(x.shape),
    "move the env axis": lambda x, y, d, c: x.transpose(0, d).contiguous().flip(0).transpose(0, d),
    "split": lambda x, y, d, c: x.split(2, d)[-1],
    "unfold": lambda x, y, d, c: x.unfold(d, 2, 1).sum(-1),
    "diff": lambda x, y, d, c: x.diff(dim=d),
    "cat": lambda x, y, d, c: torch.cat([x, y.expand_as(x)], d),
    "stack": lambda x, y, d, c: torch.stack([x, y.expand_as(x)]).sum(0),
    "roll": lambda x, y, d, c: x.roll(1, d),
    "repeat": lambda x, y, d, c: x.repeat(*(2 if axis == d else 1 for axis in range(x.ndim))),
    "repeat_interleave": lambda x, y, d, c: x.repeat_interleave(2, 0).view(len(x), -1),
    "pad": lambda x, y, d, c: F.pad(x[:, :], (1, 2), value=1),
    "list of indices": lambda x, y, d, c: x[:, [-1, 0, 0]],
    "index_select": lambda x, y, d, c: x.index_select(d, torch.tensor([0, 0], device=x.device)),
    "gather": lambda x, y, d, c: x[:, :].gather(-1, _columns(x)),
    "a column for each env": lambda x, y, d, c: x[_envs(x), _first(y).nan_to_num(0, 0, 0).long() % 2 - 1],
    "table": lambda x, y, d, c: torch.tensor([0.5, -1, 2], device=x.device)[x.nan_to_num(0, 0, 0).long() % 3],
    "env index": lambda x, y, d, c: _first(x) + _envs(x) % 3,
    "store a slice": lambda x, y, d, c: _stored(x, (slice(None), slice(1)), x[:, -1:]),
    "store a list": lambda x, y, d, c: _stored(x, (slice(None), [0, -1]), 1),
    "store under a mask": lambda x, y, d, c: _stored(x, x > 0, 1),
    "store rows": lambda x, y, d, c: _stored(x, _first(y) > 0, (x * x)[_first(y) > 0]),
    "store at nonzero": lambda x, y, d, c: _stored(x, (_first(y).nonzero().flatten(), 0), 1),
    "store for each env": lambda x, y, d, c: _stored(x, (_envs(x), _first(y).nan_to_num(0, 0, 0).long() % 2 - 1), 1),
    "in place": lambda x, y, d, c: x.clone().mul_(2).add_(x)[:, :1].zero_().add(x),
    "scatter": lambda x, y, d, c: x[:, :].scatter_add(-1, _columns(x), x),
    "bucketize": lambda x, y, d, c: torch.bucketize(x.contiguous(), torch.tensor([-1, 0, 0.5], device=x.device)),
}
_FUNCTIONS = """sqrt rsqrt reciprocal exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh
atanh erf sigmoid deg2rad"""
ROUNDED = {
    **{name: lambda x, y, d, c, name=name: getattr(torch, name)(x) for name in _FUNCTIONS.split()},
    **{
        name: lambda x, y, d, c, name=name: getattr(F, name)(x.nan_to_num(math.nan, 9, -9))
        for name in ["elu", "silu", "softplus", "gelu", "leaky_relu", "hardtanh"]
    },
    "divide": lambda x, y, d, c: x / y,
    "divide by a number": lambda x, y, d, c: x / c,
    "atan2": lambda x, y, d, c: torch.atan2(x + 0.125, y),
    "hypot": lambda x, y, d, c: torch.hypot(x, y),
    "pow": lambda x, y, d, c: x.float().abs() ** y,
    "pow by a number": lambda x, y, d, c: x.float() ** c,
    "lerp": lambda x, y, d, c: torch.lerp(x.nan_to_num(0, 0, 0), y.to(x.dtype).nan_to_num(0, 0, 0), c),
    "addcmul": lambda x, y, d, c: torch.addcmul(x, x, y, value=c),
    "mean": lambda x, y, d, c: x.mean(d),
    "std": lambda x, y, d, c: torch.cat([x, x + 1], d).std(d),
    "norm": lambda x, y, d, c: x.norm(dim=d),
    "other norms": lambda x, y, d, c: torch.linalg.norm(x, 1, d) + x.norm(3, d) + x.norm(math.inf, d),
    "normalize": lambda x, y, d, c: F.normalize(x, dim=d),
    "softmax": lambda x, y, d, c: x.softmax(d),
    "logsumexp": lambda x, y, d, c: x.logsumexp(d),
    "cross": lambda x, y, d, c: torch.cross(x[:, :3], x[:, -3:].flip(1), dim=1),
    "matmul": lambda x, y, d, c: x[:, :].float() @ torch.linspace(1, 2, 2 * x.shape[-1], device=x.device).view(-1, 2),
    "bmm": lambda x, y, d, c: torch.bmm(x.flatten(1)[:, None].float(), x.flatten(1)[:, :, None].float()),
    "einsum": lambda x, y, d, c: torch.einsum("nij,nkj->nik", x.float(), x.float()),
}


def random_program(seed, num_envs, joints, device, length=40):
    """Inputs, a function of them that returns every value on its way, and the name of each one's operation."""
    choose, generator = random.Random(seed), torch.Generator().manual_seed(seed)
    shapes = [(num_envs,), (num_envs, 1), (num_envs, joints), (num_envs, joints), (num_envs, joints, 3)]
    dtypes = [torch.float32] * 3 + [torch.float64, torch.bool, torch.int64, choose.choice(INTEGERS)]
    inputs = [values(generator, choose.choice(shapes), dtype, device) for dtype in dtypes * 2]
    pool, steps, names = list(inputs), [], []
    while len(steps) < length:
        name = choose.choice([*EXACT, *ROUNDED])
        for _ in range(20):
            first = choose.randrange(len(pool))
            x = pool[first]
            second = choose.choice(
                [k for k, y in enumerate(pool) if y.shape == x.shape or y.shape == (*x.shape[:-1], 1)]
            )
            axis, number = choose.randrange(1, max(x.ndim, 2)), choose.choice([2, 3, -2, 0.5, 1.5])
            try:
                result = (EXACT | ROUNDED)[name](x, pool[second], axis, number)
            except (RuntimeError, IndexError, TypeError, ValueError, NotImplementedError):
                continue  # not for this type or shape
            if 0 < result.numel() <= 40 * num_envs and result.shape[:1] == (num_envs,):
                small = result.double().nan_to_num(0, 0, 0)
                kept = name in EXACT and bool(small.abs().max() < 64 and (small * 64 == (small * 64).round()).all())
                steps.append((name, first, second, axis, number, kept))
                pool += [result] * kept
                names.append(name)
                break

    def function(*given):
        known, results = list(given), []
        for name, first, second, axis, number, kept in steps:
            results.append((EXACT | ROUNDED)[name](known[first], known[second], axis, number))
            known += results[-1:] * kept
        return results

    return inputs, function, names
