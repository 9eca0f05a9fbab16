"""Robots and objects."""

import math
from functools import partial
from typing import Any

from workbench.isaaclab.cfg import assets as theirs
from workbench.isaaclab.cfg import spawners
from workbench.isaaclab.mjcf_edits import Edited, rename
from workbench.isaaclab.stand_ins import usd_advice
from workbench.isaaclab.translation.actuators import actuator
from workbench.isaaclab.translation.common import first, friction_of, merged, or_zero, recast, require
from workbench.isaaclab.translation.notes import Notes
from workbench.isaaclab.translation.sensors import is_in_env
from workbench.sim.cfg import assets as ours
from workbench.utils import checks
from workbench.utils.errors import ConfigError

_USD = (".usd", ".usda", ".usdc", ".usdz")
# What PhysX takes for a shape without a mass [kg/m^3].
_DENSITY = 1000.0
_OF_THE_FILE = "A robot's links are as its file has them. An event can change them."


def _model(spawn: spawners.FileCfg, path: str) -> Any:
    """The `ModelFileCfg` or the shape that a spawner of files names."""
    name = "usd_path" if isinstance(spawn, spawners.UsdFileCfg) else "asset_path"
    given = getattr(spawn, name)
    model = (
        given if isinstance(given, spawners.ModelFileCfg | spawners.CuboidCfg) else spawners.ModelFileCfg(source=given)
    )
    if (source := str(getattr(model, "source", ""))).lower().endswith(_USD):
        raise ConfigError(f"{path}.{name} is '{source}', but USD cannot be read. {usd_advice(source)}")
    return model


def _source(model: spawners.ModelFileCfg) -> Any:
    if not (model.joint_names or model.body_names):
        return model.source
    return Edited(model.source, partial(rename, joint=model.joint_names, body=model.body_names))


def _start(cfg: theirs.AssetBaseCfg, path: str, notes: Notes, extra_height: float = 0.0) -> ours.InitialStateCfg:
    state = require(cfg.init_state, theirs.AssetBaseCfg.InitialStateCfg, f"{path}.init_state")
    x, y, z = checks.vector(f"{path}.init_state.pos", state.pos, 3)
    if cfg.prim_path is not None and not is_in_env(cfg.prim_path, f"{path}.prim_path"):
        notes.not_simulated(f"{path}.prim_path", cfg.prim_path, "Each env gets its own, placed from the env's origin.")
    joints = or_zero(state.joint_pos) if isinstance(cfg, theirs.ArticulationCfg) else None
    speeds = None if joints is None else state.joint_vel
    position = (x, y, z + checks.number("extra_height", extra_height))
    return recast(ours.InitialStateCfg, state, pos=position, joint_pos=joints, joint_vel=speeds)


def articulation(cfg: theirs.ArticulationCfg, path: str, notes: Notes) -> ours.ArticulationCfg:
    at = f"{path}.spawn"
    spawn = require(cfg.spawn, spawners.FileCfg, at)
    model = require(_model(spawn, at), spawners.ModelFileCfg, f"The file of {at}")
    bodies = merged(spawn.rigid_props, spawners.RigidBodyPropertiesCfg, f"{at}.rigid_props")
    root = merged(spawn.articulation_props, spawners.ArticulationRootPropertiesCfg, f"{at}.articulation_props")
    shapes = merged(spawn.collision_props, spawners.CollisionPropertiesCfg, f"{at}.collision_props")
    if spawn.scale is not None and checks.vector(f"{at}.scale", spawn.scale, 3) != (1.0, 1.0, 1.0):
        raise ConfigError(f"{at}.scale is {spawn.scale}, but a robot cannot be scaled.")
    for name, value, harmless in (
        ("mass_props", spawn.mass_props, ()),
        ("physics_material", spawn.physics_material, ()),
        ("collision_props.collision_enabled", shapes.collision_enabled, (True,)),
        ("rigid_props.rigid_body_enabled", bodies.rigid_body_enabled, (True,)),
        ("rigid_props.kinematic_enabled", bodies.kinematic_enabled, (False,)),
        ("rigid_props.gravcomp", bodies.gravcomp, (0.0, 1.0)),
    ):
        if value not in (None, *harmless):
            notes.not_simulated(f"{at}.{name}", value, _OF_THE_FILE)
    if spawn.visual_material is not None:
        notes.no_effect(f"{at}.visual_material")
    touching = first(root.self_collision_enabled, root.enabled_self_collisions, getattr(spawn, "self_collision", False))
    drives = require(cfg.actuators, dict, f"{path}.actuators")
    return ours.ArticulationCfg(
        source=_source(model),
        frames=model.frames,
        init_state=_start(cfg, path, notes, model.extra_height),
        actuators={name: actuator(each, f"{path}.actuators.{name}", notes) for name, each in drives.items()},
        fix_base=first(spawn.fix_root_link, root.fix_root_link, getattr(spawn, "fix_base", None)),
        self_collisions=touching,
        merge_fixed_joints=getattr(spawn, "merge_fixed_joints", False),
        gravity_compensation=bool(bodies.disable_gravity) or bodies.gravcomp == 1.0,
        soft_joint_pos_limit_factor=cfg.soft_joint_pos_limit_factor,
    )


