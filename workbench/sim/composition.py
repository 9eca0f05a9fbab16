"""The scene as one MuJoCo model: the ground, then each asset, then what only one engine needs.

Since those extras come last, an asset's bodies, joints, geoms and actuators have the same numbers on both engines.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import mujoco
import numpy as np

from workbench.sim.cfg.simulation import SimCfg
from workbench.sim.model.drives.speed_limits import add_speed_limits
from workbench.sim.model.files.sensors import point_at, release_world, seeing_the_worlds_shapes
from workbench.sim.model.messages import refusals
from workbench.sim.model.options import set_options
from workbench.sim.model.parts import Part
from workbench.sim.terrain import geoms
from workbench.sim.terrain.ground import Terrain
from workbench.sim.terrain.material import ground_material, let_touch_the_ground
from workbench.sim.terrain.windows import Window, plan_windows
from workbench.utils.errors import ConfigError


@dataclass(frozen=True)
class Place:
    """Where one part's entries start among those of an env. `bodies` are its columns in Tier 1, frames included."""

    bodies: slice
    # MuJoCo's id of its first body.
    body: int
    joint: int
    coord: int
    dof: int
    actuator: int
    control: int
    mocap: int


def places_of(parts: Mapping[str, Part]) -> dict[str, Place]:
    places, body, starts = {}, 0, np.array([1, 0, 0, 0, 0, 0, 0])
    for name, part in parts.items():
        model, count = part.model, len(part.carriers)
        places[name] = Place(slice(body, body + count), *starts.tolist())
        body += count
        starts += (model.nbody - 1, model.njnt, model.nq, model.nv, model.nactuator, model.nu, model.nmocap)
    return places


def body_columns(parts: Mapping[str, Part]) -> np.ndarray:
    """By MuJoCo's id, each body's column in Tier 1. The world's is -1."""
    starts = (place.bodies.start for place in places_of(parts).values())
    own = (start + np.arange(part.model.nbody - 1) for start, part in zip(starts, parts.values(), strict=True))
    return np.concatenate([[-1], *own])


@dataclass
class Composition:
    """A spec that an engine may add to before it compiles it."""

    spec: Any
    # Where its options depart from the files'.
    overrides: list[str]
    # Each window of the terrain, by the name of the body that holds its geoms.
    windows: dict[str, Window] = field(default_factory=dict)

    def compile(self) -> Any:
        with refusals("MuJoCo cannot compile the scene"):
            return self.spec.compile()


def _anchor_to_its_frame(spec: Any, name: str, part: Part) -> None:
    """Tie the equalities and flexes that hold on to a file's world to where that world lies in the scene."""
    anchor, tied = f"terrain/world of {name}", False
    for equality in spec.equalities:
        if equality.name.startswith(f"{name}/") and equality.objtype == mujoco.mjtObj.mjOBJ_BODY:
            for end in ("name1", "name2"):
                if getattr(equality, end) in ("", "world", f"{name}/world"):
                    setattr(equality, end, anchor)
                    tied = True
    for flex in (flex for flex in spec.flexes if flex.name.startswith(f"{name}/")):
        for listed in ("vertbody", "nodebody"):
            bodies = [anchor if body in ("world", f"{name}/world") else body for body in getattr(flex, listed)]
            setattr(flex, listed, bodies)
            tied |= anchor in bodies
    if tied:
        spec.worldbody.add_body(name=anchor, pos=part.start.frame[:3], quat=part.start.frame[3:])


def _require_sensors(spec: Any, name: str, part: Part) -> None:
    """MuJoCo attaches a file without the sensors that it cannot place, and the later readings would then shift."""
    for sensor in part.spec.sensors:
        if spec.sensor(f"{name}/{sensor.name}") is None:
            raise ConfigError(f"MuJoCo cannot take the sensor '{sensor.name}' of '{name}' into a scene.")


