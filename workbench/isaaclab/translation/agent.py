"""The settings for training."""

from typing import Any

from workbench.envs.agent import PpoCfg
from workbench.isaaclab.cfg.agents import RslRlMLPModelCfg, RslRlOnPolicyRunnerCfg, RslRlPpoActorCriticCfg
from workbench.isaaclab.translation.common import first, recast, require
from workbench.utils.errors import ConfigError


def _networks(cfg: RslRlOnPolicyRunnerCfg) -> dict[str, Any]:
    networks: dict[str, Any] = {}
    if cfg.policy is not None and (cfg.actor or cfg.critic):
        raise ConfigError("cfg.agent has a policy as well as an actor or a critic. Set one of the two kinds to None.")
    if cfg.policy is not None:
        both = require(cfg.policy, RslRlPpoActorCriticCfg, "cfg.agent.policy")
        for name in ("actor", "critic"):
            networks[name] = PpoCfg.ModelCfg(
                hidden_dims=getattr(both, f"{name}_hidden_dims"),
                activation=both.activation,
                obs_normalization=first(getattr(both, f"{name}_obs_normalization"), cfg.empirical_normalization),
            )
        noise = PpoCfg.DistributionCfg(init_std=both.init_noise_std, std_type=both.noise_std_type)
        return networks | {"distribution_cfg": noise}
    for name in ("actor", "critic"):
        model = require(getattr(cfg, name), RslRlMLPModelCfg, f"cfg.agent.{name}")
        normalize = model.obs_normalization or cfg.empirical_normalization
        networks[name] = recast(PpoCfg.ModelCfg, model, obs_normalization=normalize)
    noise = require(cfg.actor.distribution_cfg, PpoCfg.DistributionCfg, "cfg.agent.actor.distribution_cfg")
    return networks | {"distribution_cfg": recast(PpoCfg.DistributionCfg, noise)}


def agent(cfg: Any) -> Any:
    if not isinstance(cfg, RslRlOnPolicyRunnerCfg):
        return cfg
    algorithm = recast(PpoCfg.AlgorithmCfg, require(cfg.algorithm, PpoCfg.AlgorithmCfg, "cfg.agent.algorithm"))
    # Isaac Lab 2 called the actor's groups 'policy'.
    groups = {"actor" if network == "policy" else network: names for network, names in cfg.obs_groups.items()}
    return recast(PpoCfg, cfg, algorithm=algorithm, obs_groups=groups, **_networks(cfg))
