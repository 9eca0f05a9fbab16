"""The engine's actuators that hold joints at their targets: the file's servos, and the PD drives added to them.

Tier 1 has targets and gains for each joint. A servo may pull on several joints, and a joint may have several servos.
"""

import numpy as np
import warp as wp

from workbench.runtime.all_cores import on_all_cores
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.context import Runtime
from workbench.sim.engines import numbers as nb
from workbench.sim.engines.numbers import Numbers
from workbench.sim.model.parts import Part
from workbench.sim.physics import Physics

_ADDED, _POSITION, _VELOCITY, _NO_SERVO = range(4)
# The columns of `_Table.exact`, and how many parameters MuJoCo keeps for an actuator's gain and for its bias.
_GAIN, _OFFSET, _STIFFNESS, _DAMPING, _LOW, _HIGH = range(6)
_PARAMETERS = 10


@wp.struct
class _Table:
    # For each actuator that acts on joints: its kind, its numbers in the engine, and its numbers as compiled.
    kind: wp.array[int]
    actuator: wp.array[int]
    control: wp.array[int]
    exact: wp.array2d[wp.float64]
    # [actuator, k]: its joints and then -1. For each of them, the actuator's travel per unit of the joint's,
    # and how much the actuator's stiffness and damping change with the joint's.
    joint: wp.array2d[int]
    link: wp.array2d[wp.vec3]
    # For each joint: the stiffness, damping and effort limit that the compiled numbers stand for.
    compiled: wp.array[wp.vec3]
    # For each joint: its default position, and MuJoCo's coordinate at position 0.
    rest: wp.array[wp.vec2]


@wp.func
def _gains(table: _Table, row: int, stiffness: wp.array[float], damping: wp.array[float]) -> wp.vec2:
    """How far the actuator's stiffness and damping are from those that were compiled."""
    change = wp.vec2()
    for k in range(table.joint.shape[1]):
        j = table.joint[row, k]
        if j >= 0:
            change[0] += table.link[row, k][1] * (stiffness[j] - table.compiled[j][0])
            change[1] += table.link[row, k][2] * (damping[j] - table.compiled[j][1])
    return change


@wp.kernel
def _publish_actuators(
    table: _Table,
    stiffness: wp.array2d[float],
    damping: wp.array2d[float],
    limits: wp.array2d[float],
    gainprm: Numbers,
    biasprm: Numbers,
    forcerange: Numbers,
) -> None:
    env, row = wp.tid()
    exact = table.exact[row]
    at = _PARAMETERS * table.actuator[row]
    strength = float(0.0)
    length = float(0.0)
    for k in range(table.joint.shape[1]):
        j = table.joint[row, k]
        if j >= 0:
            strength = wp.max(strength, wp.min(limits[env, j] / table.compiled[j][2], 1e12))
            length += table.link[row, k][0] * (table.rest[j][0] + table.rest[j][1])
    nb.put_exact(forcerange, env, 2 * table.actuator[row], exact[_LOW] * wp.float64(strength))
    nb.put_exact(forcerange, env, 2 * table.actuator[row] + 1, exact[_HIGH] * wp.float64(strength))
    if table.kind[row] == _NO_SERVO:
        return
    change = _gains(table, row, stiffness[env], damping[env])
    kp = wp.max(exact[_STIFFNESS] + wp.float64(change[0]), wp.float64(0.0))
    kd = wp.max(exact[_DAMPING] + wp.float64(change[1]), wp.float64(0.0))
    nb.put_exact(biasprm, env, at + 1, -kp)
    nb.put_exact(biasprm, env, at + 2, -kd)
    # A servo's control keeps its meaning as a position or a velocity.
    if table.kind[row] == _POSITION:
        nb.put_exact(gainprm, env, at, exact[_GAIN] * (kp / exact[_STIFFNESS]))
        nb.put_exact(biasprm, env, at, exact[_OFFSET] * (kp / exact[_STIFFNESS]))
    if table.kind[row] == _VELOCITY:
        nb.put_exact(gainprm, env, at, exact[_GAIN] * (kd / exact[_DAMPING]))
        nb.put_exact(biasprm, env, at, exact[_OFFSET] + kp * wp.float64(length))


@wp.kernel
def _publish_joints(
    ids: wp.array[int],
    exact: wp.array2d[wp.float64],
    compiled: wp.array[wp.vec3],
    limits: wp.array2d[float],
    actfrcrange: Numbers,
) -> None:
    env, j = wp.tid()
    limit = wp.float64(wp.min(limits[env, j], 1e30))
    unchanged = limits[env, j] == compiled[j][2]
    nb.put_exact(actfrcrange, env, 2 * ids[j], wp.where(unchanged, exact[j, 0], -limit))
    nb.put_exact(actfrcrange, env, 2 * ids[j] + 1, wp.where(unchanged, exact[j, 1], limit))


