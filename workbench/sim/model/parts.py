"""One asset as a Newton builder, with the names and indices that address it afterwards."""

import re
import warnings
from dataclasses import dataclass
from typing import Any

import newton
import numpy as np
import warp as wp
from newton.solvers import SolverMuJoCo

from workbench.sim.cfg import ArticulationCfg, InitialStateCfg, RigidObjectCfg
from workbench.sim.model.drives import DriveTable, configure_drives
from workbench.sim.model.files import RobotFile, read_robot
from workbench.utils import checks, names
from workbench.utils.errors import ConfigError, WorkbenchError, lookup

_SCALAR_JOINTS = (newton.JointType.PRISMATIC, newton.JointType.REVOLUTE, newton.JointType.D6)
_SHAPE_SIZES = {"box": 3, "sphere": 1, "capsule": 2}
UNLIMITED = 1e5  # Newton marks the absence of a limit with a value beyond this


@dataclass
class Part:
    """`base` is 'floating', 'fixed', or 'jointed' if the root slides or turns against the world.

    Joints are the sliding and turning axes; `coords` and `dofs` index them in the builder.
    """

    builder: Any
    base: str
    body_names: list[str]
    joint_names: list[str]
    coords: list[int]
    dofs: list[int]
    drives: DriveTable
    file: RobotFile

    @property
    def joint_limits(self) -> np.ndarray:
        limits = np.array([self.builder.joint_limit_lower, self.builder.joint_limit_upper]).T[self.dofs]
        return np.where(np.abs(limits) > UNLIMITED, np.copysign(np.inf, limits), limits)

    @property
    def sliding(self) -> list[bool]:
        """For each joint, whether it slides rather than turns."""
        starts, axes = self.builder.joint_qd_start, self.builder.joint_dof_dim
        linear = {start + axis for start, (count, _) in zip(starts, axes, strict=True) for axis in range(count)}
        return [dof in linear for dof in self.dofs]

    @property
    def colliders(self) -> list[int]:
        return [i for i, flags in enumerate(self.builder.shape_flags) if flags & newton.ShapeFlags.COLLIDE_SHAPES]


def new_builder(gravity: Any = None) -> Any:
    builder = newton.ModelBuilder(gravity=gravity)
    SolverMuJoCo.register_custom_attributes(builder)
    builder.rigid_gap = 0.0  # the default of 0.1 m fills the contact buffers with pairs that do not touch
    return builder


def load_part(cfg: ArticulationCfg | RigidObjectCfg) -> Part:
    if isinstance(cfg, RigidObjectCfg):
        cfg = ArticulationCfg(source=_object_xml(cfg), init_state=cfg.init_state)
    if not isinstance(cfg, ArticulationCfg):
        raise ConfigError(f"An asset must be an ArticulationCfg or a RigidObjectCfg, got {cfg!r}.")
    file = read_robot(cfg.source)
    builder = _import(file, cfg)
    body_names = [_own_name(label, list(file.body_joints)) for label in builder.body_label]
    joint_names: list[str] = []
    coords: list[int] = []
    dofs: list[int] = []
    for joint, kind in enumerate(builder.joint_type):
        if builder.joint_articulation[joint] < 0:
            continue  # closes a loop
        axes = file.body_joints.get(body_names[builder.joint_child[joint]])
        count, start = sum(builder.joint_dof_dim[joint]), builder.joint_q_start[joint]
        if not axes or (kind in _SCALAR_JOINTS and len(axes) != count):
            name = builder.joint_label[joint].rpartition("/")[2]
            axes = [name] if count <= 1 else [f"{name}_{axis}" for axis in range(count)]
        if kind != newton.JointType.FIXED:
            pose = [value for axis in axes for value in file.keyframe.get(axis, ())]
            builder.joint_q[start : start + len(pose)] = pose
        if kind in _SCALAR_JOINTS:
            joint_names += axes
            coords += range(start, start + count)
            dofs += range(builder.joint_qd_start[joint], builder.joint_qd_start[joint] + count)
    base = {newton.JointType.FREE: "floating", newton.JointType.FIXED: "fixed"}.get(builder.joint_type[0], "jointed")
    drives = configure_drives(builder, cfg.actuators, file.drives, joint_names, dofs)
    part = Part(builder, base, body_names, joint_names, coords, dofs, drives, file)
    _place(part, cfg.init_state)
    if cfg.gravity_compensation:
        builder.custom_attributes["mujoco:gravcomp"].values = dict.fromkeys(range(builder.body_count), 1.0)
    return part


