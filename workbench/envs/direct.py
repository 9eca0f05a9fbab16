"""The direct env: a task written as a few kernels instead of managers."""

from collections.abc import Callable
from typing import Any

import warp as wp

from workbench.envs.base import Env
from workbench.envs.cfg import DirectEnvCfg
from workbench.envs.internals import scoped
from workbench.managers.reward import end_episodes, sum_terms
from workbench.managers.termination import combine_terms, log_shares
from workbench.runtime import activity, broken_kernels
from workbench.runtime.buffers.attributes import AttributeState
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import EnvMask, zero_rows
from workbench.runtime.capture.program import Stage
from workbench.runtime.modes import Modes, ModeSpec
from workbench.utils import checks
from workbench.utils.config import frozen
from workbench.utils.errors import ConfigError, lookup


@wp.kernel
def _begin_flags(episode_length: wp.array[wp.int64], limit: int, flags: wp.array2d[wp.bool]) -> None:
    k, i = wp.tid()
    flags[i, k] = k == flags.shape[1] - 1 and episode_length[i] >= wp.int64(limit)


def _with_time_out(causes: Any) -> list[str]:
    """The names of the termination flags' columns."""
    are_names = isinstance(causes, list | tuple) and all(isinstance(cause, str) for cause in causes)
    if not are_names or "time_out" in causes or len(set(causes)) < len(causes):
        raise ConfigError(
            f"termination_causes must list different names, as in ('fell',), and not 'time_out', got {causes!r}."
        )
    return [*causes, "time_out"]


