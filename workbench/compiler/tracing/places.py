"""Finds the line of a term's own code that the running thread has reached."""

import sys
from types import FrameType

from workbench.compiler.refusal import Place

_BELOW_TERMS = ("torch", "warp", "numpy", "contextlib", "functools")


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))


def current_place() -> Place | None:
    """The innermost line of the user's code, or else of the library's terms, since tracing began."""
    frame: FrameType | None = sys._getframe(1)
    in_library = None
    while frame is not None and (module := module_of(frame)) != "workbench.compiler.translation":
        package = module.partition(".")[0]
        if package != "workbench" and package not in _BELOW_TERMS:
            return Place(frame.f_code.co_filename, frame.f_lineno)
        if in_library is None and module.startswith("workbench.mdp."):
            in_library = Place(frame.f_code.co_filename, frame.f_lineno)
        frame = frame.f_back
    return in_library


def inside(module: str, function: str) -> bool:
    """Whether the running thread is inside that function."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and not (frame.f_code.co_name == function and module_of(frame).startswith(module)):
        frame = frame.f_back
    return frame is not None
