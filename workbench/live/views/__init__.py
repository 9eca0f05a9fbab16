"""A module for each view of the dashboard, named like it, with the topics that the view shows."""

import pkgutil
from importlib import import_module

VIEWS = tuple(module.name for module in pkgutil.iter_modules(__path__))

for _name in VIEWS:
    import_module(f"{__name__}.{_name}")
