"""Rigid objects as files for MuJoCo: one for each variant that the envs take turns to have."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

import numpy as np

from workbench.sim.cfg import values
from workbench.sim.cfg.assets import FileObjectCfg, ObjectCfg, RigidObjectCfg
from workbench.sim.model.enums import GEOM, JOINT
from workbench.sim.model.files import RobotFile, read_robot
from workbench.sim.model.files.mjcf import set_inertia
from workbench.utils import checks
from workbench.utils.errors import ConfigError, WorkbenchWarning, lookup, require_choice

_SHAPE_SIZES = {"box": 3, "sphere": 1, "capsule": 2, "cylinder": 2, "ellipsoid": 3}
_MESHES = (".obj", ".stl", ".ply", ".off", ".glb", ".gltf", ".dae", ".msh")
_UNREADABLE = (".usd", ".usda", ".usdc", ".usdz", ".step", ".stp", ".iges", ".igs", ".fbx", ".blend")
_MOST_VARIANTS = 256
# A loose object is hardly ever wider than this [m].
_LARGE = 10.0
# All variants of an object have to agree in these fields of their models.
_STRUCTURE = ("body_parentid", "geom_bodyid", "geom_type", "geom_contype", "geom_conaffinity", "geom_condim")


def object_files(cfg: ObjectCfg) -> list[RobotFile]:
    require_choice("motion", cfg.motion, ("dynamic", "kinematic", "static"))
    if not isinstance(cfg, RigidObjectCfg | FileObjectCfg):
        raise ConfigError(f"An object must be a RigidObjectCfg or a FileObjectCfg, got {cfg!r}.")
    own = ("source", "scale") if isinstance(cfg, FileObjectCfg) else ("size",)
    lists = {name: _variants(name, getattr(cfg, name)) for name in (*own, "mass", "friction", "color")}
    count = max(map(len, lists.values()))
    if count > _MOST_VARIANTS:
        raise ConfigError(f"An object may have {_MOST_VARIANTS} variants, and this one has {count}.")
    if any(len(each) not in (1, count) for each in lists.values()):
        lengths = ", ".join(f"{name} has {len(each)}" for name, each in lists.items() if len(each) != 1)
        raise ConfigError(f"Its lists of variants must be equally long and not empty, but {lengths}.")
    variants = (cfg.replace(**{name: each[k % len(each)] for name, each in lists.items()}) for k in range(count))
    return [_file(variant) for variant in variants]


def _variants(name: str, value: Any) -> list[Any]:
    """A size or a colour is a sequence itself, so only a sequence of sequences lists variants of one."""
    is_sequence = isinstance(value, list | tuple)
    if name == "scale" and isinstance(value, tuple) and len(value) == 3:
        raise ConfigError(
            f"Write scale=[{value}] for a scale along each axis, or scale={list(value)} for three variants."
        )
    if name in ("size", "color"):
        is_sequence = is_sequence and any(isinstance(item, list | tuple) for item in value)
    return list(value) if is_sequence else [value]


def _file(cfg: Any) -> RobotFile:
    mass = None if cfg.mass is None else checks.number("mass", cfg.mass, above=0.0)
    friction = None if cfg.friction is None else checks.number("friction", cfg.friction, above=0.0)
    color = None if cfg.color is None else values.color("color", cfg.color)
    weight = "" if mass is None else f'mass="{mass}"'
    if isinstance(cfg, RigidObjectCfg):
        file, mass = _one_body("", f'type="{cfg.shape}" size="{_half_sizes(cfg)}" {weight}'), None
    else:
        source, scale = cfg.source() if callable(cfg.source) else cfg.source, _scale(cfg.scale)
        if str(source).lower().endswith(_UNREADABLE):
            raise ConfigError(f"'{source}' cannot be read. Export it as MJCF, URDF or one of {', '.join(_MESHES)}.")
        if str(source).lower().endswith(_MESHES):
            path = Path(source).expanduser().absolute()
            if not path.is_file():
                raise ConfigError(f"There is no file '{path}'.")
            mesh = (
                f'<mesh name="mesh" file={quoteattr(str(path))} scale="{" ".join(map(str, scale))}" inertia="convex"/>'
            )
            file, mass = replace(_one_body(mesh, f'type="mesh" mesh="mesh" {weight}'), name=str(path)), None
        elif scale != (1.0, 1.0, 1.0):
            raise ConfigError(f"Only a mesh file can be scaled. Its name ends in one of {', '.join(_MESHES)}.")
        else:
            file = read_robot(source)
    return replace(file, spec=lambda visuals: _edited(file, visuals, mass, friction, color))


def _scale(value: Any) -> tuple[float, ...]:
    factors = checks.vector("scale", value, 3) if isinstance(value, list | tuple) else [value] * 3
    return tuple(checks.number("scale", factor, above=0.0) for factor in factors)


def warn_of_likely_mistakes(name: str, model: Any, shapes: np.ndarray) -> None:
    """Warn if a dynamic object would fall through everything, or seems to be in millimetres."""
    if not len(shapes):
        warnings.warn(f"'{name}' has no collision shape, so it falls through everything.", WorkbenchWarning, 2)
    elif (across := 2.0 * model.geom_rbound[shapes].max()) > _LARGE:
        message = f"'{name}' is {across:.0f} m across. If it is a mesh in millimetres, give it scale=0.001."
        warnings.warn(message, WorkbenchWarning, 2)


def _half_sizes(cfg: RigidObjectCfg) -> str:
    size = checks.vector(f"The size of a {cfg.shape}", cfg.size, lookup("shape", cfg.shape, _SHAPE_SIZES))
    checks.number("size", min(size), above=0.0)
    return " ".join(str(edge if index == 0 and len(size) < 3 else edge / 2.0) for index, edge in enumerate(size))


def _one_body(assets: str, geom: str) -> RobotFile:
    body = f'<body name="object"><freejoint/><geom {geom}/></body>'
    return read_robot(f"<mujoco><asset>{assets}</asset><worldbody>{body}</worldbody></mujoco>")


def _edited(file: RobotFile, visuals: bool, mass: float | None, friction: float | None, color: Any) -> Any:
    spec = file.spec(visuals)
    if moving := [joint.name for joint in spec.joints if joint.type != JOINT.FREE]:
        raise ConfigError(f"'{file.name}' is not rigid: it has the joints {', '.join(moving)}. Use an ArticulationCfg.")
    if len(spec.worldbody.bodies) > 1:
        raise ConfigError(f"'{file.name}' has {len(spec.worldbody.bodies)} separate bodies, and an object is one.")
    for geom in (geom for body in spec.bodies[1:] for geom in body.geoms):
        geom.friction[0] = friction or geom.friction[0]
        if color:
            geom.rgba, geom.material = (*color, 1.0), ""
    if mass is not None and not visuals:
        model = spec.compile()
        factor = mass / checks.number(f"The mass in '{file.name}'", model.body_mass.sum(), above=0.0)
        for body in spec.bodies[1:]:
            set_inertia(body, model.body(body.id), factor)
    return spec


def join_variants(spec: Any, variants: Sequence[Any]) -> np.ndarray | None:
    """Add the meshes of the other parts in `variants` to `spec`, which is the first one's.

    Returns each variant's mesh for each geom, by their ids in `spec`. That is None if there are no meshes.
    """
    first = variants[0]
    for other in variants[1:]:
        for name in (*_STRUCTURE, "body_pos", "body_quat"):
            start = 0 if name in _STRUCTURE else 2  # the root's own pose is state, so it may differ
            ours, theirs = (getattr(part.model, name)[start:] for part in (first, other))
            if not np.array_equal(ours, theirs):
                raise ConfigError(
                    f"'{other.file.name}' differs from '{first.file.name}' in its {name}. The variants of an object "
                    "need the same bodies, and collision shapes of the same kinds."
                )
    is_mesh = first.model.geom_type == GEOM.MESH
    if not is_mesh.any():
        return None
    ids, count = [first.model.geom_dataid], first.model.nmesh
    for index, other in enumerate(variants[1:], 1):
        assets = other.spec.copy()
        for element in (*assets.worldbody.bodies, *assets.worldbody.geoms, *assets.worldbody.sites):
            assets.delete(element)
        spec.attach(assets, prefix=f"variant {index}/", frame=spec.worldbody.add_frame())
        ids.append(np.where(is_mesh, other.model.geom_dataid + count, first.model.geom_dataid))
        count += other.model.nmesh
    return np.array(ids)
