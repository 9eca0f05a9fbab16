"""The reward manager."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import warp as wp

from workbench.managers.base.columns import ColumnManager
from workbench.runtime.buffers.masks import EnvMask
from workbench.runtime.context import announcing
from workbench.terms.cfg import RewardTermCfg
from workbench.terms.log import record
from workbench.terms.term import Term
from workbench.utils import checks


@wp.kernel
def sum_terms(
    values: wp.array2d[float],
    weights: wp.array2d[float],
    dt: float,
    weighted: wp.array2d[float],
    episode_sums: wp.array2d[float],
    reward: wp.array[float],
) -> None:
    i = wp.tid()
    total = float(0.0)
    for k in range(values.shape[1]):
        # A term that is switched off adds exactly 0, even if its value is not finite.
        rate = wp.where(weights[0, k] == 0.0, 0.0, values[i, k] * weights[0, k])
        weighted[i, k] = rate
        episode_sums[i, k] = episode_sums[i, k] + rate * dt
        total += rate * dt
    reward[i] = total


@wp.kernel
def end_episodes(
    mask: wp.array[wp.bool], seconds: float, episode_sums: wp.array2d[float], log: wp.array[wp.vec2]
) -> None:
    k, i = wp.tid()
    if mask[i]:
        record(log, k, episode_sums[i, k] / seconds)
        episode_sums[i, k] = 0.0


class RewardManager(ColumnManager):
    """The reward is the sum of value x weight x step_dt.

    'Episode_Reward/<term>' logs the mean episode sum of the envs that reset, over max_episode_length_s.
    """

    name = "reward"
    cfg_type = RewardTermCfg
    table_fields = frozenset({"weight"})
    value_type = float

    def prepare_term(self, term: Term) -> None:
        checks.number("weight", term.cfg.weight)

    def lay_out(self) -> None:
        super().lay_out()
        names, buffers = list(self.terms), self.buffers
        self.weights = buffers.columns("reward/weights", 1, names, role="parameter", shared=True)
        self.weighted = buffers.columns("reward/weighted", self.num_envs, names, unit="1/s")
        self.episode_sums = buffers.columns("reward/episode_sums", self.num_envs, names)
        self.reward = buffers.allocate("reward/total", self.num_envs)
        if not names:
            self.reward.assign(0.0)

    def write_tables(self) -> None:
        self.weights.assign([[term.cfg.weight for term in self.terms.values()]])

    def log_keys(self) -> dict[str, Sequence[str]]:
        return {"reward/": [f"Episode_Reward/{name}" for name in self.terms], **super().log_keys()}

    def table_columns(self, term: Term) -> dict[str, Any]:
        return {"weight": float(term.cfg.weight)}

    def values_of(self, term: Term, env_idx: int) -> list[float]:
        return [float(self.weighted.torch[env_idx, self._column[term.name]])]

    def live_array(self, term: Term, key: str) -> wp.array | None:
        return self.weights.array[:, self._column[term.name]] if key == "weight" else super().live_array(term, key)

    def encoded(self, term: Term, key: str, value: Any) -> np.ndarray:
        return np.array([checks.number(key, value)], dtype=np.float32) if key == "weight" else term.encoded(key, value)

    @announcing("rewards were computed by hand")
    def compute(self, dt: float | None = None) -> torch.Tensor:
        """Compute the reward outside a step. It is added to the episode sums."""
        self.run(None if dt is None else checks.number("dt", dt, at_least=0.0))
        return self.reward.torch.clone()

    def run(self, dt: float | None = None) -> None:
        dt = self.env.step_dt if dt is None else dt
        self._compute_terms()
        if self.uses_warp:
            outputs = [self.weighted.array, self.episode_sums.array, self.reward.array]
            wp.launch(sum_terms, self.num_envs, [self.values.array, self.weights.array, dt], outputs)
            return
        weights = self.weights.torch
        self.weighted.torch[:] = torch.where(weights == 0.0, 0.0, self.values.torch * weights)
        self.episode_sums.torch[:] += self.weighted.torch * dt
        self.reward.torch[:] = (self.weighted.torch * dt).sum(dim=1)

    def reset_own_state(self, mask: EnvMask) -> None:
        seconds, log = self.env.max_episode_length_s, self.env.log
        if self.uses_warp:
            wp.launch(
                end_episodes,
                (len(self.terms), self.num_envs),
                [mask.warp, seconds, self.episode_sums.array, log.totals("reward/")],
            )
        elif len(mask.ids):
            means = self.episode_sums.torch[mask.ids].mean(dim=0) / seconds
            log.put("reward/", {f"Episode_Reward/{name}": mean for name, mean in zip(self.terms, means, strict=True)})
            self.episode_sums.torch[mask.ids] = 0.0
