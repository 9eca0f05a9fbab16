"""What rigid objects and articulations share: bodies, a root, and wrenches."""

from collections.abc import Sequence
from typing import Any

import torch
import warp as wp

from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import EnvMask, as_tensor
from workbench.runtime.context import Runtime, scoped
from workbench.sim.assets import writes
from workbench.sim.assets.controls import Controls
from workbench.sim.assets.data import Data, Explaining
from workbench.sim.assets.fields import ModelFields
from workbench.sim.assets.pending import PendingWrites
from workbench.sim.assets.tiers import derived_buffers
from workbench.sim.assets.wrenches import WrenchComposer, apply_wrenches
from workbench.sim.physics import Changed, Physics
from workbench.utils import names
from workbench.utils.errors import ConfigError


@wp.kernel
def _place_root(
    mask: wp.array[wp.bool],
    origins: wp.array[wp.vec3],
    default_pose: wp.array[wp.transform],
    default_velocity: wp.array[wp.spatial_vector],
    pose: wp.array[wp.transform],
    velocity: wp.array[wp.spatial_vector],
) -> None:
    i = wp.tid()
    if mask[i]:
        pose[i] = wp.transform(default_pose[i].p + origins[i], default_pose[i].q)
        velocity[i] = default_velocity[i]


@wp.kernel
def _accelerations(
    rate: float,
    body_vel: wp.array2d[wp.spatial_vector],
    body_vel_before: wp.array2d[wp.spatial_vector],
    joint_vel: wp.array2d[float],
    joint_vel_before: wp.array2d[float],
    body_acc: wp.array2d[wp.spatial_vector],
    joint_acc: wp.array2d[float],
) -> None:
    i, k = wp.tid()
    if k < body_vel.shape[1]:
        body_acc[i, k] = (body_vel[i, k] - body_vel_before[i, k]) * rate
    if k < joint_vel.shape[1]:
        joint_acc[i, k] = (joint_vel[i, k] - joint_vel_before[i, k]) * rate


