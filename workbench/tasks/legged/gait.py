"""Terms that shape a gait without a clock. They measure heights from the feet, so they hold on rough ground too.

`sensor_cfg` and `asset_cfg` both select the feet, in the same order.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from workbench import mdp
from workbench.mdp.common import Env, command_of, data_of, positive
from workbench.terms.base import ManagerTermBase
from workbench.terms.decorators import live_settings
from workbench.terms.entity import SceneEntityCfg

# A velocity command of a smaller length asks the robot to stand.
_STANDING = 0.1
# Where a foot's last stance is taken to be until it has had one [m].
_OUT_OF_REACH = 1e3
# A swing or a stance counts as no longer than this, so that having stood still weighs little [s].
_LONGEST = 1.0
# A hard foot bounces. If it is down again within this time, its stance goes on [s].
_BOUNCE = 0.05


def _times(env: Env, sensor_cfg: SceneEntityCfg, field: str) -> Tensor:
    return getattr(data_of(env, sensor_cfg), field).torch[:, sensor_cfg.body_ids]


def _down(env: Env, sensor_cfg: SceneEntityCfg) -> Tensor:
    return _times(env, sensor_cfg, "current_contact_time") > 0.0


def _heights(env: Env, asset_cfg: SceneEntityCfg) -> Tensor:
    return data_of(env, asset_cfg).body_link_pos_w.torch[:, asset_cfg.body_ids, 2]


def _is_moving(env: Env, command_name: str) -> Tensor:
    return command_of(env, command_name, 3)[:, :3].norm(dim=1) > _STANDING


class _Strides(ManagerTermBase):
    """Times the feet's swings and stances. The sensor's own times would take each bounce for a step."""

    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        # The lengths of each foot's present or last stance, and of its last whole swing.
        self._stance, self._swing, self._in_air = (
            torch.zeros_like(_times(env, cfg.params["sensor_cfg"], "current_air_time")) for _ in range(3)
        )

    def _advance(self, env: Env, sensor_cfg: SceneEntityCfg, bounce_time: float) -> tuple[Tensor, Tensor]:
        """Returns which feet have just ended a swing, and the length of the stride that they have ended with it."""
        down = _down(env, sensor_cfg)
        landed, stride = down & (self._in_air > bounce_time), self._stance + self._in_air
        self._swing[:] = torch.where(landed, self._in_air, self._swing)
        self._in_air[:] = _times(env, sensor_cfg, "current_air_time")
        self._stance[:] = torch.where(landed, 0.0, self._stance) + env.step_dt * down
        return landed, stride

    def reset(self, env_ids: Any = None) -> None:
        for times in (self._stance, self._swing, self._in_air):
            times[env_ids] = 0.0


class stepping(_Strides):
    """Up to 1 while the feet in `group` stand and the others swing, or the other way round.

    A swing earns in full on an arc that rises by `lift` and is back after `swing_time`, so that the foot lands softly.
    It earns less after a stance shorter than `stance_time`, down to the share `unrested`, so that the two groups have
    to take turns. While the robot is told to stand, this is the share of its feet that are down.
    """

    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        self._left_at = torch.full_like(_heights(env, cfg.params["asset_cfg"]), _OUT_OF_REACH)

    @live_settings(swing_time=positive, stance_time=positive, lift=positive)
    def __call__(
        self,
        env: Env,
        command_name: str,
        sensor_cfg: SceneEntityCfg,
        asset_cfg: SceneEntityCfg,
        group: Sequence[str],
        swing_time: float,
        stance_time: float,
        lift: float,
        bounce_time: float = _BOUNCE,
        unrested: float = 0.0,
    ) -> Tensor:
        down, height = _down(env, sensor_cfg), _heights(env, asset_cfg)
        self._left_at[:] = torch.where(down, height, self._left_at)
        self._advance(env, sensor_cfg, bounce_time)
        rested, phase = (self._stance / stance_time).clamp(max=1.0), self._in_air / swing_time
        rested = unrested + (1.0 - unrested) * rested
        on_arc = (1.0 - ((height - self._left_at) / lift - torch.sin(torch.pi * phase)).abs()).clamp(min=0.0)
        stance, swing = down.float(), on_arc * rested * (~down & (phase <= 1.0))
        feet = list(enumerate(sensor_cfg.selected(env.scene, "body")))
        one, other = [k for k, name in feet if name in group], [k for k, name in feet if name not in group]
        turns = [stance[:, a].mean(dim=1) * swing[:, b].mean(dim=1) for a, b in ((one, other), (other, one))]
        return torch.where(_is_moving(env, command_name), torch.maximum(*turns), stance.mean(dim=1))

    def reset(self, env_ids: Any = None) -> None:
        super().reset(env_ids)
        self._left_at[env_ids] = _OUT_OF_REACH


def flying(env: Env, sensor_cfg: SceneEntityCfg) -> Tensor:
    """1 while no foot is down, and 0 while at least half of them are."""
    down = _down(env, sensor_cfg).float()
    return (1.0 - 2.0 * down.mean(dim=1)).clamp(min=0.0)


@live_settings(height=positive)
def crouching(env: Env, height: float, sensor_cfg: SceneEntityCfg, asset_cfg: SceneEntityCfg) -> Tensor:
    """The square of the share of `height` that the root lacks, above the feet that are down. 0 if none is."""
    down = _down(env, sensor_cfg).float()
    above = data_of(env, asset_cfg).root_link_pos_w.torch[:, 2:] - _heights(env, asset_cfg)
    lacking = ((1.0 - above / height) * down).sum(dim=1) / down.sum(dim=1).clamp(min=1.0)
    return lacking.clamp(min=0.0).square()


def leaning(env: Env, asset_cfg: SceneEntityCfg) -> Tensor:
    """The squared sine of a body's tilt."""
    return mdp.body_projected_gravity_b(env, asset_cfg)[:, :2].square().sum(dim=1)


def feet_state(env: Env, sensor_cfg: SceneEntityCfg, asset_cfg: SceneEntityCfg) -> Tensor:
    """How long each foot has been down and in the air, up to a second, and how far it is below the root."""
    times = [_times(env, sensor_cfg, f"current_{phase}_time").clamp(max=_LONGEST) for phase in ("contact", "air")]
    return torch.cat([*times, data_of(env, asset_cfg).root_link_pos_w.torch[:, 2:] - _heights(env, asset_cfg)], dim=1)


class hurrying(_Strides):
    """On average, how many more strides a second the feet take than they would at `stride_time` each."""

    @live_settings(stride_time=positive)
    def __call__(
        self, env: Env, stride_time: float, sensor_cfg: SceneEntityCfg, bounce_time: float = _BOUNCE
    ) -> Tensor:
        landed, stride = self._advance(env, sensor_cfg, bounce_time)
        return ((1.0 - stride / stride_time).clamp(min=0.0) * landed).sum(dim=1) / env.step_dt


class limping(_Strides):
    """By how many seconds the feet's last swings differ. 0 while the robot is told to stand."""

    def __call__(self, env: Env, command_name: str, sensor_cfg: SceneEntityCfg) -> Tensor:
        self._advance(env, sensor_cfg, _BOUNCE)
        swings = self._swing.clamp(max=_LONGEST)
        return (swings.amax(dim=1) - swings.amin(dim=1)) * _is_moving(env, command_name)
