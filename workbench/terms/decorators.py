"""Decorators that tell the managers about a term."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

# (term, parameter name, value) to the contents of the kernel's array. It raises ConfigError on a bad value.
Encoder = Callable[[Any, str, Any], Any]


@dataclass(frozen=True)
class WarpForm:
    torch_form: Callable[..., Any]
    target: Any
    over: str | None
    encoders: Mapping[str, Encoder]


@dataclass(frozen=True)
class Descriptor:
    out_dim: int | str | None = None
    units: str | None = None
    axes: Sequence[str] | None = None
    relative_to: str | None = None


def warp_form(target: Any, *, over: str | None = None, **encoders: Encoder) -> Callable[[F], F]:
    """Give the decorated torch term a Warp form: a kernel, or a Warp-first function.

    A kernel's arguments are filled in by name, and it is launched with a thread per env or, with
    `over`, per env and entry of that argument. A parameter that it takes as an array can be edited
    without a recapture. `encoders` are private: with them the library fills such arrays from other values.
    """

    def decorate(func: F) -> F:
        func.__warp_form__ = WarpForm(func, target, over, encoders)  # type: ignore[attr-defined]
        return func

    return decorate


def warp_form_of(func: Any) -> WarpForm | None:
    form = getattr(func, "__warp_form__", None)
    # functools.wraps copies the mark onto a wrapper, whose behaviour the kernel would not share.
    return form if form is not None and form.torch_form is getattr(func, "__func__", func) else None


def live_settings(**encoders: Encoder) -> Callable[[F], F]:
    """For the library's terms: each encoder checks a setting, and gives the values of its copy on the device."""

    def decorate(func: F) -> F:
        func.__live_settings__ = encoders  # type: ignore[attr-defined]
        return func

    return decorate


def warp_capturable(capturable: bool) -> Callable[[F], F]:
    """`@warp_capturable(False)` keeps a term out of graphs, and a torch term from being compiled."""

    def decorate(func: F) -> F:
        func.__warp_capturable__ = capturable  # type: ignore[attr-defined]
        return func

    return decorate


def io_descriptor(
    out_dim: int | str | None = None,
    units: str | None = None,
    axes: Sequence[str] | None = None,
    relative_to: str | None = None,
) -> Callable[[F], F]:
    """Describe an observation. A term without a torch form needs `out_dim` or `axes` to have a width.

    `out_dim` is a number, 'joint', 'body:N' for N values per body, 'command' or 'action'.
    `relative_to` names the joint data that the term subtracts, which is exported as its offset.
    """

    def decorate(func: F) -> F:
        func.__io_descriptor__ = Descriptor(out_dim, units, axes, relative_to)  # type: ignore[attr-defined]
        return func

    return decorate
