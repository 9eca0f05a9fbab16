"""Writes docs/terms.md from the library's signatures and docstrings: `python tools/term_reference.py`."""

import dataclasses
import inspect
from pathlib import Path
from typing import Any

from term_index import base_classes, kind_of, library

import workbench as wb
from workbench import SceneEntityCfg, mdp
from workbench.terms.entity import ROBOT

PAGE = Path(__file__).parent.parent / "docs" / "terms.md"
_INTRO = """# Term reference

Generated from the code by `python tools/term_reference.py`. All of these are in `workbench.mdp`, the modifiers in
`workbench.mdp.modifiers`. Each runs inside the graph unless it says otherwise. Its numeric parameters can be
edited without a recapture, unless it is a modifier, a schedule or a start-up event.
`asset_cfg` without a value below defaults to all of the asset `"robot"`, unless it is marked with `*`,
as is every parameter that must be given.
"""
_KINDS = ("action", "observation", "modifier", "reward", "termination", "event", "command", "curriculum", "recorder")
_PASSED = ("self", "env", "env_ids", "data", "class_type", "func", "params")


def _as_written(default: Any) -> str:
    selects_all = isinstance(default, SceneEntityCfg) and default == SceneEntityCfg(default.name)
    return f"SceneEntityCfg({default.name!r})" if selects_all else repr(default)


def _parameters(term: Any) -> str:
    call = term.__call__ if inspect.isclass(term) and not dataclasses.is_dataclass(term) else term
    shown = []
    for name, parameter in inspect.signature(call).parameters.items():
        if name not in _PASSED:
            default = parameter.default
            shown.append(
                f"`{name}`*"
                if default is parameter.empty
                else f"`{name}`"
                if default is ROBOT or repr(default) == "<factory>"
                else f"`{name}={_as_written(default)}`"
            )
    return ", ".join(shown).replace("`*", "`\\*")


def render() -> str:
    lines = [_INTRO]
    for kind in _KINDS:
        lines += [f"## {kind.capitalize()}s", "", "| Name | Parameters | What it is |", "| --- | --- | --- |"]
        for name, term in library().items():
            if kind_of(term) == kind:
                text = " ".join((inspect.getdoc(term) or "").split()).replace("|", "\\|")
                lines.append(f"| `{name}` | {_parameters(term)} | {text} |")
        lines.append("")
    lines += ["## Classes to derive from", "", "| Name | Derives from |", "| --- | --- |"]
    for name, item in base_classes().items():
        public = next(base for base in item.__mro__[1:] if hasattr(mdp, base.__name__) or hasattr(wb, base.__name__))
        lines.append(f"| `{name}` | `{public.__name__}` |")
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