@on_all_cores(grain=400)
@wp.kernel
def _steer(table: _Table, targets: wp.array2d[wp.vec2], gainprm: Numbers, biasprm: Numbers, ctrl: Numbers) -> None:
    env, row = wp.tid()
    kind = table.kind[row]
    if kind == _NO_SERVO:
        return
    wanted = wp.vec2()
    for k in range(table.joint.shape[1]):
        j = table.joint[row, k]
        if j >= 0:
            # An added drive is given the whole target, and a servo the step from the one that its control holds.
            shift = wp.where(kind == _ADDED, table.rest[j][1], -table.rest[j][0])
            wanted += table.link[row, k][0] * wp.vec2(targets[env, j][0] + shift, targets[env, j][1])
    at = _PARAMETERS * table.actuator[row]
    force = -nb.get(biasprm, env, at + 1) * wanted[0] - nb.get(biasprm, env, at + 2) * wanted[1]
    gain = nb.get(gainprm, env, at)
    if kind == _ADDED:
        nb.put(ctrl, env, table.control[row], force)
    elif gain != 0.0:
        nb.put(ctrl, env, table.control[row], nb.get(ctrl, env, table.control[row]) + force / gain)


def _links(part: Part) -> tuple[list[tuple[int, int, dict[int, tuple[float, ...]]]], np.ndarray]:
    """Each actuator's number, kind and links by joint; and the stiffness and damping that they give each joint."""
    table, servos = part.drives, [actuator for actuator in part.drives.kept if actuator.is_servo]
    gains, rows = np.array([table.stiffness, table.damping]).T, []
    for joint in {joint for servo in servos for joint in servo.moments}:
        parts = [
            servo.share(joint) * np.array([servo.stiffness, servo.damping])
            for servo in servos
            if joint in servo.moments
        ]
        gains[joint] = np.sum(parts, axis=0)
    for index, actuator in enumerate(table.kept):
        links = {}
        for joint, moment in actuator.moments.items():
            # A change is shared out as the gains are, or evenly if they are all 0.
            even = 1.0 / max(sum(joint in servo.moments for servo in servos), 1) / actuator.share(joint)
            own = zip((actuator.stiffness, actuator.damping), gains[joint], strict=True)
            links[joint] = (moment, *((gain / total if total else even) / len(actuator.moments) for gain, total in own))
        if links:
            rows.append((index, {"position": _POSITION, "velocity": _VELOCITY}.get(actuator.kind, _NO_SERVO), links))
    rows += [(len(table.kept) + k, _ADDED, {joint: (1.0, 1.0, 1.0)}) for k, joint in enumerate(table.added)]
    return rows, gains


class Servos:
    def __init__(self, runtime: Runtime, physics: Physics, name: str, data: dict[str, Buffer]) -> None:
        part, place, self._physics, self._envs = physics.parts[name], physics.places[name], physics, runtime.num_envs
        model, (rows, gains) = part.model, _links(part)
        ids, width = np.array([row[0] for row in rows], int), max((len(row[2]) for row in rows), default=1)
        joints, links = np.full((len(rows), width), -1), np.zeros((len(rows), width, 3))
        for row, (_, _, own) in enumerate(rows):
            joints[row, : len(own)], links[row, : len(own)] = list(own), list(own.values())
        bias = model.actuator_biasprm[ids, :3] * (1.0, -1.0, -1.0)
        self._table = table = _Table()
        for field, values in {
            "kind": np.array([row[1] for row in rows], int),
            "actuator": place.actuator + ids,
            "control": place.control + model.actuator_ctrladr[ids],
            "exact": np.column_stack([model.actuator_gainprm[ids, 0], bias, model.actuator_forcerange[ids]]),
            "joint": joints,
            "link": links,
            "compiled": np.column_stack([gains, part.drives.spec_effort_limit]),
            "rest": np.column_stack([part.default_joint_pos, part.joint_references]),
        }.items():
            if len(values):
                setattr(table, field, runtime.buffers.constant(values, _Table.vars[field].type.dtype).array)  # type: ignore[attr-defined]
        self._count, self._data = len(rows), data
        self._joint_ids = runtime.buffers.constant(place.joint + np.array(part.joints)).array
        self._joint_ranges = runtime.buffers.constant(model.jnt_actfrcrange[part.joints], wp.float64).array

    def steer(self, targets: wp.array) -> None:
        """Turn each joint's position and velocity target into controls. The file's own have to be there already."""
        fields = [self._physics.engine[name] for name in ("actuator_gainprm", "actuator_biasprm", "ctrl")]
        wp.launch(_steer, (self._envs, self._count), [self._table, targets, *fields])

    def publish_gains(self) -> None:
        engine, limits = self._physics.engine, self._data["joint_effort_limits"].array
        inputs = [self._table, self._data["joint_stiffness"].array, self._data["joint_damping"].array, limits]
        outputs = [engine[f"actuator_{name}"] for name in ("gainprm", "biasprm", "forcerange")]
        wp.launch(_publish_actuators, (self._envs, self._count), inputs, outputs)
        inputs = [self._joint_ids, self._joint_ranges, self._table.compiled, limits]
        wp.launch(_publish_joints, limits.shape, inputs, [engine["jnt_actfrcrange"]])
