"""The methods that users call on every manager."""

from collections.abc import Sequence
from typing import Any

from workbench.managers.base import editing
from workbench.managers.base.describing import table_of
from workbench.managers.base.running import TermRunner
from workbench.runtime import activity
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import EnvMask
from workbench.runtime.context import scoped
from workbench.utils import checks, names
from workbench.utils.config import thawed


class Manager(TermRunner):
    """A named set of terms that runs in one mode."""

    @property
    def active_terms(self) -> Any:
        """The terms' names. Observations and events give them by group and by mode."""
        return list(self.terms)

    def find_terms(self, name_keys: str | Sequence[str]) -> list[str]:
        """The names of the terms that match a pattern, or any of several."""
        known = list(self.terms)
        return [known[index] for index in names.find(name_keys, known, f"{self.name} term")]

    @scoped
    def get_active_iterable_terms(self, env_idx: int) -> list[tuple[str, list[float]]]:
        """Each term's name and current values in one env."""
        checks.integer("env_idx", env_idx, at_most=self.num_envs - 1)
        return [(name, self.values_of(term, env_idx)) for name, term in self.terms.items()]

    def _mask_of(self, env_ids: Any, env_mask: Any) -> EnvMask:
        return EnvMask(Buffer("mask", self.env.resolve_env_mask(env_ids=env_ids, env_mask=env_mask)))

    @scoped
    def reset(self, env_ids: Any = None, env_mask: Any = None) -> dict[str, Any]:
        """Reset this manager alone for some envs, all by default, and return its log. Under capture, use a mask."""
        self.reset_masked(self._mask_of(env_ids, env_mask))
        self.runtime.announce(f"the {self.name} manager was reset")
        log = self.env.log
        log.finish()
        if activity.current.capturing:
            return {}
        own = [*log.keys_of(f"{self.name}/"), *log.extras.get("log", ())]
        return {key: value for key, value in log.collect()["log"].items() if key in own}

    @scoped
    def get_term_cfg(self, term_name: str) -> Any:
        """A copy of the config in force. Edit it and pass it to `set_term_cfg`."""
        term = self.term(term_name)
        self.sync_cfg(term)
        return thawed(term.cfg)

    @scoped
    def set_term_cfg(self, term_name: str, cfg: Any) -> None:
        """Put `cfg` in force from the next step on. That suspends any schedule for a value that it changes."""
        editing.update(self, term_name, cfg)

    @scoped
    def set_term_value(self, term_name: str, key: str, value: Any) -> None:
        """`set_term_cfg` for one setting, such as 'weight' or 'params.std'."""
        editing.set_value(self, term_name, key, value)

    @scoped
    def add_term(self, term_name: str, cfg: Any) -> None:
        """Add a term to the running env. It is tried first, and if it fails nothing changes."""
        editing.add(self, term_name, cfg)

    @scoped
    def set_term(self, term_name: str, cfg: Any) -> None:
        """Add a term, or replace the one of that name with a new one. If that fails, the old one stays as it was."""
        self.check_term_name(term_name)
        (editing.replace if term_name in self.terms else editing.add)(self, term_name, cfg)

    @scoped
    def remove_term(self, term_name: str) -> None:
        """Take a term out of the running env, unless another depends on it."""
        editing.remove(self, term_name)

    def __repr__(self) -> str:
        return repr(table_of(self))

    def _repr_html_(self) -> str:
        return table_of(self)._repr_html_()
