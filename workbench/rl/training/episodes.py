"""The statistics of the episodes that end during a rollout."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from workbench.rl.adapting import logged_scalars


class Episodes:
    """`add` only keeps a step's tensors, so it launches no kernel. All sums are taken at the rollout's end.

    `running` has the return and the steps so far of each env's present episode.
    """

    def __init__(self, num_envs: int, device: str) -> None:
        self.running = torch.zeros(2, num_envs, device=device)
        self.begin_rollout()

    def begin_rollout(self) -> None:
        self._rewards: list[Tensor] = []
        self._dones: list[Tensor] = []
        self._logged: dict[str, list[Tensor]] = defaultdict(list)

    def add(self, reward: Tensor, dones: Tensor, extras: Mapping[str, Any]) -> None:
        self._rewards.append(reward)
        self._dones.append(dones)
        for name, value in logged_scalars(extras).items():
            self._logged[name].append(value.to(reward.device))

    def end_rollout(self) -> dict[str, Tensor]:
        """A sum and a count for each statistic, still on the device."""
        rewards, dones = torch.stack(self._rewards), torch.stack(self._dones)
        # Whether the episode that a step belongs to has ended by now.
        ended = dones.flip(0).cumsum(0).flip(0) > 0
        gained, resets = torch.stack([rewards, torch.ones_like(rewards)]), dones.sum(dim=1).float()
        sums = (gained * ended).sum(dim=(1, 2)) + (self.running * ended[0]).sum(dim=1)
        self.running = self.running * ~ended[0] + (gained * ~ended).sum(dim=1)
        totals = {name: torch.stack([sums[k], resets.sum()]) for k, name in enumerate(("Train/return", "Train/steps"))}
        for name, values in self._logged.items():
            # A logged value is a mean over the envs that reset, so each step counts as often as it has resets.
            used = resets[-len(values) :]
            # A step without resets repeats an older value, which may be the NaN of a blow-up that is over.
            totals[name] = torch.stack([torch.stack(values).where(used > 0.0, 0.0) @ used, used.sum()])
        return totals
