"""The starter task of a robot with legs. It takes what the velocity tasks have into the plain starter's terms."""

import re
from typing import Any

import numpy as np

from workbench.envs.cfg import ManagerBasedEnvCfg
from workbench.sim.cfg.assets import FrameCfg
from workbench.sim.legs import Leg
from workbench.sim.model.description import Description
from workbench.sim.model.parts import Part
from workbench.tasks.legged.description import Legged
from workbench.tasks.legged.velocity import flat_cfg, groups_of

# The starter's names for terms of the velocity tasks.
_REWARDS = {
    "track_lin_vel_xy_exp": "track_lin_vel",
    "track_ang_vel_z_exp": "track_ang_vel",
    "flat_orientation_l2": "flat_orientation",
    "action_rate_l2": "action_rate",
    "joint_deviation": "posture",
}
# The share of its height that is left when the drives and the feet have given way under the robot's weight.
_SAGGED = 0.9
# Of the standing height, below which the robot has fallen.
_FALLEN = 0.5
# An episode ends before the robot lies on the ground, so it needs less room than its shapes could fill.
_CONTACTS, _CONSTRAINTS = 64, 320


def _any_of(names: list[str]) -> str:
    return "|".join(map(re.escape, names))


def _legged(cfg: ManagerBasedEnvCfg, part: Part, about: Description, legs: list[Leg], height: float) -> Legged:
    action: Any = cfg.actions["joint_pos"]
    robot: Any = cfg.scene.assets["robot"]
    is_biped, swinging = len(legs) == 2, {part.joint_names[joint] for leg in legs for joint in leg.pitching}
    quiet = [name for name in action.joint_names if not (is_biped and name in swinging)]
    feet = {
        f"{part.body_names[leg.body]}_sole": FrameCfg(
            body=part.body_names[leg.body], pos=leg.sole, geoms=list(leg.geoms)
        )
        for leg in legs
    }
    # From the front, every other foot on the left steps together with the remaining ones on the right.
    left, right = (
        [name for name, leg in sorted(zip(feet, legs, strict=True), key=lambda own: -own[1].place[0]) if on(leg)]
        for on in (lambda leg: leg.place[1] > 0.0, lambda leg: leg.place[1] <= 0.0)
    )
    return Legged(
        robot,
        trunk=_any_of([part.body_names[about.heaviest_body]]),
        shins=_any_of([part.body_names[leg.body] for leg in legs]),
        feet=feet,
        mass=about.mass,
        standing_height=round(height * (0.96 if is_biped else _SAGGED), 3),
        joints=_any_of(action.joint_names),
        action_scale=float(np.median(list(action.scale.values()))),
        quiet_joints=_any_of(quiet or action.joint_names),
        in_step=(*left[::2], *right[1::2]),
        sim=cfg.sim,
    )


def teach_to_walk(cfg: ManagerBasedEnvCfg, part: Part, about: Description, legs: list[Leg], height: float) -> Legged:
    """Edit the starter `cfg`. `height` is the root's above the soles."""
    legged = _legged(cfg, part, about, legs, height)
    flat: Any = flat_cfg(legged)
    cfg.scene.assets, cfg.agent, cfg.measures = flat.scene.assets, flat.agent, flat.measures
    cfg.scene.sensors = {name: flat.scene.sensors[name] for name in ("foot_contacts", "other_contacts")}
    cfg.rewards |= {_REWARDS.get(name, name): term for name, term in flat.rewards.items()}
    cfg.curriculum = flat.curriculum
    cfg.events = flat.events | {"reset_joints": cfg.events["reset_joints"]}
    own: Any = cfg.observations["policy"]
    for name, term in flat.observations["policy"].terms.items():
        if term.noise:
            own.terms[name].noise = term.noise
    cfg.observations, cfg.episode_length_s = groups_of(legged, own.terms, {}), flat.episode_length_s
    cfg.sim.max_contacts = min(cfg.sim.max_contacts or _CONTACTS, _CONTACTS)
    cfg.sim.max_constraints = min(cfg.sim.max_constraints or _CONSTRAINTS, _CONSTRAINTS)
    too_low: Any = cfg.terminations["too_low"]
    too_low.params["minimum_height"] = round(_FALLEN * legged.standing_height, 4)
    return legged


def account(legged: Legged, file: str, is_bent: bool) -> str:
    """What was chosen for the robot, for its owner to check."""
    drives: Any = legged.robot.actuators.get("default")
    gains = "The file's servos drive it."
    if drives is not None:
        stiffness, damping = (
            " to ".join(f"{value:g}" for value in sorted({min(own.values()), max(own.values())}))
            for own in (drives.stiffness, drives.damping)
        )
        gains = f"It has PD drives with a stiffness of {stiffness} and a damping of {damping}."
    feet = ", ".join(str(frame.body) for frame in legged.feet.values())
    pose = "with its knees bent from the file's pose" if is_bent else "in the file's pose"
    return (
        f"'{file}' is taken to walk on {feet}. It stands {legged.standing_height:.2f} m high, {pose}. {gains} "
        "`workbench tasks --robot FILE --export task.yaml` writes out all of the settings."
    )
