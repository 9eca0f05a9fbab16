"""Turns what a user names as a policy into one."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from workbench.envs.base import Env
from workbench.rl.policies.checkpoints import Checkpoint, checkpoints_in, load_checkpoint
from workbench.rl.policies.fitting import fitted, warn_of_changes
from workbench.rl.policies.policy import Policy
from workbench.tasks.registry import BUILT_IN, name_of
from workbench.utils.errors import ConfigError

SHIPPED = Path(__file__).parent / "shipped"
# A direct task with this after the name of another has the same observations and actions, and shares its policy.
_TWIN = "-Direct"
# By task, the measures whose goals its shipped policy misses.
SHORTFALLS = {"Velocity-Rough-G1": ("alternating_steps", "step_rate", "terrain_level")}
_IN_RELEASE_1 = ("Ant", "Cartpole", "Humanoid", "Reach-Franka", "Velocity-Flat-Go1")


def _shipped_files() -> dict[str, Path]:
    files = {path.stem: path for path in SHIPPED.glob("*.pt")}
    return {name + _TWIN: path for name, path in files.items() if name + _TWIN in BUILT_IN} | files


def shipped_tasks() -> list[str]:
    return sorted(_shipped_files())


@dataclass(frozen=True)
class NamedPolicy:
    label: str
    # Observations to actions. None for uniform actions in [-amplitude, amplitude].
    act: Callable[[Any], Any] | None = None
    amplitude: float = 1.0
    # True if the user named no policy. Then random actions replace it on a task whose shapes were edited.
    is_default: bool = False
    # Where `act` is from a file: that file, and the order of joints that it was trained with if that is not ours.
    checkpoint: Checkpoint | None = None
    joint_names: Sequence[str] | None = None

    def named(self, label: str) -> "NamedPolicy":
        return replace(self, label=label)

    def on(self, env: Env) -> "NamedPolicy":
        """This policy, fitted to `env`. If it does not fit, it raises, unless it was only the default."""
        if not isinstance(self.act, Policy):
            return self
        try:
            stored = self.checkpoint or Checkpoint(self.act, 0)
            return replace(self, act=fitted(stored, env, f"The {self.label}", self.joint_names))
        except ConfigError:
            if not self.is_default:
                raise
            return RANDOM


RANDOM = NamedPolicy("random actions")


def _stored(label: str, path: Path, **about: Any) -> NamedPolicy:
    checkpoint = replace(load_checkpoint(path), trainer=None)
    return NamedPolicy(label, checkpoint.policy, checkpoint=checkpoint, **about)


def resolve_policy(policy: Any = None, task: Any = None, joint_names: Sequence[str] | None = None) -> NamedPolicy:
    """'zero', 'random', 'shipped', 'release-1', a checkpoint or a callable. By default shipped, or else random."""
    if isinstance(policy, NamedPolicy):
        return policy
    if joint_names is not None and policy in (None, "zero", "random", "shipped", "release-1"):
        raise ConfigError(
            "An order of joints goes with a checkpoint that was trained elsewhere. Name it as the policy."
        )
    has_shipped = isinstance(task, str) and task in shipped_tasks()
    if callable(policy):
        return NamedPolicy(f"policy {getattr(policy, '__name__', type(policy).__name__)}", policy)
    if not isinstance(policy, str | PathLike | None):
        raise ConfigError(f"A policy is 'zero', 'random', 'shipped', a checkpoint or a callable, got {policy!r}.")
    if policy == "random" or (policy is None and not has_shipped):
        return RANDOM
    if policy == "zero":
        return NamedPolicy("zero actions", amplitude=0.0)
    if policy == "release-1":
        if task not in _IN_RELEASE_1:
            raise ConfigError(
                f"Release 1 had policies only for these tasks, given by name: {', '.join(_IN_RELEASE_1)}."
            )
        replaced = SHIPPED / "release-1" / f"{task}.pt"
        return _stored("policy of release 1", replaced if replaced.exists() else _shipped_files()[task])
    if policy is not None and policy != "shipped":
        return _stored(
            f"policy {Path(policy).name or Path(policy).resolve().name}", Path(policy), joint_names=joint_names
        )
    if not has_shipped:
        raise ConfigError(f"Policies are shipped only for these tasks, given by name: {', '.join(shipped_tasks())}.")
    return _stored("shipped policy", _shipped_files()[task], is_default=policy is None)


def chosen_policy(policy: Any, cfg: Any) -> NamedPolicy:
    """The policy to judge or export, for which random actions never stand in. It warns if the task has changed."""
    if policy is None and name_of(cfg) not in shipped_tasks():
        raise ConfigError("No policy is shipped for this task. Name one, such as the folder of a training run.")
    named = resolve_policy("shipped" if policy is None else policy, name_of(cfg))
    if named.checkpoint is not None:
        warn_of_changes(named.checkpoint, cfg, f"The {named.label}")
    return named


def policies_for(task: str | None, folder: Path) -> dict[str, Callable[[], NamedPolicy]]:
    """By label: the shipped policy, random and zero actions, and the last checkpoint of each run in `folder`."""
    names = {"shipped policy": "shipped"} if task in shipped_tasks() else {}
    names |= {"random actions": "random", "zero actions": "zero"}
    with suppress(OSError):  # a folder that cannot be entered is named when something is to be written there
        for run in [folder, *sorted(folder.glob("*/"))]:
            names |= {f"policy {path.relative_to(folder)}": str(path) for path in checkpoints_in(run)[-1:]}
    return {label: partial(resolve_policy, name, task) for label, name in names.items()}


class Actor:
    """Gives an env's next action. Its random numbers and a recurrent policy's memory are in the env's snapshots."""

    def __init__(self, env: Env, policy: NamedPolicy) -> None:
        self._env, self.policy = env, policy.on(env)
        with env.internals.scope():
            self._action = env.buffers.allocate("policy/action", (env.num_envs, env.action_dim), role="scratch")
            self._random = env.random.stream("policy")
            if isinstance(act := self.policy.act, Policy) and act.rnn:
                name = f"policy/memory_{'x'.join(map(str, act.memory_shape))}"
                self._memory = env.buffers.allocate(name, (env.num_envs, *act.memory_shape))
                self._memory.assign(0.0)

    def _remembering(self, policy: Policy) -> torch.Tensor:
        memory, begins = self._memory.tensor, self._env.buffers["env/steps_lived"].tensor == 0
        memory.masked_fill_(begins.view(-1, 1, 1, 1), 0.0)
        actions, after = policy.forward(policy.input_from(self._env.internals.observations()), memory)
        memory.copy_(after)
        return actions

    def __call__(self) -> Any:
        with self._env.internals.scope(), torch.no_grad():
            if isinstance(self.policy.act, Policy) and self.policy.act.rnn:
                return self._remembering(self.policy.act)
            if self.policy.act is not None:
                return self.policy.act(self._env.internals.observations())
            self._random.fill_uniform(self._action.array, -self.policy.amplitude, self.policy.amplitude)
            return self._action.tensor
