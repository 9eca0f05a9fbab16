"""A command of a body's pose in the root's frame, and ending an episode when it is reached."""

import math as pymath
from typing import Any

import torch
from torch import Tensor

from workbench import math
from workbench.mdp.commands.velocity import encode_ranges
from workbench.mdp.common import QUATERNION, XYZ, Env, Range
from workbench.mdp.rewards.tracking import pose_errors
from workbench.terms.base import live_tensor, term_of
from workbench.terms.cfg import CommandTermCfg
from workbench.terms.command import CommandTerm
from workbench.terms.decorators import live_settings
from workbench.terms.term import Term
from workbench.utils import checks
from workbench.utils.config import Config, configclass
from workbench.utils.errors import ConfigError

__all__ = ["UniformPoseCommand", "UniformPoseCommandCfg", "pose_command_success"]


def optional_threshold(_term: Term, name: str, value: Any) -> list[float]:
    return [pymath.inf if value is None else checks.number(name, value, at_least=0.0)]


@live_settings(
    ranges=encode_ranges,
    position_success_threshold=optional_threshold,
    orientation_success_threshold=optional_threshold,
)
class UniformPoseCommand(CommandTerm):
    """Its metrics are the last errors, and whether the goal was reached at any time in the episode."""

    element_names = (*XYZ, *QUATERNION)

    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        self.robot = env.scene[cfg.asset_name]
        bodies, found = self.robot.find_bodies(cfg.body_name)
        if len(bodies) != 1:
            raise ConfigError(f"body_name must match one body, but matches: {', '.join(found)}.")
        self.body_idx = bodies[0]
        self.pose = self.allocate(
            "pose", [7], fill=(0, 0, 0, 0, 0, 0, 1), labels=[self.element_names], frame="root", unit="m"
        )
        self.position_error, self.orientation_error = (
            self.allocate("position_error", unit="m"),
            self.allocate("orientation_error", unit="rad"),
        )
        self.success_rate = self.allocate("success_rate")
        self.metrics = {
            name: getattr(self, name).tensor for name in ("position_error", "orientation_error", "success_rate")
        }

    @property
    def command(self) -> Tensor:
        return self.pose.tensor

    pose_command_b = command

    @property
    def pose_command_w(self) -> Tensor:
        """The goal in the world."""
        root = self.robot.data.root_link_pose_w.torch
        return torch.cat(math.combine_frame_transforms(*root.split([3, 4], 1), *self.command.split([3, 4], 1)), dim=1)

    def _resample_command(self, env_ids: Any) -> None:
        values = self.rng.draw(env_ids).uniform(6, *live_tensor(self, "ranges").T)
        quat = math.quat_from_euler_xyz(*values[:, 3:].T)
        self.command[env_ids] = torch.cat(
            [values[:, :3], math.quat_unique(quat) if self.cfg.make_quat_unique else quat], dim=1
        )

    def _update_metrics(self) -> None:
        self.position_error.torch[:], self.orientation_error.torch[:] = self._errors()
        self.compute_success()

    def _errors(self) -> tuple[Tensor, Tensor]:
        command = self._env.command_manager.get_command(term_of(self).name)
        data = self.robot.data
        return pose_errors(command, data.root_link_pose_w.torch, data.body_link_pose_w.torch[:, self.body_idx])

    def compute_success(self) -> Tensor:
        """Which envs are within the thresholds that are set; with none set, no env is. Counts towards the metric."""
        distance, angle = self._errors()
        near, aligned = (
            live_tensor(self, "position_success_threshold"),
            live_tensor(self, "orientation_success_threshold"),
        )
        success = (distance < near) & (angle < aligned) & ~(near.isinf() & aligned.isinf())
        self.success_rate.torch.masked_fill_(success, 1.0)
        return success


@configclass
class UniformPoseCommandCfg(CommandTermCfg):
    """Draws a goal for `body_name` from `ranges`: a position, and roll, pitch and yaw.

    With `debug_vis` the dashboard draws the goal's axes, whose look the visualizer fields do not change.
    """

    @configclass
    class Ranges(Config):
        """(low, high) of each part, in metres and radians, in the root's frame."""

        pos_x: Range = (0.0, 0.0)
        pos_y: Range = (0.0, 0.0)
        pos_z: Range = (0.0, 0.0)
        roll: Range = (0.0, 0.0)
        pitch: Range = (0.0, 0.0)
        yaw: Range = (0.0, 0.0)

    class_type: type = UniformPoseCommand
    asset_name: str = "robot"
    body_name: str
    ranges: Ranges
    make_quat_unique: bool = False
    position_success_threshold: float | None = None
    orientation_success_threshold: float | None = None
    goal_pose_visualizer_cfg: Any = None
    current_pose_visualizer_cfg: Any = None


def pose_command_success(env: Env, command_name: str) -> Tensor:
    """The body is within the pose command's success thresholds."""
    return env.command_manager.get_term(command_name).compute_success()
