"""A command of planar velocity and yaw rate, in the root's frame."""

from typing import Any

import torch
import warp as wp
from torch import Tensor

from workbench import math
from workbench.mdp.common import Env, Range, number
from workbench.terms.base import live_tensor, term_of
from workbench.terms.cfg import CommandTermCfg
from workbench.terms.command import CommandTerm
from workbench.terms.decorators import live_settings
from workbench.terms.entity import SceneEntityCfg
from workbench.terms.term import Term
from workbench.utils import checks
from workbench.utils.config import Config, configclass, field_names
from workbench.utils.errors import ConfigError

__all__ = ["NormalVelocityCommand", "NormalVelocityCommandCfg", "UniformVelocityCommand", "UniformVelocityCommandCfg"]


def _fields_of(term: Term, name: str, ranges: Any) -> dict[str, Any]:
    kind = term.cfg.Ranges
    if not isinstance(ranges, kind):
        raise ConfigError(f"{name} must be a {kind.__qualname__}, got {ranges!r}.")
    return {field: getattr(ranges, field) for field in field_names(kind)}


def encode_ranges(term: Term, name: str, ranges: Any) -> list[Range]:
    """A row per field of a `Ranges` config."""
    values = _fields_of(term, name, ranges)
    if getattr(term.cfg, "heading_command", False) and ranges.heading is None:
        raise ConfigError("heading_command needs ranges.heading.")
    return [
        checks.interval(f"ranges.{field}", (0.0, 0.0) if value is None else value) for field, value in values.items()
    ]


def _share(_term: Term, name: str, value: Any) -> list[float]:
    if checks.number(name, value, at_least=0.0) > 1.0:
        raise ConfigError(f"{name} is a share, so it must be at most 1, got {value!r}.")
    return [value]


# Isaac Lab's success thresholds [m/s, rad/s]. If a config sets only one of the two, the other comes from here.
_SUCCESS = {"vel_xy_success_threshold": 0.5, "vel_yaw_success_threshold": 0.4}


@live_settings(
    ranges=encode_ranges, heading_control_stiffness=number, rel_heading_envs=_share, rel_standing_envs=_share
)
class UniformVelocityCommand(CommandTerm):
    """Its metrics are the episode's mean errors of planar velocity and yaw rate, and maybe whether both are small."""

    element_names = ("lin_vel_x", "lin_vel_y", "ang_vel_z")

    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        self.asset_cfg, self.robot = SceneEntityCfg(cfg.asset_name).resolved(env.scene), env.scene[cfg.asset_name]
        self.velocity = self.allocate("velocity", [3], labels=[self.element_names], frame="body", unit="m/s, rad/s")
        self.heading_target = self.allocate("heading_target", frame="world", unit="rad")
        self.steered = self.allocate("steered", dtype=bool)
        self.error_vel_xy, self.error_vel_yaw = (
            self.allocate("error_vel_xy", unit="m/s"),
            self.allocate("error_vel_yaw", unit="rad/s"),
        )
        # The steps that the means are over: those of the episode, or fewer if the term joined in its middle.
        self.measured, self.steps_lived = self.allocate("measured", dtype=wp.int64), env.buffers["env/steps_lived"]
        self.metrics = {"error_vel_xy": self.error_vel_xy.tensor, "error_vel_yaw": self.error_vel_yaw.tensor}
        given = {name: checks.number(name, getattr(cfg, name)) for name in _SUCCESS if getattr(cfg, name) is not None}
        self._tolerances = tuple((_SUCCESS | given).values())
        if given:
            self.metrics["success_rate"] = self.allocate("success_rate").tensor

    @property
    def command(self) -> Tensor:
        return self.velocity.tensor

    vel_command_b = command

    def _resample_command(self, env_ids: Any) -> None:
        draw, cfg = self.rng.draw(env_ids), self.cfg
        values, (steer_dice, stand_dice) = draw.uniform(4, *live_tensor(self, "ranges").T), draw.uniform(2, start=4).T
        standing = stand_dice < cfg.rel_standing_envs
        self.command[env_ids] = torch.where(standing[:, None], 0.0, values[:, :3])
        self.heading_target.torch[env_ids] = values[:, 3]
        self.steered.torch[env_ids] = (steer_dice < cfg.rel_heading_envs) & ~standing & cfg.heading_command
        self._steer(env_ids)

    def _update_command(self) -> None:
        self._steer(slice(None))

    def _steer(self, env_ids: Any) -> None:
        error = math.wrap_to_pi(self.heading_target.torch - self.robot.data.heading_w.torch)
        rate = (self.cfg.heading_control_stiffness * error).clamp(*self.cfg.ranges.ang_vel_z)
        self.command[env_ids, 2] = torch.where(self.steered.torch, rate, self.command[:, 2])[env_ids]

    def _update_metrics(self) -> None:
        command, data = self._env.command_manager.get_command(term_of(self).name), self.robot.data
        steps = self.measured.torch
        steps[:] = torch.minimum(steps + 1, self.steps_lived.torch)
        errors = (
            (command[:, :2] - data.root_lin_vel_b.torch[:, :2]).norm(dim=1),
            (command[:, 2] - data.root_ang_vel_b.torch[:, 2]).abs(),
        )
        planar, yaw = self.error_vel_xy.torch, self.error_vel_yaw.torch
        for mean, error in zip((planar, yaw), errors, strict=True):
            mean += torch.where(steps > 0, (error - mean) / steps, 0.0)
        if "success_rate" in self.metrics:
            self.metrics["success_rate"][:] = (planar < self._tolerances[0]) & (yaw < self._tolerances[1]) & (steps > 0)


