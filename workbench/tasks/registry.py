"""Tasks by name, and making an env from one."""

from collections.abc import Callable
from functools import partial
from typing import Any

from workbench.envs.cfg import ManagerBasedEnvCfg
from workbench.envs.manager_based import ManagerBasedEnv
from workbench.runtime.errors import ConfigError, lookup
from workbench.runtime.modes import ModeSpec
from workbench.tasks.cartpole import cartpole_cfg
from workbench.tasks.walkers import ANT, walker_cfg

_TASKS: dict[str, Callable[[], Any]] = {"Cartpole": cartpole_cfg, "Ant": partial(walker_cfg, ANT)}


def list_tasks() -> list[str]:
    """The names that `task_cfg` and `make` take."""
    return list(_TASKS)


def task_cfg(task: str) -> Any:
    """A fresh, editable config of a task."""
    return lookup("task", task, _TASKS)()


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
    cfg = task_cfg(task) if isinstance(task, str) else task
    if not isinstance(cfg, ManagerBasedEnvCfg):
        raise ConfigError(f"Expected a task's name or config, got {task!r}.")
    cfg = cfg.replace() if seed is None else cfg.replace(seed=seed)
    if num_envs is not None:
        cfg.scene.num_envs = num_envs
    return ManagerBasedEnv(cfg, device=device, modes=modes, max_modes=max_modes)
