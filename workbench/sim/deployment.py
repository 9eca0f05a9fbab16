"""A robot's joints and drives, and the physics, as the plain data that goes with an exported policy."""

import xml.etree.ElementTree as ET
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.sim.cfg.simulation import SimCfg
from workbench.sim.cfg.terrain import TerrainCfg
from workbench.sim.composition import compose
from workbench.sim.model.drives.table import CUSTOM, EXPLICIT, NO_LIMIT
from workbench.sim.model.parts import Part
from workbench.sim.model.shapes import rest_pose
from workbench.sim.terrain.ground import Terrain
from workbench.sim.terrain.material import ground_material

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


def _effort_range(part: Part, joint: int) -> Any:
    """The range of the sum of all actuators' efforts on the joint."""
    limit = part.drives.effort_limit[joint]
    is_the_files = limit == part.drives.spec_effort_limit[joint]
    return _or_none(part.model.jnt_actfrcrange[part.joints[joint]] if is_the_files else (-limit, limit))


def _actuator(part: Part, index: int) -> dict[str, Any]:
    """One of the file's actuators. A servo's control moves from its default by these factors times the targets."""
    model, drives, own = part.model, part.drives, part.drives.kept[index]
    factors = {part.joint_names[joint]: moment / own.gain for joint, moment in own.moments.items() if own.is_servo}
    strength = max((drives.effort_limit[j] / drives.spec_effort_limit[j] for j in own.moments), default=1.0)
    forces = strength * model.actuator_forcerange[index] if model.actuator_forcelimited[index] else (-np.inf, np.inf)
    first = model.actuator_actadr[index]
    return {
        "per_position": {name: own.stiffness * factor for name, factor in factors.items()},
        "per_velocity": {name: own.damping * factor for name, factor in factors.items()},
        "control_range": _or_none(own.control_range),
        "force_range": _or_none(forces),
        "initial_state": part.start.act[first : first + model.actuator_actnum[index]].tolist(),
    }


def _other_joints(part: Part) -> dict[str, list[float]]:
    """MuJoCo's coordinates at the start, for the ball joints and the loose objects."""
    model, coordinates = part.model, np.split(part.start.qpos, part.model.jnt_qposadr[1:])
    others = (joint for joint in range(part.base == "floating", model.njnt) if joint not in part.joints)
    return {model.joint(joint).name: coordinates[joint].tolist() for joint in others}


def describe_robot(part: Part) -> dict[str, Any]:
    model, drives, start = part.model, part.drives, part.start
    dofs, body_poses = model.jnt_dofadr[part.joints], rest_pose(part)[0]
    return {
        "base": part.base,
        "root_body": model.body(1).name,
        "default_root_pose": body_poses[0].tolist(),
        "joint_names": part.joint_names,
        "default_joint_pos": part.default_joint_pos.tolist(),
        "default_joint_vel": list(start.joint_vel),
        "other_joints": _other_joints(part),
        "joint_pos_limits": _or_none(part.joint_limits),
        "drive": [_drive(part, joint) for joint in range(len(part.joints))],
        "stiffness": list(drives.stiffness),
        "damping": list(drives.damping),
        "effort_limit": _or_none(drives.effort_limit),
        "effort_range": [_effort_range(part, joint) for joint in range(len(part.joints))],
        "velocity_limit": _or_none(drives.velocity_limit),
        "velocity_limit_sim": [drives.speed_limits.get(joint) for joint in range(len(part.joints))],
        "saturation_effort": [effort or None for effort in drives.saturation],
        "delay": [[least, greatest] for least, greatest, _ in drives.delay],
        "armature": model.dof_armature[dofs].tolist(),
        "friction": model.dof_frictionloss[dofs].tolist(),
        "passive_stiffness": model.jnt_stiffness[part.joints].tolist(),
        "passive_damping": model.dof_damping[dofs].tolist(),
        "file_actuators": dict(zip(part.control_names, start.ctrl.tolist(), strict=False)),
        "actuators": {own.name: _actuator(part, index) for index, own in enumerate(drives.kept)},
    }


def describe_simulation(cfg: SimCfg, terrain: TerrainCfg | None, parts: Sequence[Part]) -> dict[str, Any]:
    options = {name: np.asarray(getattr(cfg, name)).tolist() for name in _OPTIONS}
    if terrain is None:
        return options | {"ground_friction": None}
    priority = ground_material(parts, terrain.friction)[0]["priority"]
    return options | {"ground_friction": float(terrain.friction), "ground_priority": priority}


def is_as_in_its_file(part: Part) -> bool:
    """Whether MuJoCo alone gives the part's bodies when it reads the file, and at most its root has to be moved."""
    cfg, model = part.cfg, part.model
    is_moved = part.base != "floating" and (cfg.init_state.pos is not None or cfg.init_state.rot is not None)
    has_more = (model.body_rootid > 1).any() or 0 in model.geom_bodyid[part.colliders]
    return part.file.kind == "mjcf" and cfg.fix_base is None and not (cfg.merge_fixed_joints or (is_moved and has_more))


def as_mjcf(part: Part, cfg: SimCfg, terrain: Terrain) -> str:
    """The part as it is simulated, on a plane if there is a terrain. Its meshes are named by their paths."""
    flat = copy(terrain)
    flat.tiles = None
    spec = compose(cfg, {"part": replace(part, drives=replace(part.drives, speed_limits={}))}, flat, False).spec
    spec.body(f"part/{part.model.body(1).name}").mocap = False
    spec.compile()
    root = ET.fromstring(spec.to_xml())
    for element in root.iter():
        names = {key: text for key, text in element.items() if key not in ("class", "childclass", "file")}
        element.attrib |= {key: text.removeprefix("part/") for key, text in names.items()}
    return ET.tostring(root, encoding="unicode")
