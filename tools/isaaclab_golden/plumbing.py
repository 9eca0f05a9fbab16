"""Importing Isaac Lab without its simulator, and turning its values into plain data."""

import builtins
import importlib
import importlib.abc
import importlib.machinery
import math
import sys
import warnings
from types import SimpleNamespace as NS
from unittest.mock import MagicMock

import numpy as np
import torch
import warp as wp

N, J, B, H = 6, 5, 4, 3
DEV = "cpu"
JOINTS = [f"joint_{i}" for i in range(J)]
BODIES = [f"body_{i}" for i in range(B)]

# Imported by the wheel, but not on any path that computes a recorded number.
STUBS = (
    "pxr",
    "omni",
    "carb",
    "newton",
    "rich",
    "hydra",
    "omegaconf",
    "trimesh",
    "scipy",
    "PIL",
    "h5py",
    "isaaclab_newton.physics.newton_manager",
    "isaaclab_physx.physics.physx_manager",
)


class StubFinder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name, path, target=None):
        if any(name == s or name.startswith(s + ".") for s in STUBS):
            return importlib.machinery.ModuleSpec(name, self, is_package=True)

    def create_module(self, spec):
        module = MagicMock(name=spec.name)
        module.__path__, module.__spec__, module.__name__ = [], spec, spec.name
        return module

    def exec_module(self, module):
        pass


def lab(path):
    module, _, name = path.partition(":")
    module = importlib.import_module(module)
    return getattr(module, name) if name else module


def plain(x):
    """Convert to JSON values. Refuses NaN, infinity and unknown objects (so no stub can leak in)."""
    if type(x).__name__ == "ProxyArray":
        x = x.torch
    if isinstance(x, (torch.Tensor, np.ndarray, np.generic)):
        x = x.tolist()
    if isinstance(x, dict):
        return {k: plain(v) for k, v in x.items()}
    if isinstance(x, (list, tuple)):
        return [plain(v) for v in x]
    if isinstance(x, float):
        assert math.isfinite(x)
        return float(f"{x:.7g}")
    assert x is None or isinstance(x, (bool, int, str)), type(x)
    return x


def ten(x, dtype=torch.float32):
    return torch.tensor(x, dtype=dtype)


def arr(x, dtype):
    return wp.array(np.asarray(x, dtype=np.float32), dtype=dtype, device=DEV)


class Scene(dict):
    pass


def new_env(s):
    """A bare environment; step_dt and the episode length come from Isaac Lab's own properties."""
    real = lab("isaaclab.envs.manager_based_rl_env:ManagerBasedRLEnv")
    borrowed = {k: getattr(real, k) for k in ("physics_dt", "step_dt", "max_episode_length_s", "max_episode_length")}
    env = type("Env", (), borrowed)()
    env.cfg = NS(sim=NS(dt=s["physics_dt"]), decimation=s["decimation"], episode_length_s=s["max_episode_length_s"])
    env.num_envs, env.device, env.extras, env.script, env.calls = N, DEV, {}, {}, []
    env.sim = NS(is_playing=lambda: True, vis_marker_registry=MagicMock())
    return env


def scripted(env, key):
    env.calls.append(key)
    return env.script[key]


def load_isaac_lab(wheel):
    """Make the unpacked wheel importable without its simulator."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(wheel.resolve()))
    sys.meta_path.insert(0, StubFinder())
    builtins._isaaclab_tasks_registered = True  # skip importing every task package
    warnings.simplefilter("ignore", DeprecationWarning)
    torch.set_num_threads(1)
    wp.init()
