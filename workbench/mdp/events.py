"""Events that set the state: resets, pushes and external wrenches."""

from typing import Any

import torch
from torch import Tensor

from workbench import math
from workbench.mdp.actions.base import require_limits
from workbench.mdp.common import SIX_AXES, XYZ, Env, Range, axis_ranges, random_patch, range_ends, require_patches
from workbench.runtime.rng import Draw
from workbench.sim.model.drives.table import NO_LIMIT
from workbench.terms.decorators import live_settings
from workbench.terms.entity import ROBOT, SceneEntityCfg
from workbench.terms.term import Term
from workbench.utils import checks, names
from workbench.utils.errors import ConfigError, require_choice

__all__ = [
    "apply_external_force_torque",
    "push_by_setting_velocity",
    "reset_joints_by_offset",
    "reset_joints_by_scale",
    "reset_joints_within_limits_range",
    "reset_root_state_from_terrain",
    "reset_root_state_uniform",
    "reset_root_state_with_random_orientation",
    "reset_scene_to_default",
]

_TURNS = SIX_AXES[3:]


def reset_scene_to_default(env: Env, env_ids: Tensor, reset_joint_targets: bool = False) -> None:
    """Put every asset's root and listed joints into their default state. It is needed only at intervals.

    Each reset begins with this, and also puts back ball joints and a file's loose objects, which this does not.
    """
    for asset in env.scene.assets.values():
        if asset.base != "jointed" and not asset.is_static:
            pose = asset.data.default_root_pose.torch[env_ids]
            asset.write_root_pose_to_sim_index(
                torch.cat([pose[:, :3] + env.scene.env_origins[env_ids], pose[:, 3:]], dim=1), env_ids
            )
            asset.write_root_velocity_to_sim_index(asset.data.default_root_vel.torch[env_ids], env_ids)
    for robot in env.scene.articulations.values():
        position, velocity = robot.data.default_joint_pos.torch[env_ids], robot.data.default_joint_vel.torch[env_ids]
        robot.write_joint_position_to_sim_index(position, env_ids=env_ids)
        robot.write_joint_velocity_to_sim_index(velocity, env_ids=env_ids)
        if reset_joint_targets:
            robot.set_joint_position_target_index(position, env_ids=env_ids)
            robot.set_joint_velocity_target_index(velocity, env_ids=env_ids)


def _root_ranges(term: Term, name: str, value: Any) -> list[Range]:
    asset, ranges = term.env.scene[term.params["asset_cfg"].name], axis_ranges(name, value, SIX_AXES)
    asset.require_base("set the root state", "floating", "fixed")
    if name == "velocity_range" and any(map(any, ranges)):
        asset.require_base("set the root velocity", "floating")
    return ranges


def _start_root(
    env: Env, env_ids: Tensor, asset: Any, pose: Tensor, velocity_range: dict[str, Range], draw: Draw, start: int
) -> None:
    """Write the pose, and a velocity from the draw's numbers that begin at `start`."""
    asset.write_root_pose_to_sim_index(pose, env_ids)
    velocity = draw.uniform(6, *range_ends(env, velocity_range, SIX_AXES), start=start)
    asset.write_root_velocity_to_sim_index(asset.data.default_root_vel.torch[env_ids] + velocity, env_ids)


@live_settings(pose_range=_root_ranges, velocity_range=_root_ranges)
def reset_root_state_uniform(
    env: Env,
    env_ids: Tensor,
    pose_range: dict[str, Range],
    velocity_range: dict[str, Range],
    asset_cfg: SceneEntityCfg = ROBOT,
) -> None:
    """Offset the root from its default state. Both dicts take x, y, z, roll, pitch and yaw."""
    asset, draw = env.scene[asset_cfg.name], env.random.stream().draw(env_ids)
    offset, default = (
        draw.uniform(6, *range_ends(env, pose_range, SIX_AXES)),
        asset.data.default_root_pose.torch[env_ids],
    )
    position = default[:, :3] + env.scene.env_origins[env_ids] + offset[:, :3]
    orientation = math.quat_mul(default[:, 3:], math.quat_from_euler_xyz(*offset[:, 3:].T))
    _start_root(env, env_ids, asset, torch.cat([position, orientation], dim=1), velocity_range, draw, start=6)


