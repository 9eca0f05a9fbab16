"""The ground under a grid of points around a body."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import warp as wp

from workbench import warp_math as wm
from workbench.runtime.all_cores import on_all_cores
from workbench.sim.cfg import values
from workbench.sim.cfg.sensors import HeightScanSensorCfg
from workbench.sim.model.parts import Part
from workbench.sim.sensors.base import BodySensor
from workbench.sim.terrain.surface import Surface, ground_height
from workbench.utils import checks
from workbench.utils.errors import ConfigError

_MAX_POINTS = 10_000


@on_all_cores(grain=100)
@wp.kernel
def _scan(
    due: wp.array[wp.bool],
    pose: wp.array[wp.transform],
    grid: wp.array[wp.vec3],
    ground: Surface,
    position: wp.array[wp.vec3],
    hits: wp.array2d[wp.vec3],
) -> None:
    i, k = wp.tid()
    if not due[i]:
        return
    point = pose[i].p + wp.quat_rotate(wm.quat_from_euler_xyz(0.0, 0.0, wm.heading_w(pose[i])), grid[k])
    hits[i, k] = wp.vec3(point[0], point[1], ground_height(ground, point[0], point[1]))
    if k == 0:
        position[i] = pose[i].p


def _grid(cfg: HeightScanSensorCfg) -> list[tuple[float, float, float]]:
    resolution = checks.number("resolution", cfg.resolution, above=0.0)
    size = values.grid_size(cfg.size)
    counts = [round(edge / resolution) + 1 for edge in size]
    checks.integer("The number of points in a height scan", counts[0] * counts[1], at_most=_MAX_POINTS)
    xs, ys = (np.linspace(-edge / 2.0, edge / 2.0, count) for edge, count in zip(size, counts, strict=True))
    return [(x, y, 0.0) for y in ys for x in xs]


class HeightScanSensor(BodySensor):
    """`data.ray_hits_w` holds the ground points, x running fastest, and `data.pos_w` the body's position."""

    updates, on_one_body = "pose", True

    @classmethod
    def check(cls, cfg: Any, parts: Mapping[str, Part], has_terrain: bool) -> None:
        super().check(cfg, parts, has_terrain)
        if not has_terrain:
            raise ConfigError("A height scan needs a terrain.")
        _grid(cfg)

    def _set_up(self) -> None:
        self._grid = self.runtime.buffers.constant(_grid(self.cfg), wp.vec3)
        self._allocate("pos_w", [], wp.vec3, frame="world", unit="m")
        self._allocate("ray_hits_w", self._grid.array.shape, wp.vec3, frame="world", unit="m")

    def update(self) -> None:
        pose = self._asset.data.body_link_pose_w.array[:, self._bodies[0]]
        inputs = [self.due, pose, self._grid.array, self._terrain.surface]
        wp.launch(_scan, self.data.ray_hits_w.array.shape, inputs, [self.data.pos_w.array, self.data.ray_hits_w.array])
