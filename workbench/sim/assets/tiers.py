"""Tier 2: values derived from Tier 1 on first read after a change, and cached."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import warp as wp

from workbench import warp_math as wm
from workbench.runtime import activity
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.registry import Registry
from workbench.runtime.context import Runtime
from workbench.utils.errors import CaptureUnsafeError


class DerivedBuffer(Buffer):
    """A Tier-2 cache. `.warp` and `.torch` refresh it if it is stale, and refuse during capture."""

    def __init__(
        self, runtime: Runtime, name: str, array: wp.array, kernel: wp.Kernel, inputs: Sequence[Buffer], **about: Any
    ) -> None:
        super().__init__(name, array, role="derived", tier=2, **about)
        self.runtime, self._kernel, self.inputs = runtime, kernel, tuple(inputs)
        self._stamp: int | None = None
        self._read_in_step = 0

    @property
    def cache_state(self) -> str:
        """'fresh', 'stale' or 'never read'."""
        if self._stamp is None:
            return "never read"
        return "fresh" if self._stamp == self.runtime.version else "stale"

    @property
    def age(self) -> int:
        """The steps since the cache was last refreshed by a read."""
        return max(self.runtime.steps - self._read_in_step, 0)

    @property
    def warp(self) -> wp.array:
        self._refresh()
        return self.array

    @property
    def torch(self) -> Any:
        self._refresh()
        return self.tensor

    def _refresh(self) -> None:
        if activity.current.capturing:
            short = self.name.rpartition("/")[2]
            raise CaptureUnsafeError(
                f"The Tier-2 buffer '{self.name}' was read during graph capture; a replay would never refresh it. "
                f"Compute it in the kernel from {', '.join(source.name for source in self.inputs)}, "
                f"or call data.derive('{short}')."
            )
        if self._stamp != self.runtime.version:
            with self.runtime.scope():
                self.compute_into(self.array)
                self._stamp, self._read_in_step = self.runtime.version, self.runtime.steps

    def compute_into(self, out: wp.array, inputs: Sequence[wp.array] = ()) -> None:
        """Launch the derivation, from Tier 1 or from other `inputs`. The cache's stamp stays as it is."""
        wp.launch(self._kernel, out.shape, [*(inputs or [source.array for source in self.inputs]), out])

    def status(self) -> tuple[str, int]:
        return self.cache_state, self._read_in_step

    def restore_status(self, status: tuple[str, int]) -> None:
        """Go back to an earlier `status()`, once the contents have been put back."""
        state, self._read_in_step = status
        self._stamp = {"never read": None, "stale": -1, "fresh": self.runtime.version}[state]


class Slice(Buffer):
    """Some components of another buffer's vectors, such as the position in a pose."""

    def __init__(self, name: str, parent: Buffer, start: int, dtype: Any) -> None:
        columns = (slice(None),) * parent.array.ndim + (slice(start, start + dtype._length_),)
        view = parent.array.view(wp.float32)[columns].view(dtype)
        about: dict[str, Any] = {
            "role": parent.role,
            "tier": parent.tier,
            "labels": parent.labels,
            "frame": parent.frame,
        }
        # The parent's unit is the linear part's, and then the angular part's if that has one.
        unit = [*parent.unit.split(", "), ""][start > 0]
        super().__init__(name, view, alias=True, unit=unit, on_write=parent.on_write, **about)
        self.parent = parent

    @property
    def warp(self) -> wp.array:
        _ = self.parent.warp
        return self.array

    @property
    def torch(self) -> Any:
        _ = self.parent.torch
        return self.tensor


@wp.kernel
def _projected_gravity(pose: wp.array[wp.transform], down: wp.array[wp.vec3], out: wp.array[wp.vec3]) -> None:
    i = wp.tid()
    out[i] = wm.projected_gravity_b(pose[i], down[i])


@wp.kernel
def _heading(pose: wp.array[wp.transform], out: wp.array[float]) -> None:
    i = wp.tid()
    out[i] = wm.heading_w(pose[i])


@wp.kernel
def _root_com_pose(pose: wp.array[wp.transform], com: wp.array2d[wp.vec3], out: wp.array[wp.transform]) -> None:
    i = wp.tid()
    out[i] = wm.com_pose_w(pose[i], com[i, 0])


@wp.kernel
def _body_com_pose(pose: wp.array2d[wp.transform], com: wp.array2d[wp.vec3], out: wp.array2d[wp.transform]) -> None:
    i, b = wp.tid()
    out[i, b] = wm.com_pose_w(pose[i, b], com[i, b])