def _object_xml(cfg: RigidObjectCfg) -> str:
    size = checks.vector(f"The size of a {cfg.shape}", cfg.size, lookup("shape", cfg.shape, _SHAPE_SIZES))
    checks.number("size", min(size), above=0.0)
    halves = [edge if index == 0 and cfg.shape != "box" else edge / 2.0 for index, edge in enumerate(size)]
    mass, friction = checks.number("mass", cfg.mass, above=0.0), checks.number("friction", cfg.friction, above=0.0)
    geom = f'<geom type="{cfg.shape}" size="{" ".join(map(str, halves))}" mass="{mass}" friction="{friction}"/>'
    return f'<mujoco><worldbody><body name="object"><freejoint/>{geom}</body></worldbody></mujoco>'


def with_visuals(part: Part, cfg: ArticulationCfg | RigidObjectCfg) -> Any:
    """A builder with the part's bodies that also has the file's visual shapes, which the solver is spared."""
    if isinstance(cfg, RigidObjectCfg) or (part.file.kind == "mjcf" and part.file.mass_from_shapes):
        return part.builder
    return _import(part.file, cfg, visuals=True)


def _import(file: RobotFile, cfg: ArticulationCfg, visuals: bool = False) -> Any:
    builder = new_builder()
    options = {
        "floating": file.floating if cfg.fix_base is None else not cfg.fix_base,
        "enable_self_collisions": cfg.self_collisions,
        "collapse_fixed_joints": cfg.merge_fixed_joints,
    }
    try:
        if file.kind == "mjcf":
            # Visual shapes are loaded only where a body gets its mass from them.
            skipped = {
                "parse_mujoco_options": False,
                "parse_cameras": False,
                "parse_visuals": visuals or file.mass_from_shapes,
            }
            builder.add_mjcf(file.xml, **skipped, **options)
        else:
            if not file.mass_from_shapes:
                builder.default_shape_cfg.density = 0.0
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Skipped joint .* zero or negative mass")  # a frame, welded on
                builder.add_urdf(file.visual_xml if visuals else file.xml, collapse_massless_fixed_root=True, **options)
    except WorkbenchError:
        raise
    except Exception as error:
        raise ConfigError(f"Newton cannot load '{file.name}': {type(error).__name__}: {error}") from error
    if not builder.body_count:
        raise ConfigError(f"'{file.name}' has no body that could move.")
    return builder


def _own_name(label: str, known: list[str]) -> str:
    """The file's name for a body, from Newton's label: a path, with some characters replaced."""

    def plain(text: str) -> str:
        return re.sub(r"[^\w/]", "_", text)

    matches = [name for name in known if plain(label).endswith("/" + plain(name))]
    return max(matches, key=len) if matches else label.rpartition("/")[2]


def _place(part: Part, state: InitialStateCfg) -> None:
    """Make `state` the builder's own. A root's pose ends up in its joint alone, so that it can be viewed there."""
    builder = part.builder
    for values, given, index in (
        (builder.joint_q, state.joint_pos, part.coords),
        (builder.joint_qd, state.joint_vel, part.dofs),
    ):
        for at, value in zip(index, names.per_name(given, part.joint_names, [values[i] for i in index]), strict=True):
            values[at] = checks.number("An initial joint value", value)
    motion = wp.transform(*builder.joint_q[:7]) if part.base == "floating" else wp.transform_identity()
    pose = builder.joint_X_p[0] * motion * wp.transform_inverse(builder.joint_X_c[0])
    pos = pose.p if state.pos is None else wp.vec3(checks.vector("init_state.pos", state.pos, 3))
    rot = pose.q if state.rot is None else wp.quat(checks.vector("init_state.rot", state.rot, 4))
    if wp.length(rot) < 1e-6:
        raise ConfigError("init_state.rot must be a quaternion (x, y, z, w) that is not zero.")
    placed = wp.transform(pos, wp.normalize(rot))
    velocity = [
        *checks.vector("init_state.lin_vel", state.lin_vel, 3),
        *checks.vector("init_state.ang_vel", state.ang_vel, 3),
    ]
    if part.base == "floating":
        builder.joint_q[:7], builder.joint_qd[:6] = list(placed), velocity
        builder.joint_X_p[0] = builder.joint_X_c[0] = wp.transform_identity()
        return
    if any(velocity):
        raise ConfigError("init_state gives a root velocity, but the base is not floating.")
    for joint, parent in enumerate(builder.joint_parent):
        if parent < 0:
            builder.joint_X_p[joint] = placed * wp.transform_inverse(pose) * builder.joint_X_p[joint]
    if part.base == "fixed":
        builder.joint_X_p[0], builder.joint_X_c[0] = placed, wp.transform_identity()
