"""Finding a walking robot's legs in its file, and a pose with bent knees to stand in."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import mujoco
import numpy as np

from workbench.sim.anatomy import balls_of, feet_of
from workbench.sim.appearance import collision_shapes
from workbench.sim.model.parts import Part
from workbench.sim.model.shapes import hangs_from, rest_pose

# These are shares of the root's height. A shape belongs to a sole if it ends within _SOLE of the ground. A leg that
# cannot stretch by _SLACK counts as straight. It is then shortened by _BEND[0] on a biped, and else by _BEND[1].
_SOLE, _SLACK, _BEND = 0.02, 0.04, (0.04, 0.1)
# A joint swings a leg forwards if its axis has this much along y.
_SIDEWAYS = 0.9
# A body that turns without limit is a wheel if its middle is within this share of its radius from its axis.
_WHEEL = 0.3


@dataclass(frozen=True)
class Leg:
    """`joints` are the part's indices of those that move this foot and no other. The `pitching` ones swing it ahead."""

    body: int
    joints: list[int]
    pitching: list[int]
    # The middle of the sole on `body`, and its shapes by their places among the body's collision shapes.
    sole: tuple[float, float, float]
    geoms: list[int]
    # Where the sole is, seen from the root.
    place: np.ndarray


def _posed(part: Part, pose: np.ndarray, data: Any) -> Any:
    """Put `data` into the joint positions `pose`, with the root upright at the origin."""
    data.qpos = part.start.qpos
    data.qpos[:7] = (0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0)
    data.qpos[part.model.jnt_qposadr[part.joints]] = pose + part.joint_references
    mujoco.mj_kinematics(part.model, data)
    mujoco.mj_comPos(part.model, data)
    return data


def _in_root(data: Any, body: int, points: Any) -> np.ndarray:
    return data.xpos[body + 1] + np.asarray(points) @ data.xmat[body + 1].reshape(3, 3).T


def _joints_above(part: Part, body: int) -> list[int]:
    owners = part.model.jnt_bodyid[part.joints]
    return [index for index, owner in enumerate(owners) if hangs_from(part.model, body + 1, owner)]


def find_legs(part: Part) -> list[Leg]:
    """The legs of an upright floating robot with as many on its left as on its right. Any other robot has none."""
    if part.base != "floating" or np.linalg.norm(rest_pose(part)[0][0, 3:5]) > 0.1:
        return []
    (feet, height), data = feet_of(part), _posed(part, part.default_joint_pos, mujoco.MjData(part.model))
    chains, legs = [_joints_above(part, foot["body"]) for foot in feet], []
    for foot, chain in zip(feet, chains, strict=True):
        body, own = foot["body"], [joint for joint in chain if sum(joint in other for other in chains) == 1]
        if height is None or len(own) < 2:
            return []
        balls = [balls_of(shape) for shape in collision_shapes(part) if shape.body == body]
        ends = [_in_root(data, body, each[:, :3])[:, 2] - each[:, 3] for each in balls]
        last, middle = part.joints[own[-1]], _in_root(data, body, np.vstack(balls)[:, :3].mean(axis=0))
        lever = np.linalg.norm(np.cross(data.xaxis[last], middle - data.xanchor[last]))
        if lever < _WHEEL * (middle[2] - min(map(min, ends))) and not part.model.jnt_limited[last]:
            return []
        low = [each <= min(map(min, ends)) + _SOLE * height for each in ends]
        x, y, z = np.vstack([each[near, :3] for each, near in zip(balls, low, strict=True)]).mean(axis=0).tolist()
        geoms = [index for index, near in enumerate(low) if near.any() or len(feet) == 2]
        pitching = [joint for joint in own if abs(data.xaxis[part.joints[joint], 1]) > _SIDEWAYS]
        legs.append(
            Leg(body, own, pitching, (round(x, 4), round(y, 4), round(z, 4)), geoms, _in_root(data, body, (x, y, z)))
        )
    return legs if 2 * sum(leg.place[1] > 0.0 for leg in legs) == len(legs) else []


def _reaching(part: Part, leg: Leg, start: np.ndarray, rise: float, keeps_level: bool) -> np.ndarray | None:
    """A pose near `start` that has the sole `rise` above its place, if the joints' limits allow one."""
    model, data = part.model, _posed(part, part.default_joint_pos, mujoco.MjData(part.model))
    level, pose, rows = data.xmat[leg.body + 1].reshape(3, 3).copy(), start.copy(), 6 if keeps_level else 3
    jacobian, dofs = np.zeros((6, model.nv)), model.jnt_dofadr[part.joints][leg.joints]
    for _ in range(100):
        sole = _in_root(_posed(part, pose, data), leg.body, leg.sole)
        tilt = 0.5 * np.cross(data.xmat[leg.body + 1].reshape(3, 3).T, level.T).sum(axis=0)
        error = np.hstack([np.add(leg.place, (0.0, 0.0, rise)) - sole, tilt])[:rows]
        if np.linalg.norm(error) < 0.05 * abs(rise):
            return pose
        mujoco.mj_jac(model, data, jacobian[:3], jacobian[3:], sole, leg.body + 1)
        pose[leg.joints] += np.linalg.lstsq(jacobian[:rows, dofs], 0.5 * error, rcond=1e-3)[0].clip(-0.1, 0.1)
        pose = pose.clip(*part.joint_limits.T)
    return None


def bent_knees(part: Part, legs: list[Leg]) -> dict[str, float]:
    """New positions for the joints of legs that are nearly straight, since such a leg cannot push off.

    Each sole stays under the same spot. A biped's knees go forwards, and any other's towards the robot's middle.
    """
    rest, is_biped, data = part.default_joint_pos, len(legs) == 2, mujoco.MjData(part.model)
    height, found = -float(np.mean([leg.place[2] for leg in legs])), dict[str, float]()
    if all(_reaching(part, leg, rest, -_SLACK * height, is_biped) is not None for leg in legs):
        return {}
    for leg in legs:
        starts = [rest + turn * np.eye(len(rest))[joint] for joint, turn in product(leg.joints, (-0.8, 0.8))]
        tried = [_reaching(part, leg, start, _BEND[not is_biped] * height, is_biped) for start in starts]
        if not (poses := [pose for pose in tried if pose is not None]):
            return {}
        ahead, anchors = 1.0 if is_biped else -np.sign(leg.place[0]), np.take(part.joints, leg.joints)
        # The way that the knee points decides, and among poses that agree in it the least change does.
        merits = [
            ahead * _posed(part, pose, data).xanchor[anchors, 0].sum() / height - 0.1 * np.abs(pose - rest).sum()
            for pose in poses
        ]
        best = poses[np.argmax(merits)]
        found |= {part.joint_names[joint]: round(float(best[joint]), 2) + 0.0 for joint in leg.joints}
    return found
