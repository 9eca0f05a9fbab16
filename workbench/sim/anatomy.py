"""Plain data for judging a robot's motion: its feet, its standing height, its weight and its limits."""

import re
from itertools import product
from typing import Any

import numpy as np

from workbench.sim.appearance import Shape, collision_shapes
from workbench.sim.disturbances import main_asset
from workbench.sim.model.drives.table import NO_LIMIT
from workbench.sim.model.enums import GEOM
from workbench.sim.model.parts import Part
from workbench.sim.model.shapes import CORNERS, rest_pose
from workbench.sim.scene import Scene
from workbench.sim.sensors.contact import ContactSensor

_FOOT = re.compile("foot|feet|toe", re.IGNORECASE)
_DIRECTIONS = np.array([*product((-1.0, 0.0, 1.0), repeat=3)])
# A body counts as a foot if it reaches into this share of the robot's height, from below.
_LOW = 0.15
# A shape touches the ground within its margin and this distance [m].
_TOUCHING = 0.001


def _turned(quat: Any, points: np.ndarray) -> np.ndarray:
    from scipy.spatial.transform import Rotation  # it is slow to import, and only robots on feet need it

    return Rotation.from_quat(quat).apply(points)


def balls_of(shape: Shape) -> np.ndarray:
    """Spheres whose convex hull approximates the shape. Each row is a centre in the body's frame, and a radius."""
    size, radius = np.array(shape.size), 0.0
    if shape.kind in (GEOM.SPHERE, GEOM.CAPSULE):
        points, radius = np.outer([-1.0, 1.0], [0.0, 0.0, size[1] * (shape.kind == GEOM.CAPSULE)]), size[0]
    elif shape.kind == GEOM.MESH:
        vertices = shape.triangles()[0]
        points = vertices[(vertices @ _DIRECTIONS.T).argmax(axis=0)]
    elif shape.kind == GEOM.ELLIPSOID:
        points, radius = np.vstack([np.diag(size - size.min()), -np.diag(size - size.min())]), size.min()
    elif shape.kind == GEOM.CYLINDER:
        level = _DIRECTIONS[_DIRECTIONS[:, :2].any(axis=1) & (_DIRECTIONS[:, 2] != 0.0)]
        points = np.hstack(
            [size[0] * level[:, :2] / np.linalg.norm(level[:, :2], axis=1)[:, None], size[1] * level[:, 2:]]
        )
    else:
        points = size * CORNERS
    placed = _turned(shape.pose[3:], np.unique(points, axis=0)) + shape.pose[:3]
    return np.hstack([placed, np.full((len(placed), 1), radius)])


def feet_of(part: Part) -> tuple[list[dict[str, Any]], float | None]:
    """The bodies or frames that a robot stands on, and its root's height above them in its default pose.

    Those that are named like feet are preferred. Otherwise they are the ends of its limbs that reach down.
    """
    of_robot, poses, owners, balls = part.model.body_rootid[1:] == 1, rest_pose(part)[0], part.geom_owners, {}
    shapes = [shape for shape in collision_shapes(part) if of_robot[shape.body]]
    for owner in dict.fromkeys(int(owners[shape.geom]) for shape in shapes):
        balls[owner] = np.vstack([balls_of(shape) for shape in shapes if owners[shape.geom] == owner])
    lowest = {}
    for owner, own in balls.items():
        pose = poses[part.carriers[owner]]
        lowest[owner] = float((_turned(pose[3:], own[:, :3])[:, 2] - own[:, 3]).min() + pose[2])
    bottom, bodies = min(lowest.values(), default=0.0), part.model.nbody - 1
    low = [owner for owner in balls if owner and lowest[owner] <= bottom + _LOW * (poses[of_robot, 2].max() - bottom)]
    named = [owner for owner in low if _FOOT.search(part.body_names[owner])]
    chosen = [owner for owner in named if owner >= bodies] or named or low
    parents = {int(part.model.body_parentid[owner + 1]) - 1 for owner in chosen if owner < bodies}
    chosen = sorted(set(chosen) - parents)
    if len(chosen) < 2 or poses[0, 2] <= bottom:
        return [], None
    feet = [
        {"name": part.body_names[owner], "body": part.carriers[owner], "balls": balls[owner].tolist()}
        for owner in chosen
    ]
    return feet, float(poses[0, 2] - bottom)


def anatomy_of(scene: Scene) -> dict[str, Any] | None:
    """Describe the scene's robot, or return None if it has no joints. A limit of None means that there is none."""
    if not scene.assets or not (robot := main_asset(scene)).joint_names:
        return None
    part, is_flat = scene.physics.parts[robot.name], scene.terrain.tiles is None
    feet, height = feet_of(part) if part.base != "fixed" and scene.terrain.cfg is not None else ([], None)
    sensed = [
        {"track": f"{name}/current_contact_time", "columns": [sensor.body_names.index(foot["name"]) for foot in feet]}
        for name, sensor in scene.sensors.items()
        if isinstance(sensor, ContactSensor) and sensor.cfg.asset_name == robot.name
        if {foot["name"] for foot in feet} <= set(sensor.body_names)
    ]
    limits = {"effort_limits": part.drives.effort_limit, "speed_limits": part.drives.velocity_limit}
    return {
        "asset": robot.name,
        "weight": float(part.mass * np.linalg.norm(scene.physics.cfg.gravity)),
        "joints": list(robot.joint_names),
        **{name: [float(limit) if 0.0 < limit < NO_LIMIT else None for limit in own] for name, own in limits.items()},
        "position_limits": [ends.tolist() if np.isfinite(ends).all() else None for ends in part.joint_limits],
        "default_positions": part.default_joint_pos.tolist(),
        "feet": feet,
        "standing_height": height,
        "is_flat": is_flat,
        "contact": sensed[0] if feet and sensed else None,
        "touching": float(part.model.geom_margin.max(initial=0.0)) + _TOUCHING,
    }
