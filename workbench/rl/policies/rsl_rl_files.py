"""Policies from rsl_rl's networks, and from the checkpoints that it writes for Isaac Lab and mjlab."""

import re
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import torch
import yaml

from workbench.rl.policies.policy import Policy
from workbench.utils.errors import ConfigError

# What rsl_rl's normaliser adds to the deviation. Its files do not hold that.
_EPSILON = 1e-2
_RNN_TENSORS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
_KNOWN = re.compile(
    r"mlp\.\d+\.(weight|bias)|rnn\.rnn\.\w+_l\d+|obs_normalizer\.\w+|(distribution\.)?(log_)?std(_param)?"
)
# Before version 4, all networks shared one dict. Each new prefix stands with the old ones.
_SHARED = {
    "mlp.": ("actor.", "student."),
    "obs_normalizer.": ("actor_obs_normalizer.", "student_obs_normalizer."),
    "rnn.": ("memory_a.", "memory_s."),
}
_MAX_SETTINGS_BYTES = 2**20


def policy_from_state(state: Mapping[str, torch.Tensor], **about: Any) -> Policy:
    """`state` is the state dict of an actor. `about` has the arguments of `Policy` that it does not hold."""
    if strange := [name for name in state if not _KNOWN.fullmatch(name)]:
        raise ValueError(f"its actor has '{strange[0]}', and only plain and recurrent layers can be read")
    numbers = sorted({int(name.split(".")[1]) for name in state if name.startswith("mlp.")})
    layers = [(state[f"mlp.{number}.weight"], state[f"mlp.{number}.bias"]) for number in numbers]
    depth = sum(name.startswith("rnn.rnn.weight_ih") for name in state)
    rnn = [[state[f"rnn.rnn.{name}_l{layer}"] for name in _RNN_TENSORS] for layer in range(depth)]
    row = (rnn[0][0] if rnn else layers[0][0])[0]
    if "obs_normalizer._mean" not in state:
        return Policy(torch.zeros_like(row), torch.ones_like(row), layers, rnn=rnn, **about)
    mean, deviation = state["obs_normalizer._mean"][0], state["obs_normalizer._std"][0]
    return Policy(mean, deviation + _EPSILON, layers, rnn=rnn, **about)


def load_into(actor: Any, policy: Policy) -> None:
    """Make one of rsl_rl's actors of the same shape act as `policy` does. Its normaliser then stays as it is."""
    layers, state = [list(layer) for layer in (*policy.rnn, *policy.layers)], actor.state_dict()
    if "obs_normalizer._mean" in state:
        deviation = policy.scale[None] - _EPSILON
        own = {"_mean": policy.mean[None], "_std": deviation, "_var": deviation**2, "count": torch.tensor(2**50)}
        state |= {f"obs_normalizer.{name}": values for name, values in own.items()}
    else:  # the first layer takes the normaliser in
        first, bias = layers[0], 2 if policy.rnn else 1
        first[0] = first[0] / policy.scale
        first[bias] = first[bias] - first[0] @ policy.mean
    names = [[f"rnn.rnn.{name}_l{layer}" for name in _RNN_TENSORS] for layer in range(len(policy.rnn))]
    names += [[f"mlp.{2 * layer}.{name}" for name in ("weight", "bias")] for layer in range(len(policy.layers))]
    actor.load_state_dict(state | dict(zip(chain(*names), chain(*layers), strict=True)))


def actor_state(content: Mapping[str, Any]) -> dict[str, torch.Tensor] | None:
    """The actor or the student in one of rsl_rl's checkpoints. None if `content` is no such thing."""
    if (own := content.get("actor_state_dict") or content.get("student_state_dict")) is not None:
        return dict(own)
    if "model_state_dict" not in content:
        return None
    state = {
        new + name.removeprefix(old): tensor
        for name, tensor in content["model_state_dict"].items()
        for new, olds in _SHARED.items()
        for old in olds
        if name.startswith(old)
    }
    # Before version 3, the runner kept the normaliser.
    return state | {f"obs_normalizer.{name}": item for name, item in content.get("obs_norm_state_dict", {}).items()}


def stated_settings(checkpoint: Path) -> dict[str, Any]:
    """The activation and the clip of actions, from the `params/agent.yaml` that Isaac Lab and mjlab put beside it."""
    path = checkpoint.parent / "params" / "agent.yaml"
    if not path.is_file():
        return {}
    try:
        if path.stat().st_size > _MAX_SETTINGS_BYTES:
            raise ValueError("it is past the limit of 1 MiB")
        # This loader makes only text, lists and dicts, whatever Python types the file's tags name.
        settings = yaml.load(path.read_bytes(), yaml.BaseLoader)
        networks = (settings.get(name) for name in ("actor", "student", "policy"))
        activation = next(net["activation"] for net in networks if isinstance(net, dict) and net.get("activation"))
        clip = settings.get("clip_actions", "null")
        return {"activation": activation.lower(), "clip": None if clip == "null" else float(clip)}
    except (StopIteration, AttributeError, TypeError):
        raise ConfigError(f"'{path}' does not name the actor's activation.") from None
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise ConfigError(f"Cannot read '{path}': {' '.join(str(error).split())}.") from None
