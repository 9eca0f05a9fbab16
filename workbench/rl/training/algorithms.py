"""rsl_rl's networks and algorithms, built from a task's `cfg.agent`."""

from copy import deepcopy
from dataclasses import replace
from typing import Any, Protocol

import torch
from rsl_rl.algorithms import PPO, Distillation
from rsl_rl.models import MLPModel, RNNModel
from rsl_rl.storage import RolloutStorage
from torch import distributed
from torch.nn.functional import pad

from workbench.envs.agent import PpoCfg
from workbench.envs.base import Env
from workbench.rl.policies.checkpoints import load_checkpoint
from workbench.rl.policies.fitting import fitted, warn_of_changes
from workbench.rl.policies.policy import Policy
from workbench.rl.policies.rsl_rl_files import load_into, policy_from_state
from workbench.rl.policies.selection import chosen_policy
from workbench.rl.training.captured import CapturedPPO
from workbench.utils.config import field_names
from workbench.utils.errors import ConfigError, about, require_choice


class Envs(Protocol):
    """The envs that one algorithm learns from: all of `env`, or a share of them."""

    env: Env
    num_envs: int
    num_actions: int
    device: str

    def get_observations(self) -> Any: ...


class _Teacher(torch.nn.Module):
    """A policy in the place of one of rsl_rl's models, so that its checkpoint alone says what network it has."""

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, obs: Any) -> torch.Tensor:
        return self.policy(obs)

    def get_hidden_state(self) -> torch.Tensor | None:
        return self.policy.memory

    def reset(self, dones: torch.Tensor | None = None, hidden_state: torch.Tensor | None = None) -> None:
        if dones is None:
            self.policy.memory = hidden_state
        else:
            self.policy.reset(dones)


def _values(cfg: Any, *left_out: str) -> dict[str, Any]:
    return {name: getattr(cfg, name) for name in field_names(type(cfg)) if name not in left_out}


def _network(agent: PpoCfg, role: str, obs: Any, outputs: int) -> Any:
    cfg = getattr(agent, role)
    groups = list(agent.obs_groups.get(role, ["critic" if role == "critic" and "critic" in obs else "policy"]))
    with about(f"The {role}"):
        for group in groups:
            require_choice("observation group", group, list(obs.keys()))
    settings = {name: value for name, value in _values(cfg).items() if cfg.rnn_type or not name.startswith("rnn_")}
    settings["hidden_dims"] = list(cfg.hidden_dims or agent.hidden)
    if role == "actor":
        settings["distribution_cfg"] = {"class_name": "GaussianDistribution", **_values(agent.distribution_cfg)}
    return (RNNModel if cfg.rnn_type else MLPModel)(obs, {role: groups}, role, outputs, **settings)


def _teacher(env: Envs, agent: PpoCfg) -> _Teacher:
    checkpoint = load_checkpoint(str(agent.distillation.teacher))
    if not (groups := agent.obs_groups.get("teacher")):
        warn_of_changes(checkpoint, env.env.cfg, "The teacher")
    else:
        unstated = tuple(part for part in checkpoint.unstated if part != "groups")
        checkpoint = replace(checkpoint, policy=checkpoint.policy.replace(groups=groups), unstated=unstated)
    return _Teacher(fitted(checkpoint, env.env, "The teacher"))


def _shape(policy: Policy) -> str:
    recurrent = f"{len(policy.rnn)} {policy.rnn_type} layers of {policy.memory_shape[2]}, " * bool(policy.rnn)
    widths = [len(bias) for _, bias in policy.layers[:-1]]
    return f"{recurrent}hidden layers {widths}, {policy.activation}, and the groups {list(policy.groups)}"


def start_as(algorithm: Any, env: Env, agent: PpoCfg) -> None:
    """Give the actor the weights of `agent.start_from`."""
    with about("agent.start_from"):
        policy = chosen_policy(agent.start_from, env.cfg).on(env).act
        if not isinstance(policy, Policy):
            raise ConfigError(f"Expected a trained policy, got {agent.start_from!r}.")
        if (theirs := _shape(policy)) != (ours := _shape(policy_of(algorithm, agent))):
            raise ConfigError(f"That policy has {theirs}. The actor of cfg.agent has {ours}.")
    load_into(algorithm.get_policy(), policy)


def _storage(env: Envs, agent: PpoCfg, obs: Any, kind: str) -> Any:
    steps, floats = agent.num_steps_per_env, sum(values.shape[1] for values in obs.values()) + 4 * env.num_actions + 6
    with about(f"A rollout of {steps:,} steps"):
        env.env.internals.require_memory(4 * floats * steps)
    return RolloutStorage(kind, env.num_envs, steps, obs, [env.num_actions], env.device)


