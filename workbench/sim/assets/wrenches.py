"""External forces and torques on an asset's bodies."""

from typing import Any

import torch
import warp as wp

from workbench import warp_math as wm
from workbench.runtime import activity
from workbench.runtime.all_cores import on_all_cores
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import resolve_mask, zero_rows
from workbench.runtime.context import Runtime, announcing, scoped
from workbench.sim.assets import writes
from workbench.sim.engines.numbers import Numbers, get, put
from workbench.utils.errors import ConfigError

# What a composer keeps per body. A world force given at a point is kept with its torque about the
# world's origin, so that it keeps its line of action while the body moves.
LOCAL_FORCE, LOCAL_TORQUE, _WORLD_FORCE, _WORLD_TORQUE, _WORLD_FORCE_AT_POINTS = range(5)
_PARTS = ("local_force", "local_torque", "world_force", "world_torque", "world_force_at_points")


@wp.func
def world_wrench(
    parts: wp.array3d[wp.vec3], env: int, body: int, pose: wp.transform, com: wp.vec3
) -> wp.spatial_vector:
    """The staged wrench in world axes, about the body's current centre of mass."""
    at_points = parts[env, body, _WORLD_FORCE_AT_POINTS]
    force = wp.quat_rotate(pose.q, parts[env, body, LOCAL_FORCE]) + parts[env, body, _WORLD_FORCE] + at_points
    torque = wp.quat_rotate(pose.q, parts[env, body, LOCAL_TORQUE]) + parts[env, body, _WORLD_TORQUE]
    return wp.spatial_vector(force, torque - wp.cross(wm.com_pose_w(pose, com).p, at_points))


@wp.kernel
def _add(
    forces: wp.array2d[wp.vec3],
    torques: wp.array2d[wp.vec3],
    positions: wp.array2d[wp.vec3],
    env_ids: wp.array[wp.int64],
    body_ids: wp.array[int],
    env_mask: wp.array[wp.bool],
    body_mask: wp.array[wp.bool],
    is_global: bool,
    parts: wp.array3d[wp.vec3],
) -> None:
    i, j = wp.tid()
    env = i
    body = j
    if env_ids:
        env = int(env_ids[i])
    if body_ids:
        body = body_ids[j]
    if body < 0 or body >= parts.shape[1] or not env_mask[env] or not body_mask[body]:
        return
    force = wp.vec3()
    torque = wp.vec3()
    force_part = wp.where(is_global, _WORLD_FORCE, LOCAL_FORCE)
    if forces:
        force = forces[i, j]
    if torques:
        torque = torques[i, j]
    if positions:
        torque += wp.cross(positions[i, j], force)
        force_part = wp.where(is_global, _WORLD_FORCE_AT_POINTS, LOCAL_FORCE)
    # Atomic, because an index may be listed twice.
    wp.atomic_add(parts, env, body, force_part, force)
    wp.atomic_add(parts, env, body, wp.where(is_global, _WORLD_TORQUE, LOCAL_TORQUE), torque)


@wp.kernel
def _in_body_frame(
    parts: wp.array3d[wp.vec3],
    pose: wp.array2d[wp.transform],
    com: wp.array2d[wp.vec3],
    torque: bool,
    out: wp.array2d[wp.vec3],
) -> None:
    env, body = wp.tid()
    wrench = world_wrench(parts, env, body, pose[env, body], com[env, body])
    out[env, body] = wm.to_body(pose[env, body], wp.where(torque, wp.spatial_bottom(wrench), wp.spatial_top(wrench)))


@wp.func
def _take_wrench(
    permanent: wp.array3d[wp.vec3],
    instantaneous: wp.array3d[wp.vec3],
    env: int,
    body: int,
    pose: wp.transform,
    com: wp.vec3,
) -> wp.spatial_vector:
    """The sum of both composers' wrenches, which uses up the instantaneous one."""
    staged = float(0.0)
    for part in range(5):
        staged += wp.length_sq(permanent[env, body, part]) + wp.length_sq(instantaneous[env, body, part])
    if staged == 0.0:  # as it nearly always is
        return wp.spatial_vector()
    wrench = world_wrench(permanent, env, body, pose, com) + world_wrench(instantaneous, env, body, pose, com)
    for part in range(5):
        instantaneous[env, body, part] = wp.vec3()
    return wrench


