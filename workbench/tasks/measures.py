"""What the shipped tasks' policies are judged by. `MeasureCfg` says how such functions are called."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from workbench import math, mdp
from workbench.envs.cfg import MeasureCfg
from workbench.mdp.common import Env, data_of
from workbench.mdp.rewards.tracking import pose_errors
from workbench.terms.base import ManagerTermBase
from workbench.terms.entity import ROBOT, SceneEntityCfg
from workbench.utils.errors import lookup


def measure(
    func: Callable[..., Any], unit: str = "", params: dict[str, Any] | None = None, **fields: Any
) -> MeasureCfg:
    return MeasureCfg(func=func, unit=unit, params=params or {}, **fields)


def _by_body(env: Env, cfg: SceneEntityCfg, values: Tensor) -> dict[str, Tensor]:
    return dict(zip(cfg.selected(env.scene, "body"), values.unbind(1), strict=True))


def _column(env: Env, manager: str, term: str) -> Tensor:
    values = env.buffers[f"{manager}/values"]
    return values.tensor[:, lookup(manager, term, {name: k for k, name in enumerate(values.labels[0] or ())})]


def _of_feet(env: Env, sensor_cfg: SceneEntityCfg, field: str) -> Tensor:
    """The robot's values for the bodies of a contact sensor."""
    robot = env.scene[ROBOT.name]
    feet = [robot.body_names.index(name) for name in sensor_cfg.selected(env.scene, "body")]
    return getattr(robot.data, field).torch[:, feet]


def _touching(env: Env, sensor_cfg: SceneEntityCfg) -> Tensor:
    return data_of(env, sensor_cfg).current_contact_time.torch[:, sensor_cfg.body_ids] > 0.0


# How episodes end.


def failed(env: Env) -> Tensor:
    """Whether the episode ended before its time."""
    return env.buffers["termination/terminated"].tensor


def timed_out(env: Env) -> Tensor:
    return env.buffers["termination/time_outs"].tensor & ~failed(env)


def ended_by(env: Env, cause: str) -> Tensor:
    return _column(env, "termination", cause)


def earned(env: Env, term: str) -> Tensor:
    """Whether a reward term has a value above 0."""
    return _column(env, "reward", term) > 0.0


# Doing the job.


def balanced(env: Env, asset_cfg: SceneEntityCfg, tolerance: float) -> Tensor:
    """Whether the episode has lasted its time, with the joints within `tolerance` of 0."""
    angles = math.wrap_to_pi(data_of(env, asset_cfg).joint_pos.torch[:, asset_cfg.joint_ids])
    return timed_out(env) & (angles.abs() < tolerance).all(dim=1)


def forward_speed(env: Env) -> Tensor:
    """Along the world's x axis."""
    return data_of(env, ROBOT).root_lin_vel_w.torch[:, 0]


def planar_error(env: Env, command_name: str) -> Tensor:
    wanted = env.command_manager.get_command(command_name)[:, :2]
    return (wanted - data_of(env, ROBOT).root_lin_vel_b.torch[:, :2]).norm(dim=1)


def yaw_error(env: Env, command_name: str) -> Tensor:
    return (env.command_manager.get_command(command_name)[:, 2] - data_of(env, ROBOT).root_ang_vel_b.torch[:, 2]).abs()


def terrain_level(env: Env) -> Tensor:
    """The row that the env is on, as a share of the rows."""
    terrain = env.scene.terrain
    return (terrain.terrain_levels.tensor + 0.5) / terrain.tile_origins.shape[0]


def object_at_goal(env: Env, command_name: str, tolerance: float) -> Tensor:
    gap = env.command_manager.get_command(command_name)[:, :3] - mdp.object_position_in_robot_root_frame(env)
    return gap.norm(dim=1) < tolerance


def goal_distance(env: Env, command_name: str) -> Tensor:
    """From the body of a pose command to its goal."""
    term, data = env.command_manager.get_term(command_name), data_of(env, ROBOT)
    command, body = env.command_manager.get_command(command_name), data.body_link_pose_w.torch[:, term.body_idx]
    return pose_errors(command, data.root_link_pose_w.torch, body)[0]


# Moving like a robot.


