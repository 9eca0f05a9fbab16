"""The public names that it takes to build an env, which load together."""

from workbench.envs.agent import PpoCfg
from workbench.envs.cfg import DirectEnvCfg, ManagerBasedEnvCfg, MeasureCfg
from workbench.envs.direct import DirectEnv
from workbench.envs.manager_based import ManagerBasedEnv
from workbench.mdp.actions.ik_controller import DifferentialIKControllerCfg
from workbench.mdp.actions.osc_settings import OperationalSpaceControllerCfg
from workbench.sim.cfg.assets import (
    ArticulationCfg,
    CustomActuatorCfg,
    DCMotorCfg,
    FileObjectCfg,
    FrameCfg,
    IdealPDActuatorCfg,
    ImplicitActuatorCfg,
    InitialStateCfg,
    RigidObjectCfg,
)
from workbench.sim.cfg.rays import CameraCfg, GridPatternCfg, LidarPatternCfg, PinholeCameraCfg, RayCasterCfg
from workbench.sim.cfg.scene import SceneCfg
from workbench.sim.cfg.sensors import (
    ContactSensorCfg,
    FrameTransformerCfg,
    HeightScanSensorCfg,
    ImuCfg,
    JointWrenchSensorCfg,
    MjcfSensorCfg,
    OffsetCfg,
)
from workbench.sim.cfg.simulation import SimCfg
from workbench.sim.cfg.terrain import TerrainCfg
from workbench.tasks.registry import list_tasks, make, task_cfg
from workbench.terms.base import ActionTerm, ManagerTermBase, ModifierBase
from workbench.terms.cfg import (
    ActionTermCfg,
    CommandTermCfg,
    ConstantNoiseCfg,
    CurriculumTermCfg,
    EventTermCfg,
    GaussianNoiseCfg,
    ManagerTermBaseCfg,
    ModifierCfg,
    NoiseModelCfg,
    NoiseModelWithAdditiveBiasCfg,
    ObservationGroupCfg,
    ObservationTermCfg,
    RecorderTermCfg,
    RewardTermCfg,
    TerminationTermCfg,
    UniformNoiseCfg,
)
from workbench.terms.command import CommandTerm
from workbench.terms.decorators import io_descriptor, warp_capturable, warp_form
from workbench.terms.entity import SceneEntityCfg
from workbench.utils.config import configclass
from workbench.utils.errors import CaptureUnsafeError, ConfigError, WorkbenchError, WorkbenchWarning

__all__ = [
    "ActionTerm",
    "ActionTermCfg",
    "ArticulationCfg",
    "CameraCfg",
    "CaptureUnsafeError",
    "CommandTerm",
    "CommandTermCfg",
    "ConfigError",
    "ConstantNoiseCfg",
    "ContactSensorCfg",
    "CurriculumTermCfg",
    "CustomActuatorCfg",
    "DCMotorCfg",
    "DifferentialIKControllerCfg",
    "DirectEnv",
    "DirectEnvCfg",
    "EventTermCfg",
    "FileObjectCfg",
    "FrameCfg",
    "FrameTransformerCfg",
    "GaussianNoiseCfg",
    "GridPatternCfg",
    "HeightScanSensorCfg",
    "IdealPDActuatorCfg",
    "ImplicitActuatorCfg",
    "ImuCfg",
    "InitialStateCfg",
    "JointWrenchSensorCfg",
    "LidarPatternCfg",
    "ManagerBasedEnv",
    "ManagerBasedEnvCfg",
    "ManagerTermBase",
    "ManagerTermBaseCfg",
    "MeasureCfg",
    "MjcfSensorCfg",
    "ModifierBase",
    "ModifierCfg",
    "NoiseModelCfg",
    "NoiseModelWithAdditiveBiasCfg",
    "ObservationGroupCfg",
    "ObservationTermCfg",
    "OffsetCfg",
    "OperationalSpaceControllerCfg",
    "PinholeCameraCfg",
    "PpoCfg",
    "RayCasterCfg",
    "RecorderTermCfg",
    "RewardTermCfg",
    "RigidObjectCfg",
    "SceneCfg",
    "SceneEntityCfg",
    "SimCfg",
    "TerminationTermCfg",
    "TerrainCfg",
    "UniformNoiseCfg",
    "WorkbenchError",
    "WorkbenchWarning",
    "configclass",
    "io_descriptor",
    "list_tasks",
    "make",
    "task_cfg",
    "warp_capturable",
    "warp_form",
]
