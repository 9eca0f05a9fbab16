"""Tasks by name, and making an env from one."""

import inspect
import re
import sys
import traceback
import types
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from itertools import takewhile
from pathlib import Path
from typing import Any

from workbench.envs.cfg import DirectEnvCfg, EnvCfg, ManagerBasedEnvCfg
from workbench.envs.class_style import in_dict_style
from workbench.envs.direct import DirectEnv
from workbench.envs.manager_based import ManagerBasedEnv
from workbench.runtime.modes import ModeSpec
from workbench.sim.cfg.scene import SceneCfg
from workbench.tasks.cartpole import cartpole_cfg
from workbench.tasks.legged.robots import LEGGED, ROUGH
from workbench.tasks.legged.velocity import flat_cfg, onboard_cfg, rough_cfg
from workbench.tasks.manipulation.arms import ARMS
from workbench.tasks.manipulation.lift import lift_cfg
from workbench.tasks.manipulation.reach import reach_cfg
from workbench.tasks.walkers import ANT, HUMANOID, walker_cfg
from workbench.utils.errors import ConfigError, describe, lookup

ENTRY_POINT_GROUP = "workbench.tasks"


@dataclass(frozen=True)
class Task:
    """The sizes are stated, so that they can be listed without the robot; a test holds them to the envs'."""

    make_cfg: Callable[[], Any]
    observations: int | None = None
    actions: int | None = None


def _file_of(function: Callable[..., Any]) -> str | None:
    return getattr(inspect.getmodule(getattr(function, "func", function)), "__file__", None)


def _direct(module: str, function: str, *args: Any) -> Any:
    """A direct task's module is imported when it is used, since defining its kernels takes time."""
    make_cfg = getattr(import_module(f"workbench.tasks.direct.{module}"), function)
    cfg = make_cfg(*args)
    cfg._source = _file_of(make_cfg)
    return cfg


_GOAL_DIRECTIONS = {"Ant": [1.0, 0.0, 0.0], "Humanoid": [1.0, 0.0, 0.0], "Cartpole": [0.0, 0.0, 1.0]}
_JOINTS = dict.fromkeys(LEGGED, 12) | {"Cassie": 10, "G1": 29, "H1": 19}
BUILT_IN = {
    "Cartpole": Task(cartpole_cfg, 4, 1),
    "Ant": Task(partial(walker_cfg, ANT), 60, 8),
    "Humanoid": Task(partial(walker_cfg, HUMANOID), 87, 21),
    **{
        f"Velocity-Flat-{name}": Task(partial(flat_cfg, robot), 12 + 3 * _JOINTS[name], _JOINTS[name])
        for name, robot in LEGGED.items()
    },
    **{
        f"Velocity-Rough-{name}": Task(partial(rough_cfg, *rough), 199 + 3 * _JOINTS[name], _JOINTS[name])
        for name, rough in ROUGH.items()
    },
    "Reach-Franka": Task(partial(reach_cfg, ARMS["Franka"]), 32, 7),
    "Reach-UR10e": Task(partial(reach_cfg, ARMS["UR10e"]), 25, 6),
    "Lift-Franka": Task(partial(lift_cfg, ik=False), 36, 8),
    "Lift-Franka-IK": Task(partial(lift_cfg, ik=True), 35, 7),
    "Cartpole-Direct": Task(partial(_direct, "cartpole", "cartpole_direct_cfg"), 4, 1),
    "Ant-Direct": Task(partial(_direct, "walkers", "walker_direct_cfg", ANT, 60, 8), 60, 8),
    "Humanoid-Direct": Task(partial(_direct, "walkers", "walker_direct_cfg", HUMANOID, 87, 21), 87, 21),
    "Reorient-Allegro-Direct": Task(partial(_direct, "reorient", "reorient_cfg"), 69, 16),
}
# These are taken wherever a task is, but left out of the lists, which they would crowd.
VARIANTS = {
    f"Velocity-Flat-{name}-Onboard": Task(partial(onboard_cfg, robot), 5 * (9 + 3 * _JOINTS[name]), _JOINTS[name])
    for name, robot in LEGGED.items()
}


def all_tasks() -> dict[str, Task]:
    """The built-in tasks, then those of installed packages, which are not imported until they are used."""
    installed = {point.name: Task(partial(_from_package, point)) for point in entry_points(group=ENTRY_POINT_GROUP)}
    return BUILT_IN | {name: task for name, task in sorted(installed.items()) if name not in BUILT_IN}


def list_tasks() -> list[str]:
    """The names that `task_cfg` and `make` take."""
    return list(all_tasks())


def task_named(name: str) -> Task:
    """Other packages are searched only for a name that is not ours, since that takes time."""
    return BUILT_IN.get(name) or VARIANTS.get(name) or lookup("task", name, all_tasks())


def is_installed(task: str | None) -> bool:
    """Whether the name alone is enough to build the task."""
    return task in VARIANTS or task in all_tasks()


