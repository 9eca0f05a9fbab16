"""The simulation's buffers as they are now. Looking refreshes no cache."""

from dataclasses import dataclass

import numpy as np
import torch

from workbench.envs.base import Env
from workbench.runtime import checks
from workbench.sim.tiers import DerivedBuffer, true_values


@dataclass(frozen=True)
class Reading:
    """One env's row of a buffer. `cache` is 'fresh', 'stale' or 'never read' for Tier 2, else empty."""

    name: str
    tier: int
    shape: tuple[int, ...]
    frame: str
    unit: str
    labels: tuple[str, ...]
    values: np.ndarray
    cache: str = ""
    cached: np.ndarray | None = None
    inputs: tuple[str, ...] = ()


class Inspector:
    def __init__(self, env: Env) -> None:
        self._env = env
        self._labels: dict[str, tuple[str, ...]] = {}

    def read(self, env_idx: int) -> list[Reading]:
        """Every Tier-1 and Tier-2 buffer, fetched in one transfer."""
        env = self._env
        checks.integer("The env's index", env_idx, at_most=env.num_envs - 1)
        with env._runtime.scope():
            buffers = [buffer for buffer in env.buffers.values() if buffer.tier]
            rows = [true_values(env._runtime, buffer)[env_idx].flatten() for buffer in buffers]
            rows += [buffer.tensor[env_idx].flatten() for buffer in buffers if buffer.tier == 2]
            fetched = np.split(torch.cat(rows).cpu().numpy(), np.cumsum([len(row) for row in rows])[:-1])
            caches, readings = iter(fetched[len(buffers) :]), []
            for buffer, values in zip(buffers, fetched, strict=False):
                if buffer.name not in self._labels:
                    self._labels[buffer.name] = tuple(buffer.element_labels())
                plain = (
                    buffer.name,
                    buffer.tier or 1,
                    buffer.shape,
                    buffer.frame,
                    buffer.unit,
                    self._labels[buffer.name],
                    values,
                )
                if isinstance(buffer, DerivedBuffer):
                    readings.append(
                        Reading(*plain, buffer.cache_state, next(caches), tuple(b.name for b in buffer.inputs))
                    )
                else:
                    readings.append(Reading(*plain))
            return readings
