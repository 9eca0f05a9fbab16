"""Each run's own rewards and episode statistics, in a simulation that several runs share."""

from collections.abc import Sequence
from typing import Any

import torch
import warp as wp
from torch import Tensor

from workbench.envs.base import Env
from workbench.envs.blow_ups.scan import checked_limits
from workbench.envs.manager_based import ManagerBasedEnv
from workbench.rl.evaluation.measuring import command_metrics
from workbench.runtime.capture.program import Stage
from workbench.utils.config import same

# For each run, by the name that a term has in its config: its name in the shared env, and its weight.
# The weight is None where all runs have the env's own, which a curriculum may change.
Sources = list[dict[str, tuple[str, float | None]]]


def shared_cfg(cfgs: Sequence[Any]) -> tuple[Any, Sources]:
    """One config with a term for each set of parameters. Where weights differ, the env's own are 0."""
    cfg, sources = cfgs[0].replace(), [dict[str, tuple[str, float | None]]() for _ in cfgs]
    cfg.scene.num_envs *= len(cfgs)
    for name in getattr(cfg, "reward_weights", ()):
        varies = len({own.reward_weights[name] for own in cfgs}) > 1
        if varies:
            cfg.reward_weights[name] = 0.0
        for own, source in zip(cfgs, sources, strict=True):
            source[name] = name, own.reward_weights[name] if varies else None
    for name in [name for name, term in getattr(cfg, "rewards", {}).items() if term is not None]:
        terms = [own.rewards[name] for own in cfgs]
        varies = not all(same(term, terms[0]) for term in terms)
        for term, source in zip(terms, sources, strict=True):
            first = next(index for index, other in enumerate(terms) if same(other.params, term.params))
            shared = f"{name} of run {first}" if first else name
            cfg.rewards[shared] = term.replace(weight=0.0 if varies else term.weight)
            source[name] = shared, term.weight if varies else None
    return cfg, sources


class SharedRewards:
    """Run k has the k-th block of envs. A step costs the same few operations however many runs there are.

    The env's own log is a mean over all blocks, under the env's weights. So the curves that a run alone takes from that
    log are worked out here, with the same definitions.
    """

    def __init__(self, env: Env, sources: Sources) -> None:
        self._env, self._sources, self._limit = env, sources, checked_limits(env.blow_up_limits)["reward"]
        self._terms, self._causes = (
            env.buffers[f"{kind}/values"].labels[0] or () for kind in ("reward", "termination")
        )
        # NaN stands for the env's own weight.
        weights = torch.zeros(len(sources), 1, len(self._terms), device=env.device)
        for run, source in enumerate(sources):
            for shared, weight in source.values():
                weights[run, 0, self._terms.index(shared)] = torch.nan if weight is None else weight
        self._weights, self._metrics = weights, self._keep_metrics()
        # Of each env's episode so far: its steps, and then each term's sum.
        self.running = torch.zeros(env.num_envs, 1 + len(self._terms), device=env.device)
        self.begin_rollout()

    def _keep_metrics(self) -> dict[str, Tensor]:
        """Copies of the commands' metrics from before the step's resets."""
        env = self._env
        terms = env.command_manager.terms if isinstance(env, ManagerBasedEnv) else {}
        kept = {name: values.clone() for name, values in command_metrics(env).items()}
        pairs = [(wp.from_torch(kept[name]), wp.from_torch(values)) for name, values in command_metrics(env).items()]

        def copy_present_ones() -> None:
            for name, values in command_metrics(env).items():
                kept[name].copy_(values)

        if all(term.is_library for term in terms.values()):
            stage = Stage("keep metrics", "scene", lambda: [wp.copy(*pair) for pair in pairs])
        else:  # a user's command may put another tensor into `metrics` in each step
            stage = Stage("keep metrics", "scene", copy_present_ones, capturable=False)
        env.internals.add_hook("post_step", lambda: [stage] * bool(kept))
        return kept

    def begin_rollout(self) -> None:
        self._ended: list[Tensor] = []
        self._bad = torch.zeros(self._env.num_envs, dtype=torch.bool, device=self._env.device)
        self._bad_terms = torch.zeros_like(self._weights, dtype=torch.bool)

    def after_step(self, dones: Tensor) -> Tensor:
        """Each env's reward under its own run's weights. It is 0 in an env that has blown up."""
        env, buffers, runs = self._env, self._env.buffers, len(self._sources)
        weights = torch.where(self._weights.isnan(), buffers["reward/weights"].tensor, self._weights)
        values = buffers["reward/values"].tensor.unflatten(0, (runs, -1))
        rates = torch.where(weights == 0.0, 0.0, values * weights)
        wild = ~(rates.abs() <= self._limit)
        bad = wild.any(dim=2).flatten() | env.blow_up_scan.blown_up.tensor
        gains = rates.flatten(0, 1).masked_fill(bad[:, None], 0.0) * env.step_dt
        self._bad, self._bad_terms = self._bad | bad, self._bad_terms | wild.any(dim=1, keepdim=True)
        self._count_episodes(gains, dones)
        return gains.sum(dim=1)

    def _count_episodes(self, gains: Tensor, dones: Tensor) -> None:
        """Keep a row for each run: how many episodes have ended in this step, and then each statistic's sum."""
        blocks = (len(self._sources), -1)
        self.running[:, 0] += 1.0
        self.running[:, 1:] += gains
        columns = [torch.ones_like(self.running[:, :1]), self.running, *(m[:, None] for m in self._metrics.values())]
        sums = torch.cat(columns, dim=1).where(dones[:, None], 0.0).unflatten(0, blocks).sum(dim=1)
        # A termination's curve is the share of all the run's envs whose last episode ended by it.
        shares = self._env.buffers["termination/last_episode"].tensor.unflatten(0, blocks).float().mean(dim=1)
        self._ended.append(torch.cat([sums, shares * sums[:, :1]], dim=1))
        self.running = self.running.masked_fill(dones[:, None], 0.0)

    def blow_ups(self) -> list[str | None]:
        """For each run, what has blown up in this rollout, if anything has."""
        bad, terms = self._bad.view(len(self._sources), -1).cpu(), self._bad_terms[:, 0].cpu()
        found: list[str | None] = []
        for source, envs, wild in zip(self._sources, bad, terms, strict=True):
            names = [name for name, (shared, _) in source.items() if wild[self._terms.index(shared)]]
            what = f"The reward term '{names[0]}'" if names else "An action, a speed or an observation"
            where = f"in env {int(envs.int().argmax())}"
            found.append(f"{what} was not finite, or past cfg.blow_up_limits, {where}." if envs.any() else None)
        return found

    def statistics(self) -> list[dict[str, float]]:
        """For each run, those of the episodes that have ended in this rollout."""
        found, count, seconds = [], len(self._terms), self._env.max_episode_length_s
        for source, (episodes, *sums) in zip(self._sources, torch.stack(self._ended).sum(dim=0).tolist(), strict=True):
            steps, *means = (total / (episodes or 1.0) for total in sums)
            own = {"Train/return": sum(means[:count]), "Train/steps": steps}
            own |= {
                f"Episode_Reward/{name}": means[self._terms.index(at)] / seconds for name, (at, _) in source.items()
            }
            others = [f"Metrics/{name}" for name in self._metrics]
            others += [f"Episode_Termination/{cause}" for cause in self._causes]
            found.append(own | dict(zip(others, means[count:], strict=True)) if episodes else {})
        return found
