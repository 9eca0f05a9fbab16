"""The library's terms by name and kind: what the reference and the library's test are made from."""

import inspect
from typing import Any

from workbench import mdp
from workbench.terms.cfg import ActionTermCfg, CommandTermCfg
from workbench.terms.decorators import warp_form_of


def library() -> dict[str, Any]:
    terms = {name: getattr(mdp, name) for name in mdp.__all__ if name != "modifiers"}
    return terms | {name: getattr(mdp.modifiers, name) for name in mdp.modifiers.__all__}


def kind_of(term: Any) -> str:
    """The manager that a library term belongs to, or 'modifier'."""
    module = term.__module__.rpartition(".")[2]
    if module in ("modifiers", "curriculums"):
        return module.removesuffix("s")
    if inspect.isclass(term) and issubclass(term, ActionTermCfg | CommandTermCfg):
        return "action" if issubclass(term, ActionTermCfg) else "command"
    call = term.__call__ if inspect.isclass(term) else term
    if "env_ids" in inspect.signature(call).parameters:
        return "event"
    form: Any = warp_form_of(call)
    out = next(arg.type for arg in form.target.adj.args if arg.label == "out")
    return "observation" if out.ndim == 2 else "termination" if out.dtype.__name__ == "bool" else "reward"
