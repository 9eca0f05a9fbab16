"""Turns joint targets into what the solver applies, before every physics step."""

import inspect
from functools import partial
from typing import Any

import numpy as np
import torch
import warp as wp

from workbench.runtime import activity
from workbench.runtime.buffers.attributes import AttributeState
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import EnvMask
from workbench.runtime.capture.program import Stage
from workbench.runtime.context import Runtime
from workbench.runtime.rng import Random, peek, uniform
from workbench.sim.engines.physics import Physics
from workbench.sim.model.drives import CUSTOM, IMPLICIT, DriveTable
from workbench.utils.errors import ConfigError


@wp.struct
class _Joints:
    joint_pos: wp.array2d[float]
    joint_vel: wp.array2d[float]
    joint_pos_target: wp.array2d[float]
    joint_vel_target: wp.array2d[float]
    joint_effort_target: wp.array2d[float]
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
    coord: wp.array[int]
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


@wp.kernel
def _drive(
    joints: _Joints,
    setup: _Setup,
    line: _DelayLine,
    solver_pos_target: wp.array2d[float],
    solver_vel_target: wp.array2d[float],
    solver_effort: wp.array2d[float],
) -> None:
    i, j = wp.tid()
    target = wp.vec4(
        joints.joint_pos_target[i, j], joints.joint_vel_target[i, j], joints.joint_effort_target[i, j], 1.0
    )
    if line.targets.shape[2] > 1:
        target = _delayed(line, i, j, target)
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
    solver_pos_target[i, setup.coord[j]] = target[0]
    solver_vel_target[i, setup.dof[j]] = target[1]
    # The solver adds an implicit drive's PD effort itself, clamped to the limit; it gets only the rest.
    solver_effort[i, setup.dof[j]] = applied - wp.where(setup.kind[j] == IMPLICIT, wp.clamp(pd, -limit, limit), 0.0)


@wp.kernel
def _next_episode(mask: wp.array[wp.bool], line: _DelayLine) -> None:
    env = wp.tid()
    if mask[env]:
        line.rng.count[env] = line.rng.count[env] + 1
        for joint in range(line.targets.shape[1]):
            line.targets[env, joint, 0] = wp.vec4()


@wp.kernel
def _publish(values: wp.array2d[float], dof: wp.array[int], out: wp.array2d[float]) -> None:
    i, j = wp.tid()
    out[i, dof[j]] = values[i, j]


class Actuators:
    """All drives of one articulation."""

    def __init__(
        self,
        runtime: Runtime,
        physics: Physics,
        name: str,
        table: DriveTable,
        data: dict[str, Buffer],
        coords: list[int],
        dofs: list[int],
    ) -> None:
        self.runtime, self._physics, self._name, self.table, self._data = runtime, physics, name, table, data
        self.computed_effort = data["computed_torque"]
        buffers, self._shape = runtime.buffers, data["joint_pos"].array.shape
        self._joints, self._setup, self._line = _Joints(), _Setup(), _DelayLine()
        for field in _Joints.vars:  # type: ignore[attr-defined]
            setattr(self._joints, field, data[field].array)
        self._setup.kind, self._setup.coord, self._setup.dof = (
            buffers.constant(ids).array for ids in (table.kind, coords, dofs)
        )
        self._setup.saturation = buffers.constant(table.saturation, float).array
        self._longest_lag = max(greatest for _, greatest, _ in table.delay)
        if self._longest_lag:
            self._line.targets = buffers.allocate(
                f"{name}/delay_line", (*self._shape, self._longest_lag + 1), wp.vec4
            ).array
            self._line.lags = buffers.constant(np.array(table.delay), wp.vec3i).array
            self._line.rng = runtime.random.stream(f"{name}/delay").warp
        for actuator, (func, _) in table.custom.items():
            if hasattr(func, "__dict__") and not inspect.isroutine(func):
                buffers.attribute_states[f"{name}/{actuator}/"] = AttributeState(f"{name}/{actuator}/", func)

    def custom_stages(self) -> list[Stage]:
        return [
            Stage(f"{self._name} actuator {name}", "scene", partial(self._run_custom, name), capturable=False)
            for name in self.table.custom
        ]

    def custom_resets(self) -> list[Any]:
        return [func.reset for func, _ in self.table.custom.values() if hasattr(func, "reset")]

    def _run_custom(self, name: str) -> None:
        func, ids = self.table.custom[name]
        fields = ("joint_pos", "joint_vel", "joint_pos_target", "joint_vel_target", "joint_effort_target")
        with activity.running(f"actuator '{name}'"), torch.no_grad():
            effort = func(*(self._data[field].torch[:, ids] for field in fields))
            if getattr(effort, "shape", None) != (self._shape[0], len(ids)):
                raise ConfigError(
                    f"Expected efforts of shape {(self._shape[0], len(ids))}, got {getattr(effort, 'shape', effort)}."
                )
            self.computed_effort.torch[:, ids] = effort.float()

    def apply(self) -> None:
        control = self._physics.control
        outputs = [
            self._physics.per_env(array) for array in (control.joint_target_q, control.joint_target_qd, control.joint_f)
        ]
        wp.launch(_drive, self._shape, [self._joints, self._setup, self._line, *outputs])

    def reset(self, mask: EnvMask) -> None:
        if self._longest_lag:
            wp.launch(_next_episode, self._shape[0], [mask.warp, self._line])

    def publish_gains(self) -> None:
        """Copy gains and limits into Newton's model."""
        model = self._physics.model
        for field, array in (
            ("joint_stiffness", model.joint_target_ke),
            ("joint_damping", model.joint_target_kd),
            ("joint_effort_limits", model.joint_effort_limit),
        ):
            wp.launch(_publish, self._shape, [self._data[field].array, self._setup.dof, self._physics.per_env(array)])
