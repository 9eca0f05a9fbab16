"""An asset with joints."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
import warp as wp

from workbench.runtime.buffers.masks import EnvMask, as_tensor
from workbench.runtime.context import announcing, scoped
from workbench.sim.assets import writes
from workbench.sim.assets.actuators import Actuators
from workbench.sim.assets.rigid_object import RigidObject
from workbench.sim.physics import Changed
from workbench.utils import checks, names
from workbench.utils.errors import ConfigError


@wp.kernel
def _reset_joints(
    mask: wp.array[wp.bool],
    default_pos: wp.array2d[float],
    default_vel: wp.array2d[float],
    pos: wp.array2d[float],
    vel: wp.array2d[float],
    pos_target: wp.array2d[float],
) -> None:
    i, j = wp.tid()
    if mask[i]:
        pos[i, j] = default_pos[i, j]
        vel[i, j] = default_vel[i, j]
        pos_target[i, j] = default_pos[i, j]


@wp.kernel
def _exchange(index: wp.array[int], to_solver: bool, own: wp.array2d[float], solver: wp.array2d[float]) -> None:
    i, j = wp.tid()
    if to_solver:
        solver[i, index[j]] = own[i, j]
    else:
        own[i, j] = solver[i, index[j]]


@wp.kernel
def _follow_ranges(
    ranges: wp.array3d[float],
    ids: wp.array[int],
    references: wp.array[float],
    soft_factor: float,
    limits: wp.array2d[wp.vec2],
    soft: wp.array2d[wp.vec2],
) -> None:
    i, j = wp.tid()
    new = wp.vec2(ranges[i, ids[j], 0] - references[j], ranges[i, ids[j], 1] - references[j])
    if wp.isfinite(limits[i, j][0]):
        middle = wp.vec2(0.5 * (new[0] + new[1]))
        limits[i, j] = new
        soft[i, j] = middle + (new - middle) * soft_factor


class Articulation(RigidObject):
    """A robot in every env. Its joints are the sliding and turning axes, depth first from the root."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        part, physics = self._part, self._physics
        joints = [self._place.joint + joint for joint in part.joints]
        coords, dofs = physics.addresses.coords[joints].tolist(), physics.addresses.dofs[joints].tolist()
        # Tier 1 is a copy only where a ball or free joint lies between the plain ones, as on Cassie.
        self._copies: list[tuple[wp.array, wp.array, wp.array]] = []
        self._bind_joints("joint_pos", physics.state.joint_q, coords, "rad or m")
        self._bind_joints("joint_vel", physics.state.joint_qd, dofs, "rad/s or m/s")
        self._allocate_joint_data()
        self.actuators = Actuators(self.runtime, physics, self.name, self._buffers, self.cfg.actuators)
        self._dofs = part.model.jnt_dofadr[part.joints].tolist()
        for field, of_model in (("joint_armature", "dof_armature"), ("joint_friction_coeff", "dof_frictionloss")):
            self.data.copies[field] = partial(self._of_joints, of_model)
        self.data.copies["joint_vel_limits"] = self.data.soft_joint_vel_limits.tensor.clone
        cleared = ("joint_vel_target", "joint_effort_target", "computed_torque", "applied_torque", "joint_acc")
        self.zeroed_on_reset += [self._buffers[field] for field in cleared]

    def _of_joints(self, field: str) -> torch.Tensor:
        return self.model_field(field).torch[:, self._dofs]

    def _bind_joints(self, field: str, solver: wp.array, index: list[int], unit: str) -> None:
        about: dict[str, Any] = {
            "labels": [self.joint_names],
            "unit": unit,
            "on_write": self._changes.marker(moved=True),
        }
        if index == list(range(index[0], index[0] + len(index))):
            self._adopt(field, solver[:, index[0] : index[-1] + 1], alias=True, **about)
        else:
            own = self._allocate(field, [self.num_joints], **about)
            self._copies.append((self.runtime.buffers.constant(index).array, own.array, solver))

    def _allocate_joint_data(self) -> None:
        soft_factor = checks.number("soft_joint_pos_limit_factor", self.cfg.soft_joint_pos_limit_factor, above=0.0)
        part, drives = self._part, self._part.drives
        default_pos = part.default_joint_pos
        limits, soft = part.joint_limits, part.joint_limits
        limited = np.isfinite(limits).all(axis=1)
        middle = limits[limited].mean(axis=1, keepdims=True)
        soft[limited] = middle + (limits[limited] - middle) * soft_factor
        gains = self._changes.marker(Changed.GAINS)
        rows: list[tuple[str, Any, str, str, Any]] = [
            ("joint_acc", 0, "state", "rad/s² or m/s²", None),
            ("joint_pos_target", default_pos, "state", "rad or m", None),
            ("joint_vel_target", 0, "state", "rad/s or m/s", None),
            ("joint_effort_target", 0, "state", "N m or N", None),
            ("computed_torque", 0, "state", "N m or N", None),
            ("applied_torque", 0, "state", "N m or N", None),
            ("default_joint_pos", default_pos, "parameter", "rad or m", None),
            ("default_joint_vel", part.start.joint_vel, "parameter", "rad/s or m/s", None),
            ("encoder_bias", 0, "parameter", "rad or m", None),
            ("soft_joint_vel_limits", drives.velocity_limit, "parameter", "rad/s or m/s", None),
            ("joint_stiffness", drives.stiffness, "parameter", "N m/rad or N/m", gains),
            ("joint_damping", drives.damping, "parameter", "N m s/rad or N s/m", gains),
            ("joint_effort_limits", drives.effort_limit, "parameter", "N m or N", gains),
        ]
        for field, fill, role, unit, on_write in rows:
            self._allocate(
                field,
                [self.num_joints],
                float,
                fill,
                role=role,
                labels=[self.joint_names],
                unit=unit,
                on_write=on_write,
                open_limits=field.endswith("_limits"),
            )
        for field, fill in (("joint_pos_limits", limits), ("soft_joint_pos_limits", soft)):
            labels = [self.joint_names, ("lower", "upper")]
            self._allocate(
                field,
                [self.num_joints],
                wp.vec2,
                fill,
                role="parameter",
                labels=labels,
                unit="rad or m",
                open_limits=True,
            )
        self._buffers["joint_pos_limits"].role = "scratch"  # it follows the model field 'jnt_range'
        self._buffers["joint_pos_limits"].read_only = "Use write_joint_position_limit_to_sim_index."
        constant = self.runtime.buffers.constant
        rest: list[Any] = [constant(part.joints).array, constant(part.joint_references, float).array, soft_factor]
        rest += [self.data.joint_pos_limits.array, self.data.soft_joint_pos_limits.array]
        self.fields.followers["jnt_range"] = lambda ranges: wp.launch(_follow_ranges, rest[-1].shape, [ranges, *rest])
        self._allocate("joint_vel_before", [self.num_joints], role="scratch", tier=None)
        for field in ("joint_stiffness", "joint_damping"):
            self._keep_default(field, self._buffers[field])

    def find_joints(
        self,
        name_keys: str | Sequence[str],
        preserve_order: bool = False,
        joint_subset: Sequence[str] | None = None,
        as_proxy: bool = False,
    ) -> tuple[Any, list[str]]:
        """The indices and names of the joints that match, among `joint_subset` if given. `as_proxy` gives a buffer."""
        known = self.joint_names if joint_subset is None else list(joint_subset)
        ids = names.find(name_keys, known, "joint", preserve_order)
        return self.runtime.buffers.constant(ids) if as_proxy else ids, [known[index] for index in ids]

    @announcing("the simulation was written to")
    def _by_index(self, field: str, name: str, values: Any, joint_ids: Any, env_ids: Any) -> None:
        writes.write_by_index(self.runtime.buffers, self._buffers[field], name, values, env_ids, joint_ids)

    @announcing("the simulation was written to")
    def _by_mask(self, field: str, name: str, values: Any, joint_mask: Any, env_mask: Any) -> None:
        writes.write_by_mask(self._buffers[field], name, values, env_mask, joint_mask)

    def write_joint_position_to_sim_index(self, position: Any, joint_ids: Any = None, env_ids: Any = None) -> None:
        """Set joint positions, from values for the listed envs and joints."""
        self._by_index("joint_pos", "position", position, joint_ids, env_ids)

    def write_joint_position_to_sim_mask(self, position: Any, joint_mask: Any = None, env_mask: Any = None) -> None:
        """Set the masked joint positions, from values for all. It can be captured."""
        self._by_mask("joint_pos", "position", position, joint_mask, env_mask)

    def write_joint_velocity_to_sim_index(self, velocity: Any, joint_ids: Any = None, env_ids: Any = None) -> None:
        """Set joint velocities, from values for the listed envs and joints."""
        self._by_index("joint_vel", "velocity", velocity, joint_ids, env_ids)

    def write_joint_velocity_to_sim_mask(self, velocity: Any, joint_mask: Any = None, env_mask: Any = None) -> None:
        """Set the masked joint velocities, from values for all. It can be captured."""
        self._by_mask("joint_vel", "velocity", velocity, joint_mask, env_mask)

    def set_joint_position_target_index(self, target: Any, joint_ids: Any = None, env_ids: Any = None) -> None:
        """Set the drives' position targets, from values for the listed envs and joints."""
        self._by_index("joint_pos_target", "target", target, joint_ids, env_ids)

    def set_joint_position_target_mask(self, target: Any, joint_mask: Any = None, env_mask: Any = None) -> None:
        """Set the masked position targets, from values for all. It can be captured."""
        self._by_mask("joint_pos_target", "target", target, joint_mask, env_mask)

    def set_joint_velocity_target_index(self, target: Any, joint_ids: Any = None, env_ids: Any = None) -> None:
        """Set the drives' velocity targets, from values for the listed envs and joints."""
        self._by_index("joint_vel_target", "target", target, joint_ids, env_ids)

    def set_joint_velocity_target_mask(self, target: Any, joint_mask: Any = None, env_mask: Any = None) -> None:
        """Set the masked velocity targets, from values for all. It can be captured."""
        self._by_mask("joint_vel_target", "target", target, joint_mask, env_mask)

    def set_joint_effort_target_index(self, target: Any, joint_ids: Any = None, env_ids: Any = None) -> None:
        """Set the efforts added to the drives', from values for the listed envs and joints."""
        self._by_index("joint_effort_target", "target", target, joint_ids, env_ids)

    def set_joint_effort_target_mask(self, target: Any, joint_mask: Any = None, env_mask: Any = None) -> None:
        """Set the masked added efforts, from values for all. It can be captured."""
        self._by_mask("joint_effort_target", "target", target, joint_mask, env_mask)

    @scoped
    def write_joint_state_to_sim_index(
        self, position: Any, velocity: Any, joint_ids: Any = None, env_ids: Any = None
    ) -> None:
        """Set joint positions and velocities, from values for the listed envs and joints."""
        writes.check_by_index(
            self.runtime.buffers, self._buffers["joint_vel"], "velocity", velocity, env_ids, joint_ids
        )
        self.write_joint_position_to_sim_index(position, joint_ids, env_ids)
        self.write_joint_velocity_to_sim_index(velocity, joint_ids, env_ids)

    def write_joint_stiffness_to_sim_index(self, stiffness: Any, joint_ids: Any = None, env_ids: Any = None) -> None:
        """Set the drives' stiffness, from values for the listed envs and joints."""
        self._by_index("joint_stiffness", "stiffness", stiffness, joint_ids, env_ids)

    def write_joint_damping_to_sim_index(self, damping: Any, joint_ids: Any = None, env_ids: Any = None) -> None:
        """Set the drives' damping, from values for the listed envs and joints."""
        self._by_index("joint_damping", "damping", damping, joint_ids, env_ids)

    def write_joint_effort_limit_to_sim_index(self, limits: Any, joint_ids: Any = None, env_ids: Any = None) -> None:
        """Set the drives' effort limits, from values for the listed envs and joints."""
        self._by_index("joint_effort_limits", "limits", limits, joint_ids, env_ids)

    def write_joint_armature_to_sim_index(self, armature: Any, joint_ids: Any = None, env_ids: Any = None) -> None:
        """Set the joints' armature, from values for the listed envs and joints."""
        self._write_parameter(self.model_field("dof_armature"), "armature", armature, env_ids, joint_ids, self._dofs)

    def write_joint_friction_coefficient_to_sim_index(
        self, joint_friction_coeff: Any, joint_ids: Any = None, env_ids: Any = None
    ) -> None:
        """Set the joints' dry friction, which is an effort, from values for the listed envs and joints."""
        field = self.model_field("dof_frictionloss")
        self._write_parameter(field, "joint_friction_coeff", joint_friction_coeff, env_ids, joint_ids, self._dofs)

    def write_joint_position_limit_to_sim_index(self, limits: Any, joint_ids: Any = None, env_ids: Any = None) -> None:
        """Set (lower, upper) for the listed envs and joints, which need limits in the file. The soft limits follow."""
        part, device = self._part, self.runtime.device
        chosen = writes.traced_index((self.num_instances, self.num_joints), None, joint_ids, device)[1].tolist()
        if endless := [self.joint_names[joint] for joint in chosen if not np.isfinite(part.joint_limits[joint]).all()]:
            raise ConfigError(f"Only a joint with limits in its file can be given others: not {', '.join(endless)}.")
        given = as_tensor("limits", limits, device)
        if given.shape[-2:] not in ((2,), (1, 2), (len(chosen), 2)):
            raise ConfigError(f"limits must be (lower, upper) for {len(chosen)} joints, got {tuple(given.shape)}.")
        # MuJoCo's ranges include each joint's `ref`, and ours are measured from it.
        ranges = given + torch.tensor(part.joint_references[chosen].tolist(), device=self.device)[:, None]
        self._write_parameter(self.model_field("jnt_range"), "limits", ranges, env_ids, chosen, part.joints)

    def apply_drives(self) -> None:
        super().apply_drives()
        self.actuators.apply()

    def publish_gains(self) -> None:
        self.actuators.servos.publish_gains()

    def after_physics(self) -> None:
        self.actuators.read_back()
        for index, own, solver in self._copies:
            wp.launch(_exchange, own.shape, [index, False, own, solver])

    def before_kinematics(self) -> None:
        for index, own, solver in self._copies:
            wp.launch(_exchange, own.shape, [index, True, own, solver])

    def reset_to_default(self, mask: EnvMask) -> None:
        fields = ("default_joint_pos", "default_joint_vel", "joint_pos", "joint_vel", "joint_pos_target")
        wp.launch(
            _reset_joints, (self.num_instances, self.num_joints), [mask.warp, *(self._buffers[f].array for f in fields)]
        )
        self.actuators.reset(mask)
        super().reset_to_default(mask)
