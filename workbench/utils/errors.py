"""The exceptions and warnings of the workbench, and the wording they share."""

import difflib
import opcode
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

_LONGEST = 2000


class WorkbenchError(Exception):
    """A mistake that the user can correct; the message says how."""

    def __init__(self, message: object = "") -> None:
        # A message may quote any value, and its start and end say what is wrong.
        text = str(message)
        super().__init__(text if len(text) < _LONGEST else f"{text[:1300]} ... {text[-500:]}")


class ConfigError(WorkbenchError, ValueError):
    """A config, an argument or an edit is invalid. Nothing was changed."""


class UnknownNameError(ConfigError, KeyError):
    """A name was looked up that does not exist."""

    def __str__(self) -> str:
        return str(self.args[0])


class CaptureUnsafeError(WorkbenchError, RuntimeError):
    """Something ran during graph capture that a replay would not repeat."""


class NotReadyError(CaptureUnsafeError):
    """Capture came too early, and may succeed after another step."""


class WorkbenchWarning(UserWarning):
    """The run goes on, but not quite as it was asked to."""


def unknown(kind: str, name: object, known: Iterable[str]) -> UnknownNameError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(str(name).lower()[:_LONGEST], by_lower, n=1)
    hint = f" Did you mean '{by_lower[nearest[0]]}'?" if nearest else ""
    return UnknownNameError(f"Unknown {kind} {name!r}.{hint} Known: {', '.join(by_lower.values()) or 'none'}.")


def missing_attribute(owner: str, name: str, known: Iterable[str], advice: str | None = None) -> AttributeError:
    """What a `__getattr__` raises for a name that it lacks, with `advice` or else the nearest names."""
    if advice is None and not name.startswith("_"):
        # So many names end in 'Cfg' that this says nothing about which one was meant.
        by_stem = {each.removesuffix("Cfg"): each for each in sorted(known) if not each.startswith("_")}
        nearest = difflib.get_close_matches(name.removesuffix("Cfg")[:_LONGEST], by_stem, cutoff=0.5)
        advice = f"The nearest names are: {', '.join(by_stem[stem] for stem in nearest)}." if nearest else None
    return AttributeError(f"{owner} has no attribute {name!r}. {advice or ''}".rstrip())


def missing_name(module: str, name: str, known: Iterable[str], advice: str | None = None) -> Exception:
    """`missing_attribute` for a module's `__getattr__`."""
    error = missing_attribute(f"module '{module}'", name, known, advice)
    # `from module import name` would replace an AttributeError with an ImportError of its own, without the advice.
    asker = sys._getframe(2)
    is_import = asker.f_code.co_code[asker.f_lasti] == opcode.opmap["IMPORT_FROM"]
    if is_import and f"{module}.{name}" not in sys.modules:
        return ImportError(str(error), name=module)
    return error


def lookup(kind: str, name: str, table: Mapping[str, T]) -> T:
    if not isinstance(name, str) or name not in table:
        raise unknown(kind, name, table)
    return table[name]


def require_choice(kind: str, value: object, choices: Iterable[str]) -> None:
    if value not in tuple(choices):
        raise unknown(kind, value, choices)


@contextmanager
def about(what: str) -> Iterator[None]:
    """Start the message of any ConfigError from inside with `what`."""
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{what}: {error}") from error.__cause__


def describe(error: BaseException) -> str:
    """One message for a user: the error's text and its notes, with the type unless it is ours."""
    text = str(error) if isinstance(error, WorkbenchError) else f"{type(error).__name__}: {error}"
    return " ".join([text, *getattr(error, "__notes__", ())])
