"""Isaac Lab's names for all that a task file imports, apart from `workbench.mdp` and `workbench.math`.

A config here that differs from ours has Isaac Lab's fields, and is translated when an env is built.
"""

from typing import Any

from workbench.isaaclab import other_names
from workbench.isaaclab.cfg.agents import (
    RslRlMLPModelCfg,
    RslRlOnPolicyRunnerCfg,
    RslRlPpoActorCriticCfg,
    RslRlPpoAlgorithmCfg,
    RslRlRNNModelCfg,
)
from workbench.isaaclab.cfg.assets import (
    ArticulationCfg,
    AssetBaseCfg,
    DCMotorCfg,
    DelayedPDActuatorCfg,
    IdealPDActuatorCfg,
    ImplicitActuatorCfg,
    RigidObjectCfg,
)
from workbench.isaaclab.cfg.scene import (
    ROUGH_TERRAINS_CFG,
    InteractiveSceneCfg,
    TerrainGeneratorCfg,
    TerrainImporterCfg,
)
from workbench.isaaclab.cfg.sensors import (
    CameraCfg,
    ContactSensorCfg,
    FrameTransformerCfg,
    ImuCfg,
    JointWrenchSensorCfg,
    PinholeCameraCfg,
    RayCasterCfg,
)
from workbench.isaaclab.cfg.simulation import MJWarpSolverCfg, NewtonCfg, SimulationCfg
from workbench.isaaclab.cfg.spawners import (
    ArticulationRootPropertiesCfg,
    CapsuleCfg,
    CollisionPropertiesCfg,
    CuboidCfg,
    CylinderCfg,
    GroundPlaneCfg,
    MassPropertiesCfg,
    MjcfFileCfg,
    ModelFileCfg,
    PreviewSurfaceCfg,
    RigidBodyMaterialCfg,
    RigidBodyPropertiesCfg,
    SphereCfg,
    UrdfFileCfg,
    UsdFileCfg,
)
from workbench.isaaclab.env_cfg import ManagerBasedRLEnvCfg
from workbench.isaaclab.helpers import (
    clone,
    index_fill_,
    lazy_export,
    load_yaml,
    replace,
    resolve_matching_names,
    resolve_matching_names_values,
)
from workbench.isaaclab.presets import PresetCfg, preset, resolve_presets
from workbench.isaaclab.stand_ins import ISAAC_NUCLEUS_DIR, ISAACLAB_NUCLEUS_DIR, stand_in
from workbench.utils.errors import missing_name

__all__ = [
    "ISAACLAB_NUCLEUS_DIR",
    "ISAAC_NUCLEUS_DIR",
    "ROUGH_TERRAINS_CFG",
    "ArticulationCfg",
    "ArticulationRootPropertiesCfg",
    "AssetBaseCfg",
    "CameraCfg",
    "CapsuleCfg",
    "CollisionPropertiesCfg",
    "ContactSensorCfg",
    "CuboidCfg",
    "CylinderCfg",
    "DCMotorCfg",
    "DelayedPDActuatorCfg",
    "FrameTransformerCfg",
    "GroundPlaneCfg",
    "IdealPDActuatorCfg",
    "ImplicitActuatorCfg",
    "ImuCfg",
    "InteractiveSceneCfg",
    "JointWrenchSensorCfg",
    "MJWarpSolverCfg",
    "ManagerBasedRLEnvCfg",
    "MassPropertiesCfg",
    "MjcfFileCfg",
    "ModelFileCfg",
    "NewtonCfg",
    "PinholeCameraCfg",
    "PresetCfg",
    "PreviewSurfaceCfg",
    "RayCasterCfg",
    "RigidBodyMaterialCfg",
    "RigidBodyPropertiesCfg",
    "RigidObjectCfg",
    "RslRlMLPModelCfg",
    "RslRlOnPolicyRunnerCfg",
    "RslRlPpoActorCriticCfg",
    "RslRlPpoAlgorithmCfg",
    "RslRlRNNModelCfg",
    "SimulationCfg",
    "SphereCfg",
    "TerrainGeneratorCfg",
    "TerrainImporterCfg",
    "UrdfFileCfg",
    "UsdFileCfg",
    "clone",
    "index_fill_",
    "lazy_export",
    "load_yaml",
    "preset",
    "replace",
    "resolve_matching_names",
    "resolve_matching_names_values",
    "resolve_presets",
    "stand_in",
]
__all__ += other_names.ALL


def __getattr__(name: str) -> Any:
    if name in other_names.ALL:
        return other_names.ALL[name]
    raise missing_name(__name__, name, __all__, other_names.advice(name))


def __dir__() -> list[str]:
    return sorted(__all__)
