"""Randomising bodies: their mass and its distribution, their friction and their size."""

from typing import Any

import torch
from torch import Tensor

from workbench.mdp.common import XYZ, Env, Range, axis_ranges, positive, range_ends
from workbench.mdp.randomization.variation import Variation, distribution_numbers, store, warn_of
from workbench.terms.decorators import live_settings
from workbench.terms.entity import ROBOT, SceneEntityCfg
from workbench.terms.term import Term
from workbench.utils import checks
from workbench.utils.errors import ConfigError

__all__ = [
    "randomize_rigid_body_collider_offsets",
    "randomize_rigid_body_com",
    "randomize_rigid_body_inertia",
    "randomize_rigid_body_mass",
    "randomize_rigid_body_material",
    "randomize_rigid_body_scale",
]


@live_settings(mass_distribution_params=distribution_numbers, min_mass=positive)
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
    vary = Variation(env, env_ids, asset_cfg, operation, distribution)
    data, bodies = vary.asset.data, vary.rows("body_mass")
    default = vary.default("body_mass", bodies)
    mass = vary.apply(default, vary.sample(mass_distribution_params, len(bodies))).clamp(min=min_mass)
    store(data.body_mass, env_ids, bodies, mass)
    if recompute_inertia:
        ratio = mass / default.clamp(min=min_mass)
        store(data.body_inertia, env_ids, bodies, vary.default("body_inertia", bodies) * ratio[..., None, None])


@live_settings(com_range=lambda _term, name, value: axis_ranges(name, value, XYZ))
def randomize_rigid_body_com(
    env: Env, env_ids: Tensor, com_range: dict[str, Range], asset_cfg: SceneEntityCfg = ROBOT
) -> None:
    """Shift the selected bodies' centres of mass by one random offset per env. The dict takes x, y and z."""
    vary = Variation(env, env_ids, asset_cfg, "add", "uniform")
    bodies, offset = vary.rows("body_ipos"), vary.sample(range_ends(env, com_range, XYZ), 3)
    store(vary.asset.data.body_com_pos_b, env_ids, bodies, vary.default("body_com_pos_b", bodies) + offset[:, None])


@live_settings(inertia_distribution_params=distribution_numbers)
def randomize_rigid_body_inertia(
    env: Env,
    env_ids: Tensor,
    inertia_distribution_params: Range,
    asset_cfg: SceneEntityCfg = ROBOT,
    operation: str = "add",
    distribution: str = "uniform",
    diagonal_only: bool = True,
) -> None:
    """Vary each selected body's three principal moments of inertia by one draw. Its principal axes stay."""
    if not diagonal_only and operation != "scale":
        raise ConfigError("diagonal_only=False needs the operation 'scale'. Any other can give an impossible inertia.")
    vary = Variation(env, env_ids, asset_cfg, operation, distribution)
    vary.field("body_inertia", inertia_distribution_params, per="element")


def _frictions(term: Term, name: str, value: Any) -> list[Range]:
    """Also warns of the parts of a material that MuJoCo does not have."""
    static = checks.interval(name, value, at_least=0.0)
    for other, harmless, reason in (
        ("dynamic_friction_range", static, f"MuJoCo has one friction, which is drawn from {name}"),
        ("restitution_range", (0.0, 0.0), "MuJoCo has no restitution. Vary the model field 'geom_solref' for bounce"),
    ):
        if (given := term.params[other]) is not None and checks.interval(other, given) != harmless:
            warn_of(term, other, reason)
    if term.params["num_buckets"] is not None:
        checks.integer("num_buckets", term.params["num_buckets"], at_least=1)
    return [static]


