"""Training on an env, an iteration at a time."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import torch
from torch import distributed

from workbench.envs.agent import check_agent
from workbench.envs.base import Env
from workbench.envs.blow_ups.reports import NanReport
from workbench.rl.policies.checkpoints import Checkpoint
from workbench.rl.policies.policy import Policy
from workbench.rl.rsl_rl import RslRlEnv
from workbench.rl.training import algorithms, ranks, resuming
from workbench.rl.training.episodes import Episodes
from workbench.tasks.overrides import editable
from workbench.utils.errors import ConfigError, WorkbenchError


class BlowUpError(WorkbenchError):
    """An iteration was thrown away. The weights are those from before it."""

    def __init__(self, message: str, report: NanReport | None = None) -> None:
        super().__init__(message)
        self.report = report


def _moved(memory: Any, device: str) -> Any:
    """A copy of a network's hidden state, which is a tensor, a pair of them, or None."""
    if isinstance(memory, tuple):
        return tuple(_moved(part, device) for part in memory)
    return None if memory is None else memory.detach().to(device, copy=True)


class Trainer:
    """Trains as `env.cfg.agent` says. `task_values` are the task's own, from before the run's options.

    rsl_rl's runner is not used: it unpickles checkpoints, and joins ranks over NCCL only.
    """

    def __init__(self, env: Env, iterations: int | None = None, task_values: dict[str, Any] | None = None) -> None:
        if not env.action_dim:
            raise ConfigError("The task has no actions, so there is nothing to train.")
        self.agent, self._task_values, self.iteration = check_agent(env.cfg.agent), task_values, 0
        if iterations is not None:
            self.agent = self.agent.replace(max_iterations=iterations)
        env.restart_curricula()
        self.env = RslRlEnv(env, self.agent.clip_actions)
        torch.manual_seed(env.cfg.seed)
        self.algorithm = algorithms.build_algorithm(self.env, self.agent)
        self.algorithm.train_mode()
        if distributed.is_initialized():
            self.algorithm.broadcast_parameters()
        self._last_good = self._copy_weights(0)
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
        networks, everywhere = (
            algorithms.networks_of(self.algorithm),
            torch.ones(self.env.num_envs, device=self.env.device),
        )
        with torch.inference_mode():
            for network in networks:
                network.reset(everywhere)
        algorithms.set_memories(self.algorithm, self._memories(self.env.device))

    def close(self) -> None:
        if not self.env.env.internals.closed:
            self.env.env.blow_up_scan.remove_reader(self._findings)

    def iterate(self) -> dict[str, float]:
        """Collect, then learn. Returns the statistics of all ranks, by their TensorBoard names.

        After a blow-up it raises instead, and has learnt nothing from the rollout.
        """
        self._rollout_start = (self.iteration, self.env.env.common_step_counter)
        with torch.inference_mode():
            self._collect()
        self.env.env.blow_up_scan.synchronize()
        found = self._findings.first_harmful
        if ranks.on_any_rank(found is not None, self.env.device):
            raise BlowUpError(str(found or "An env of another rank blew up."), found)
        with torch.enable_grad():
            losses, _ = self.algorithm.update()
        # A captured update is still running, so all that needs no result of it is issued first.
        totals, weights = self._episodes.end_rollout(), self._copy_weights(self.iteration + 1)
        names = sorted(totals)
        sums = torch.stack([totals[name] for name in names])
        if distributed.is_initialized():
            distributed.all_reduce(sums)
        if not torch.nn.utils.parameters_to_vector(self.algorithm.optimizer.param_groups[0]["params"]).isfinite().all():
            algorithms.load_weights(self.algorithm, self._last_good.trainer or {})
            raise BlowUpError(
                f"The update of iteration {self.iteration + 1} made a weight NaN or infinite, and was undone."
            )
        self.iteration, self._last_good = weights.iteration, weights
        statistics = {name: total / count for name, (total, count) in zip(names, sums.tolist(), strict=True) if count}
        losses["learning_rate"] = self.algorithm.learning_rate
        return statistics | {f"Loss/{name}": float(value) for name, value in losses.items()}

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

    def _copy_weights(self, iteration: int) -> Checkpoint:
        return Checkpoint(algorithms.policy_of(self.algorithm, self.agent), iteration, deepcopy(self.algorithm.save()))

    def checkpoint(self) -> Checkpoint:
        """The weights of the last whole iteration, whatever has happened since."""
        config = editable(self.env.env.cfg_without_curricula.replace(agent=self.agent))
        return replace(self._last_good, config=config, task_values=self._task_values)

    def policy(self) -> Policy:
        return self._last_good.policy

    def _memories(self, device: str) -> list[Any]:
        return [_moved(network.get_hidden_state(), device) for network in algorithms.networks_of(self.algorithm)]

    def state(self) -> dict[str, Any]:
        """All that the next iteration of this rank depends on, beside the checkpoint."""
        device = self.env.device
        return {
            "iteration": self.iteration,
            "env": resuming.env_state(self.env.env),
            "episodes": self._episodes.running.cpu(),
            "memories": self._memories("cpu"),
            "cpu_random": torch.get_rng_state(),
            "gpu_random": None if device == "cpu" else torch.cuda.get_rng_state(device),
        }

    def _restore(self, states: list[dict[str, Any]]) -> None:
        if len(states) != ranks.count():
            raise ConfigError(f"The number of ranks was {len(states)}.")
        state, device = states[ranks.own()], self.env.device
        resuming.restore_env(self.env.env, state["env"])
        self._episodes.running = state["episodes"].to(device)
        algorithms.set_memories(self.algorithm, [_moved(memory, device) for memory in state["memories"]])
        torch.set_rng_state(state["cpu_random"])
        if device != "cpu" and state["gpu_random"] is not None:
            torch.cuda.set_rng_state(state["gpu_random"], device)

    def resume(self, start: resuming.Start) -> str:
        """Returns why the envs start anew, or nothing if they go on where they were."""
        checkpoint, name, env = start.checkpoint, f"'{start.path}'", self.env.env
        checkpoint.policy.check_fits(env, name)
        if checkpoint.trainer is None:
            raise ConfigError(f"{name} holds a policy, but not the critic and the optimiser that resuming needs.")
        if (checkpoint.policy.activation, checkpoint.policy.groups) != (self.policy().activation, self.policy().groups):
            raise ConfigError(
                f"{name} has an actor with another activation or other observation groups than cfg.agent."
            )
        section = "algorithm" if self.agent.distillation.teacher is None else "distillation"
        wanted, before = getattr(self.agent, section).learning_rate, (checkpoint.config or {}).get("agent", {})
        try:
            same_rate = before.get(section, {}).get("learning_rate", wanted) == wanted
            algorithms.load_weights(self.algorithm, checkpoint.trainer, keep_rate=same_rate)
        except (KeyError, RuntimeError, TypeError, ValueError) as error:
            raise ConfigError(f"{name} does not fit this task's networks: {' '.join(str(error).split())}") from None
        self.iteration, self._last_good, why_not = checkpoint.iteration, self._copy_weights(checkpoint.iteration), ""
        try:
            if not start.states:
                raise ConfigError(start.why_not)
            self._restore(start.states)
        except ConfigError as error:
            why_not = str(error)
            self.recover()
        # Schedules go by the step counter. States that are older than the checkpoint have an earlier count.
        if why_not or start.states[0]["iteration"] < self.iteration:
            env.common_step_counter = self.iteration * self.agent.num_steps_per_env
        return why_not
