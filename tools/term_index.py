"""The library's terms by name and kind: what the reference and the library's test are made from."""

import inspect
from typing import Any

from workbench import mdp
from workbench.terms.base import ActionTerm
from workbench.terms.cfg import ActionTermCfg, CommandTermCfg
from workbench.terms.command import CommandTerm

# These are in the files of what they read.
_OTHER_TERMINATIONS = ("illegal_contact", "pose_command_success")


def base_classes() -> dict[str, type]:
    """What no config takes as it is: the classes behind the configs, and the configs' own bases."""

    def is_base(item: Any) -> bool:
        if not inspect.isclass(item):
            return False
        if issubclass(item, ActionTermCfg):
            return not inspect.isclass(getattr(item, "class_type", None))
        return issubclass(item, ActionTerm | CommandTerm) or item.__name__.endswith("Recorder")

    return {name: getattr(mdp, name) for name in mdp.__all__ if is_base(getattr(mdp, name))}


def library() -> dict[str, Any]:
    terms = {name: getattr(mdp, name) for name in mdp.__all__ if name not in ("modifiers", *base_classes())}
    return terms | {name: getattr(mdp.modifiers, name) for name in mdp.modifiers.__all__}


def kind_of(term: Any) -> str:
    """The manager that a library term belongs to, or 'modifier'."""
    module = term.__module__.rpartition(".")[2]
    if module in ("modifiers", "curriculums", "recorders"):
        return module.removesuffix("s")
    if inspect.isclass(term) and issubclass(term, ActionTermCfg | CommandTermCfg):
        return "action" if issubclass(term, ActionTermCfg) else "command"
    call = term.__call__ if inspect.isclass(term) else term
    if "env_ids" in inspect.signature(call).parameters:
        return "event"
    if hasattr(term, "__io_descriptor__"):
        return "observation"
    return "termination" if module == "terminations" or term.__name__ in _OTHER_TERMINATIONS else "reward"
