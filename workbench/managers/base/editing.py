"""Edits to a manager's terms. Each is a transaction: if it fails, the env is as it was before.

A slider, a call from Python and a schedule all change a setting through `update`.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from workbench.managers.base.running import TermRunner
from workbench.runtime.buffers import snapshots
from workbench.terms.term import Term
from workbench.utils.errors import ConfigError


def update(manager: TermRunner, name: str, cfg: Any, by_user: bool = True) -> None:
    """Put `cfg` in force for the term `name`. Only a user's edit is announced, and suspends schedules."""
    term = manager.term(name)
    manager.check_cfg_type(name, cfg)
    manager.sync_cfg(term)
    if not (changed := term.changes(cfg)):
        return
    if not (manager.is_live(term, cfg, changed) and _write_live_values(manager, term, cfg, changed)):
        with _restructuring(manager, name, f"{term.label} was edited") as fresh:
            manager.replace_term(term, cfg, changed, fresh)
    if by_user:
        term = manager.terms[name]
        _announce(manager, name, changed, f"{term.label}: {', '.join(_setting(term, key) for key in sorted(changed))}")


def set_value(manager: TermRunner, name: str, key: str, value: Any, by_user: bool = True) -> None:
    """`update` for one setting, whose key is 'params.<name>' or a field of the config."""
    term = manager.term(name)
    manager.sync_cfg(term)
    update(manager, name, term.with_value(key, value), by_user)


def add(manager: TermRunner, name: str, cfg: Any) -> None:
    cause = f"{manager.name} term '{name}' was added"
    with _restructuring(manager, name, cause) as fresh:
        if name in manager.terms:
            raise ConfigError(f"The {manager.name} term '{name}' exists already. set_term adds or replaces one.")
        fresh.append(manager.make_term(name, cfg))
        manager.terms = {**manager.terms, name: fresh[0]}
    _announce(manager, name, {"func"}, cause)


def replace(manager: TermRunner, name: str, cfg: Any) -> None:
    manager.check_cfg_type(name, cfg)
    cause = f"{manager.name} term '{name}' was replaced"
    with _restructuring(manager, name, cause) as fresh:
        # The function may be the same object and yet have been given another kernel, so it always counts as new.
        changed = manager.terms[name].changes(cfg) | {"func"}
        manager.replace_term(manager.terms[name], cfg, changed, fresh)
    _announce(manager, name, changed, cause)


def remove(manager: TermRunner, name: str) -> None:
    cause = f"{manager.name} term '{name}' was removed"
    with _restructuring(manager, name, cause):
        manager.drop_term(manager.term(name))
        manager.terms = {other: term for other, term in manager.terms.items() if other != name}
    _announce(manager, name, set(), cause)


def remake(manager: TermRunner, name: str) -> None:
    """Give a class term a new instance."""
    term = manager.term(name)
    with _restructuring(manager, name, f"{term.label} was made anew") as fresh:
        manager.replace_term(term, term.cfg, {"func"}, fresh)


def load(manager: TermRunner, cfgs: Mapping[str, Any]) -> None:
    """Make the terms those of `cfgs`, for restoring a snapshot. The caller opens the transaction and tries them."""
    for name, term in manager.terms.items():
        if name not in cfgs:
            manager.drop_term(term)
    for name, cfg in cfgs.items():
        if name not in manager.terms:
            manager.terms = {**manager.terms, name: manager.make_term(name, cfg)}
        elif changed := manager.terms[name].changes(cfg):
            manager.replace_term(manager.terms[name], cfg, changed, [])
    manager.terms = {name: manager.terms[name] for name in cfgs}
    manager.arrange()


def needs_no_recapture(manager: TermRunner, cfgs: Mapping[str, Any]) -> bool:
    """Whether `cfgs` differ from the terms in force only in live settings."""
    return list(cfgs) == list(manager.term_cfgs()) and all(
        manager.is_live(term, cfgs[name], term.changes(cfgs[name])) for name, term in manager.terms.items()
    )


class _NeedsAnotherKernel(Exception):
    """A number turned out to set a shape, or to choose a branch."""


def _write_live_values(manager: TermRunner, term: Term, cfg: Any, changed: set[str]) -> bool:
    """False, with nothing changed, if the term has to be compiled anew."""
    manager.term_cfgs()  # the tables are written whole, so every term's config has to be current
    arrays = [buffer for buffer, _ in term.live.values()]
    may_read_them = not term.is_library or term.instance is not None or not changed <= manager.table_fields
    kernels = term.kernels() if may_read_them and term.refusal is None else []
    try:
        with manager.env.transaction():
            manager.reconfigure_term(term, cfg)
            manager.write_tables()
            term.commit()
            if kernels and term.kernels(trace_again=True) != kernels:
                raise _NeedsAnotherKernel
            for schedule in manager.env.schedules:
                schedule.check_after_edit(term)
    except BaseException as error:
        manager.write_tables()
        term.commit()
        if not isinstance(error, _NeedsAnotherKernel):
            raise
        return False
    if arrays != [buffer for buffer, _ in term.live.values()]:
        manager.runtime.invalidate(f"a parameter of {term.label} changed its size")
    return True


@contextmanager
def _restructuring(manager: TermRunner, name: str, cause: str) -> Iterator[list[Term]]:
    """Around a change to the term `name` that needs a recapture. The block lists the terms that it makes.

    Afterwards the term is tried, with all the terms that may depend on it.
    """
    env, runtime, fresh = manager.env, manager.runtime, list[Term]()
    with runtime.scope(), runtime.silenced():
        for each in env.managers.values():
            each.term_cfgs()
        shapes = env.managers["observation"].group_obs_dim
        try:
            with env.transaction():
                yield fresh
                manager.arrange()
                if shapes != env.managers["observation"].group_obs_dim:
                    runtime.refuse_in_training("The shape of an observation cannot change")
                affected = [manager.terms.get(name), *env.managers["curriculum"].terms.values()]
                env.check_terms(None if manager.has_dependants else filter(None, affected))
                _start(manager, fresh)
        finally:
            # After a failure, this puts the old values back on the device.
            manager.write_tables()
            for term in manager.terms.values():
                term.commit()
        runtime.invalidate(cause)
        runtime.modes.update()


def _start(manager: TermRunner, terms: list[Term]) -> None:
    """Start new terms. A transaction does not cover the buffers' contents, so a failure puts those back here."""
    saved = snapshots.save(manager.buffers) if terms else None
    try:
        for term in terms:
            manager.start_term(term)
    except BaseException:
        if saved is not None:
            snapshots.load(manager.buffers, saved)
        raise


def _announce(manager: TermRunner, name: str, changed: set[str], text: str) -> None:
    """Tell the schedules and the listeners of a user's edit that has succeeded, and keep it as the user's own."""
    env, term, kept = manager.env, manager.terms.get(name), None
    if term is not None:
        for schedule in env.schedules:
            schedule.cancel_if_edited(term, changed)
        before = env.user_settings.get(manager.name, {}).get(name)
        kept = term.cfg if before is None or "func" in changed else term.copied_onto(before, changed)
    env.keep_user_setting(manager.name, name, kept)
    manager.runtime.announce(text, "task", manager.name, f"{manager.name}/{name}/" + " ".join(sorted(changed)))


def _setting(term: Term, key: str) -> str:
    name = key.removeprefix("params.")
    value = term.value_of(key) if term.key_of(name) == key else None
    return f"{name} = {value}" if isinstance(value, int | float | tuple) else f"{name} changed"
