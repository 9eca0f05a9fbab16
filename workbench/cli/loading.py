"""Importing the heavy modules."""

import gc
from importlib import import_module
from typing import Any

from workbench.utils.garbage import collector_paused


def load(name: str) -> Any:
    """What the import makes stays until the command ends, so the collector need never look at it."""
    with collector_paused():
        module = import_module(name)
        gc.freeze()
    return module
