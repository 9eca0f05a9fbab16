"""Contact forces per body, whole and by what the body touches, with the times in the air and on the ground."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import warp as wp

from workbench.runtime import activity
from workbench.runtime.all_cores import on_all_cores
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.context import scoped
from workbench.sim.cfg.sensors import ContactSensorCfg
from workbench.sim.engines.engine import Sensing
from workbench.sim.engines.touches import GROUND, Shapes, Touch
from workbench.sim.model.parts import Part
from workbench.sim.sensors.base import BodySensor
from workbench.sim.sensors.clock import steps_covered
from workbench.utils import checks, names
from workbench.utils.errors import ConfigError, require_choice

_TIMES = ("current_air_time", "current_contact_time", "last_air_time", "last_contact_time")
# A phase's time is a sum of steps, and may have been rounded up.
_SLACK = 1.001


@on_all_cores(grain=200)
@wp.kernel
def _record(
    due: wp.array[wp.bool],
    clock: wp.array2d[float],
    forces: wp.array3d[wp.vec3],
    # [body, 1 + filter]: the column of `forces`. The first is the body's net force.
    columns: wp.array2d[int],
    threshold: float,
    physics_dt: float,
    history: wp.array3d[wp.vec3],
    normal_history: wp.array3d[wp.vec3],
    matrix_history: wp.array4d[wp.vec3],
    normal_matrix_history: wp.array4d[wp.vec3],
    air_time: wp.array2d[float],
    contact_time: wp.array2d[float],
    last_air_time: wp.array2d[float],
    last_contact_time: wp.array2d[float],
) -> None:
    i, b = wp.tid()
    if not due[i]:
        return
    for age in range(history.shape[1] - 1, 0, -1):
        history[i, age, b] = history[i, age - 1, b]
        normal_history[i, age, b] = normal_history[i, age - 1, b]
        for f in range(columns.shape[1] - 1):
            matrix_history[i, age, b, f] = matrix_history[i, age - 1, b, f]
            normal_matrix_history[i, age, b, f] = normal_matrix_history[i, age - 1, b, f]
    for f in range(columns.shape[1] - 1):
        matrix_history[i, 0, b, f] = forces[i, columns[b, 1 + f], 0]
        normal_matrix_history[i, 0, b, f] = forces[i, columns[b, 1 + f], 1]
    normal = forces[i, columns[b, 0], 1]
    history[i, 0, b] = forces[i, columns[b, 0], 0]
    normal_history[i, 0, b] = normal
    dt = physics_dt * steps_covered(clock, i)
    if wp.length(normal) > threshold:
        if air_time[i, b] > 0.0:
            last_air_time[i, b] = air_time[i, b] + dt
        air_time[i, b] = 0.0
        contact_time[i, b] = contact_time[i, b] + dt
    else:
        if contact_time[i, b] > 0.0:
            last_contact_time[i, b] = contact_time[i, b] + dt
        contact_time[i, b] = 0.0
        air_time[i, b] = air_time[i, b] + dt


@wp.kernel
def _began(elapsed: wp.array2d[float], window: float, out: wp.array2d[float]) -> None:
    i, b = wp.tid()
    out[i, b] = wp.where(elapsed[i, b] > 0.0 and elapsed[i, b] < window, 1.0, 0.0)


def _filters(cfg: ContactSensorCfg) -> list[str]:
    entries = [cfg.filter] if isinstance(cfg.filter, str) else cfg.filter
    if not (isinstance(entries, list | tuple) and all(isinstance(entry, str) for entry in entries)):
        raise ConfigError(f"filter must be a list of names, such as ['terrain'], got {cfg.filter!r}.")
    return list(entries)


def _shapes(asset: str, part: Part, bodies: list[int], include_frames: bool) -> Shapes:
    owned = np.isin(part.geom_owners, bodies) | (include_frames & np.isin(part.model.geom_bodyid - 1, bodies))
    return Shapes(asset, tuple(geom for geom in part.colliders.tolist() if owned[geom]))


def _filtered(entry: str, parts: Mapping[str, Part], include_frames: bool) -> Shapes:
    asset, _, pattern = entry.partition("/")
    if entry == GROUND.asset:
        return GROUND
    if not pattern:
        return Shapes(asset, tuple(parts[asset].colliders.tolist()))
    return _shapes(asset, parts[asset], names.find(pattern, parts[asset].body_names, "body"), include_frames)


def _touches(cfg: ContactSensorCfg, parts: Mapping[str, Part]) -> list[list[Touch]]:
    """For each body, its net force and then that of each filter."""
    part, frames = parts[cfg.asset_name], bool(cfg.include_frames)
    others = [None, *(_filtered(entry, parts, frames) for entry in _filters(cfg))]
    bodies = names.find(cfg.body_names, part.body_names, "body")
    return [[Touch(_shapes(cfg.asset_name, part, [body], frames), other) for other in others] for body in bodies]


class ContactSensor(BodySensor):
    """In the histories of `data`, index 0 is the newest reading. All is zero after a reset.

    A force is the mean over the substeps of a physics step.
    """

    updates = "every"

    @classmethod
    def check(cls, cfg: Any, parts: Mapping[str, Part], has_terrain: bool) -> None:
        super().check(cfg, parts, has_terrain)
        checks.integer("history_length", cfg.history_length, at_least=1, at_most=1000)
        checks.number("force_threshold", cfg.force_threshold, at_least=0.0)
        for name in ("include_frames", "track_air_time"):
            checks.flag(name, getattr(cfg, name), or_number=True)
        for entry in _filters(cfg):
            asset, slash, _ = entry.partition("/")
            require_choice("filter", asset, [*parts, *[GROUND.asset] * (has_terrain and not slash)])

    @classmethod
    def ask(cls, cfg: Any, parts: Mapping[str, Part], sensing: Sensing) -> None:
        for touch in (touch for row in _touches(cfg, parts) for touch in row):
            sensing.touches.setdefault(touch, len(sensing.touches))

    def _set_up(self) -> None:
        physics, bodies, filters = self._physics, self.body_names, _filters(self.cfg)
        histories = [self._history(field, [bodies]) for field in ("net_forces_w", "net_normal_forces_w")]
        for field in ("force_matrix_w", "normal_force_matrix_w"):
            histories.append(self._history(field, [bodies, filters]) if filters else None)
        times = [self._allocate(field, [len(bodies)], float, labels=[bodies], unit="s").array for field in _TIMES]
        if not self.cfg.track_air_time:  # the dashboard's gait diagram still finds them in the registry
            for field in _TIMES:
                del self._buffers[field]
                self.data.withheld[field] = f"Set track_air_time=True on the sensor '{self.name}'."
        touches = physics.setting.sensing.touches
        columns = self.runtime.buffers.constant([[*map(touches.get, row)] for row in _touches(self.cfg, physics.parts)])
        self._arguments = [self.due, self.clock.state and self.clock.state.array, physics.setting.forces, columns.array]
        self._arguments += [float(self.cfg.force_threshold), physics.cfg.dt, *histories, *times]

    def _history(self, field: str, labels: list[list[str]]) -> Any:
        """Allocate a field's history, whose newest entry is the field itself."""
        shape = [self.cfg.history_length, *map(len, labels)]
        history = self._allocate(f"{field}_history", shape, wp.vec3, labels=[None, *labels], frame="world", unit="N")
        self._alias(field, history.array[:, 0], labels=labels, frame="world", unit="N")
        return history.array

    def update(self) -> None:
        wp.launch(_record, (self.runtime.num_envs, self.num_bodies), self._arguments)

    def compute_first_contact(self, dt: float) -> Buffer:
        """1 for each body that touched down within the last `dt` seconds, else 0."""
        return self._transition("first_contact", self.data.current_contact_time, dt)

    def compute_first_air(self, dt: float) -> Buffer:
        """1 for each body that lifted off within the last `dt` seconds, else 0."""
        return self._transition("first_air", self.data.current_air_time, dt)

    @scoped
    def _transition(self, name: str, elapsed: Buffer, dt: float) -> Buffer:
        if activity.current.trace is not None:  # a compiled term works this out itself
            with activity.literal():
                running = elapsed.tensor > 0.0
            return Buffer(f"{self.name}/{name}", (running & (elapsed.tensor < dt * _SLACK)).float())
        out = self.runtime.buffers.allocate(
            f"{self.name}/{name}", elapsed.array.shape, role="scratch", labels=elapsed.labels
        )
        wp.launch(_began, out.array.shape, [elapsed.array, float(dt) * _SLACK, out.array])
        return out
