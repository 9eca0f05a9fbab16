"""One algorithm with its networks: updating it, undoing a bad update, and saving and loading it."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from typing import Any

import torch
from torch import distributed

from workbench.envs.agent import PpoCfg
from workbench.envs.base import Env
from workbench.envs.blow_ups.reports import NanReport
from workbench.rl.policies.checkpoints import Checkpoint
from workbench.rl.policies.policy import Policy
from workbench.rl.training import algorithms
from workbench.tasks.overrides import differences, editable, functions_in
from workbench.utils.errors import ConfigError, WorkbenchError

# The networks are small, so more of torch's threads than this cost more in waking and waiting than they save.
_ROLLOUT_THREADS, _UPDATE_THREADS = 1, 4


@contextmanager
def _torch_threads(at_most: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(min(before, at_most))
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def collecting() -> Iterator[None]:
    """Torch's settings for a rollout."""
    with torch.inference_mode(), _torch_threads(_ROLLOUT_THREADS):
        yield


class BlowUpError(WorkbenchError):
    """An iteration was thrown away. The weights are those from before it."""

    def __init__(self, message: str, report: NanReport | None = None) -> None:
        super().__init__(message)
        self.report = report


def require_actions(env: Env) -> None:
    if not env.action_dim:
        raise ConfigError("The task has no actions, so there is nothing to train.")


def _moved(memory: Any, device: str) -> Any:
    """A copy of a network's hidden state, which is a tensor, a pair of them, or None."""
    if isinstance(memory, tuple):
        return tuple(_moved(part, device) for part in memory)
    return None if memory is None else memory.detach().to(device, copy=True)


class Learner:
    """Learns from rollouts that its owner collects. Unless it `is_new`, `load` has to follow.

    `task_values` are the task's own values, from before the run's options. They go into its checkpoints.
    """

    def __init__(self, envs: algorithms.Envs, agent: PpoCfg, task_values: dict[str, Any] | None, is_new: bool) -> None:
        self._envs, self.agent, self._task_values, self.iteration = envs, agent, task_values, 0
        self.algorithm = algorithms.build_algorithm(envs, agent)
        if is_new and agent.start_from is not None:
            algorithms.start_as(self.algorithm, envs.env, agent)
        self.algorithm.train_mode()
        if distributed.is_initialized():
            self.algorithm.broadcast_parameters()
        self._last_good = self._copy_weights(0)

    def begin_update(self) -> None:
        """Learn from the stored rollout. A GPU may still be at it when this returns."""
        with torch.enable_grad(), _torch_threads(_UPDATE_THREADS):
            self._losses, _ = self.algorithm.update()
        self._updated = self._copy_weights(self.iteration + 1)

    def end_update(self) -> dict[str, float]:
        """Returns the losses, by their TensorBoard names."""
        if not torch.nn.utils.parameters_to_vector(self.algorithm.optimizer.param_groups[0]["params"]).isfinite().all():
            algorithms.load_weights(self.algorithm, self._last_good.trainer or {})
            raise BlowUpError(
                f"The update of iteration {self.iteration + 1} made a weight NaN or infinite, and was undone."
            )
        self.iteration, self._last_good = self._updated.iteration, self._updated
        losses = self._losses | {"learning_rate": self.algorithm.learning_rate}
        return {f"Loss/{name}": float(value) for name, value in losses.items()}

    def forget(self) -> None:
        """Have recurrent networks start all episodes anew."""
        everywhere = torch.ones(self._envs.num_envs, device=self._envs.device)
        with torch.inference_mode():
            for network in algorithms.networks_of(self.algorithm):
                network.reset(everywhere)
        algorithms.set_memories(self.algorithm, self._memories(self._envs.device))

    def _copy_weights(self, iteration: int) -> Checkpoint:
        return Checkpoint(algorithms.policy_of(self.algorithm, self.agent), iteration, deepcopy(self.algorithm.save()))

    def checkpoint_with(self, cfg: Any, env: Env) -> Checkpoint:
        """The weights of the last whole iteration, whatever has happened since. `cfg` is the run's, on `env`."""
        config, changes = (
            editable(cfg.replace(agent=self.agent)),
            differences(env.cfg, editable(env.cfg_without_curricula)),
        )
        about: dict[str, Any] = {
            "functions": functions_in(cfg),
            "scheduled": {keys: now for keys, (_, now) in changes.items()},
        }
        return replace(self._last_good, config=config, task_values=self._task_values, **about)

    def policy(self) -> Policy:
        return self._last_good.policy

    def _memories(self, device: str) -> list[Any]:
        return [_moved(network.get_hidden_state(), device) for network in algorithms.networks_of(self.algorithm)]

    def own_state(self) -> dict[str, Any]:
        """The networks' memories, and torch's random streams."""
        device = self._envs.device
        return {
            "iteration": self.iteration,
            "memories": self._memories("cpu"),
            "cpu_random": torch.get_rng_state(),
            "gpu_random": None if device == "cpu" else torch.cuda.get_rng_state(device),
        }

    def restore_own(self, state: dict[str, Any]) -> None:
        device = self._envs.device
        algorithms.set_memories(self.algorithm, [_moved(memory, device) for memory in state["memories"]])
        torch.set_rng_state(state["cpu_random"])
        if device != "cpu" and state["gpu_random"] is not None:
            torch.cuda.set_rng_state(state["gpu_random"], device)

    def load(self, checkpoint: Checkpoint, name: str) -> None:
        """Go on from its networks and its optimiser. `name` starts any message."""
        checkpoint.policy.check_fits(self._envs.env, name)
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
            saved = checkpoint.trainer
            if checkpoint.config is None:
                saved = algorithms.with_wider_critic(self.algorithm, saved)
            algorithms.load_weights(self.algorithm, saved, keep_rate=same_rate)
        except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise ConfigError(f"{name} does not fit this task's networks: {' '.join(str(error).split())}") from None
        self.iteration, self._last_good = checkpoint.iteration, self._copy_weights(checkpoint.iteration)
