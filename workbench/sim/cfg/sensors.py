"""Configs of the sensors that measure contacts and motion."""

from workbench.utils.config import Config, configclass


@configclass
class SensorCfg(Config):
    """A sensor on some bodies of the asset `asset_name`."""

    asset_name: str = "robot"
    body_names: str | list[str] = ".*"


@configclass
class JointWrenchSensorCfg(SensorCfg):
    """The force and torque that each body takes from its parent, in the frame of the joint between them."""


@configclass
class ContactSensorCfg(SensorCfg):
    """Net contact force per body, for the last `history_length` physics steps, with air and contact times."""

    history_length: int = 1
    force_threshold: float = 1.0


@configclass
class HeightScanSensorCfg(SensorCfg):
    """Ground points under a grid that follows one body's position and yaw."""

    size: tuple[float, float] = (1.6, 1.0)
    resolution: float = 0.1
