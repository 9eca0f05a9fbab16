"""The config of a scene."""

from workbench.sim.cfg.assets import ArticulationCfg, ObjectCfg
from workbench.sim.cfg.sensors import SensorBaseCfg
from workbench.sim.cfg.terrain import TerrainCfg
from workbench.utils.config import Config, configclass


@configclass
class SceneCfg(Config):
    """What each env holds. With `num_envs` None there are 64 envs on a CPU and 4,096 on a GPU.

    A subclass may have assets and sensors as attributes.
    """

    _extensible = True

    num_envs: int | None = None
    env_spacing: float = 4.0
    terrain: TerrainCfg | None = TerrainCfg()
    assets: dict[str, ArticulationCfg | ObjectCfg] = {}
    sensors: dict[str, SensorBaseCfg] = {}
