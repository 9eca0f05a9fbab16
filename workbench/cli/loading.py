"""Importing the heavy modules."""

import gc
from importlib import import_module
from typing import Any


def load(name: str) -> Any:
    """The collector would only slow that down: defining the kernels makes objects that all stay."""
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()
