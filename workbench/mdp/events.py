"""Events that set the state: resets, pushes and external wrenches."""

from typing import Any

import torch
import warp as wp
from torch import Tensor

from workbench import math
from workbench import warp_math as wm
from workbench.mdp.common import (
    SIX_AXES,
    Env,
    Flags,
    Ids,
    Limits,
    Poses,
    Range,
    Ranges,
    Table,
    Vectors,
    Velocities,
    axis_ranges,
    range_ends,
)
from workbench.sim.assets.wrenches import LOCAL_FORCE, LOCAL_TORQUE
from workbench.terms.decorators import warp_form
from workbench.terms.entity import ROBOT, SceneEntityCfg
from workbench.terms.term import Term

__all__ = [
    "apply_external_force_torque",
    "push_by_setting_velocity",
    "reset_joints_by_offset",
    "reset_joints_by_scale",
    "reset_root_state_uniform",
    "reset_scene_to_default",
]


def _reset_scene_warp(env: Env, env_mask: wp.array, reset_joint_targets: bool = False) -> None:
    for asset in env.scene.assets.values():
        asset.reset_root(env_mask)
    for robot in env.scene.articulations.values():
        robot.write_joint_position_to_sim_mask(robot.data.default_joint_pos, env_mask=env_mask)
        robot.write_joint_velocity_to_sim_mask(robot.data.default_joint_vel, env_mask=env_mask)
        if reset_joint_targets:
            robot.set_joint_position_target_mask(robot.data.default_joint_pos, env_mask=env_mask)
            robot.set_joint_velocity_target_mask(robot.data.default_joint_vel, env_mask=env_mask)


@warp_form(_reset_scene_warp)
def reset_scene_to_default(env: Env, env_ids: Tensor, reset_joint_targets: bool = False) -> None:
    """Put every asset into its default state. Each reset begins with this, so it is needed only at intervals."""
    for asset in env.scene.assets.values():
        if asset.base != "jointed":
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


@wp.func
def _six(key: wp.uint32, start: int, ranges: Ranges) -> wp.spatial_vector:
    values = wp.spatial_vector()
    for axis in range(6):
        values[axis] = wm.uniform(key, start + axis, ranges[axis][0], ranges[axis][1])
    return values


@wp.kernel
def _reset_root_state_uniform(
    env_mask: Flags,
    rng: wm.Random,
    pose_range: Ranges,
    velocity_range: Ranges,
    env_origins: Vectors,
    default_root_pose: Poses,
    default_root_vel: Velocities,
    root_link_pose_w_out: Poses,
    root_com_vel_w_out: Velocities,
) -> None:
    i = wp.tid()
    if env_mask[i]:
        key = wm.draw(rng, i)
        offset = _six(key, 0, pose_range)
        position = default_root_pose[i].p + env_origins[i] + wp.spatial_top(offset)
        root_link_pose_w_out[i] = wp.transform(
            position, default_root_pose[i].q * wm.quat_from_euler_xyz(offset[3], offset[4], offset[5])
        )
        root_com_vel_w_out[i] = default_root_vel[i] + _six(key, 6, velocity_range)


@warp_form(_reset_root_state_uniform, pose_range=_root_ranges, velocity_range=_root_ranges)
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
    asset.write_root_pose_to_sim_index(torch.cat([position, orientation], dim=1), env_ids)
    velocity = draw.uniform(6, *range_ends(env, velocity_range, SIX_AXES), start=6)
    asset.write_root_velocity_to_sim_index(asset.data.default_root_vel.torch[env_ids] + velocity, env_ids)


@wp.kernel
def _push_by_setting_velocity(
    env_mask: Flags, rng: wm.Random, velocity_range: Ranges, root_com_vel_w_out: Velocities
) -> None:
    i = wp.tid()
    if env_mask[i]:
        root_com_vel_w_out[i] = root_com_vel_w_out[i] + _six(wm.draw(rng, i), 0, velocity_range)


