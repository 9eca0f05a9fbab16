"""Randomising any field of the model, and the named terms for gravity and tendons."""

from typing import Any

from torch import Tensor

from workbench.mdp.common import Env, Range
from workbench.mdp.randomization.variation import Variation, distribution_numbers, warn_of
from workbench.terms.decorators import live_settings
from workbench.terms.entity import ROBOT, SceneEntityCfg
from workbench.terms.term import Term
from workbench.utils import checks
from workbench.utils.errors import ConfigError, require_choice

__all__ = ["randomize_fixed_tendon_parameters", "randomize_model_field", "randomize_physics_scene_gravity"]


@live_settings(distribution_params=distribution_numbers)
def randomize_model_field(
    env: Env,
    env_ids: Tensor,
    field: str,
    distribution_params: Range,
    operation: str,
    asset_cfg: SceneEntityCfg = ROBOT,
    distribution: str = "uniform",
    names: str | list[str] | None = None,
    axes: int | list[int] | None = None,
    per: str = "number",
) -> None:
    """Vary a field of MuJoCo's model, such as 'dof_damping', for the selected bodies, joints or `names`.

    `axes` picks some of each element's numbers. There is one draw `per` 'number', 'element' or 'env'.
    """
    require_choice("value of per", per, ("number", "element", "env"))
    Variation(env, env_ids, asset_cfg, operation, distribution).field(field, distribution_params, names, axes, per)


def _per_axis(term: Term, name: str, value: Any) -> list[tuple[float, ...]]:
    if not (isinstance(value, list | tuple) and len(value) == 2):
        raise ConfigError(f"{name} must be two vectors, such as ((0, 0, -0.5), (0, 0, 0.5)), got {value!r}.")
    pairs = zip(*(checks.vector(name, vector, 3) for vector in value), strict=True)
    return [distribution_numbers(term, name, pair)[0] for pair in pairs]


@live_settings(gravity_distribution_params=_per_axis)
def randomize_physics_scene_gravity(
    env: Env, env_ids: Tensor, gravity_distribution_params: Any, operation: str, distribution: str = "uniform"
) -> None:
    """Give each env its own gravity. The distribution's two parameters are vectors of x, y and z."""
    vary = Variation(env, env_ids, SceneEntityCfg(next(iter(env.scene.assets))), operation, distribution)
    for axis, params in enumerate(zip(*gravity_distribution_params, strict=True)):
        vary.field("opt.gravity", params, axes=axis)


def _not_in_mujoco(term: Term, name: str, value: Any) -> list[tuple[float, ...]]:
    if value is not None:
        warn_of(term, name, "MuJoCo's tendons have no offset, and their limits follow 'tendon_solref_lim'")
    return distribution_numbers(term, name, value)


@live_settings(
    limit_stiffness_distribution_params=_not_in_mujoco,
    offset_distribution_params=_not_in_mujoco,
    stiffness_distribution_params=distribution_numbers,
    damping_distribution_params=distribution_numbers,
    lower_limit_distribution_params=distribution_numbers,
    upper_limit_distribution_params=distribution_numbers,
    rest_length_distribution_params=distribution_numbers,
)
def randomize_fixed_tendon_parameters(
    env: Env,
    env_ids: Tensor,
    asset_cfg: SceneEntityCfg = ROBOT,
    stiffness_distribution_params: Range | None = None,
    damping_distribution_params: Range | None = None,
    lower_limit_distribution_params: Range | None = None,
    upper_limit_distribution_params: Range | None = None,
    rest_length_distribution_params: Range | None = None,
    operation: str = "abs",
    distribution: str = "uniform",
    tendon_names: str | list[str] | None = None,
    limit_stiffness_distribution_params: Range | None = None,
    offset_distribution_params: Range | None = None,
) -> None:
    """Vary the spring, the damper and the limits of the asset's tendons, or of those in `tendon_names`.

    The last two parameters only give a warning.
    """
    vary = Variation(env, env_ids, asset_cfg, operation, distribution)
    vary.field("tendon_stiffness", stiffness_distribution_params, tendon_names)
    vary.field("tendon_damping", damping_distribution_params, tendon_names)
    vary.field("tendon_lengthspring", rest_length_distribution_params, tendon_names, per="element")
    vary.limits("tendon_range", lower_limit_distribution_params, upper_limit_distribution_params, tendon_names)
