"""Events that randomise the model. Each starts from the robot file's values, so none drifts.

After one runs, the solver recomputes what depends on the change. For masses that is as costly as a
physics step, and a graph pays it in every step: prefer the mode 'startup'.
"""

from typing import Any

import torch
import warp as wp
from torch import Tensor

from workbench import warp_math as wm
from workbench.mdp.common import (
    XYZ,
    BodyVectors,
    Env,
    Flags,
    Floats,
    Ids,
    Range,
    Ranges,
    Table,
    Vectors,
    axis_ranges,
    data_of,
    positive,
    range_ends,
)
from workbench.runtime.rng import Draw
from workbench.terms.decorators import warp_form
from workbench.terms.entity import ROBOT, SceneEntityCfg
from workbench.terms.term import Term
from workbench.utils import checks
from workbench.utils.errors import lookup

__all__ = [
    "randomize_actuator_gains",
    "randomize_rigid_body_com",
    "randomize_rigid_body_mass",
    "randomize_rigid_body_material",
]

_OPERATIONS = {"add": 0, "scale": 1, "abs": 2}
_DISTRIBUTIONS = {"uniform": 0, "log_uniform": 1, "gaussian": 2}


def _choice(_term: Term, name: str, value: Any) -> int:
    return lookup(name, value, _OPERATIONS if name == "operation" else _DISTRIBUTIONS)


def _distribution(term: Term, name: str, value: Any) -> list[tuple[float, ...]]:
    """The distribution's two numbers, and 1; or three zeros for None, which leaves the value alone."""
    if value is None:
        return [(0.0, 0.0, 0.0)]
    if term.params["distribution"] == "gaussian":
        first, second = checks.vector(name, value, 2)
        return [(first, checks.number(f"The standard deviation in {name}", second, at_least=0.0), 1.0)]
    low, high = checks.interval(name, value)
    if term.params["distribution"] == "log_uniform":
        checks.number(name, low, above=0.0)
    return [(low, high, 1.0)]


@wp.func
def _vary(default: float, key: wp.uint32, index: int, params: wp.vec3, operation: int, distribution: int) -> float:
    sample = wm.uniform(key, index, params[0], params[1])
    if distribution == 1:
        sample = wp.exp(wm.uniform(key, index, wp.log(params[0]), wp.log(params[1])))
    elif distribution == 2:
        sample = wm.normal(key, index, params[0], params[1])
    return wp.where(operation == 0, default + sample, wp.where(operation == 1, default * sample, sample))


def _vary_torch(default: Tensor, draw: Draw, start: int, params: Range, operation: str, distribution: str) -> Tensor:
    if distribution == "log_uniform":
        sample = draw.uniform(len(default), *torch.tensor(params, device=default.device).log(), start=start).exp()
    else:
        sample = (draw.normal if distribution == "gaussian" else draw.uniform)(len(default), *params, start=start)
    return {"add": default + sample, "scale": default * sample, "abs": sample}[operation]


def _store(buffer: Any, env_ids: Tensor, columns: Any, values: Tensor) -> None:
    rows = buffer.torch[env_ids]
    rows[:, columns] = values
    buffer.torch[env_ids] = rows
    buffer.written()


@wp.kernel
def _randomize_mass(
    env_mask: Flags,
    rng: wm.Random,
    body_ids: Ids,
    mass_distribution_params: Vectors,
    operation: int,
    distribution: int,
    recompute_inertia: bool,
    min_mass: Floats,
    default_body_mass: Floats,
    default_body_inertia: wp.array[wp.mat33],
    body_mass_out: Table,
    body_inertia_out: wp.array2d[wp.mat33],
) -> None:
    i = wp.tid()
    if not env_mask[i]:
        return
    key = wm.draw(rng, i)
    for k in range(body_ids.shape[0]):
        b = body_ids[k]
        mass = wp.max(
            _vary(default_body_mass[b], key, k, mass_distribution_params[0], operation, distribution), min_mass[0]
        )
        body_mass_out[i, b] = mass
        if recompute_inertia:
            body_inertia_out[i, b] = default_body_inertia[b] * (mass / wp.max(default_body_mass[b], min_mass[0]))


@warp_form(
    _randomize_mass, mass_distribution_params=_distribution, operation=_choice, distribution=_choice, min_mass=positive
)
def randomize_rigid_body_mass(
    env: Env,
    env_ids: Tensor,
    mass_distribution_params: Range,
    operation: str,
    asset_cfg: SceneEntityCfg = ROBOT,
    distribution: str = "uniform",
    recompute_inertia: bool = True,
    min_mass: float = 1e-6,
) -> None:
    """'add' to, 'scale' or replace ('abs') the masses, by a 'uniform', 'log_uniform' or 'gaussian' draw."""
    data, bodies = data_of(env, asset_cfg), asset_cfg.body_ids
    default, draw = data.default_body_mass.torch[bodies], env.random.stream().draw(env_ids)
    mass = _vary_torch(default, draw, 0, mass_distribution_params, operation, distribution).clamp(min=min_mass)
    _store(data.body_mass, env_ids, bodies, mass)
    if recompute_inertia:
        ratio = mass / default.clamp(min=min_mass)
        _store(data.body_inertia, env_ids, bodies, data.default_body_inertia.torch[bodies] * ratio[..., None, None])


