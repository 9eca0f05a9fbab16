"""Turns joint targets into what the solver applies, before every physics step."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import warp as wp

from workbench.runtime.all_cores import on_all_cores
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import EnvMask
from workbench.runtime.context import Runtime, announcing
from workbench.runtime.rng import Random, peek, uniform
from workbench.sim.assets import writes
from workbench.sim.assets.custom_drives import CustomDrive
from workbench.sim.assets.data import Explaining
from workbench.sim.assets.servos import Servos
from workbench.sim.engines.numbers import Numbers, get, put
from workbench.sim.model.drives.table import CUSTOM, IMPLICIT
from workbench.sim.model.enums import EQUALITY
from workbench.sim.physics import Physics
from workbench.utils import names
from workbench.utils.errors import lookup


@wp.struct
class _Joints:
    joint_pos: wp.array2d[float]
    joint_vel: wp.array2d[float]
    joint_pos_target: wp.array2d[float]
    joint_vel_target: wp.array2d[float]
    joint_effort_target: wp.array2d[float]
    encoder_bias: wp.array2d[float]
    joint_stiffness: wp.array2d[float]
    joint_damping: wp.array2d[float]
    joint_effort_limits: wp.array2d[float]
    soft_joint_vel_limits: wp.array2d[float]
    computed_torque: wp.array2d[float]
    applied_torque: wp.array2d[float]
    joint_vel_before: wp.array2d[float]


@wp.struct
class _Setup:
    kind: wp.array[int]
    saturation: wp.array[float]
    dof: wp.array[int]


@wp.struct
class _DelayLine:
    # [env, joint, age] of (position, velocity, effort, 1); a last entry of 0 marks a line that is empty.
    targets: wp.array3d[wp.vec4]
    lags: wp.array[wp.vec3i]
    rng: Random


@wp.func
def _delayed(line: _DelayLine, env: int, joint: int, newest: wp.vec4) -> wp.vec4:
    empty = line.targets[env, joint, 0][3] == 0.0
    for age in range(line.targets.shape[2] - 1, 0, -1):
        line.targets[env, joint, age] = wp.where(empty, newest, line.targets[env, joint, age - 1])
    line.targets[env, joint, 0] = newest
    lags = line.lags[joint]
    extra = int(uniform(peek(line.rng, env), lags[2], 0.0, float(lags[1] - lags[0] + 1)))
    return line.targets[env, joint, wp.min(lags[0] + extra, lags[1])]


@on_all_cores(grain=150)
@wp.kernel
def _drive(
    joints: _Joints,
    setup: _Setup,
    line: _DelayLine,
    servo_targets: wp.array2d[wp.vec2],
    qfrc_applied: Numbers,
) -> None:
    i, j = wp.tid()
    target = wp.vec4(
        joints.joint_pos_target[i, j], joints.joint_vel_target[i, j], joints.joint_effort_target[i, j], 1.0
    )
    if line.targets.shape[2] > 1:
        target = _delayed(line, i, j, target)
    target[0] -= joints.encoder_bias[i, j]  # the drive holds the encoder's reading at the target
    velocity = joints.joint_vel[i, j]
    pd = joints.joint_stiffness[i, j] * (target[0] - joints.joint_pos[i, j]) + joints.joint_damping[i, j] * (
        target[1] - velocity
    )
    computed = wp.where(setup.kind[j] == CUSTOM, joints.computed_torque[i, j], pd + target[2])
    limit = joints.joint_effort_limits[i, j]
    low = -limit
    high = limit
    if setup.saturation[j] > 0.0:
        speed = velocity / joints.soft_joint_vel_limits[i, j]
        low = wp.clamp(setup.saturation[j] * (-1.0 - speed), -limit, limit)
        high = wp.clamp(setup.saturation[j] * (1.0 - speed), -limit, limit)
    applied = wp.where(wp.isnan(computed), computed, wp.clamp(computed, low, high))
    joints.computed_torque[i, j] = computed
    joints.applied_torque[i, j] = applied
    joints.joint_vel_before[i, j] = velocity
    servo_targets[i, j] = wp.vec2(target[0], target[1])
    # The solver adds an implicit drive's PD effort itself, clamped to the limit; it gets only the rest.
    put(qfrc_applied, i, setup.dof[j], applied - wp.where(setup.kind[j] == IMPLICIT, wp.clamp(pd, -limit, limit), 0.0))


@wp.kernel
def _next_episode(mask: wp.array[wp.bool], line: _DelayLine) -> None:
    env = wp.tid()
    if mask[env]:
        line.rng.count[env] = line.rng.count[env] + 1
        for joint in range(line.targets.shape[1]):
            line.targets[env, joint, 0] = wp.vec4()


@wp.kernel
def _read_back(
    joints: _Joints, setup: _Setup, columns: wp.array[int], qfrc_actuator: Numbers, qfrc_applied: Numbers
) -> None:
    i, k = wp.tid()
    j = columns[k]
    applied = get(qfrc_actuator, i, setup.dof[j]) + get(qfrc_applied, i, setup.dof[j])
    joints.computed_torque[i, j] = applied + (joints.computed_torque[i, j] - joints.applied_torque[i, j])
    joints.applied_torque[i, j] = applied


class ActuatorGroup(Explaining):
    """The joints that one actuator config drives."""

    def __init__(self, cfg: Any, joint_names: list[str]) -> None:
        self.cfg, self.joint_indices = cfg, names.find(cfg.joint_names_expr, joint_names, "joint")
        self.joint_names, self.num_joints = [joint_names[j] for j in self.joint_indices], len(self.joint_indices)


class TargetCommand(Explaining):
    """The drives' targets, and writers that take values for the listed envs and joints."""

    def __init__(self, runtime: Runtime, data: dict[str, Buffer]) -> None:
        self.runtime = runtime
        self.position, self.velocity, self.effort = (data[f"joint_{of}_target"] for of in ("pos", "vel", "effort"))

    @announcing("the simulation was written to")
    def _set(self, target: Buffer, value: Any, joint_ids: Any, env_ids: Any) -> None:
        writes.write_by_index(self.runtime.buffers, target, "value", value, env_ids, joint_ids)

    def set_position_index(self, value: Any, joint_ids: Any = None, env_ids: Any = None) -> None:
        """As the asset's `set_joint_position_target_index`."""
        self._set(self.position, value, joint_ids, env_ids)

    def set_velocity_index(self, value: Any, joint_ids: Any = None, env_ids: Any = None) -> None:
        """As the asset's `set_joint_velocity_target_index`."""
        self._set(self.velocity, value, joint_ids, env_ids)

    def set_effort_index(self, value: Any, joint_ids: Any = None, env_ids: Any = None) -> None:
        """As the asset's `set_joint_effort_target_index`."""
        self._set(self.effort, value, joint_ids, env_ids)


