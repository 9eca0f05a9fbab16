"""The buffer registry: every persistent device array of an env, under one name each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
import warp as wp

from workbench.runtime import activity
from workbench.runtime.buffers.attributes import AttributeState
from workbench.runtime.buffers.buffer import Buffer
from workbench.utils.errors import ConfigError, lookup

_WARP_TYPES = {float: wp.float32, int: wp.int32, bool: wp.bool}


class Registry(Mapping[str, Buffer]):
    """Name to buffer. A name's first part, up to a slash, is its owner."""

    def __init__(self, device: wp.Device, num_envs: int) -> None:
        self.device, self.num_envs = device, num_envs
        self.entries: dict[str, Buffer] = {}
        self.attribute_states: dict[str, AttributeState] = {}
        # Rises when a term may find another buffer, or other settings of the env, than before.
        self.layout = 0
        # By name, what makes a buffer that exists only once it has been asked for.
        self.on_demand: dict[str, Callable[[], object]] = {}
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
        return not buffer.shared and buffer.shape[:1] == (self.num_envs,)

    def refresh(self) -> None:
        """Catch up with the tensors that class terms hold as attributes."""
        if not activity.current.capturing and activity.current.trace is None:
            for holder in list(self.attribute_states.values()):
                holder.register(self.entries)

    def provide(self, names: Iterable[str]) -> None:
        """Make those of the named buffers that are made on demand."""
        for name in [name for name in names if name in self.on_demand and name not in self.entries]:
            self.on_demand[name]()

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
        shape = (int(shape),) if isinstance(shape, int | np.integer) else tuple(shape)
        dtype = wp.dtype_from_torch(dtype) if isinstance(dtype, torch.dtype) else dtype
        if name in self.entries:
            array = self.entries[name].array
            if array.shape != shape or array.dtype != _WARP_TYPES.get(dtype, dtype):
                raise ConfigError(f"A buffer named '{name}' exists already, with another shape or type.")
            return self.entries[name]
        activity.forbid_in_capture(f"'{name}' was allocated")
        buffer = Buffer(name, wp.zeros(shape, dtype=dtype, device=self.device), **about)
        buffer.initial = fill
        with activity.untraced():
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
            activity.forbid_in_capture("A new index array was made")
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
        self.on_demand = {name: make for name, make in self.on_demand.items() if not name.startswith(prefix)}
        self.attribute_states = {
            name: holder for name, holder in self.attribute_states.items() if not name.startswith(prefix)
        }
