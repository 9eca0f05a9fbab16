"""The actions of a starter task: the file's actuators as they are or, if it has none, a PD drive for each joint."""

import math
from collections import Counter
from typing import Any

from workbench import mdp
from workbench.sim.cfg.assets import ArticulationCfg, ImplicitActuatorCfg
from workbench.sim.model.description import Description
from workbench.sim.model.parts import Part

# The names of the action terms: for position servos, velocity servos and motors, and for all other actuators.
JOINT_ACTIONS: dict[str, Any] = {
    "joint_pos": mdp.JointPositionActionCfg,
    "joint_vel": mdp.JointVelocityActionCfg,
    "effort": mdp.JointEffortActionCfg,
}
CONTROLS = "controls"
_DAMPING_TIME = 0.05  # damping over stiffness of the drives made here [s]


def starter_actions(
    part: Part, about: Description, robot: ArticulationCfg, size: float, dt: float
) -> tuple[dict[str, Any], list[str]]:
    """The action terms, and the joints that they drive. Drives that had to be made are added to `robot`.

    A servo or motor that is alone on one joint gets that joint's kind of action. Every other gets its control.
    """
    table, names = part.drives, part.joint_names
    counts = Counter(joint for actuator in table.kept for joint in actuator.moments)
    simple = {joint: each for each in table.kept for joint in each.moments if each.simple and counts[joint] == 1}
    free = set() if table.kept else set(range(len(names))) - about.base_joints - about.followers
    scales: dict[str, dict[str, float]] = {"position": {}, "velocity": {}, "motor": {}}
    for index, (name, limits, slides) in enumerate(zip(names, part.joint_limits, part.sliding, strict=True)):
        own = simple.get(index)
        if own and own.kind == "motor":
            full = own.control_range[1] if math.isfinite(own.control_range[1]) else 1.0
            scales["motor"][name] = min(own.gain * own.moments[index] * full, table.effort_limit[index])
        elif own and own.kind == "velocity":
            scales["velocity"][name] = 1.0
        elif own or index in free:
            travel = min(0.25 * (limits[1] - limits[0]), 0.25 * size if slides else 0.5)
            scales["position"][name] = round(float(travel), 4)
    if free:
        robot.actuators["default"] = _drives(part, about, sorted(free), size, dt)
    actions = {
        name: kind(joint_names=list(scale), scale=scale)
        for (name, kind), scale in zip(JOINT_ACTIONS.items(), scales.values(), strict=True)
        if scale
    }
    taken = {actuator.name for actuator in simple.values()}
    controls = {
        name: _control_scale(default, *ends)
        for name, default, ends in zip(part.control_names, part.start.ctrl.tolist(), about.control_ranges, strict=False)
        if name not in taken
    }
    if controls:
        actions[CONTROLS] = mdp.ActuatorControlActionCfg(actuator_names=list(controls), scale=controls)
    return actions, [name for scale in scales.values() for name in scale]


def _control_scale(default: float, low: float, high: float) -> float:
    """Actions from -1 to 1 reach the whole range."""
    return round(max(high - default, default - low), 6) if math.isfinite(high - low) else 1.0


def _drives(part: Part, about: Description, joints: list[int], size: float, dt: float) -> ImplicitActuatorCfg:
    fields: dict[str, dict[str, float]] = {"stiffness": {}, "damping": {}, "armature": {}, "effort_limit": {}}
    names, sliding = part.joint_names, part.sliding
    for index in joints:
        effort = min(part.drives.effort_limit[index], 9.81 * about.mass * (2.0 if sliding[index] else size))
        stiffness = effort / (0.05 * size if sliding[index] else 0.3)
        # A drive at its limit is no longer damped by the solver; the armature keeps it from chattering.
        armature = max(about.armature[index], stiffness * _DAMPING_TIME * dt / 4.0)
        for field, value in (("stiffness", stiffness), ("damping", _DAMPING_TIME * stiffness), ("armature", armature)):
            fields[field][names[index]] = float(f"{value:.3g}")
        fields["effort_limit"][names[index]] = round(effort, 4)
    return ImplicitActuatorCfg(joint_names_expr=[names[index] for index in joints]).replace(**fields)
