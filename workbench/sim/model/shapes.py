"""The extents of a part's collision shapes."""

from itertools import product
from typing import Any

import newton
import numpy as np
import warp as wp

from workbench.runtime.lock import LOCK
from workbench.sim.model.parts import Part

_ROUND = (newton.GeoType.CAPSULE, newton.GeoType.CYLINDER)


def _box(builder: Any, shape: int) -> tuple[np.ndarray, np.ndarray]:
    """The centre and half edges of the box around a shape, in the shape's frame."""
    kind, size = builder.shape_type[shape], np.array(builder.shape_scale[shape], dtype=float)
    if hasattr(builder.shape_source[shape], "vertices"):
        points = np.asarray(builder.shape_source[shape].vertices) * size
        return (points.max(axis=0) + points.min(axis=0)) / 2.0, np.ptp(points, axis=0) / 2.0
    if kind in _ROUND:
        size = np.array([size[0], size[0], size[1] + size[0] * (kind == newton.GeoType.CAPSULE)])
    return np.zeros(3), np.full(3, size[0]) if kind == newton.GeoType.SPHERE else size


def _moved(frame: Any, point: Any) -> np.ndarray:
    return np.array(wp.transform_point(wp.transform(*frame), wp.vec3(point)))


def rest_pose(part: Part) -> tuple[np.ndarray, np.ndarray]:
    """In the part's initial state: each body's pose, and points that together enclose the robot."""
    builder = part.builder
    with LOCK, wp.ScopedDevice("cpu"):
        model = builder.finalize("cpu")
        newton.eval_fk(model, model.joint_q, model.joint_qd, model)
        poses = model.body_q.numpy().copy()
    points = list(poses[:, :3])
    for shape in part.colliders:
        if (body := builder.shape_body[shape]) >= 0:
            centre, half = _box(builder, shape)
            corners = (centre + half * signs for signs in product((-1.0, 1.0), repeat=3))
            points += [_moved(poses[body], _moved(builder.shape_transform[shape], corner)) for corner in corners]
    return poses, np.array(points)
