"""The scene and its ground."""

from dataclasses import MISSING
from typing import Any

from workbench.isaaclab.cfg.fields import no_effect, not_simulated, refused
from workbench.isaaclab.cfg.spawners import RigidBodyMaterialCfg
from workbench.sim.cfg.scene import SceneCfg
from workbench.tasks.legged.velocity import mixed_terrain
from workbench.utils.config import Config, configclass


@configclass
class InteractiveSceneCfg(SceneCfg):
    """A scene whose attributes are its assets, its sensors and its ground. It has no ground by default."""

    terrain: Any = None
    lazy_sensor_update: Any = no_effect(True)
    replicate_physics: Any = no_effect(True)
    clone_in_fabric: Any = no_effect(False)
    filter_collisions: Any = not_simulated("Envs never touch each other.", True)


@configclass
class TerrainGeneratorCfg(Config):
    """A grid of tiles, of the kinds in `workbench.terrains`."""

    size: Any = MISSING
    sub_terrains: Any = MISSING
    num_rows: int = 1
    num_cols: int = 1
    border_width: float = 0.0
    horizontal_scale: float = 0.1
    curriculum: bool = False
    difficulty_range: tuple[float, float] = (0.0, 1.0)
    seed: int | None = None
    vertical_scale: Any = not_simulated("Heights are not rounded.", 0.005)
    slope_threshold: Any = not_simulated("Steps have vertical sides, and slopes stay as they are.", 0.75)
    border_height: Any = not_simulated("The border is level with the ground.", 1.0)
    class_type: Any = refused("Give a sub-terrain a function of your own.")
    color_scheme: Any = no_effect("none")
    use_cache: Any = no_effect(False)
    cache_dir: Any = no_effect()


@configclass
class TerrainImporterCfg(Config):
    """Becomes a `wb.TerrainCfg`. `terrain_type` is 'plane' or 'generator'."""

    prim_path: str | None = None
    terrain_type: str = "generator"
    terrain_generator: TerrainGeneratorCfg | None = None
    max_init_terrain_level: int | None = None
    physics_material: RigidBodyMaterialCfg = RigidBodyMaterialCfg()
    usd_path: Any = refused("USD cannot be read. A MeshFileTerrainCfg takes a mesh.")
    use_terrain_origins: Any = refused("Envs start on the tiles' origins.", True)
    class_type: Any = refused("The terrain cannot be subclassed.")
    visual_material: Any = no_effect()
    collision_group: Any = no_effect(-1)
    num_envs: Any = no_effect(1)
    env_spacing: Any = no_effect()
    debug_vis: Any = no_effect(False)


ROUGH_TERRAINS_CFG = TerrainGeneratorCfg(
    size=(8.0, 8.0), border_width=20.0, num_rows=10, num_cols=20, sub_terrains=mixed_terrain().sub_terrains
)
