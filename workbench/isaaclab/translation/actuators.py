"""Actuators."""

from typing import Any

from workbench.isaaclab.cfg import assets as theirs
from workbench.isaaclab.translation.common import first, or_zero, recast
from workbench.isaaclab.translation.notes import Notes
from workbench.sim.cfg import assets as ours
from workbench.utils.errors import ConfigError

_KINDS: dict[type, type[ours.ActuatorCfg]] = {
    theirs.DCMotorCfg: ours.DCMotorCfg,
    theirs.IdealPDActuatorCfg: ours.IdealPDActuatorCfg,
    theirs.ImplicitActuatorCfg: ours.ImplicitActuatorCfg,
}
# Each limit's name in Isaac Lab 3.0, and its older one.
_LIMITS = {
    "actuator_effort_limit": "effort_limit",
    "joint_effort_limit": "effort_limit_sim",
    "actuator_velocity_limit": "velocity_limit",
    "joint_velocity_limit": "velocity_limit_sim",
}
# Isaac Lab gives 0 to the joints that a dict of these leaves out, where ours would keep the robot file's value.
_ZERO_IF_LEFT_OUT = ("stiffness", "damping", "armature", "friction")


def _values(setting: Any) -> set[Any]:
    return set(setting.values()) if isinstance(setting, dict) else {setting}


def _effort_limit(cfg: theirs.ActuatorBaseCfg, path: str, notes: Notes) -> Any:
    """Isaac Lab limits the motor's effort and the joint's, so the lower one holds. An implicit drive has no motor."""
    motor = first(cfg.actuator_effort_limit, cfg.effort_limit)
    joint = first(cfg.joint_effort_limit, cfg.effort_limit_sim)
    if isinstance(cfg, theirs.ImplicitActuatorCfg):
        if None not in (motor, joint) and motor != joint:
            notes.no_effect(
                f"{path}.{'effort_limit' if cfg.actuator_effort_limit is None else 'actuator_effort_limit'}"
            )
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
    for new, old in _LIMITS.items():
        if None not in (both := (getattr(cfg, new), getattr(cfg, old))) and both[0] != both[1]:
            raise ConfigError(f"{path} has {new} = {both[0]} and its older name {old} = {both[1]}. Set only one.")
    if cfg.dynamic_friction not in (None, cfg.friction):
        notes.not_simulated(f"{path}.dynamic_friction", cfg.dynamic_friction, "A joint has one friction.")
    # A damping replaces the file's damper, which leaves no viscous friction.
    if cfg.viscous_friction is not None and (any(_values(cfg.viscous_friction)) or cfg.damping is None):
        reason = "A joint has the robot file's damper, or else the drive's damping."
        notes.not_simulated(f"{path}.viscous_friction", cfg.viscous_friction, reason)
    return recast(
        kind,
        cfg,
        **{name: or_zero(getattr(cfg, name)) for name in _ZERO_IF_LEFT_OUT},
        effort_limit=_effort_limit(cfg, path, notes),
        velocity_limit=first(cfg.actuator_velocity_limit, cfg.velocity_limit),
        velocity_limit_sim=first(cfg.joint_velocity_limit, cfg.velocity_limit_sim),
    )
