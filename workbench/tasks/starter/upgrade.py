"""Config files that release 1 saved of a starter task.

Its starter turned every actuator into joint actions, and made drives in other cases than today's. A file holds only
values, so the terms that they belong to are put back first. A policy that was trained with it then still fits.
"""

from typing import Any

from workbench import mdp
from workbench.envs.cfg import ManagerBasedEnvCfg
from workbench.sim.cfg.assets import ImplicitActuatorCfg
from workbench.sim.cfg.terrain import TerrainCfg
from workbench.tasks.starter.actions import CONTROLS, JOINT_ACTIONS
from workbench.tasks.terms import at, joints


def _at(values: Any, path: str) -> dict[str, Any]:
    for key in path.split("."):
        values = values.get(key) if isinstance(values, dict) else None
    return values if isinstance(values, dict) else {}


def with_release_1_terms(cfg: Any, values: dict[str, Any]) -> Any:
    """`cfg`, or a copy with the terms that `values` expect if release 1 saved them in full."""
    sim, robot = _at(values, "sim"), _at(values, "scene.assets.robot")
    saved_by_release_1 = "max_constraints" in sim and "engine" not in sim and "fix_base" in robot
    if not (saved_by_release_1 and isinstance(cfg, ManagerBasedEnvCfg) and "robot" in cfg.scene.assets):
        return cfg
    cfg, actions = cfg.replace(), _at(values, "actions")
    if (
        "actions" in values
        and CONTROLS not in actions
        and isinstance(cfg.actions.get(CONTROLS), mdp.ActuatorControlActionCfg)
    ):
        del cfg.actions[CONTROLS]
    if _at(actions, "effort") and "stepping" in cfg.rewards and not _at(robot, "actuators.default"):
        cfg.scene.assets["robot"].actuators.pop("default", None)  # a walking robot's motors took efforts
        if "joint_pos" not in actions:
            cfg.actions.pop("joint_pos", None)
    if missing := [name for name in JOINT_ACTIONS if _at(actions, name) and name not in cfg.actions]:
        terms = cfg.actions | {name: JOINT_ACTIONS[name]() for name in missing}
        cfg.actions = {name: terms[name] for name in actions if name in terms} | terms
    if _at(robot, "actuators.default"):
        cfg.scene.assets["robot"].actuators.setdefault("default", ImplicitActuatorCfg())
    if _at(values, "events.reset_joints") and missing:
        cfg.events.setdefault("reset_joints", at("reset", mdp.reset_joints_by_offset, asset_cfg=joints(".*")))
    if _at(values, "scene.terrain") and cfg.scene.terrain is None:
        cfg.scene.terrain = TerrainCfg()
    return cfg