def _users_cfg(origin: str, load: Callable[[], Any], file: Path | None = None) -> Any:
    try:
        cfg = load()
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename) == file]
        raise ConfigError(
            f"Cannot load the task {origin}{f', line {lines[-1]}' if lines else ''}: {describe(error)}"
        ) from error
    if not isinstance(cfg, EnvCfg):
        raise ConfigError(f"The task {origin} must return an env config, but returned {type(cfg).__name__}.")
    return cfg


def _from_package(point: EntryPoint) -> Any:
    cfg = _users_cfg(f"'{point.name}' ({point.value})", lambda: point.load()())
    cfg._source = _file_of(point.load())
    return cfg


def _run_file(path: Path, function: str) -> Any:
    # Warp caches kernels by module name, so that has to be the same each time and differ between files.
    module = types.ModuleType(f"workbench_task_{zlib.crc32(bytes(path)):08x}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    source, root = path.read_bytes(), path.parent
    packages = list(takewhile(lambda folder: (folder / "__init__.py").is_file(), path.parents))
    if packages and re.search(rb"^\s*from \.", source, re.MULTILINE):  # as in `from . import mdp`
        module.__package__ = ".".join(folder.name for folder in reversed(packages))
        root = packages[-1].parent
    sys.path.insert(0, str(root))
    try:
        exec(compile(source, str(path), "exec"), vars(module))  # no bytecode cache: an edit always counts
        functions = {name: item for name, item in vars(module).items() if callable(item) and not name.startswith("_")}
        return lookup("function", function, functions)()
    finally:
        sys.path.remove(str(root))


def task_cfg(task: str) -> Any:
    """A fresh, editable config of a registered task, or the one that 'file.py:function' returns.

    A config's class may stand in for the function. The config is in the style that it was written in.
    """
    file, _, function = str(task).rpartition(":")
    if str(task).lower().endswith(".py"):
        raise ConfigError(f"Name the function that returns the config as well: {task}:make_cfg")
    if str(task).lower().endswith((".xml", ".urdf", ".mjcf")):
        raise ConfigError(f"'{task}' looks like a robot file. Give it with --robot, or to wb.task_from_robot.")
    if not file.lower().endswith(".py"):
        make_cfg = task_named(str(task)).make_cfg
        cfg = make_cfg()
        cfg._goal_direction = _GOAL_DIRECTIONS.get(str(task).removesuffix("-Direct"))
        cfg._task, cfg._source = str(task), source_of(cfg) or _file_of(make_cfg)
        return cfg
    path = Path(file).expanduser().absolute()
    if not path.is_file():
        raise ConfigError(f"There is no file '{path}'.")
    cfg = _users_cfg(f"'{task}'", partial(_run_file, path, function), path)
    cfg._source = str(path)
    return cfg


def env_cfg(task: Any) -> Any:
    """The config that `task` is or names, in the dict style."""
    cfg = task_cfg(task) if isinstance(task, str) else task
    cfg = in_dict_style(cfg) if isinstance(cfg, EnvCfg) else cfg
    if not isinstance(cfg, ManagerBasedEnvCfg | DirectEnvCfg):
        raise ConfigError(f"Expected a task's name or config, got {task!r}.")
    return cfg


def source_of(cfg: Any) -> str | None:
    """The file with the function that returned the config, if `task_cfg` called it."""
    return getattr(cfg, "_source", None)


def goal_direction(cfg: Any) -> list[float] | None:
    """For a shipped task whose goal is no command, the way in the world that its robot should go or point."""
    return getattr(cfg, "_goal_direction", None)


def name_of(cfg: Any) -> str | None:
    """The registered task that a config was made from, however it has been edited since."""
    return getattr(cfg, "_task", None)


def make(
    task: Any,
    *,
    num_envs: int | None = None,
    device: Any = None,
    seed: int | None = None,
    modes: ModeSpec | None = None,
    max_modes: ModeSpec | None = None,
) -> Any:
    """Build an env from a task's name or config, which is copied.

    The device defaults to CUDA where present. `modes` is one mode for all managers or a dict of
    manager to mode, by default MANAGER_CALL_CONFIG or else captured; `max_modes` caps later switches.
    """
    cfg = env_cfg(task)
    cfg = cfg.replace() if seed is None else cfg.replace(seed=seed)
    if num_envs is not None and isinstance(cfg.scene, SceneCfg):  # the env names any other kind
        cfg.scene.num_envs = num_envs
    kind: Any = cfg.class_type if isinstance(cfg, DirectEnvCfg) else ManagerBasedEnv
    if not {DirectEnv, ManagerBasedEnv}.intersection(getattr(kind, "__mro__", ())):
        raise ConfigError(f"class_type must derive from DirectEnv, got {kind!r}.")
    return kind(cfg, device=device, modes=modes, max_modes=max_modes)
