"""Finds, inside the graph, the first value of a run that is not finite."""

from dataclasses import dataclass
from functools import partial

import warp as wp

from workbench.envs.base import Env
from workbench.runtime.buffers import Buffer
from workbench.runtime.context import scoped
from workbench.runtime.masks import float_rows
from workbench.runtime.program import Stage

_NONE = 2**62
# A find is packed into one number, so that an atomic minimum picks the first: source, env, column.
_COLUMNS, _ENVS = 2**20, 2**28


@wp.kernel
def _scan(values: wp.array2d[float], source: int, step: wp.array[wp.int64], first: wp.array[wp.int64]) -> None:
    """`first` holds the step of the first find, and the find."""
    env, column = wp.tid()
    if not wp.isfinite(values[env, column]) and step[0] <= wp.atomic_min(first, 0, step[0]):
        where = (wp.int64(source) * wp.int64(_ENVS) + wp.int64(env)) * wp.int64(_COLUMNS) + wp.int64(column)
        wp.atomic_min(first, 1, where)


@dataclass(frozen=True)
class NanReport:
    """`step` is the common_step_counter at the end of that step. `element` is a term, joint or component."""

    step: int
    env: int
    buffer: str
    element: str

    def __str__(self) -> str:
        return f"In step {self.step}, '{self.element}' of {self.buffer} was not finite in env {self.env}."


class NanWatch:
    """Watches actions, the simulation, reward terms and observations, in the order in which one feeds the next."""

    def __init__(self, env: Env) -> None:
        self._env, self._runtime = env, env._runtime
        self._sources: list[tuple[str, list[str]]] = []
        # Nothing follows the observations within a step, so they are scanned at the start of the next.
        self._hooks = {"post_step": partial(self._stages, False), "pre_step": partial(self._stages, True)}
        with self._runtime.scope():
            self._prefix = env.buffers.unused_prefix("telemetry")
            self._first = env.buffers.allocate(self._prefix + "first_nan", 2, wp.int64, _NONE, role="telemetry")
            for point, stages in self._hooks.items():
                env.add_hook(point, stages)

    def _buffers(self, observations: bool) -> list[Buffer]:
        buffers = self._env.buffers.entries
        if observations:
            return [b for name, b in buffers.items() if name.startswith("observation/") and name.endswith(".output")]
        fields = ("joint_vel", "root_com_vel_w")
        state = [f"{asset}/{field}" for asset in self._env.scene.assets for field in fields]
        return [buffers[name] for name in ("action/action", *state, "reward/values") if name in buffers]

    def _stages(self, observations: bool) -> list[Stage]:
        return [Stage("NaN watch", "scene", partial(self._scan, observations))]

    def _scan(self, observations: bool) -> None:
        for buffer in self._buffers(observations):
            if buffer.array.size:
                # A find keeps the labels that were in force, even if terms are added or removed afterwards.
                source = (buffer.name, buffer.element_labels())
                if source not in self._sources:
                    self._sources.append(source)
                values, step = float_rows(buffer.array), self._env.buffers["env/step_count"].array
                rank = 2**10 * self._rank(buffer) + self._sources.index(source)
                wp.launch(_scan, values.shape, [values, rank, step, self._first.array])

    @staticmethod
    def _rank(buffer: Buffer) -> int:
        return {"action": 0, "reward": 2, "observation": 3}.get(buffer.owner, 1)

    @scoped
    def report(self) -> NanReport | None:
        """The first find since the watch began or was cleared, or None. Synchronises."""
        self._scan(observations=True)
        step, where = self._first.numpy().tolist()
        if step == _NONE:
            return None
        name, labels = self._sources[where // (_COLUMNS * _ENVS) % 2**10]
        return NanReport(step, where // _COLUMNS % _ENVS, name, labels[where % _COLUMNS])

    @scoped
    def clear(self) -> None:
        self._first.assign(_NONE)

    @scoped
    def close(self) -> None:
        self._runtime.synchronize()
        for point, stages in self._hooks.items():
            self._env.remove_hook(point, stages)
        self._env.buffers.release(self._prefix)
