"""A moment of an env, to go back to."""

from dataclasses import dataclass, field
from typing import Any

from workbench.runtime.state import SavedBuffers


@dataclass(frozen=True)
class Snapshot:
    """The state, the parameters and the config in force after `step` steps, on the env's device.

    Modes are not part of it, since they change no state. It fits any env built with the same scene.
    """

    step: int
    cfg: Any = field(repr=False)
    buffers: SavedBuffers = field(repr=False)
    extras: dict[str, Any] = field(repr=False)

    @property
    def nbytes(self) -> int:
        return sum(tensor.numel() * tensor.element_size() for tensor in self.buffers.tensors.values())