@on_all_cores(grain=200)
@wp.kernel
def apply_wrenches(
    permanent: wp.array3d[wp.vec3],
    instantaneous: wp.array3d[wp.vec3],
    pose: wp.array2d[wp.transform],
    com: wp.array2d[wp.vec3],
    velocity: wp.array2d[wp.spatial_vector],
    velocity_before: wp.array2d[wp.spatial_vector],
    carriers: wp.array[int],
    first_frame: int,
    first_id: int,
    xfrc_applied: Numbers,
) -> None:
    """Hand both composers' wrenches to the solver, and note the velocities that accelerations start from."""
    env, body = wp.tid()
    velocity_before[env, body] = velocity[env, body]
    if body >= first_frame:
        return
    wrench = _take_wrench(permanent, instantaneous, env, body, pose[env, body], com[env, body])
    for frame in range(first_frame, carriers.shape[0]):
        if carriers[frame] == body:
            own = _take_wrench(permanent, instantaneous, env, frame, pose[env, frame], com[env, frame])
            arm = wm.com_pose_w(pose[env, frame], com[env, frame]).p - wm.com_pose_w(pose[env, body], com[env, body]).p
            wrench += own + wp.spatial_vector(wp.vec3(), wp.cross(arm, wp.spatial_top(own)))
    at = 6 * (first_id + body)
    # On a GPU these scattered writes cost more than the reads, and few are needed.
    for axis in range(6):
        if get(xfrc_applied, env, at + axis) != wrench[axis]:
            put(xfrc_applied, env, at + axis, wrench[axis])