def _places(term: Term, name: str, value: Any) -> list[Range]:
    term.env.scene[term.params["asset_cfg"].name].require_base("set the root state", "floating", "fixed")
    return axis_ranges(name, value, XYZ)


@live_settings(pose_range=_places, velocity_range=_root_ranges)
def reset_root_state_with_random_orientation(
    env: Env,
    env_ids: Tensor,
    pose_range: dict[str, Range],
    velocity_range: dict[str, Range],
    asset_cfg: SceneEntityCfg = ROBOT,
) -> None:
    """Offset the root from its default state, and turn it any way at all. `pose_range` takes x, y and z."""
    asset, draw = env.scene[asset_cfg.name], env.random.stream().draw(env_ids)
    default = asset.data.default_root_pose.torch[env_ids][:, :3] + env.scene.env_origins[env_ids]
    pose = torch.cat([default + draw.uniform(3, *range_ends(env, pose_range, XYZ)), math.normalize(draw.normal(4))], 1)
    _start_root(env, env_ids, asset, pose, velocity_range, draw, start=3)


def _turns_on_patches(term: Term, name: str, value: Any) -> list[Range]:
    require_patches(term.env.scene.terrain, "init_pos")
    term.env.scene[term.params["asset_cfg"].name].require_base("set the root state", "floating", "fixed")
    return axis_ranges(name, value, _TURNS)


@live_settings(pose_range=_turns_on_patches, velocity_range=_root_ranges)
def reset_root_state_from_terrain(
    env: Env,
    env_ids: Tensor,
    pose_range: dict[str, Range],
    velocity_range: dict[str, Range],
    asset_cfg: SceneEntityCfg = ROBOT,
) -> None:
    """Put the root at its default offset from one of its tile's flat patches 'init_pos'.

    `pose_range` takes roll, pitch and yaw, which replace the default orientation.
    """
    asset, draw = env.scene[asset_cfg.name], env.random.stream().draw(env_ids)
    position = random_patch(env, "init_pos", env_ids, draw) + asset.data.default_root_pose.torch[env_ids][:, :3]
    orientation = math.quat_from_euler_xyz(*draw.uniform(3, *range_ends(env, pose_range, _TURNS), start=1).T)
    _start_root(env, env_ids, asset, torch.cat([position, orientation], dim=1), velocity_range, draw, start=4)


@live_settings(velocity_range=_root_ranges)
def push_by_setting_velocity(
    env: Env, env_ids: Tensor, velocity_range: dict[str, Range], asset_cfg: SceneEntityCfg = ROBOT
) -> None:
    """Add a random velocity to the root's, in the world frame."""
    asset = env.scene[asset_cfg.name]
    push = env.random.stream().draw(env_ids).uniform(6, *range_ends(env, velocity_range, SIX_AXES))
    asset.write_root_velocity_to_sim_index(asset.data.root_vel_w.torch[env_ids] + push, env_ids)


def _reset_joints(
    env: Env, env_ids: Tensor, position_range: Range, velocity_range: Range, asset_cfg: SceneEntityCfg, combine: Any
) -> None:
    robot, joints, draw = env.scene[asset_cfg.name], asset_cfg.joint_ids, env.random.stream().draw(env_ids)
    fields = ("default_joint_pos", "default_joint_vel", "soft_joint_pos_limits", "soft_joint_vel_limits")
    position, velocity, limits, top_speed = (getattr(robot.data, field).torch[env_ids][:, joints] for field in fields)
    count = position.shape[1]
    position = combine(position, draw.uniform(count, *position_range)).clamp(limits[..., 0], limits[..., 1])
    velocity = combine(velocity, draw.uniform(count, *velocity_range, start=count)).clamp(-top_speed, top_speed)
    robot.write_joint_position_to_sim_index(position, joints, env_ids)
    robot.write_joint_velocity_to_sim_index(velocity, joints, env_ids)


def reset_joints_by_offset(
    env: Env, env_ids: Tensor, position_range: Range, velocity_range: Range, asset_cfg: SceneEntityCfg = ROBOT
) -> None:
    """Set the joints to their defaults plus random offsets, within their limits."""
    _reset_joints(env, env_ids, position_range, velocity_range, asset_cfg, torch.add)


def reset_joints_by_scale(
    env: Env, env_ids: Tensor, position_range: Range, velocity_range: Range, asset_cfg: SceneEntityCfg = ROBOT
) -> None:
    """Set the joints to their defaults times random factors, within their limits."""
    _reset_joints(env, env_ids, position_range, velocity_range, asset_cfg, torch.mul)


