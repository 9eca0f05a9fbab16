"""Terms that work out the same quantities as those of mjlab's velocity task, written as a user would write them."""

from typing import Any

import torch
from torch import Tensor

import workbench as wb

COMMAND = "twist"


def _command(env: Any) -> Tensor:
    return env.command_manager.get_command(COMMAND)


def _pace(env: Any) -> Tensor:
    return _command(env)[:, :2].norm(dim=1) + _command(env)[:, 2].abs()


class _Logging(wb.ManagerTermBase):
    """A term that also logs the mean of a figure over all envs, as its twin in mjlab does."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self.figure = torch.zeros(env.num_envs, device=env.device)

    def reset(self, env_ids: Any = None) -> dict[str, Tensor]:
        return {"figure": self.figure.mean()}


def foot_heights(env: Any, feet: list[str]) -> Tensor:
    scans = [env.scene[f"under_{foot}"].data for foot in feet]
    return torch.stack([scan.pos_w.torch[:, 2] - scan.ray_hits_w.torch[..., 2].amax(dim=1) for scan in scans], dim=1)


def air_times(env: Any) -> Tensor:
    return env.scene["feet"].data.current_air_time.torch


def _forces(env: Any) -> Tensor:
    return env.scene["feet"].data.force_matrix_w.torch[:, :, 0]


def feet_down(env: Any) -> Tensor:
    return (_forces(env).norm(dim=2) > 0.0).float()


def compressed_forces(env: Any) -> Tensor:
    forces = _forces(env).flatten(1)
    return forces.abs().log1p().copysign(forces)


def _foot_speeds(env: Any, feet: list[str]) -> Tensor:
    return env.scene["robot"].data.body_link_lin_vel_w.torch[:, -len(feet) :, :2].norm(dim=2)


def _landed(env: Any) -> Tensor:
    return env.scene["feet"].compute_first_contact(env.step_dt).torch.float()


def track_linear_velocity(env: Any, std: float) -> Tensor:
    wanted = _command(env) * _command(env).new_tensor([1.0, 1.0, 0.0])
    return (-(env.scene["robot"].data.root_link_lin_vel_b.torch - wanted).square().sum(dim=1) / std**2).exp()


def track_angular_velocity(env: Any, std: float) -> Tensor:
    wanted = _command(env) * _command(env).new_tensor([0.0, 0.0, 1.0])
    return (-(env.scene["robot"].data.root_link_ang_vel_b.torch - wanted).square().sum(dim=1) / std**2).exp()


def upright(env: Any, std: float, asset_cfg: wb.SceneEntityCfg) -> Tensor:
    turn = env.scene["robot"].data.body_link_quat_w.torch[:, asset_cfg.body_ids][:, 0]
    up = wb.math.matrix_from_quat(turn)[:, 2, 2]
    return ((up.square() - 1.0) / std**2).exp()


class pose(wb.ManagerTermBase):
    """Nearness to the default pose, with a tolerance for each joint that widens with the command."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self.tolerances = torch.zeros(3, env.scene["robot"].num_joints, device=env.device)
        for row, pace in enumerate(("standing", "walking", "running")):
            for pattern, std in cfg.params[f"std_{pace}"].items():
                self.tolerances[row, env.scene["robot"].find_joints(pattern)[0]] = std

    def __call__(
        self,
        env: Any,
        std_standing: dict[str, float],
        std_walking: dict[str, float],
        std_running: dict[str, float],
        walking_threshold: float,
        running_threshold: float,
    ) -> Tensor:
        data, pace, (slow, middle, fast) = env.scene["robot"].data, _pace(env)[:, None], self.tolerances
        tolerance = torch.where(pace < walking_threshold, slow, torch.where(pace < running_threshold, middle, fast))
        return (-((data.joint_pos.torch - data.default_joint_pos.torch) / tolerance).square().mean(dim=1)).exp()


def body_ang_vel(env: Any, asset_cfg: wb.SceneEntityCfg) -> Tensor:
    return env.scene["robot"].data.body_link_ang_vel_w.torch[:, asset_cfg.body_ids, :2].square().sum(dim=(1, 2))


class angular_momentum(_Logging):
    def __call__(self, env: Any) -> Tensor:
        self.figure[:] = env.scene["root_angmom"].data.values.torch.norm(dim=1)
        return self.figure.square()


class action_rate_l2(_Logging):
    """Its figure is the actions' second difference, for which mjlab has a metric."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self.last_change = torch.zeros(env.num_envs, env.scene["robot"].num_joints, device=env.device)

    def __call__(self, env: Any) -> Tensor:
        change = env.action_manager.action - env.action_manager.prev_action
        self.figure[:] = (change - self.last_change).abs().mean(dim=1)
        self.last_change[:] = change
        return change.square().sum(dim=1)


def foot_clearance(env: Any, feet: list[str], target_height: float, command_threshold: float) -> Tensor:
    misses = (foot_heights(env, feet) - target_height).abs() * _foot_speeds(env, feet)
    return misses.sum(dim=1) * (_pace(env) > command_threshold)


class foot_swing_height(_Logging):
    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self.tops = torch.zeros(env.num_envs, len(cfg.params["feet"]), device=env.device)

    def __call__(self, env: Any, feet: list[str], target_height: float, command_threshold: float) -> Tensor:
        tops, landed = torch.maximum(self.tops, foot_heights(env, feet) * (1.0 - feet_down(env))), _landed(env)
        self.tops[:] = tops * (1.0 - landed)
        self.figure[:] = (tops * landed).sum(dim=1)
        return ((tops / target_height - 1.0).square() * landed).sum(dim=1) * (_pace(env) > command_threshold)


class foot_slip(_Logging):
    def __call__(self, env: Any, feet: list[str], command_threshold: float) -> Tensor:
        sliding = _foot_speeds(env, feet) * feet_down(env)
        self.figure[:] = sliding.sum(dim=1)
        return sliding.square().sum(dim=1) * (_pace(env) > command_threshold)


class soft_landing(_Logging):
    def __call__(self, env: Any, command_threshold: float) -> Tensor:
        self.figure[:] = (_forces(env).norm(dim=2) * _landed(env)).sum(dim=1)
        return self.figure * (_pace(env) > command_threshold)


def self_collisions(env: Any, force_threshold: float) -> Tensor:
    """In how many of the last physics steps the robot touched itself."""
    forces = env.scene["self"].data.force_matrix_w_history.torch.norm(dim=4)
    return (forces > force_threshold).flatten(2).any(dim=2).float().sum(dim=1)
