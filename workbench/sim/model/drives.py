"""From actuator configs and the robot file to one table with a row per joint."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import newton

from workbench.sim.cfg import ActuatorCfg, CustomActuatorCfg, DCMotorCfg, IdealPDActuatorCfg
from workbench.sim.model.files.document import Drive
from workbench.utils import checks, names
from workbench.utils.errors import ConfigError

IMPLICIT, EXPLICIT, CUSTOM = 0, 1, 2
_NO_LIMIT = 1e6
_MAX_DELAY = 1000


@dataclass
class DriveTable:
    """Lists with an entry per joint. A `saturation` of 0 means that effort does not fall with speed."""

    stiffness: list[float]
    damping: list[float]
    effort_limit: list[float]
    velocity_limit: list[float]
    saturation: list[float]
    kind: list[int]
    # Least lag, greatest lag, and the actuator's number: joints of one actuator share their lag.
    delay: list[tuple[int, int, int]]
    custom: dict[str, tuple[Any, list[int]]] = field(default_factory=dict)


def configure_drives(
    builder: Any, actuators: Mapping[str, ActuatorCfg], own: Mapping[str, Drive], joints: list[str], dofs: list[int]
) -> DriveTable:
    """Build the table, and set the builder's joints up to match it."""
    from_file = [own.get(joint, Drive()) for joint in joints]
    limits = [builder.joint_effort_limit[dof] or _NO_LIMIT for dof in dofs]
    table = DriveTable(
        stiffness=[drive.stiffness for drive in from_file],
        damping=[drive.damping for drive in from_file],
        effort_limit=[min(limit, drive.effort_limit or limit) for limit, drive in zip(limits, from_file, strict=True)],
        velocity_limit=[builder.joint_velocity_limit[dof] or _NO_LIMIT for dof in dofs],
        saturation=[0.0] * len(joints),
        kind=[IMPLICIT] * len(joints),
        delay=[(0, 0, 0)] * len(joints),
    )
    claimed: dict[int, str] = {}
    for number, (name, cfg) in enumerate(actuators.items()):
        try:
            if not isinstance(cfg, ActuatorCfg):
                raise ConfigError(f"Expected an actuator config, got {cfg!r}.")
            ids = names.find(cfg.joint_names_expr, joints, "joint")
            for index in ids:
                if claimed.setdefault(index, name) != name:
                    raise ConfigError(f"Joint '{joints[index]}' is driven by '{claimed[index]}' already.")
            _apply(cfg, number, {joints[index]: (index, dofs[index]) for index in ids}, table, builder)
        except ConfigError as error:
            raise ConfigError(f"Actuator '{name}': {error}") from None
        if isinstance(cfg, CustomActuatorCfg):
            table.custom[name] = (cfg.func, ids)
    for index, dof in enumerate(dofs):
        in_solver = table.kind[index] == IMPLICIT
        builder.joint_target_mode[dof] = (
            newton.JointTargetMode.POSITION_VELOCITY if in_solver else newton.JointTargetMode.NONE
        )
        builder.joint_target_ke[dof], builder.joint_target_kd[dof] = table.stiffness[index], table.damping[index]
        builder.joint_effort_limit[dof] = table.effort_limit[index]
    return table


def _apply(cfg: ActuatorCfg, number: int, joints: dict[str, tuple[int, int]], table: DriveTable, builder: Any) -> None:
    def given(name: str) -> list[tuple[int, int, float]]:
        values = names.per_name(getattr(cfg, name, None), list(joints), [None] * len(joints))
        pairs = zip(joints.values(), values, strict=True)
        return [(*where, checks.number(name, value, at_least=0.0)) for where, value in pairs if value is not None]

    for name, column, passive in (
        ("stiffness", table.stiffness, builder.joint_stiffness),
        ("damping", table.damping, builder.joint_damping),
    ):
        for index, dof, value in given(name):
            column[index], passive[dof] = value, 0.0
    for name, column in (
        ("effort_limit", table.effort_limit),
        ("velocity_limit", table.velocity_limit),
        ("saturation_effort", table.saturation),
    ):
        for index, _, value in given(name):
            column[index] = checks.number(name, value, above=0.0)
    for name, column in (("armature", builder.joint_armature), ("friction", builder.joint_friction)):
        for _, dof, value in given(name):
            column[dof] = value
    least = checks.integer("min_delay", cfg.min_delay)
    greatest = checks.integer("max_delay", cfg.max_delay, at_least=least, at_most=_MAX_DELAY)
    custom = isinstance(cfg, CustomActuatorCfg)
    if custom and (greatest or cfg.stiffness or cfg.damping):
        raise ConfigError("A custom actuator takes no stiffness, damping or delay: model those in its func.")
    for index, _ in joints.values():
        table.delay[index] = (least, greatest, number)
        table.kind[index] = (
            CUSTOM if custom else EXPLICIT if isinstance(cfg, IdealPDActuatorCfg | DCMotorCfg) else IMPLICIT
        )
        if isinstance(cfg, DCMotorCfg) and table.velocity_limit[index] >= _NO_LIMIT:
            raise ConfigError("A DC motor needs a velocity_limit, and the robot file gives none.")
