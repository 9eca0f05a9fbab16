"""What a run's folder records of where the run came from: its settings, the versions, and the task's source."""

import inspect
import linecache
import platform
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import torch

from workbench.rl.training import ranks
from workbench.tasks.registry import name_of, source_of
from workbench.utils import version
from workbench.utils.config import Config

VERSION = 1
_PACKAGES = ("torch", "warp-lang", "mujoco-core", "mujoco-warp", "mujoco-menagerie", "rsl-rl-lib", "numpy")
_LIBRARY = Path(version.__file__).parents[1]


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "warp-workbench": version.VERSION}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def run_record(cfg: Any, device: str, iteration: int) -> dict[str, Any]:
    """Unlike `config.yaml`, its config is whole: it names the functions and the robots' files too."""
    return {
        "version": VERSION,
        "task": name_of(cfg),
        "command": list(sys.argv),
        "started": time.strftime("%Y-%m-%dT%H:%M:%S%z"),
        "first_iteration": iteration,
        "seed": cfg.seed,
        "num_envs": cfg.scene.num_envs,
        "ranks": ranks.count(),
        "device": "cpu" if device == "cpu" else torch.cuda.get_device_name(device),
        "versions": _versions(),
        "config": cfg.to_dict(),
    }


def code_in(value: Any) -> Iterator[Any]:
    """The functions and classes that a config or a part of one refers to."""
    if isinstance(value, Config):
        yield type(value)
        value = vars(value)
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from code_in(item)
    elif callable(value):
        code = inspect.unwrap(getattr(value, "func", value))  # that of a partial, and under any decorators
        yield code if inspect.isroutine(code) or inspect.isclass(code) else type(code)


def _users_script() -> str | None:
    """The file that Python was started with, unless that is the `workbench` command."""
    file = getattr(sys.modules["__main__"], "__file__", None)
    return None if file is None or Path(file).name == "workbench" or Path(file).is_relative_to(_LIBRARY) else file


def task_sources(cfg: Any) -> dict[str, str]:
    """By file name: the text of the file that made the config, and of each file or cell with the user's code in it."""
    files = [source_of(cfg)]
    if files[0] is None or Path(files[0]).is_relative_to(_LIBRARY):  # then the user's script has any changes to it
        files.append(_users_script())
    for code in code_in(cfg):
        with suppress(TypeError, OSError):  # built into Python, or typed at its prompt
            if not Path(file := inspect.getfile(code)).is_relative_to(_LIBRARY):
                files.append(file)
    sources: dict[str, str] = {}
    for file in filter(None, dict.fromkeys(files)):
        linecache.checkcache(file)
        if text := "".join(linecache.getlines(file)):
            names = (f"{Path(file).stem.strip('<>')}{f'_{number}' * (number > 1)}.py" for number in range(1, 2**20))
            sources[next(name for name in names if name not in sources)] = text
    return sources
