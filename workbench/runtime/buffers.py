"""The buffer registry: every persistent device array of an env, under one name each."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
import warp as wp

from workbench.runtime import guard
from workbench.runtime.errors import ConfigError, lookup, require_choice

if TYPE_CHECKING:
    from workbench.runtime.held import HeldState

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

    `labels` names the entries of each axis after the first. An `alias` views memory that another
    buffer already stands for. A `held` one is an attribute of a user's object. `tier` is 1 or 2 for simulation data.
    A `shared` one has no row per env, whatever its size. In one with `open_limits`, an infinity means "no limit".
    `filled` returns the part of the numbers that has been written, for a ring that starts empty.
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
        held: bool = False,
        shared: bool = False,
        open_limits: bool = False,
        filled: Callable[[], Any] | None = None,
        on_write: Callable[[], None] | None = None,
    ) -> None:
        require_choice("buffer role", role, ROLES)
        self.name, self.owner = name, name.partition("/")[0]
        self.role, self.frame, self.unit, self.tier, self.alias = role, frame, unit, tier, alias
        self.labels = tuple(None if axis is None else tuple(axis) for axis in labels)
        self.held, self.on_write = held, on_write
        self.shared, self.open_limits, self.filled = shared, open_limits, filled
        self.initial: Any = None
        self._tensor = array if isinstance(array, torch.Tensor) else None
        self._array = None if isinstance(array, torch.Tensor) else array

    @property
    def array(self) -> wp.array:
        """The memory as it is, for the framework. A Tier-2 cache is not refreshed."""
        if self._array is None:
            self._array = wp.from_torch(self.tensor.detach())
        return self._array

    @property
    def tensor(self) -> torch.Tensor:
        """`array` as a tensor, without the capture guard."""
        if self._tensor is None:
            with torch.inference_mode(False):
                self._tensor = wp.to_torch(self._array)
        return self._tensor

    @property
    def warp(self) -> wp.array:
        """A Warp array over the same memory."""
        return self.array

    @property
    def torch(self) -> Any:
        """A tensor over the same memory. Reading it during capture raises."""
        guard.forbid(f"'{self.name}' was read through torch", "Pass its .warp view to a kernel instead.")
        return self.tensor

    def numpy(self) -> np.ndarray:
        """A copy on the host."""
        guard.forbid(f"'{self.name}' was read on the host")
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
        self.torch.copy_(torch.as_tensor(values, dtype=self.tensor.dtype))
        self.written()

    def written(self) -> None:
        """Say that the memory was changed through a view, so that the solver and the caches follow."""
        if self.on_write is not None:
            self.on_write()

    def element_labels(self) -> list[str]:
        """A name for each number in one row, such as 'torso.qx'."""
        axes = [*self.labels, *[None] * len(self.shape)][: len(self.shape) - 1]
        if self._array is not None and self._array.ndim < len(self.shape):
            axes[self._array.ndim - 1] = axes[self._array.ndim - 1] or _COMPONENTS.get(self._array.dtype)
        return list(_joined(tuple(axes), self.shape[1:]))

    @property
    def addresses(self) -> range:
        """From its first byte to past its last."""
        tensor = self.tensor
        last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
        return range(tensor.data_ptr(), tensor.data_ptr() + (last + 1) * tensor.element_size())

    def __repr__(self) -> str:
        return f"Buffer({self.name!r}, {self.role}, shape={self.shape})"


class Registry(Mapping[str, Buffer]):
    """Name to buffer. A name's first part, up to a slash, is its owner."""

    def __init__(self, device: wp.Device, num_envs: int) -> None:
        self.device, self._num_envs = device, num_envs
        self.entries: dict[str, Buffer] = {}
        self.holders: dict[str, HeldState] = {}
        self._constants: dict[tuple[Any, ...], Buffer] = {}

    def __getitem__(self, name: str) -> Buffer:
        if name not in self.entries:
            self.refresh()
        return lookup("buffer", name, self.entries)

    def __iter__(self) -> Iterator[str]:
        self.refresh()
        return iter(list(self.entries))

    def __len__(self) -> int:
        self.refresh()
        return len(self.entries)

    def has_row_per_env(self, buffer: Buffer) -> bool:
        return not buffer.shared and buffer.shape[:1] == (self._num_envs,)

    def refresh(self) -> None:
        """Catch up with the tensors that class terms hold as attributes."""
        if not guard.activity.capturing:
            for holder in list(self.holders.values()):
                holder.adopt(self)

    def add(self, buffer: Buffer) -> Buffer:
        if buffer.name in self.entries:
            raise ConfigError(f"A buffer named '{buffer.name}' exists already.")
        self.entries[buffer.name] = buffer
        return buffer

    def adopt(self, name: str, array: wp.array | torch.Tensor, **about: Any) -> Buffer:
        """Register memory that was allocated elsewhere. `about` are `Buffer`'s keywords."""
        return self.add(Buffer(name, array, **about))

    def allocate(
        self, name: str, shape: int | Sequence[int], dtype: Any = float, fill: Any = 0, **about: Any
    ) -> Buffer:
        """The buffer `name`, allocated and filled on the first call. `about` are `Buffer`'s keywords."""
        shape = (shape,) if isinstance(shape, int) else tuple(shape)
        dtype = wp.dtype_from_torch(dtype) if isinstance(dtype, torch.dtype) else dtype
        if name in self.entries:
            array = self.entries[name].array
            if array.shape != shape or array.dtype != {float: wp.float32, int: wp.int32, bool: wp.bool}.get(
                dtype, dtype
            ):
                raise ConfigError(f"A buffer named '{name}' exists already, with another shape or type.")
            return self.entries[name]
        guard.forbid(f"'{name}' was allocated")
        buffer = Buffer(name, wp.zeros(shape, dtype=dtype, device=self.device), **about)
        buffer.initial = fill
        buffer.tensor.copy_(torch.as_tensor(np.array(fill), dtype=buffer.tensor.dtype))
        return self.add(buffer)

    def columns(self, name: str, rows: int, labels: Sequence[str], dtype: Any = float, **about: Any) -> Buffer:
        """A (rows, labels) buffer whose columns are each contiguous.

        If `name` exists with other labels it is replaced, and columns keep their values by label.
        """
        old = self.entries.pop(name, None)
        if old is not None and old.labels[0] == tuple(labels):
            return self.add(old)
        array = wp.zeros((len(labels), rows), dtype=dtype, device=self.device).transpose()
        empty = torch.zeros((rows, 0), dtype=wp.dtype_to_torch(array.dtype), device=str(self.device))
        new = self.adopt(name, array, labels=[labels], **about)
        new._tensor = None if labels else empty
        if old is not None:
            for index, label in enumerate(old.labels[0] or ()):
                if label in labels:
                    new.tensor[:, labels.index(label)] = old.tensor[:, index]
        return new

    def constant(self, values: Any, dtype: Any = int) -> Buffer:
        """A read-only array, such as joint indices, shared by all who ask for the same values."""
        host = np.asarray(values)
        key = (dtype, host.shape, host.dtype.str, host.tobytes())
        if key not in self._constants:
            guard.forbid("A new index array was made")
            array = wp.array(host, dtype=dtype, device=self.device)
            self._constants[key] = Buffer(
                f"constant/{len(self._constants)}", array, role="scratch", shared=True, open_limits=True
            )
        buffer = self._constants[key]
        return self.entries.setdefault(buffer.name, buffer)

    def unused_prefix(self, owner: str) -> str:
        """A prefix under `owner` that no buffer has yet, for one of several probes of a kind."""
        taken = {name.split("/")[1] for name in self.entries if name.startswith(f"{owner}/")}
        return next(f"{owner}/{number}/" for number in range(len(taken) + 1) if str(number) not in taken)

    def release(self, prefix: str) -> None:
        """Forget every buffer whose name starts with `prefix`."""
        self.entries = {name: buffer for name, buffer in self.entries.items() if not name.startswith(prefix)}
        self.holders = {name: holder for name, holder in self.holders.items() if not name.startswith(prefix)}
