"""Fitting a stored policy to an env: what its file leaves open, and another order of joints."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from textwrap import shorten
from typing import Any

import torch

from workbench.envs.base import Env
from workbench.envs.manager_based import ManagerBasedEnv
from workbench.rl.policies.checkpoints import Checkpoint, load_checkpoint
from workbench.rl.policies.policy import Policy
from workbench.tasks.overrides import differences, functions_in
from workbench.utils.errors import ConfigError, WorkbenchWarning, require_choice

# The paths of the settings on which the meaning of a policy's observations and actions depends.
_MEANING = re.compile(
    r"decimation|sim\.dt|actions\.[^.]+\..+"
    r"|scene\.assets\.[^.]+\.(actuators\..+|init_state\.joint_pos|gravity_compensation|soft_joint_pos_limit_factor)"
    r"|observations\.[^.]+\.(?!terms\.[^.]+$|(.*\.)?(noise|enable_corruption)\b).+"
)
# A warning shows this many characters of a value.
_LONGEST = 80


def _ranks(joint_names: Any, env: Env) -> dict[str, int]:
    if isinstance(joint_names, str) or not isinstance(joint_names, Sequence):
        raise ConfigError(f"joint_names must be a list of the joints' names, got {joint_names!r}.")
    known = [name for robot in env.scene.articulations.values() for name in robot.joint_names]
    for name, count in Counter(map(str, joint_names)).items():
        require_choice("joint", name, known)
        if count > 1:
            raise ConfigError(f"The order of joints has '{name}' {count} times.")
    return {name: rank for rank, name in enumerate(joint_names)}


def _their_places(elements: Sequence[str], ranks: dict[str, int], joints: set[str], term: str) -> list[int]:
    """For each of a term's elements, its place where the joints are in the order of `ranks`."""
    if not set(elements) <= joints:
        return list(range(len(elements)))
    if missing := [name for name in elements if name not in ranks]:
        raise ConfigError(f"The order of joints lacks '{missing[0]}', which the {term} has.")
    theirs = sorted(elements, key=ranks.__getitem__)
    return [theirs.index(name) for name in elements]


def _keeps_its_order(params: dict[str, Any]) -> bool:
    return any(isinstance(value, dict) and value.get("preserve_order") for value in params.values())


def _reordered(policy: Policy, env: Env, joint_names: Sequence[str]) -> Policy:
    """The same policy for our order of joints. A term with `preserve_order` has the same order everywhere."""
    if not isinstance(env, ManagerBasedEnv):
        raise ConfigError("An order of joints needs a manager-based task, whose terms say where the joints are.")
    ranks, described = _ranks(joint_names, env), env.io_descriptors()
    joints = {name for robot in described["articulations"].values() for name in robot["joint_names"]}
    actions: dict[str, list[int]] = {}
    for term in described["actions"]:
        places = list(range(term["shape"][0]))
        if not getattr(env.cfg.actions[term["name"]], "preserve_order", False):
            places = _their_places(term.get("element_names", ()), ranks, joints, f"action '{term['name']}'") or places
        actions[term["name"]] = places
    outputs = [term["start"] + place for term in described["actions"] for place in actions[term["name"]]]
    inputs: list[int] = []
    for group in policy.groups:
        terms = described["observations"][group]["terms"]
        slots = torch.arange(sum(len(term["flat_indices"]) for term in terms))
        for term in (term for term in terms if not _keeps_its_order(term["params"])):
            if term["function"].endswith(":last_action"):
                places = actions.get(term["params"].get("action_name"), outputs)
            else:
                places = _their_places(term["element_names"], ranks, joints, f"observation '{term['name']}'")
            by_age = torch.tensor(term["flat_indices"]).view(-1, len(places))
            slots[by_age] = by_age[:, places]
        inputs += (len(inputs) + slots).tolist()
    layers = [list(layer) for layer in (*policy.rnn, *policy.layers)]
    layers[0][0] = layers[0][0][:, inputs]
    layers[-1] = [tensor[outputs] for tensor in layers[-1]]
    depth = len(policy.rnn)
    return policy.replace(
        mean=policy.mean[inputs], scale=policy.scale[inputs], rnn=layers[:depth], layers=layers[depth:]
    )


