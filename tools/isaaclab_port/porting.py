"""Finds Isaac Lab's manager-based tasks, and writes them to a folder."""

import ast
import builtins
import re
from dataclasses import dataclass
from importlib.util import resolve_name
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import Mock

from isaaclab_port.rewriting import COPIED, renamed, rewritten

_TASK_FILE = '''"""Isaac Lab's task {name}."""

{imports}
from workbench.isaaclab import resolve_presets


def cfg():
    task = resolve_presets({env}())
{agent}    return task
'''


@dataclass(frozen=True)
class Task:
    name: str
    # Each is 'module:name'.
    env_class: str
    env_cfg: str
    agent_cfg: str | None


def _registered(file: Path, package: str) -> list[dict[str, Any]]:
    """The arguments of a package's calls of `gym.register`. What the package imports is only a name meanwhile."""
    calls: list[dict[str, Any]] = []

    def stand_in(name: str, _globals: Any, _locals: Any, wanted: Any, level: int) -> Any:
        module = resolve_name("." * level + name, package)
        if module == "gymnasium":
            return SimpleNamespace(register=lambda **arguments: calls.append(arguments))
        if not module.startswith("isaaclab"):
            return __import__(name, fromlist=wanted)
        return SimpleNamespace(**{each: Mock(__name__=f"{module}.{each}") for each in wanted or ()})

    scope = {"__name__": package, "__file__": str(file), "__builtins__": vars(builtins) | {"__import__": stand_in}}
    exec(compile(file.read_bytes(), file, "exec"), scope)
    return calls


def _module_file(site: Path, module: str) -> Path:
    return site.joinpath(*module.split(".")).with_suffix(".py")


def _is_manager_based(site: Path, env_class: str) -> bool:
    module, _, name = env_class.partition(":")
    if name.startswith("ManagerBased") or not _module_file(site, module).is_file():
        return name.startswith("ManagerBased")
    classes = (n for n in ast.parse(_module_file(site, module).read_bytes()).body if isinstance(n, ast.ClassDef))
    return any("ManagerBased" in ast.unparse(base) for each in classes if each.name == name for base in each.bases)


def manager_based_tasks(site: Path) -> dict[str, Task]:
    tasks = {}
    for file in sorted((site / "isaaclab_tasks").rglob("__init__.py")):
        if re.search(r"^\s*gym\.register\(", file.read_text(encoding="utf-8"), re.MULTILINE):
            for call in _registered(file, ".".join(file.parent.relative_to(site).parts)):
                if _is_manager_based(site, call["entry_point"]):
                    env, agent = (call["kwargs"].get(f"{kind}_cfg_entry_point") for kind in ("env", "rsl_rl"))
                    named = agent if isinstance(agent, str) else None
                    tasks[call["id"]] = Task(call["id"], call["entry_point"], env, named)
    return tasks


def write_packages(site: Path, folder: Path) -> None:
    for package, name in COPIED.items():
        for file in (file for suffix in ("*.py", "*.pyi") for file in (site / package).rglob(suffix)):
            target = folder / name / file.relative_to(site / package)
            target.parent.mkdir(parents=True, exist_ok=True)
            # At the top, a package only reads its version and imports every task.
            is_top = file == site / package / "__init__.py"
            lazy = b"from workbench.isaaclab import lazy_export\n\nlazy_export()\n"
            target.write_bytes(lazy * file.with_suffix(".pyi").exists() if is_top else rewritten(file, site))


def write_task(task: Task, folder: Path) -> str:
    """Returns its name for the command line."""
    places = [point.split(":") for point in (task.env_cfg, task.agent_cfg) if point]
    text = _TASK_FILE.format(
        name=task.name,
        imports="\n".join(f"from {renamed(module)} import {name}" for module, name in places),
        env=places[0][1],
        agent=f"    task.agent = {places[1][1]}()\n"
        if task.agent_cfg
        else "    # Isaac Lab names no config of rsl_rl for it, so it has our default.\n",
    )
    (folder / f"{task.name}.py").write_text(text, encoding="utf-8")
    return f"{folder / task.name}.py:cfg"
