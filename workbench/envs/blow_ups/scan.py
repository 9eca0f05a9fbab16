"""An env's scan for blow-ups, which runs in every step and tells its readers what it finds."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import warp as wp

from workbench.envs.blow_ups import kernels
from workbench.envs.blow_ups.reports import OVERFLOW, Findings, NanReport
from workbench.envs.cfg import BlowUpLimitsCfg
from workbench.envs.outputs import observation_buffers
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.bundle import BufferBundle, present
from workbench.runtime.buffers.mirror import HostMirror
from workbench.runtime.buffers.registry import Registry
from workbench.runtime.capture.program import Stage
from workbench.runtime.context import scoped
from workbench.sim.scene import Scene
from workbench.utils import checks
from workbench.utils.config import field_names
from workbench.utils.errors import ConfigError, WorkbenchWarning

# While nobody reads, a GPU's table is fetched this seldom.
_UNWATCHED_STEPS = 16
_ADVICE = "wb.NanWatch(env, reset_bad=True) ends such episodes and carries on. This warning is not repeated."


class _Env(Protocol):
    num_envs: int
    buffers: Registry
    scene: Scene

    @property
    def step_dt(self) -> float: ...
    @property
    def blow_up_limits(self) -> BlowUpLimitsCfg: ...


def checked_limits(cfg: object) -> dict[str, float]:
    if not isinstance(cfg, BlowUpLimitsCfg):
        raise ConfigError(f"blow_up_limits must be a copy of env.cfg.blow_up_limits, got {cfg!r}.")
    values = {name: getattr(cfg, name) for name in field_names(BlowUpLimitsCfg)}
    return {
        name: checks.FLOAT32_MAX
        if value in (None, math.inf)
        else checks.number(f"blow_up_limits.{name}", value, above=0.0)
        for name, value in values.items()
    }


@dataclass(frozen=True)
class _Watched:
    """What a source's number stands for: a buffer, and for each of its columns a label, a setting and its limit."""

    name: str
    labels: tuple[str, ...]
    settings: tuple[str | None, ...]
    limits: tuple[float, ...]


def _watched(buffer: Buffer, limits: dict[str, float]) -> _Watched:
    labels = tuple(buffer.element_labels())
    if buffer.name.endswith("/root_com_vel_w") and buffer.tier:
        settings: tuple[str | None, ...] = ("linear_speed",) * 3 + ("angular_speed",) * 3
    elif buffer.name == "reward/values":  # a raw value has any scale, which its weight makes up for
        settings = (None,) * len(labels)
    else:
        settings = ("joint_speed" if buffer.tier else buffer.owner,) * len(labels)
    return _Watched(buffer.name, labels, settings, tuple(limits.get(s or "", checks.FLOAT32_MAX) for s in settings))


