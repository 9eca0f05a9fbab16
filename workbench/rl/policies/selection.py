"""Turns what a user names as a policy into one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from workbench.envs.base import Env
from workbench.rl.policies.checkpoints import checkpoints_in, load_policy
from workbench.rl.policies.policy import Policy
from workbench.utils.errors import ConfigError

SHIPPED = Path(__file__).parent / "shipped"


def shipped_tasks() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.pt"))


@dataclass(frozen=True)
class NamedPolicy:
    label: str
    # Observations to actions. None for uniform actions in [-amplitude, amplitude].
    act: Callable[[Any], Any] | None = None
    amplitude: float = 1.0
    # True if the user named no policy. Then random actions replace it on a task whose shapes were edited.
    is_default: bool = False

    def named(self, label: str) -> "NamedPolicy":
        return replace(self, label=label)

    def on(self, env: Env) -> "NamedPolicy":
        if isinstance(self.act, Policy):
            try:
                self.act.check_fits(env, f"The {self.label}")
            except ConfigError:
                if not self.is_default:
                    raise
                return RANDOM
        return self


RANDOM = NamedPolicy("random actions")


def resolve_policy(policy: Any = None, task: Any = None) -> NamedPolicy:
    """'zero', 'random', 'shipped', a checkpoint or a callable. By default the task's shipped policy, else random."""
    has_shipped = isinstance(task, str) and task in shipped_tasks()
    if callable(policy):
        return NamedPolicy(f"policy {getattr(policy, '__name__', type(policy).__name__)}", policy)
    if not isinstance(policy, str | PathLike | None):
        raise ConfigError(f"A policy is 'zero', 'random', 'shipped', a checkpoint or a callable, got {policy!r}.")
    if policy == "random" or (policy is None and not has_shipped):
        return RANDOM
    if policy == "zero":
        return NamedPolicy("zero actions", amplitude=0.0)
    if policy is not None and policy != "shipped":
        return NamedPolicy(f"policy {Path(policy).name}", load_policy(Path(policy)))
    if not has_shipped:
        raise ConfigError(f"Policies are shipped only for these tasks, given by name: {', '.join(shipped_tasks())}.")
    return NamedPolicy("shipped policy", load_policy(SHIPPED / f"{task}.pt"), is_default=policy is None)


def policies_for(task: str | None, folder: Path) -> dict[str, Callable[[], NamedPolicy]]:
    """By label: the shipped policy, random and zero actions, and the last checkpoint of each run in `folder`."""
    names = {"shipped policy": "shipped"} if task in shipped_tasks() else {}
    names |= {"random actions": "random", "zero actions": "zero"}
    with suppress(OSError):  # a folder that cannot be entered is named when something is to be written there
        for run in [folder, *sorted(folder.glob("*/"))]:
            names |= {f"policy {path.relative_to(folder)}": str(path) for path in checkpoints_in(run)[-1:]}
    return {label: partial(resolve_policy, name, task) for label, name in names.items()}


class Actor:
    """Gives an env's next action. Random ones come from the env's own streams, so snapshots cover them."""

    def __init__(self, env: Env, policy: NamedPolicy) -> None:
        self._env, self.policy = env, policy.on(env)
        with env.internals.scope():
            self._action = env.buffers.allocate("policy/action", (env.num_envs, env.action_dim), role="scratch")
            self._random = env.random.stream("policy")

    def __call__(self) -> Any:
        with self._env.internals.scope(), torch.no_grad():
            if self.policy.act is not None:
                return self.policy.act(self._env.internals.observations())
            self._random.fill_uniform(self._action.array, -self.policy.amplitude, self.policy.amplitude)
            return self._action.tensor
