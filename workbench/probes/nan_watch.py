"""Finds, inside the graph, the first value of a run that is not finite, and the first overflow of the solver."""

from dataclasses import dataclass

import warp as wp

from workbench.envs.base import Env
from workbench.probes.attachment import Attachment
from workbench.probes.sources import Source, Sources, element, present
from workbench.runtime.buffers import Buffer
from workbench.runtime.context import scoped
from workbench.runtime.mirror import Mirror
from workbench.runtime.program import Stage

_NONE = 2**62
# A find is packed into one number, so that an atomic minimum picks the first: source, env, column.
_COLUMNS, _ENVS = 2**18, 2**26
# Where the step and the find of each kind are kept, and the count of resets.
_NAN, _OVERFLOW, _RESETS = 0, 2, 4


@wp.func
def _found(first: wp.array[wp.int64], kind: int, step: wp.int64, source: int, env: int, column: int) -> None:
    if step <= wp.atomic_min(first, kind, step):
        where = (wp.int64(source) * wp.int64(_ENVS) + wp.int64(env)) * wp.int64(_COLUMNS) + wp.int64(column)
        wp.atomic_min(first, kind + 1, where)


@wp.kernel
def _scan(
    sources: wp.array[Source],
    lanes: int,
    numbered_from: int,
    scrubbed_from: int,
    step: wp.array[wp.int64],
    overflow: wp.array[int],
    first: wp.array[wp.int64],
    bad: wp.array[int],
) -> None:
    env, index, lane = wp.tid()
    source = sources[index]
    for column in range(lane, source.size, lanes):
        if not wp.isfinite(element(source, env, column)):
            _found(first, _NAN, step[0], numbered_from + index, env, column)
            wp.atomic_max(bad, env, 1)
            if index >= scrubbed_from:
                source.floats[env, column, 0] = 0.0
    if index == 0 and lane == 0 and overflow[env] != 0:
        _found(first, _OVERFLOW, step[0], 0, env, 0)


@wp.kernel
def _end_bad_episodes(
    no_other_causes: bool,
    bad: wp.array[int],
    dones: wp.array[wp.bool],
    terminated: wp.array[wp.bool],
    time_outs: wp.array[wp.bool],
    reward: wp.array[float],
    weighted: wp.array2d[float],
    episode_sums: wp.array2d[float],
    first: wp.array[wp.int64],
) -> None:
    i = wp.tid()
    if bad[i] != 0 or no_other_causes:
        dones[i] = bad[i] != 0
        terminated[i] = bad[i] != 0
        time_outs[i] = False
    if bad[i] != 0:
        bad[i] = 0
        reward[i] = 0.0
        for k in range(weighted.shape[1]):
            weighted[i, k] = 0.0
            episode_sums[i, k] = wp.where(wp.isfinite(episode_sums[i, k]), episode_sums[i, k], 0.0)
        wp.atomic_add(first, _RESETS, wp.int64(1))


@dataclass(frozen=True)
class NanReport:
    """`step` is the common_step_counter at the end of that step. `element` is a term, joint or component."""

    step: int
    env: int
    buffer: str
    element: str

    def __str__(self) -> str:
        if self.buffer == "scene/overflow":
            return f"In step {self.step}, the solver overflowed in env {self.env}. {self.element}"
        return f"In step {self.step}, '{self.element}' of {self.buffer} was not finite in env {self.env}."