class DirectEnv(Env):
    """Subclasses launch kernels from the methods below, which are captured like terms and under the same guard.

    They read `actions` and write `termination_flags`, `reward_values` and `observations`: Warp arrays
    with a row per env. The reward is the sum of value x weight x step_dt. Arrays that `setup` keeps as
    attributes are covered by snapshots. The modes are those of 'task' and 'scene': eager or captured.
    """

    available_modes = ("eager", "captured")

    def __init__(
        self, cfg: DirectEnvCfg, *, device: Any = None, modes: ModeSpec | None = None, max_modes: ModeSpec | None = None
    ) -> None:
        super().__init__(
            cfg, Modes(["task"], warp_only=("task", "scene")), device, "captured" if modes is None else modes, max_modes
        )

    def setup(self) -> None:
        """Allocate the task's own state. The scene exists by now."""

    def apply_action(self) -> None:
        """Set joint targets from `actions`. Called before every physics step."""
        raise NotImplementedError(f"{type(self).__name__} must define apply_action.")

    def compute_terminations(self) -> None:
        """Set `termination_flags[env, cause]`, which start each step as False."""

    def compute_rewards(self) -> None:
        """Write `reward_values[env, term]`. `terminated` is already that of this step."""
        raise NotImplementedError(f"{type(self).__name__} must define compute_rewards.")

    def reset_envs(self, env_mask: wp.array) -> None:
        """Start episodes in the masked envs, which are in their default state. Kinematics follow."""

    def compute_observations(self) -> None:
        """Write `observations`, and change nothing else: it also runs for final observations."""
        raise NotImplementedError(f"{type(self).__name__} must define compute_observations.")

    def require_sizes(self, actions: int, observations: int, reward_terms: list[str], causes: int) -> None:
        """For `setup`: refuse a config whose sizes were edited away from what the kernels index."""
        cfg = self._cfg
        given = (cfg.action_dim, cfg.observation_dim, list(cfg.reward_weights), len(cfg.termination_causes))
        if given != (actions, observations, reward_terms, causes):
            raise ConfigError(
                f"This task has {actions} actions, {observations} observations, {causes} termination causes "
                f"and, in this order, the reward terms {', '.join(reward_terms)}."
            )

    def _build(self) -> None:
        cfg, buffers, count = self._cfg, self.buffers, self.num_envs
        if not isinstance(cfg.reward_weights, dict) or not cfg.reward_weights:
            raise ConfigError(f"reward_weights must be a dict with at least one term, got {cfg.reward_weights!r}.")
        rewards, causes = list(cfg.reward_weights), _with_time_out(cfg.termination_causes)
        shape = (count, checks.integer("action_dim", cfg.action_dim, at_least=1))
        self._input, self._action = (buffers.allocate(f"action/{name}", shape) for name in ("input", "action"))
        shape = (count, checks.integer("observation_dim", cfg.observation_dim, at_least=1))
        self._output = buffers.allocate("observation/policy.output", shape)
        self._final = (
            buffers.allocate("observation/policy.final", shape, role="scratch")
            if self.compute_final_obs
            else self._output
        )
        self._reward, self._terminated, self._time_outs = (
            buffers.allocate(name, count, kind)
            for name, kind in (
                ("reward/total", float),
                ("termination/terminated", bool),
                ("termination/time_outs", bool),
            )
        )
        self._values, self._weighted, self._sums = (
            buffers.columns(f"reward/{name}", count, rewards) for name in ("values", "weighted", "episode_sums")
        )
        self._weights = buffers.columns("reward/weights", 1, rewards, role="parameter", shared=True)
        self._weights.assign(
            [[checks.number(f"The weight of '{name}'", weight) for name, weight in cfg.reward_weights.items()]]
        )
        self._flags, self._last = (
            buffers.columns(f"termination/{name}", count, causes, bool) for name in ("values", "last_episode")
        )
        self._is_time_out = buffers.constant([[cause == "time_out" for cause in causes]], wp.bool)
        self._last_counts = buffers.columns("termination/last_episode_counts", 1, causes, int, shared=True)
        self.log.declare(
            "",
            {
                "reward/": [f"Episode_Reward/{n}" for n in rewards],
                "termination/": [f"Episode_Termination/{n}" for n in causes],
            },
        )
        self.actions, self.observations, self.terminated = (
            self._action.array,
            self._output.array,
            self._terminated.array,
        )
        self.reward_values, self.termination_flags = self._values.array, self._flags.array
        buffers.attribute_states["task/"] = AttributeState("task/", self, ignored=list(vars(self)))
        self._call(self.setup)

    @scoped
    def set_reward_weight(self, name: str, weight: float) -> None:
        if checks.number(f"The weight of '{name}'", weight) != lookup("reward term", name, self._cfg.reward_weights):
            self._set_weights({**self._cfg.reward_weights, name: weight})
            label = f"reward term '{name}'"
            self._runtime.announce(f"{label}: weight = {weight}", "task", "reward", f"reward/{name}/weight")

    def _set_weights(self, weights: dict[str, float]) -> None:
        if list(weights) != list(self._cfg.reward_weights):
            raise ConfigError("The snapshot is of a task with other reward terms.")
        self._cfg = frozen(self._cfg.replace(reward_weights=weights))
        self._weights.assign([list(weights.values())])

    def _load_cfg(self, cfg: DirectEnvCfg) -> None:
        self._set_weights(cfg.reward_weights)
        super()._load_cfg(cfg)

    def _call(self, method: Callable[..., None], *args: Any) -> None:
        with activity.running(f"{type(self).__name__}.{method.__name__}", warp_first=True, stream_name="task"):
            broken_kernels.isolate(method.__module__)
            method(*args)

    def stages(self) -> list[Stage]:
        final = [Stage("final observations", "task", self._observe_final)] if self.compute_final_obs else []
        return [
            *self._hook("pre_step"),
            Stage("process action", "task", lambda: wp.copy(self.actions, self._input.array)),
            *self._decimation_stages([Stage("apply action", "task", lambda: self._call(self.apply_action))]),
            Stage("terminations", "task", self._terminate),
            Stage("rewards", "task", self._score),
            *final,
            *self._hook("post_step"),
            *self._reset_stages(self.scene.reset_mask),
            Stage("observations", "task", lambda: self._call(self.compute_observations)),
            *self._hook("post_observation"),
        ]

    def _reset_stages(self, mask: Buffer, hooks: bool = True) -> list[Stage]:
        return [
            *(self._hook("pre_reset") if hooks else ()),
            *self.scene.reset_stages(mask),
            Stage("task reset", "task", lambda: self._reset(mask.array), before_kinematics=True),
            self.scene.kinematics_stage(),
            self._episode_end_stage(mask),
            *(self._hook("post_reset") if hooks else ()),
        ]

    def _terminate(self) -> None:
        flags = self._flags.array
        wp.launch(_begin_flags, flags.shape[::-1], [self._counters.age.array, self.max_episode_length, flags])
        self._call(self.compute_terminations)
        outputs = (self._terminated, self._time_outs, self.scene.reset_mask, self._last, self._last_counts)
        wp.launch(combine_terms, self.num_envs, [flags, self._is_time_out.array], [buffer.array for buffer in outputs])

    def _score(self) -> None:
        self._call(self.compute_rewards)
        outputs = [self._weighted.array, self._sums.array, self._reward.array]
        wp.launch(sum_terms, self.num_envs, [self._values.array, self._weights.array, self.step_dt], outputs)

    def _reset(self, mask: wp.array) -> None:
        sums, counts = self._sums.array, self._last_counts.array
        wp.launch(end_episodes, sums.shape[::-1], [mask, self.max_episode_length_s, sums, self.log.totals("reward/")])
        wp.launch(log_shares, counts.shape[1], [counts, float(self.num_envs), self.log.totals("termination/")])
        zero_rows(mask, [self._action])
        self._call(self.reset_envs, mask)

    def _observe_final(self) -> None:
        self._call(self.compute_observations)
        wp.copy(self._final.array, self.observations)

    def _observe_after_reset(self, mask: EnvMask) -> None:
        self._call(self.compute_observations)

    def _observations(self, final: bool = False) -> dict[str, Any]:
        return {"policy": (self._final if final else self._output).tensor.clone()}
