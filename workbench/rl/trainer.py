"""rsl_rl's PPO on an env, an iteration at a time."""

import io
from collections import defaultdict
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import torch
from rsl_rl.algorithms import PPO
from torch import distributed

from workbench.envs.base import Env
from workbench.rl.adapting import logged_scalars
from workbench.rl.checkpoints import Checkpoint, load_checkpoint
from workbench.rl.policy import Policy
from workbench.rl.rsl_rl import RslRlEnv
from workbench.rl.settings import PpoSettings
from workbench.runtime.errors import ConfigError, WorkbenchError, lookup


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
        self.env, self.settings, self.iteration = RslRlEnv(env), settings, 0
        torch.manual_seed(env.cfg.seed)
        observations = self.env.get_observations()
        lookup("observation group", "policy", dict(observations))
        cfg = _algorithm_cfg(settings, "critic" if "critic" in observations else "policy")
        with redirect_stdout(io.StringIO()):  # it prints both networks
            self._ppo = PPO.construct_algorithm(observations, self.env, cfg, env.device)
        self._ppo.train_mode()
        if distributed.is_initialized():
            self._ppo.broadcast_parameters()
        # Episodes start at every age, or all would time out in the same iteration.
        env.episode_length_buf = torch.randint(env.max_episode_length, (env.num_envs,))
        self._running = torch.zeros(2, env.num_envs, device=env.device)  # each episode's return and steps so far

    def iterate(self) -> dict[str, float]:
        """Collect, then learn. Returns the statistics of all ranks, by their TensorBoard names."""
        with torch.inference_mode():
            totals = self._collect()
        names = sorted(totals)
        sums = torch.stack([totals[name] for name in names])
        if distributed.is_initialized():
            distributed.all_reduce(sums)
        statistics = {name: total / count for name, (total, count) in zip(names, sums.tolist(), strict=True) if count}
        if statistics.pop("non-finite"):
            raise WorkbenchError(
                f"A reward or an observation was NaN or infinite in iteration {self.iteration + 1}. "
                "wb.NanWatch(env) names the term, and --reset-bad-envs carries on."
            )
        losses, _ = self._ppo.update()
        self.iteration += 1
        statistics |= {f"Loss/{name}": float(value) for name, value in losses.items()}
        return statistics | {"Loss/learning_rate": float(self._ppo.learning_rate)}

    def _collect(self) -> dict[str, torch.Tensor]:
        """One rollout into PPO's storage. Returns a sum and a count for each statistic, still on the device."""
        observations, rows = self.env.get_observations(), defaultdict(list)
        counts, broken = [], torch.zeros((), dtype=torch.bool, device=self.env.device)
        for _ in range(self.settings.steps_per_env):
            observations, reward, dones, extras = self.env.step(self._ppo.act(observations))
            for value in (reward, *observations.values()):
                broken |= ~value.isfinite().all()
                value.nan_to_num_(0.0, 0.0, 0.0)  # so that the rollout ends, and every rank reaches the report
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
        totals = {"non-finite": torch.stack([broken.float(), torch.ones_like(weights[0])])}
        for name, values in rows.items():
            used = weights[-len(values) :]
            totals[name] = torch.stack([torch.stack(values) @ used, used.sum()])
        return totals

    def policy(self) -> Policy:
        actor = self._ppo.get_policy()
        layers = [(layer.weight, layer.bias) for layer in actor.mlp if isinstance(layer, torch.nn.Linear)]
        if not self.settings.normalize:
            return Policy(torch.zeros_like(layers[0][0][0]), torch.ones_like(layers[0][0][0]), layers)
        normalizer = actor.obs_normalizer
        return Policy(normalizer.mean, normalizer.std + normalizer.eps, layers)

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.policy(), self.iteration, self._ppo.save())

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
        self.env.env.skip_to_step(self.iteration * self.settings.steps_per_env)  # schedules go by the step counter
