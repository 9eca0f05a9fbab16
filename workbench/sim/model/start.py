"""Where a part starts: from its file's keyframe, the floor that it stood on, and the config."""

from dataclasses import dataclass, field
from typing import Any

import mujoco
import numpy as np

from workbench.sim.cfg.assets import InitialStateCfg
from workbench.sim.cfg.values import rotation
from workbench.sim.model.drives.file_actuators import FileActuator
from workbench.sim.model.enums import DYNAMICS, JOINT
from workbench.utils import checks, names
from workbench.utils.errors import ConfigError


@dataclass(frozen=True)
class Keyframe:
    """A keyframe by the names of joints, actuators and bodies, so that it still fits when some have been removed."""

    qpos: dict[str, np.ndarray] = field(default_factory=dict)
    ctrl: dict[str, np.ndarray] = field(default_factory=dict)
    act: dict[str, np.ndarray] = field(default_factory=dict)
    mocap: dict[str, np.ndarray] = field(default_factory=dict)
    # Whether it has velocities.
    moves: bool = False


@dataclass(frozen=True)
class Start:
    """`qpos`, `act` and `ctrl` are in the layout of the part's model. Poses are in the env's frame."""

    # The position and the quaternion (w, x, y, z) of the file's world.
    frame: np.ndarray
    # The same for each mocap body.
    mocap: np.ndarray
    qpos: np.ndarray
    act: np.ndarray
    ctrl: np.ndarray
    joint_vel: list[float]
    root_vel: list[float]


def _span(addresses: np.ndarray, counts: np.ndarray, index: int) -> slice:
    return slice(addresses[index], addresses[index] + counts[index])


def read_keyframe(spec: Any, model: Any) -> Keyframe:
    """The keyframe 'home', or else the first that has positions."""
    keys = sorted((k for k, key in enumerate(spec.keys) if len(key.qpos)), key=lambda k: model.key(k).name != "home")
    if not keys:
        return Keyframe()
    key, widths = model.key(keys[0]), np.diff([*model.jnt_qposadr, model.nq])
    actuators = {model.actuator(index).name: index for index in range(model.nactuator)}
    poses = np.hstack([key.mpos.reshape(-1, 3), key.mquat.reshape(-1, 4)])
    return Keyframe(
        {model.joint(j).name: key.qpos[_span(model.jnt_qposadr, widths, j)] for j in range(model.njnt)},
        {name: key.ctrl[_span(model.actuator_ctrladr, model.actuator_ctrlnum, a)] for name, a in actuators.items()},
        {name: key.act[_span(model.actuator_actadr, model.actuator_actnum, a)] for name, a in actuators.items()}
        if len(spec.keys[keys[0]].act)
        else {},
        {model.body(body).name: poses[mocap] for body, mocap in enumerate(model.body_mocapid) if mocap >= 0},
        bool(key.qvel.any()),
    )


def _times(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    pose = np.zeros(7)
    mujoco.mju_mulPose(pose[:3], pose[3:], first[:3], first[3:], second[:3], second[3:])
    return pose


def _inverse(pose: np.ndarray) -> np.ndarray:
    inverse = np.zeros(7)
    mujoco.mju_negPose(inverse[:3], inverse[3:], pose[:3], pose[3:])
    return inverse


def _placed(pose: np.ndarray, state: InitialStateCfg) -> np.ndarray:
    position = pose[:3] if state.pos is None else checks.vector("init_state.pos", state.pos, 3)
    turn = pose[3:] if state.rot is None else np.roll(rotation("init_state.rot", state.rot), 1)
    return np.array([*position, *turn])


def start_state(
    model: Any,
    joints: list[int],
    base: str,
    keyframe: Keyframe,
    state: InitialStateCfg,
    floor_height: float,
    actuators: list[FileActuator],
) -> Start:
    """The part's initial state. A root that cannot float takes the rest of its file to where the config puts it."""
    qpos, frame = model.qpos0.copy(), np.array([0.0, 0.0, -floor_height, 1.0, 0.0, 0.0, 0.0])
    for joint, address in enumerate(model.jnt_qposadr):
        values = keyframe.qpos.get(model.joint(joint).name, ())
        qpos[address : address + len(values)] = values
    joint_names, at = [model.joint(joint).name for joint in joints], model.jnt_qposadr[joints]
    for address, value in zip(at, names.per_name(state.joint_pos, joint_names, [None] * len(at)), strict=True):
        if value is not None:
            qpos[address] = model.qpos0[address] + checks.number("An initial joint value", value)
    speeds = names.per_name(state.joint_vel, joint_names, [0.0] * len(at))
    root_vel = [
        *checks.vector("init_state.lin_vel", state.lin_vel, 3),
        *checks.vector("init_state.ang_vel", state.ang_vel, 3),
    ]
    if base != "floating" and any(root_vel):
        raise ConfigError("init_state gives a root velocity, but the base is not floating.")

    def pose_of(body: int) -> np.ndarray:
        return keyframe.mocap.get(model.body(body).name, np.array([*model.body_pos[body], *model.body_quat[body]]))

    if base != "floating" and (state.pos is not None or state.rot is not None):
        root = pose_of(1)
        frame = _times(_placed(_times(frame, root), state), _inverse(root))
    for address in model.jnt_qposadr[model.jnt_type == JOINT.FREE]:
        qpos[address : address + 7] = _times(frame, qpos[address : address + 7])
    if base == "floating":
        qpos[:7] = _placed(qpos[:7], state)
    act, ctrl = _at_rest(model, qpos[at], keyframe, actuators)
    mocap = np.reshape([_times(frame, pose_of(b)) for b in np.flatnonzero(model.body_mocapid >= 0).tolist()], (-1, 7))
    return Start(frame, mocap, qpos, act, ctrl, [checks.number("An initial joint value", v) for v in speeds], root_vel)


def _at_rest(model: Any, pose: np.ndarray, key: Keyframe, actuators: list[FileActuator]) -> tuple[np.ndarray, ...]:
    """The activations and controls at which servos hold `pose`, motors are off, and the rest is as in the keyframe."""
    act, ctrl = np.zeros(model.na), np.zeros(model.nu)
    for index, actuator in enumerate(actuators):
        states = _span(model.actuator_actadr, model.actuator_actnum, index)
        controls = _span(model.actuator_ctrladr, model.actuator_ctrlnum, index)
        length = sum(moment * pose[joint] for joint, moment in actuator.moments.items())
        offset, slope = model.actuator_biasprm[index, :2]
        holding = -(offset + slope * length) / actuator.gain if actuator.gain and actuator.moments else 0.0
        if actuator.kind == "position":
            act[states] = ctrl[controls] = holding
        elif actuator.kind == "other":
            ctrl[controls] = key.ctrl.get(actuator.name, 0.0)
            if model.actuator_dyntype[index] == DYNAMICS.INTEGRATOR and slope < 0.0:
                act[states] = holding
        act[states] = key.act.get(actuator.name, act[states])
    return act, ctrl
