"""The functions of `isaaclab.utils` that task files and their terms call."""

import ast
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
import yaml

from workbench.utils import names
from workbench.utils.errors import ConfigError, missing_name


def replace(cfg: Any, /, **changes: Any) -> Any:
    """A copy of a config with some fields changed."""
    return cfg.replace(**changes)


def clone(cfg: Any) -> Any:
    """A copy of a config."""
    return cfg.copy()


def load_yaml(filename: str | Path) -> Any:
    """The plain data in a YAML file."""
    return yaml.safe_load(Path(filename).read_bytes())


def index_fill_(data: torch.Tensor, indices: Any, value: float, dim: int = 0) -> None:
    """Set the entries that indices, a mask or a slice select along `dim`. None selects all."""
    data[(*[slice(None)] * (dim % data.ndim), slice(None) if indices is None else indices)] = value


def resolve_matching_names(
    keys: str | Sequence[str], list_of_strings: Sequence[str], preserve_order: bool = False
) -> tuple[list[int], list[str]]:
    """The indices and the names that the patterns match."""
    found = names.find(keys, list_of_strings, "name", preserve_order)
    return found, [list_of_strings[index] for index in found]


def resolve_matching_names_values(
    data: Mapping[str, Any], list_of_strings: Sequence[str], preserve_order: bool = False
) -> tuple[list[int], list[str], list[Any]]:
    """The same for a dict of pattern to value, with each name's value."""
    found, matched = resolve_matching_names(list(data), list_of_strings, preserve_order)
    values = names.per_name(data, list_of_strings, [None] * len(list_of_strings), "name")
    return found, matched, [values[index] for index in found]


def lazy_export() -> None:
    """In a package's `__init__.py`: offer the names that its `__init__.pyi` imports, each loaded on first use."""
    package = sys._getframe(1).f_globals
    stub = Path(package["__file__"]).with_suffix(".pyi")
    if not stub.is_file():
        raise ConfigError(f"lazy_export reads the names from '{stub}', which is missing.")
    imports = [node for node in ast.parse(stub.read_bytes()).body if isinstance(node, ast.ImportFrom)]
    places = [("." * node.level + (node.module or ""), alias) for node in imports for alias in node.names]
    named = {alias.asname or alias.name: (module, alias.name) for module, alias in places if alias.name != "*"}

    def load(module: str) -> Any:
        return import_module(module, package["__name__"])

    def starred() -> dict[str, tuple[str, str]]:
        modules = {module: load(module) for module, alias in places if alias.name == "*"}
        offered = ((module, getattr(each, "__all__", None) or dir(each)) for module, each in modules.items())
        return {name: (module, name) for module, listed in offered for name in listed if not name.startswith("_")}

    def __getattr__(name: str) -> Any:
        if name == "__all__":
            return sorted(starred() | named)
        known = named if name in named or name.startswith("_") else starred() | named
        if name not in known:
            raise missing_name(package["__name__"], name, known)
        module, original = known[name]
        package[name] = load(f".{original}") if module == "." else getattr(load(module), original)
        return package[name]

    package["__getattr__"] = __getattr__