@wp.kernel
def _root_link_vel(
    pose: wp.array[wp.transform],
    vel: wp.array[wp.spatial_vector],
    com: wp.array2d[wp.vec3],
    out: wp.array[wp.spatial_vector],
) -> None:
    i = wp.tid()
    out[i] = wm.link_vel_w(pose[i], vel[i], com[i, 0])


@wp.kernel
def _body_link_vel(
    pose: wp.array2d[wp.transform],
    vel: wp.array2d[wp.spatial_vector],
    com: wp.array2d[wp.vec3],
    out: wp.array2d[wp.spatial_vector],
) -> None:
    i, b = wp.tid()
    out[i, b] = wm.link_vel_w(pose[i, b], vel[i, b], com[i, b])


@wp.kernel
def _link_lin_vel_b(
    pose: wp.array[wp.transform], vel: wp.array[wp.spatial_vector], com: wp.array2d[wp.vec3], out: wp.array[wp.vec3]
) -> None:
    i = wp.tid()
    out[i] = wm.lin_vel_b(pose[i], wm.link_vel_w(pose[i], vel[i], com[i, 0]))


@wp.kernel
def _com_lin_vel_b(pose: wp.array[wp.transform], vel: wp.array[wp.spatial_vector], out: wp.array[wp.vec3]) -> None:
    i = wp.tid()
    out[i] = wm.lin_vel_b(pose[i], vel[i])


@wp.kernel
def _ang_vel_b(pose: wp.array[wp.transform], vel: wp.array[wp.spatial_vector], out: wp.array[wp.vec3]) -> None:
    i = wp.tid()
    out[i] = wm.ang_vel_b(pose[i], vel[i])


@dataclass(frozen=True)
class _Derivation:
    kernel: wp.Kernel
    inputs: tuple[str, ...]
    frame: str
    unit: str


_POSE, _VEL, _COM = "root_link_pose_w", "root_com_vel_w", "body_com_pos_b"
_DERIVATIONS = {
    "projected_gravity_b": _Derivation(_projected_gravity, (_POSE, "gravity_direction_w"), "body", ""),
    "heading_w": _Derivation(_heading, (_POSE,), "world", "rad"),
    "root_com_pose_w": _Derivation(_root_com_pose, (_POSE, _COM), "world", "m"),
    "root_link_vel_w": _Derivation(_root_link_vel, (_POSE, _VEL, _COM), "world", "m/s, rad/s"),
    "root_link_lin_vel_b": _Derivation(_link_lin_vel_b, (_POSE, _VEL, _COM), "body", "m/s"),
    "root_link_ang_vel_b": _Derivation(_ang_vel_b, (_POSE, _VEL), "body", "rad/s"),
    "root_com_lin_vel_b": _Derivation(_com_lin_vel_b, (_POSE, _VEL), "body", "m/s"),
    "root_com_ang_vel_b": _Derivation(_ang_vel_b, (_POSE, _VEL), "body", "rad/s"),
    "body_com_pose_w": _Derivation(_body_com_pose, ("body_link_pose_w", _COM), "world", "m"),
    "body_link_vel_w": _Derivation(_body_link_vel, ("body_link_pose_w", "body_com_vel_w", _COM), "world", "m/s, rad/s"),
}


def derived_buffers(runtime: Runtime, asset: str, tier1: dict[str, Buffer]) -> dict[str, Buffer]:
    """Register an asset's Tier-2 buffers. Each has the shape of its first input."""
    buffers = {}
    for name, how in _DERIVATIONS.items():
        inputs = [tier1[source] for source in how.inputs]
        array = wp.zeros(inputs[0].array.shape, dtype=how.kernel.adj.args[-1].type.dtype)
        about = {"labels": inputs[0].labels, "frame": how.frame, "unit": how.unit}
        buffers[name] = runtime.buffers.add(
            DerivedBuffer(runtime, f"{asset}/{name}", array, how.kernel, inputs, **about)
        )
    return buffers


def true_values(buffers: Registry, buffer: Buffer) -> Any:
    """A buffer's current value as a tensor. A Tier-2 value is computed into a scratch buffer, not its cache."""
    if not isinstance(buffer, DerivedBuffer):
        return buffer.tensor
    scratch = buffers.allocate(f"inspector/{buffer.name}", buffer.array.shape, buffer.array.dtype, role="scratch")
    buffer.compute_into(scratch.array)
    return scratch.tensor
