"""A robot's joints and drives, and the physics, as the plain data that goes with an exported policy."""

from typing import Any

import numpy as np

from workbench.sim.cfg.simulation import SimCfg
from workbench.sim.cfg.terrain import TerrainCfg
from workbench.sim.model.drives.table import CUSTOM, EXPLICIT, NO_LIMIT
from workbench.sim.model.parts import Part
from workbench.sim.model.shapes import rest_pose

_OPTIONS = (
    "substeps",
    "gravity",
    "integrator",
    "cone",
    "impratio",
    "solver",
    "iterations",
    "ls_iterations",
    "contacts",
)


def _or_none(limits: Any) -> Any:
    """The limits as lists, with None where there is no limit."""
    values = np.asarray(limits, float)
    return np.where(np.abs(values) < NO_LIMIT, values, None).tolist()  # type: ignore[call-overload]


def _drive(part: Part, joint: int) -> str:
    drives = part.drives
    if drives.kind[joint] in (CUSTOM, EXPLICIT):
        return "custom" if drives.kind[joint] == CUSTOM else "dc_motor" if drives.saturation[joint] else "explicit_pd"
    return "implicit_pd" if joint in drives.added else "file"


def describe_robot(part: Part) -> dict[str, Any]:
    model, drives, start = part.model, part.drives, part.start
    dofs, body_poses = model.jnt_dofadr[part.joints], rest_pose(part)[0]
    return {
        "base": part.base,
        "root_body": part.body_names[0],
        "default_root_pose": body_poses[0].tolist(),
        "joint_names": part.joint_names,
        "default_joint_pos": part.default_joint_pos.tolist(),
        "default_joint_vel": list(start.joint_vel),
        "joint_pos_limits": _or_none(part.joint_limits),
        "drive": [_drive(part, joint) for joint in range(len(part.joints))],
        "stiffness": list(drives.stiffness),
        "damping": list(drives.damping),
        "effort_limit": _or_none(drives.effort_limit),
        "velocity_limit": _or_none(drives.velocity_limit),
        "saturation_effort": [effort or None for effort in drives.saturation],
        "delay": [[least, greatest] for least, greatest, _ in drives.delay],
        "armature": model.dof_armature[dofs].tolist(),
        "friction": model.dof_frictionloss[dofs].tolist(),
        "passive_stiffness": model.jnt_stiffness[part.joints].tolist(),
        "passive_damping": model.dof_damping[dofs].tolist(),
        "file_actuators": dict(zip(part.control_names, start.ctrl.tolist(), strict=False)),
    }


def describe_simulation(cfg: SimCfg, terrain: TerrainCfg | None) -> dict[str, Any]:
    options = {name: np.asarray(getattr(cfg, name)).tolist() for name in _OPTIONS}
    return options | {"ground_friction": None if terrain is None else float(terrain.friction)}
