"""Randomising joints, their drives and their encoders."""

import torch
from torch import Tensor

from workbench.mdp.common import Env, Range, data_of
from workbench.mdp.randomization.variation import Variation, distribution_numbers, store
from workbench.terms.decorators import live_settings
from workbench.terms.entity import ROBOT, SceneEntityCfg

__all__ = ["randomize_actuator_gains", "randomize_encoder_bias", "randomize_joint_parameters"]


@live_settings(stiffness_distribution_params=distribution_numbers, damping_distribution_params=distribution_numbers)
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
    vary, joints = Variation(env, env_ids, asset_cfg, operation, distribution), asset_cfg.joint_ids
    wanted = {"joint_stiffness": stiffness_distribution_params, "joint_damping": damping_distribution_params}
    for field, params in wanted.items():
        buffer, default = getattr(vary.asset.data, field), vary.default(field, joints)
        gains = vary.apply(default, vary.sample(params or (1.0, 1.0), default.shape[1])).clamp(min=0.0)
        # A number chooses, and not an `if`, so that an edit from None needs no other kernel.
        store(buffer, env_ids, joints, torch.lerp(buffer.torch[env_ids][:, joints], gains, float(params is not None)))


@live_settings(
    friction_distribution_params=distribution_numbers,
    armature_distribution_params=distribution_numbers,
    lower_limit_distribution_params=distribution_numbers,
    upper_limit_distribution_params=distribution_numbers,
)
def randomize_joint_parameters(
    env: Env,
    env_ids: Tensor,
    asset_cfg: SceneEntityCfg = ROBOT,
    friction_distribution_params: Range | None = None,
    armature_distribution_params: Range | None = None,
    lower_limit_distribution_params: Range | None = None,
    upper_limit_distribution_params: Range | None = None,
    operation: str = "abs",
    distribution: str = "uniform",
) -> None:
    """Vary the joints' dry friction, which is an effort, their armature, and the limits of those that have any."""
    vary = Variation(env, env_ids, asset_cfg, operation, distribution)
    vary.field("dof_frictionloss", friction_distribution_params)
    vary.field("dof_armature", armature_distribution_params)
    vary.limits("jnt_range", lower_limit_distribution_params, upper_limit_distribution_params)


def randomize_encoder_bias(env: Env, env_ids: Tensor, bias_range: Range, asset_cfg: SceneEntityCfg = ROBOT) -> None:
    """Miscalibrate the joints' encoders. The drives act on the biased reading, which `biased=True` observes."""
    bias, joints = data_of(env, asset_cfg).encoder_bias, asset_cfg.joint_ids
    store(bias, env_ids, joints, env.random.stream().draw(env_ids).uniform(bias.torch[:, joints].shape[1], *bias_range))
