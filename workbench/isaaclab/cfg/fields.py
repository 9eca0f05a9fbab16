"""Marks for the fields that cannot mean here what they mean in Isaac Lab. `translation/notes.py` reports them."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from workbench.utils.config import Config, thawed

NO_EFFECT, NOT_SIMULATED, REFUSED = "no effect", "not simulated", "refused"


@dataclass(frozen=True)
class Mark:
    kind: str
    # The values that are not reported. The first is the field's default.
    harmless: tuple[Any, ...]
    reason: str = ""


def _marked(mark: Mark) -> Any:
    default, about = mark.harmless[0], {"mark": mark}
    if isinstance(default, dict | list | Config):
        return field(default_factory=partial(thawed, default), metadata=about)
    return field(default=default, metadata=about)


def no_effect(default: Any = None) -> Any:
    """A field that only concerns Omniverse, or the tuning of a solver that is not ours."""
    return _marked(Mark(NO_EFFECT, (default, None)))


def not_simulated(reason: str, default: Any = None, *harmless: Any) -> Any:
    """A field that would change the physics, and cannot."""
    return _marked(Mark(NOT_SIMULATED, (default, None, *harmless), reason))


def refused(reason: str, default: Any = None) -> Any:
    """A field without which it would be another task."""
    return _marked(Mark(REFUSED, (default, None), reason))


def mark_of(cfg: Any, name: str) -> Mark | None:
    """A subclass that gives a field another default does not repeat its mark."""
    declared = (getattr(base, "__dataclass_fields__", {}).get(name) for base in type(cfg).__mro__)
    return next((each.metadata["mark"] for each in declared if each and "mark" in each.metadata), None)
