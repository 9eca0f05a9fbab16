"""A manager's terms as a table, for printing."""

from workbench.managers.base.running import TermRunner
from workbench.terms.term import Term
from workbench.utils.report import Table


def _forms(term: Term) -> str:
    compiled = term.main.compiles and term.refusal is None
    forms = {"torch": term.main.has_torch, "Warp": term.main.has_warp, "compiled": compiled}
    return " + ".join(name for name, has in forms.items() if has)


def table_of(manager: TermRunner) -> Table:
    with manager.runtime.scope():
        manager.term_cfgs()
        rows = [
            {"name": name, "function": getattr(term.func, "__name__", repr(term.func))}
            | manager.table_columns(term)
            | {"forms": _forms(term)}
            for name, term in manager.terms.items()
        ]
    mode = manager.runtime.modes[manager.name]
    title = f"{type(manager).__name__}: {len(rows)} terms, {mode.effective}" + f" ({mode.reason})" * bool(mode.reason)
    return Table(title, rows[0] if rows else ("name", "function", "forms"), rows)