@live_settings(static_friction_range=_frictions)
def randomize_rigid_body_material(
    env: Env,
    env_ids: Tensor,
    static_friction_range: Range,
    asset_cfg: SceneEntityCfg = ROBOT,
    dynamic_friction_range: Range | None = None,
    restitution_range: Range | None = None,
    num_buckets: int | None = None,
    make_consistent: bool = False,
) -> None:
    """Give each selected body's shapes one random friction, from `static_friction_range`.

    Another dynamic friction, or any restitution, gives a warning. The one friction is always consistent, and MuJoCo
    needs no buckets.
    """
    asset = env.scene[asset_cfg.name]
    bodies = [asset.body_names.index(name) for name in asset_cfg.selected(env.scene, "body")]
    friction = env.random.stream().draw(env_ids).uniform(len(bodies), *static_friction_range)
    draws = asset.fields.shapes_of(bodies)
    store(asset.data.shape_friction, env_ids, list(draws), friction[:, list(draws.values())])


@live_settings(
    rest_offset_distribution_params=distribution_numbers, contact_offset_distribution_params=distribution_numbers
)
def randomize_rigid_body_collider_offsets(
    env: Env,
    env_ids: Tensor,
    asset_cfg: SceneEntityCfg = ROBOT,
    rest_offset_distribution_params: Range | None = None,
    contact_offset_distribution_params: Range | None = None,
    distribution: str = "uniform",
) -> None:
    """Draw for each shape how far from others it comes to rest, and how far away it finds contacts. Neither is below 0.

    The first is MuJoCo's margin, and the second the margin plus the gap.
    """
    vary = Variation(env, env_ids, asset_cfg, "abs", distribution)
    vary.field("geom_margin", rest_offset_distribution_params)
    if contact_offset_distribution_params is not None:
        shapes = vary.rows("geom_gap")
        margin = vary.asset.model_field("geom_margin").torch[env_ids][:, shapes]
        gap = vary.sample(contact_offset_distribution_params, len(shapes)) - margin
        store(vary.asset.model_field("geom_gap"), env_ids, shapes, gap.clamp(min=0.0))


def _scales(_term: Term | None, name: str, value: Any) -> list[tuple[float, float]]:
    ranges = axis_ranges(name, dict.fromkeys(XYZ, (1.0, 1.0)) | value, XYZ) if isinstance(value, dict) else [value] * 3
    checks.number(name, min(checks.interval(name, each)[0] for each in ranges), above=0.0)
    return ranges


@live_settings(scale_range=_scales)
def randomize_rigid_body_scale(
    env: Env, env_ids: Tensor, scale_range: Range | dict[str, Range], asset_cfg: SceneEntityCfg
) -> None:
    """Resize an object of primitive shapes, evenly or by a dict of x, y and z. It keeps its mass."""
    vary = Variation(env, env_ids, asset_cfg, "scale", "uniform")
    asset, evenly = vary.asset, not isinstance(scale_range, dict)
    if obstacle := asset.fields.scaling_obstacle(evenly):
        raise ConfigError(f"'{asset.name}' cannot be scaled: {obstacle}.")
    ends = torch.tensor(_scales(None, "scale_range", scale_range), device=env.device).T
    scale = vary.sample(ends, 3)[:, None, [0, 0, 0] if evenly else [0, 1, 2]]
    for field in ("geom_size", "geom_pos"):
        store(asset.model_field(field), env_ids, slice(None), vary.default(field, slice(None)) * scale)
    store(asset.data.body_com_pos_b, env_ids, [0], vary.default("body_com_pos_b", [0]) * scale)
    # The second moments of the mass, which each grow with the scales of their two axes.
    heavier = asset.data.body_mass.torch[env_ids][:, :1] / vary.default("body_mass", [0])
    second = _trace_less(vary.default("body_inertia", [0]), 0.5) * scale[..., None] * scale[..., None, :]
    store(asset.data.body_inertia, env_ids, [0], _trace_less(second, 1.0) * heavier[..., None, None])


def _trace_less(matrix: Tensor, share: float) -> Tensor:
    """share x trace x I - matrix. With 0.5 it turns an inertia into second moments, and with 1 it turns them back."""
    trace = matrix[..., 0, 0] + matrix[..., 1, 1] + matrix[..., 2, 2]
    return share * trace[..., None, None] * torch.eye(3, device=matrix.device) - matrix