class RigidObject(Explaining):
    """An asset in every env. `data` holds its Tier-1 and Tier-2 buffers.

    `_index` writers take a row per listed env; `_mask` writers take a row for every env, and can be
    captured. Poses are the link's and velocities the centre of mass's, both in the world frame.
    """

    is_initialized = True

    def __init__(
        self, runtime: Runtime, physics: Physics, changes: PendingWrites, name: str, cfg: Any, origins: Buffer
    ) -> None:
        part, self.cfg = physics.parts[name], cfg
        self.runtime, self._physics, self._changes = runtime, physics, changes
        self._part, self._origins = part, origins
        self.name, self.base, self._place = name, part.base, physics.places[name]
        self.is_fixed_base, self.is_static = part.base != "floating", part.static
        self.body_names, self.joint_names = list(part.body_names), list(part.joint_names)
        self.num_bodies, self.num_joints = len(self.body_names), len(self.joint_names)
        self.carriers = part.carriers
        self._carriers = runtime.buffers.constant(part.carriers).array
        self.num_instances, self.device = runtime.num_envs, str(runtime.device)
        self._buffers: dict[str, Buffer] = {}
        self._bind_bodies()
        self._bind_root()
        self.fields = ModelFields(runtime, physics, changes, name, self._buffers)
        self._controls = Controls(runtime, physics, name, self._buffers)
        self.actuator_names = list(self._controls.names)
        self._buffers |= derived_buffers(runtime, name, self._buffers)
        self.data = Data(runtime, self._buffers, body_names=self.body_names, joint_names=self.joint_names)
        self.data.copies["FORWARD_VEC_B"] = lambda: torch.eye(3, device=self.device)[0].repeat(self.num_instances, 1)
        pose, com = self.data.body_link_pose_w, self.data.body_com_pos_b
        # The first lasts until it is changed or the env resets, the second for one physics step.
        self.permanent_wrench_composer = WrenchComposer(runtime, f"{name}/permanent_wrench", pose, com)
        self.instantaneous_wrench_composer = WrenchComposer(runtime, f"{name}/instantaneous_wrench", pose, com)
        self._buffers["permanent_wrench"] = self.permanent_wrench_composer.parts
        self.zeroed_on_reset = [
            self.permanent_wrench_composer.parts,
            self.instantaneous_wrench_composer.parts,
            self.data.body_com_acc_w,
        ]

    def _adopt(self, field: str, array: wp.array, **about: Any) -> Buffer:
        self._buffers[field] = self.runtime.buffers.adopt(f"{self.name}/{field}", array, tier=1, **about)
        return self._buffers[field]

    def _allocate(self, field: str, columns: Sequence[int], dtype: Any = float, fill: Any = 0, **about: Any) -> Buffer:
        shape = (self.num_instances, *columns)
        self._buffers[field] = self.runtime.buffers.allocate(
            f"{self.name}/{field}", shape, dtype, fill, **{"tier": 1, **about}
        )
        return self._buffers[field]

    def _bodies(self, array: wp.array) -> wp.array:
        return array[:, self._place.bodies]

    def _bind_bodies(self) -> None:
        state, inertia, labels = self._physics.state, self._physics.inertia, [self.body_names]
        world: dict[str, Any] = {"labels": labels, "frame": "world"}
        self._adopt("body_link_pose_w", self._bodies(state.body_q), alias=True, unit="m", **world)
        self._adopt("body_com_vel_w", self._bodies(state.body_qd), alias=True, unit="m/s, rad/s", **world)
        self._allocate("body_com_acc_w", [self.num_bodies], wp.spatial_vector, unit="m/s², rad/s²", **world)
        self._allocate("body_vel_before", [self.num_bodies], wp.spatial_vector, role="scratch", tier=None)
        inertial = self._changes.marker(Changed.INERTIA, moved=True)
        for field, array, frame, unit in (
            ("body_mass", inertia.mass, "", "kg"),
            ("body_com_pos_b", inertia.com, "body", "m"),
            ("body_inertia", inertia.tensor, "body", "kg m²"),
        ):
            buffer = self._adopt(
                field, self._bodies(array), role="parameter", labels=labels, frame=frame, unit=unit, on_write=inertial
            )
            self._keep_default(field, buffer)
        if self._part.model.ngeom:
            friction = self._physics.friction.values[:, self._physics.friction.columns[self.name], 0]
            shapes = [[self._part.model.geom(geom).name for geom in range(self._part.model.ngeom)]]
            rubbed = self._changes.marker(Changed.FRICTION)
            self._adopt("shape_friction", friction, role="parameter", labels=shapes, on_write=rubbed)
            self._buffers["shape_body"] = self.runtime.buffers.constant(self._part.model.geom_bodyid - 1)
        gravity, pulled = self._physics.gravity, self._changes.marker(Changed.GRAVITY, moved=True)
        # All assets show the same arrays, and the first one owns them.
        about: dict[str, Any] = {"role": "parameter", "frame": "world", "alias": self._place.bodies.start > 0}
        self._adopt("gravity_w", gravity.vector, unit="m/s²", on_write=pulled, **about)
        self._buffers["default_gravity_w"] = self.runtime.buffers.constant(gravity.vector.numpy(), float)
        self._adopt("gravity_direction_w", gravity.direction, read_only="Write data.gravity_w.", **about)

    def _keep_default(self, field: str, buffer: Buffer) -> None:
        """The file's values, one row for all envs: what randomisation starts from every time."""
        self._buffers[f"default_{field}"] = self.runtime.buffers.constant(buffer.numpy()[0], buffer.array.dtype)

    def _bind_root(self) -> None:
        """View the root where the solver reads it from, so that a write there is all that moves it."""
        state, place = self._physics.state, self._place
        pose, velocity = self._bodies(state.body_q)[:, 0], self._bodies(state.body_qd)[:, 0]
        if self.base == "floating":
            pose = state.joint_q[:, place.coord : place.coord + 7].view(wp.transform)
            velocity = state.joint_qd[:, place.dof : place.dof + 6].view(wp.spatial_vector)
        elif self.base == "fixed":
            pose = state.mocap_q[:, place.mocap]
        moved = self._changes.marker(moved=True)
        self._adopt("root_link_pose_w", pose, alias=self.base != "fixed", frame="world", unit="m", on_write=moved)
        self._adopt("root_com_vel_w", velocity, alias=True, frame="world", unit="m/s, rad/s", on_write=moved)
        default = self._buffers["root_link_pose_w"].numpy()[0]  # no env has been moved to its origin yet
        self._allocate("default_root_pose", [], wp.transform, default, role="parameter", frame="env", unit="m")
        speed = self._part.start.root_vel
        self._allocate(
            "default_root_vel", [], wp.spatial_vector, speed, role="parameter", frame="world", unit="m/s, rad/s"
        )

    def find_bodies(self, name_keys: str | Sequence[str], preserve_order: bool = False) -> tuple[list[int], list[str]]:
        """The indices and names of the bodies that match."""
        ids = names.find(name_keys, self.body_names, "body", preserve_order)
        return ids, [self.body_names[index] for index in ids]

    def model_field(self, name: str) -> Buffer:
        """Each env's values of a field of MuJoCo's model, such as 'dof_damping'. Write to it with `assign`."""
        return self.fields.buffer(name)

    def require_base(self, action: str, *bases: str) -> None:
        if self._part.static:
            raise ConfigError(f"Cannot {action} of '{self.name}', which is static. Give it motion='kinematic'.")
        if self.base not in bases:
            raise ConfigError(f"Cannot {action} of '{self.name}': its base is {self.base}, not {' or '.join(bases)}.")

    @scoped
    def write_root_pose_to_sim_index(self, root_pose: Any, env_ids: Any = None) -> None:
        """Set the link's pose in the world, from a row per listed env."""
        self.require_base("write the root pose", "floating", "fixed")
        writes.write_by_index(self.runtime.buffers, self.data.root_link_pose_w, "root_pose", root_pose, env_ids)

    @scoped
    def write_root_pose_to_sim_mask(self, root_pose: Any, env_mask: Any = None) -> None:
        """Set the link's pose in the masked envs, from a row for every env. It can be captured."""
        self.require_base("write the root pose", "floating", "fixed")
        writes.write_by_mask(self.data.root_link_pose_w, "root_pose", root_pose, env_mask)

    @scoped
    def write_root_velocity_to_sim_index(self, root_velocity: Any, env_ids: Any = None) -> None:
        """The root of a fixed base stays at rest whatever is written, as in Isaac Lab."""
        self.require_base("write the root velocity", "floating", "fixed")
        writes.write_by_index(self.runtime.buffers, self.data.root_com_vel_w, "root_velocity", root_velocity, env_ids)

    @scoped
    def write_root_velocity_to_sim_mask(self, root_velocity: Any, env_mask: Any = None) -> None:
        """Set the centre of mass's velocity in the masked envs, from a row for every env. It can be captured."""
        self.require_base("write the root velocity", "floating", "fixed")
        writes.write_by_mask(self.data.root_com_vel_w, "root_velocity", root_velocity, env_mask)

    write_root_link_pose_to_sim_index = write_root_pose_to_sim_index
    write_root_com_velocity_to_sim_index = write_root_velocity_to_sim_index

    def write_data_to_sim(self) -> None:
        """Does nothing, since targets and wrenches reach the engine before each physics step."""

    @scoped
    def _write_parameter(
        self, target: Buffer, name: str, values: Any, env_ids: Any, ids: Any, columns: Sequence[int] | None = None
    ) -> None:
        writes.write_parameter(target, name, values, env_ids, ids, columns or list(range(target.shape[1])))

    def set_masses_index(self, masses: Any, body_ids: Any = None, env_ids: Any = None) -> None:
        """Set masses, from values for the listed envs and bodies. The inertias stay as they are."""
        self._write_parameter(self.data.body_mass, "masses", masses, env_ids, body_ids)

    def set_inertias_index(self, inertias: Any, body_ids: Any = None, env_ids: Any = None) -> None:
        """Set inertia tensors in the links' axes, each as 3 x 3 or as 9 numbers."""
        tensors = as_tensor("inertias", inertias, self.runtime.device)
        tensors = tensors.unflatten(-1, (3, 3)) if tensors.shape[-1:] == (9,) else tensors
        self._write_parameter(self.data.body_inertia, "inertias", tensors, env_ids, body_ids)

    def apply_drives(self) -> None:
        self._controls.apply()

    def apply_wrenches(self) -> None:
        data = self.data
        inputs = [
            self.permanent_wrench_composer.parts,
            self.instantaneous_wrench_composer.parts,
            data.body_link_pose_w,
            data.body_com_pos_b,
            data.body_com_vel_w,
            data.body_vel_before,
        ]
        layout = [self._carriers, self._part.model.nbody - 1, self._place.body]
        arguments = [*(buffer.array for buffer in inputs), *layout, self._physics.engine["xfrc_applied"]]
        wp.launch(apply_wrenches, data.body_com_vel_w.array.shape, arguments)

    def after_physics(self) -> None:
        """Bring Tier 1 up to date where it cannot be a view of the solver's state."""

    def before_kinematics(self) -> None:
        """Hand writes to the solver's state where Tier 1 cannot be a view of it."""

    def publish_gains(self) -> None:
        """Hand the drives' gains and limits to the engine."""

    def update_accelerations(self) -> None:
        """Finite differences over the last physics step."""
        if self._part.static:
            return
        fields = ("body_com_vel_w", "body_vel_before", "joint_vel", "joint_vel_before", "body_com_acc_w", "joint_acc")
        arrays = [self._buffers[field].array if field in self._buffers else None for field in fields]
        wp.launch(
            _accelerations,
            (self.num_instances, max(self.num_bodies, self.num_joints)),
            [1.0 / self._physics.cfg.dt, *arrays],
        )

    def reset_to_default(self, mask: EnvMask) -> None:
        self._controls.reset(mask.warp)
        self.reset_root(mask.warp)

    def reset_root(self, mask: wp.array) -> None:
        if self.base != "jointed":
            data = self.data
            inputs = [
                self._origins,
                data.default_root_pose,
                data.default_root_vel,
                data.root_link_pose_w,
                data.root_com_vel_w,
            ]
            wp.launch(_place_root, self.num_instances, [mask, *(buffer.array for buffer in inputs)])
        self.data.root_link_pose_w.written()

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({self.name!r}: {self.base} base, {self.num_bodies} "
            f"bodies, {self.num_joints} joints)"
        )
