"""A named device array, with its Warp and torch views and a description of its contents."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
import torch
import warp as wp

from workbench.runtime import activity
from workbench.utils.errors import ConfigError, WorkbenchWarning, require_choice

ROLES = ("state", "parameter", "derived", "scratch", "telemetry")
Labels = Sequence[Sequence[str] | None]

_COMPONENTS = {
    wp.vec3: ("x", "y", "z"),
    wp.quat: ("qx", "qy", "qz", "qw"),
    wp.transform: ("x", "y", "z", "qx", "qy", "qz", "qw"),
    wp.spatial_vector: ("lin_x", "lin_y", "lin_z", "ang_x", "ang_y", "ang_z"),
}


@lru_cache(maxsize=512)
def _joined(axes: tuple[tuple[str, ...] | None, ...], shape: tuple[int, ...]) -> tuple[str, ...]:
    named = [names or map(str, range(size)) for names, size in zip(axes, shape, strict=True)]
    return tuple(map(".".join, product(*named)))


class Buffer:
    """A named device array at a fixed address, with zero-copy `.warp` and `.torch` views.

    `labels` names the entries of each axis after the first. `tier` is 1 or 2 for simulation data. `alias` says that
    the memory belongs to another buffer, and `is_attribute` that it is an attribute of a user's object. `shared` says
    that there is no row per env, whatever the size. With `open_limits`, an infinity means "no limit". For a ring
    buffer that starts empty, `filled` returns the entries that have been written. One that only shows a value from
    elsewhere has in `read_only` the way to change that, and refuses writes.
    """

    def __init__(
        self,
        name: str,
        array: wp.array | torch.Tensor,
        *,
        role: str = "state",
        labels: Labels = (),
        frame: str = "",
        unit: str = "",
        tier: int | None = None,
        alias: bool = False,
        is_attribute: bool = False,
        shared: bool = False,
        open_limits: bool = False,
        filled: Callable[[], Any] | None = None,
        on_write: Callable[[], None] | None = None,
        read_only: str | None = None,
    ) -> None:
        require_choice("buffer role", role, ROLES)
        self.name, self.owner = name, name.partition("/")[0]
        self.role, self.frame, self.unit, self.tier, self.alias = role, frame, unit, tier, alias
        self.labels = tuple(None if axis is None else tuple(axis) for axis in labels)
        self.is_attribute, self.on_write, self.read_only = is_attribute, on_write, read_only
        self.shared, self.open_limits, self.filled = shared, open_limits, filled
        # What it was first filled with, if that is known. Restoring a snapshot that lacks it fills it so again.
        self.initial: Any = None
        self._addresses: range | None = None
        self._tensor = array if isinstance(array, torch.Tensor) else None
        self._array = None if isinstance(array, torch.Tensor) else array

    @property
    def array(self) -> wp.array:
        """The memory as it is, for the framework. A Tier-2 cache is not refreshed."""
        if self._array is None:
            self._array = wp.from_torch(self.tensor.detach() if self.tensor.requires_grad else self.tensor)
        return self._array

    @property
    def tensor(self) -> torch.Tensor:
        """`array` as a tensor, without the capture guard."""
        if self._tensor is None:
            with torch.inference_mode(False), activity.untraced():
                self._tensor = wp.to_torch(self._array)
        return self._tensor

    @property
    def warp(self) -> wp.array:
        """A Warp array over the same memory."""
        return self.array

    @property
    def torch(self) -> Any:
        """A tensor over the same memory. Reading it during capture raises."""
        activity.forbid_in_capture(f"'{self.name}' was read through torch", "Pass its .warp view to a kernel instead.")
        return self.tensor

    def numpy(self) -> np.ndarray:
        """A copy on the host."""
        activity.forbid_in_capture(f"'{self.name}' was read on the host")
        return self.torch.detach().cpu().numpy().copy()

    @property
    def shape(self) -> tuple[int, ...]:
        """That of its tensor."""
        return tuple(self.tensor.shape)

    @property
    def nbytes(self) -> int:
        """The size of its numbers."""
        return self.tensor.numel() * self.tensor.element_size()

    def assign(self, values: Any) -> None:
        """Copy `values` in, broadcasting them, and tell whatever depends on this buffer."""
        self._require_writable()
        self.torch.copy_(torch.as_tensor(values, dtype=self.tensor.dtype))
        self.written()

    def written(self) -> None:
        """Say that the memory was changed through a view, so that the solver and the caches follow."""
        self._require_writable()
        if self.tier == 2:
            warnings.warn(
                f"'{self.name}' is derived from other buffers, so the physics does not follow this write, and the next "
                "step undoes it. Use the asset's writers, such as write_root_velocity_to_sim_index.",
                WorkbenchWarning,
                stacklevel=2,
            )
        if self.on_write is not None and activity.current.trace is not None:
            activity.current.trace.after_launch(self.on_write)
        elif self.on_write is not None:
            self.on_write()

    def _require_writable(self) -> None:
        if self.read_only is not None:
            raise ConfigError(f"'{self.name}' cannot be written, as the physics would not follow. {self.read_only}")

    def element_labels(self) -> list[str]:
        """A name for each number in one row, such as 'torso.qx'."""
        axes = [*self.labels, *[None] * len(self.shape)][: len(self.shape) - 1]
        if self._array is not None and self._array.ndim < len(self.shape):
            axes[self._array.ndim - 1] = axes[self._array.ndim - 1] or _COMPONENTS.get(self._array.dtype)
        return list(_joined(tuple(axes), self.shape[1:]))

    @property
    def addresses(self) -> range:
        """From its first byte to past its last."""
        if self._addresses is None:
            tensor = self.tensor
            last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
            self._addresses = range(tensor.data_ptr(), tensor.data_ptr() + (last + 1) * tensor.element_size())
        return self._addresses

    def __repr__(self) -> str:
        return f"Buffer({self.name!r}, {self.role}, shape={self.shape})"
