"""From actuator configs and the file's actuators to one table with a row per joint, and a spec that matches it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import mujoco

from workbench.sim.cfg.assets import ActuatorCfg, CustomActuatorCfg, DCMotorCfg, IdealPDActuatorCfg
from workbench.sim.model.drives.file_actuators import FileActuator, read_actuator
from workbench.sim.model.enums import BIAS, TRANSMISSION
from workbench.utils import checks, names
from workbench.utils.errors import ConfigError, about

IMPLICIT, EXPLICIT, CUSTOM = 0, 1, 2
# What Tier 1 shows where there is no limit, and what MuJoCo is given there.
NO_LIMIT, _UNBOUNDED = 1e6, 1e30
_MAX_DELAY = 1000
_OF_THE_TABLE = ("stiffness", "damping", "effort_limit", "velocity_limit", "saturation_effort")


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
    # The effort limits that the spec's force ranges stand for.
    spec_effort_limit: list[float]
    # The spec's actuators: first those of the file that stay, then a PD drive for each joint listed in `added`.
    kept: list[FileActuator]
    added: list[int] = field(default_factory=list)
    # The limits that the solver holds joints' speeds to, by the joints' indices.
    speed_limits: dict[int, float] = field(default_factory=dict)
    custom: dict[str, tuple[Any, list[int]]] = field(default_factory=dict)
    overrides: list[str] = field(default_factory=list)


def _from_file(model: Any, joints: list[int], velocity_limits: Mapping[str, float]) -> DriveTable:
    actuators = [read_actuator(model, index, joints) for index in range(model.nactuator)]
    stiffness, damping, limits = [], [], []
    for index, joint in enumerate(joints):
        own = [actuator for actuator in actuators if index in actuator.moments]
        stiffness.append(sum((actuator.stiffness * actuator.share(index) for actuator in own), 0.0))
        damping.append(sum((actuator.damping * actuator.share(index) for actuator in own), 0.0))
        together = sum(actuator.force_limit * abs(actuator.moments[index]) for actuator in own) or math.inf
        of_joint = float(abs(model.jnt_actfrcrange[joint]).max()) if model.jnt_actfrclimited[joint] else math.inf
        limits.append(min(together, of_joint, NO_LIMIT))
    speeds, count = [velocity_limits.get(model.joint(joint).name, NO_LIMIT) for joint in joints], len(joints)
    return DriveTable(
        stiffness, damping, limits, speeds, [0.0] * count, [IMPLICIT] * count, [(0, 0, 0)] * count, [*limits], actuators
    )


def configure_drives(
    spec: Any,
    model: Any,
    joints: list[int],
    actuators: Mapping[str, ActuatorCfg | None],
    velocity_limits: Mapping[str, float],
) -> DriveTable:
    """Build the table, and set up the joints and actuators of `spec`, which `model` was compiled from."""
    table = _from_file(model, joints, velocity_limits)
    joint_names = [model.joint(joint).name for joint in joints]
    claimed: dict[int, str] = {}
    replaced: set[int] = set()
    for number, (name, cfg) in enumerate(actuators.items()):
        if cfg is None:
            continue
        with about(f"Actuator '{name}'"):
            if not isinstance(cfg, ActuatorCfg):
                raise ConfigError(f"Expected an actuator config, got {cfg!r}.")
            ids = names.find(cfg.joint_names_expr, joint_names, "joint")
            for index in ids:
                if claimed.setdefault(index, name) != name:
                    raise ConfigError(f"Joint '{joint_names[index]}' is driven by '{claimed[index]}' already.")
            given = _given(cfg, {joint_names[index]: index for index in ids})
            _apply(cfg, number, ids, given, table)
        if isinstance(cfg, CustomActuatorCfg):
            table.custom[name] = (cfg.func, ids)
        gains = {*given["stiffness"], *given["damping"]}
        replaced |= {index for index in ids if index in gains or table.kind[index] != IMPLICIT}
        _remove_actuators(spec, model, joint_names, replaced, table)
        for setting, values in given.items():
            for index, value in values.items():
                _set_on_joint(spec.joint(joint_names[index]), model, setting, value)
            if values:
                where = ", ".join(joint_names[index] for index in values)
                table.overrides.append(f"Actuator '{name}' sets the {setting} of: {where}.")
    _add_drives(spec, model, joint_names, table)
    return table


def _given(cfg: ActuatorCfg, joints: dict[str, int]) -> dict[str, dict[int, float]]:
    """For each setting, the values that the config gives, by joint index."""
    given = {}
    for name in (*_OF_THE_TABLE, "velocity_limit_sim", "armature", "friction"):
        values = names.per_name(getattr(cfg, name, None), list(joints), [None] * len(joints))
        bound: dict[str, Any] = {"above" if name.endswith(("limit", "effort", "sim")) else "at_least": 0.0}
        pairs = zip(joints.values(), values, strict=True)
        given[name] = {index: checks.number(name, value, **bound) for index, value in pairs if value is not None}
    return given


def _apply(
    cfg: ActuatorCfg, number: int, ids: list[int], given: dict[str, dict[int, float]], table: DriveTable
) -> None:
    table.speed_limits |= given["velocity_limit_sim"]
    for index, value in given["velocity_limit_sim"].items():
        table.velocity_limit[index] = value
    for name in _OF_THE_TABLE:
        for index, value in given[name].items():
            getattr(table, name.removesuffix("_effort"))[index] = value
    least = checks.integer("min_delay", cfg.min_delay)
    greatest = checks.integer("max_delay", cfg.max_delay, at_least=least, at_most=_MAX_DELAY)
    custom = isinstance(cfg, CustomActuatorCfg)
    if isinstance(cfg, CustomActuatorCfg) and not callable(cfg.func):
        raise ConfigError(f"func must be a function that returns the efforts, got {cfg.func!r}.")
    if custom and (greatest or cfg.stiffness or cfg.damping):
        raise ConfigError("A custom actuator takes no stiffness, damping or delay: model those in its func.")
    for index in ids:
        table.delay[index] = (least, greatest, number)
        table.kind[index] = (
            CUSTOM if custom else EXPLICIT if isinstance(cfg, IdealPDActuatorCfg | DCMotorCfg) else IMPLICIT
        )
        if isinstance(cfg, DCMotorCfg) and table.velocity_limit[index] >= NO_LIMIT:
            raise ConfigError("A DC motor needs a velocity_limit, and the robot file gives none.")


def _set_on_joint(joint: Any, model: Any, setting: str, value: float) -> None:
    if setting in ("stiffness", "damping"):  # the drive's takes the place of the passive one
        if joint.springdamper.any():
            compiled = model.joint(joint.name)
            joint.stiffness[0], joint.damping[0] = compiled.stiffness[0], compiled.damping[0]
            joint.springdamper[:] = 0.0
        getattr(joint, setting)[:] = 0.0
    elif setting in ("armature", "friction"):
        setattr(joint, "armature" if setting == "armature" else "frictionloss", value)


def _remove_actuators(spec: Any, model: Any, joint_names: list[str], replaced: set[int], table: DriveTable) -> None:
    """Take out the file's actuators on the `replaced` joints. Their armature and damping stay, on the joints."""
    gone = [actuator for actuator in table.kept if replaced.intersection(actuator.moments)]
    for actuator in gone:
        element = spec.actuator(actuator.name)
        for index in actuator.moments:
            joint = spec.joint(joint_names[index])
            joint.armature += element.armature * actuator.share(index)
            joint.damping += element.damping * actuator.share(index)
        spec.delete(element)
        table.kept.remove(actuator)
    if gone:
        table.overrides.append(f"The config's drives replace the actuators: {', '.join(a.name for a in gone)}.")