def _joint_rows(robot: Any, name: str, ranges: Any) -> list[tuple[float, ...]]:
    """For each joint: whether it is named, whether each of its two ends is given, and those ends."""
    if not isinstance(ranges, dict):
        raise ConfigError(f"{name} must be a dict of joint pattern to (low, high), got {ranges!r}.")
    rows = []
    for pair in names.per_name(ranges, robot.joint_names, [None] * robot.num_joints):
        ends = (None, None) if pair is None else pair
        if not (isinstance(ends, list | tuple) and len(ends) == 2):
            raise ConfigError(f"Each entry of {name} must be (low, high), got {pair!r}.")
        numbers = (0.0 if end is None else checks.number(name, end) for end in ends)
        rows.append((float(pair is not None), *(float(end is not None) for end in ends), *numbers))
    return rows


def _joint_ranges(term: Term, name: str, value: Any) -> list[tuple[float, ...]]:
    robot, operation = term.env.scene[term.params["asset_cfg"].name], term.params["operation"]
    require_choice("operation", operation, ("abs", "scale"))
    rows = _joint_rows(robot, name, value)
    from_limits = [j for j, row in enumerate(rows) if row[0] and (operation == "scale" or not (row[1] and row[2]))]
    setting, fastest = f"{name}, with 'scale' or an end of None,", robot.data.soft_joint_vel_limits.torch[0].tolist()
    if name == "position_range":
        require_limits(robot, from_limits, setting)
    elif endless := [robot.joint_names[j] for j in from_limits if fastest[j] >= NO_LIMIT]:
        raise ConfigError(f"{setting} needs joints with a velocity limit, and these have none: {', '.join(endless)}.")
    return rows


@live_settings(position_range=_joint_ranges, velocity_range=_joint_ranges)
def reset_joints_within_limits_range(
    env: Env,
    env_ids: Tensor,
    position_range: dict[str, tuple[float | None, float | None]],
    velocity_range: dict[str, tuple[float | None, float | None]],
    use_default_offset: bool = False,
    asset_cfg: SceneEntityCfg = ROBOT,
    operation: str = "abs",
) -> None:
    """Draw the joints that the dicts name from their ranges, within their limits. The others get their defaults.

    An end is a value ('abs'), a factor on the soft limit ('scale'), or None for the limit itself.
    """
    robot, draw = env.scene[asset_cfg.name], env.random.stream().draw(env_ids)
    data, count = robot.data, robot.num_joints

    def drawn(ranges: Any, default: Tensor, limits: Tensor, start: int) -> Tensor:
        rows = torch.tensor(_joint_rows(robot, "range", ranges), device=env.device)
        ends = torch.where(rows[:, 1:3] > 0.0, rows[:, 3:] * limits if operation == "scale" else rows[:, 3:], limits)
        values = draw.uniform(count, *ends.unbind(-1), start=start) + (default if use_default_offset else 0.0)
        return torch.where(rows[:, 0] > 0.0, values.clamp(*limits.unbind(-1)), default)

    fastest, limits = data.soft_joint_vel_limits.torch[env_ids], data.soft_joint_pos_limits.torch[env_ids]
    position = drawn(position_range, data.default_joint_pos.torch[env_ids], limits, 0)
    velocity = drawn(velocity_range, data.default_joint_vel.torch[env_ids], torch.stack([-fastest, fastest], -1), count)
    robot.write_joint_state_to_sim_index(position, velocity, env_ids=env_ids)


def apply_external_force_torque(
    env: Env, env_ids: Tensor, force_range: Range, torque_range: Range, asset_cfg: SceneEntityCfg = ROBOT
) -> None:
    """Replace the asset's lasting wrenches with random ones on the selected bodies, in their own frames."""
    asset, draw = env.scene[asset_cfg.name], env.random.stream().draw(env_ids)
    count = len(asset_cfg.selected(env.scene, "body"))
    forces = draw.uniform(3 * count, *force_range).view(-1, count, 3)
    torques = draw.uniform(3 * count, *torque_range, start=3 * count).view(-1, count, 3)
    asset.permanent_wrench_composer.set_forces_and_torques_index(
        forces, torques, body_ids=asset_cfg.body_ids, env_ids=env_ids
    )
