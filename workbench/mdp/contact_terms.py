"""Rewards and a termination from a contact sensor."""

import torch
import warp as wp
from torch import Tensor

from workbench.mdp.common import (
    BodyVelocities,
    Env,
    Flags,
    Floats,
    ForceHistory,
    Ids,
    Table,
    at_most,
    command_of,
    data_of,
    excess,
    planar,
    planar_command,
    square,
)
from workbench.sim.sensors.contact import just_began
from workbench.terms.decorators import warp_form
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


@wp.func
def _peak(history: ForceHistory, env: int, body: int) -> float:
    peak = float(0.0)
    for age in range(history.shape[1]):
        force = wp.length(history[env, age, body])
        peak = wp.where(force > peak or wp.isnan(force), force, peak)
    return peak


@wp.func
def _touching(history: ForceHistory, env: int, bodies: Ids, threshold: float) -> int:
    count = int(0)
    for k in range(bodies.shape[0]):
        count += wp.where(_peak(history, env, bodies[k]) > threshold, 1, 0)
    return count


@wp.func
def _moving(command: Table, env: int) -> float:
    return wp.where(wp.length(planar_command(command, env)) > _MOVING, 1.0, 0.0)


def _peaks(env: Env, sensor_cfg: SceneEntityCfg) -> Tensor:
    """The largest normal force in each selected body's history."""
    return (
        data_of(env, sensor_cfg).net_normal_forces_w_history.torch[:, :, sensor_cfg.body_ids].norm(dim=-1).amax(dim=1)
    )


def _times(env: Env, sensor_cfg: SceneEntityCfg, field: str) -> Tensor:
    return getattr(data_of(env, sensor_cfg), field).torch[:, sensor_cfg.body_ids]


def _is_moving(env: Env, command_name: str) -> Tensor:
    return command_of(env, command_name, 2)[:, :2].norm(dim=1) > _MOVING


@wp.kernel
def _illegal_contact(
    net_normal_forces_w_history: ForceHistory, sensor_body_ids: Ids, threshold: Floats, out: Flags
) -> None:
    i = wp.tid()
    out[i] = _touching(net_normal_forces_w_history, i, sensor_body_ids, threshold[0]) > 0


@warp_form(_illegal_contact)
def illegal_contact(env: Env, threshold: float, sensor_cfg: SceneEntityCfg) -> Tensor:
    """A selected body took a force above `threshold` within the sensor's history."""
    return (_peaks(env, sensor_cfg) > threshold).any(dim=1)


@wp.kernel
def _undesired_contacts(
    net_normal_forces_w_history: ForceHistory, sensor_body_ids: Ids, threshold: Floats, out: Floats
) -> None:
    i = wp.tid()
    out[i] = float(_touching(net_normal_forces_w_history, i, sensor_body_ids, threshold[0]))


@warp_form(_undesired_contacts)
def undesired_contacts(env: Env, threshold: float, sensor_cfg: SceneEntityCfg) -> Tensor:
    """How many selected bodies took a force above `threshold`."""
    return (_peaks(env, sensor_cfg) > threshold).sum(dim=1).float()


@wp.kernel
def _desired_contacts(
    net_normal_forces_w_history: ForceHistory, sensor_body_ids: Ids, threshold: Floats, out: Floats
) -> None:
    i = wp.tid()
    out[i] = wp.where(_touching(net_normal_forces_w_history, i, sensor_body_ids, threshold[0]) == 0, 1.0, 0.0)


@warp_form(_desired_contacts)
def desired_contacts(env: Env, sensor_cfg: SceneEntityCfg, threshold: float = 1.0) -> Tensor:
    """1 if no selected body took a force above `threshold`."""
    return (~(_peaks(env, sensor_cfg) > threshold).any(dim=1)).float()


@wp.kernel
def _contact_forces(
    net_normal_forces_w_history: ForceHistory, sensor_body_ids: Ids, threshold: Floats, out: Floats
) -> None:
    i = wp.tid()
    total = float(0.0)
    for k in range(sensor_body_ids.shape[0]):
        total += excess(_peak(net_normal_forces_w_history, i, sensor_body_ids[k]) - threshold[0])
    out[i] = total


@warp_form(_contact_forces)
def contact_forces(env: Env, threshold: float, sensor_cfg: SceneEntityCfg) -> Tensor:
    """How far the selected bodies' peak forces are above `threshold`."""
    return (_peaks(env, sensor_cfg) - threshold).clamp(min=0.0).sum(dim=1)


@wp.kernel
def _feet_air_time(
    last_air_time: Table,
    current_contact_time: Table,
    sensor_body_ids: Ids,
    command: Table,
    threshold: Floats,
    step_dt: float,
    out: Floats,
) -> None:
    i = wp.tid()
    total = float(0.0)
    for k in range(sensor_body_ids.shape[0]):
        foot = sensor_body_ids[k]
        if just_began(current_contact_time[i, foot], step_dt):
            total += (last_air_time[i, foot] - threshold[0]) * _moving(command, i)
    out[i] = total