def joint_speed(env: Env, limits: dict[str, float]) -> Tensor:
    """The largest share of its limit that a joint's speed has. `limits` go by patterns of names."""
    robot = env.scene[ROBOT.name]
    speeds = robot.data.joint_vel.torch.abs()
    return torch.cat([speeds[:, robot.find_joints(name)[0]] / limit for name, limit in limits.items()], 1).amax(dim=1)


def speed_ahead(env: Env) -> Tensor:
    return data_of(env, ROBOT).root_lin_vel_b.torch[:, 0]


def planar_speed(env: Env) -> Tensor:
    return data_of(env, ROBOT).root_lin_vel_w.torch[:, :2].norm(dim=1)


def trunk_height(env: Env, sensor_cfg: SceneEntityCfg) -> Tensor:
    """Above the mean of a height scan."""
    ground = data_of(env, sensor_cfg).ray_hits_w.torch[..., 2].mean(dim=1)
    return data_of(env, ROBOT).root_link_pos_w.torch[:, 2] - ground


def tilt(env: Env, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """Of the first body that is selected, which by default is the root. In degrees."""
    return (-mdp.body_projected_gravity_b(env, asset_cfg)[:, 2]).clamp(-1.0, 1.0).acos().rad2deg()


def on_the_ground(env: Env, sensor_cfg: SceneEntityCfg) -> dict[str, Tensor]:
    return _by_body(env, sensor_cfg, _touching(env, sensor_cfg))


def step_rate(env: Env, sensor_cfg: SceneEntityCfg) -> Tensor:
    """Its mean is the number of touch-downs in a second, of all feet together."""
    down_for = data_of(env, sensor_cfg).current_contact_time.torch[:, sensor_cfg.body_ids]
    return ((down_for > 0.0) & (down_for < env.step_dt + 0.5 * env.physics_dt)).sum(dim=1) / env.step_dt


def any_contact(env: Env, sensor_cfg: SceneEntityCfg) -> Tensor:
    return _touching(env, sensor_cfg).any(dim=1)


def slip(env: Env, sensor_cfg: SceneEntityCfg) -> Tensor:
    """The mean planar speed of the feet that are down."""
    down, speeds = _touching(env, sensor_cfg), _of_feet(env, sensor_cfg, "body_link_lin_vel_w")[..., :2].norm(dim=2)
    return (speeds * down).sum(dim=1) / down.sum(dim=1)


class foot_lift(ManagerTermBase):
    """For each foot, the mean height of its swings so far, above the higher of their two ends. 0 before the first."""

    def __init__(self, cfg: MeasureCfg, env: Env) -> None:
        super().__init__(cfg, env)
        self._state: Tensor | None = None

    def __call__(self, env: Env, sensor_cfg: SceneEntityCfg) -> dict[str, Tensor]:
        down, height = _touching(env, sensor_cfg), _of_feet(env, sensor_cfg, "body_link_pos_w")[..., 2]
        if self._state is None:  # a swing that is under way has no known start
            self._state = torch.stack([torch.full_like(height, start) for start in (torch.nan, -torch.inf, 0.0, 0.0)])
        left_at, top, total, swings = self._state
        landed = down & top.isfinite() & left_at.isfinite()
        total += torch.where(landed, (top - torch.maximum(left_at, height)).clamp(min=0.0), 0.0)
        swings += landed
        left_at[:] = torch.where(down, height, left_at)
        top[:] = torch.where(down, -torch.inf, torch.maximum(top, height))
        return _by_body(env, sensor_cfg, total / swings.clamp(min=1.0))


class alternation(ManagerTermBase):
    """The share of the touch-downs so far in which one foot landed, and another than the time before."""

    def __init__(self, cfg: MeasureCfg, env: Env) -> None:
        super().__init__(cfg, env)
        self._was_down: Tensor | None = None
        self._last, self._good, self._all = torch.zeros(3, env.num_envs, dtype=torch.long, device=env.device)
        self._last -= 1

    def __call__(self, env: Env, sensor_cfg: SceneEntityCfg) -> Tensor:
        down = _touching(env, sensor_cfg)
        landed, self._was_down = down & ~(down if self._was_down is None else self._was_down), down
        count, foot = landed.sum(dim=1), landed.long().argmax(dim=1)
        self._good += (count == 1) & (foot != self._last)
        self._all += count > 0
        self._last = torch.where(count == 1, foot, self._last)
        return self._good / self._all.clamp(min=1)
