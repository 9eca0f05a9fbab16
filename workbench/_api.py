"""The public names of `workbench`, apart from those that need a UI."""

from workbench.envs.cfg import DirectEnvCfg, ManagerBasedEnvCfg
from workbench.envs.direct import DirectEnv
from workbench.envs.manager_based import ManagerBasedEnv
from workbench.probes.explorer import explore_graph
from workbench.probes.inspector import inspect_buffers
from workbench.probes.nan_watch import NanWatch
from workbench.probes.parity import check_parity
from workbench.probes.profiler import profile
from workbench.probes.travel.recorder import record
from workbench.probes.travel.recording import open_recording
from workbench.probes.travel.timeline import Timeline
from workbench.rl.policies.checkpoints import load_policy
from workbench.sim.cfg import (
    ArticulationCfg,
    ContactSensorCfg,
    CustomActuatorCfg,
    DCMotorCfg,
    HeightScanSensorCfg,
    IdealPDActuatorCfg,
    ImplicitActuatorCfg,
    InitialStateCfg,
    JointWrenchSensorCfg,
    RigidObjectCfg,
    SceneCfg,
    SimCfg,
    TerrainCfg,
)
from workbench.tasks.config_files import load_config, save_config
from workbench.tasks.registry import list_tasks, make, task_cfg
from workbench.tasks.starter.task import task_from_robot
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
    "CaptureUnsafeError",
    "CommandTerm",
    "CommandTermCfg",
    "ConfigError",
    "ConstantNoiseCfg",
    "ContactSensorCfg",
    "CurriculumTermCfg",
    "CustomActuatorCfg",
    "DCMotorCfg",
    "DirectEnv",
    "DirectEnvCfg",
    "EventTermCfg",
    "GaussianNoiseCfg",
    "HeightScanSensorCfg",
    "IdealPDActuatorCfg",
    "ImplicitActuatorCfg",
    "InitialStateCfg",
    "JointWrenchSensorCfg",
    "ManagerBasedEnv",
    "ManagerBasedEnvCfg",
    "ManagerTermBase",
    "ManagerTermBaseCfg",
    "ModifierBase",
    "ModifierCfg",
    "NanWatch",
    "NoiseModelCfg",
    "NoiseModelWithAdditiveBiasCfg",
    "ObservationGroupCfg",
    "ObservationTermCfg",
    "RecorderTermCfg",
    "RewardTermCfg",
    "RigidObjectCfg",
    "SceneCfg",
    "SceneEntityCfg",
    "SimCfg",
    "TerminationTermCfg",
    "TerrainCfg",
    "Timeline",
    "UniformNoiseCfg",
    "WorkbenchError",
    "WorkbenchWarning",
    "check_parity",
    "configclass",
    "explore_graph",
    "inspect_buffers",
    "io_descriptor",
    "list_tasks",
    "load_config",
    "load_policy",
    "make",
    "open_recording",
    "profile",
    "record",
    "save_config",
    "task_cfg",
    "task_from_robot",
    "warp_capturable",
    "warp_form",
]
