"""Configs of the simulation and of what is in the scene."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from workbench.utils.config import Config, configclass

Vec3 = tuple[float, float, float]
# One value for all joints, or a dict of name pattern to value.
PerJoint = float | dict[str, float]


@configclass
class SimCfg(Config):
    """Physics settings. One physics step lasts `dt` seconds and is solved in `substeps` parts.

    The `engine` is 'c' for MuJoCo on `threads` CPU threads, 'warp' for MuJoCo Warp, or 'auto': 'c' on a CPU and
    'warp' on a GPU. With `deterministic`, a GPU run repeats exactly and takes longer. A CPU run always repeats.
    """

    dt: float = 1.0 / 120.0
    substeps: int = 1
    gravity: Vec3 = (0.0, 0.0, -9.81)
    integrator: str = "implicitfast"
    cone: str = "pyramidal"
    impratio: float = 1.0
    iterations: int = 50
    ls_iterations: int = 20
    contacts: bool = True
    # Room per env; None sizes it from the collision shapes.
    max_contacts: int | None = None
    max_constraints: int | None = None
    solver: str = "newton"
    engine: str = "auto"
    # None uses every core that the process may run on.
    threads: int | None = None
    deterministic: bool = False


@configclass
class InitialStateCfg(Config):
    """Where an asset starts, relative to its env's origin. None keeps what the robot file says."""

    pos: Vec3 | None = None
    rot: tuple[float, float, float, float] | None = None
    lin_vel: Vec3 = (0.0, 0.0, 0.0)
    ang_vel: Vec3 = (0.0, 0.0, 0.0)
    joint_pos: PerJoint | None = None
    joint_vel: PerJoint | None = None


@configclass
class ActuatorCfg(Config):
    """What all drives share. A value left at None is the robot file's.

    A given `stiffness` or `damping` replaces the file's actuators on the joint, and its passive spring or damper.
    Targets reach the drive `min_delay` to `max_delay` physics steps late, drawn per env and episode.
    """

    joint_names_expr: str | list[str] = ".*"
    stiffness: PerJoint | None = None
    damping: PerJoint | None = None
    effort_limit: PerJoint | None = None
    velocity_limit: PerJoint | None = None
    armature: PerJoint | None = None
    friction: PerJoint | None = None
    min_delay: int = 0
    max_delay: int = 0


@configclass
class ImplicitActuatorCfg(ActuatorCfg):
    """A PD drive that the solver integrates, stable at high gains. With no gains it is an effort drive."""


@configclass
class IdealPDActuatorCfg(ActuatorCfg):
    """A PD drive whose effort is worked out before each physics step."""


@configclass
class DCMotorCfg(ActuatorCfg):
    """An explicit PD drive whose effort falls from `saturation_effort` at rest to 0 at `velocity_limit`."""

    saturation_effort: PerJoint


@configclass
class CustomActuatorCfg(ActuatorCfg):
    """A drive in torch, such as a learned motor model. It runs eagerly between the captured stages.

    `func(joint_pos, joint_vel, pos_target, vel_target, effort_target)` returns the effort; all are
    (envs, joints). If `func` has a `reset(env_ids)` method, that is called when envs reset.
    """

    func: Callable[..., Any]


@configclass
class ArticulationCfg(Config):
    """A robot. `source` is an MJCF or URDF file, its text, or a function that returns the path."""

    source: str | Path | Callable[[], str | Path]
    init_state: InitialStateCfg = InitialStateCfg()
    # Joints that no actuator names keep the file's drives.
    actuators: dict[str, ActuatorCfg] = {}
    # None: as an MJCF says; a URDF floats unless its root link is called 'world' or has no mass.
    fix_base: bool | None = None
    self_collisions: bool = False
    merge_fixed_joints: bool = False
    # Cancel the weight of every link, as the controllers of most arms do.
    gravity_compensation: bool = False
    soft_joint_pos_limit_factor: float = 1.0


@configclass
class RigidObjectCfg(Config):
    """A free body. `size` is a box's three edges, a sphere's (radius,) or a capsule's (radius, length)."""

    shape: str = "box"
    size: tuple[float, ...] = (0.1, 0.1, 0.1)
    mass: float = 1.0
    friction: float = 1.0
    init_state: InitialStateCfg = InitialStateCfg()


@configclass
class TerrainCfg(Config):
    """The ground: a 'plane', or from the 'generator' a grid of tiles, harder row by row along x.

    A contact takes the larger of its two frictions, so by default the robot's own decides.
    """

    terrain_type: str = "plane"
    friction: float = 0.01
    size: tuple[float, float] = (8.0, 8.0)
    num_rows: int = 10
    num_cols: int = 10
    border_width: float = 8.0
    resolution: float = 0.1
    # The columns take these in turn.
    kinds: tuple[str, ...] = ("slope_up", "slope_down", "stairs_up", "stairs_down", "noise")
    # Reached in the last row: rise over run, metres, metres.
    max_slope: float = 0.4
    max_step_height: float = 0.12
    max_noise: float = 0.06
    max_init_level: int | None = None
    seed: int = 0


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


@configclass
class SceneCfg(Config):
    """What each env holds. With `num_envs` None there are 64 envs on a CPU and 4,096 on a GPU."""

    num_envs: int | None = None
    env_spacing: float = 4.0
    terrain: TerrainCfg | None = TerrainCfg()
    assets: dict[str, ArticulationCfg | RigidObjectCfg] = {}
    sensors: dict[str, SensorCfg] = {}
