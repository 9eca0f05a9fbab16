"""Imports Isaac Lab's term modules without its simulator. Their code runs as it is, on the workbench's classes."""

import __future__

import ast
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import workbench as wb

_OURS = {"ManagerTermBase": wb.ManagerTermBase, "SceneEntityCfg": wb.SceneEntityCfg}
# Modules that hold terms or their arithmetic. Any other would need the simulator, and is left empty.
_RUN = re.compile(
    r"isaaclab\.utils\.(math|string|array)|isaaclab\.envs\.(mdp\..*|utils\.io_descriptors)|isaaclab_tasks\..*"
    r"|isaaclab\.controllers\.(differential_ik|operational_space)(_cfg)?"
)


class Importer(MetaPathFinder, Loader):
    def __init__(self, root: Path) -> None:
        self._root = root

    def _path(self, name: str) -> Path:
        return self._root.joinpath(*name.split("."))

    def find_spec(self, fullname: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        place = self._path(fullname)
        if fullname.startswith("isaaclab") and (place.is_dir() or place.with_suffix(".py").exists()):
            return ModuleSpec(fullname, self, is_package=place.is_dir())
        return None

    def exec_module(self, module: ModuleType) -> None:
        name, place = module.__name__, self._path(module.__name__)
        if name == "isaaclab.managers" or name.startswith("isaaclab.managers."):
            vars(module).update(_OURS)
        elif place.is_dir():
            vars(module)["__getattr__"] = lambda wanted: vars(module).setdefault(wanted, self._exported(name, wanted))
            vars(module)["configclass"] = wb.configclass
        elif _RUN.fullmatch(name) and (not name.endswith("_cfg") or name.startswith("isaaclab.controllers.")):
            module.__file__ = file = str(place.with_suffix(".py"))
            for statement in _statements(Path(file)):
                # An import of the simulator fails, and so will any term that needs it.
                with suppress(Exception):
                    flags = __future__.annotations.compiler_flag
                    exec(compile(ast.Module([statement], []), file, "exec", flags), vars(module))

    def _exported(self, package: str, wanted: str) -> Any:
        """A package's `__init__` is not run, so its names are looked for in its modules."""
        for file in () if wanted.startswith("__") else sorted(self._path(package).glob("*.py")):
            if re.search(rf"^(def|class) {wanted}\b", file.read_text(encoding="utf-8"), re.MULTILINE):
                return getattr(import_module(f"{package}.{file.stem}"), wanted)
        if package.endswith(".mdp") and package != "isaaclab.envs.mdp":
            return self._exported("isaaclab.envs.mdp", wanted)
        raise AttributeError(wanted)


def _statements(file: Path) -> list[ast.stmt]:
    """Those of a module, with one import for each name."""
    found: list[ast.stmt] = []
    for statement in ast.parse(file.read_text(encoding="utf-8")).body:
        if isinstance(statement, ast.ImportFrom):
            imports = (ast.ImportFrom(statement.module, [name], statement.level) for name in statement.names)
            found += [ast.copy_location(single, statement) for single in imports]
        else:
            found.append(statement)
    return found


def terms(root: Path) -> list[tuple[str, str, Any]]:
    """The manager, the full name and the function or class of each term. The last is None if it failed to load."""
    sys.meta_path.insert(0, Importer(root))
    files = [*(root / "isaaclab/envs/mdp").glob("*.py"), *(root / "isaaclab_tasks").glob("**/mdp/*.py")]
    found = []
    for file in sorted(file for file in files if file.stem in ("rewards", "observations", "terminations")):
        name = ".".join(file.relative_to(root).with_suffix("").parts)
        module = import_module(name)
        for item in _statements(file):
            if isinstance(item, ast.FunctionDef | ast.ClassDef) and not item.name.startswith("_") and _is_term(item):
                found.append((file.stem.removesuffix("s"), f"{name}:{item.name}", vars(module).get(item.name)))
    return found


def _is_term(item: ast.FunctionDef | ast.ClassDef) -> bool:
    if isinstance(item, ast.ClassDef):
        return bool(item.bases)
    return [argument.arg for argument in item.args.args[:1]] == ["env"]
