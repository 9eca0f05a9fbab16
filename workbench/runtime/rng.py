"""Counter-based random numbers, the same in torch and in Warp.

A number is a hash of (seed, purpose, env, draw count, index within the draw). Each env counts its
own draws for each purpose, so neither another env's reset nor another term shifts them.
"""

import math
import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import warp as wp

from workbench.runtime import activity
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.registry import Registry
from workbench.utils import checks

_MASK = 0xFFFFFFFF
_UNIT = 2.0**-24
# Ends the name of the buffer in which each env counts its draws from a stream.
_COUNTS = "/draws"


@wp.struct
class Random:
    """A stream of random numbers as a kernel argument."""

    seed: wp.array[int]
    count: wp.array[int]
    purpose: int


@wp.func
def mix_word(state: wp.uint32, word: int) -> wp.uint32:
    x = (state ^ wp.uint32(word)) + wp.uint32(0x3C6EF372)
    x = (x ^ (x >> wp.uint32(16))) * wp.uint32(0x21F0AAAD)
    x = (x ^ (x >> wp.uint32(15))) * wp.uint32(0x735A2D97)
    return x ^ (x >> wp.uint32(15))


@wp.func
def key_of(rng: Random, env: int, count: int) -> wp.uint32:
    return mix_word(mix_word(mix_word(wp.uint32(rng.seed[0]), rng.purpose), env), count)


@wp.func
def peek(rng: Random, env: int) -> wp.uint32:
    """The key of the env's next draw, without using it up."""
    return key_of(rng, env, rng.count[env])


@wp.func
def draw(rng: Random, env: int) -> wp.uint32:
    """Use up one draw of `env` and return its key. Call it from one thread per env."""
    key = peek(rng, env)
    rng.count[env] = rng.count[env] + 1
    return key


@wp.func
def uniform(key: wp.uint32, index: int, low: float, high: float) -> float:
    """Number `index` of a draw, uniform in [low, high)."""
    return low + (high - low) * (float(mix_word(key, index) >> wp.uint32(8)) * _UNIT)


@wp.func
def normal(key: wp.uint32, index: int, mean: float, std: float) -> float:
    """Number `index` of a draw, normally distributed. Independent of the draw's uniform numbers."""
    radius = wp.sqrt(-2.0 * wp.log(1.0 - uniform(key, -1 - 2 * index, 0.0, 1.0)))
    return mean + std * radius * wp.cos(uniform(key, -2 - 2 * index, 0.0, wp.static(2.0 * math.pi)))


@wp.kernel
def _fill_uniform(rng: Random, low: float, high: float, out: wp.array2d[float]) -> None:
    env = wp.tid()
    key = draw(rng, env)
    for index in range(out.shape[1]):
        out[env, index] = uniform(key, index, low, high)


def _mix_torch(state: torch.Tensor, word: torch.Tensor | int) -> torch.Tensor:
    trace = activity.current.trace
    return _mixed(state, word) if trace is None else trace.primitive("mix", _mixed, state, word)


def _mixed(state: torch.Tensor, word: torch.Tensor | int) -> torch.Tensor:
    x = ((state ^ word) + 0x3C6EF372) & _MASK
    x = ((x ^ (x >> 16)) * 0x21F0AAAD) & _MASK
    x = ((x ^ (x >> 15)) * 0x735A2D97) & _MASK
    return x ^ (x >> 15)


class Draw:
    """One draw for some envs, in torch. Number `index` equals the Warp functions' for the same key."""

    def __init__(self, keys: torch.Tensor) -> None:
        self._keys = keys.unsqueeze(1)

    def _unit(self, index: torch.Tensor) -> torch.Tensor:
        with activity.literal():
            return (_mix_torch(self._keys, index) >> 8).float() * _UNIT

    def _indices(self, count: int, start: int) -> torch.Tensor:
        return torch.arange(start, start + count, device=self._keys.device)

    def uniform(self, count: int, low: Any = 0.0, high: Any = 1.0, *, start: int = 0) -> torch.Tensor:
        """Numbers `start` to `start + count` of the draw, shaped (envs, count)."""
        return low + (high - low) * self._unit(self._indices(count, start))

    def normal(self, count: int, mean: Any = 0.0, std: Any = 1.0, *, start: int = 0) -> torch.Tensor:
        """Normal numbers in the same shape, independent of the uniform ones."""
        index = self._indices(count, start)
        with activity.literal():
            radius = torch.sqrt(-2.0 * torch.log(1.0 - self._unit(-1 - 2 * index)))
            turn = torch.cos(2.0 * math.pi * self._unit(-2 - 2 * index))
        return mean + std * radius * turn


class RandomStream:
    """The random numbers of one purpose: `draw` in torch, or `.warp` as a kernel's `Random` argument."""

    def __init__(self, seed: Buffer, count: Buffer) -> None:
        self._seed, self.count = seed, count
        self._purpose = zlib.crc32(count.name.encode()) >> 1
        self.warp = Random()
        self.warp.seed, self.warp.count, self.warp.purpose = seed.array, count.array, self._purpose

    def peek(self, env_ids: Any = None, *, shared: bool = False) -> Draw:
        """The envs' next draw, without using it up. If `shared`, all get env 0's numbers."""
        counts = self.count.torch
        ids = torch.arange(len(counts), device=counts.device)[slice(None) if env_ids is None else env_ids]
        key = _mix_torch(self._seed.torch.long(), self._purpose)
        return Draw(_mix_torch(_mix_torch(key, 0 if shared else ids), counts[ids].long()))

    def draw(self, env_ids: Any = None) -> Draw:
        """Use up one draw of each of `env_ids` (all envs if None)."""
        result = self.peek(env_ids)
        self.count.torch[slice(None) if env_ids is None else env_ids] += 1
        return result

    def fill_uniform(self, out: wp.array, low: float, high: float) -> None:
        """One draw of every env into the rows of `out`, in a single launch."""
        wp.launch(_fill_uniform, out.shape[0], [self.warp, low, high, out], device=out.device)


class RandomSource:
    """An env's seed and its streams."""

    def __init__(self, buffers: Registry, num_envs: int, seed: int) -> None:
        self._buffers, self._num_envs = buffers, num_envs
        self._seed = buffers.allocate("random/seed", 1, int, role="parameter", shared=True)
        self._streams: dict[str, RandomStream] = {}
        self.reseed(seed)

    def stream(self, purpose: str | None = None) -> RandomStream:
        """The stream named `purpose`, made on first use; by default the calling term's own. Snapshots cover it."""
        purpose = purpose or activity.current.stream_name or "random/default"
        count = self._buffers.allocate(f"{purpose}{_COUNTS}", self._num_envs, int)
        if purpose not in self._streams or self._streams[purpose].count is not count:
            self._streams[purpose] = RandomStream(self._seed, count)
        return self._streams[purpose]

    def reseed(self, seed: int) -> None:
        """Start every stream again from `seed`."""
        seed = checks.integer("seed", seed, at_most=2**64 - 1)
        self._seed.assign(zlib.crc32(str(seed).encode()) >> 1)
        for stream in self._streams.values():
            stream.count.assign(0)
        # A snapshot from another env may have brought the counts of streams that this one has not asked for yet.
        for name, buffer in self._buffers.entries.items():
            purpose = name.removesuffix(_COUNTS)
            if purpose != name and purpose not in self._streams and buffer.tensor.dtype == torch.int32:
                buffer.assign(0)


@contextmanager
def host_draws_undone() -> Iterator[None]:
    """Put back the generators of Python and NumPy, from which a term that stays in torch may draw."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
