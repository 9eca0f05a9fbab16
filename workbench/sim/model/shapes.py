"""A part's shapes in its initial state: how far they reach, and a pose that its joints' limits allow."""

import warnings
from itertools import product
from typing import Any

import mujoco
import numpy as np

from workbench.sim.model.enums import EQUALITY, GEOM
from workbench.sim.model.floors import is_static
from workbench.sim.model.messages import refusals
from workbench.sim.model.parts import Part
from workbench.utils.errors import ConfigError, WorkbenchWarning

# The corners of a box whose half edges are 1.
CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))
# A shape whose top is this near the ground's height counts as a floor [m].
_LEVEL = 0.02


def _at_rest(part: Part) -> tuple[Any, Any]:
    """A model and data of the part alone, in its initial state and in the env's frame."""
    placed = mujoco.MjSpec()
    placed.option = part.spec.option
    frame = placed.worldbody.add_frame(pos=part.start.frame[:3], quat=part.start.frame[3:])
    with refusals(f"MuJoCo cannot compile '{part.file.name}'"):
        placed.attach(part.spec.copy(), prefix="part/", frame=frame)
        model = placed.compile()
    data = mujoco.MjData(model)
    data.qpos, data.mocap_pos, data.mocap_quat = part.start.qpos, part.start.mocap[:, :3], part.start.mocap[:, 3:]
    mujoco.mj_kinematics(model, data)
    return model, data


def _corners(model: Any, data: Any, geom: int) -> np.ndarray:
    box = model.geom_aabb[geom, :3] + model.geom_aabb[geom, 3:] * CORNERS
    return data.geom_xpos[geom] + box @ data.geom_xmat[geom].reshape(3, 3).T


def rest_pose(part: Part) -> tuple[np.ndarray, np.ndarray]:
    """In the part's initial state: each body's pose (x, y, z, qx, qy, qz, qw), and points that enclose the bodies.

    For a floating robot, the points leave out the other bodies in its file.
    """
    model, data = _at_rest(part)
    counted = model.body_rootid == 1 if part.base == "floating" else model.body_rootid > 0
    points = [data.xpos[counted]]
    for geom in part.colliders:
        if counted[model.geom_bodyid[geom]] and model.geom_type[geom] != GEOM.PLANE:
            points.append(_corners(model, data, geom))
    if not np.isfinite(enclosing := np.concatenate(points)).all():
        raise ConfigError(f"'{part.file.name}' has a position, a size or a scale that is not a finite number.")
    return np.hstack([data.xpos[1:], np.roll(data.xquat[1:], -1, axis=1)]), enclosing


def scenery_under_root(part: Part) -> dict[str, float]:
    """The file's static shapes whose bounding boxes lie under a floating root's start, each with the box's top."""
    static = part.colliders[is_static(part.model)[part.colliders]].tolist()
    if part.base != "floating" or not static:
        return {}
    model, data = _at_rest(part)
    boxes, root = {part.model.geom(geom).name: _corners(model, data, geom) for geom in static}, data.xpos[1]
    return {
        name: float(box[:, 2].max())
        for name, box in boxes.items()
        if (box.min(axis=0) <= root).all() and (root <= box.max(axis=0))[:2].all()
    }


def warn_of_a_second_floor(part: Part) -> None:
    """For a part in a scene with a terrain, which takes the place only of a floor that is a plane."""
    if not part.floor and (level := [name for name, top in scenery_under_root(part).items() if abs(top) < _LEVEL]):
        message = (
            f"The floor of '{part.file.name}', '{level[0]}', is not a plane, so the terrain does not take its place. "
            "The robot will stand on it instead of the terrain, or on both. Make it a plane, or set terrain=None."
        )
        warnings.warn(message, WorkbenchWarning, stacklevel=2)


def pose_within_limits(part: Part) -> dict[str, float]:
    """New positions for the joints that would start outside their limits, such as a knee that cannot be straight.

    Each goes to the middle of its range. On a floating base the joints above it then bring the foot back under the hip.
    A joint that mimics another goes where that one puts it.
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
    for tie in np.flatnonzero((model.eq_type == EQUALITY.JOINT) & model.eq_active0 & (model.eq_obj2id >= 0)):
        follower, leader = (part.joints.index(joints[tie]) for joints in (model.eq_obj1id, model.eq_obj2id))
        moved[follower] = np.polynomial.polynomial.polyval(moved[leader], model.eq_data[tie, :5])
    changes = zip(part.joint_names, pose, moved, strict=True)
    return {name: round(float(new), 4) for name, old, new in changes if abs(new - old) > 1e-4}


def hangs_from(model: Any, body: int, ancestor: int) -> bool:
    """Whether `body` is `ancestor` or lies below it. Both are MuJoCo's ids."""
    while body > ancestor:
        body = model.body_parentid[body]
    return body == ancestor
