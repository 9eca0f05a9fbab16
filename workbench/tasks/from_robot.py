"""A starter task for any MJCF or URDF file."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch

from workbench import math, mdp
from workbench.envs.cfg import ManagerBasedEnvCfg
from workbench.sim.cfg import ArticulationCfg, ImplicitActuatorCfg, SceneCfg, SimCfg, TerrainCfg
from workbench.sim.engines.capacity import capacities
from workbench.sim.model.parts import Part, load_part
from workbench.sim.model.shapes import rest_pose
from workbench.tasks.terms import at, bodies, end_on, joints, observe, reward, time_out
from workbench.tasks.velocity import COMMAND, velocity_command
from workbench.terms.cfg import ObservationGroupCfg
from workbench.utils.errors import ConfigError

_DT = 0.005
_DAMPING_TIME = 0.05  # damping over stiffness of the drives made here [s]


def task_from_robot(path: str | Path, *, fix_base: bool | None = None) -> ManagerBasedEnvCfg:
    """A config to start from. A floating robot follows a velocity command, a fixed one reaches for a
    position with its last body, and one on a planar or other jointed base holds its pose.

    `fix_base` overrides the file. A URDF does not say, so it floats unless its root link is 'world' or massless.
    """
    if not isinstance(path, str | Path):
        raise ConfigError(f"Expected the path of an MJCF or URDF file, got {path!r}.")
    robot = ArticulationCfg(source=str(Path(path).expanduser().absolute()), fix_base=fix_base)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # building the env gives the same ones
        part = load_part(robot)
        poses, points = rest_pose(part)
    size = max(float(np.ptp(points, axis=0).max()), 0.01)
    substeps = int(np.clip(round(_DT / 2.0 / (part.file.timestep or _DT)), 1, 10))
    cfg = ManagerBasedEnvCfg(decimation=4, episode_length_s=10.0, sim=SimCfg(dt=_DT, substeps=substeps))
    floor = TerrainCfg() if part.base == "floating" or part.file.floor_height is not None else None
    cfg.scene = SceneCfg(env_spacing=round(2.0 * size + 1.0, 1), terrain=floor, assets={"robot": robot})
    cfg.sim.max_contacts, cfg.sim.max_constraints = capacities(cfg.sim, [part])
    drop = points[:, 2].min() - 0.01 * size if part.base == "floating" else part.file.floor_height or 0.0
    x, y, z = (round(float(value), 4) for value in poses[0, :3] - (0.0, 0.0, drop))
    if part.base != "jointed" or drop:
        robot.init_state.pos = (x, y, z)
    cfg.terminations["time_out"] = time_out()
    observed: dict[str, Any] = {}
    if part.base == "floating":
        _follow_velocity(cfg, observed, poses[0], z - float(points[:, 2].min() - drop))
    elif part.base == "fixed" and part.joint_names:
        _reach(cfg, observed, part, poses, size)
    if part.joint_names:
        _drive_joints(cfg, observed, part, robot, size)
    if not observed:
        observed["bodies"] = observe(mdp.body_pose_w)
    cfg.observations["policy"] = ObservationGroupCfg(terms=observed)
    return cfg


def _follow_velocity(cfg: ManagerBasedEnvCfg, observed: dict[str, Any], root: np.ndarray, clearance: float) -> None:
    cfg.commands[COMMAND] = velocity_command()
    observed |= {func.__name__: observe(func) for func in (mdp.base_lin_vel, mdp.base_ang_vel, mdp.projected_gravity)}
    observed["command"] = observe(mdp.generated_commands, command_name=COMMAND)
    cfg.rewards["alive"] = reward(mdp.is_alive, 0.5)
    cfg.rewards["track_lin_vel"] = reward(mdp.track_lin_vel_xy_yaw_frame_exp, 1.0, std=0.5, command_name=COMMAND)
    cfg.rewards["track_ang_vel"] = reward(mdp.track_ang_vel_z_world_exp, 0.5, std=0.5, command_name=COMMAND)
    cfg.terminations["too_low"] = end_on(mdp.root_height_below_minimum, minimum_height=round(0.3 * clearance, 4))
    # Tilt is measured from the root's z axis, which says nothing if the file stands it another way.
    if math.matrix_from_quat(torch.tensor(root[3:]))[2, 2] > 0.9:
        cfg.rewards["flat_orientation"] = reward(mdp.flat_orientation_l2, -1.0)
        cfg.terminations["fell_over"] = end_on(mdp.bad_orientation, limit_angle=1.2)
    cfg.events["reset_base"] = at(
        "reset", mdp.reset_root_state_uniform, pose_range={"x": (-0.2, 0.2), "y": (-0.2, 0.2)}, velocity_range={}
    )


def _reach(cfg: ManagerBasedEnvCfg, observed: dict[str, Any], part: Part, poses: np.ndarray, size: float) -> None:
    root, last, tip = torch.tensor(poses[0]), torch.tensor(poses[-1]), part.body_names[-1]
    centre = math.subtract_frame_transforms(root[:3], root[3:], last[:3])[0].tolist()
    x, y, z = ((round(value - 0.15 * size, 4), round(value + 0.15 * size, 4)) for value in centre)
    ranges = mdp.UniformPoseCommandCfg.Ranges(pos_x=x, pos_y=y, pos_z=z)
    cfg.commands["goal"] = mdp.UniformPoseCommandCfg(body_name=tip, ranges=ranges, resampling_time_range=(4.0, 4.0))
    observed["goal"] = observe(mdp.generated_commands, command_name="goal")
    cfg.rewards["near_goal"] = reward(
        mdp.position_command_error_tanh, 1.0, std=round(0.2 * size, 4), command_name="goal", asset_cfg=bodies(tip)
    )


def _drive_joints(
    cfg: ManagerBasedEnvCfg, observed: dict[str, Any], part: Part, robot: ArticulationCfg, size: float
) -> None:
    """Use the file's servos and motors; if it has neither, give every joint but the base's a PD drive."""
    own, table, builder = part.file.drives, part.drives, part.builder
    base_axes = (
        sum(builder.joint_dof_dim[0])
        if part.base == "jointed" and len(part.joint_names) > sum(builder.joint_dof_dim[0]) > 1
        else 0
    )
    weight = 9.81 * sum(builder.body_mass)
    positions, velocities, efforts, made = {}, {}, {}, {}
    for index, (name, limits, slides) in enumerate(zip(part.joint_names, part.joint_limits, part.sliding, strict=True)):
        travel = round(float(min(0.25 * (limits[1] - limits[0]), 0.25 * size if slides else 0.5)), 4)
        if name in own and own[name].strength:
            efforts[name] = min(own[name].strength or 0.0, table.effort_limit[index])
        elif name in own and not own[name].stiffness:
            velocities[name] = 1.0
        elif name in own or (not any(joint in own for joint in part.joint_names) and index >= base_axes):
            positions[name] = travel
            effort = min(table.effort_limit[index], weight * (2.0 if slides else size))
            stiffness = table.stiffness[index] or effort / (0.05 * size if slides else 0.3)
            if not table.damping[index] and not (name in own and builder.joint_damping[part.dofs[index]]):
                # A drive at its limit is no longer damped by the solver; the armature keeps it from chattering.
                armature = max(builder.joint_armature[part.dofs[index]], stiffness * _DAMPING_TIME * _DT / 4.0)
                gains = {"stiffness": stiffness, "damping": _DAMPING_TIME * stiffness, "armature": armature}
                made[name] = {key: float(f"{value:.3g}") for key, value in gains.items()} | {
                    "effort_limit": table.effort_limit[index] if name in own else round(effort, 4)
                }
    if made:
        fields = {field: {name: gains[field] for name, gains in made.items()} for field in next(iter(made.values()))}
        robot.actuators["default"] = ImplicitActuatorCfg(joint_names_expr=list(made)).replace(**fields)
    kinds = {
        "joint_pos": (mdp.JointPositionActionCfg, positions),
        "joint_vel": (mdp.JointVelocityActionCfg, velocities),
        "effort": (mdp.JointEffortActionCfg, efforts),
    }
    cfg.actions = {name: kind(joint_names=list(scale), scale=scale) for name, (kind, scale) in kinds.items() if scale}
    driven = joints([*positions, *velocities, *efforts])
    observed |= {
        "joint_pos": observe(mdp.joint_pos_rel),
        "joint_vel": observe(mdp.joint_vel_rel, scale=0.1),
        "actions": observe(mdp.last_action),
    }
    cfg.rewards["posture"] = reward(mdp.joint_deviation_l1, -0.5 if part.base == "jointed" else -0.02)
    cfg.rewards.setdefault("alive", reward(mdp.is_alive, 1.0) if part.base == "jointed" else None)
    cfg.rewards["action_rate"] = reward(mdp.action_rate_l2, -0.01)
    cfg.terminations["runaway"] = end_on(mdp.joint_vel_out_of_manual_limit, max_velocity=200.0)
    spread = round(min(0.05, 0.02 * size), 4)
    cfg.events["reset_joints"] = at(
        "reset",
        mdp.reset_joints_by_offset,
        position_range=(-spread, spread),
        velocity_range=(0.0, 0.0),
        asset_cfg=driven,
    )
