"""Tier 2: values derived from Tier 1 on first read after a change, and cached.

Each is defined once, in torch. A compiled term is traced through that definition, and so never reads a cache.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import warp as wp
from torch import Tensor

from workbench import math
from workbench.compiler.compiled import Compiled
from workbench.compiler.translation import Source
from workbench.runtime import activity
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.context import Runtime
from workbench.utils.errors import CaptureUnsafeError


class DerivedBuffer(Buffer):
    """A Tier-2 cache. `.warp` and `.torch` refresh it if it is stale, and refuse during capture."""

    def __init__(
        self,
        runtime: Runtime,
        name: str,
        array: wp.array,
        formula: Callable[..., Tensor],
        inputs: Sequence[Buffer],
        **about: Any,
    ) -> None:
        super().__init__(name, array, role="derived", tier=2, **about)
        self.runtime, self.formula, self.inputs = runtime, formula, tuple(inputs)
        self._kernel = Compiled(
            runtime.buffers, runtime.random, f"Tier-2 buffer '{name}'", f"{name}/", Source(self._fill)
        )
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
        if activity.current.trace is not None:
            activity.current.trace.refuse(f"reads the Tier-2 buffer '{self.name}' through .warp", "Read its .torch.")
        self._refresh()
        return self.array

    @property
    def torch(self) -> Any:
        if activity.current.trace is not None:
            return self.computed()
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
                self._fill()
                self._stamp, self._read_in_step = self.runtime.version, self.runtime.steps

    def computed(self) -> Tensor:
        with activity.literal():
            return self.formula(*(source.tensor for source in self.inputs))

    def _fill(self) -> None:
        self.tensor.copy_(self.computed())

    def launch_refresh(self) -> None:
        """Fill the cache with a kernel, which can be captured. The cache's stamp stays as it is."""
        self._kernel.launch()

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
        self.parent, self._columns = parent, columns[-1]

    @property
    def warp(self) -> wp.array:
        _ = self.parent.warp
        return self.array

    @property
    def torch(self) -> Any:
        whole = self.parent.torch
        return whole[..., self._columns] if activity.current.trace is not None else self.tensor


def _to_body(pose: Tensor, vector: Tensor) -> Tensor:
    return math.quat_apply_inverse(pose[..., 3:], vector)


def _com_pose(pose: Tensor, com: Tensor) -> Tensor:
    return torch.cat([pose[..., :3] + math.quat_apply(pose[..., 3:], com), pose[..., 3:]], dim=-1)


def _link_vel(pose: Tensor, vel: Tensor, com: Tensor) -> Tensor:
    spin = vel[..., 3:]
    return torch.cat([vel[..., :3] - torch.linalg.cross(spin, math.quat_apply(pose[..., 3:], com)), spin], dim=-1)


def _heading(pose: Tensor) -> Tensor:
    x, y, z, w = pose[..., 3:].unbind(dim=-1)
    return torch.atan2(2.0 * (w * z + x * y), 1.0 - 2.0 * (y * y + z * z))


@dataclass(frozen=True)
class _Derivation:
    formula: Callable[..., Tensor]
    inputs: tuple[str, ...]
    dtype: Any
    frame: str
    unit: str


_POSE, _VEL, _COM = "root_link_pose_w", "root_com_vel_w", "body_com_pos_b"
_SPEEDS = wp.spatial_vector, "world", "m/s, rad/s"
_ANG_VEL_B = _Derivation(lambda pose, vel: _to_body(pose, vel[:, 3:]), (_POSE, _VEL), wp.vec3, "body", "rad/s")
_DERIVATIONS = {
    "projected_gravity_b": _Derivation(_to_body, (_POSE, "gravity_direction_w"), wp.vec3, "body", ""),
    "heading_w": _Derivation(_heading, (_POSE,), float, "world", "rad"),
    "root_com_pose_w": _Derivation(
        lambda pose, com: _com_pose(pose, com[:, 0]), (_POSE, _COM), wp.transform, "world", "m"
    ),
    "root_link_vel_w": _Derivation(
        lambda pose, vel, com: _link_vel(pose, vel, com[:, 0]), (_POSE, _VEL, _COM), *_SPEEDS
    ),
    "root_link_lin_vel_b": _Derivation(
        lambda pose, vel, com: _to_body(pose, _link_vel(pose, vel, com[:, 0])[:, :3]),
        (_POSE, _VEL, _COM),
        wp.vec3,
        "body",
        "m/s",
    ),
    "root_link_ang_vel_b": _ANG_VEL_B,
    "root_com_lin_vel_b": _Derivation(
        lambda pose, vel: _to_body(pose, vel[:, :3]), (_POSE, _VEL), wp.vec3, "body", "m/s"
    ),
    "root_com_ang_vel_b": _ANG_VEL_B,
    "body_com_pose_w": _Derivation(_com_pose, ("body_link_pose_w", _COM), wp.transform, "world", "m"),
    "body_link_vel_w": _Derivation(_link_vel, ("body_link_pose_w", "body_com_vel_w", _COM), *_SPEEDS),
}


def derived_buffers(runtime: Runtime, asset: str, tier1: dict[str, Buffer]) -> dict[str, Buffer]:
    """Register an asset's Tier-2 buffers. Each has the shape of its first input."""
    buffers = {}
    for name, how in _DERIVATIONS.items():
        inputs = [tier1[source] for source in how.inputs]
        array = wp.zeros(inputs[0].array.shape, dtype=how.dtype)
        about = {"labels": inputs[0].labels, "frame": how.frame, "unit": how.unit}
        buffers[name] = runtime.buffers.add(
            DerivedBuffer(runtime, f"{asset}/{name}", array, how.formula, inputs, **about)
        )
    return buffers


def true_values(buffer: Buffer) -> Any:
    """A buffer's current value as a tensor. A Tier-2 value is computed anew, and its cache is left as it is."""
    return buffer.computed() if isinstance(buffer, DerivedBuffer) else buffer.tensor
