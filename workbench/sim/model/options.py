"""MuJoCo's options for a scene: the config decides those that it has, and the robot files the rest."""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from workbench.sim.cfg.simulation import SimCfg
from workbench.sim.model.parts import Part
from workbench.utils import checks
from workbench.utils.errors import require_choice

_OFF, _ON = mujoco.mjtDisableBit, mujoco.mjtEnableBit
_CHOICES = {
    field: {name: int(getattr(kind, prefix + name.upper())) for name in names}
    for field, kind, prefix, names in (
        ("integrator", mujoco.mjtIntegrator, "mjINT_", ("implicitfast", "implicit", "euler", "rk4", "discrete")),
        ("cone", mujoco.mjtCone, "mjCONE_", ("pyramidal", "elliptic")),
        ("solver", mujoco.mjtSolver, "mjSOL_", ("newton", "cg", "pgs")),
    )
}
_CONFIGURED = ("timestep", "gravity", "integrator", "cone", "impratio", "iterations", "ls_iterations", "solver")
_FROM_FILES = [name for name in dir(mujoco.MjOption) if name[0] != "_" and not name.endswith("flags")]
_FROM_FILES = [name for name in _FROM_FILES if name not in _CONFIGURED]
# Flags that the scene sets itself, and flags that only add diagnostics.
_OWN_OFF = int(_OFF.mjDSBL_CONTACT | _OFF.mjDSBL_AUTORESET | _OFF.mjDSBL_SENSOR | _OFF.mjDSBL_FILTERPARENT)
_IDLE_ON = int(_ON.mjENBL_ENERGY | _ON.mjENBL_FWDINV | _ON.mjENBL_INVDISCRETE)


def check_sim(cfg: SimCfg) -> None:
    checks.number("sim.dt", cfg.dt, above=0.0)
    checks.number("sim.impratio", cfg.impratio, above=0.0)
    checks.vector("sim.gravity", cfg.gravity, 3)
    for name in ("substeps", "iterations", "ls_iterations"):
        checks.integer(f"sim.{name}", getattr(cfg, name), at_least=1, at_most=10_000)
    for name, kind in (("integrator", "integrator"), ("cone", "friction cone"), ("solver", "solver")):
        require_choice(kind, getattr(cfg, name), _CHOICES[name])
    require_choice("engine", cfg.engine, ("auto", "c", "warp"))
    for name in ("contacts", "deterministic"):
        checks.flag(f"sim.{name}", getattr(cfg, name), or_number=True)
    if cfg.threads is not None:
        checks.integer("sim.threads", cfg.threads, at_least=1, at_most=1024)


def file_settings(part: Part) -> dict[str, Any]:
    """The file's options, as the fields of a SimCfg that would keep them."""
    option = part.model.opt
    settings = {name: getattr(option, name) for name in ("impratio", "iterations", "ls_iterations")}
    for name, choices in _CHOICES.items():
        settings[name] = next(text for text, value in choices.items() if value == getattr(option, name))
    contacts = not option.disableflags & _OFF.mjDSBL_CONTACT
    return {"dt": option.timestep, "gravity": tuple(option.gravity.tolist()), **settings, "contacts": contacts}


def set_options(option: Any, cfg: SimCfg, parts: Mapping[str, Part]) -> list[str]:
    """Fill a spec's `option`, and list where it departs from an asset's file. If files disagree, the first wins."""
    option.timestep, option.gravity, option.impratio = cfg.dt / cfg.substeps, cfg.gravity, cfg.impratio
    option.iterations, option.ls_iterations = cfg.iterations, cfg.ls_iterations
    for name, choices in _CHOICES.items():
        setattr(option, name, choices[getattr(cfg, name)])
    option.disableflags = int(_OFF.mjDSBL_FILTERPARENT) | (0 if cfg.contacts else int(_OFF.mjDSBL_CONTACT))
    plain, notes = mujoco.MjOption(), []
    for part in parts.values():
        option.disableflags |= part.model.opt.disableflags & ~_OWN_OFF
        option.enableflags |= part.model.opt.enableflags & ~_IDLE_ON
        for name in _FROM_FILES:
            if np.array_equal(getattr(option, name), getattr(plain, name)):
                setattr(option, name, getattr(part.model.opt, name))
    for asset, part in parts.items():
        own = part.model.opt
        for name, value in file_settings(part).items() if part.file.has_options and part.is_file else ():
            label, used = ("dt / sim.substeps", option.timestep) if name == "dt" else (name, getattr(cfg, name))
            if not np.array_equal(value, used):
                notes.append(f"Asset '{asset}': sim.{label} is {used}, and the file's is {value}.")
        others = [name for name in _FROM_FILES if not np.array_equal(getattr(own, name), getattr(option, name))]
        if (own.disableflags ^ option.disableflags) & ~_OWN_OFF or (own.enableflags ^ option.enableflags) & ~_IDLE_ON:
            others.append("flags")
        if others and part.is_file:
            notes.append(f"Asset '{asset}': another asset's file decides these options: {', '.join(others)}.")
    return notes
