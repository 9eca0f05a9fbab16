"""The observation manager."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch
import warp as wp

from workbench.compiler.refusal import Refusal
from workbench.managers.base.environment import ManagerEnv
from workbench.managers.base.manager import Manager
from workbench.managers.base.running import check_name
from workbench.managers.observation.group import Group
from workbench.runtime import activity
from workbench.runtime.buffers import snapshots
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import EnvMask
from workbench.runtime.context import scoped
from workbench.terms import shapes
from workbench.terms.cfg import ModifierCfg, ObservationGroupCfg, ObservationTermCfg
from workbench.terms.spec import Convention
from workbench.terms.term import Term
from workbench.utils.config import frozen, same, to_plain
from workbench.utils.errors import ConfigError, lookup

_MODIFIER = Convention(marker="data", passes_env=False, extra_in_warp=0)


class ObservationManager(Manager):
    """Computes the groups of observations. Its terms are named 'group/term'."""

    name = "observation"
    cfg_type = ObservationTermCfg
    table_fields = frozenset({"noise", "clip", "scale"})

    def __init__(self, env: ManagerEnv, cfgs: Mapping[str, Any]) -> None:
        if not isinstance(cfgs, Mapping):
            raise ConfigError(f"The observations must be a dict of name to ObservationGroupCfg, got {cfgs!r}.")
        self._group_cfgs = {name: frozen(cfg) for name, cfg in cfgs.items() if cfg is not None}
        for name, cfg in self._group_cfgs.items():
            check_name("an observation group", name)
            if not isinstance(cfg, ObservationGroupCfg) or not isinstance(cfg.terms, Mapping):
                raise ConfigError(
                    f"The observation group '{name}' must be an ObservationGroupCfg with a dict of terms, got {cfg!r}."
                )
        self.groups: dict[str, Group] = {}
        super().__init__(
            env,
            {f"{name}/{short}": term for name, cfg in self._group_cfgs.items() for short, term in cfg.terms.items()},
        )

    def check_term_name(self, name: str) -> None:
        group, slash, short = str(name).partition("/")
        if not slash:
            raise ConfigError(f"An observation term is named 'group/term', got {name!r}.")
        lookup("observation group", group, self._group_cfgs)
        check_name("an observation term", short)

    def is_live(self, term: Term, cfg: Any, changed: set[str]) -> bool:
        return super().is_live(term, cfg, changed) and (cfg.noise is None) == (term.cfg.noise is None)

    def lay_out(self) -> None:
        before, self.groups = self.groups, {}
        for name, cfg in self._group_cfgs.items():
            terms = {full.partition("/")[2]: term for full, term in self.terms.items() if full.startswith(f"{name}/")}
            if not terms:
                raise ConfigError(f"The observation group '{name}' needs at least one term.")
            for term in terms.values():
                self._fit_modifiers(term)
            group = self.groups[name] = Group(self, name, cfg, terms, before.get(name))
            group.write_settings(group.settings())  # a term of the next group may compute this one

    def _fit_modifiers(self, term: Term) -> None:
        cfgs, shape = term.cfg.modifiers or [], (self.num_envs, *shapes.shape_of(term))
        if not isinstance(cfgs, list | tuple) or not all(isinstance(cfg, ModifierCfg) for cfg in cfgs):
            raise ConfigError(f"The modifiers of {term.label} must be a list of ModifierCfg, got {cfgs!r}.")
        if same(cfgs, [child.cfg for child in term.children]) and all(child.shape == shape for child in term.children):
            return
        for child in term.children:
            self.drop_term(child)
        term.children = [
            Term(self, f"{term.name}/modifier {n}", cfg, _MODIFIER, (shape, self.device)) for n, cfg in enumerate(cfgs)
        ]
        for child in term.children:
            child.shape = shape

    def write_tables(self) -> None:
        checked = [(group, group.settings()) for group in self.groups.values()]
        for group, settings in checked:
            group.write_settings(settings)

    def _place(self, term: Term) -> tuple[Group, str]:
        group, _, short = term.name.partition("/")
        return self.groups[group], short

    def try_term(self, term: Term) -> None:
        group, short = self._place(term)
        term.main.try_each(lambda use_warp: group.compute_term(short, use_warp))

    def table_columns(self, term: Term) -> dict[str, Any]:
        group, short = self._place(term)
        return {"shape": group.spans[short].out_shape}

    def values_of(self, term: Term, env_idx: int) -> list[float]:
        group, short = self._place(term)
        return group.output.torch[env_idx].cpu().numpy()[group.slots_of(short)].tolist()

    @property
    def active_terms(self) -> dict[str, list[str]]:
        """Group to the names of its terms."""
        return {name: list(group.terms) for name, group in self.groups.items()}

    @property
    def group_obs_term_dim(self) -> dict[str, list[tuple[int, ...]]]:
        """For each group, one env's shape of each term."""
        return {name: [span.out_shape for span in group.spans.values()] for name, group in self.groups.items()}

    @property
    def group_obs_dim(self) -> dict[str, Any]:
        """One env's shape for each group, or the terms' shapes for a group that is not concatenated."""
        terms = self.group_obs_term_dim
        return {
            name: group.shape if group.cfg.concatenate_terms else terms[name] for name, group in self.groups.items()
        }

    def io_descriptors(self) -> dict[str, Any]:
        return {
            name: {
                "shape": to_plain(self.group_obs_dim[name]),
                "terms": [self._io_descriptor(group, short) for short in group.terms],
            }
            for name, group in self.groups.items()
        }

    def _io_descriptor(self, group: Group, short: str) -> dict[str, Any]:
        term, span = group.terms[short], group.spans[short]
        self.sync_cfg(term)
        described = {"name": short, "function": term.func, "params": term.cfg.params, "shape": span.out_shape}
        described |= {"units": shapes.descriptor(term).units, "element_names": shapes.element_names(term)}
        described |= {field: getattr(term.cfg, field) for field in ("modifiers", "clip", "scale")}
        described |= {"delay": span.lags, "history_length": span.history, "flat_indices": group.slots_of(short)}
        asset = term.entity("asset_cfg")
        if asset is not None and (baseline := shapes.descriptor(term).relative_to):
            described["offset"] = getattr(self.env.scene[asset.name].data, baseline).torch[0, asset.joint_ids]
        return to_plain(described)

    @scoped
    def compute(self, update_history: bool = False) -> dict[str, Any]:
        """Every group's observations. Unless `update_history`, this is only a look and changes nothing."""
        return {name: self.compute_group(name, update_history) for name in self.groups}

    @scoped
    def compute_group(self, group_name: str, update_history: bool = False) -> Any:
        """`compute` for one group."""
        group = lookup("observation group", group_name, self.groups)
        if not update_history:
            return group.shaped(group.peek())
        group.compute()
        self.runtime.announce("observations were computed by hand")
        return group.shaped(group.output.torch.clone())

    def collect(self, final: bool = False) -> dict[str, Any]:
        """A copy of the last observations, or of the final ones."""
        return {name: g.shaped((g.final if final else g.output).tensor.clone()) for name, g in self.groups.items()}

    def run(self) -> None:
        for group in self.groups.values():
            group.compute()

    def compute_term(self, term: Term) -> None:
        group, short = self._place(term)
        group.compute_term(short)

    def run_for(self, mask: EnvMask) -> None:
        """Compute for some envs, and for any that have no observation yet. The others stay as they were."""
        self.buffers.refresh()
        for name, group in self.groups.items():
            prefixes, chosen = (f"observation/{name}.", f"observation/{name}/"), mask.torch | group.is_empty()
            before = {
                b.name: b.tensor.clone()
                for prefix in prefixes
                for b in snapshots.select(self.buffers, ["state"], prefix)
            }
            group.compute()
            self.buffers.refresh()
            for buffer in filter(None, map(self.buffers.entries.get, before)):
                old = before[buffer.name]
                if old.shape == buffer.shape and old.shape[:1] == (self.num_envs,) and 0 not in buffer.tensor.stride():
                    with torch.inference_mode():
                        buffer.tensor.copy_(torch.where(chosen.view(-1, *[1] * (old.ndim - 1)), buffer.tensor, old))

    def run_final(self) -> None:
        """Compute the observations before the reset, then put back all the state that this moved on."""
        if self.uses_warp and not any(term.capture_obstacle for term in self.terms.values()) and self._has_kernels():
            self.buffers.refresh()
            # A group without noise, delay or history is computed anew in each step, so it needs no copy.
            needless = {b.name for group in self.groups.values() if not group.has_state for b in group.own_state}
            kept = [
                (buffer.array, self._spare(buffer))
                for buffer in snapshots.select(self.buffers, ["state"], "observation/")
                if buffer.name not in needless
            ]
            for array, spare in kept:
                wp.copy(spare, array)
            self._run_into_final()
            for array, spare in kept:
                wp.copy(array, spare)
        else:
            with self.env.sandbox("observation/"):
                self._run_into_final()
            for group in (group for group in self.groups.values() if not group.has_state):
                wp.copy(group.output.array, group.final.array)  # as above, so that the modes can be compared here

    def _has_kernels(self) -> bool:
        """Prepare the terms' kernels, and say whether all have one.

        Preparing may give a term's attribute another tensor, so it has to come before the state is copied.
        """
        codes = [code for term in self.terms.values() for code in term.every_code if not code.source.masked]
        return activity.current.capturing or not any([isinstance(code.prepare(), Refusal) for code in codes])

    def _spare(self, buffer: Buffer) -> wp.array:
        name = f"{buffer.name}.spare"
        if name in self.buffers.entries and self.buffers[name].array.shape != buffer.array.shape:
            activity.forbid_in_capture(f"'{buffer.name}' changed its shape")
            del self.buffers.entries[name]
        return self.buffers.allocate(name, buffer.array.shape, buffer.array.dtype, role="scratch").array

    def _run_into_final(self) -> None:
        for group in self.groups.values():
            group.compute()
            wp.copy(group.final.array, group.output.array)

    @property
    def has_state(self) -> bool:
        return any(group.has_state for group in self.groups.values()) or any(
            term.resets for term in self.terms.values()
        )

    def reset_own_state(self, mask: EnvMask) -> None:
        for group in self.groups.values():
            group.reset(mask)
