"""Between the engine's state and Tier 1, in both directions.

The engine's numbers are the truth, and may be more precise. So Tier 1 goes back only where somebody has changed it.
"""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np
import warp as wp

from workbench.runtime.all_cores import on_all_cores
from workbench.runtime.context import Runtime
from workbench.sim.engines import numbers as nb
from workbench.sim.engines.engine import STATE, Engine
from workbench.sim.engines.numbers import Numbers
from workbench.sim.model.drives.speed_limits import CLOCK, CLOCK_SPEED
from workbench.sim.model.parts import Part
from workbench.sim.state.arrays import BALL, FREE, Joints, State

# The arrays that an episode starts afresh. The others are written before every step.
_RESET = STATE[: STATE.index("ctrl")]


@wp.func
def _vector(row: wp.array[float], at: int) -> wp.vec3:
    return wp.vec3(row[at], row[at + 1], row[at + 2])


@wp.func
def _quat(row: wp.array[float], at: int) -> wp.quat:
    return wp.quat(row[at], row[at + 1], row[at + 2], row[at + 3])


@wp.func
def _store_vector(row: wp.array[float], at: int, value: wp.vec3) -> None:
    for axis in range(3):
        row[at + axis] = value[axis]


@wp.func
def _exchange_position(pull: bool, ours: wp.vec3, frame: wp.vec3, theirs: Numbers, env: int, at: int) -> wp.vec3:
    shown = frame + nb.get_vector(theirs, env, at)
    if pull:
        return shown
    for axis in range(3):
        if ours[axis] != shown[axis]:
            nb.put_exact(theirs, env, at + axis, wp.float64(ours[axis]) - wp.float64(frame[axis]))
    return ours


@wp.func
def _exchange_free_velocity(
    pull: bool, state: State, joints: Joints, qvel: Numbers, env: int, joint: int, changed: bool
) -> None:
    """MuJoCo's is that of the link's origin, with the angular part in the link's axes."""
    row = state.joint_qd[env]
    dof = joints.dof[joint]
    at = joints.qvel[joint]
    turn = wp.normalize(_quat(state.joint_q[env], joints.coord[joint] + 3))
    arm = wp.quat_rotate(turn, state.body_com[env, joints.body[joint]])
    angular = wp.quat_rotate(turn, nb.get_vector(qvel, env, at + 3))
    linear = nb.get_vector(qvel, env, at) + wp.cross(angular, arm)
    if pull:
        _store_vector(row, dof, linear)
        _store_vector(row, dof + 3, angular)
    elif changed or not (linear == _vector(row, dof) and angular == _vector(row, dof + 3)):
        nb.put_vector(qvel, env, at, _vector(row, dof) - wp.cross(_vector(row, dof + 3), arm))
        nb.put_vector(qvel, env, at + 3, wp.quat_rotate_inv(turn, _vector(row, dof + 3)))


@on_all_cores(grain=300)
@wp.kernel
def _exchange(
    pull: bool,
    mask: wp.array[wp.bool],
    joints: Joints,
    state: State,
    qpos: Numbers,
    qvel: Numbers,
    mocap_pos: Numbers,
    mocap_quat: Numbers,
) -> None:
    # One kernel serves both directions, so that it compares Tier 1 with the very bits that it wrote there.
    env, joint = wp.tid()
    if mask:
        if not mask[env]:
            return
    if joint >= joints.kind.shape[0]:
        body = joint - joints.kind.shape[0]
        pose = state.mocap_q[env, body]
        position = _exchange_position(pull, pose.p, state.frames[env], mocap_pos, env, 3 * body)
        facing = nb.get_quat(mocap_quat, env, 4 * body)
        if pull:
            state.mocap_q[env, body] = wp.transform(position, facing)
        elif not facing == pose.q:  # noqa: SIM201 - Warp has no != for vectors
            nb.put_quat(mocap_quat, env, 4 * body, pose.q)
        return
    kind = joints.kind[joint]
    row = state.joint_q[env]
    coord = joints.coord[joint]
    dof = joints.dof[joint]
    at = joints.qpos[joint]
    if kind != FREE and kind != BALL:
        value = float(nb.get_exact(qpos, env, at) - joints.reference[joint])
        speed = nb.get(qvel, env, joints.qvel[joint])
        if pull:
            row[coord] = value
            state.joint_qd[env, dof] = speed
            return
        if row[coord] != value:
            nb.put_exact(qpos, env, at, wp.float64(row[coord]) + joints.reference[joint])
        if state.joint_qd[env, dof] != speed:
            nb.put(qvel, env, joints.qvel[joint], state.joint_qd[env, dof])
        return
    if kind == FREE:
        _store_vector(row, coord, _exchange_position(pull, _vector(row, coord), state.frames[env], qpos, env, at))
        coord += 3
        at += 3
    turn = nb.get_quat(qpos, env, at)
    changed = not turn == _quat(row, coord)  # noqa: SIM201
    if pull:
        for axis in range(4):
            row[coord + axis] = turn[axis]
    elif changed:
        nb.put_quat(qpos, env, at, _quat(row, coord))
    if kind == FREE:
        _exchange_free_velocity(pull, state, joints, qvel, env, joint, changed)
        return
    unit = wp.normalize(_quat(row, coord))
    spin = wp.quat_rotate(unit, nb.get_vector(qvel, env, joints.qvel[joint]))
    if pull:
        _store_vector(state.joint_qd[env], dof, spin)
    elif not spin == _vector(state.joint_qd[env], dof):  # noqa: SIM201
        nb.put_vector(qvel, env, joints.qvel[joint], wp.quat_rotate_inv(unit, _vector(state.joint_qd[env], dof)))


