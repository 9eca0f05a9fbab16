"""Keeping a manager's terms and running them. This is the part that each kind of manager extends."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
import warp as wp

from workbench.managers.base.environment import ManagerEnv
from workbench.runtime import activity
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import EnvMask
from workbench.runtime.capture.program import Stage
from workbench.runtime.modes import Mode
from workbench.terms.spec import Convention
from workbench.terms.term import Term
from workbench.utils.config import FrozenDict, field_names
from workbench.utils.errors import ConfigError, lookup


def check_name(kind: str, name: object) -> None:
    if not isinstance(name, str) or not name or "/" in name:
        raise ConfigError(f"The name of {kind} must be text without a slash, got {name!r}.")


class TermRunner:
    """Makes a manager's terms, keeps their buffers and runs them. `Manager` adds the methods that users call."""

    name: ClassVar[str]
    cfg_type: ClassVar[type]
    convention: ClassVar[Convention] = Convention()
    # Config fields that the manager keeps in device tables of its own.
    table_fields: ClassVar[frozenset[str]] = frozenset()
    # Whether terms of other managers refer to this one's by name.
    has_dependants: ClassVar[bool] = False

    def __init__(self, env: ManagerEnv, cfgs: Mapping[str, Any]) -> None:
        self.env, self.runtime = env, env.scene.runtime
        self.num_envs, self.device, self.buffers = env.num_envs, env.device, env.buffers
        self.terms: dict[str, Term] = {}
        if not isinstance(cfgs, Mapping):
            raise ConfigError(f"The {self.name} terms must be a dict of name to config, got {cfgs!r}.")
        setattr(env, f"{self.name}_manager", self)
        self.terms = {name: self.make_term(name, cfg) for name, cfg in cfgs.items() if cfg is not None}
        self.arrange()

    # What each manager fills in.

    def prepare_term(self, term: Term) -> None:
        """Check the config's own fields, and give the term what the manager keeps for it."""

    def lay_out(self) -> None:
        """Fit the manager's buffers to its terms."""

    def write_tables(self) -> None:
        """Put the `table_fields` on the device."""

    def try_term(self, term: Term) -> None:
        """Run a term once in each of its forms, to find its mistakes early and to trace it."""

    def reset_own_state(self, mask: EnvMask) -> None:
        """Reset the manager's own state."""

    def log_keys(self) -> dict[str, Sequence[str]]:
        """The keys that it writes to the log on the device, by the prefix of the term or manager that owns them."""
        return {term.prefix: getattr(term.instance, "log_keys", ()) for term in self.terms.values()}

    def table_columns(self, term: Term) -> dict[str, Any]:
        """The manager's own columns of the printed table."""
        return {}

    def values_of(self, term: Term, env_idx: int) -> list[float]:
        """The term's current values in one env."""
        raise NotImplementedError

    # The terms.

    @property
    def uses_warp(self) -> bool:
        return self.runtime.modes[self.name].effective is not Mode.STABLE

    def term(self, name: str) -> Term:
        return lookup(f"{self.name} term", name, self.terms)

    def term_cfgs(self) -> dict[str, Any]:
        for term in self.terms.values():
            self.sync_cfg(term)
        return FrozenDict({name: term.cfg for name, term in self.terms.items()})

    def live_array(self, term: Term, key: str) -> wp.array | None:
        """The device array through which a setting reaches the term's Warp form, if there is one."""
        is_live = key in term.live and key not in term.baked | term.read_at_construction
        return term.live[key][0].array if is_live else None

    def encoded(self, term: Term, key: str, value: Any) -> np.ndarray:
        """What the setting's `live_array` holds for `value`."""
        return term.encoded(key, value)

    def sync_cfg(self, term: Term) -> None:
        """Bring the term's config up to date with the schedules that act on it."""
        for schedule in self.env.schedules:
            schedule.sync_cfg(term)

    def is_live(self, term: Term, cfg: Any, changed: set[str]) -> bool:
        """Whether the settings that `changed` can be put in force without a recapture."""
        return all(
            key in self.table_fields or self.live_array(term, key) is not None or term.takes_live(key, cfg)
            for key in changed
        )

    def check_cfg_type(self, name: str, cfg: Any) -> None:
        if not isinstance(cfg, self.cfg_type):
            raise ConfigError(f"The {self.name} term '{name}' must be a {self.cfg_type.__name__}, got {cfg!r}.")

    def check_term_name(self, name: str) -> None:
        check_name(f"each {self.name} term", name)

    def make_term(self, name: str, cfg: Any) -> Term:
        self.check_term_name(name)
        self.check_cfg_type(name, cfg)
        term = Term(self, name, cfg, self.convention)
        with activity.running(term.label):
            self.prepare_term(term)
        return term

    def reconfigure_term(self, term: Term, cfg: Any) -> None:
        term.configure(cfg)
        with activity.running(term.label):
            self.prepare_term(term)

    def replace_term(self, term: Term, cfg: Any, changed: set[str], fresh: list[Term]) -> None:
        """Keep the term and its state, unless its instance may have copied what changed. A new one joins `fresh`."""
        self.runtime.modes.cap(self.name, term.label, None)
        built_from_cfg = "class_type" in field_names(type(cfg)) and not self.is_live(term, cfg, changed)
        if built_from_cfg or changed & {"func", "mode", *term.read_at_construction}:
            self.drop_term(term)
            self.terms = {**self.terms, term.name: self.make_term(term.name, cfg)}
            fresh.append(self.terms[term.name])
        else:
            term.shape = None
            for code in term.codes.values():
                code.forget()
            self.reconfigure_term(term, cfg)
            term.commit()  # or the old value on the device would pass for one that a schedule has just written

    def drop_term(self, term: Term) -> None:
        self.buffers.release(term.prefix)
        self.env.log.forget(term.prefix)
        for part in (term, *term.children):
            self.runtime.modes.cap(self.name, part.label, None)

    def arrange(self) -> None:
        """Fit the buffers, the tables, the log and the mode to the terms, after they have changed."""
        self.lay_out()
        self.buffers.layout += 1
        self.write_tables()
        self.declare_log()
        for term in self.terms.values():
            if term.capture_obstacle:
                self.set_cap(term)

    def set_cap(self, term: Term) -> None:
        """Keep the manager out of graphs while the term cannot be captured. A start-up event is never in one."""
        if getattr(term.cfg, "mode", None) != "startup":
            self.runtime.modes.cap(self.name, term.label, term.capture_obstacle)

    def declare_log(self) -> bool:
        """Make room in the log for the terms' keys, of which a trace may find more. True if they have changed."""
        keys = {source: tuple(own) for source, own in self.log_keys().items()}
        for term in self.terms.values():
            keys[term.prefix] = tuple(dict.fromkeys([*keys.get(term.prefix, ()), *term.logged_keys]))
        if changed := keys != self.env.log.declared(f"{self.name}/"):
            self.env.log.declare(f"{self.name}/", keys)
        return changed

    def trial(self, term: Term) -> None:
        """Try the term and trace its functions, without compiling a kernel for it alone."""
        before, activity.current.trying = activity.current.trying, True
        try:
            self.try_term(term)
            self.reset_term(term, self.env.nowhere)
        finally:
            activity.current.trying = before

    def start_term(self, term: Term) -> None:
        """Bring a term that joined a running env into the current episodes."""
        with self.env.log.muted():
            self.reset_term(term, self.env.everywhere)

    # Running.

    def stage(
        self,
        name: str,
        run: Callable[[], object],
        each: Callable[[Term], object] | None = None,
        terms: Iterable[Term] | None = None,
        **options: Any,
    ) -> list[Stage]:
        """A stage of this manager, or none if it has no terms. `each` runs one of `terms`, by default of all."""
        chosen = self.terms.values() if terms is None else terms
        parts = tuple(Stage(term.name, self.name, partial(each, term), **options) for term in chosen) if each else ()
        return [Stage(name, self.name, run, parts=parts, **options)] if self.terms else []

    @property
    def has_state(self) -> bool:
        """Whether a reset has anything to do."""
        return True

    def reset_stages(self, mask: Buffer) -> list[Stage]:
        if not self.has_state:
            return []
        stateful = [term for term in self.terms.values() if term.resets]
        return self.stage(
            f"{self.name} reset",
            lambda: self.reset_masked(EnvMask(mask)),
            lambda term: self.reset_term(term, EnvMask(mask)),
            stateful,
        )

    def reset_masked(self, mask: EnvMask) -> None:
        self.reset_own_state(mask)
        for term in self.terms.values():
            self.reset_term(term, mask)

    def reset_term(self, term: Term, mask: EnvMask) -> None:
        if entries := term.reset(mask):
            self.env.log.put(term.prefix, entries, term.forms["reset"].runs_warp)
