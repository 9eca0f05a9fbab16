"""The scene and its ground."""

from typing import Any

from workbench.envs.class_style import with_attributes
from workbench.isaaclab.cfg.assets import ArticulationCfg, AssetBaseCfg
from workbench.isaaclab.cfg.placeholders import Placeholder
from workbench.isaaclab.cfg.scene import InteractiveSceneCfg, TerrainGeneratorCfg, TerrainImporterCfg
from workbench.isaaclab.cfg.sensors import SensorBaseCfg
from workbench.isaaclab.cfg.spawners import GroundPlaneCfg
from workbench.isaaclab.translation.assets import articulation, rigid_object
from workbench.isaaclab.translation.common import first, friction_of, recast, require
from workbench.isaaclab.translation.notes import Notes
from workbench.isaaclab.translation.sensors import GROUND, Prims, sensor
from workbench.sim.cfg import assets as our_assets
from workbench.sim.cfg import sensors as our_sensors
from workbench.sim.cfg.scene import SceneCfg
from workbench.sim.cfg.terrain import TerrainCfg
from workbench.utils import checks
from workbench.utils.config import Config, attributes, field_names
from workbench.utils.errors import ConfigError, require_choice

_PLANE = '<mujoco><worldbody><body name="ground"><geom type="plane" size="1 1 1"/></body></worldbody></mujoco>'


def _terrain(cfg: TerrainImporterCfg, path: str, notes: Notes) -> TerrainCfg:
    require_choice(f"{path}.terrain_type", cfg.terrain_type, ("plane", "generator"))
    friction = friction_of(cfg.physics_material, f"{path}.physics_material", notes, is_ground=True)
    if cfg.terrain_type == "plane":
        return TerrainCfg(friction=friction)
    grid = require(cfg.terrain_generator, TerrainGeneratorCfg, f"{path}.terrain_generator")
    level = cfg.max_init_terrain_level
    return recast(
        TerrainCfg,
        grid,
        terrain_type="generator",
        friction=friction,
        resolution=grid.horizontal_scale,
        seed=first(grid.seed, 0),
        max_init_level=min(level, grid.num_rows - 1) if isinstance(level, int) else level,
    )


def _plane(cfg: AssetBaseCfg, path: str, notes: Notes) -> Any:
    """Our terrain is at height 0, so a plane anywhere else is a static object."""
    friction = friction_of(cfg.spawn.physics_material, f"{path}.spawn.physics_material", notes, is_ground=True)
    start = our_assets.InitialStateCfg(pos=cfg.init_state.pos, rot=cfg.init_state.rot)
    height, tilt = (
        checks.vector(f"{path}.init_state.pos", start.pos, 3)[2],
        checks.vector(f"{path}.init_state.rot", start.rot, 4)[:2],
    )
    if not (height or any(tilt)):
        return TerrainCfg(friction=friction)
    return our_assets.FileObjectCfg(source=_PLANE, motion="static", init_state=start, friction=friction)


def _solid(cfg: Any, path: str, usual: Any, notes: Notes) -> Any:
    """Our config of a ground or an asset, or None for a light. Anything else stays as it is."""
    if isinstance(cfg, TerrainImporterCfg):
        return _terrain(cfg, path, notes)
    if isinstance(cfg, ArticulationCfg):
        return articulation(cfg, path, notes)
    if not isinstance(cfg, AssetBaseCfg):
        return cfg
    if isinstance(cfg.spawn, Placeholder):
        return None
    if isinstance(cfg.spawn, GroundPlaneCfg):
        return _plane(cfg, path, notes)
    return rigid_object(cfg, path, usual, notes)


def entries(cfg: SceneCfg) -> dict[str, Any]:
    """All that is in a scene, by name."""
    settings = field_names(InteractiveSceneCfg) - {"terrain"}
    added = {name: value for name, value in attributes(cfg).items() if name not in settings}
    if twice := [name for name in {*cfg.assets, *cfg.sensors} if added.get(name) is not None]:
        raise ConfigError(f"cfg.scene has '{twice[0]}' twice: as an attribute, and in a dict.")
    return {name: value for name, value in (added | cfg.assets | cfg.sensors).items() if value is not None}


def scene(cfg: SceneCfg, usual: Any, notes: Notes) -> SceneCfg:
    """`usual` is the material of the shapes that have none."""
    given = entries(require(cfg, SceneCfg, "cfg.scene"))
    ours = {name: _solid(value, f"cfg.scene.{name}", usual, notes) for name, value in given.items()}
    grounds = [name for name, value in ours.items() if isinstance(value, TerrainCfg)]
    if len(grounds) > 1:
        raise ConfigError(f"cfg.scene has more than one ground: {', '.join(grounds)}. Set all but one to None.")
    assets = {name: a for name, a in ours.items() if isinstance(a, our_assets.ArticulationCfg | our_assets.ObjectCfg)}
    paths = {
        GROUND if name in grounds else name: getattr(given[name], "prim_path", None) for name in (*assets, *grounds)
    }
    prims = Prims(paths, {name for name, asset in assets.items() if isinstance(asset, our_assets.ObjectCfg)})
    ours |= {name: sensor(s, f"cfg.scene.{name}", prims) for name, s in ours.items() if isinstance(s, SensorBaseCfg)}
    sensors = {name: value for name, value in ours.items() if isinstance(value, our_sensors.SensorBaseCfg)}
    rest = {name: value for name, value in ours.items() if name not in (*assets, *sensors, *grounds)}
    for name, value in rest.items():
        if value is not None and (isinstance(value, Config | type) or name not in field_names(type(cfg))):
            raise ConfigError(f"cfg.scene.{name} is no field of a scene, asset, sensor or ground, but {value!r}.")
    plain = recast(SceneCfg, cfg, terrain=ours[grounds[0]] if grounds else None, assets=assets, sensors=sensors)
    return with_attributes(plain, {name: value for name, value in rest.items() if value is not None})
