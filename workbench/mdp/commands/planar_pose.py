"""A command of a place and a heading on the ground, given as seen from the root."""

import math as pymath
from typing import Any

import torch
import warp as wp
from torch import Tensor

from workbench import math
from workbench.mdp.commands.pose import optional_threshold
from workbench.mdp.commands.velocity import encode_ranges
from workbench.mdp.common import Env, Range, random_patch, require_patches
from workbench.runtime.rng import Draw
from workbench.terms.base import live_tensor
from workbench.terms.cfg import CommandTermCfg
from workbench.terms.command import CommandTerm
from workbench.terms.decorators import live_settings
from workbench.utils.config import Config, configclass

__all__ = [
    "TerrainBasedPose2dCommand",
    "TerrainBasedPose2dCommandCfg",
    "UniformPose2dCommand",
    "UniformPose2dCommandCfg",
]


@live_settings(ranges=encode_ranges, position_success_threshold=optional_threshold)
class UniformPose2dCommand(CommandTerm):
    """Its metrics are the last errors, and whether the place was reached at any time in the episode."""

    element_names = ("x", "y", "z", "heading")

    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        self.robot = env.scene[cfg.asset_name]
        self.pos_command_w = self.allocate("place", dtype=wp.vec3, frame="world", unit="m").tensor
        self.heading_command_w = self.allocate("heading", frame="world", unit="rad").tensor
        self.seen = self.allocate("seen", [4], labels=[self.element_names], frame="root", unit="m, rad")
        units = {"error_pos": "m", "error_heading": "rad", "success_rate": ""}
        self.metrics = {name: self.allocate(name, unit=unit).tensor for name, unit in units.items()}

    @property
    def command(self) -> Tensor:
        return self.seen.tensor

    def _ground_points(self, env_ids: Any, draw: Draw) -> Tensor:
        shift = draw.uniform(2, *live_tensor(self, "ranges")[:2].T, start=1)
        return self._env.scene.env_origins[env_ids] + torch.cat([shift, torch.zeros_like(shift[:, :1])], dim=1)

    def _resample_command(self, env_ids: Any) -> None:
        draw, data = self.rng.draw(env_ids), self.robot.data
        ground = self._ground_points(env_ids, draw)
        place = torch.cat([ground[:, :2], ground[:, 2:] + data.default_root_pose.torch[env_ids][:, 2:3]], dim=1)
        if self.cfg.simple_heading:
            way = place - data.root_pos_w.torch[env_ids]
            ahead = torch.atan2(way[:, 1], way[:, 0])
            faces_it = (ahead - data.heading_w.torch[env_ids]).cos() > 0.0
            heading = torch.where(faces_it, ahead, math.wrap_to_pi(ahead + pymath.pi))
        else:
            heading = draw.uniform(1, *live_tensor(self, "ranges")[-1], start=3)[:, 0]
        self.pos_command_w[env_ids], self.heading_command_w[env_ids] = place, heading
        self.command[env_ids] = self._from_root()[env_ids]

    def _from_root(self) -> Tensor:
        data = self.robot.data
        way = math.quat_apply_inverse(math.yaw_quat(data.root_quat_w.torch), self.pos_command_w - data.root_pos_w.torch)
        return torch.cat([way, math.wrap_to_pi(self.heading_command_w - data.heading_w.torch)[:, None]], dim=1)

    def _update_command(self) -> None:
        self.command[:] = self._from_root()

    def _update_metrics(self) -> None:
        left, near = self._from_root(), live_tensor(self, "position_success_threshold")
        distance = left[:, :2].norm(dim=1)
        self.metrics["error_pos"][:], self.metrics["error_heading"][:] = distance, left[:, 3].abs()
        self.metrics["success_rate"].masked_fill_((distance < near) & ~near.isinf(), 1.0)


class TerrainBasedPose2dCommand(UniformPose2dCommand):
    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        require_patches(env.scene.terrain, "target")

    def _ground_points(self, env_ids: Any, draw: Draw) -> Tensor:
        return random_patch(self._env, "target", env_ids, draw)


@configclass
class UniformPose2dCommandCfg(CommandTermCfg):
    """Draws a place around the env's origin, at the root's default height, and a heading.

    The command is the way there in a level frame that turns with the root, and the turn that is left. With
    `simple_heading` the heading lies along that way, forwards or backwards, whichever needs the smaller turn.
    """

    @configclass
    class Ranges(Config):
        """(low, high) of each part, in metres and radians."""

        pos_x: Range = (0.0, 0.0)
        pos_y: Range = (0.0, 0.0)
        heading: Range = (0.0, 0.0)

    class_type: type = UniformPose2dCommand
    asset_name: str = "robot"
    ranges: Ranges
    simple_heading: bool = False
    position_success_threshold: float | None = None
    goal_pose_visualizer_cfg: Any = None


@configclass
class TerrainBasedPose2dCommandCfg(UniformPose2dCommandCfg):
    """As `UniformPose2dCommandCfg`, but the place is one of the flat patches 'target' of the env's tile."""

    @configclass
    class Ranges(Config):
        """(low, high) of the heading, in radians."""

        heading: Range = (0.0, 0.0)

    class_type: type = TerrainBasedPose2dCommand
    ranges: Ranges  # type: ignore[assignment]
