"""Configs of the sensors that measure contacts and motion."""

from workbench.sim.cfg.simulation import Quat, Vec3
from workbench.utils.config import Config, configclass


@configclass
class OffsetCfg(Config):
    """A pose in a body's frame. The rotation is a quaternion (x, y, z, w)."""

    pos: Vec3 = (0.0, 0.0, 0.0)
    rot: Quat = (0.0, 0.0, 0.0, 1.0)


@configclass
class SensorBaseCfg(Config):
    """A sensor on the asset `asset_name`. It keeps each reading for at least `update_period` seconds.

    `debug_vis` says whether the dashboard draws it. None draws all but a contact sensor without a filter.
    """

    asset_name: str = "robot"
    update_period: float = 0.0
    debug_vis: bool | None = None


@configclass
class SensorCfg(SensorBaseCfg):
    """A sensor on some bodies of the asset."""

    body_names: str | list[str] = ".*"


@configclass
class JointWrenchSensorCfg(SensorCfg):
    """The force and torque that each body takes from its parent, in the frame of the joint between them."""


@configclass
class ContactSensorCfg(SensorCfg):
    """Net contact force per body, for the last `history_length` physics steps, with air and contact times.

    Each entry of `filter` adds a column to `data.force_matrix_w`. It is 'terrain', an asset's name, or some of an
    asset's bodies, as in 'robot/.*finger'. With `include_frames`, a body also counts the contacts that its frames own.
    """

    history_length: int = 1
    force_threshold: float = 1.0
    filter: str | list[str] = []
    include_frames: bool = False
    track_air_time: bool = True


@configclass
class HeightScanSensorCfg(SensorCfg):
    """Ground points under a grid that follows one body's position and yaw."""

    size: tuple[float, float] = (1.6, 1.0)
    resolution: float = 0.1


@configclass
class MjcfSensorCfg(SensorBaseCfg):
    """Sensors that the asset's MJCF file defines, by patterns of their names. MuJoCo works them out."""

    sensor_names: str | list[str] = ".*"


@configclass
class ImuCfg(SensorCfg):
    """An accelerometer and a gyroscope, at `offset` on one body."""

    offset: OffsetCfg = OffsetCfg()

    OffsetCfg = OffsetCfg


@configclass
class FrameTransformerCfg(SensorCfg):
    """The poses of the `target_frames` as seen from one body, the source."""

    @configclass
    class FrameCfg(Config):
        """A target at `offset` on each of the bodies. It has its body's name unless `name` is given."""

        asset_name: str = "robot"
        body_names: str | list[str] = ".*"
        name: str | None = None
        offset: OffsetCfg = OffsetCfg()

    source_frame_offset: OffsetCfg = OffsetCfg()
    target_frames: list[FrameCfg]