def can_be_captured(agent: PpoCfg) -> bool:
    has_more = agent.actor.rnn_type or agent.critic.rnn_type or agent.algorithm.symmetry_cfg
    return agent.use_cuda_graphs and not has_more and agent.algorithm.optimizer in ("adam", "adamw")


def build_algorithm(env: Envs, agent: PpoCfg, captured: bool | None = None) -> Any:
    """By default PPO is `captured` wherever it can be."""
    obs, shared = env.get_observations(), distributed.is_initialized()
    ranks = {"global_rank": distributed.get_rank(), "world_size": distributed.get_world_size()} if shared else None
    actor, common = _network(agent, "actor", obs, env.num_actions), {"device": env.device, "multi_gpu_cfg": ranks}
    if agent.distillation.teacher is not None:
        parts = actor, _teacher(env, agent), _storage(env, agent, obs, "distillation")
        return Distillation(*parts, **_values(agent.distillation, "teacher"), **common)
    critic, settings = _network(agent, "critic", obs, 1), _values(agent.algorithm)
    # A recurrent network's mini-batches consist of whole envs.
    most = env.num_envs * (1 if actor.is_recurrent or critic.is_recurrent else agent.num_steps_per_env)
    if settings["num_mini_batches"] > most:
        raise ConfigError(
            f"agent.algorithm.num_mini_batches is {settings['num_mini_batches']}, but a rollout of {env.num_envs} envs "
            f"can be split into {most} at most."
        )
    if settings["symmetry_cfg"] is not None:
        settings["symmetry_cfg"] = _values(settings["symmetry_cfg"]) | {"env": env}
    if captured is None:
        captured = env.device != "cpu" and not shared and can_be_captured(agent)
    return (CapturedPPO if captured else PPO)(actor, critic, _storage(env, agent, obs, "rl"), **settings, **common)


def networks_of(algorithm: Any) -> list[Any]:
    """The one that acts comes first."""
    return [algorithm.get_policy(), algorithm.teacher if isinstance(algorithm, Distillation) else algorithm.critic]


def policy_of(algorithm: Any, agent: PpoCfg) -> Policy:
    actor = algorithm.get_policy()
    stated = {"activation": agent.actor.activation, "groups": actor.obs_groups, "clip": agent.clip_actions}
    return policy_from_state(actor.state_dict(), **stated)


def with_wider_critic(algorithm: Any, saved: dict[str, Any]) -> dict[str, Any]:
    """Release 1's weights for a task whose critic has gained observations at the end. They start with no effect."""
    saved, first = deepcopy(saved), getattr(algorithm, "critic", algorithm.get_policy()).mlp[0].weight
    critic = saved["critic_state_dict"]
    if (gained := first.shape[1] - critic["mlp.0.weight"].shape[1]) > 0:
        index = [own is first for own in algorithm.optimizer.param_groups[0]["params"]].index(True)
        moments = saved["optimizer_state_dict"]["state"].get(index, {})
        for state, names, value in (
            (critic, ("mlp.0.weight", "obs_normalizer._mean"), 0.0),
            (critic, ("obs_normalizer._var", "obs_normalizer._std"), 1.0),
            (moments, ("exp_avg", "exp_avg_sq"), 0.0),
        ):
            state |= {name: pad(state[name], (0, gained), value=value) for name in names if name in state}
    return saved


def load_weights(algorithm: Any, saved: dict[str, Any], keep_rate: bool = True) -> None:
    """Load what `algorithm.save()` gave. The optimiser keeps its own way of stepping, which depends on the device."""
    saved, (own,) = deepcopy(saved), algorithm.optimizer.state_dict()["param_groups"]
    (theirs,) = saved["optimizer_state_dict"]["param_groups"]
    if ("betas" in own, "alpha" in own) != ("betas" in theirs, "alpha" in theirs):
        raise ValueError("it was trained with another optimizer")
    theirs |= own | {"lr": float((theirs if keep_rate else own)["lr"]), "params": theirs["params"]}
    algorithm.load(saved, dict.fromkeys(("actor", "critic", "student", "optimizer"), True), strict=True)
    for weights, moments in algorithm.optimizer.state.items():
        if any(name != "step" and getattr(moment, "shape", None) != weights.shape for name, moment in moments.items()):
            raise ValueError("its optimiser's state is of other weights")


def set_memories(algorithm: Any, memories: list[Any]) -> None:
    """Give the networks what their `get_hidden_state` returned."""
    for network, memory in zip(networks_of(algorithm), memories, strict=True):
        network.reset(hidden_state=memory)
    if isinstance(algorithm, Distillation):
        algorithm.last_student_hidden_state = memories[0]
