"""Running one episode in each env, and noting what happens in it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from workbench.envs.base import Env
from workbench.envs.cfg import MeasureCfg
from workbench.envs.manager_based import ManagerBasedEnv
from workbench.managers.termination import BLOW_UP
from workbench.probes.nan_watch import NanWatch
from workbench.rl.evaluation.measuring import Gatherer, command_metrics
from workbench.rl.policies.selection import Actor, NamedPolicy
from workbench.runtime.buffers.masks import as_tensor
from workbench.runtime.capture.program import Stage
from workbench.utils.errors import ConfigError, about

# With commands held, a robot gets this long to settle, and is then measured for this long [s].
_SETTLING, _HELD = 2.0, 6.0
# An episode that nothing ends is cut off after this many times the task's length.
_PATIENCE = 2


@dataclass(frozen=True)
class Trial:
    """The measures that can share their episodes. With no commands and no episodes before, it is the task as it is."""

    measures: dict[str, MeasureCfg] = field(default_factory=dict)
    commands: Mapping[str, Any] = field(default_factory=dict)
    after_episodes: int = 0

    @property
    def is_plain(self) -> bool:
        return not (self.commands or self.after_episodes)


def trials_of(measures: Mapping[str, MeasureCfg]) -> list[Trial]:
    """The plain one comes first."""
    trials = [Trial()]
    for name, cfg in measures.items():
        commands = {command: as_tensor(command, values, "cpu").tolist() for command, values in cfg.commands.items()}
        fitting = [own for own in trials if (own.commands, own.after_episodes) == (commands, cfg.after_episodes)]
        if not fitting:
            trials.append(Trial({}, commands, cfg.after_episodes))
        (fitting or trials)[-1].measures[name] = cfg
    return trials


def begin(env: Env, seed: int) -> None:
    """The same starts every time. Schedules stand where training ends, so that the task is at its hardest."""
    env.restart_curricula()
    env.common_step_counter = env.cfg.agent.max_iterations * env.cfg.agent.num_steps_per_env
    env.reset(seed=seed)


def _by_label(prefix: str, env: Env, buffer: str) -> dict[str, Tensor]:
    values = env.buffers[buffer]
    return {prefix + name: values.tensor[:, k] for k, name in enumerate(values.labels[0] or ())}


def _so_far(env: Env) -> dict[str, Tensor]:
    """What every evaluation reports of an episode, if this is its last step."""
    rewards = _by_label("reward/", env, "reward/episode_sums")
    rows = {"return": env.buffers["reward/episode_sums"].tensor[:, : len(rewards)].sum(dim=1)}
    rows["length"] = env.episode_length_buf * env.step_dt
    rows |= _by_label("ended/", env, "termination/values")
    rows[f"ended/{BLOW_UP}"] = env.blow_up_scan.blown_up.tensor
    rows |= {f"metric/{name}": values for name, values in command_metrics(env).items()}
    return rows | rewards


class Conditions:
    """What is done to the envs during a trial. This base class does nothing."""

    def begin(self) -> None:
        """After the first reset."""

    def before_step(self, step: int, actions: Any) -> Any:
        """Returns the actions to apply."""
        return actions

    def before_observing(self) -> None:
        """Inside the step, once it has been scored."""


class Runner:
    """Runs trials on `env`, to which it stays attached. A blow-up ends its episode."""

    _measuring: bool
    # In a plain trial, the rows of `_so_far` for each env's episode.
    _last: Tensor | None

    def __init__(self, env: Env, seed: int, conditions: Conditions | None = None) -> None:
        self._env, self._seed, self._conditions = env, seed, conditions or Conditions()
        self.watch = NanWatch(env, reset_bad=True)
        env.internals.add_hook("post_step", lambda: [Stage("measures", "scene", self._read, capturable=False)])
        env.internals.add_hook(
            "post_observation", lambda: [Stage("reset measures", "scene", self._reset, capturable=False)]
        )

    def _read(self) -> None:
        """Before the step's resets, so that an episode's last step counts too."""
        counted, ended = self._to_go == 0, self._env.scene.reset_mask.tensor
        for gatherer in self._gatherers if self._measuring else ():
            gatherer.read(counted)
        if self._last is not None:
            rows = _so_far(self._env)
            now = torch.stack([values.double() for values in rows.values()])
            self._names, self._last = list(rows), now.where(counted, self._last)
        self._to_go -= ended.long()
        self._conditions.before_observing()

    def _reset(self) -> None:
        for gatherer in self._gatherers:
            gatherer.reset(self._env.scene.reset_mask.tensor)

    def _hold(self, trial: Trial, on: bool) -> None:
        for name, values in trial.commands.items():
            with about(f"The measure '{next(iter(trial.measures))}'"):
                if not isinstance(self._env, ManagerBasedEnv):
                    raise ConfigError("A direct task has no commands to hold.")
                self._env.command_manager.set_override(name, values if on else None)

    def run(self, trial: Trial, policy: NamedPolicy) -> dict[str, Tensor]:
        """For each row of the report, the value of each env's episode."""
        env, actor = self._env, Actor(self._env, policy)
        self._hold(trial, True)
        begin(env, self._seed)
        with env.internals.scope():
            self._conditions.begin()
            self._gatherers = [Gatherer(name, cfg, env) for name, cfg in trial.measures.items()]
            # The episodes that each env has before the one that counts. It is negative after that one.
            self._to_go = torch.full((env.num_envs,), trial.after_episodes, device=env.device)
            self._last = torch.zeros(1, dtype=torch.double, device=env.device) if trial.is_plain else None
        steps, settling = env.max_episode_length, 0
        if trial.commands and not trial.after_episodes:
            steps = min(steps, math.ceil((_SETTLING + _HELD) / env.step_dt))
            settling = int(steps * _SETTLING / (_SETTLING + _HELD))
        usual = steps * (trial.after_episodes + 1)
        with tqdm(desc=policy.label, total=usual, unit="step", leave=False, delay=1.0, disable=None) as bar:
            for step in range(usual if settling else _PATIENCE * usual):
                self._measuring = step >= settling
                env.step(self._conditions.before_step(step, actor()))
                bar.update()
                if not (self._to_go >= 0).any():
                    break
        self._hold(trial, False)
        rows = {} if self._last is None else dict(zip(self._names, self._last, strict=True))
        for gatherer in self._gatherers:
            rows |= gatherer.values()
        return {name: values.cpu() for name, values in rows.items()}