def _add_drives(spec: Any, model: Any, joint_names: list[str], table: DriveTable) -> None:
    """Give a PD drive to each implicit joint that has no servo. Its gains can be written while the env runs."""
    for index, name in enumerate(joint_names):
        joint, own = spec.joint(name), [actuator for actuator in table.kept if index in actuator.moments]
        if not model.jnt_actfrclimited[model.joint(name).id]:
            joint.actfrclimited, joint.actfrcrange = mujoco.mjtLimited.mjLIMITED_TRUE, (-_UNBOUNDED, _UNBOUNDED)
        if table.kind[index] == IMPLICIT and not any(actuator.is_servo for actuator in own):
            limit = table.spec_effort_limit[index]
            drive = spec.add_actuator(name=f"{name} drive", target=name, trntype=TRANSMISSION.JOINT)
            _as_pd_drive(drive, table.stiffness[index], table.damping[index], limit)
            table.added.append(index)


def _as_pd_drive(drive: Any, stiffness: float, damping: float, limit: float) -> None:
    """Its control is the effort at position and velocity 0. A file's defaults for actuators must not apply to it."""
    plain = mujoco.MjSpec().add_actuator()
    for name in ("gear", "gainprm", "dynprm", "gaintype", "dyntype", "actdim", "ctrlrange", "actrange", "ctrlspec"):
        setattr(drive, name, getattr(plain, name))
    for name in ("ctrllimited", "actlimited", "inheritrange", "armature", "damping", "delay", "nsample", "actearly"):
        setattr(drive, name, getattr(plain, name))
    drive.biastype, drive.biasprm = BIAS.AFFINE, [0.0, -stiffness, -damping, *[0.0] * 7]
    drive.forcelimited, drive.forcerange, drive.group = mujoco.mjtLimited.mjLIMITED_TRUE, (-limit, limit), -1
