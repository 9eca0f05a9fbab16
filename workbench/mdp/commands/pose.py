"""A command of a body's pose in the root's frame, and ending an episode when it is reached."""

import math as pymath
from typing import Any

import torch
import warp as wp
from torch import Tensor

from workbench import math
from workbench import warp_math as wm
from workbench.mdp.commands.velocity import encode_ranges
from workbench.mdp.common import Env, Flags, Floats, Poses, Range, Ranges, Table
from workbench.mdp.rewards.tracking import pose_errors, pose_errors_torch
from workbench.terms.base import live_tensor, term_of
from workbench.terms.cfg import CommandTermCfg
from workbench.terms.command import CommandTerm
from workbench.terms.decorators import warp_form
from workbench.terms.term import Term
from workbench.utils import checks
from workbench.utils.config import Config, configclass
from workbench.utils.errors import ConfigError

__all__ = ["UniformPoseCommandCfg", "pose_command_success"]


def _threshold(_term: Term, name: str, value: Any) -> list[float]:
    return [pymath.inf if value is None else checks.number(name, value, at_least=0.0)]


@wp.func
def _reached(errors: wp.vec2, distance: float, angle: float) -> bool:
    return errors[0] < distance and errors[1] < angle and not (wp.isinf(distance) and wp.isinf(angle))


@wp.kernel
def _resample(env_mask: Flags, rng: wm.Random, ranges: Ranges, make_quat_unique: bool, pose: Table) -> None:
    i = wp.tid()
    if not env_mask[i]:
        return
    key = wm.draw(rng, i)
    angles = wp.vec3()
    for axis in range(3):
        pose[i, axis] = wm.uniform(key, axis, ranges[axis][0], ranges[axis][1])
        angles[axis] = wm.uniform(key, 3 + axis, ranges[3 + axis][0], ranges[3 + axis][1])
    q = wm.quat_from_euler_xyz(angles[0], angles[1], angles[2])
    q = wp.where(make_quat_unique, wm.quat_unique(q), q)
    for axis in range(4):
        pose[i, 3 + axis] = q[axis]


@wp.kernel
def _measure(
    command: Table,
    root_pose: Poses,
    body_pose: Poses,
    position_success_threshold: Floats,
    orientation_success_threshold: Floats,
    position_error: Floats,
    orientation_error: Floats,
    success_rate: Floats,
) -> None:
    i = wp.tid()
    errors = pose_errors(command, i, root_pose[i], body_pose[i])
    position_error[i] = errors[0]
    orientation_error[i] = errors[1]
    if _reached(errors, position_success_threshold[0], orientation_success_threshold[0]):
        success_rate[i] = 1.0


class UniformPoseCommand(CommandTerm):
    """Its metrics are the last errors, and whether the goal was reached at any time in the episode."""

    element_names = ("x", "y", "z", "qx", "qy", "qz", "qw")

    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        self.robot = env.scene[cfg.asset_name]
        bodies, found = self.robot.find_bodies(cfg.body_name)
        if len(bodies) != 1:
            raise ConfigError(f"body_name must match one body, but matches: {', '.join(found)}.")
        self.body_idx = bodies[0]
        self.root_pose, self.body_pose = (
            self.robot.data.root_link_pose_w,
            self.robot.data.body_link_pose_w.warp[:, self.body_idx],
        )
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

    @warp_form(_resample, ranges=encode_ranges)
    def _resample_command(self, env_ids: Any) -> None:
        values = self.rng.draw(env_ids).uniform(6, *live_tensor(self, "ranges").T)
        quat = math.quat_from_euler_xyz(*values[:, 3:].T)
        self.command[env_ids] = torch.cat(
            [values[:, :3], math.quat_unique(quat) if self.cfg.make_quat_unique else quat], dim=1
        )

    @warp_form(_measure, position_success_threshold=_threshold, orientation_success_threshold=_threshold)
    def _update_metrics(self) -> None:
        self.position_error.torch[:], self.orientation_error.torch[:] = self._errors()
        self.compute_success()

    def _errors(self) -> tuple[Tensor, Tensor]:
        command = self._env.command_manager.get_command(term_of(self).name)
        return pose_errors_torch(
            command, self.root_pose.torch, self.robot.data.body_link_pose_w.torch[:, self.body_idx]
        )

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
    """Draws a goal for `body_name` from `ranges`: a position, and roll, pitch and yaw."""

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


@wp.kernel
def _pose_command_success(
    command: Table,
    command_root_pose: Poses,
    command_body_pose: Poses,
    command_position_success_threshold: Floats,
    command_orientation_success_threshold: Floats,
    command_success_rate_out: Floats,
    out: Flags,
) -> None:
    i = wp.tid()
    errors = pose_errors(command, i, command_root_pose[i], command_body_pose[i])
    if _reached(errors, command_position_success_threshold[0], command_orientation_success_threshold[0]):
        command_success_rate_out[i] = 1.0
        out[i] = True


@warp_form(_pose_command_success)
def pose_command_success(env: Env, command_name: str) -> Tensor:
    """The body is within the pose command's success thresholds."""
    return env.command_manager.get_term(command_name).compute_success()
