"""A part's shapes in its initial state: how far they reach, and a pose that its joints' limits allow."""

from itertools import product
from typing import Any

import mujoco
import numpy as np

from workbench.sim.model.enums import GEOM
from workbench.sim.model.messages import refusals
from workbench.sim.model.parts import Part
from workbench.utils.errors import ConfigError

# The corners of a box whose half edges are 1.
CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))


def rest_pose(part: Part) -> tuple[np.ndarray, np.ndarray]:
    """In the part's initial state: each body's pose (x, y, z, qx, qy, qz, qw), and points that enclose the bodies."""
    placed = mujoco.MjSpec()
    placed.option = part.spec.option
    frame = placed.worldbody.add_frame(pos=part.start.frame[:3], quat=part.start.frame[3:])
    with refusals(f"MuJoCo cannot compile '{part.file.name}'"):
        placed.attach(part.spec.copy(), prefix="part/", frame=frame)
        model = placed.compile()
    data = mujoco.MjData(model)
    data.qpos, data.mocap_pos, data.mocap_quat = part.start.qpos, part.start.mocap[:, :3], part.start.mocap[:, 3:]
    mujoco.mj_kinematics(model, data)
    points = [data.xpos[1:]]
    for geom in part.colliders:
        if model.geom_bodyid[geom] and model.geom_type[geom] != GEOM.PLANE:
            box = model.geom_aabb[geom, :3] + model.geom_aabb[geom, 3:] * CORNERS
            points.append(data.geom_xpos[geom] + box @ data.geom_xmat[geom].reshape(3, 3).T)
    if not np.isfinite(enclosing := np.concatenate(points)).all():
        raise ConfigError(f"'{part.file.name}' has a position, a size or a scale that is not a finite number.")
    return np.hstack([data.xpos[1:], np.roll(data.xquat[1:], -1, axis=1)]), enclosing


def pose_within_limits(part: Part) -> dict[str, float]:
    """New positions for the joints that would start outside their limits, such as a knee that cannot be straight.

    Each goes to the middle of its range. On a floating base the joints above it then bring the foot back under the hip.
    """
    model, limits, pose = part.model, part.joint_limits, part.default_joint_pos
    outside = np.flatnonzero((pose < limits[:, 0] - 1e-6) | (pose > limits[:, 1] + 1e-6))
    data, moved, shapes = mujoco.MjData(model), pose.copy(), part.colliders
    moved[outside] = limits[outside].mean(axis=1)

    def place(values: np.ndarray) -> np.ndarray:
        data.qpos = part.start.qpos
        data.qpos[model.jnt_qposadr[part.joints]] = values + part.joint_references
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        return data.geom_xpos.copy()

    before, jacobian = place(pose), np.zeros((3, model.nv))
    for joint in outside if part.base == "floating" else ():
        body = model.jnt_bodyid[part.joints[joint]]
        below = [geom for geom in shapes if hangs_from(model, model.geom_bodyid[geom], body)]
        for foot in sorted(below, key=lambda geom: before[geom, 2])[:1] * 20:
            error = (before - place(moved))[foot, :2]
            mujoco.mj_jacGeom(model, data, jacobian, None, foot)
            levers = jacobian[:2, model.jnt_dofadr[part.joints]]
            levers[:, outside] = 0.0
            moved = np.clip(moved + 0.5 * np.linalg.lstsq(levers, error, rcond=1e-3)[0], *limits.T)
    changes = zip(part.joint_names, pose, moved, strict=True)
    return {name: round(float(new), 4) for name, old, new in changes if abs(new - old) > 1e-4}


def hangs_from(model: Any, body: int, ancestor: int) -> bool:
    """Whether `body` is `ancestor` or lies below it. Both are MuJoCo's ids."""
    while body > ancestor:
        body = model.body_parentid[body]
    return body == ancestor
