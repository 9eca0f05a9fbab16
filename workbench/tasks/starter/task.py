"""A starter task for any MJCF or URDF file."""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from workbench import math, mdp
from workbench.envs.cfg import ManagerBasedEnvCfg
from workbench.sim.anatomy import feet_of
from workbench.sim.cfg.assets import ArticulationCfg
from workbench.sim.cfg.scene import SceneCfg
from workbench.sim.cfg.simulation import SimCfg
from workbench.sim.cfg.terrain import TerrainCfg
from workbench.sim.engines.capacity import capacities
from workbench.sim.legs import bent_knees, find_legs
from workbench.sim.model.description import Description, describe_part
from workbench.sim.model.parts import Part, load_part
from workbench.sim.model.shapes import pose_within_limits, rest_pose
from workbench.tasks.legged.description import COMMAND, IMPRATIO
from workbench.tasks.legged.goals import tracking_measures
from workbench.tasks.legged.velocity import velocity_command
from workbench.tasks.measures import goal_distance, measure
from workbench.tasks.starter.actions import can_walk_on, needs_drives, starter_actions
from workbench.tasks.starter.walking import account, teach_to_walk
from workbench.tasks.terms import at, bodies, end_on, joints, observe, reward, time_out
from workbench.terms.cfg import ObservationGroupCfg
from workbench.utils.errors import ConfigError, WorkbenchWarning

# The length of a physics step and of an env step, as nearly as the file's time step allows [s].
_DT, _STEP_DT = 0.005, 0.02


def task_from_robot(path: str | Path, *, fix_base: bool | None = None) -> ManagerBasedEnvCfg:
    """A config to start from. A floating robot follows a velocity command, a fixed one reaches for a
    position with its last body, and one on a planar or other jointed base holds its pose. For a robot with legs it
    chooses the feet, a standing pose and gains, and prints them.

    `fix_base` overrides the file. A URDF does not say, so it floats unless its root link is 'world' or massless.
    """
    if not isinstance(path, str | Path):
        raise ConfigError(f"Expected the path of an MJCF or URDF file, got {path!r}.")
    robot = ArticulationCfg(source=str(Path(path).expanduser().absolute()), fix_base=fix_base)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # building the env gives the same ones
        part = load_part(robot, on_ground=True)
        if part.floats_on_an_empty_root:
            robot.fix_base = False
            part = load_part(robot, on_ground=True)
        if moved := pose_within_limits(part):
            robot.init_state.joint_pos = moved
            part = load_part(robot, on_ground=True)
        legs = find_legs(part)
        legs = legs if can_walk_on(part, legs) else []
        if bent := legs and bent_knees(part, legs):
            robot.init_state.joint_pos = moved | bent
            part = load_part(robot, on_ground=True)
    about, (poses, points) = describe_part(part), rest_pose(part)
    size = max(float(np.ptp(points, axis=0).max()), 0.01)
    height = (feet_of(part)[1] or 0.0) if legs else 0.0
    keeps_drives = bool(part.drives.kept) and not (legs and needs_drives(part, about, height))
    robot.self_collisions, sim = keeps_drives, _sim(about, keeps_drives)
    cfg = ManagerBasedEnvCfg(decimation=max(round(_STEP_DT / sim.dt), 1), episode_length_s=10.0, sim=sim)
    ground = TerrainCfg(friction=max(part.floor.material["friction"][0], 1e-5)) if part.floor else None
    # A walking robot's friction is randomised, which the floor's own would overrule.
    if (ground and legs) or (about.has_free_body and not (ground or about.has_scenery)):
        ground = TerrainCfg()
    cfg.scene = SceneCfg(env_spacing=round(2.0 * size + 1.0, 1), terrain=ground, assets={"robot": robot})
    for doubt in _doubts(part, about, has_ground=bool(ground and sim.contacts)):
        warnings.warn(f"'{Path(path).name}' {doubt}", WorkbenchWarning, stacklevel=2)
    cfg.sim.max_contacts, cfg.sim.max_constraints = capacities(cfg.sim, [part])
    drop = points[:, 2].min() - 0.01 * size if part.base == "floating" and not about.has_scenery else 0.0
    x, y, z = (round(float(value), 4) for value in poses[0, :3] - (0.0, 0.0, drop))
    if part.base != "jointed":
        robot.init_state.pos = (x, y, z)
    cfg.terminations["time_out"] = time_out()
    observed: dict[str, Any] = {}
    if part.base == "floating":
        _follow_velocity(cfg, observed, poses[0], float(poses[0, 2] - points[:, 2].min()), size)
    elif part.base == "fixed" and part.joint_names:
        _reach(cfg, observed, part.body_names[about.last_body], poses[[0, about.last_body]], size)
    cfg.actions, driven = starter_actions(
        part, about, robot, size, sim.dt / sim.substeps, height if legs and not keeps_drives else None
    )
    if part.joint_names:
        _watch_joints(cfg, observed, part, driven, size)
    if cfg.actions or part.joint_names:
        observed["actions"] = observe(mdp.last_action)
    if not observed:
        observed["bodies"] = observe(mdp.body_pose_w)
    cfg.observations["policy"] = ObservationGroupCfg(terms=observed)
    if legs:
        if not keeps_drives:
            cfg.sim.impratio = IMPRATIO
        legged = teach_to_walk(cfg, part, about, legs, height)
        print(account(legged, Path(path).name, bool(bent or moved)), file=sys.stderr)
    return cfg