@wp.func
def _restart_one(into: Numbers, defaults: wp.array2d[wp.float64], row: int, env: int, index: int) -> None:
    if index < wp.max(into.float32.shape[1], into.float64.shape[1]):
        nb.put_exact(into, env, index, defaults[row, index])


@wp.kernel
def _restart(
    mask: wp.array[wp.bool],
    origins: wp.array[wp.vec3],
    defaults: wp.array2d[wp.float64],
    frames: wp.array[wp.vec3],
    qpos: Numbers,
    qvel: Numbers,
    act: Numbers,
    history: Numbers,
    plastic: Numbers,
    plugin_state: Numbers,
    qacc_warmstart: Numbers,
    time: Numbers,
    mocap_pos: Numbers,
    mocap_quat: Numbers,
) -> None:
    env, index = wp.tid()
    if not mask[env]:
        return
    if index == 0:
        frames[env] = origins[env]
    _restart_one(qpos, defaults, 0, env, index)
    _restart_one(qvel, defaults, 1, env, index)
    _restart_one(act, defaults, 2, env, index)
    _restart_one(history, defaults, 3, env, index)
    _restart_one(plastic, defaults, 4, env, index)
    _restart_one(plugin_state, defaults, 5, env, index)
    _restart_one(qacc_warmstart, defaults, 6, env, index)
    _restart_one(time, defaults, 7, env, index)
    _restart_one(mocap_pos, defaults, 8, env, index)
    _restart_one(mocap_quat, defaults, 9, env, index)


def _defaults(model: Any, parts: Mapping[str, Part]) -> np.ndarray:
    """A row for each array that `_restart` fills, in its order."""
    data = mujoco.MjData(model)
    qpos, data.act = (np.concatenate([getattr(p.start, name) for p in parts.values()]) for name in ("qpos", "act"))
    data.qpos[: len(qpos)] = qpos
    if any(part.drives.speed_limits for part in parts.values()):
        data.joint(CLOCK).qvel = CLOCK_SPEED
    mocap = np.concatenate([part.start.mocap for part in parts.values()])
    data.mocap_pos[: len(mocap)], data.mocap_quat[: len(mocap)] = mocap[:, :3], mocap[:, 3:]
    rows = [np.ravel(getattr(data, name)) for name in _RESET]
    width = max(map(len, rows))
    return np.array([np.pad(row, (0, width - len(row))) for row in rows])


class Exchange:
    def __init__(self, runtime: Runtime, engine: Engine, joints: Joints, state: State) -> None:
        self._state, self._shape = state, (runtime.num_envs, joints.kind.size + state.mocap_q.shape[1])
        self._arguments = [joints, state, *(engine[name] for name in ("qpos", "qvel", "mocap_pos", "mocap_quat"))]
        self._defaults = runtime.buffers.constant(_defaults(engine.model, engine.setting.parts), wp.float64).array
        self._restarted = [engine[name] for name in _RESET]

    def pull(self, mask: wp.array | None = None) -> None:
        wp.launch(_exchange, self._shape, [True, mask, *self._arguments])

    def push(self) -> None:
        wp.launch(_exchange, self._shape, [False, None, *self._arguments])

    def restart(self, mask: wp.array, origins: wp.array) -> None:
        """Put the masked envs into the files' starting state, around their `origins`."""
        inputs = [mask, origins, self._defaults, self._state.frames, *self._restarted]
        wp.launch(_restart, (self._shape[0], self._defaults.shape[1]), inputs)
        self.pull(mask)