class NanWatch:
    """Watches actions, the simulation, reward terms and observations, in the order in which one feeds the next.

    With `reset_bad`, an env with such a value terminates with no reward, and `resets` counts it.
    A bad observation reads 0, and its env terminates in the next step.
    """

    def __init__(self, env: Env, *, reset_bad: bool = False) -> None:
        self._env, self._runtime, self._reset_bad = env, env._runtime, bool(reset_bad)
        # A find keeps the labels that were in force, even if terms are added or removed afterwards.
        self._known: list[tuple[str, list[str]]] = []
        self._watched: list[list[Buffer]] = []
        with self._runtime.scope():
            self._attachment = Attachment(env)
            prefix = self._attachment.prefix
            fill = [_NONE] * _RESETS + [0]
            self._first = env.buffers.allocate(prefix + "first", len(fill), wp.int64, fill, role="telemetry")
            self._bad = env.buffers.allocate(prefix + "bad", env.num_envs, int, role="telemetry")
            self._seen = Mirror(self._first)
            self._attachment.add(post_step=self._step_stages, post_observation=self._observation_stages)

    @property
    def reset_bad(self) -> bool:
        """Whether an env with such a value is reset. It can be assigned."""
        return self._reset_bad

    @reset_bad.setter
    @scoped
    def reset_bad(self, reset_bad: bool) -> None:
        if bool(reset_bad) != self._reset_bad:
            self._reset_bad = bool(reset_bad)
            self._bad.assign(0)
            self._runtime.invalidate(f"bad envs are {'now' if reset_bad else 'no longer'} reset")

    def _fit(self) -> None:
        env = self._env
        state = [f"{asset}/{field}" for asset in env.scene.assets for field in ("joint_vel", "root_com_vel_w")]
        groups = env.observation_buffers()
        finals = present(env.buffers, [f"observation/{name}.final" for name in groups])
        in_step = present(env.buffers, ["action/action", *state, "reward/values", "reward/weighted"])
        watched = [in_step + finals, list(groups.values())]
        if watched != self._watched:
            self._watched, self._sources = watched, [Sources(buffers) for buffers in watched]
            self._numbered_from = len(self._known), len(self._known) + len(watched[0])
            self._observations_from = len(in_step), 0
            self._known += [(buffer.name, buffer.element_labels()) for buffers in watched for buffer in buffers]

    def _step_stages(self) -> list[Stage]:
        return [Stage("NaN watch", "scene", self._watch_step)]

    def _observation_stages(self) -> list[Stage]:
        return [Stage("NaN watch of observations", "scene", lambda: self._scan(1))]

    def _scan(self, which: int, scrub: bool = True) -> None:
        self._fit()
        sources, buffers = self._sources[which], self._env.buffers
        if sources.buffers:
            scrubbed_from = self._observations_from[which] if scrub and self._reset_bad else len(sources.buffers)
            arrays = [b.array for b in (buffers["env/step_count"], buffers["scene/overflow"], self._first, self._bad)]
            wp.launch(
                _scan, sources.dim, [sources.array, sources.lanes, self._numbered_from[which], scrubbed_from, *arrays]
            )

    def _watch_step(self) -> None:
        self._scan(0)
        if self._reset_bad:
            env = self._env
            ends = [self._bad, env.scene.reset_mask, env._terminated, env._time_outs, env._reward]
            sums = [env.buffers["reward/weighted"], env.buffers["reward/episode_sums"], self._first]
            alone = not env.buffers["termination/values"].labels[0]
            wp.launch(_end_bad_episodes, env.num_envs, [alone, *(buffer.array for buffer in ends + sums)])

    def poll(self) -> tuple[int, int]:
        """The steps of the first NaN and the first overflow, without synchronising: on a GPU a step or two late."""
        self._seen.fetch()
        nan, overflow = (int(self._seen.values[kind]) % _NONE for kind in (_NAN, _OVERFLOW))
        return nan, overflow

    @scoped
    def report(self) -> NanReport | None:
        """The first value that was not finite since the watch began or was cleared, or None. Synchronises."""
        self._scan(1, scrub=False)  # for those of a reset by hand
        step, where = self._first.numpy()[_NAN : _NAN + 2].tolist()
        if step == _NONE:
            return None
        name, labels = self._known[where // (_COLUMNS * _ENVS)]
        return NanReport(step, where // _COLUMNS % _ENVS, name, labels[where % _COLUMNS])

    @scoped
    def overflow(self) -> NanReport | None:
        """Where the solver first ran out of room, or None. `element` names the setting to raise."""
        step, where = self._first.numpy()[_OVERFLOW : _OVERFLOW + 2].tolist()
        if step == _NONE or not (messages := self._env.scene.overflows()):
            return None
        return NanReport(step, where // _COLUMNS % _ENVS, "scene/overflow", " ".join(messages))

    @property
    @scoped
    def resets(self) -> int:
        """How many episodes `reset_bad` has ended."""
        return int(self._first.numpy()[_RESETS])

    @scoped
    def clear(self) -> None:
        """Forget the finds. An overflow is remembered for as long as the scene reports it."""
        self._first.tensor[: _OVERFLOW if self._env.scene.overflows() else _RESETS] = _NONE
        self._first.tensor[_RESETS] = 0
        self._bad.assign(0)
        self._seen.fetch(wait=True)

    def close(self) -> None:
        """Detach from the env."""
        self._attachment.close()
