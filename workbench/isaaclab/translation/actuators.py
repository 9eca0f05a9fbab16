"""Actuators."""

from typing import Any

from workbench.isaaclab.cfg import assets as theirs
from workbench.isaaclab.translation.common import first, recast
from workbench.isaaclab.translation.notes import Notes
from workbench.sim.cfg import assets as ours
from workbench.utils.errors import ConfigError

_KINDS: dict[type, type[ours.ActuatorCfg]] = {
    theirs.DCMotorCfg: ours.DCMotorCfg,
    theirs.IdealPDActuatorCfg: ours.IdealPDActuatorCfg,
    theirs.ImplicitActuatorCfg: ours.ImplicitActuatorCfg,
}


def _values(setting: Any) -> set[Any]:
    return set(setting.values()) if isinstance(setting, dict) else {setting}


def _effort_limit(cfg: theirs.ActuatorBaseCfg, path: str, notes: Notes) -> Any:
    """Isaac Lab limits the motor's effort and the joint's, so the lower one holds."""
    motor = first(cfg.actuator_effort_limit, cfg.effort_limit)
    joint = first(cfg.joint_effort_limit, cfg.effort_limit_sim)
    if isinstance(cfg, theirs.ImplicitActuatorCfg):
        return first(joint, motor)
    if motor is None or joint is None or motor == joint or max(_values(motor)) <= min(_values(joint)):
        return first(motor, joint)
    if not isinstance(motor, dict) and not isinstance(joint, dict):
        return joint
    notes.not_simulated(f"{path}.joint_effort_limit", joint, "A drive has one limit, which is the actuator's.")
    return motor


def actuator(cfg: Any, path: str, notes: Notes) -> Any:
    if isinstance(cfg, ours.ActuatorCfg):
        return cfg
    kind = next((kind for given, kind in _KINDS.items() if isinstance(cfg, given)), None)
    if kind is None:
        raise ConfigError(f"{path} must be an implicit, PD or DC motor's config, got {cfg!r}.")
    if cfg.dynamic_friction not in (None, cfg.friction):
        notes.not_simulated(f"{path}.dynamic_friction", cfg.dynamic_friction, "A joint has one friction.")
    # A damping replaces the file's damper, which leaves no viscous friction.
    if cfg.viscous_friction is not None and (any(_values(cfg.viscous_friction)) or cfg.damping is None):
        reason = "A joint has the robot file's damper, or else the drive's damping."
        notes.not_simulated(f"{path}.viscous_friction", cfg.viscous_friction, reason)
    return recast(
        kind,
        cfg,
        effort_limit=_effort_limit(cfg, path, notes),
        velocity_limit=first(cfg.actuator_velocity_limit, cfg.velocity_limit),
        velocity_limit_sim=first(cfg.joint_velocity_limit, cfg.velocity_limit_sim),
    )