class BlowUpScan:
    """Scans the action, the velocities, the reward terms and the observations, in that order: causes come first.

    The device keeps the first find for each watched number. Every reader gets them all. With no reader, the
    first harmful one becomes a warning.
    """

    def __init__(self, env: _Env) -> None:
        self._env, self.runtime, buffers = env, env.scene.runtime, env.buffers
        fill = [[kernels.EMPTY] * 2] * kernels.COUNT_ROW + [[0, 0]]
        self._table = buffers.allocate(
            "telemetry/blow_ups/table", (len(fill), 2), wp.int64, fill, role="telemetry", shared=True
        )
        self._due = buffers.allocate("env/blow_up_due", env.num_envs, int)
        # Whether the scan ended an env's episode in this step, and whether it ended the env's last episode.
        self.blown_up, self.last_blown_up = (
            buffers.allocate(f"env/{name}", env.num_envs, bool) for name in ("blown_up", "last_blown_up")
        )
        self._mirror = HostMirror(self._table)
        self._readers: list[Findings] = []
        self._published = self._mirror.values.tobytes()
        self._polls, self._warned = 0, False
        self.contains = self.has_contained = False
        # A find keeps the labels that were in force, even if terms are added or removed afterwards.
        self._known: list[_Watched] = []
        self._first_numbers: dict[tuple[_Watched, ...], int] = {}
        self._fitted_to: object = None
        self._fit()

    def step_stages(self) -> list[Stage]:
        return [Stage("blow-up scan", "scene", self._scan_step)]

    def observation_stages(self) -> list[Stage]:
        return [Stage("blow-up scan of observations", "scene", self.scan_observations)]

    # On the device.

    def _fit(self) -> None:
        env = self._env
        speeds = [f"{asset}/{field}" for asset in env.scene.assets for field in ("joint_vel", "root_com_vel_w")]
        groups = observation_buffers(env.buffers)
        in_step = present(env.buffers, ["action/action", *speeds, "reward/values", "reward/weighted"])
        before_resets = in_step + present(env.buffers, [f"observation/{name}.final" for name in groups])
        buffers = [*before_resets, *groups.values()]
        fitted_to = (buffers, [buffer.labels for buffer in buffers], env.blow_up_limits)
        if fitted_to == self._fitted_to:
            return
        limits = checked_limits(env.blow_up_limits)
        watched = tuple(_watched(buffer, limits) for buffer in buffers)
        if watched not in self._first_numbers:
            self._first_numbers[watched] = len(self._known)
            self._known += watched
        first, number = BufferBundle(before_resets), self._first_numbers[watched]
        raw = next((index for index, buffer in enumerate(in_step) if buffer.name == "reward/values"), -1)
        # For each launch: its sources, the number of the first, the raw rewards' index, the first observation's.
        self._launches = (
            (first, number, raw, len(in_step)),
            (BufferBundle(list(groups.values()), first.end), number + len(before_resets), -1, 0),
        )
        self._limits = env.buffers.constant([limit for each in watched for limit in each.limits] or [0.0], float)
        self._reward_limit, self._fitted_to = limits["reward"], fitted_to

    def _scan(self, which: int) -> None:
        self._fit()
        sources, *indices = self._launches[which]
        if sources.buffers:
            names = ("reward/weights", "env/step_count", OVERFLOW)
            arrays = [b.array for b in (*(self._env.buffers[name] for name in names), self._table, self._due)]
            wp.launch(
                kernels.scan,
                sources.dim,
                [sources.array, sources.lanes, self._limits.array, *indices, self.contains, *arrays],
            )

    def _scan_step(self) -> None:
        self._scan(0)
        if self.contains:
            env = self._env
            flags = ("terminated", "time_outs", "values", "last_episode", "last_episode_counts")
            names = [
                *(f"termination/{name}" for name in flags),
                "reward/total",
                "reward/weighted",
                "reward/episode_sums",
            ]
            buffers = [self._due, self.blown_up, self.last_blown_up, env.scene.reset_mask]
            buffers += [*(env.buffers[name] for name in names), self._table]
            wp.launch(
                kernels.end_episodes, env.num_envs, [env.step_dt, self._reward_limit, *(b.array for b in buffers)]
            )

    def scan_observations(self) -> None:
        self._scan(1)

    def after_reset(self, mask: Buffer, of_all_envs: bool) -> None:
        """Follows a reset by hand, whose observations no step has scanned."""
        self._due.tensor.masked_fill_(mask.tensor, 0)
        if of_all_envs and self._warned and not self.runtime.sandboxed:
            self._empty_table()
            self._warned = False
        self.scan_observations()

    # On the host.

    def _decode(self, slot: int, step: int, place: int) -> NanReport:
        rest, flags = divmod(place, kernels.FLAGS)
        rest, column = divmod(rest, kernels.COLUMNS)
        number, env = divmod(rest, kernels.ENVS)
        if slot == kernels.OVERFLOW_SLOT:
            return NanReport(step, env, OVERFLOW, "")
        source = self._known[number]
        limit = (
            f"blow_up_limits.{source.settings[column]} = {source.limits[column]:g}" if flags & kernels.FINITE else None
        )
        kind = {"unweighted": bool(flags & kernels.UNWEIGHTED), "contained": bool(flags & kernels.CONTAINED)}
        return NanReport(step, env, source.name, source.labels[column], limit, **kind, rank=place)

    def _publish(self) -> None:
        if (latest := self._mirror.values.tobytes()) == self._published:
            return
        self._published = latest
        table = np.frombuffer(latest, np.int64).reshape(-1, 2)[: kernels.COUNT_ROW]
        slots = np.flatnonzero((table != kernels.EMPTY).all(axis=1)).tolist()
        reports = sorted((self._decode(slot, *table[slot].tolist()) for slot in slots), key=lambda r: (r.step, r.rank))
        for reader in self._readers:
            for report in reports:
                reader.add(report)
        if not self._readers and not self._warned and (harmful := [report for report in reports if report.harmful]):
            self._warned = True
            warnings.warn(f"{harmful[0]} {_ADVICE}", WorkbenchWarning, stacklevel=2)

    def poll(self) -> None:
        """Tell the readers of new finds without waiting for the device, so on a GPU some steps late."""
        if self._readers or self._polls % _UNWATCHED_STEPS == 0:
            self._mirror.fetch()
        self._polls += 1
        self._publish()

    @scoped
    def synchronize(self) -> None:
        """Tell the readers of all finds so far."""
        if not self.runtime.sandboxed:
            self._mirror.fetch(wait=True)
            self._publish()

    def _empty_table(self) -> None:
        self.synchronize()
        self._table.tensor[: kernels.COUNT_ROW] = kernels.EMPTY
        self.synchronize()

    @scoped
    def clear(self, reader: Findings) -> None:
        """Have `reader` forget its finds. An overflow is remembered for as long as the scene reports it."""
        self._empty_table()
        reader.clear(keep_overflow=bool(self._env.scene.overflows()))

    @scoped
    def add_reader(self) -> Findings:
        """It gets the finds from now on."""
        self._readers.append(reader := Findings())
        self.clear(reader)
        return reader

    @scoped
    def remove_reader(self, reader: Findings) -> None:
        if reader in self._readers:
            self.set_resets_envs(reader, False)
            self._empty_table()
            self._readers.remove(reader)

    @scoped
    def set_resets_envs(self, reader: Findings, on: bool) -> None:
        reader.resets_envs = on
        if (contains := any(each.resets_envs for each in self._readers)) != self.contains:
            self._empty_table()  # or a slot that holds a contained find would hide a harmful one
            self.contains, self.has_contained = contains, True
            for buffer in (self._due, self.blown_up, self.last_blown_up):
                buffer.assign(0)
            self.runtime.invalidate(f"bad envs are {'now' if contains else 'no longer'} reset")
            self.runtime.announce(self.runtime.cause)

    @property
    @scoped
    def ended_episodes(self) -> int:
        return int(self._table.tensor[kernels.COUNT_ROW, 0])