def _solid(spawn: Any, path: str) -> tuple[str, tuple[float, ...], float]:
    """The kind, size and volume of a shape."""
    if isinstance(spawn, spawners.CuboidCfg):
        size = checks.vector(f"{path}.size", spawn.size, 3)
        return "box", size, math.prod(size)
    if not isinstance(spawn, spawners.SphereCfg | spawners.CylinderCfg):
        raise ConfigError(f"{path} must be the config of a file or of a shape, got {spawn!r}.")
    radius = checks.number(f"{path}.radius", spawn.radius)
    ball = 4.0 / 3.0 * math.pi * radius**3
    if isinstance(spawn, spawners.SphereCfg):
        return "sphere", (radius,), ball
    height, has_caps = checks.number(f"{path}.height", spawn.height), isinstance(spawn, spawners.CapsuleCfg)
    return "capsule" if has_caps else "cylinder", (radius, height), math.pi * radius**2 * height + has_caps * ball


def _motion(cfg: theirs.AssetBaseCfg, path: str, notes: Notes) -> str:
    bodies = merged(cfg.spawn.rigid_props, spawners.RigidBodyPropertiesCfg, path)
    is_body = isinstance(cfg, theirs.RigidObjectCfg) or cfg.spawn.rigid_props is not None
    if not is_body or bodies.rigid_body_enabled is False:
        return "static"
    if bodies.kinematic_enabled:
        return "kinematic"
    for name in ("disable_gravity", "gravcomp"):
        if value := getattr(bodies, name):
            notes.not_simulated(f"{path}.{name}", value, "A free object always has its weight.")
    return "dynamic"


def rigid_object(cfg: theirs.AssetBaseCfg, path: str, usual: Any, notes: Notes) -> ours.ObjectCfg | None:
    """None for a shape that is only there to be seen."""
    at = f"{path}.spawn"
    spawn: Any = require(cfg.spawn, spawners.BodySpawnerCfg, at)
    is_file = isinstance(spawn, spawners.FileCfg)
    model = _model(spawn, at) if is_file else spawn
    touches = merged(spawn.collision_props, spawners.CollisionPropertiesCfg, f"{at}.collision_props").collision_enabled
    if not first(touches, is_file or spawn.collision_props is not None):
        if isinstance(cfg, theirs.RigidObjectCfg):
            raise ConfigError(f"{at} collides with nothing, but every object does here. Give it collision_props.")
        notes.no_effect(path)
        return None
    weight = merged(
        first(spawn.mass_props, getattr(model, "mass_props", None)), spawners.MassPropertiesCfg, f"{at}.mass_props"
    )
    material = first(spawn.physics_material, getattr(model, "physics_material", None))
    friction = None if material is None else friction_of(material, f"{at}.physics_material", notes)
    density = first(weight.density, merged(material, spawners.RigidBodyMaterialCfg, at).density)
    scale = checks.vector(f"{at}.scale", first(getattr(spawn, "scale", None), (1.0, 1.0, 1.0)), 3)
    shared: dict[str, Any] = {
        "init_state": _start(cfg, path, notes, getattr(model, "extra_height", 0.0)),
        "motion": _motion(cfg, f"{at}.rigid_props", notes),
    }
    if isinstance(spawn.visual_material, spawners.PreviewSurfaceCfg):
        shared["color"] = spawn.visual_material.diffuse_color
    if isinstance(model, spawners.ModelFileCfg):
        if density is not None and weight.mass is None:
            notes.not_simulated(f"{at}.mass_props.density", density, "An object from a file takes a mass.")
        shared |= {"source": _source(model), "frames": model.frames, "scale": [scale]}
        return ours.FileObjectCfg(mass=weight.mass, friction=friction, **shared)
    friction = friction or friction_of(usual, "cfg.sim.physics_material", notes)
    shape, size, volume = _solid(model, at)
    size = tuple(edge * factor for edge, factor in zip(size, scale, strict=False))
    mass = first(weight.mass, volume * math.prod(scale) * first(density, _DENSITY))
    return ours.RigidObjectCfg(shape=shape, size=size, mass=mass, friction=friction, **shared)