def fitted(checkpoint: Checkpoint, env: Env, name: str, joint_names: Sequence[str] | None = None) -> Policy:
    """The checkpoint's policy, for `env`. `name` starts the message if it does not fit."""
    policy = checkpoint.policy
    if checkpoint.unstated:
        agent = env.cfg.agent
        own = {"activation": agent.actor.activation, "clip": agent.clip_actions}
        own["groups"] = agent.obs_groups.get("actor", ["policy"])
        policy = policy.replace(**{part: own[part] for part in checkpoint.unstated})
    policy.check_fits(env, name)
    return policy if joint_names is None else _reordered(policy, env, joint_names)


def other_terms(checkpoint: Checkpoint, cfg: Any) -> list[str]:
    """The policy's actions and observation groups whose terms in `cfg` are others, or in another order."""
    found, now = [], functions_in(cfg)
    for part in ("actions", *(f"observations.{group}.terms" for group in checkpoint.policy.groups)):
        before, after = (
            ", ".join(f"{path[len(part) + 1 :]}={name}" for path, name in terms.items() if path.startswith(f"{part}."))
            for terms in (checkpoint.functions or now, now)
        )
        if before != after:
            found.append(f"{part} were {before}, and are {after or 'none'}")
    return found


def warn_of_changes(checkpoint: Checkpoint, cfg: Any, name: str) -> None:
    """Warn if `cfg` gives the policy's observations or actions another meaning. `name` starts the message."""
    seen, settings = tuple(f"observations.{group}." for group in checkpoint.policy.groups), []
    for keys, (then, now) in differences(cfg, checkpoint.config or {}).items():
        path, at_the_end = ".".join(keys), (checkpoint.scheduled or {}).get(keys, then)
        if now != at_the_end and _MEANING.fullmatch(path) and (keys[0] != "observations" or path.startswith(seen)):
            settings.append(f"{path} was {shorten(str(then), _LONGEST)}, and is {shorten(str(now), _LONGEST)}")
    changed, advice = other_terms(checkpoint, cfg), "Name the task that it was trained on."
    if not changed:
        advice = "To use the run's own, lay the newest config*.yaml in its folder over the task, as with --config."
    if changed := changed + settings:
        more = f"; and {len(changed) - 3} more" * (len(changed) > 3)
        message = f"{name} was trained with other settings: {'; '.join(changed[:3])}{more}. {advice}"
        warnings.warn(message, WorkbenchWarning, stacklevel=2)


def load_policy(path: str | Path, env: Any = None, *, joint_names: Sequence[str] | None = None) -> Policy:
    """The policy in a checkpoint of `workbench train` or of rsl_rl, or the last one in a run's folder.

    With `env` it is checked against that env, whose `cfg.agent` supplies what a file of rsl_rl does not say.
    `joint_names` is the order of the joints where the policy was trained, if that differs from the env's.
    """
    checkpoint = load_checkpoint(path)
    if env is not None:
        if not isinstance(own := getattr(env, "unwrapped", None), Env):
            raise ConfigError(f"Expected what wb.make returned, got {env!r}.")
        return fitted(checkpoint, own, f"'{path}'", joint_names)
    if joint_names is not None:
        raise ConfigError(
            "joint_names needs the env that the policy is for: wb.load_policy(path, env, joint_names=...)."
        )
    if "activation" in checkpoint.unstated:
        message = (
            f"'{path}' does not name its activation, so ELU is assumed. Pass the env to use that of its cfg.agent."
        )
        warnings.warn(message, WorkbenchWarning, stacklevel=2)
    return checkpoint.policy
