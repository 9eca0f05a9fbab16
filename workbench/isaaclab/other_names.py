"""The names of Isaac Lab that need no class of their own, and what to say of those that we lack."""

import re
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from workbench import terrains
from workbench.envs.agent import PpoCfg
from workbench.envs.manager_based import ManagerBasedEnv
from workbench.isaaclab.cfg import placeholders, sensors, spawners
from workbench.mdp.actions.ik_controller import DifferentialIKControllerCfg
from workbench.mdp.actions.osc_settings import OperationalSpaceControllerCfg
from workbench.sim.assets.articulation import Articulation
from workbench.sim.assets.rigid_object import RigidObject
from workbench.sim.cfg.rays import GridPatternCfg, LidarPatternCfg
from workbench.sim.cfg.sensors import OffsetCfg
from workbench.sim.sensors.contact import ContactSensor
from workbench.sim.sensors.frame_transformer import FrameTransformer
from workbench.sim.sensors.imu import Imu
from workbench.sim.sensors.rays.camera import Camera
from workbench.sim.sensors.rays.ray_caster import RayCaster
from workbench.terms import base
from workbench.terms import cfg as terms
from workbench.terms.command import CommandTerm
from workbench.terms.entity import SceneEntityCfg
from workbench.utils.config import configclass

_AS_OURS: tuple[Any, ...] = (
    *(base.ActionTerm, base.ManagerTermBase, base.ModifierBase, CommandTerm, SceneEntityCfg, configclass),
    *(terms.ActionTermCfg, terms.CommandTermCfg, terms.CurriculumTermCfg, terms.EventTermCfg, terms.ManagerTermBaseCfg),
    *(terms.ObservationGroupCfg, terms.ObservationTermCfg, terms.RewardTermCfg, terms.TerminationTermCfg),
    *(terms.ConstantNoiseCfg, terms.GaussianNoiseCfg, terms.UniformNoiseCfg),
    *(terms.ModifierCfg, terms.NoiseModelCfg, terms.NoiseModelWithAdditiveBiasCfg),
    *(DifferentialIKControllerCfg, OperationalSpaceControllerCfg, GridPatternCfg, LidarPatternCfg),
    *(ManagerBasedEnv, OffsetCfg),
)
# The same objects as in `workbench` and `workbench.terrains`.
SHARED: dict[str, Any] = {each.__name__: each for each in _AS_OURS}
SHARED |= {name: getattr(terrains, name) for name in terrains.__all__}
# Isaac Lab has a class for each physics engine where one does here.
SYNONYMS: dict[Any, tuple[str, ...]] = {
    spawners.ArticulationRootPropertiesCfg: ("NewtonArticulationCfg", "PhysxArticulationCfg"),
    spawners.CollisionPropertiesCfg: ("PhysxCollisionCfg", "UsdPhysicsCollisionCfg"),
    spawners.MassPropertiesCfg: ("MassCfg",),
    spawners.RigidBodyMaterialCfg: ("PhysxRigidBodyMaterialCfg", "RigidBodyMaterialBaseCfg"),
    spawners.RigidBodyPropertiesCfg: ("MujocoRigidBodyCfg", "PhysxRigidBodyCfg", "UsdPhysicsRigidBodyCfg"),
    sensors.CameraCfg: ("TiledCameraCfg",),
    sensors.ImuCfg: ("PvaCfg",),
    PpoCfg.SymmetryCfg: ("RslRlSymmetryCfg",),
    ManagerBasedEnv: ("ManagerBasedRLEnv",),
    terms.UniformNoiseCfg: ("AdditiveUniformNoiseCfg",),
    terms.GaussianNoiseCfg: ("AdditiveGaussianNoiseCfg",),
}
# What `env.scene[name]` gives, for annotations and `isinstance`.
TYPES = (Articulation, Camera, ContactSensor, FrameTransformer, Imu, RayCaster, RigidObject)
MARKERS = ("BLUE_ARROW_X_MARKER_CFG", "FRAME_MARKER_CFG", "GREEN_ARROW_X_MARKER_CFG", "RED_ARROW_X_MARKER_CFG")

ALL: dict[str, Any] = {
    **SHARED,
    **{name: kind for kind, names in SYNONYMS.items() for name in names},
    **{kind.__name__: kind for kind in TYPES},
    **{name: placeholders.CLASSES["VisualizationMarkersCfg"]() for name in MARKERS},
    **placeholders.CLASSES,
    "patterns": SimpleNamespace(GridPatternCfg=GridPatternCfg, LidarPatternCfg=LidarPatternCfg),
}

# By a pattern of the name.
_ADVICE = {
    "Deformable|Cable|Cloth|MPM|VBD|Coupler|SoftContact": "There are no deformables, cables or particles.",
    "SurfaceGripper": "There are no surface grippers.",
    "^DirectRLEnv": "A direct task is a wb.DirectEnv, with a wb.DirectEnvCfg.",
    "^DirectMARLEnv": "There are no multi-agent envs.",
    "^ManagerBasedEnvCfg$": "Use ManagerBasedRLEnvCfg, with rewards={} and terminations={}.",
    "Pink|RmpFlow|RMPFlow|TaskCfg$": "There is no Pink or RMPflow. Use mdp.DifferentialInverseKinematicsActionCfg.",
    "^NoiseModel$": "Noise is one of the configs. Write your own as a modifier.",
    "rtx|Rtx": "There is no RTX renderer.",
    "Collection": "Make each object an asset of its own.",
    "^Recorder": "A wb.RecorderTermCfg keeps the values of an observation-like term.",
    "^VisualizationMarkers$": "The dashboard draws commands and sensors by itself.",
    "ConverterCfg$": "Files are not converted. Leave out joint_drive, since the actuators set the drives.",
    "^Usd|_prims?(_|$)|_stage$|^spawn_": "There is no USD stage.",
}


def advice(name: str) -> str | None:
    """For a name that `workbench.isaaclab` lacks."""
    if name.startswith("_"):
        return None
    for module in ("workbench.mdp", "workbench.math"):
        if name in import_module(module).__all__:
            return f"It is in {module}."
    return next((text for pattern, text in _ADVICE.items() if re.search(pattern, name)), None)