@wp.kernel
def _randomize_com(
    env_mask: Flags,
    rng: wm.Random,
    body_ids: Ids,
    com_range: Ranges,
    default_body_com_pos_b: Vectors,
    body_com_pos_b_out: BodyVectors,
) -> None:
    i = wp.tid()
    if not env_mask[i]:
        return
    key = wm.draw(rng, i)
    offset = wp.vec3()
    for axis in range(3):
        offset[axis] = wm.uniform(key, axis, com_range[axis][0], com_range[axis][1])
    for k in range(body_ids.shape[0]):
        body_com_pos_b_out[i, body_ids[k]] = default_body_com_pos_b[body_ids[k]] + offset


@warp_form(_randomize_com, com_range=lambda _term, name, value: axis_ranges(name, value, XYZ))
def randomize_rigid_body_com(
    env: Env, env_ids: Tensor, com_range: dict[str, Range], asset_cfg: SceneEntityCfg = ROBOT
) -> None:
    """Shift the selected bodies' centres of mass by one random offset per env. The dict takes x, y and z."""
    data, bodies = data_of(env, asset_cfg), asset_cfg.body_ids
    offset = env.random.stream().draw(env_ids).uniform(3, *range_ends(env, com_range, XYZ))
    _store(data.body_com_pos_b, env_ids, bodies, data.default_body_com_pos_b.torch[bodies] + offset[:, None])


@wp.kernel
def _randomize_friction(
    env_mask: Flags,
    rng: wm.Random,
    body_ids: Ids,
    static_friction_range: Ranges,
    shape_body: Ids,
    shape_friction_out: Table,
) -> None:
    i = wp.tid()
    if not env_mask[i]:
        return
    key = wm.draw(rng, i)
    for k in range(body_ids.shape[0]):
        for shape in range(shape_body.shape[0]):
            if shape_body[shape] == body_ids[k]:
                shape_friction_out[i, shape] = wm.uniform(
                    key, k, static_friction_range[0][0], static_friction_range[0][1]
                )


@warp_form(
    _randomize_friction, static_friction_range=lambda _term, name, value: [checks.interval(name, value, at_least=0.0)]
)
def randomize_rigid_body_material(
    env: Env, env_ids: Tensor, static_friction_range: Range, asset_cfg: SceneEntityCfg = ROBOT
) -> None:
    """Give each selected body's shapes one random friction. The solver has no separate dynamic friction."""
    asset = env.scene[asset_cfg.name]
    bodies = torch.arange(asset.num_bodies, device=env.device)[asset_cfg.body_ids]
    friction = env.random.stream().draw(env_ids).uniform(len(bodies), *static_friction_range)
    shapes, owners = (asset.data.shape_body.torch[:, None] == bodies).nonzero(as_tuple=True)
    _store(asset.data.shape_friction, env_ids, shapes, friction[:, owners])


@wp.kernel
def _randomize_gains(
    env_mask: Flags,
    rng: wm.Random,
    joint_ids: Ids,
    stiffness_distribution_params: Vectors,
    damping_distribution_params: Vectors,
    operation: int,
    distribution: int,
    default_joint_stiffness: Floats,
    default_joint_damping: Floats,
    joint_stiffness_out: Table,
    joint_damping_out: Table,
) -> None:
    i = wp.tid()
    if not env_mask[i]:
        return
    key = wm.draw(rng, i)
    count = joint_ids.shape[0]
    stiffness = stiffness_distribution_params[0]
    damping = damping_distribution_params[0]
    for k in range(count):
        j = joint_ids[k]
        if stiffness[2] != 0.0:
            joint_stiffness_out[i, j] = wp.max(
                _vary(default_joint_stiffness[j], key, k, stiffness, operation, distribution), 0.0
            )
        if damping[2] != 0.0:
            joint_damping_out[i, j] = wp.max(
                _vary(default_joint_damping[j], key, count + k, damping, operation, distribution), 0.0
            )


@warp_form(
    _randomize_gains,
    stiffness_distribution_params=_distribution,
    damping_distribution_params=_distribution,
    operation=_choice,
    distribution=_choice,
)
def randomize_actuator_gains(
    env: Env,
    env_ids: Tensor,
    asset_cfg: SceneEntityCfg = ROBOT,
    stiffness_distribution_params: Range | None = None,
    damping_distribution_params: Range | None = None,
    operation: str = "abs",
    distribution: str = "uniform",
) -> None:
    """Vary the drives' stiffness, damping or both, as `randomize_rigid_body_mass` varies masses."""
    data, joints, draw = data_of(env, asset_cfg), asset_cfg.joint_ids, env.random.stream().draw(env_ids)
    for index, (field, params) in enumerate(
        {"joint_stiffness": stiffness_distribution_params, "joint_damping": damping_distribution_params}.items()
    ):
        if params is not None:
            default = getattr(data, f"default_{field}").torch[joints]
            gains = _vary_torch(default, draw, index * len(default), params, operation, distribution)
            _store(getattr(data, field), env_ids, joints, gains.clamp(min=0.0))
