"""The sensors of an MJCF file. A scene simulates only those that its config names."""

from collections.abc import Mapping, Sequence
from typing import Any

import mujoco

from workbench.utils import names
from workbench.utils.errors import ConfigError

_OBJECT, _KIND = mujoco.mjtObj, mujoco.mjtSensor
_OF_SHAPES = (_KIND.mjSENS_CONTACT, _KIND.mjSENS_GEOMDIST, _KIND.mjSENS_GEOMNORMAL, _KIND.mjSENS_GEOMFROMTO)


def choose_sensors(spec: Any, patterns: Sequence[Any]) -> list[str]:
    """Delete the sensors that none of `patterns` matches, and the cameras that no sensor needs. Says what went."""
    known = [sensor.name for sensor in spec.sensors]
    if patterns and not known:
        raise ConfigError("A sensor of its file is asked for, but the file has none.")
    kept = {known[index] for each in patterns for index in names.find(each, known, "sensor of the file")}
    for sensor in [sensor for sensor in spec.sensors if sensor.name not in kept]:
        spec.delete(sensor)
    needed = {name for sensor in spec.sensors for kind, name in _ends(sensor).values() if kind == _OBJECT.mjOBJ_CAMERA}
    for camera in [camera for camera in spec.cameras if camera.name not in needed]:
        spec.delete(camera)
    left_out = len(known) - len(kept)
    return [f"{left_out} of the file's sensors are left out, as no MjcfSensorCfg names them."] * bool(left_out)


def _ends(sensor: Any) -> dict[str, tuple[Any, str]]:
    return {end: (getattr(sensor, f"{end}type"), getattr(sensor, f"{end}name")) for end in ("obj", "ref")}


def require_measured(spec: Any, wanted: Sequence[str]) -> None:
    """Refuse a sensor whose subject the asset's config has taken out of `spec`."""
    finders = {_OBJECT.mjOBJ_JOINT: spec.joint, _OBJECT.mjOBJ_ACTUATOR: spec.actuator}
    for name in wanted:
        sensor = spec.sensor(name)
        if sensor is None or (sensor.objtype in finders and finders[sensor.objtype](sensor.objname) is None):
            raise ConfigError(f"The asset's config removes the joint or actuator that the sensor '{name}' measures.")


def point_at(sensor: Any, end: str, kind: Any, name: str) -> None:
    setattr(sensor, f"{end}type", kind)
    setattr(sensor, f"{end}name", name)


def _redirect(spec: Any, targets: Mapping[tuple[Any, str], tuple[Any, str]]) -> list[tuple[str, str]]:
    """Point the sensors that name a key at its value. Returns each one's name and 'obj' or 'ref'."""
    found = []
    for sensor in spec.sensors:
        for end, target in _ends(sensor).items():
            if target in targets:
                point_at(sensor, end, *targets[target])
                found.append((sensor.name, end))
    return found


def release_floor(spec: Any, floor: str) -> list[tuple[str, str]]:
    """Let the sensors that name the floor name the world's body for now."""
    return _redirect(spec, {(_OBJECT.mjOBJ_GEOM, floor): (_OBJECT.mjOBJ_BODY, "world")})


def release_world(spec: Any) -> list[tuple[str, str]]:
    """Let the sensors that name the world name the first body for now, or attaching the spec would drop them."""
    first = spec.worldbody.first_body().name
    return _redirect(spec, {(kind, "world"): (kind, first) for kind in (_OBJECT.mjOBJ_BODY, _OBJECT.mjOBJ_XBODY)})


def seeing_the_worlds_shapes(spec: Any) -> list[str]:
    """The rangefinders, and the sensors of contacts or distances that name the world's own body."""
    return [
        sensor.name
        for sensor in spec.sensors
        if sensor.type == _KIND.mjSENS_RANGEFINDER
        or (sensor.type in _OF_SHAPES and (_OBJECT.mjOBJ_BODY, "world") in _ends(sensor).values())
    ]
