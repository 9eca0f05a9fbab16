"""One asset as a MuJoCo spec that is ready to be attached, with the names and numbers that address it afterwards."""

from dataclasses import dataclass, replace
from typing import Any

import mujoco
import numpy as np

from workbench.sim.cfg.assets import ArticulationCfg, RigidObjectCfg
from workbench.sim.model.drives.table import DriveTable, configure_drives
from workbench.sim.model.enums import JOINT
from workbench.sim.model.files import RobotFile, read_robot
from workbench.sim.model.floors import Floor, find_floor, remove_floor
from workbench.sim.model.frames import Frame, resolve_frames
from workbench.sim.model.messages import refusals
from workbench.sim.model.start import Keyframe, Start, read_keyframe, start_state
from workbench.sim.model.structure import ONLY_SLIDES, arrange, exclude_contacts, joints_in_order
from workbench.utils import checks
from workbench.utils.errors import ConfigError, lookup

_SHAPE_SIZES = {"box": 3, "sphere": 1, "capsule": 2}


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
    # False for a rigid object, whose XML is ours.
    is_file: bool = True

    @property
    def body_names(self) -> list[str]:
        """The file's bodies, and then the frames."""
        return [*_body_names(self.file, self.model), *(frame.name for frame in self.frames)]

    @property
    def carriers(self) -> list[int]:
        """For each of `body_names`, the index of the file's body that it is or is fixed to."""
        return [*range(self.model.nbody - 1), *(frame.body for frame in self.frames)]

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


def load_part(cfg: ArticulationCfg | RigidObjectCfg, on_ground: bool) -> Part:
    """`on_ground` says that the scene has a terrain, which takes the place of the file's floor."""
    if isinstance(cfg, RigidObjectCfg):
        part = load_part(
            ArticulationCfg(source=_object_xml(cfg), init_state=cfg.init_state, frames=cfg.frames), on_ground
        )
        return replace(part, is_file=False)
    if not isinstance(cfg, ArticulationCfg):
        raise ConfigError(f"An asset must be an ArticulationCfg or a RigidObjectCfg, got {cfg!r}.")
    file = read_robot(cfg.source)
    with refusals(f"MuJoCo cannot compile '{file.name}'"):
        return _build(file, cfg, on_ground)


def _build(file: RobotFile, cfg: ArticulationCfg, on_ground: bool) -> Part:
    spec, keyframe, overrides = file.spec(False), Keyframe(), list(file.overrides)
    overrides += _drop_what_is_not_simulated(spec)
    if file.kind == "mjcf":
        model = spec.compile()
        keyframe = read_keyframe(spec, model)
        overrides += ["The keyframe's velocities are left out. init_state sets those."] * keyframe.moves
        _fix_derived_values(spec, model)
    overrides += arrange(spec, file, cfg)
    if len(spec.bodies) < 2:
        raise ConfigError(f"'{file.name}' has no body that could move.")
    model = spec.compile()
    joints = [j for j in joints_in_order(model) if model.jnt_type[j] in (JOINT.SLIDE, JOINT.HINGE)]
    drives = configure_drives(spec, model, joints, cfg.actuators, file.velocity_limits)
    overrides += drives.overrides
    if pairs := exclude_contacts(spec, model, cfg.self_collisions):
        overrides.append(f"self_collisions=False keeps {pairs} pairs of its bodies from touching.")
    floor = find_floor(model) if on_ground else None
    if floor:
        remove_floor(spec, floor)
        overrides.append(f"The scene's terrain, with its own friction, takes the place of the floor '{floor.name}'.")
    if cfg.gravity_compensation:
        overrides.append("gravity_compensation cancels the weight of every body.")
    for body in spec.bodies[1:]:
        # MuJoCo relies on a simple body's centre of mass staying where it is. One that only slides has to stay simple.
        body.simple = bool(model.body_simple[model.body(body.name).id] == ONLY_SLIDES)
        body.gravcomp = 1.0 if cfg.gravity_compensation else body.gravcomp
    root = spec.worldbody.first_body()
    base = "fixed" if not root.joints else "floating" if root.joints[0].type == JOINT.FREE else "jointed"
    root.mocap = base == "fixed"
    model = spec.compile()
    start = start_state(model, joints, base, keyframe, cfg.init_state, floor.height if floor else 0.0, drives.kept)
    frames = resolve_frames(model, _body_names(file, model), cfg.frames)
    return Part(file, cfg, spec, model, base, joints, drives, start, floor, overrides, frames)


def _drop_what_is_not_simulated(spec: Any) -> list[str]:
    notes, sleep = [], mujoco.mjtEnableBit.mjENBL_SLEEP
    if spec.sensors:
        notes.append(f"The file's {len(spec.sensors)} sensors are left out. The scene's sensors come from its config.")
    if spec.compiler.fusestatic:
        notes.append("The file's fusestatic is not applied. merge_fixed_joints does the same.")
    if spec.option.enableflags & sleep:
        notes.append("Bodies never sleep, although the file lets them.")
    for element in (*spec.sensors, *spec.tuples, *spec.cameras, *spec.lights):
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


def _object_xml(cfg: RigidObjectCfg) -> str:
    size = checks.vector(f"The size of a {cfg.shape}", cfg.size, lookup("shape", cfg.shape, _SHAPE_SIZES))
    checks.number("size", min(size), above=0.0)
    halves = [edge if index == 0 and cfg.shape != "box" else edge / 2.0 for index, edge in enumerate(size)]
    mass, friction = checks.number("mass", cfg.mass, above=0.0), checks.number("friction", cfg.friction, above=0.0)
    geom = f'<geom type="{cfg.shape}" size="{" ".join(map(str, halves))}" mass="{mass}" friction="{friction}"/>'
    return f'<mujoco><worldbody><body name="object"><freejoint/>{geom}</body></worldbody></mujoco>'