def _doubts(part: Part, about: Description, has_ground: bool) -> Iterator[str]:
    """What is likely to make the task another than the file's owner wants."""
    if has_ground and part.base == "floating" and not (len(part.colliders) or part.model.nflex):
        yield (
            "has no collision shape, so it falls through the ground. If a scene file includes it and lists its "
            "contacts as <pair>s, use that file."
        )
    if about.robots_root:
        first, robot = part.body_names[0], part.body_names[about.robots_root]
        yield (
            f"starts with the body '{first}', so the task takes that for the robot's root. "
            f"If the robot is '{robot}', which has more joints, put that body first."
        )


def _sim(about: Description, keeps_drives: bool) -> SimCfg:
    """A file whose actuators stay keeps its own options. The drives made for another need implicit integration."""
    settings = dict(about.settings)
    step = settings.pop("dt", _DT)
    if not keeps_drives:
        kept = {name: settings[name] for name in ("gravity", "contacts") if name in settings}
        return SimCfg(dt=_DT, substeps=int(np.clip(round(_DT / 2.0 / step), 1, 10)), **kept)
    if settings["solver"] == "pgs":  # which MuJoCo Warp does not have
        del settings["solver"], settings["iterations"]
    settings |= {name: max(settings[name], 1) for name in ("iterations", "ls_iterations") if name in settings}
    substeps = max(int(_DT / step + 1e-6), 1)
    return SimCfg(dt=step * substeps, substeps=substeps, **settings)


def _follow_velocity(
    cfg: ManagerBasedEnvCfg, observed: dict[str, Any], root: np.ndarray, clearance: float, size: float
) -> None:
    cfg.commands[COMMAND], cfg.measures = velocity_command(), tracking_measures(0.15, 0.2, 0.02)
    observed |= {func.__name__: observe(func) for func in (mdp.base_lin_vel, mdp.base_ang_vel, mdp.projected_gravity)}
    observed["command"] = observe(mdp.generated_commands, command_name=COMMAND)
    cfg.rewards["alive"] = reward(mdp.is_alive, 0.5)
    cfg.rewards["track_lin_vel"] = reward(mdp.track_lin_vel_xy_yaw_frame_exp, 1.0, std=0.5, command_name=COMMAND)
    cfg.rewards["track_ang_vel"] = reward(mdp.track_ang_vel_z_world_exp, 0.5, std=0.5, command_name=COMMAND)
    # A root whose frame is at the level of the ground, as on many wheeled robots, is too low only once it has sunk.
    lowest = 0.3 * clearance if clearance > 0.05 * size else -0.1 * size
    cfg.terminations["too_low"] = end_on(mdp.root_height_below_minimum, minimum_height=round(lowest, 4))
    # Tilt is measured from the root's z axis, which says nothing if the file stands it another way.
    if math.matrix_from_quat(torch.tensor(root[3:]))[2, 2] > 0.9:
        cfg.rewards["flat_orientation"] = reward(mdp.flat_orientation_l2, -1.0)
        cfg.terminations["fell_over"] = end_on(mdp.bad_orientation, limit_angle=1.2)
    cfg.events["reset_base"] = at(
        "reset", mdp.reset_root_state_uniform, pose_range={"x": (-0.2, 0.2), "y": (-0.2, 0.2)}, velocity_range={}
    )


def _reach(cfg: ManagerBasedEnvCfg, observed: dict[str, Any], tip: str, poses: np.ndarray, size: float) -> None:
    root, last = torch.tensor(poses)
    centre = math.subtract_frame_transforms(root[:3], root[3:], last[:3])[0].tolist()
    x, y, z = ((round(value - 0.15 * size, 4), round(value + 0.15 * size, 4)) for value in centre)
    ranges = mdp.UniformPoseCommandCfg.Ranges(pos_x=x, pos_y=y, pos_z=z)
    cfg.commands["goal"] = mdp.UniformPoseCommandCfg(body_name=tip, ranges=ranges, resampling_time_range=(4.0, 4.0))
    cfg.measures["goal_distance"] = measure(goal_distance, "m", {"command_name": "goal"}, at_most=round(0.05 * size, 4))
    observed["goal"] = observe(mdp.generated_commands, command_name="goal")
    cfg.rewards["near_goal"] = reward(
        mdp.position_command_error_tanh, 1.0, std=round(0.2 * size, 4), command_name="goal", asset_cfg=bodies(tip)
    )


def _watch_joints(
    cfg: ManagerBasedEnvCfg, observed: dict[str, Any], part: Part, driven: list[str], size: float
) -> None:
    observed |= {"joint_pos": observe(mdp.joint_pos_rel), "joint_vel": observe(mdp.joint_vel_rel, scale=0.1)}
    cfg.rewards["posture"] = reward(mdp.joint_deviation_l1, -0.5 if part.base == "jointed" else -0.02)
    cfg.rewards.setdefault("alive", reward(mdp.is_alive, 1.0) if part.base == "jointed" else None)
    cfg.rewards["action_rate"] = reward(mdp.action_rate_l2, -0.01)
    cfg.terminations["runaway"] = end_on(mdp.joint_vel_out_of_manual_limit, max_velocity=200.0)
    spread = round(min(0.05, 0.02 * size), 4)
    if driven:
        ranges = {"position_range": (-spread, spread), "velocity_range": (0.0, 0.0)}
        cfg.events["reset_joints"] = at("reset", mdp.reset_joints_by_offset, **ranges, asset_cfg=joints(driven))
