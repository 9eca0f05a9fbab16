"""Other masses, frictions, delays and pushes, each in its own share of one batch."""

from dataclasses import dataclass
from typing import Any

import torch

from workbench.envs.base import Env
from workbench.rl.evaluation.trials import Conditions
from workbench.runtime.buffers.masks import as_tensor
from workbench.sim import disturbances

_BETWEEN_PUSHES = 2.0  # [s]


@dataclass(frozen=True)
class Condition:
    """`mass` and `friction` are factors, `delay` counts env steps, and `push` is a speed."""

    mass: float = 1.0
    friction: float = 1.0
    delay: int = 0
    push: float = 0.0

    def label(self, env: Env) -> str:
        unit = "m/s" if disturbances.main_asset(env.scene).base == "floating" else "rad/s or m/s"
        changes = {
            f"mass x {self.mass:g}": self.mass != 1.0,
            f"friction x {self.friction:g}": self.friction != 1.0,
            f"delay {1000 * self.delay * env.step_dt:.3g} ms": self.delay,
            f"push {self.push:g} {unit}": self.push,
        }
        return ", ".join(text for text, applies in changes.items() if applies) or "as it is"


def conditions_for(cfg: Any) -> list[Condition]:
    return [
        Condition(),
        *(Condition(mass=factor) for factor in (0.8, 1.25, 1.5)),
        *(Condition(friction=factor) for factor in (0.25, 0.5, 1.5) if cfg.sim.contacts),
        *(Condition(delay=steps) for steps in (1, 2)),
        *(Condition(push=speed) for speed in (0.5, 1.5)),
    ]


class Disturbed(Conditions):
    """The envs are shared out among `conditions` in equal blocks, on top of the task's own randomisation."""

    def __init__(self, env: Env, conditions: list[Condition], seed: int) -> None:
        self._env, self._conditions, self._each = env, conditions, env.num_envs // len(conditions)
        self._robot, self._random = disturbances.main_asset(env.scene), torch.Generator().manual_seed(seed)
        self._delays, self._envs = self._by_env("delay"), torch.arange(env.num_envs, device=env.device)
        longest = max(condition.delay for condition in conditions)
        # The policy's actions, the newest first.
        self._given = torch.zeros(longest + 1, env.num_envs, env.action_dim, device=env.device)
        self._applied = self._given[0].clone()

    def _by_env(self, field: str) -> torch.Tensor:
        values = [getattr(condition, field) for condition in self._conditions]
        return torch.tensor(values, device=self._env.device).repeat_interleave(self._each)

    def begin(self) -> None:
        disturbances.scale_masses(self._robot, self._by_env("mass"))
        disturbances.scale_frictions(self._env.scene, self._by_env("friction"))

    def _show_as_last_action(self, actions: torch.Tensor) -> None:
        if self._env.action_dim:
            self._env.buffers["action/action"].tensor.copy_(actions)

    def before_step(self, step: int, actions: Any) -> Any:
        env = self._env
        with env.internals.scope():
            period = max(round(min(_BETWEEN_PUSHES, env.max_episode_length_s / 2.0) / env.step_dt), 1)
            for index, condition in enumerate(self._conditions):
                if condition.push and step % period == period // 2:
                    ids = list(range(index * self._each, (index + 1) * self._each))
                    disturbances.push(self._robot, ids, condition.push, self._random)
            self._show_as_last_action(self._applied)  # so that rewards compare one applied action with another
            self._given = self._given.roll(1, 0)
            env.take_action(actions)  # which checks them
            self._given[0] = as_tensor("The action", actions, env.internals.device)
            self._applied = self._given[self._delays, self._envs]
        return self._applied

    def before_observing(self) -> None:
        """A policy knows what it has asked for, however late that takes effect."""
        self._show_as_last_action(self._given[0])
