"""Terminations."""

import torch
from torch import Tensor

from workbench.mdp.common import Env, data_of, joint_values, open_bounds
from workbench.terms.decorators import live_settings
from workbench.terms.entity import ROBOT, SceneEntityCfg
from workbench.utils import checks

__all__ = [
    "bad_orientation",
    "command_resample",
    "joint_effort_out_of_limit",
    "joint_pos_out_of_limit",
    "joint_pos_out_of_manual_limit",
    "joint_vel_out_of_limit",
    "joint_vel_out_of_manual_limit",
    "root_height_below_minimum",
    "terrain_out_of_bounds",
    "time_out",
]


def time_out(env: Env) -> Tensor:
    """The episode has reached its length."""
    return env.episode_length_buf >= env.max_episode_length


def command_resample(env: Env, command_name: str, num_resamples: int = 1) -> Tensor:
    """The episode's command number `num_resamples` runs out in this step."""
    command = env.command_manager.get_term(command_name)
    return (command.time_left <= env.step_dt) & (command.command_counter == num_resamples)


def bad_orientation(env: Env, limit_angle: float, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The root is tilted by more than `limit_angle`."""
    return torch.acos(-data_of(env, asset_cfg).projected_gravity_b.torch[:, 2].clamp(-1.0, 1.0)) > limit_angle


def root_height_below_minimum(env: Env, minimum_height: float, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The root is lower in the world than `minimum_height`."""
    return data_of(env, asset_cfg).root_pos_w.torch[:, 2] < minimum_height


def joint_pos_out_of_limit(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """A joint is beyond its soft limits."""
    position, limits = joint_values(env, asset_cfg, "joint_pos"), joint_values(env, asset_cfg, "soft_joint_pos_limits")
    return ((position < limits[..., 0]) | (position > limits[..., 1])).any(dim=1)


@live_settings(bounds=open_bounds)
def joint_pos_out_of_manual_limit(
    env: Env, bounds: tuple[float | None, float | None], asset_cfg: SceneEntityCfg = ROBOT
) -> Tensor:
    """A joint is outside `bounds`."""
    position = joint_values(env, asset_cfg, "joint_pos")
    return ((position - position.clamp(*checks.bounds("bounds", bounds))).abs() > 0.0).any(dim=1)


def joint_vel_out_of_limit(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """A joint is faster than its velocity limit."""
    return (
        joint_values(env, asset_cfg, "joint_vel").abs() > joint_values(env, asset_cfg, "soft_joint_vel_limits")
    ).any(dim=1)


def joint_vel_out_of_manual_limit(env: Env, max_velocity: float, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """A joint is faster than `max_velocity`, or its velocity is not finite."""
    return ~(joint_values(env, asset_cfg, "joint_vel").abs() <= max_velocity).all(dim=1)


def joint_effort_out_of_limit(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """A drive's effort was cut by its limit."""
    return ~torch.isclose(
        joint_values(env, asset_cfg, "computed_torque"), joint_values(env, asset_cfg, "applied_torque")
    ).all(dim=1)


def terrain_out_of_bounds(env: Env, asset_cfg: SceneEntityCfg = ROBOT, distance_buffer: float = 3.0) -> Tensor:
    """The root is within `distance_buffer` of the edge of a generated terrain. A plane has no edge."""
    terrain = env.scene.terrain
    reach = torch.tensor(list(terrain.half_extents), device=env.device) - distance_buffer
    return (data_of(env, asset_cfg).root_pos_w.torch[:, :2].abs() > reach).any(dim=1) & terrain.generated
