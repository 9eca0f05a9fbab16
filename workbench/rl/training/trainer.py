"""rsl_rl's PPO on an env, an iteration at a time."""

import io
from collections import defaultdict
from contextlib import redirect_stdout
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from rsl_rl.algorithms import PPO
from torch import distributed

from workbench.envs.base import Env
from workbench.envs.blow_ups.reports import NanReport
from workbench.rl.adapting import logged_scalars
from workbench.rl.policies.checkpoints import Checkpoint, load_checkpoint
from workbench.rl.policies.policy import Policy
from workbench.rl.rsl_rl import RslRlEnv
from workbench.rl.training.ranks import on_any_rank
from workbench.rl.training.settings import PpoSettings
from workbench.utils.errors import ConfigError, WorkbenchError, lookup


class BlowUpError(WorkbenchError):
    """An iteration was thrown away. The weights are those from before it."""

    def __init__(self, message: str, report: NanReport | None = None) -> None:
        super().__init__(message)
        self.report = report


def _algorithm_cfg(settings: PpoSettings, critic_group: str) -> dict[str, Any]:
    network = {"class_name": "MLPModel", "hidden_dims": list(settings.hidden), "obs_normalization": settings.normalize}
    shared = distributed.is_initialized()
    return {
        "algorithm": {
            "class_name": "PPO",
            "learning_rate": settings.learning_rate,
            "entropy_coef": settings.entropy,
            "num_learning_epochs": settings.epochs,
        },
        "actor": network | {"distribution_cfg": {"class_name": "GaussianDistribution", "init_std": 1.0}},
        "critic": dict(network),
        "obs_groups": {"actor": ["policy"], "critic": [critic_group]},
        "num_steps_per_env": settings.steps_per_env,
        "multi_gpu": {"global_rank": distributed.get_rank(), "world_size": distributed.get_world_size()}
        if shared
        else None,
    }


