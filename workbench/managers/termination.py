"""The termination manager."""

from collections.abc import Sequence
from typing import Any

import torch
import warp as wp

from workbench.managers.base.columns import ColumnManager
from workbench.runtime.buffers.masks import EnvMask
from workbench.runtime.context import announcing, scoped
from workbench.terms.cfg import TerminationTermCfg
from workbench.terms.term import Term
from workbench.utils import checks

# The cause of the episodes that were ended because of a blow-up, listed beside the terms.
BLOW_UP = "blow-up"


@wp.kernel
def combine_terms(
    values: wp.array2d[wp.bool],
    is_time_out: wp.array2d[wp.bool],
    terminated: wp.array[wp.bool],
    time_outs: wp.array[wp.bool],
    dones: wp.array[wp.bool],
    last_episode: wp.array2d[wp.bool],
    last_episode_counts: wp.array2d[int],
) -> None:
    i = wp.tid()
    failed = bool(False)
    timed_out = bool(False)
    for k in range(values.shape[1]):
        failed = failed or (values[i, k] and not is_time_out[0, k])
        timed_out = timed_out or (values[i, k] and is_time_out[0, k])
    terminated[i] = failed
    time_outs[i] = timed_out
    dones[i] = failed or timed_out
    if failed or timed_out:
        for k in range(values.shape[1]):
            if values[i, k] != last_episode[i, k]:
                wp.atomic_add(last_episode_counts, 0, k, wp.where(values[i, k], 1, -1))
                last_episode[i, k] = values[i, k]


@wp.kernel
def log_shares(last_episode_counts: wp.array2d[int], envs: float, log: wp.array[wp.vec2]) -> None:
    k = wp.tid()
    log[k] = wp.vec2(float(last_episode_counts[0, k]), envs)


class TerminationManager(ColumnManager):
    """'Episode_Termination/<term>' logs the share of all envs whose last episode ended by that term."""

    name = "termination"
    has_dependants = True
    cfg_type = TerminationTermCfg
    table_fields = frozenset({"time_out"})
    value_type = bool

    def prepare_term(self, term: Term) -> None:
        checks.flag("time_out", term.cfg.time_out)

    def lay_out(self) -> None:
        super().lay_out()
        names, buffers = list(self.terms), self.buffers
        self._is_time_out = buffers.columns("termination/is_time_out", 1, names, bool, role="parameter", shared=True)
        self._last = buffers.columns("termination/last_episode", self.num_envs, names, bool)
        self._last_counts = buffers.columns("termination/last_episode_counts", 1, names, int, shared=True)
        self._terminated = buffers.allocate("termination/terminated", self.num_envs, bool)
        self._time_outs = buffers.allocate("termination/time_outs", self.num_envs, bool)
        self._dones = self.env.scene.reset_mask
        for flags in () if names else (self._terminated, self._time_outs, self._dones):
            flags.assign(False)

    def write_tables(self) -> None:
        self._is_time_out.assign([[term.cfg.time_out for term in self.terms.values()]])

    def log_keys(self) -> dict[str, Sequence[str]]:
        return {"termination/": [f"Episode_Termination/{name}" for name in self.terms], **super().log_keys()}

    def table_columns(self, term: Term) -> dict[str, Any]:
        return {"time_out": term.cfg.time_out}

    def values_of(self, term: Term, env_idx: int) -> list[float]:
        return [float(self.get_term(term.name)[env_idx])]

    @property
    def dones(self) -> torch.Tensor:
        """Which envs ended in the last step, for any reason."""
        return self._dones.tensor

    @property
    def terminated(self) -> torch.Tensor:
        """Which envs ended by a term that is no time-out."""
        return self._terminated.tensor

    @property
    def time_outs(self) -> torch.Tensor:
        """Which envs ended by a time-out."""
        return self._time_outs.tensor

    @property
    def dones_wp(self) -> wp.array:
        """`dones` as a Warp array."""
        return self._dones.array

    @property
    def terminated_wp(self) -> wp.array:
        """`terminated` as a Warp array."""
        return self._terminated.array

    @property
    def time_outs_wp(self) -> wp.array:
        """`time_outs` as a Warp array."""
        return self._time_outs.array

    @property
    def term_dones_wp(self) -> wp.array:
        """Each term's flag in the last step, (envs, terms)."""
        return self.values.array

    @scoped
    def last_episode_reasons(self, env_idx: int) -> list[str]:
        """The terms that ended the env's last finished episode; empty if it has had none."""
        checks.integer("env_idx", env_idx, at_most=self.num_envs - 1)
        flags = [*self._last.torch[env_idx].tolist(), self.buffers["env/last_blown_up"].torch[env_idx]]
        return [name for name, ended in zip([*self.terms, BLOW_UP], flags, strict=True) if ended]

    @announcing("terminations were computed by hand")
    def compute(self) -> torch.Tensor:
        """Compute the flags outside a step, and return which envs are done."""
        self.run()
        return self.dones.clone()

    def run(self) -> None:
        self._compute_terms()
        if self.uses_warp:
            outputs = (self._terminated, self._time_outs, self._dones, self._last, self._last_counts)
            wp.launch(
                combine_terms, self.num_envs, [self.values.array, self._is_time_out.array], [b.array for b in outputs]
            )
            return
        values, is_time_out = self.values.torch, self._is_time_out.torch
        self.terminated[:] = (values & ~is_time_out).any(dim=1)
        self.time_outs[:] = (values & is_time_out).any(dim=1)
        self.dones[:] = self.terminated | self.time_outs
        self._last.torch[:] = torch.where(self.dones[:, None], values, self._last.torch)
        self._last_counts.torch[0] = self._last.torch.sum(dim=0)

    def reset_own_state(self, mask: EnvMask) -> None:
        log = self.env.log
        if self.uses_warp:
            wp.launch(
                log_shares,
                len(self.terms),
                [self._last_counts.array, float(self.num_envs), log.totals("termination/")],
            )
        else:
            shares = self._last.torch.float().mean(dim=0)
            log.put(
                "termination/", {f"Episode_Termination/{name}": s for name, s in zip(self.terms, shares, strict=True)}
            )