@configclass
class UniformVelocityCommandCfg(CommandTermCfg):
    """Draws (x, y, yaw rate) from `ranges`; a share `rel_standing_envs` is told to stand.

    With `heading_command`, a share `rel_heading_envs` draws a heading instead, and its yaw rate is
    `heading_control_stiffness` times the error, within `ranges.ang_vel_z`. With a success threshold, it logs the share
    of episodes whose mean errors are below both; one that is left out is 0.5 m/s or 0.4 rad/s. With `debug_vis` the
    dashboard draws arrows, whose look the marker fields do not change.
    """

    @configclass
    class Ranges(Config):
        """(low, high) of each part, in m/s, rad/s and rad."""

        lin_vel_x: Range = (0.0, 0.0)
        lin_vel_y: Range = (0.0, 0.0)
        ang_vel_z: Range = (0.0, 0.0)
        heading: Range | None = None

    class_type: type = UniformVelocityCommand
    asset_name: str = "robot"
    ranges: Ranges
    heading_command: bool = False
    heading_control_stiffness: float = 1.0
    rel_standing_envs: float = 0.0
    rel_heading_envs: float = 1.0
    vel_xy_success_threshold: float | None = None
    vel_yaw_success_threshold: float | None = None
    marker_pos_offset: tuple[float, float, float] | None = None
    goal_vel_visualizer_cfg: Any = None
    current_vel_visualizer_cfg: Any = None


def _normal_ranges(term: Term, name: str, ranges: Any) -> list[Any]:
    if term.cfg.heading_command:
        raise ConfigError("A normal velocity command draws no heading, so heading_command must be False.")
    rows = {field: checks.vector(f"ranges.{field}", row, 3) for field, row in _fields_of(term, name, ranges).items()}
    for std, share in zip(rows["std_vel"], rows["zero_prob"], strict=True):
        checks.number("ranges.std_vel", std, at_least=0.0)
        _share(term, "ranges.zero_prob", share)
    return list(rows.values())


@live_settings(ranges=_normal_ranges, rel_standing_envs=_share)
class NormalVelocityCommand(UniformVelocityCommand):
    _update_command = CommandTerm._update_command

    def _resample_command(self, env_ids: Any) -> None:
        draw, (mean, std, zero_share) = self.rng.draw(env_ids), live_tensor(self, "ranges")
        values = draw.normal(3, mean, std) * torch.where(draw.uniform(3) < 0.5, 1.0, -1.0)
        still = (draw.uniform(3, start=3) < zero_share) | (draw.uniform(1, start=6) < self.cfg.rel_standing_envs)
        self.command[env_ids] = torch.where(still, 0.0, values)


@configclass
class NormalVelocityCommandCfg(UniformVelocityCommandCfg):
    """Draws (x, y, yaw rate) from normal distributions, and gives each a random sign. It has no heading command."""

    @configclass
    class Ranges(Config):
        """For x, y and the yaw rate: the mean, the standard deviation, and the chance of being zero instead."""

        mean_vel: tuple[float, float, float] = (0.0, 0.0, 0.0)
        std_vel: tuple[float, float, float] = (0.0, 0.0, 0.0)
        zero_prob: tuple[float, float, float] = (0.0, 0.0, 0.0)

    class_type: type = NormalVelocityCommand
    ranges: Ranges  # type: ignore[assignment]