class Trainer:
    """rsl_rl's own runner is not used: it unpickles checkpoints, and joins ranks over NCCL only."""

    def __init__(self, env: Env, settings: PpoSettings) -> None:
        if not env.action_dim:
            raise ConfigError("The task has no actions, so there is nothing to train.")
        lookup("observation group", "policy", env.internals.observations())
        env.restart_curricula()
        self.env, self.settings, self.iteration = RslRlEnv(env), settings, 0
        torch.manual_seed(env.cfg.seed)
        observations = self.env.get_observations()
        cfg = _algorithm_cfg(settings, "critic" if "critic" in observations else "policy")
        with redirect_stdout(io.StringIO()):  # it prints both networks
            self._ppo = PPO.construct_algorithm(observations, self.env, cfg, env.device)
        self._ppo.train_mode()
        if distributed.is_initialized():
            self._ppo.broadcast_parameters()
        self._last_good = self._checkpoint()
        # The iteration and the env's step at which the last rollout began.
        self._rollout_start = (0, 0)
        with env.internals.scope():
            self._findings = env.blow_up_scan.add_reader()
            env.blow_up_scan.scan_observations()
            env.blow_up_scan.synchronize()
        self._spread_episodes()

    @property
    def progress(self) -> float:
        """In iterations, with the part of the present one that has been collected."""
        iteration, step = self._rollout_start
        return iteration + (self.env.env.common_step_counter - step) / self.settings.steps_per_env

    def _spread_episodes(self) -> None:
        """Episodes start at every age, or all would time out in the same iteration."""
        env = self.env.env
        env.episode_length_buf = torch.randint(env.max_episode_length, (env.num_envs,))
        self._running = torch.zeros(2, env.num_envs, device=env.device)  # each episode's return and steps so far

    def recover(self) -> None:
        """After a `BlowUpError`, start new episodes, so that the next iteration begins from a sound state."""
        self.env.env.blow_up_scan.clear(self._findings)
        self.env.env.reset()
        self.env.env.blow_up_scan.synchronize()
        self._spread_episodes()

    def close(self) -> None:
        if not self.env.env.internals.closed:
            self.env.env.blow_up_scan.remove_reader(self._findings)

    def iterate(self) -> dict[str, float]:
        """Collect, then learn. Returns the statistics of all ranks, by their TensorBoard names.

        After a blow-up it raises instead, and has learnt nothing from the rollout.
        """
        self._ppo.storage.clear()
        self._rollout_start = (self.iteration, self.env.env.common_step_counter)
        with torch.inference_mode():
            totals = self._collect()
        self.env.env.blow_up_scan.synchronize()
        found = self._findings.first_harmful
        if on_any_rank(found is not None, self.env.device):
            raise BlowUpError(str(found or "An env of another rank blew up."), found)
        names = sorted(totals)
        sums = torch.stack([totals[name] for name in names])
        if distributed.is_initialized():
            distributed.all_reduce(sums)
        statistics = {name: total / count for name, (total, count) in zip(names, sums.tolist(), strict=True) if count}
        losses, _ = self._ppo.update()
        if not torch.stack(
            [p.isfinite().all() for net in (self._ppo.actor, self._ppo.critic) for p in net.parameters()]
        ).all():
            self._ppo.load(deepcopy(self._last_good.trainer), None, strict=True)
            raise BlowUpError(
                f"The update of iteration {self.iteration + 1} made a weight NaN or infinite, and was undone."
            )
        self.iteration += 1
        self._last_good = self._checkpoint()
        statistics |= {f"Loss/{name}": float(value) for name, value in losses.items()}
        return statistics | {"Loss/learning_rate": float(self._ppo.learning_rate)}

    def _collect(self) -> dict[str, torch.Tensor]:
        """One rollout into PPO's storage. Returns a sum and a count for each statistic, still on the device.

        It stops short once it hears of a blow-up, which on a GPU is a step or two later.
        """
        observations, rows = self.env.get_observations(), defaultdict(list)
        counts = []
        for _ in range(self.settings.steps_per_env):
            if self._findings.first_harmful:
                return {}
            for value in observations.values():
                value.nan_to_num_(0.0, 0.0, 0.0)  # until the scan is heard of, since torch cannot sample around a NaN
            observations, reward, dones, extras = self.env.step(self._ppo.act(observations))
            self._ppo.process_env_step(observations, reward, dones, extras)
            self._running[0] += reward
            self._running[1] += 1.0
            count = dones.sum()
            episode_return, length = (self._running * dones).sum(dim=1) / count.clamp(min=1)
            self._running *= 1 - dones
            for name, value in {
                "Train/return": episode_return,
                "Train/steps": length,
                **logged_scalars(extras),
            }.items():
                rows[name].append(value.to(reward.device))
            counts.append(count)
        self._ppo.compute_returns(observations)
        # A logged value is a mean over the envs that reset, so each step counts as often as it has resets.
        weights = torch.stack(counts).float()
        totals = {}
        for name, values in rows.items():
            used = weights[-len(values) :]
            # A step without resets repeats an older value, which may be the NaN of a blow-up that is over.
            totals[name] = torch.stack([torch.stack(values).where(used > 0.0, 0.0) @ used, used.sum()])
        return totals

    def _policy(self) -> Policy:
        actor = self._ppo.get_policy()
        layers = [(layer.weight, layer.bias) for layer in actor.mlp if isinstance(layer, torch.nn.Linear)]
        if not self.settings.normalize:
            return Policy(torch.zeros_like(layers[0][0][0]), torch.ones_like(layers[0][0][0]), layers)
        normalizer = actor.obs_normalizer
        return Policy(normalizer.mean, normalizer.std + normalizer.eps, layers)

    def _checkpoint(self) -> Checkpoint:
        return Checkpoint(self._policy(), self.iteration, deepcopy(self._ppo.save()))

    def checkpoint(self) -> Checkpoint:
        """As of the last whole iteration, whatever has happened since."""
        return self._last_good

    def policy(self) -> Policy:
        return self._last_good.policy

    def resume(self, path: Path) -> None:
        checkpoint = load_checkpoint(path)
        checkpoint.policy.check_fits(self.env.env, f"'{path}'")
        if checkpoint.trainer is None:
            raise ConfigError(f"'{path}' holds a policy, but not the critic and the optimiser that resuming needs.")
        try:
            self._ppo.load(checkpoint.trainer, None, strict=True)
        except (KeyError, RuntimeError, TypeError, ValueError) as error:
            raise ConfigError(f"'{path}' does not fit this task's networks: {' '.join(str(error).split())}") from None
        self.iteration = checkpoint.iteration
        self._last_good = self._checkpoint()
        self.env.env.skip_to_step(self.iteration * self.settings.steps_per_env)  # schedules go by the step counter
