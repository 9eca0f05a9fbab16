"""The actions of a starter task: the file's actuators as they are or, if it has none, a PD drive for each joint."""

import math
from collections import Counter
from typing import Any

from workbench import mdp
from workbench.sim.cfg.assets import ArticulationCfg, ImplicitActuatorCfg
from workbench.sim.legs import Leg
from workbench.sim.model.description import Description
from workbench.sim.model.parts import Part

# The names of the action terms: for position servos, velocity servos and motors, and for all other actuators.
JOINT_ACTIONS: dict[str, Any] = {
    "joint_pos": mdp.JointPositionActionCfg,
    "joint_vel": mdp.JointVelocityActionCfg,
    "effort": mdp.JointEffortActionCfg,
}
CONTROLS = "controls"
# Damping over stiffness of the drives made here [s]. A leg has to swing freely.
_DAMPING_TIME, _LEG_DAMPING_TIME = 0.05, 0.03
# A file's servos stay if they have this share of the stiffness that would be chosen for its legs.
_CARRYING = 0.7


def can_walk_on(part: Part, legs: list[Leg]) -> bool:
    """Whether the legs' joints can be given position targets: no actuator does anything but drive one joint."""
    kept = part.drives.kept
    driven = {joint for each in kept for joint in each.moments}
    is_plain = len(driven) == len(kept) and all(each.simple and each.kind in ("position", "motor") for each in kept)
    return bool(legs) and is_plain and (not kept or all(len(driven & set(leg.joints)) > 1 for leg in legs))


def needs_drives(part: Part, about: Description, height: float) -> bool:
    """Whether a walking robot lacks servos that carry it. `height` is its root's."""
    servos = all(each.kind == "position" for each in part.drives.kept)
    return not servos or max(part.drives.stiffness) < _CARRYING * _leg_stiffness(about, height)


def _leg_stiffness(about: Description, height: float) -> float:
    """With much less, a robot whose knees all point one way sags and tips over while it stands."""
    return 1.2 * 9.81 * about.mass * height


def starter_actions(
    part: Part, about: Description, robot: ArticulationCfg, size: float, dt: float, height: float | None = None
) -> tuple[dict[str, Any], list[str]]:
    """The action terms, and the joints that they drive. Drives that had to be made are added to `robot`.

    A servo or motor that is alone on one joint gets that joint's kind of action. Every other gets its control.
    With the `height` of a walking robot, PD drives that carry it take the place of all actuators.
    """
    table, names = part.drives, part.joint_names
    counts = Counter(joint for actuator in table.kept for joint in actuator.moments)
    simple = {joint: each for each in table.kept for joint in each.moments if each.simple and counts[joint] == 1}
    free = set() if table.kept else set(range(len(names))) - about.base_joints - about.followers
    if height is not None and table.kept:
        free = set(simple)
    scales: dict[str, dict[str, float]] = {"position": {}, "velocity": {}, "motor": {}}
    for index, (name, limits, slides) in enumerate(zip(names, part.joint_limits, part.sliding, strict=True)):
        own = None if index in free else simple.get(index)
        if own and own.kind == "motor":
            full = own.control_range[1] if math.isfinite(own.control_range[1]) else 1.0
            scales["motor"][name] = min(own.gain * own.moments[index] * full, table.effort_limit[index])
        elif own and own.kind == "velocity":
            scales["velocity"][name] = 1.0
        elif own or index in free:
            travel = min(0.25 * (limits[1] - limits[0]), 0.25 * size if slides else 0.5)
            scales["position"][name] = round(float(travel), 4)
    if free:
        robot.actuators["default"] = _drives(part, about, sorted(free), size, dt, height)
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


def _drives(
    part: Part, about: Description, joints: list[int], size: float, dt: float, height: float | None
) -> ImplicitActuatorCfg:
    fields: dict[str, dict[str, float]] = {"stiffness": {}, "damping": {}, "armature": {}, "effort_limit": {}}
    names, sliding = part.joint_names, part.sliding
    for index in joints:
        effort = min(part.drives.effort_limit[index], 9.81 * about.mass * (2.0 if sliding[index] else size))
        stiffness = effort / (0.05 * size if sliding[index] else 0.3)
        damping = _DAMPING_TIME * stiffness
        if height is not None and not sliding[index]:
            stiffness = min(_leg_stiffness(about, height), 2.0 * effort)
            damping = _LEG_DAMPING_TIME * stiffness
        # A drive at its limit is no longer damped by the solver; the armature keeps it from chattering.
        armature = max(about.armature[index], damping * dt / 4.0)
        for field, value in (("stiffness", stiffness), ("damping", damping), ("armature", armature)):
            fields[field][names[index]] = float(f"{value:.3g}")
        fields["effort_limit"][names[index]] = round(effort, 4)
    return ImplicitActuatorCfg(joint_names_expr=[names[index] for index in joints]).replace(**fields)