def _let_sensors_see_the_ground(spec: Any, name: str, part: Part, is_plane: bool) -> None:
    blind = [*(sensor for sensor, _ in part.floor_sensors), *seeing_the_worlds_shapes(part.spec)]
    if blind and not is_plane:
        raise ConfigError(
            f"The sensor '{blind[0]}' of '{name}' cannot see generated terrain. Use a ContactSensorCfg with "
            "filter='terrain', or a RayCasterCfg."
        )
    for sensor, end in part.floor_sensors:
        point_at(spec.sensor(f"{name}/{sensor}"), end, mujoco.mjtObj.mjOBJ_GEOM, geoms.PLANE)


def _excluded_from_the_world(parts: Mapping[str, Part]) -> list[str]:
    """The bodies that their file keeps from touching its world, and so its floor."""
    # A signature is 2**16 times the lower body's id, plus the higher's.
    return [
        f"{name}/{part.model.body(body).name}"
        for name, part in parts.items()
        for body in part.model.exclude_signature[part.model.exclude_signature < 2**16].tolist()
    ]


def compose(cfg: SimCfg, parts: Mapping[str, Part], terrain: Terrain, windowed: bool) -> Composition:
    """With `windowed`, a generated terrain is there only around the robots, and the engine has to move it along."""
    spec = mujoco.MjSpec()
    scene = Composition(spec, set_options(spec.option, cfg, parts))
    material, notes = ground_material(list(parts.values()), terrain.cfg.friction) if terrain.cfg else ({}, [])
    scene.overrides += notes
    plane = [geoms.add_plane(spec, material)] if terrain.cfg and terrain.tiles is None else []
    for name, part in parts.items():
        child, frame = part.spec.copy(), spec.worldbody.add_frame(pos=part.start.frame[:3], quat=part.start.frame[3:])
        child.option = spec.option
        let_touch_the_ground(child, part, list(parts.values()))
        of_world = release_world(child)
        with refusals(f"MuJoCo cannot add '{part.file.name}' to the scene"):
            spec.attach(child, prefix=f"{name}/", frame=frame)
        _require_sensors(spec, name, part)
        for sensor, end in of_world:
            setattr(spec.sensor(f"{name}/{sensor}"), f"{end}name", "world")
    for name, part in parts.items():
        _anchor_to_its_frame(spec, name, part)
        _let_sensors_see_the_ground(spec, name, part, is_plane=terrain.tiles is None)
    speeds = (
        (f"{name}/{part.joint_names[k]}", limit)
        for name, part in parts.items()
        for k, limit in part.drives.speed_limits.items()
    )
    add_speed_limits(spec, dict(speeds))
    moving = [
        f"{name}/{part.model.body(body).name}"
        for name, part in parts.items()
        for body in np.flatnonzero(part.model.body_treeid >= 0)
    ]
    # For each body that moves, the ground's geoms that it can touch.
    under = dict.fromkeys(moving, plane)
    if terrain.tiles is not None:
        excluded = _excluded_from_the_world(parts)
        fields = geoms.add_height_fields(spec, terrain.tiles)
        if not windowed:
            under = dict.fromkeys(moving, geoms.add_tiles(spec, terrain.tiles, fields, material))
            for body in excluded:
                spec.add_exclude(bodyname1=geoms.TERRAIN, bodyname2=body)
        for index, window in enumerate(plan_windows(terrain.tiles, parts) if windowed else ()):
            scene.windows[holder := f"terrain/window_{index}"] = window
            under |= dict.fromkeys(window.bodies, geoms.add_window(spec, holder, window, fields, material))
            for other in (body for body in moving if body not in window.bodies or body in excluded):
                spec.add_exclude(bodyname1=holder, bodyname2=other)
    for name, part in parts.items():
        for geom, contact in part.floor.pairs if part.floor else ():
            body = part.model.body(part.model.geom(geom).bodyid[0]).name
            for ground in under.get(f"{name}/{body}", ()):
                spec.add_pair(geomname1=ground, geomname2=f"{name}/{geom}", **contact)
    return scene