class Actuators(Explaining, Mapping[str, ActuatorGroup]):
    """All drives of one articulation. By name it has those of the config."""

    def __init__(
        self, runtime: Runtime, physics: Physics, name: str, data: dict[str, Buffer], cfgs: Mapping[str, Any]
    ) -> None:
        part = physics.parts[name]
        self._groups = {group: ActuatorGroup(cfg, part.joint_names) for group, cfg in cfgs.items() if cfg is not None}
        self.target_command = TargetCommand(runtime, data)
        # The pairs of joints that an equality of the file makes move together.
        ties = np.stack([part.model.eq_obj1id, part.model.eq_obj2id], axis=1)[part.model.eq_type == EQUALITY.JOINT]
        self.tied_joints = [{part.joints.index(joint) for joint in pair if joint >= 0} for pair in ties.tolist()]
        self.runtime, self._physics, self._name, self._data = runtime, physics, name, data
        self.table = table = part.drives
        self.servos = Servos(runtime, physics, name, data)
        self.computed_effort, self.applied_effort = data["computed_torque"], data["applied_torque"]
        buffers, self._shape = runtime.buffers, data["joint_pos"].array.shape
        self._joints, self._setup, self._line = _Joints(), _Setup(), _DelayLine()
        for field in _Joints.vars:  # type: ignore[attr-defined]
            setattr(self._joints, field, data[field].array)
        self._setup.kind = buffers.constant(table.kind).array
        self._setup.dof = buffers.constant(physics.places[name].dof + part.model.jnt_dofadr[part.joints]).array
        self._targets = buffers.allocate(f"{name}/servo_targets", self._shape, wp.vec2, role="scratch").array
        on_joints = sorted({joint for actuator in table.kept for joint in actuator.moments})
        # An actuator on a site or a spatial tendon may act on any joint.
        everywhere = any(not actuator.moments for actuator in table.kept)
        self._from_file = list(range(self._shape[1])) if everywhere else on_joints
        self._setup.saturation = buffers.constant(table.saturation, float).array
        self._longest_lag = max(greatest for _, greatest, _ in table.delay)
        if self._longest_lag:
            self._line.targets = buffers.allocate(
                f"{name}/delay_line", (*self._shape, self._longest_lag + 1), wp.vec4
            ).array
            self._line.lags = buffers.constant(np.array(table.delay), wp.vec3i).array
            self._line.rng = runtime.random.stream(f"{name}/delay").warp
        self.custom = [
            CustomDrive(runtime, name, actuator, func, ids, data) for actuator, (func, ids) in table.custom.items()
        ]

    def __getitem__(self, name: str) -> ActuatorGroup:
        return lookup("actuator", name, self._groups)

    def __iter__(self) -> Iterator[str]:
        return iter(self._groups)

    def __len__(self) -> int:
        return len(self._groups)

    def apply(self) -> None:
        outputs = [self._targets, self._physics.engine["qfrc_applied"]]
        wp.launch(_drive, self._shape, [self._joints, self._setup, self._line, *outputs])
        self.servos.steer(self._targets)

    def read_back(self) -> None:
        """After a physics step, replace the estimated efforts with the true ones where the file's actuators act."""
        if self._from_file:
            columns, engine = self.runtime.buffers.constant(self._from_file).array, self._physics.engine
            inputs = [self._joints, self._setup, columns, engine["qfrc_actuator"], engine["qfrc_applied"]]
            wp.launch(_read_back, (self._shape[0], columns.size), inputs)

    def reset(self, mask: EnvMask) -> None:
        if self._longest_lag:
            wp.launch(_next_episode, self._shape[0], [mask.warp, self._line])
