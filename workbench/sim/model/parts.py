"""One asset as a MuJoCo spec that is ready to be attached, with the names and numbers that address it afterwards."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import mujoco
import numpy as np

from workbench.sim.cfg.assets import ArticulationCfg, FileObjectCfg, ObjectCfg
from workbench.sim.model.drives.table import DriveTable, configure_drives
from workbench.sim.model.enums import JOINT
from workbench.sim.model.files import RobotFile, read_robot
from workbench.sim.model.files.sensors import choose_sensors, release_floor, require_measured
from workbench.sim.model.floors import Floor, find_floor, remove_floor
from workbench.sim.model.frames import Frame, resolve_frames
from workbench.sim.model.messages import refusals
from workbench.sim.model.objects import join_variants, object_files, warn_of_likely_mistakes
from workbench.sim.model.start import Keyframe, Start, read_keyframe, start_state
from workbench.sim.model.structure import ONLY_SLIDES, arrange, colliders, exclude_contacts, joints_in_order
from workbench.utils import checks
from workbench.utils.errors import ConfigError, WorkbenchWarning


@dataclass
class Part:
    """`base` is 'floating', 'fixed', or 'jointed' if the root slides or turns against the world.

    `model` is `spec` compiled alone. `joints` are its ids of the sliding and turning joints, in their public order.
    """

    file: RobotFile
    cfg: ArticulationCfg
    spec: Any
    model: Any
    base: str
    joints: list[int]
    drives: DriveTable
    start: Start
    # The file's floor, if the scene's ground has taken its place.
    floor: Floor | None
    overrides: list[str]
    frames: list[Frame]
    # The file's sensors that named its floor, each with 'obj' or 'ref'.
    floor_sensors: list[tuple[str, str]]
    # False for a rigid object, whose file has no say in the scene's options.
    is_file: bool = True
    static: bool = False
    # For an object that differs by env: each variant's own model, and the ids that its geoms' meshes have in `model`.
    variants: list[Any] = field(default_factory=list)
    variant_meshes: np.ndarray | None = None

    @property
    def models(self) -> list[Any]:
        """Env i has the one at i modulo their count."""
        return self.variants or [self.model]

    @property
    def body_names(self) -> list[str]:
        """The file's bodies, and then the frames."""
        return [*_body_names(self.file, self.model), *(frame.name for frame in self.frames)]

    @property
    def carriers(self) -> list[int]:
        """For each of `body_names`, the index of the file's body that it is or is fixed to."""
        return [*range(self.model.nbody - 1), *(frame.body for frame in self.frames)]

    @property
    def floats_on_an_empty_root(self) -> bool:
        """Whether this is a URDF with a floating joint from a link such as 'world' to the robot."""
        model = self.model
        is_empty = not model.body_subtreemass[1] and not model.body_geomnum[1] and 1 not in model.body_parentid
        return self.file.kind == "urdf" and is_empty and JOINT.FREE in model.jnt_type

    @property
    def mass(self) -> float:
        """That of a floating robot without the other bodies in its file, and else that of all bodies."""
        return float(self.model.body_subtreemass[1 if self.base == "floating" else 0])

    @property
    def colliders(self) -> np.ndarray:
        """The geoms of `model` that can touch something."""
        return colliders(self.model, self.floor)

    @property
    def geom_owners(self) -> np.ndarray:
        """For each geom, the index in `body_names` of what owns its contacts. That is -1 for the file's world."""
        owners = self.model.geom_bodyid - 1
        for index, frame in enumerate(self.frames, self.model.nbody - 1):
            owners[list(frame.geoms)] = index
        return owners

    @property
    def joint_names(self) -> list[str]:
        return [self.model.joint(joint).name for joint in self.joints]

    @property
    def control_names(self) -> list[str]:
        """The inputs of the file's actuators. An actuator with several has them numbered."""
        counts = zip(self.drives.kept, self.model.actuator_ctrlnum.tolist(), strict=False)
        return [each.name + f"_{k}" * (count > 1) for each, count in counts for k in range(count)]

    @property
    def joint_references(self) -> np.ndarray:
        """MuJoCo's coordinate of each joint in the pose that the file describes. Ours is 0 there."""
        return self.model.qpos0[self.model.jnt_qposadr[self.joints]]

    @property
    def joint_limits(self) -> np.ndarray:
        limits = self.model.jnt_range[self.joints] - self.joint_references[:, None]
        return np.where(self.model.jnt_limited[self.joints, None], limits, (-np.inf, np.inf))

    @property
    def default_joint_pos(self) -> np.ndarray:
        return self.start.qpos[self.model.jnt_qposadr[self.joints]] - self.joint_references

    @property
    def sliding(self) -> list[bool]:
        """For each joint, whether it slides rather than turns."""
        return (self.model.jnt_type[self.joints] == JOINT.SLIDE).tolist()


def _body_names(file: RobotFile, model: Any) -> list[str]:
    names = (model.body(body).name for body in range(1, model.nbody))
    return [file.body_names.get(name, name) for name in names]


