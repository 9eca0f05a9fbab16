"""A task's settings for training, under the field names of Isaac Lab's configs for rsl_rl."""

from collections.abc import Callable
from dataclasses import fields
from os import PathLike
from typing import Any

from workbench.utils import checks
from workbench.utils.config import Config, check_structure, configclass
from workbench.utils.errors import ConfigError, require_choice

# The values that a field may have, by the field's name.
CHOICES = {
    "activation": (
        *("elu", "selu", "relu", "crelu", "lrelu", "tanh"),
        *("sigmoid", "softplus", "gelu", "swish", "mish", "identity"),
    ),
    "rnn_type": ("lstm", "gru"),
    "std_type": ("scalar", "log"),
    "schedule": ("adaptive", "fixed"),
    "optimizer": ("adam", "adamw", "sgd", "rmsprop"),
    "loss_type": ("mse", "huber"),
    "logger": ("tensorboard", "wandb"),
}
_MAX_WIDTH, _MAX_DEPTH, _MAX_STEPS = 16_384, 32, 100_000


@configclass
class PpoCfg(Config):
    """How a task is trained. `hidden` gives the layers of each network that has no `hidden_dims` of its own.

    `obs_groups` lists the observation groups of the 'actor', the 'critic' and a 'teacher'. By default the actor sees
    'policy', the critic sees 'critic' if there is such a group, and a teacher sees those that it was trained on.
    """

    @configclass
    class ModelCfg(Config):
        """A network. With an `rnn_type`, 'lstm' or 'gru', recurrent layers come before the others."""

        hidden_dims: tuple[int, ...] | None = None
        activation: str = "elu"
        obs_normalization: bool = True
        rnn_type: str | None = None
        rnn_hidden_dim: int = 256
        rnn_num_layers: int = 1

    @configclass
    class DistributionCfg(Config):
        """The Gaussian noise of exploration. Its deviation is learnt as it is ('scalar') or as a logarithm ('log')."""

        init_std: float = 1.0
        std_type: str = "scalar"

    @configclass
    class SymmetryCfg(Config):
        """`data_augmentation_func(env, obs, actions)` returns both with mirror images appended. One may be None."""

        data_augmentation_func: Callable[..., Any]
        use_data_augmentation: bool = False
        use_mirror_loss: bool = False
        mirror_loss_coeff: float = 0.0

    @configclass
    class AlgorithmCfg(Config):
        """PPO itself. The `schedule` 'adaptive' steers the learning rate towards `desired_kl`, and 'fixed' keeps it."""

        num_learning_epochs: int = 5
        num_mini_batches: int = 4
        learning_rate: float = 1e-3
        schedule: str = "adaptive"
        desired_kl: float = 0.01
        gamma: float = 0.99
        lam: float = 0.95
        clip_param: float = 0.2
        entropy_coef: float = 0.01
        value_loss_coef: float = 1.0
        use_clipped_value_loss: bool = True
        max_grad_norm: float = 1.0
        normalize_advantage_per_mini_batch: bool = False
        optimizer: str = "adam"
        symmetry_cfg: "PpoCfg.SymmetryCfg | None" = None

    @configclass
    class DistillationCfg(Config):
        """With a `teacher`, which is a checkpoint or a run's folder, the actor learns to imitate it in place of PPO."""

        teacher: str | None = None
        num_learning_epochs: int = 2
        learning_rate: float = 1e-3
        gradient_length: int = 8
        max_grad_norm: float | None = None
        loss_type: str = "mse"
        optimizer: str = "adam"

    max_iterations: int = 1000
    num_steps_per_env: int = 24
    # A run that is given no number of envs takes the device's usual number, but no more than this.
    max_envs: int | None = None
    hidden: tuple[int, ...] = (128, 128, 128)
    actor: ModelCfg = ModelCfg()
    critic: ModelCfg = ModelCfg()
    distribution_cfg: DistributionCfg = DistributionCfg()
    algorithm: AlgorithmCfg = AlgorithmCfg()
    distillation: DistillationCfg = DistillationCfg()
    obs_groups: dict[str, list[str]] = {}
    clip_actions: float | None = None
    # A policy that the actor starts as: 'shipped', a checkpoint or a run's folder. The critic starts anew.
    start_from: str | None = None
    init_at_random_ep_len: bool = True
    save_interval: int = 50
    # 'wandb' logs to Weights & Biases as well.
    logger: str = "tensorboard"
    wandb_project: str = "warp-workbench"
    # False leaves everything to rsl_rl on a GPU too.
    use_cuda_graphs: bool = True


