"""What all managers share: their terms, live edits, resets and a printed table."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import warp as wp

from workbench.managers.term import Convention, Term
from workbench.runtime import checks, guard, names, state
from workbench.runtime.buffers import Buffer
from workbench.runtime.config import FrozenDict, field_names, thawed
from workbench.runtime.context import scoped
from workbench.runtime.errors import ConfigError, lookup
from workbench.runtime.masks import EnvMask
from workbench.runtime.modes import Mode
from workbench.runtime.program import Stage
from workbench.runtime.report import Table

if TYPE_CHECKING:
    from workbench.envs.manager_based import ManagerBasedEnv


def check_name(kind: str, name: object) -> None:
    if not isinstance(name, str) or not name or "/" in name:
        raise ConfigError(f"The name of {kind} must be text without a slash, got {name!r}.")


class Manager:
    """A named set of terms that runs in one mode."""

    name: ClassVar[str]
    cfg_type: ClassVar[type]
    convention: ClassVar[Convention] = Convention()
    # Config fields that the manager keeps in device tables of its own.
    table_fields: ClassVar[frozenset[str]] = frozenset()
    # Whether terms of other managers refer to this one's by name.
    has_dependants: ClassVar[bool] = False

    def __init__(self, env: ManagerBasedEnv, cfgs: Mapping[str, Any]) -> None:
        self.env, self._runtime = env, env._runtime
        self.num_envs, self.device, self._buffers = env.num_envs, env.device, env.buffers
        self.terms: dict[str, Term] = {}
        if not isinstance(cfgs, Mapping):
            raise ConfigError(f"The {self.name} terms must be a dict of name to config, got {cfgs!r}.")
        setattr(env, f"{self.name}_manager", self)
        self.terms = {name: self._make_term(name, cfg) for name, cfg in cfgs.items() if cfg is not None}
        self._arrange()

    # What each manager fills in.

    def _prepare(self, term: Term) -> None:
        """Check the config's own fields, and give the term what the manager keeps for it."""

    def _layout(self) -> None:
        """Fit the manager's buffers to its terms."""

    def _write_tables(self) -> None:
        """Put the `table_fields` on the device."""

    def _try(self, term: Term) -> None:
        """Run a term once in each of its forms, to find its mistakes early."""

    def _reset(self, mask: EnvMask) -> None:
        """Reset the manager's own state."""

    def _log_keys(self) -> dict[str, Sequence[str]]:
        return {term.prefix: getattr(term.instance, "log_keys", ()) for term in self.terms.values()}

    def _describe(self, term: Term) -> dict[str, Any]:
        """The manager's own columns of the printed table."""
        return {}

    def _values_of(self, term: Term, env_idx: int) -> list[float]:
        raise NotImplementedError

    # Reading.

    @property
    def active_terms(self) -> Any:
        """The terms' names. Observations and events give them by group and by mode."""
        return list(self.terms)

    @property
    def uses_warp(self) -> bool:
        return self._runtime.modes[self.name].effective is not Mode.STABLE

    def term(self, name: str) -> Term:
        return lookup(f"{self.name} term", name, self.terms)

    def find_terms(self, name_keys: str | Sequence[str]) -> list[str]:
        """The names of the terms that match a pattern, or any of several."""
        known = list(self.terms)
        return [known[index] for index in names.find(name_keys, known, f"{self.name} term")]

    @scoped
    def get_term_cfg(self, term_name: str) -> Any:
        """A copy of the config in force. Edit it and pass it to `set_term_cfg`."""
        term = self.term(term_name)
        self.pull(term)
        return thawed(term.cfg)

    def term_cfgs(self) -> dict[str, Any]:
        for term in self.terms.values():
            self.pull(term)
        return FrozenDict({name: term.cfg for name, term in self.terms.items()})

    @scoped
    def get_active_iterable_terms(self, env_idx: int) -> list[tuple[str, list[float]]]:
        """Each term's name and current values in one env."""
        checks.integer("env_idx", env_idx, at_most=self.num_envs - 1)
        return [(name, self._values_of(term, env_idx)) for name, term in self.terms.items()]

    def __repr__(self) -> str:
        return repr(self._table())

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()

    @scoped
    def _table(self) -> Table:
        self.term_cfgs()
        rows = [
            {
                "name": name,
                "function": getattr(term.func, "__name__", repr(term.func)),
                **self._describe(term),
                "forms": _forms(term),
            }
            for name, term in self.terms.items()
        ]
        mode = self._runtime.modes[self.name]
        title = f"{type(self).__name__}: {len(rows)} terms, {mode.effective}" + (
            f" ({mode.reason})" if mode.reason else ""
        )
        return Table(title, rows[0] if rows else ("name", "function", "forms"), rows)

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
            lambda term: self._reset_term(term, EnvMask(mask)),
            stateful,
        )

    def reset_masked(self, mask: EnvMask) -> None:
        self._reset(mask)
        for term in self.terms.values():
            self._reset_term(term, mask)

    def _reset_term(self, term: Term, mask: EnvMask) -> None:
        if entries := term.reset(mask):
            self.env.log.put(term.prefix, entries, term.forms["reset"].runs_warp)

    @scoped
    def reset(self, env_ids: Any = None, env_mask: Any = None) -> dict[str, Any]:
        """Reset this manager alone for some envs, all by default, and return its log. Under capture, use a mask."""
        self.reset_masked(EnvMask(Buffer("mask", self.env.resolve_env_mask(env_ids=env_ids, env_mask=env_mask))))
        self._runtime.note(f"the {self.name} manager was reset")
        log = self.env.log
        log.finish()
        if guard.activity.capturing:
            return {}
        own = [*log.keys_of(f"{self.name}/"), *log.extras.get("log", ())]
        return {key: value for key, value in log.collect()["log"].items() if key in own}

    def try_term(self, term: Term) -> None:
        self._try(term)

    # Editing.

    @scoped
    def set_term_cfg(self, term_name: str, cfg: Any) -> None:
        """Put `cfg` in force from the next step on. That suspends any schedule for a value that it changes."""
        if changed := self.edit(term_name, cfg):
            term = self.terms[term_name]
            settings = ", ".join(_setting(term, key) for key in sorted(changed))
            self._announce(term, changed, f"{term.label}: {settings}")

    @scoped
    def add_term(self, term_name: str, cfg: Any) -> None:
        """Add a term to the running env. It is tried first, and if it fails nothing changes."""
        with self._restructuring(f"{self.name} term '{term_name}' was added", term_name) as fresh:
            if term_name in self.terms:
                raise ConfigError(f"There is a {self.name} term '{term_name}' already. set_term adds or replaces one.")
            fresh.append(self._make_term(term_name, cfg))
            self.terms = {**self.terms, term_name: fresh[0]}
        self._announce(fresh[0], {"func"}, self._runtime.cause)

    @scoped
    def set_term(self, term_name: str, cfg: Any) -> None:
        """Add a term, or replace the one of that name with a new one. If that fails, the old one stays as it was."""
        self._check_name(term_name)
        if term_name not in self.terms:
            return self.add_term(term_name, cfg)
        self._check_type(term_name, cfg)
        with self._restructuring(f"{self.name} term '{term_name}' was replaced", term_name) as fresh:
            # The function may be the same object and yet have been given another kernel, so it always counts as new.
            changed = self.terms[term_name].changes(cfg) | {"func"}
            self._replace(self.terms[term_name], cfg, changed, fresh)
        self._announce(fresh[0], changed, self._runtime.cause)

    @scoped
    def remove_term(self, term_name: str) -> None:
        """Take a term out of the running env, unless another depends on it."""
        with self._restructuring(f"{self.name} term '{term_name}' was removed", term_name):
            self._drop(self.term(term_name))
            self.terms = {name: term for name, term in self.terms.items() if name != term_name}
        self.env.author(self.name, term_name, None)
        self._runtime.note(self._runtime.cause, "task", self.name, f"{self.name}/{term_name}/")

    def _announce(self, term: Term, changed: set[str], text: str) -> None:
        """Tell the schedules and the followers of an edit that has succeeded."""
        for schedule in self.env.schedules:
            schedule.notice_edit(term, changed)
        authored = self.env.authored.get(self.name, {}).get(term.name)
        whole = authored is None or "func" in changed
        self.env.author(self.name, term.name, term.cfg if whole else term.copied_onto(authored, changed))
        self._runtime.note(text, "task", self.name, term.prefix + " ".join(sorted(changed)))

    def edit(self, name: str, cfg: Any) -> set[str]:
        """Apply `cfg` and return the keys that changed. If it is invalid, nothing changes."""
        term = self.term(name)
        self._check_type(name, cfg)
        self.pull(term)
        changed = term.changes(cfg)
        if changed and self._is_live(term, cfg, changed):
            self.term_cfgs()
            arrays = [buffer for buffer, _ in term.live.values()]
            with self.env.transaction():
                self._reconfigure(term, cfg)
                self._write_tables()
                term.commit()
                for schedule in self.env.schedules:
                    schedule.after_edit(term)
            if arrays != [buffer for buffer, _ in term.live.values()]:
                self._runtime.invalidate(f"a parameter of {term.label} changed its size")
        elif changed:
            with self._restructuring(f"{term.label} was edited", name) as fresh:
                self._replace(term, cfg, changed, fresh)
        return changed

    def remake(self, term: Term) -> None:
        """Make a class term's instance anew."""
        with self._restructuring(f"{term.label} was made anew", term.name) as fresh:
            self._replace(term, term.cfg, {"func"}, fresh)

    def load_cfgs(self, cfgs: Mapping[str, Any]) -> list[Term]:
        """Make the terms those of `cfgs`, without checks, and return those that changed. For restoring."""
        fresh: list[Term] = []
        for name, term in self.terms.items():
            if name not in cfgs:
                self._drop(term)
        for name, cfg in cfgs.items():
            if name not in self.terms:
                self.terms = {**self.terms, name: self._make_term(name, cfg)}
            elif changed := self.terms[name].changes(cfg):
                self._replace(self.terms[name], cfg, changed, fresh)
        self.terms = {name: self.terms[name] for name in cfgs}
        self._arrange()
        return fresh

    def differs_only_live(self, cfgs: Mapping[str, Any]) -> bool:
        """Whether going to `cfgs` needs no recapture."""
        if list(cfgs) != list(self.term_cfgs()):
            return False
        return all(self._is_live(term, cfgs[name], term.changes(cfgs[name])) for name, term in self.terms.items())

    def live_array(self, term: Term, key: str) -> wp.array | None:
        """The device array through which a setting reaches the term's Warp form, if there is one."""
        is_live = key in term.live and key not in term.baked | term.read_at_construction
        return term.live[key][0].array if is_live else None

    def encoded(self, term: Term, key: str, value: Any) -> np.ndarray:
        return term.encoded(key, value)

    def pull(self, term: Term) -> None:
        """Bring the term's config up to date with the schedules that act on it."""
        for schedule in self.env.schedules:
            schedule.pull(term)

    def _is_live(self, term: Term, cfg: Any, changed: set[str]) -> bool:
        return all(key in self.table_fields or self.live_array(term, key) is not None for key in changed)

    def _check_type(self, name: str, cfg: Any) -> None:
        if not isinstance(cfg, self.cfg_type):
            raise ConfigError(f"The {self.name} term '{name}' must be a {self.cfg_type.__name__}, got {cfg!r}.")

    def _check_name(self, name: str) -> None:
        check_name(f"a {self.name} term", name)

    def _make_term(self, name: str, cfg: Any) -> Term:
        self._check_name(name)
        self._check_type(name, cfg)
        term = Term(self, name, cfg)
        with guard.running(term.label):
            self._prepare(term)
        return term

    def _reconfigure(self, term: Term, cfg: Any) -> None:
        term.configure(cfg)
        with guard.running(term.label):
            self._prepare(term)

    def _replace(self, term: Term, cfg: Any, changed: set[str], fresh: list[Term]) -> None:
        """Keep the term, and so its state, unless its instance may have copied what changed."""
        self._runtime.modes.cap(self.name, term.label, None)
        built_from_cfg = "class_type" in field_names(type(cfg)) and not self._is_live(term, cfg, changed)
        if built_from_cfg or changed & {"func", "mode", *term.read_at_construction}:
            self._drop(term)
            self.terms = {**self.terms, term.name: self._make_term(term.name, cfg)}
            fresh.append(self.terms[term.name])
        else:
            term.shape = None
            self._reconfigure(term, cfg)

    def _drop(self, term: Term) -> None:
        self._buffers.release(term.prefix)
        self.env.log.forget(term.prefix)
        for part in (term, *term.children):
            self._runtime.modes.cap(self.name, part.label, None)

    def _arrange(self) -> None:
        self._layout()
        self._write_tables()
        self.env.log.declare(f"{self.name}/", self._log_keys())
        for term in self.terms.values():
            if term.obstacle and getattr(term.cfg, "mode", None) != "startup":
                self._runtime.modes.cap(self.name, term.label, term.obstacle)

    def _start(self, term: Term) -> None:
        """Bring a term that joined a running env into the current episodes."""
        with self.env.log.muted():
            self._reset_term(term, self.env.everywhere)

    def _start_all(self, terms: list[Term]) -> None:
        saved = state.save(self._buffers) if terms else None
        try:
            for term in terms:
                self._start(term)
        except BaseException:
            if saved is not None:
                state.load(self._buffers, saved)
            raise

    @contextmanager
    def _restructuring(self, cause: str, name: str) -> Iterator[list[Term]]:
        """A change to the term `name` that outdates the graphs. It is then tried, with all that may depend on it."""
        fresh: list[Term] = []
        with self._runtime.scope():
            for manager in self.env.managers.values():
                manager.term_cfgs()
            shapes = self.env.observation_manager.group_obs_dim
            try:
                with self.env.transaction():
                    yield fresh
                    self._arrange()
                    if shapes != self.env.observation_manager.group_obs_dim:
                        self._runtime.refuse_in_training("The shape of an observation cannot change")
                    affected = [self.terms.get(name), *self.env.curriculum_manager.terms.values()]
                    self.env.check_terms(None if self.has_dependants else filter(None, affected))
                    self._start_all(fresh)
            finally:
                # After a failure, this puts the old values back on the device.
                self._write_tables()
                for term in self.terms.values():
                    term.commit()
            self._runtime.invalidate(cause)
            self._runtime.modes.update()


def _setting(term: Term, key: str) -> str:
    name = key.removeprefix("params.")
    value = term.value_of(key) if term.key_of(name) == key else None
    return f"{name} = {value}" if isinstance(value, int | float | tuple) else f"{name} changed"


def _forms(term: Term) -> str:
    return " + ".join(name for name, has in (("torch", term.main.has_torch), ("Warp", term.main.has_warp)) if has)