def load_part(cfg: ArticulationCfg | ObjectCfg, on_ground: bool, sensors: Sequence[Any] = ()) -> Part:
    """`on_ground` says that the scene has a terrain, which takes the place of the file's floor.

    `sensors` are patterns for those of the file's sensors that stay.
    """
    if isinstance(cfg, ArticulationCfg):
        for name in ("self_collisions", "merge_fixed_joints", "gravity_compensation"):
            checks.flag(name, getattr(cfg, name), or_number=True)
        if cfg.fix_base is not None:
            checks.flag("fix_base", cfg.fix_base, or_number=True)
        part = _load(read_robot(cfg.source), cfg, on_ground, sensors)
        if part.floats_on_an_empty_root:
            message = (
                f"The robot in '{part.file.name}' floats on the empty link '{part.body_names[0]}', which counts as its "
                "fixed root. So the root's pose and velocity are not the robot's. Set fix_base=False to leave it out."
            )
            warnings.warn(message, WorkbenchWarning, stacklevel=2)
        return part
    if not isinstance(cfg, ObjectCfg):
        raise ConfigError(f"An asset must be an ArticulationCfg, a RigidObjectCfg or a FileObjectCfg, got {cfg!r}.")
    like = ArticulationCfg(source="", init_state=cfg.init_state, frames=cfg.frames, fix_base=cfg.motion != "dynamic")
    parts = [_load(file, like, on_ground, sensors) for file in object_files(cfg)]
    for part in parts if isinstance(cfg, FileObjectCfg) and cfg.motion == "dynamic" else ():
        warn_of_likely_mistakes(part.file.name, part.model, part.colliders)
    part = replace(parts[0], is_file=False, overrides=[], static=cfg.motion == "static")
    if len(parts) > 1:
        with refusals(f"MuJoCo cannot join the variants of '{part.file.name}'"):
            part.variants, part.variant_meshes = [each.model for each in parts], join_variants(part.spec, parts)
            part.model = part.spec.compile()
    return part


def _load(file: RobotFile, cfg: ArticulationCfg, on_ground: bool, sensors: Sequence[Any]) -> Part:
    with refusals(f"MuJoCo cannot compile '{file.name}'"):
        return _build(file, cfg, on_ground, sensors)


def _build(file: RobotFile, cfg: ArticulationCfg, on_ground: bool, sensors: Sequence[Any]) -> Part:
    spec, keyframe, overrides = file.spec(False), Keyframe(), list(file.overrides)
    overrides += choose_sensors(spec, sensors) + _drop_what_is_not_simulated(spec)
    wanted, on_floor = [sensor.name for sensor in spec.sensors], []
    if file.kind == "mjcf":
        model = spec.compile()
        keyframe = read_keyframe(spec, model)
        overrides += ["The keyframe's velocities are left out. init_state sets those."] * keyframe.moves
        _fix_derived_values(spec, model)
    overrides += arrange(spec, file, cfg)
    if len(spec.bodies) < 2:
        raise ConfigError(f"'{file.name}' has no body that could move.")
    require_measured(spec, wanted)
    model = spec.compile()
    joints = [j for j in joints_in_order(model) if model.jnt_type[j] in (JOINT.SLIDE, JOINT.HINGE)]
    drives = configure_drives(spec, model, joints, cfg.actuators, file.velocity_limits)
    overrides += drives.overrides
    require_measured(spec, wanted)
    if pairs := exclude_contacts(spec, model, cfg.self_collisions):
        overrides.append(f"self_collisions=False keeps {pairs} pairs of its bodies from touching.")
    floor = find_floor(model) if on_ground else None
    if floor:
        on_floor = release_floor(spec, floor.name)
        remove_floor(spec, floor)
        overrides.append(f"The scene's terrain, with its own friction, takes the place of the floor '{floor.name}'.")
    if cfg.gravity_compensation:
        overrides.append("gravity_compensation cancels the weight of every body but loose objects.")
    loose = set(model.jnt_bodyid[model.jnt_type == JOINT.FREE].tolist()) - {1}
    for body in spec.bodies[1:]:
        # MuJoCo relies on a simple body's centre of mass staying where it is. One that only slides has to stay simple.
        body.simple = bool(model.body_simple[model.body(body.name).id] == ONLY_SLIDES)
        if cfg.gravity_compensation and model.body(body.name).rootid[0] not in loose:
            body.gravcomp = 1.0
    root = spec.worldbody.first_body()
    base = "fixed" if not root.joints else "floating" if root.joints[0].type == JOINT.FREE else "jointed"
    root.mocap = base == "fixed"
    model = spec.compile()
    start = start_state(model, joints, base, keyframe, cfg.init_state, floor.height if floor else 0.0, drives.kept)
    frames = resolve_frames(model, colliders(model, floor), _body_names(file, model), cfg.frames)
    return Part(file, cfg, spec, model, base, joints, drives, start, floor, overrides, frames, on_floor)


def _drop_what_is_not_simulated(spec: Any) -> list[str]:
    notes, sleep = [], mujoco.mjtEnableBit.mjENBL_SLEEP
    if spec.compiler.fusestatic:
        notes.append("The file's fusestatic is not applied. merge_fixed_joints does the same.")
    if spec.option.enableflags & sleep:
        notes.append("Bodies never sleep, although the file lets them.")
    for element in (*spec.tuples, *spec.lights):
        spec.delete(element)
    for body in spec.bodies:
        body.sleep = mujoco.mjtSleepPolicy.mjSLEEP_AUTO
    spec.compiler.fusestatic = False
    spec.option.enableflags &= ~int(sleep)
    return notes


def _fix_derived_values(spec: Any, model: Any) -> None:
    """Write down what the compiler has worked out from the file as a whole, since a scene is another whole."""
    for index, actuator in enumerate(spec.actuators):
        actuator.biasprm = model.actuator_biasprm[index]  # which now holds a damping in place of a damping ratio
        actuator.lengthrange = model.actuator_lengthrange[model.actuator_outadr[index]]
    for key in spec.keys:
        spec.delete(key)
    spec.nkey = 0
