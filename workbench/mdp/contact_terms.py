"""Rewards and a termination from a contact sensor."""

import torch
from torch import Tensor

from workbench.mdp.common import Env, command_of, data_of
from workbench.terms.entity import ROBOT, SceneEntityCfg
from workbench.utils.errors import ConfigError

__all__ = [
    "contact_forces",
    "desired_contacts",
    "feet_air_time",
    "feet_air_time_positive_biped",
    "feet_air_time_variance",
    "feet_slide",
    "illegal_contact",
    "undesired_contacts",
]

# Gait rewards count only while the commanded planar speed is above this [m/s].
_MOVING = 0.1


def _peaks(env: Env, sensor_cfg: SceneEntityCfg) -> Tensor:
    """The largest normal force in each selected body's history."""
    return (
        data_of(env, sensor_cfg).net_normal_forces_w_history.torch[:, :, sensor_cfg.body_ids].norm(dim=-1).amax(dim=1)
    )


def _times(env: Env, sensor_cfg: SceneEntityCfg, field: str) -> Tensor:
    return getattr(data_of(env, sensor_cfg), field).torch[:, sensor_cfg.body_ids]


def _is_moving(env: Env, command_name: str) -> Tensor:
    return command_of(env, command_name, 2)[:, :2].norm(dim=1) > _MOVING


def illegal_contact(env: Env, threshold: float, sensor_cfg: SceneEntityCfg) -> Tensor:
    """A selected body took a force above `threshold` within the sensor's history."""
    return (_peaks(env, sensor_cfg) > threshold).any(dim=1)


def undesired_contacts(env: Env, threshold: float, sensor_cfg: SceneEntityCfg) -> Tensor:
    """How many selected bodies took a force above `threshold`."""
    return (_peaks(env, sensor_cfg) > threshold).sum(dim=1).float()


def desired_contacts(env: Env, sensor_cfg: SceneEntityCfg, threshold: float = 1.0) -> Tensor:
    """1 if no selected body took a force above `threshold`."""
    return (~(_peaks(env, sensor_cfg) > threshold).any(dim=1)).float()


def contact_forces(env: Env, threshold: float, sensor_cfg: SceneEntityCfg) -> Tensor:
    """How far the selected bodies' peak forces are above `threshold`."""
    return (_peaks(env, sensor_cfg) - threshold).clamp(min=0.0).sum(dim=1)


def feet_air_time(env: Env, command_name: str, sensor_cfg: SceneEntityCfg, threshold: float) -> Tensor:
    """For each foot that has just landed, its time in the air less `threshold`. 0 while told to stand."""
    landed = env.scene[sensor_cfg.name].compute_first_contact(env.step_dt).torch[:, sensor_cfg.body_ids]
    return ((_times(env, sensor_cfg, "last_air_time") - threshold) * landed).sum(dim=1) * _is_moving(env, command_name)


def feet_air_time_positive_biped(env: Env, command_name: str, threshold: float, sensor_cfg: SceneEntityCfg) -> Tensor:
    """How long exactly one foot has been on the ground, up to `threshold`. 0 while told to stand."""
    contact = _times(env, sensor_cfg, "current_contact_time")
    phase = torch.where(contact > 0.0, contact, _times(env, sensor_cfg, "current_air_time"))
    single = (contact > 0.0).sum(dim=1) == 1
    return (phase.amin(dim=1) * single).clamp(max=threshold) * _is_moving(env, command_name)


def feet_air_time_variance(env: Env, command_name: str, sensor_cfg: SceneEntityCfg, max_time: float = 0.5) -> Tensor:
    """The variance over the feet of their last air times, plus that of their last contact times."""
    air, contact = (
        _times(env, sensor_cfg, field).clamp(max=max_time) for field in ("last_air_time", "last_contact_time")
    )
    if air.shape[1] < 2:
        raise ConfigError("A variance over the feet needs at least two bodies in sensor_cfg.")
    return (air.var(dim=1) + contact.var(dim=1)) * _is_moving(env, command_name)


def feet_slide(env: Env, sensor_cfg: SceneEntityCfg, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The planar speeds of the feet that bear more than 1 N. Both configs select the feet, in the same order."""
    speeds = data_of(env, asset_cfg).body_lin_vel_w.torch[:, asset_cfg.body_ids, :2].norm(dim=-1)
    bearing = _peaks(env, sensor_cfg) > 1.0
    if speeds.shape != bearing.shape:
        raise ConfigError(f"asset_cfg selects {speeds.shape[1]} bodies, but sensor_cfg {bearing.shape[1]}.")
    return (speeds * bearing).sum(dim=1)
