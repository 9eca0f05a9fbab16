"""Configs of robots, their drives, and objects."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from workbench.sim.cfg.simulation import Quat, Vec3
from workbench.utils.config import Config, configclass

# One value for all joints, or a dict of name pattern to value.
PerJoint = float | dict[str, float]
Source = str | Path | Callable[[], str | Path]


@configclass
class InitialStateCfg(Config):
    """Where an asset starts, relative to its env's origin. None keeps what the robot file says."""

    pos: Vec3 | None = None
    rot: Quat | None = None
    lin_vel: Vec3 = (0.0, 0.0, 0.0)
    ang_vel: Vec3 = (0.0, 0.0, 0.0)
    joint_pos: PerJoint | None = None
    joint_vel: PerJoint | None = None


@configclass
class ActuatorCfg(Config):
    """What all drives share. A value left at None is the robot file's.

    A given `stiffness` or `damping` replaces the file's actuators on the joint, and its passive spring or damper.
    Targets reach the drive `min_delay` to `max_delay` physics steps late, drawn per env and episode.
    The solver holds a joint to `velocity_limit_sim`. Only the DC motor and the terms read `velocity_limit`.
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
    velocity_limit_sim: PerJoint | None = None


@configclass
class ImplicitActuatorCfg(ActuatorCfg):
    """A PD drive that the solver integrates, stable at high gains. With no gains it is an effort drive."""


@configclass
class IdealPDActuatorCfg(ActuatorCfg):
    """A PD drive whose effort is worked out before each physics step."""


@configclass
class DCMotorCfg(ActuatorCfg):
    """An explicit PD drive whose effort falls from `saturation_effort` at rest to 0 at `velocity_limit`.

    A joint that a dict of `saturation_effort` leaves out keeps its full effort at any speed.
    """

    saturation_effort: PerJoint


@configclass
class CustomActuatorCfg(ActuatorCfg):
    """A drive in torch, such as a learned motor model. It is compiled like a term.

    `func(joint_pos, joint_vel, pos_target, vel_target, effort_target)` returns the effort; all are
    (envs, joints). If `func` has a `reset(env_ids)` method, that is called when envs reset.
    """

    func: Callable[..., Any]


@configclass
class FrameCfg(Config):
    """A place that acts as a massless body: at `pos` and `rot` on a `body`, or on a `site` of the file.

    It owns the contacts of `geoms`. Those are patterns of names, or positions among its body's collision geoms, where
    -1 is the last.
    """

    body: str | None = None
    site: str | None = None
    pos: Vec3 = (0.0, 0.0, 0.0)
    rot: Quat = (0.0, 0.0, 0.0, 1.0)
    geoms: str | int | list[str | int] | None = None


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
    frames: dict[str, FrameCfg] = {}


@configclass
class ObjectCfg(Config):
    """What all rigid objects share.

    A 'dynamic' one is free. A 'kinematic' one stays where its pose is written, and a 'static' one where it starts.
    A list in place of a size, source, scale, mass, friction or colour gives variants, which the envs have in turn.
    """

    init_state: InitialStateCfg = InitialStateCfg()
    motion: str = "dynamic"
    # Red, green and blue, from 0 to 1.
    color: Vec3 | list[Vec3] | None = None
    frames: dict[str, FrameCfg] = {}


@configclass
class RigidObjectCfg(ObjectCfg):
    """A primitive shape.

    `size` is the three widths of a box or an ellipsoid, a sphere's (radius,), or the (radius, length) of a capsule or
    a cylinder.
    """

    shape: str = "box"
    size: tuple[float, ...] | list[tuple[float, ...]] = (0.1, 0.1, 0.1)
    mass: float | list[float] = 1.0
    friction: float | list[float] = 1.0


@configclass
class FileObjectCfg(ObjectCfg):
    """A mesh file, or an MJCF or URDF file without moving joints. A value left at None is the file's.

    A mesh collides as its convex hull, has the density of water by default, and is the only kind that takes a `scale`.
    A scale along each axis goes into a list, as in `[(1, 1, 2)]`.
    """

    source: Source | list[Source]
    scale: float | list[float | Vec3] = 1.0
    mass: float | list[float] | None = None
    friction: float | list[float] | None = None
