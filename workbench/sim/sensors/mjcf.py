"""Sensors that an asset's MJCF file defines."""

from collections.abc import Mapping
from typing import Any

import mujoco
import warp as wp

from workbench.sim.engines.engine import Sensing
from workbench.sim.model.drives.table import IMPLICIT
from workbench.sim.model.parts import Part
from workbench.sim.sensors.base import Sensor
from workbench.utils import names
from workbench.utils.errors import ConfigError

_AXES = {1: ("",), 3: (".x", ".y", ".z")}
_KIND = mujoco.mjtSensor
_QUATERNIONS = (int(_KIND.mjSENS_FRAMEQUAT), int(_KIND.mjSENS_BALLQUAT))
_OF_SUBTREES = [int(getattr(_KIND, f"mjSENS_SUBTREE{kind}")) for kind in ("COM", "LINVEL", "ANGMOM")]
_UNITS = {
    "N": ("TOUCH", "FORCE"),
    "N m": ("TORQUE",),
    "m": ("RANGEFINDER", "FRAMEPOS", "SUBTREECOM", "GEOMDIST", "GEOMFROMTO"),
    "m/s": ("VELOCIMETER", "FRAMELINVEL", "SUBTREELINVEL"),
    "m/s²": ("ACCELEROMETER", "FRAMELINACC"),
    "rad/s": ("GYRO", "FRAMEANGVEL", "BALLANGVEL"),
    "rad/s²": ("FRAMEANGACC",),
    "rad or m": ("JOINTPOS",),
    "rad/s or m/s": ("JOINTVEL",),
    "T": ("MAGNETOMETER",),
}
_UNIT_OF = {int(getattr(_KIND, f"mjSENS_{kind}")): unit for unit, kinds in _UNITS.items() for kind in kinds}


@wp.kernel
def _select(due: wp.array[wp.bool], columns: wp.array[int], whole: wp.array2d[float], out: wp.array2d[float]) -> None:
    env, k = wp.tid()
    if due[env]:
        out[env, k] = whole[env, columns[k]]


def _chosen(cfg: Any, part: Part) -> list[Any]:
    sensors = [part.model.sensor(index) for index in range(part.model.nsensor)]
    known = [sensor.name for sensor in sensors]
    return [sensors[k] for k in names.find(cfg.sensor_names, known, "sensor of the file", preserve_order=True)]


class MjcfSensor(Sensor):
    """`data.values` has the numbers of `sensor_names` side by side. A quaternion is x, y, z, w, as everywhere."""

    updates = "pose"

    @classmethod
    def check(cls, cfg: Any, parts: Mapping[str, Part], has_terrain: bool) -> None:
        part, has_wheel = parts[cfg.asset_name], any(each.drives.speed_limits for each in parts.values())
        for sensor in _chosen(cfg, part):
            of_all_bodies = sensor.type[0] in _OF_SUBTREES and sensor.objid[0] == 0
            if has_wheel and (of_all_bodies or sensor.type[0] == int(_KIND.mjSENS_E_KINETIC)):
                raise ConfigError(f"'{sensor.name}' would count the wheel behind velocity_limit_sim.")
            if sensor.type[0] == int(_KIND.mjSENS_JOINTACTFRC):
                if part.drives.kind[part.joints.index(sensor.objid[0])] != IMPLICIT:
                    raise ConfigError(f"'{sensor.name}' cannot see an explicit drive. Read data.applied_torque.")

    @classmethod
    def ask(cls, cfg: Any, parts: Mapping[str, Part], sensing: Sensing) -> None:
        sensing.of_files = True

    def _set_up(self) -> None:
        readings, sensors = self._physics.readings, _chosen(self.cfg, self._physics.parts[self._asset.name])
        if readings is None:
            raise ConfigError("The file has no such sensor.")
        columns, labels, self.sensor_names = [], [], [sensor.name for sensor in sensors]
        for sensor in sensors:
            size, turns = int(sensor.dim[0]), sensor.type[0] in _QUATERNIONS
            columns += [readings.first[self._asset.name] + sensor.adr[0] + (k + turns) % size for k in range(size)]
            axes = (".qx", ".qy", ".qz", ".qw") if turns else _AXES.get(size) or [f".{k}" for k in range(size)]
            labels += [sensor.name + axis for axis in axes]
        units = dict.fromkeys(_UNIT_OF[kind] for sensor in sensors if (kind := int(sensor.type[0])) in _UNIT_OF)
        values = self._allocate("values", [len(columns)], float, labels=[labels], unit=", ".join(units))
        self._arguments = [self.due, self.runtime.buffers.constant(columns).array, readings.values.array, values.array]

    def update(self) -> None:
        wp.launch(_select, self.data.values.shape, self._arguments)
