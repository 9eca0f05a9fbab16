"""The configs of rsl_rl's PPO."""

from dataclasses import MISSING
from typing import Any

from workbench.envs.agent import PpoCfg
from workbench.isaaclab.cfg.fields import no_effect, refused
from workbench.utils.config import Config, configclass

_RESUMING = "Resume with `workbench train --resume`."
_NETWORKS = "The networks are rsl_rl's MLPModel and RNNModel."


@configclass
class RslRlMLPModelCfg(Config):
    """A network. Only the actor has a `distribution_cfg`."""

    @configclass
    class GaussianDistributionCfg(PpoCfg.DistributionCfg):
        """The Gaussian noise of exploration."""

        std_range: Any = refused("The deviation is not clamped.", (1e-6, 1e6))

    hidden_dims: Any = MISSING
    activation: Any = MISSING
    obs_normalization: bool = False
    distribution_cfg: Any = None
    class_name: Any = refused(_NETWORKS, "MLPModel")


@configclass
class RslRlRNNModelCfg(RslRlMLPModelCfg):
    """A network with recurrent layers before the others."""

    rnn_type: Any = MISSING
    rnn_hidden_dim: Any = MISSING
    rnn_num_layers: Any = MISSING
    class_name: Any = refused(_NETWORKS, "RNNModel")


@configclass
class RslRlPpoActorCriticCfg(Config):
    """Both networks in one config, as Isaac Lab 2 had them."""

    actor_hidden_dims: Any = MISSING
    critic_hidden_dims: Any = MISSING
    activation: Any = MISSING
    init_noise_std: Any = MISSING
    noise_std_type: str = "scalar"
    actor_obs_normalization: bool | None = None
    critic_obs_normalization: bool | None = None
    state_dependent_std: Any = refused("The deviation does not depend on the state.", False)


@configclass
class RslRlPpoAlgorithmCfg(PpoCfg.AlgorithmCfg):
    """Becomes `agent.algorithm`."""

    class_name: Any = refused("The algorithm is rsl_rl's PPO.", "PPO")
    rnd_cfg: Any = refused("There is no random network distillation.")
    share_cnn_encoders: Any = no_effect(False)
    use_mixed_precision: Any = no_effect(False)


@configclass
class RslRlOnPolicyRunnerCfg(Config):
    """Becomes a `wb.PpoCfg` if it is a task's `agent`. Its `seed` is that of a task which has none."""

    num_steps_per_env: Any = MISSING
    max_iterations: Any = MISSING
    algorithm: Any = MISSING
    actor: Any = None
    critic: Any = None
    policy: Any = None
    empirical_normalization: bool = False
    obs_groups: dict[str, list[str]] = {}
    clip_actions: float | None = None
    init_at_random_ep_len: bool = True
    save_interval: int = 50
    seed: int = 42
    logger: str = "tensorboard"
    wandb_project: str = "isaaclab"
    class_name: Any = refused("The runner is ours.", "OnPolicyRunner")
    resume: Any = refused(_RESUMING, False)
    load_run: Any = refused(_RESUMING, ".*")
    load_checkpoint: Any = refused(_RESUMING, "model_.*.pt")
    experiment_name: Any = no_effect()
    run_name: Any = no_effect("")
    device: Any = no_effect("cuda:0")
    check_for_nan: Any = no_effect(True)
    torch_compile_mode: Any = no_effect()
