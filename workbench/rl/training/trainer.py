"""Training on an env, an iteration at a time."""

from typing import Any

import torch
from torch import distributed

from workbench.envs.agent import check_agent
from workbench.envs.base import Env
from workbench.rl.policies.checkpoints import Checkpoint
from workbench.rl.rsl_rl import RslRlEnv
from workbench.rl.training import ranks, resuming
from workbench.rl.training.episodes import Episodes
from workbench.rl.training.learner import BlowUpError, Learner, collecting, require_actions
from workbench.utils.errors import ConfigError


class Trainer(Learner):
    """Trains as `env.cfg.agent` says. `task_values` are the task's own, from before the run's options.

    rsl_rl's runner is not used: it unpickles checkpoints, and joins ranks over NCCL only.
    """

    def __init__(
        self, env: Env, iterations: int | None = None, task_values: dict[str, Any] | None = None, is_new: bool = True
    ) -> None:
        require_actions(env)
        agent = check_agent(env.cfg.agent)
        env.restart_curricula()
        self.env = RslRlEnv(env, agent.clip_actions)
        torch.manual_seed(env.cfg.seed)
        super().__init__(
            self.env, agent if iterations is None else agent.replace(max_iterations=iterations), task_values, is_new
        )
        # The iteration and the env's step at which the last rollout began.
        self._rollout_start = (0, 0)
        with env.internals.scope():
            self._findings = env.blow_up_scan.add_reader()
            env.blow_up_scan.scan_observations()
            env.blow_up_scan.synchronize()
        self._begin_episodes()

    @property
    def progress(self) -> float:
        """In iterations, with the part of the present one that has been collected."""
        iteration, step = self._rollout_start
        return iteration + (self.env.env.common_step_counter - step) / self.agent.num_steps_per_env

    def _begin_episodes(self) -> None:
        env = self.env.env
        if self.agent.init_at_random_ep_len:  # or all episodes would time out in the same iteration
            env.episode_length_buf = torch.randint(env.max_episode_length, (env.num_envs,))
        self._episodes = Episodes(env.num_envs, env.device)

    def recover(self) -> None:
        """After a `BlowUpError`, start new episodes, so that the next iteration begins from a sound state."""
        self.env.env.blow_up_scan.clear(self._findings)
        self.env.env.reset()
        self.env.env.blow_up_scan.synchronize()
        self._begin_episodes()
        self.forget()

    def close(self) -> None:
        if not self.env.env.internals.closed:
            self.env.env.blow_up_scan.remove_reader(self._findings)

    def iterate(self) -> dict[str, float]:
        """Collect, then learn. Returns the statistics of all ranks, by their TensorBoard names.

        After a blow-up it raises instead, and has learnt nothing from the rollout.
        """
        self._rollout_start = (self.iteration, self.env.env.common_step_counter)
        with collecting():
            self._collect()
        self.env.env.blow_up_scan.synchronize()
        found = self._findings.first_harmful
        if ranks.on_any_rank(found is not None, self.env.device):
            raise BlowUpError(str(found or "An env of another rank blew up."), found)
        self.begin_update()
        totals = self._episodes.end_rollout()  # while a captured update is still running
        names = sorted(totals)
        sums = torch.stack([totals[name] for name in names])
        if distributed.is_initialized():
            distributed.all_reduce(sums)
        losses = self.end_update()
        return {
            name: total / count for name, (total, count) in zip(names, sums.tolist(), strict=True) if count
        } | losses

    def _collect(self) -> None:
        """One rollout into the storage. It stops short once it hears of a blow-up, on a GPU a step or two later."""
        self.algorithm.storage.clear()
        self._episodes.begin_rollout()
        observations = self.env.get_observations()
        for _ in range(self.agent.num_steps_per_env):
            if self._findings.first_harmful:
                return
            for value in observations.values():
                value.nan_to_num_(0.0, 0.0, 0.0)  # until the scan is heard of, since torch cannot sample around a NaN
            observations, reward, dones, extras = self.env.step(self.algorithm.act(observations))
            self.algorithm.process_env_step(observations, reward, dones, extras)
            self._episodes.add(reward, dones, extras)
        self.algorithm.compute_returns(observations)

    # Saving and resuming.

    def checkpoint(self) -> Checkpoint:
        return self.checkpoint_with(self.env.env.cfg_without_curricula, self.env.env)

    def state(self) -> dict[str, Any]:
        """All that the next iteration of this rank depends on, beside the checkpoint."""
        own = {"env": resuming.env_state(self.env.env), "episodes": self._episodes.running.cpu()}
        return self.own_state() | own

    def _restore(self, states: list[dict[str, Any]]) -> None:
        if len(states) != ranks.count():
            raise ConfigError(f"The number of ranks was {len(states)}.")
        state = states[ranks.own()]
        resuming.restore_env(self.env.env, state["env"])
        self._episodes.running = state["episodes"].to(self._episodes.running).view_as(self._episodes.running)
        self.restore_own(state)

    def resume(self, start: resuming.Start) -> str:
        """Returns why the envs start anew, or nothing if they go on where they were."""
        self.load(start.checkpoint, f"'{start.path}'")
        env, why_not = self.env.env, ""
        try:
            if not start.states:
                raise ConfigError(start.why_not)
            with resuming.refusing_damage(start.path.with_name(resuming.STATE_FILE)):
                self._restore(start.states)
                is_behind = start.states[0]["iteration"] < self.iteration
        except ConfigError as error:
            why_not, is_behind = str(error), True
            self.recover()
        # Schedules go by the step counter. States that are older than the checkpoint have an earlier count.
        if is_behind:
            env.common_step_counter = self.iteration * self.agent.num_steps_per_env
        return why_not
