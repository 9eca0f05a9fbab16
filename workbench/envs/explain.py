"""`env.explain()`: the form in which each term runs in `eager` and `captured`, and why."""

import inspect
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from workbench.compiler.compiled import Compiled
from workbench.compiler.kernels.launching import source_of
from workbench.compiler.kernels.replay import Replay
from workbench.compiler.kernels.unit import Unit
from workbench.compiler.refusal import Refusal
from workbench.sim.scene import Scene
from workbench.terms.term import Term
from workbench.utils.report import Report, Row
from workbench.utils.text import table


@dataclass(frozen=True)
class Explained:
    """`source` is a file and line: where the term begins or, if it stays in torch, the line that is the cause."""

    manager: str
    term: str
    form: str
    reason: str | None
    source: str | None
    torch_code: str | None
    warp_code: str | None


class Explanation(Report):
    columns = ("manager", "term", "form", "reason", "source")

    def __init__(self, terms: Sequence[Explained]) -> None:
        self.terms = tuple(terms)

    @property
    def title(self) -> str:
        compiled, warp, torch = (
            sum(term.form == form for term in self.terms) for form in ("compiled", "warp", "torch")
        )
        return f"Terms: {compiled} compiled from torch, {warp} written in Warp, {torch} in torch"

    def rows(self) -> list[Row]:
        return [{column: getattr(term, column) for column in self.columns} for term in self.terms]

    def __repr__(self) -> str:
        """The reasons go below the table, which they would make too wide."""
        rows = [{key: value for key, value in row.items() if key != "reason"} for row in self.rows()]
        reasons = [f"{term.manager} '{term.term}': {term.reason}" for term in self.terms if term.reason]
        return "\n".join([self.title, *table(rows), *[""] * bool(reasons), *reasons])


def _definition(func: Any) -> Any:
    func = inspect.unwrap(getattr(func, "func", func))  # a partial, or a decorated function
    return func if inspect.isroutine(func) or inspect.isclass(func) else type(func)


def _code_of(func: Any) -> str | None:
    try:
        return textwrap.dedent(inspect.getsource(_definition(func)))
    except (OSError, TypeError):  # typed at a prompt, or a class of a notebook's
        return None


def _place_of(func: Any) -> str | None:
    code = getattr(inspect.unwrap(getattr(func, "func", func)), "__code__", None)
    return code and f"{code.co_filename}:{code.co_firstlineno}"


def _compiled(manager: str, name: str, func: Any, place: str | None, codes: Iterable[Compiled]) -> Explained:
    outcomes = [code.refresh() for code in codes]
    refusals = sorted((o for o in outcomes if isinstance(o, Refusal)), key=lambda refusal: refusal.provisional)
    replays = [outcome.refusal for outcome in outcomes if isinstance(outcome, Replay)]
    if not (refusals or replays):
        kernels = [source_of([unit])[0] for unit in outcomes if isinstance(unit, Unit) and unit.program.stores]
        return Explained(manager, name, "compiled", None, place, _code_of(func), "\n\n".join(kernels) or None)
    cause = (refusals or replays)[0]
    more = " It is traced again in the next steps." if cause.provisional else ""
    more = more if refusals else " The graph holds torch's own kernels for it."
    return Explained(manager, name, "torch", f"{cause}{more}", str(cause.place or "") or place, _code_of(func), None)


def _explained(term: Term) -> Explained:
    who, forms = (term.manager.name, term.name), list(term.forms.values())
    place, obstacle = _place_of(term.main.func), getattr(term.instance, "capture_obstacle", None) or term.own_obstacle
    if not term.main.has_warp and getattr(term.cfg, "mode", None) == "startup":
        return Explained(*who, "torch", "It runs once, at start-up.", place, _code_of(term.func), None)
    if term.codes and (obstacle is None or term.refusal is not None):
        return _compiled(*who, term.func, place, term.codes.values())
    written = "\n\n".join(dict.fromkeys(_code_of(form.warp_source) or "" for form in forms if form.has_warp))
    form = "warp" if all(form.has_warp for form in forms) else "torch"
    return Explained(*who, form, obstacle, place, _code_of(term.func) if term.main.has_torch else None, written or None)


def explain(managers: Mapping[str, Any], scene: Scene) -> Explanation:
    terms = [own for manager in managers.values() for term in manager.terms.values() for own in (term, *term.children)]
    found = list(map(_explained, terms))
    for drive in scene.custom_drives:
        place = _place_of(drive.func if inspect.isroutine(drive.func) else drive.func.__call__)  # type: ignore[operator]
        stays = Explained("scene", drive.name, "torch", str(drive.refusal), place, _code_of(drive.func), None)
        found.append(_compiled("scene", drive.name, drive.func, place, drive.codes.values()) if drive.codes else stays)
    return Explanation(found)
