"""A whole task."""

import pkgutil
import sys
from typing import Any

from workbench.envs.cfg import ManagerBasedEnvCfg
from workbench.envs.class_style import TERM_FIELDS, children, require_complete, with_attributes
from workbench.isaaclab.cfg.assets import RigidObjectCfg
from workbench.isaaclab.cfg.placeholders import Placeholder
from workbench.isaaclab.cfg.simulation import MJWarpSolverCfg, NewtonCfg, SimulationCfg
from workbench.isaaclab.cfg.spawners import RigidBodyMaterialCfg
from workbench.isaaclab.presets import changed, resolve_presets
from workbench.isaaclab.translation.agent import agent
from workbench.isaaclab.translation.common import first, recast, require
from workbench.isaaclab.translation.notes import Notes
from workbench.isaaclab.translation.scene import entries, scene
from workbench.isaaclab.translation.sensors import leaf
from workbench.mdp.actions.joints import JointPositionActionCfg, JointVelocityActionCfg, RelativeJointPositionActionCfg
from workbench.sim.cfg.assets import RigidObjectCfg as OurRigidObjectCfg
from workbench.sim.cfg.simulation import SimCfg
from workbench.terms.cfg import ManagerTermBaseCfg, ObservationGroupCfg
from workbench.terms.entity import SceneEntityCfg
from workbench.utils.config import Config, attributes, field_names, same
from workbench.utils.errors import ConfigError, describe

_CODE = ("func", "class_type", "function", "data_augmentation_func")


def _sim(cfg: Any) -> Any:
    if not isinstance(cfg, SimulationCfg):
        return cfg
    sim = SimCfg(dt=cfg.dt, gravity=cfg.gravity)
    if cfg.physics is None or isinstance(cfg.physics, Placeholder):
        return sim
    physics = require(cfg.physics, NewtonCfg, "cfg.sim.physics")
    solver = require(first(physics.solver_cfg, MJWarpSolverCfg()), MJWarpSolverCfg, "cfg.sim.physics.solver_cfg")
    own = {"substeps": physics.num_substeps, "deterministic": physics.deterministic}
    return recast(SimCfg, solver, dt=cfg.dt, gravity=cfg.gravity, contacts=not solver.disable_contacts, **own)


def _with_code(value: Any, path: str) -> Any:
    """A function or class may be named as 'module:name', in which '{DIR}' is the package of the config's class."""
    for name in _CODE if isinstance(value, Config) and not isinstance(value, Placeholder) else ():
        if isinstance(text := vars(value).get(name), str):
            owner = next((base for base in type(value).__mro__ if vars(base).get(name) == text), type(value))
            package = getattr(sys.modules.get(owner.__module__), "__package__", None) or ""
            try:
                setattr(value, name, pkgutil.resolve_name(text.replace("{DIR}", package)))
            except (ImportError, AttributeError, ValueError) as error:
                raise ConfigError(f"{path}.{name} is '{text}', which cannot be loaded. {describe(error)}") from error
    return value


def _off_if_empty(value: Any, _path: str) -> Any:
    """A base class may declare a group for its subclasses to fill."""
    if isinstance(value, ObservationGroupCfg) and not any(value.terms.values()):
        added = (item for name, item in attributes(value).items() if name not in field_names(ObservationGroupCfg))
        return value if any(item is not None for item in added) else None
    return value


def _select_whole_objects(cfg: Any) -> None:
    """An object's one body is named after its prim in Isaac Lab, and after its file here."""
    objects = {name: each for name, each in entries(cfg.scene).items() if isinstance(each, RigidObjectCfg)}

    def select(value: Any, _path: str) -> Any:
        if isinstance(value, SceneEntityCfg) and value.body_names and (found := objects.get(value.name)):
            patterns = [value.body_names] if isinstance(value.body_names, str) else value.body_names
            if found.prim_path and list(patterns) == [leaf(found.prim_path)]:
                value.body_names = None
        return value

    changed(cfg, select)


def _drop_replaced_offsets(actions: Any, notes: Notes) -> None:
    """In Isaac Lab the default pose, or zero, takes the place of a joint action's `offset`. Ours would add the two."""
    for name, action in children(actions).items():
        if isinstance(action, RelativeJointPositionActionCfg):
            is_replaced = first(action.use_zero_offset, True)
        else:
            is_replaced = (
                isinstance(action, JointPositionActionCfg | JointVelocityActionCfg) and action.use_default_offset
            )
        if is_replaced and not same(action.offset, 0.0):
            notes.no_effect(f"cfg.actions.{name}.offset")
            action.offset = 0.0


def translate(given: Any, base: type) -> ManagerBasedEnvCfg:
    """Our config of a task, whose terms may still be attributes. What `given` adds to `base` stays readable."""
    cfg, notes = resolve_presets(given), Notes()
    require_complete(cfg)
    notes.take_marks(cfg, "cfg")
    changed(cfg, _with_code)
    if hasattr(cfg, "validate_config"):
        cfg.validate_config()
    usual = getattr(cfg.sim, "physics_material", None)
    parts = {"sim": _sim(cfg.sim), "scene": scene(cfg.scene, usual, notes), "agent": agent(cfg.agent)}
    has_shapes = any(isinstance(asset, OurRigidObjectCfg) for asset in parts["scene"].assets.values())
    if not (has_shapes or usual is None or same(usual, RigidBodyMaterialCfg())):
        notes.no_effect("cfg.sim.physics_material")
    _select_whole_objects(cfg)
    _drop_replaced_offsets(cfg.actions, notes)
    changed(cfg, _off_if_empty)
    parts |= {name: first(getattr(cfg, name), {}) for name in TERM_FIELDS}
    plain = recast(ManagerBasedEnvCfg, cfg, seed=first(cfg.seed, getattr(cfg.agent, "seed", 0)), **parts)
    added = {name: value for name, value in vars(cfg).items() if name not in field_names(base)}
    for name, value in added.items():
        if any(isinstance(item, ManagerTermBaseCfg) for item in children(value).values()):  # no manager runs them
            notes.no_effect(name)
    notes.tell()
    return with_attributes(plain, added)
