"""Warp Workbench: see and change what a robot-learning environment does while it runs.

The names here, in `workbench.mdp`, `workbench.math` and `workbench.warp_math` are public. The rest is not.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from workbench.utils.garbage import collector_paused as _collector_paused
from workbench.utils.version import VERSION as _VERSION

if TYPE_CHECKING:
    from workbench._api import *  # noqa: F403
    from workbench.apps.workbench import Workbench as Workbench
    from workbench.apps.workbench import attach as attach

__version__ = _VERSION

# Everything loads on first use: `workbench --help` needs no torch, and a headless run no Panel.
_SUBMODULES = ("math", "mdp", "warp_math")
_APPS = ("Workbench", "attach")


@_collector_paused()
def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"workbench.{name}")
    if name in _APPS:
        return getattr(import_module("workbench.apps.workbench"), name)
    if name == "__all__":
        return [*import_module("workbench._api").__all__, *_SUBMODULES, *_APPS]
    if not name.startswith("_") and name in import_module("workbench._api").__all__:
        return getattr(import_module("workbench._api"), name)
    raise AttributeError(f"module 'workbench' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__getattr__("__all__"))