def _count(at_most: int = checks.INT32_MAX) -> Callable[[str, Any], object]:
    return lambda name, value: checks.integer(name, value, at_least=1, at_most=at_most)


def _one_of(*choices: str) -> Callable[[str, Any], object]:
    return lambda name, value: require_choice(name, value, choices)


def _positive(name: str, value: Any) -> None:
    checks.number(name, value, above=0.0)


def _not_negative(name: str, value: Any) -> None:
    checks.number(name, value, at_least=0.0)


def _share(name: str, value: Any) -> None:
    if checks.number(name, value, at_least=0.0) > 1.0:
        raise ConfigError(f"{name} must be from 0 to 1, got {value!r}.")


def _must_be(kind: Any, what: str) -> Callable[[str, Any], object]:
    def check(name: str, value: Any) -> None:
        if not isinstance(value, kind) or value == "":
            raise ConfigError(f"{name} must be {what}, got {value!r}.")

    return check


def _layers(name: str, value: Any) -> None:
    if not isinstance(value, list | tuple) or not 1 <= len(value) <= _MAX_DEPTH:
        raise ConfigError(f"{name} must list the widths of 1 to {_MAX_DEPTH} layers, as in [64, 64], got {value!r}.")
    for width in value:
        checks.integer(f"Each width in {name}", width, at_least=1, at_most=_MAX_WIDTH)


def _groups(name: str, value: Any) -> None:
    for network, groups in value.items():
        require_choice(f"network in {name}:", network, ("actor", "critic", "teacher"))
        if not (isinstance(groups, list | tuple) and groups and all(isinstance(group, str) for group in groups)):
            raise ConfigError(f"{name}.{network} must list observation groups, as in [policy], got {groups!r}.")


_CHECKS: dict[str, Callable[[str, Any], object]] = {
    **dict.fromkeys(("max_iterations", "max_envs", "save_interval", "num_mini_batches", "gradient_length"), _count()),
    **dict.fromkeys(("num_steps_per_env", "num_learning_epochs"), _count(_MAX_STEPS)),
    **dict.fromkeys(("learning_rate", "desired_kl", "clip_param", "max_grad_norm"), _positive),
    **dict.fromkeys(("clip_actions", "init_std"), _positive),
    **dict.fromkeys(("entropy_coef", "value_loss_coef", "mirror_loss_coeff"), _not_negative),
    **dict.fromkeys(("gamma", "lam"), _share),
    **dict.fromkeys(("hidden", "hidden_dims"), _layers),
    "rnn_hidden_dim": _count(_MAX_WIDTH),
    "rnn_num_layers": _count(_MAX_DEPTH),
    **{name: _one_of(*choices) for name, choices in CHOICES.items()},
    "obs_groups": _groups,
    "wandb_project": _must_be(str, "a name"),
    **dict.fromkeys(("teacher", "start_from"), _must_be(str | PathLike, "a checkpoint or a run's folder")),
    "symmetry_cfg": _must_be(PpoCfg.SymmetryCfg, "a PpoCfg.SymmetryCfg"),
    "data_augmentation_func": _must_be(Callable, "a function"),
}
_FLAG = _must_be(bool, "true or false")


def _check_fields(cfg: Any, path: str) -> None:
    for field in fields(cfg):
        value, name = getattr(cfg, field.name), f"{path}.{field.name}"
        if value is None and field.default is None:
            continue
        if field.name in _CHECKS or field.type is bool:
            _CHECKS.get(field.name, _FLAG)(name, value)
        if isinstance(value, Config):
            _check_fields(value, name)


def check_agent(agent: Any) -> PpoCfg:
    """Refuse what is wrong whatever the task is."""
    if not isinstance(agent, PpoCfg):
        raise ConfigError(f"cfg.agent must be a PpoCfg, got {agent!r}.")
    check_structure(agent, "agent")
    _check_fields(agent, "agent")
    if agent.algorithm.symmetry_cfg is not None:
        if agent.distillation.teacher is not None or agent.actor.rnn_type or agent.critic.rnn_type:
            raise ConfigError("agent.algorithm.symmetry_cfg goes with neither a teacher nor a recurrent network.")
    steps, length = agent.num_steps_per_env * agent.distillation.num_learning_epochs, agent.distillation.gradient_length
    if agent.distillation.teacher is not None and steps % length:
        raise ConfigError(
            f"agent.distillation.gradient_length is {length}, but must divide the {steps} steps of an update "
            "(num_steps_per_env x num_learning_epochs). The rest would teach nothing."
        )
    return agent