class WrenchComposer:
    """Sums forces and torques per body, each (envs, bodies, 3).

    With `is_global` they are in world axes and `positions` are world points; otherwise they are in
    the link's axes and `positions` are offsets from the centre of mass. `set` first clears all
    bodies of the chosen envs. `_index` methods take values for the listed envs and bodies only,
    `_mask` methods for all.
    """

    def __init__(self, runtime: Runtime, name: str, pose: Buffer, com: Buffer) -> None:
        self.runtime, self._name, self._pose, self._com = runtime, name, pose, com
        self._envs, self._bodies = pose.array.shape
        labels = [pose.labels[0], _PARTS]
        self.parts = runtime.buffers.allocate(
            name, (self._envs, self._bodies, 5), wp.vec3, labels=labels, unit="N, N m"
        )

    def add_forces_and_torques_index(
        self,
        forces: Any = None,
        torques: Any = None,
        positions: Any = None,
        body_ids: Any = None,
        env_ids: Any = None,
        is_global: bool = False,
    ) -> None:
        """Add wrenches, (listed envs, listed bodies, 3), in link axes or with `is_global` in the world's."""
        self._stage((forces, torques, positions), is_global, clear=False, body_ids=body_ids, env_ids=env_ids)

    def set_forces_and_torques_index(
        self,
        forces: Any = None,
        torques: Any = None,
        positions: Any = None,
        body_ids: Any = None,
        env_ids: Any = None,
        is_global: bool = False,
    ) -> None:
        """Clear all bodies of the listed envs, then add."""
        self._stage((forces, torques, positions), is_global, clear=True, body_ids=body_ids, env_ids=env_ids)

    def add_forces_and_torques_mask(
        self,
        forces: Any = None,
        torques: Any = None,
        positions: Any = None,
        body_mask: Any = None,
        env_mask: Any = None,
        is_global: bool = False,
    ) -> None:
        """Add the masked ones of wrenches for all envs and bodies. It can be captured."""
        self._stage((forces, torques, positions), is_global, clear=False, body_mask=body_mask, env_mask=env_mask)

    def set_forces_and_torques_mask(
        self,
        forces: Any = None,
        torques: Any = None,
        positions: Any = None,
        body_mask: Any = None,
        env_mask: Any = None,
        is_global: bool = False,
    ) -> None:
        """Clear all bodies of the masked envs, then add. It can be captured."""
        self._stage((forces, torques, positions), is_global, clear=True, body_mask=body_mask, env_mask=env_mask)

    @announcing("a wrench was changed")
    def reset(self, env_ids: Any = None, env_mask: Any = None) -> None:
        """Clear the wrenches of some envs, all by default."""
        zero_rows(resolve_mask(self.runtime.buffers, self._envs, env_ids, env_mask), [self.parts])

    @property
    def out_force_b(self) -> Buffer:
        """The summed force in link axes, worked out at each access."""
        return self._composed("force")

    @property
    def out_torque_b(self) -> Buffer:
        """The summed torque about the centre of mass in link axes, worked out at each access."""
        return self._composed("torque")

    @scoped
    def _composed(self, what: str) -> Buffer:
        out = self.runtime.buffers.allocate(f"{self._name}_{what}_b", self._pose.array.shape, wp.vec3, role="scratch")
        wp.launch(
            _in_body_frame,
            out.array.shape,
            [self.parts.array, self._pose.array, self._com.array, what == "torque", out.array],
        )
        return out

    @announcing("a wrench was changed")
    def _stage(self, values: tuple[Any, Any, Any], is_global: bool, *, clear: bool, **chosen: Any) -> None:
        if values[0] is None and (values[1] is None or values[2] is not None):
            raise ConfigError("A wrench needs forces or torques, and positions need forces.")
        if activity.current.trace is not None:
            self._stage_traced(values, is_global, clear, chosen)
            return
        buffers, device = self.runtime.buffers, self.runtime.device
        envs = writes.row_ids(chosen.get("env_ids"), self._envs, device)
        bodies = writes.column_ids(buffers, "body_ids", chosen.get("body_ids"), self._bodies)
        env_mask = resolve_mask(buffers, self._envs, mask=chosen.get("env_mask"))
        body_mask = resolve_mask(buffers, self._bodies, mask=chosen.get("body_mask"), of="body")
        shape = (self._envs if envs is None else envs.size, self._bodies if bodies is None else bodies.size)
        vectors = [
            None if value is None else writes.as_floats(name, value, (*shape, 3), device).contiguous().view(wp.vec3)
            for name, value in zip(("forces", "torques", "positions"), values, strict=True)
        ]
        if clear:
            self.reset(chosen.get("env_ids"), chosen.get("env_mask"))
        wp.launch(_add, shape, [*vectors, envs, bodies, env_mask, body_mask, bool(is_global), self.parts.array])

    def _stage_traced(self, values: tuple[Any, Any, Any], is_global: bool, clear: bool, chosen: dict[str, Any]) -> None:
        """Do the work of `_stage` in torch, for a term that is being compiled."""
        parts, shape, device = self.parts.tensor, (self._envs, self._bodies), self.runtime.device
        index = writes.traced_index(shape, chosen.get("env_ids"), chosen.get("body_ids"), device)
        given = (len(index[0]), len(index[1]), 3)
        force, torque, position = (
            writes.float_tensor(name, 0.0 if value is None else value, given, device)
            for name, value in zip(("forces", "torques", "positions"), values, strict=True)
        )
        force_part = LOCAL_FORCE if not is_global else _WORLD_FORCE if values[2] is None else _WORLD_FORCE_AT_POINTS
        torque = torque if values[2] is None else torque + torch.linalg.cross(position, force)
        if clear:
            envs = writes.traced_mask((self._envs, 1), chosen.get("env_mask"), None, device)[index[0][:, 0], 0]
            parts[index[0][:, 0]] = torch.where(envs[:, None, None, None], 0.0, parts[index[0][:, 0]])
        kept = writes.traced_mask(shape, chosen.get("env_mask"), chosen.get("body_mask"), device)[index][..., None]
        for part, vectors in ((force_part, force), (_WORLD_TORQUE if is_global else LOCAL_TORQUE, torque)):
            parts[:, :, part].index_put_(index, torch.where(kept, vectors, 0.0), accumulate=True)
