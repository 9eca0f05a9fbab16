"""Events that randomise the model. Each starts from the robot file's values, so none drifts.

After one runs, the solver recomputes what depends on the change. For masses that is as costly as a
physics step, and a graph pays it in every step: prefer the mode 'startup'.
"""

from typing import Any

import torch
from torch import Tensor

from workbench.mdp.common import (
    XYZ,
    Env,
    Range,
    axis_ranges,
    data_of,
    positive,
    range_ends,
)
from workbench.runtime import activity
from workbench.runtime.rng import Draw
from workbench.terms.decorators import live_settings
from workbench.terms.entity import ROBOT, SceneEntityCfg
from workbench.terms.term import Term
from workbench.utils import checks
from workbench.utils.errors import require_choice

__all__ = [
    "randomize_actuator_gains",
    "randomize_rigid_body_com",
    "randomize_rigid_body_mass",
    "randomize_rigid_body_material",
]

_OPERATIONS = ("add", "scale", "abs")
_DISTRIBUTIONS = ("uniform", "log_uniform", "gaussian")


def _distribution(term: Term, name: str, value: Any) -> list[tuple[float, ...]]:
    """The distribution's two numbers, and 1; or three zeros for None, which leaves the value alone."""
    require_choice("operation", term.params["operation"], _OPERATIONS)
    require_choice("distribution", term.params["distribution"], _DISTRIBUTIONS)
    if value is None:
        return [(0.0, 0.0, 0.0)]
    if term.params["distribution"] == "gaussian":
        first, second = checks.vector(name, value, 2)
        return [(first, checks.number(f"The standard deviation in {name}", second, at_least=0.0), 1.0)]
    low, high = checks.interval(name, value)
    if term.params["distribution"] == "log_uniform":
        checks.number(name, low, above=0.0)
    return [(low, high, 1.0)]


def _vary(default: Tensor, draw: Draw, start: int, params: Range, operation: str, distribution: str) -> Tensor:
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


@live_settings(mass_distribution_params=_distribution, min_mass=positive)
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
    mass = _vary(default, draw, 0, mass_distribution_params, operation, distribution).clamp(min=min_mass)
    _store(data.body_mass, env_ids, bodies, mass)
    if recompute_inertia:
        ratio = mass / default.clamp(min=min_mass)
        _store(data.body_inertia, env_ids, bodies, data.default_body_inertia.torch[bodies] * ratio[..., None, None])


@live_settings(com_range=lambda _term, name, value: axis_ranges(name, value, XYZ))
def randomize_rigid_body_com(
    env: Env, env_ids: Tensor, com_range: dict[str, Range], asset_cfg: SceneEntityCfg = ROBOT
) -> None:
    """Shift the selected bodies' centres of mass by one random offset per env. The dict takes x, y and z."""
    data, bodies = data_of(env, asset_cfg), asset_cfg.body_ids
    offset = env.random.stream().draw(env_ids).uniform(3, *range_ends(env, com_range, XYZ))
    _store(data.body_com_pos_b, env_ids, bodies, data.default_body_com_pos_b.torch[bodies] + offset[:, None])


@live_settings(static_friction_range=lambda _term, name, value: [checks.interval(name, value, at_least=0.0)])
def randomize_rigid_body_material(
    env: Env, env_ids: Tensor, static_friction_range: Range, asset_cfg: SceneEntityCfg = ROBOT
) -> None:
    """Give each selected body's shapes one random friction. The solver has no separate dynamic friction."""
    asset = env.scene[asset_cfg.name]
    bodies = [asset.body_names.index(name) for name in asset_cfg.selected(env.scene, "body")]
    friction = env.random.stream().draw(env_ids).uniform(len(bodies), *static_friction_range)
    with activity.untraced():  # which body a shape is on never changes
        body_of = asset.data.shape_body.torch.tolist()
    shapes = [shape for shape, body in enumerate(body_of) if body in bodies]
    _store(asset.data.shape_friction, env_ids, shapes, friction[:, [bodies.index(body_of[shape]) for shape in shapes]])


@live_settings(stiffness_distribution_params=_distribution, damping_distribution_params=_distribution)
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
        default, present = (
            getattr(data, f"default_{field}").torch[joints],
            getattr(data, field).torch[env_ids][:, joints],
        )
        gains = _vary(default, draw, index * len(default), params or (1.0, 1.0), operation, distribution).clamp(min=0.0)
        # A number chooses, and not an `if`, so that an edit from None needs no other kernel.
        _store(getattr(data, field), env_ids, joints, torch.lerp(present, gains, float(params is not None)))
