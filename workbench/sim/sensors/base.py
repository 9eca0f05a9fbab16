"""The base classes of sensors."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import warp as wp

from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.context import Runtime
from workbench.sim.assets.data import Data, Explaining
from workbench.sim.assets.rigid_object import RigidObject
from workbench.sim.engines.engine import Sensing
from workbench.sim.model.parts import Part
from workbench.sim.physics import Physics
from workbench.sim.sensors.clock import Clock
from workbench.utils import names


class Sensor(Explaining):
    """Readings in `data`. `update` has to leave alone the envs that are not `due`."""

    # When `update` runs: after 'every' physics step, after the 'last' of an env step, or whenever the 'pose' changed.
    updates: ClassVar[str] = "last"
    # Whether it pays to find out which envs have moved, and to take readings only there.
    costly: ClassVar[bool] = False
    # Whether it has to be on an asset. If not, its `asset_name` may be None.
    needs_asset: ClassVar[bool] = True
    is_initialized = True

    def __init__(
        self, runtime: Runtime, physics: Physics, assets: Mapping[str, RigidObject], name: str, cfg: Any
    ) -> None:
        self.runtime, self._physics = runtime, physics
        if cfg.asset_name is not None:
            self._asset = assets[cfg.asset_name]
        self.name, self.cfg, self._terrain = name, cfg, physics.setting.terrain
        self.num_instances, self.device = runtime.num_envs, str(runtime.device)
        self._buffers: dict[str, Buffer] = {}
        self.data = Data(runtime, self._buffers)
        self.clock = Clock(runtime, name, cfg.update_period, physics.cfg.dt, self._watched if self.costly else None)
        self.due = self.clock.due
        self.zeroed_on_reset = [self.clock.state] if self.clock.state else []
        self._set_up()

    @classmethod
    def check(cls, cfg: Any, parts: Mapping[str, Part], has_terrain: bool) -> None:
        """Refuse a wrong config, before the scene is built."""

    @classmethod
    def ask(cls, cfg: Any, parts: Mapping[str, Part], sensing: Sensing) -> None:
        """Add to `sensing` what the engine has to work out for it."""

    def _watched(self) -> list[wp.array]:
        """The arrays, with a row per env, that the readings of a costly sensor depend on."""
        raise NotImplementedError

    def _allocate(self, field: str, columns: Sequence[int], dtype: Any, **about: Any) -> Buffer:
        buffer = self.runtime.buffers.allocate(
            f"{self.name}/{field}", (self.runtime.num_envs, *columns), dtype, tier=1, **about
        )
        self._buffers[field] = buffer
        if self.updates != "pose":
            self.zeroed_on_reset.append(buffer)
        return buffer

    def _alias(self, field: str, view: wp.array, **about: Any) -> None:
        self._buffers[field] = self.runtime.buffers.adopt(f"{self.name}/{field}", view, alias=True, tier=1, **about)

    def _set_up(self) -> None:
        raise NotImplementedError

    def update(self) -> None:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


class BodySensor(Sensor):
    """Readings for some bodies of an asset. Its body indices count only those bodies."""

    # Whether `body_names` has to match exactly one.
    on_one_body: ClassVar[bool] = False

    def __init__(
        self, runtime: Runtime, physics: Physics, assets: Mapping[str, RigidObject], name: str, cfg: Any
    ) -> None:
        self._bodies, self.body_names = assets[cfg.asset_name].find_bodies(cfg.body_names)
        self.num_bodies = self.num_sensors = len(self._bodies)
        super().__init__(runtime, physics, assets, name, cfg)

    @classmethod
    def check(cls, cfg: Any, parts: Mapping[str, Part], has_terrain: bool) -> None:
        (names.find_one if cls.on_one_body else names.find)(cfg.body_names, parts[cfg.asset_name].body_names, "body")

    def find_bodies(self, name_keys: str | Sequence[str], preserve_order: bool = False) -> tuple[list[int], list[str]]:
        """The indices, among the sensor's own bodies, and the names of those that match."""
        ids = names.find(name_keys, self.body_names, "body", preserve_order)
        return ids, [self.body_names[index] for index in ids]

    find_sensors = find_bodies

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}: {', '.join(self.body_names)})"