@warp_form(_push_by_setting_velocity, velocity_range=_root_ranges)
def push_by_setting_velocity(
    env: Env, env_ids: Tensor, velocity_range: dict[str, Range], asset_cfg: SceneEntityCfg = ROBOT
) -> None:
    """Add a random velocity to the root's, in the world frame."""
    asset = env.scene[asset_cfg.name]
    push = env.random.stream().draw(env_ids).uniform(6, *range_ends(env, velocity_range, SIX_AXES))
    asset.write_root_velocity_to_sim_index(asset.data.root_vel_w.torch[env_ids] + push, env_ids)


def _joint_reset_kernel(scales: bool) -> wp.Kernel:
    @wp.kernel
    def reset_joints(
        env_mask: Flags,
        rng: wm.Random,
        position_range: Ranges,
        velocity_range: Ranges,
        joint_ids: Ids,
        default_joint_pos: Table,
        default_joint_vel: Table,
        soft_joint_pos_limits: Limits,
        soft_joint_vel_limits: Table,
        joint_pos_out: Table,
        joint_vel_out: Table,
    ) -> None:
        i = wp.tid()
        if not env_mask[i]:
            return
        key = wm.draw(rng, i)
        count = joint_ids.shape[0]
        for k in range(count):
            j = joint_ids[k]
            position = wm.uniform(key, k, position_range[0][0], position_range[0][1])
            velocity = wm.uniform(key, count + k, velocity_range[0][0], velocity_range[0][1])
            position = wp.where(scales, default_joint_pos[i, j] * position, default_joint_pos[i, j] + position)
            velocity = wp.where(scales, default_joint_vel[i, j] * velocity, default_joint_vel[i, j] + velocity)
            joint_pos_out[i, j] = wp.clamp(position, soft_joint_pos_limits[i, j][0], soft_joint_pos_limits[i, j][1])
            joint_vel_out[i, j] = wp.clamp(velocity, -soft_joint_vel_limits[i, j], soft_joint_vel_limits[i, j])

    return reset_joints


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


@warp_form(_joint_reset_kernel(scales=False))
def reset_joints_by_offset(
    env: Env, env_ids: Tensor, position_range: Range, velocity_range: Range, asset_cfg: SceneEntityCfg = ROBOT
) -> None:
    """Set the joints to their defaults plus random offsets, within their limits."""
    _reset_joints(env, env_ids, position_range, velocity_range, asset_cfg, torch.add)


@warp_form(_joint_reset_kernel(scales=True))
def reset_joints_by_scale(
    env: Env, env_ids: Tensor, position_range: Range, velocity_range: Range, asset_cfg: SceneEntityCfg = ROBOT
) -> None:
    """Set the joints to their defaults times random factors, within their limits."""
    _reset_joints(env, env_ids, position_range, velocity_range, asset_cfg, torch.mul)


@wp.kernel
def _apply_external_force_torque(
    env_mask: Flags,
    rng: wm.Random,
    force_range: Ranges,
    torque_range: Ranges,
    body_ids: Ids,
    permanent_wrench_out: wp.array3d[wp.vec3],
) -> None:
    i = wp.tid()
    if not env_mask[i]:
        return
    key = wm.draw(rng, i)
    count = body_ids.shape[0]
    for body in range(permanent_wrench_out.shape[1]):
        for part in range(permanent_wrench_out.shape[2]):
            permanent_wrench_out[i, body, part] = wp.vec3()
    for k in range(count):
        force = wp.vec3()
        torque = wp.vec3()
        for axis in range(3):
            force[axis] = wm.uniform(key, 3 * k + axis, force_range[0][0], force_range[0][1])
            torque[axis] = wm.uniform(key, 3 * (count + k) + axis, torque_range[0][0], torque_range[0][1])
        permanent_wrench_out[i, body_ids[k], LOCAL_FORCE] = force
        permanent_wrench_out[i, body_ids[k], LOCAL_TORQUE] = torque


@warp_form(_apply_external_force_torque)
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
