"""Warp Workbench: see and change what a robot-learning environment does while it runs.

The names here and in the submodules `mdp`, `terrains`, `isaaclab`, `math` and `warp_math` are public.
The rest is not.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from workbench.utils.garbage import collector_paused as _collector_paused
from workbench.utils.version import VERSION as _VERSION

if TYPE_CHECKING:
    from workbench._api import *  # noqa: F403
    from workbench.apps.workbench import Workbench as Workbench
    from workbench.apps.workbench import attach as attach
    from workbench.isaaclab.env_cfg import ManagerBasedRLEnvCfg as ManagerBasedRLEnvCfg
    from workbench.probes.explorer import explore_graph as explore_graph
    from workbench.probes.inspector import inspect_buffers as inspect_buffers
    from workbench.probes.nan_watch import NanWatch as NanWatch
    from workbench.probes.parity import check_parity as check_parity
    from workbench.probes.profiler import profile as profile
    from workbench.probes.travel.recorder import record as record
    from workbench.probes.travel.recording import open_recording as open_recording
    from workbench.probes.travel.timeline import Timeline as Timeline
    from workbench.rl.evaluation.evaluate import evaluate as evaluate
    from workbench.rl.policies.fitting import load_policy as load_policy
    from workbench.rl.runs.comparison import compare as compare
    from workbench.rl.sweeps.sweep import sweep as sweep
    from workbench.rl.training.start import train as train
    from workbench.tasks.config_files import load_config as load_config
    from workbench.tasks.config_files import save_config as save_config
    from workbench.tasks.starter.task import task_from_robot as task_from_robot

__version__ = _VERSION

# Everything loads on first use: `workbench --help` needs no torch, and a bare env no Panel or HDF5.
_SUBMODULES = ("isaaclab", "math", "mdp", "terrains", "warp_math")
_MODULE_OF = {
    "Workbench": "apps.workbench",
    "attach": "apps.workbench",
    "ManagerBasedRLEnvCfg": "isaaclab.env_cfg",
    "explore_graph": "probes.explorer",
    "inspect_buffers": "probes.inspector",
    "NanWatch": "probes.nan_watch",
    "check_parity": "probes.parity",
    "profile": "probes.profiler",
    "record": "probes.travel.recorder",
    "open_recording": "probes.travel.recording",
    "Timeline": "probes.travel.timeline",
    "evaluate": "rl.evaluation.evaluate",
    "compare": "rl.runs.comparison",
    "sweep": "rl.sweeps.sweep",
    "load_policy": "rl.policies.fitting",
    "train": "rl.training.start",
    "load_config": "tasks.config_files",
    "save_config": "tasks.config_files",
    "task_from_robot": "tasks.starter.task",
}


def __getattr__(name: str) -> Any:
    if (found := _load(name)) is not None:
        return found
    # Python asks for a subpackage by name before it imports it, and tools ask for underscore names.
    if name.startswith("_") or import_module("importlib.util").find_spec(f"workbench.{name.partition('.')[0]}"):
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    others = _load("isaaclab")
    advice = "It is in workbench.isaaclab." if name in others.__all__ else others.other_names.advice(name)
    raise import_module("workbench.utils.errors").missing_name("workbench", name, _load("__all__"), advice)


@_collector_paused()
def _load(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"workbench.{name}")
    if name in _MODULE_OF:
        return getattr(import_module(f"workbench.{_MODULE_OF[name]}"), name)
    if name == "__all__":
        return [*import_module("workbench._api").__all__, *_SUBMODULES, *_MODULE_OF]
    if not name.startswith("_") and name in import_module("workbench._api").__all__:
        return getattr(import_module("workbench._api"), name)
    return None


def __dir__() -> list[str]:
    return sorted(__getattr__("__all__"))
