"""The 3D view: shapes once, then the poses of a few envs."""

from typing import Any

import numpy as np
import torch

from workbench import math
from workbench.envs.manager_based import ManagerBasedEnv
from workbench.live.drawing import bodies, images, marks, own_shapes
from workbench.live.session.live_session import Session
from workbench.live.session.steering import Steering
from workbench.live.session.viewer import Viewer
from workbench.live.worker.runner import Runner
from workbench.live.worker.topics import topic
from workbench.mdp.actions.task_space import TaskSpaceAction
from workbench.sim.geometry import GOAL_POSES
from workbench.utils import checks

_VELOCITY = ("lin_vel_x", "lin_vel_y", "ang_vel_z")
_POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
_PLANAR_POSE = ("x", "y", "z", "heading")
_MAX_CONTACTS = 64


@topic("geometry")
def geometry(runner: Runner) -> dict[str, Any]:
    return runner.viewer.geometry()


@topic("cameras")
def cameras(runner: Runner) -> dict[str, Any]:
    """The selected env's images. A camera has None in their place if those of the step on show are not kept."""
    viewer = runner.viewer
    found = images.of_cameras(geometry(runner).get("sensors", {}), viewer.moment, viewer.selected_env)
    return {"env": viewer.selected_env, "step": viewer.moment.step, "cameras": found}


def _commands(viewer: Viewer) -> dict[str, tuple[str, ...]]:
    """The labels of each published command, by its buffer's name."""
    if isinstance(viewer, Session):
        manager = viewer.env.command_manager if isinstance(viewer.env, ManagerBasedEnv) else None
        buffers = [] if manager is None else [manager.published(name) for name in manager.terms]
        return {buffer.name: tuple(buffer.element_labels()) for buffer in buffers}
    tracks = viewer.tape.segment(viewer.moment.step).tracks
    return {name: track.labels for name, track in tracks.items() if name.startswith("command/")}


def _markers(viewer: Viewer, scene: dict[str, Any]) -> dict[str, list[Any]]:
    """Arrows for velocity commands and for what the robot does, and frames for pose targets, in the world."""
    values, env = viewer.moment.values, viewer.selected_env
    robot, hidden = next(iter(scene["assets"])), scene.get("hidden_commands", [])
    markers: dict[str, list[Any]] = {"arrows": [], "turns": [], "targets": _action_goals(viewer)}
    if (poses := values(GOAL_POSES)) is not None:
        markers["targets"] += poses[env].reshape(-1, 7).tolist()
    if (direction := scene.get("goal_direction")) is not None:
        markers["arrows"].append(["goal", direction])
    for name, labels in _commands(viewer).items():
        found = [values(buffer) for buffer in (name, f"{robot}/root_link_pose_w", f"{robot}/root_com_vel_w")]
        command, pose, velocity = (None if tensor is None else tensor[env].cpu() for tensor in found)
        if name.split("/")[1] in hidden or command is None or pose is None or velocity is None:
            continue
        if labels == _VELOCITY:
            heading = float(math.euler_xyz_from_quat(pose[None, 3:])[2])
            wanted = math.quat_apply(math.yaw_quat(pose[3:]), command * torch.tensor([1.0, 1.0, 0.0]))
            markers["arrows"] += [["command", wanted.tolist()], ["velocity", [*velocity[:2].tolist(), 0.0]]]
            markers["turns"] += [["command", float(command[2]), heading], ["velocity", float(velocity[5]), heading]]
        elif labels == _POSE:
            position = pose[:3] + math.quat_apply(pose[3:], command[:3])
            markers["targets"].append([*position.tolist(), *math.quat_mul(pose[3:], command[3:]).tolist()])
        elif labels == _PLANAR_POSE:
            level, turn = math.yaw_quat(pose[3:]), math.quat_from_angle_axis(command[3], torch.eye(3)[2])
            markers["targets"].append(
                torch.cat(math.combine_frame_transforms(pose[:3], level, command[:3], turn)).tolist()
            )
    return markers


def _action_goals(viewer: Viewer) -> list[list[float]]:
    """The poses, in the world, to which task-space actions are taking their bodies."""
    if not isinstance(viewer, Session) or not isinstance(viewer.env, ManagerBasedEnv):
        return []
    values, env, goals = viewer.moment.values, viewer.selected_env, []
    for term in viewer.env.action_manager.terms.values():
        if isinstance(term.instance, TaskSpaceAction) and getattr(term.cfg, "debug_vis", True):
            asset = viewer.env.scene[term.cfg.asset_name]
            goal, root = values(f"{term.prefix}goal"), values(f"{asset.name}/root_link_pose_w")
            if goal is not None and root is not None:
                base = root[env].split([3, 4])
                if asset.base == "jointed":
                    base = viewer.env.scene.env_origins[env], goal.new_tensor([0.0, 0.0, 0.0, 1.0])
                goals.append(torch.cat(math.combine_frame_transforms(*base, *goal[env].split([3, 4]))).tolist())
    return goals


def _contacts(viewer: Viewer) -> np.ndarray:
    """The selected env's contact points and forces. Only the live step has them, until its state is changed."""
    nothing = np.zeros((0, 6), np.float32)
    if not isinstance(viewer, Session) or viewer.cursor is not None:
        return nothing
    env, chosen = viewer.env, viewer.selected_env

    def read() -> np.ndarray:
        current = viewer.stepped_version == env.internals.versions.state and not env.scene.reset_mask.tensor[chosen]
        return env.scene.plain.contacts(chosen)[:_MAX_CONTACTS] if current else nothing

    return viewer.cached("contacts", (env.common_step_counter, viewer.edits, chosen), read)


@topic("scene", "smooth_scene")
def poses(runner: Runner, neighbours: int = 8, sensors: bool = False) -> dict[str, Any]:
    """The selected env comes first, and then those whose robots are nearest to its robot."""
    viewer, scene = runner.viewer, geometry(runner)
    count = min(checks.integer("neighbours", neighbours, at_most=24) + 1, viewer.num_envs)
    tensors = bodies.poses_by_asset(scene["assets"], viewer.moment)
    roots = tensors[0][:, 0, :2]
    distances = (roots - roots[viewer.selected_env]).norm(dim=1).nan_to_num(torch.inf)
    distances[viewer.selected_env] = -1.0
    envs = distances.topk(count, largest=False).indices
    shown = torch.cat([tensor[envs] for tensor in tensors], dim=1).cpu().numpy()
    return {
        "envs": envs.tolist(),
        "poses": shown,
        "own_shapes": own_shapes.of_envs(scene["assets"], viewer.moment, envs),
        "marks": marks.of_env(scene, viewer.moment, viewer.selected_env) if sensors else None,
        "contacts": _contacts(viewer),
        **_markers(viewer, scene),
    }


@topic("steering")
def steering(runner: Runner) -> dict[str, Any]:
    """The velocity commands of the selected env in the step on show, each with the ranges that it is drawn from."""
    session, found = runner.session, []
    for buffer, labels in _commands(session).items():
        if labels == _VELOCITY and (values := session.moment.values(buffer)) is not None:
            name = buffer.split("/")[1]
            ranges = getattr(session.env.managers["command"].terms[name].cfg, "ranges", None)  # type: ignore[attr-defined]
            by_hand = Steering(session, name)
            found.append(
                {"name": name, "labels": labels, "values": values[session.selected_env].tolist()}
                | {"ranges": [getattr(ranges, label, None) or (-1.0, 1.0) for label in labels]}
                | {"overridden": int(by_hand.overridden.sum()), "all_envs": by_hand.of_all_envs}
            )
    return {"commands": found}