@warp_form(_feet_air_time)
def feet_air_time(env: Env, command_name: str, sensor_cfg: SceneEntityCfg, threshold: float) -> Tensor:
    """For each foot that has just landed, its time in the air less `threshold`. 0 while told to stand."""
    landed = env.scene[sensor_cfg.name].compute_first_contact(env.step_dt).torch[:, sensor_cfg.body_ids]
    return ((_times(env, sensor_cfg, "last_air_time") - threshold) * landed).sum(dim=1) * _is_moving(env, command_name)


@wp.kernel
def _feet_air_time_positive_biped(
    current_air_time: Table,
    current_contact_time: Table,
    sensor_body_ids: Ids,
    command: Table,
    threshold: Floats,
    out: Floats,
) -> None:
    i = wp.tid()
    standing = int(0)
    shortest = threshold[0]
    for k in range(sensor_body_ids.shape[0]):
        contact = current_contact_time[i, sensor_body_ids[k]]
        standing += wp.where(contact > 0.0, 1, 0)
        shortest = wp.min(shortest, wp.where(contact > 0.0, contact, current_air_time[i, sensor_body_ids[k]]))
    out[i] = wp.where(standing == 1, shortest, wp.min(threshold[0], 0.0)) * _moving(command, i)


@warp_form(_feet_air_time_positive_biped)
def feet_air_time_positive_biped(env: Env, command_name: str, threshold: float, sensor_cfg: SceneEntityCfg) -> Tensor:
    """How long exactly one foot has been on the ground, up to `threshold`. 0 while told to stand."""
    contact = _times(env, sensor_cfg, "current_contact_time")
    phase = torch.where(contact > 0.0, contact, _times(env, sensor_cfg, "current_air_time"))
    single = (contact > 0.0).sum(dim=1) == 1
    return (phase.amin(dim=1) * single).clamp(max=threshold) * _is_moving(env, command_name)


@wp.func
def _variance(times: Table, env: int, feet: Ids, longest: float) -> float:
    count = feet.shape[0]
    mean = float(0.0)
    total = float(0.0)
    for k in range(count):
        mean += at_most(times[env, feet[k]], longest) / float(count)
    for k in range(count):
        total += square(at_most(times[env, feet[k]], longest) - mean)
    return total / float(count - 1)


@wp.kernel
def _feet_air_time_variance(
    last_air_time: Table, last_contact_time: Table, sensor_body_ids: Ids, command: Table, max_time: Floats, out: Floats
) -> None:
    i = wp.tid()
    spread = _variance(last_air_time, i, sensor_body_ids, max_time[0]) + _variance(
        last_contact_time, i, sensor_body_ids, max_time[0]
    )
    out[i] = spread * _moving(command, i)


@warp_form(_feet_air_time_variance)
def feet_air_time_variance(env: Env, command_name: str, sensor_cfg: SceneEntityCfg, max_time: float = 0.5) -> Tensor:
    """The variance over the feet of their last air times, plus that of their last contact times."""
    air, contact = (
        _times(env, sensor_cfg, field).clamp(max=max_time) for field in ("last_air_time", "last_contact_time")
    )
    if air.shape[1] < 2:
        raise ConfigError("A variance over the feet needs at least two bodies in sensor_cfg.")
    return (air.var(dim=1) + contact.var(dim=1)) * _is_moving(env, command_name)


@wp.kernel
def _feet_slide(
    net_normal_forces_w_history: ForceHistory,
    sensor_body_ids: Ids,
    body_com_vel_w: BodyVelocities,
    body_ids: Ids,
    out: Floats,
) -> None:
    i = wp.tid()
    total = float(0.0)
    for k in range(body_ids.shape[0]):
        if _peak(net_normal_forces_w_history, i, sensor_body_ids[k]) > 1.0:
            total += wp.length(planar(wp.spatial_top(body_com_vel_w[i, body_ids[k]])))
    out[i] = total


@warp_form(_feet_slide)
def feet_slide(env: Env, sensor_cfg: SceneEntityCfg, asset_cfg: SceneEntityCfg = ROBOT) -> Tensor:
    """The planar speeds of the feet that bear more than 1 N. Both configs select the feet, in the same order."""
    speeds = data_of(env, asset_cfg).body_lin_vel_w.torch[:, asset_cfg.body_ids, :2].norm(dim=-1)
    bearing = _peaks(env, sensor_cfg) > 1.0
    if speeds.shape != bearing.shape:
        raise ConfigError(f"asset_cfg selects {speeds.shape[1]} bodies, but sensor_cfg {bearing.shape[1]}.")
    return (speeds * bearing).sum(dim=1)
