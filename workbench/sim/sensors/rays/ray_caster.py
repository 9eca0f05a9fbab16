"""Rays in a pattern, cast from one body."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
import warp as wp

from workbench import math
from workbench import warp_math as wm
from workbench.runtime.all_cores import on_all_cores
from workbench.runtime.rng import Random, draw, uniform
from workbench.sim.model.frames import checked_pose
from workbench.sim.model.parts import Part
from workbench.sim.sensors.base import BodySensor
from workbench.sim.sensors.rays.patterns import rays_of
from workbench.sim.sensors.rays.targets import Targets, choose, cones_around
from workbench.sim.sensors.rays.tracing import BUNDLE, NOTHING, View, trace
from workbench.utils import checks
from workbench.utils.errors import ConfigError, lookup, require_choice

_BASE, _YAW, _WORLD = range(3)
_ALIGNMENTS = {"base": _BASE, "yaw": _YAW, "world": _WORLD}
_AXES = ("x", "y", "z")


@wp.struct
class _Mount:
    """For each env, where the pattern is in the world."""

    origins: wp.array[wp.vec3]
    turns_of_starts: wp.array[wp.quat]
    turns_of_rays: wp.array[wp.quat]
    # [env, 0] is the sensor's drift, and [env, 1] that of its rays. `drawn` is 0 at the start of an episode.
    drifts: wp.array2d[wp.vec3]
    drawn: wp.array[float]


@wp.kernel
def _follow(
    due: wp.array[wp.bool],
    poses: wp.array[wp.transform],
    alignment: int,
    drift_ranges: wp.array2d[wp.vec2],
    rng: Random,
    mount: _Mount,
    pos_w: wp.array[wp.vec3],
    quat_w: wp.array[wp.quat],
) -> None:
    env = wp.tid()
    if not due[env]:
        return
    if mount.drawn[env] == 0.0:
        key = draw(rng, env)
        for which in range(2):
            drift = wp.vec3()
            for axis in range(3):
                drift[axis] = uniform(key, 3 * which + axis, drift_ranges[which, axis][0], drift_ranges[which, axis][1])
            mount.drifts[env, which] = drift
        mount.drawn[env] = 1.0
    position = poses[env].p + mount.drifts[env, 0]
    turn = poses[env].q
    pos_w[env] = position
    quat_w[env] = turn
    if alignment != _BASE:
        turn = wm.quat_from_euler_xyz(0.0, 0.0, wp.where(alignment == _YAW, wm.yaw_of(turn), 0.0))
    aside = wp.quat_rotate(turn, mount.drifts[env, 1])
    mount.origins[env] = position + wp.vec3(aside[0], aside[1], 0.0)
    mount.turns_of_starts[env] = turn
    mount.turns_of_rays[env] = wp.where(alignment == _BASE, turn, wp.quat_identity())


@on_all_cores(grain=50)
@wp.kernel
def _cast(
    due: wp.array[wp.bool],
    starts: wp.array[wp.vec3],
    directions: wp.array[wp.vec3],
    max_distance: float,
    mount: _Mount,
    view: View,
    ray_hits_w: wp.array2d[wp.vec3],
    ray_distances: wp.array2d[float],
) -> None:
    env, ray = wp.tid()
    if not due[env]:
        return
    start = wp.quat_rotate(mount.turns_of_starts[env], starts[ray])
    direction = wp.quat_rotate(mount.turns_of_rays[env], directions[ray])
    hit = trace(view, env, ray // BUNDLE, start, direction, 0.0, max_distance)
    point = mount.origins[env] + (start + hit.distance * direction + wp.vec3(0.0, 0.0, mount.drifts[env, 1][2]))
    ray_hits_w[env, ray] = wp.where(hit.shape == NOTHING, wp.vec3(wp.inf), point)
    ray_distances[env, ray] = wp.where(hit.shape == NOTHING, wp.inf, hit.distance)


def _drift_ranges(cfg: Any) -> list[list[tuple[float, float]]]:
    per_axis = cfg.ray_cast_drift_range
    if not isinstance(per_axis, Mapping):
        raise ConfigError(f"ray_cast_drift_range must be a dict of axis to (low, high), got {per_axis!r}.")
    for axis in per_axis:
        require_choice("axis in ray_cast_drift_range", axis, _AXES)
    of_rays = [checks.interval(f"ray_cast_drift_range['{axis}']", per_axis.get(axis, (0.0, 0.0))) for axis in _AXES]
    return [[checks.interval("drift_range", cfg.drift_range)] * 3, of_rays]


def _bundled(values: np.ndarray) -> np.ndarray:
    return np.pad(values, ((0, -len(values) % BUNDLE), (0, 0)), "edge").reshape(-1, BUNDLE, 3)


class RayCaster(BodySensor):
    """`data.ray_hits_w` and `data.ray_distances` are infinite for a miss. `pos_w` and `quat_w` are the body's pose."""

    updates, costly, on_one_body = "pose", True, True

    @classmethod
    def check(cls, cfg: Any, parts: Mapping[str, Part], has_terrain: bool) -> None:
        super().check(cfg, parts, has_terrain)
        choose(cfg.targets, parts, has_terrain)
        rays_of(cfg.pattern_cfg)
        checked_pose("offset", cfg.offset)
        lookup("ray_alignment", cfg.ray_alignment, _ALIGNMENTS)
        checks.number("max_distance", cfg.max_distance, above=0.0)
        _drift_ranges(cfg)

    def _set_up(self) -> None:
        cfg, constant = self.cfg, self.runtime.buffers.constant
        (starts, directions), offset = rays_of(cfg.pattern_cfg), np.array(checked_pose("offset", cfg.offset))
        # As in Isaac Lab, the offset shifts the starts and turns the directions.
        starts = starts + offset[:3]
        directions = math.quat_apply(torch.tensor(offset[3:]).expand(len(starts), 4), torch.tensor(directions)).numpy()
        self.num_rays = len(starts)
        self.runtime.require_memory(16 * self.num_rays)
        self._rays = [constant(starts, wp.vec3).array, constant(directions, wp.vec3).array, float(cfg.max_distance)]
        self._drift = [constant(_drift_ranges(cfg), wp.vec2).array, self.runtime.random.stream(self.name).warp]
        self._allocate("pos_w", [], wp.vec3, frame="world", unit="m")
        self._allocate("quat_w", [], wp.quat, frame="world")
        self._allocate("ray_hits_w", [self.num_rays], wp.vec3, frame="world", unit="m", open_limits=True)
        self._allocate("ray_distances", [self.num_rays], float, unit="m", open_limits=True)
        self._mount = self._allocate_mount()
        cones = cones_around(_bundled(starts), _bundled(directions))
        self._targets = Targets(self._physics, self.name, cfg.targets, self._mount.origins, cones, visual=False)

    def _allocate_mount(self) -> Any:
        allocate, envs, mount = self.runtime.buffers.allocate, self.runtime.num_envs, _Mount()
        for field, dtype in (("origins", wp.vec3), ("turns_of_starts", wp.quat), ("turns_of_rays", wp.quat)):
            setattr(mount, field, allocate(f"{self.name}/{field}", envs, dtype, role="scratch", frame="world").array)
        mount.drifts = allocate(f"{self.name}/drift", (envs, 2), wp.vec3, labels=[("sensor", "rays")], unit="m").array
        self.zeroed_on_reset.append(drawn := allocate(f"{self.name}/drift_drawn", envs))
        mount.drawn = drawn.array
        return mount

    def _watched(self) -> list[wp.array]:
        return self._targets.watched()

    def update(self) -> None:
        data, mount = self.data, self._mount
        pose = self._asset.data.body_link_pose_w.array[:, self._bodies[0]]
        inputs = [self.due, pose, _ALIGNMENTS[self.cfg.ray_alignment], *self._drift, mount]
        wp.launch(_follow, len(self.due), inputs, [data.pos_w.array, data.quat_w.array])
        view = self._targets.place(self.due, mount.turns_of_starts, mount.turns_of_rays)
        outputs = [data.ray_hits_w.array, data.ray_distances.array]
        wp.launch(_cast, outputs[0].shape, [self.due, *self._rays, mount, view], outputs)
