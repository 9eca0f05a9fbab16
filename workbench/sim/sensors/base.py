"""The base class of sensors."""

from collections.abc import Sequence
from typing import Any, ClassVar

from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.context import Runtime
from workbench.sim.assets.data import Data
from workbench.sim.assets.rigid_object import RigidObject
from workbench.sim.physics import Physics
from workbench.sim.terrain.ground import Terrain
from workbench.utils import names


class Sensor:
    """Readings for some bodies of an asset, in `data`. Its body indices count only those bodies."""

    # When `update` runs: after 'every' physics step, after the 'last' of an env step, or whenever the 'pose' changed.
    updates: ClassVar[str] = "last"

    def __init__(
        self, runtime: Runtime, physics: Physics, terrain: Terrain, name: str, cfg: Any, asset: RigidObject
    ) -> None:
        self.runtime, self._physics, self._terrain, self._asset = runtime, physics, terrain, asset
        self.name, self.cfg = name, cfg
        self._bodies, self.body_names = asset.find_bodies(cfg.body_names)
        self.num_bodies = len(self._bodies)
        self._buffers: dict[str, Buffer] = {}
        self.data = Data(runtime, self._buffers)
        self.zeroed_on_reset: list[Buffer] = []
        self._set_up()

    def _allocate(self, field: str, columns: Sequence[int], dtype: Any, **about: Any) -> Buffer:
        buffer = self.runtime.buffers.allocate(
            f"{self.name}/{field}", (self.runtime.num_envs, *columns), dtype, tier=1, **about
        )
        self._buffers[field] = buffer
        if self.updates != "pose":
            self.zeroed_on_reset.append(buffer)
        return buffer

    def _set_up(self) -> None:
        raise NotImplementedError

    def update(self) -> None:
        raise NotImplementedError

    def find_bodies(self, name_keys: str | Sequence[str], preserve_order: bool = False) -> tuple[list[int], list[str]]:
        """The indices, among the sensor's own bodies, and the names of those that match."""
        ids = names.find(name_keys, self.body_names, "body", preserve_order)
        return ids, [self.body_names[index] for index in ids]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}: {', '.join(self.body_names)})"
