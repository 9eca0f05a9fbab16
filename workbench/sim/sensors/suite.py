"""All sensors of a scene: checked, made, and updated when their kind asks for it."""

from collections.abc import Mapping
from typing import Any

from workbench.runtime.context import Runtime
from workbench.sim.assets.rigid_object import RigidObject
from workbench.sim.cfg.rays import CameraCfg, RayCasterCfg
from workbench.sim.cfg.sensors import (
    ContactSensorCfg,
    FrameTransformerCfg,
    HeightScanSensorCfg,
    ImuCfg,
    JointWrenchSensorCfg,
    MjcfSensorCfg,
)
from workbench.sim.engines.engine import Sensing
from workbench.sim.model.parts import Part
from workbench.sim.physics import Physics
from workbench.sim.sensors.base import Sensor
from workbench.sim.sensors.contact import ContactSensor
from workbench.sim.sensors.frame_transformer import FrameTransformer
from workbench.sim.sensors.height_scan import HeightScanSensor
from workbench.sim.sensors.imu import Imu
from workbench.sim.sensors.joint_wrench import JointWrenchSensor
from workbench.sim.sensors.mjcf import MjcfSensor
from workbench.sim.sensors.rays.camera import Camera
from workbench.sim.sensors.rays.ray_caster import RayCaster
from workbench.utils import checks
from workbench.utils.errors import ConfigError, about, lookup

_KINDS: dict[type, type[Sensor]] = {
    JointWrenchSensorCfg: JointWrenchSensor,
    ContactSensorCfg: ContactSensor,
    HeightScanSensorCfg: HeightScanSensor,
    MjcfSensorCfg: MjcfSensor,
    ImuCfg: Imu,
    FrameTransformerCfg: FrameTransformer,
    RayCasterCfg: RayCaster,
    CameraCfg: Camera,
}


def _kind_of(name: str, cfg: object) -> type[Sensor]:
    for cfg_type, kind in _KINDS.items():
        if isinstance(cfg, cfg_type):
            return kind
    raise ConfigError(f"Sensor '{name}' must be one of {', '.join(t.__name__ for t in _KINDS)}, got {cfg!r}.")


class Suite:
    """`check` comes before the engine is built, and `build` after the assets are."""

    def __init__(self, cfgs: Mapping[str, Any]) -> None:
        self._wanted = {name: (_kind_of(name, cfg), cfg) for name, cfg in cfgs.items()}
        self.sensors: dict[str, Any] = {}

    def wanted_from_file(self, asset: str) -> list[Any]:
        """The patterns that name sensors of the asset's own file."""
        wanted = self._wanted.values()
        return [cfg.sensor_names for kind, cfg in wanted if kind is MjcfSensor and cfg.asset_name == asset]

    def check(self, parts: Mapping[str, Part], has_terrain: bool) -> Sensing:
        """Refuse a wrong config, and return what the sensors need from the engine."""
        sensing = Sensing()
        for name, (kind, cfg) in self._wanted.items():
            with about(f"Sensor '{name}'"):
                if kind.needs_asset or cfg.asset_name is not None:
                    lookup("asset", cfg.asset_name, parts)
                checks.number("update_period", cfg.update_period, at_least=0.0)
                kind.check(cfg, parts, has_terrain)
                kind.ask(cfg, parts, sensing)
        return sensing

    def build(self, runtime: Runtime, physics: Physics, assets: Mapping[str, RigidObject]) -> None:
        for name, (kind, cfg) in self._wanted.items():
            with about(f"Sensor '{name}'"):
                self.sensors[name] = kind(runtime, physics, assets, name, cfg)

    def after_physics(self, last: bool, of_poses: bool) -> None:
        """Update the sensors of poses, or else the others. `last` marks the physics step that ends an env step."""
        for sensor in self.sensors.values():
            if (sensor.updates == "pose") == of_poses:
                may_read = last or sensor.updates == "every"
                sensor.clock.after_physics(may_read)
                if may_read:
                    sensor.update()

    def after_move(self) -> None:
        for sensor in self.sensors.values():
            if sensor.updates == "pose":
                sensor.clock.after_move()
                sensor.update()
