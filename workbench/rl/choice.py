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
from workbench.rl.checkpoints import checkpoints_in, load_policy
from workbench.rl.policy import Policy
from workbench.runtime.errors import ConfigError

SHIPPED = Path(__file__).parent / "shipped"


def shipped_tasks() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.pt"))


@dataclass(frozen=True)
class Choice:
    label: str
    # Observations to actions. None for uniform actions in [-amplitude, amplitude].
    act: Callable[[Any], Any] | None = None
    amplitude: float = 1.0
    # Nobody asked for it, so on a task that was edited out of its shape it gives way to random actions.
    is_default: bool = False

    def named(self, label: str) -> "Choice":
        return replace(self, label=label)

    def on(self, env: Env) -> "Choice":
        if isinstance(self.act, Policy):
            try:
                self.act.check_fits(env, f"The {self.label}")
            except ConfigError:
                if not self.is_default:
                    raise
                return RANDOM
        return self


RANDOM = Choice("random actions")


def choose_policy(policy: Any = None, task: Any = None) -> Choice:
    """'zero', 'random', 'shipped', a checkpoint or a callable. By default the task's shipped policy, else random."""
    has_shipped = isinstance(task, str) and task in shipped_tasks()
    if callable(policy):
        return Choice(f"policy {getattr(policy, '__name__', type(policy).__name__)}", policy)
    if not isinstance(policy, str | PathLike | None):
        raise ConfigError(f"A policy is 'zero', 'random', 'shipped', a checkpoint or a callable, got {policy!r}.")
    if policy == "random" or (policy is None and not has_shipped):
        return RANDOM
    if policy == "zero":
        return Choice("zero actions", amplitude=0.0)
    if policy is not None and policy != "shipped":
        return Choice(f"policy {Path(policy).name}", load_policy(Path(policy)))
    if not has_shipped:
        raise ConfigError(f"Policies are shipped only for these tasks, given by name: {', '.join(shipped_tasks())}.")
    return Choice("shipped policy", load_policy(SHIPPED / f"{task}.pt"), is_default=policy is None)


def policies_for(task: str | None, folder: Path) -> dict[str, Callable[[], Choice]]:
    """By label: the shipped policy, random and zero actions, and the last checkpoint of each run in `folder`."""
    names = {"shipped policy": "shipped"} if task in shipped_tasks() else {}
    names |= {"random actions": "random", "zero actions": "zero"}
    with suppress(OSError):  # a folder that cannot be entered is named when something is to be written there
        for run in [folder, *sorted(folder.glob("*/"))]:
            names |= {f"policy {path.relative_to(folder)}": str(path) for path in checkpoints_in(run)[-1:]}
    return {label: partial(choose_policy, name, task) for label, name in names.items()}


class Actor:
    """Gives an env's next action. Random ones come from the env's own streams, so snapshots cover them."""

    def __init__(self, env: Env, choice: Choice) -> None:
        self._env, self.choice = env, choice.on(env)
        with env._runtime.scope():
            self._action = env.buffers.allocate("policy/action", (env.num_envs, env.action_dim), role="scratch")
            self._random = env.random.stream("policy")

    def __call__(self) -> Any:
        with self._env._runtime.scope(), torch.no_grad():
            if self.choice.act is not None:
                return self.choice.act(self._env._observations())
            self._random.fill_uniform(self._action.array, -self.choice.amplitude, self.choice.amplitude)
            return self._action.tensor
