"""Assets and their actuators."""

from dataclasses import MISSING
from typing import Any

from workbench.isaaclab.cfg.fields import no_effect, refused
from workbench.sim.cfg.assets import PerJoint
from workbench.sim.cfg.simulation import Quat, Vec3
from workbench.utils.config import Config, configclass

_FILE_ORDER = "Joints and bodies are in the robot file's order. A term can ask for another with preserve_order."


@configclass
class ActuatorBaseCfg(Config):
    """A value left at None is the robot file's. The limits go by their names of Isaac Lab 3.0 or by the older ones."""

    joint_names_expr: Any = MISSING
    stiffness: PerJoint | None = None
    damping: PerJoint | None = None
    armature: PerJoint | None = None
    friction: PerJoint | None = None
    dynamic_friction: PerJoint | None = None
    viscous_friction: PerJoint | None = None
    actuator_effort_limit: PerJoint | None = None
    actuator_velocity_limit: PerJoint | None = None
    joint_effort_limit: PerJoint | None = None
    joint_velocity_limit: PerJoint | None = None
    effort_limit: PerJoint | None = None
    velocity_limit: PerJoint | None = None
    effort_limit_sim: PerJoint | None = None
    velocity_limit_sim: PerJoint | None = None
    class_type: Any = refused("Write the model as the func of a wb.CustomActuatorCfg.")


@configclass
class ImplicitActuatorCfg(ActuatorBaseCfg):
    """Becomes a `wb.ImplicitActuatorCfg`."""


@configclass
class IdealPDActuatorCfg(ActuatorBaseCfg):
    """Becomes a `wb.IdealPDActuatorCfg`."""


@configclass
class DelayedPDActuatorCfg(IdealPDActuatorCfg):
    """Becomes a `wb.IdealPDActuatorCfg` with a delay, in physics steps."""

    min_delay: int = 0
    max_delay: int = 0


@configclass
class DCMotorCfg(IdealPDActuatorCfg):
    """Becomes a `wb.DCMotorCfg`."""

    saturation_effort: Any = MISSING


@configclass
class AssetBaseCfg(Config):
    """The ground, a static object, or a light. Sensors find an asset by its `prim_path`."""

    @configclass
    class InitialStateCfg(Config):
        """Where an asset starts. The velocities are for those that move, and a joint that is not named is at 0."""

        pos: Vec3 = (0.0, 0.0, 0.0)
        rot: Quat = (0.0, 0.0, 0.0, 1.0)
        lin_vel: Vec3 = (0.0, 0.0, 0.0)
        ang_vel: Vec3 = (0.0, 0.0, 0.0)
        joint_pos: dict[str, float] = {".*": 0.0}
        joint_vel: dict[str, float] = {".*": 0.0}

    prim_path: str | None = None
    spawn: Any = None
    init_state: InitialStateCfg = InitialStateCfg()
    class_type: Any = refused("Assets cannot be subclassed.")
    collision_group: Any = no_effect(0)
    debug_vis: Any = no_effect(False)
    semantic_tags: Any = no_effect()


@configclass
class RigidObjectCfg(AssetBaseCfg):
    """Becomes a `wb.RigidObjectCfg` or a `wb.FileObjectCfg`."""


@configclass
class ArticulationCfg(AssetBaseCfg):
    """Becomes a `wb.ArticulationCfg`."""

    actuators: dict[str, Any] = {}
    soft_joint_pos_limit_factor: float = 1.0
    joint_ordering: Any = refused(_FILE_ORDER)
    body_ordering: Any = refused(_FILE_ORDER)
    articulation_root_prim_path: Any = no_effect()
    actuator_value_resolution_debug_print: Any = no_effect(False)
