"""The scene: assets and sensors over one engine, and the stages that step and reset them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import warp as wp

from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import EnvMask, zero_rows
from workbench.runtime.capture.program import Program, Stage
from workbench.runtime.context import Runtime, announcing, scoped
from workbench.runtime.devices import resolve_device
from workbench.runtime.modes import Modes
from workbench.sim.assets.articulation import Articulation
from workbench.sim.assets.custom_drives import CustomDrive
from workbench.sim.assets.pending import PendingWrites
from workbench.sim.assets.rigid_object import RigidObject
from workbench.sim.cfg.scene import SceneCfg
from workbench.sim.cfg.simulation import SimCfg
from workbench.sim.engines.engine import Engine
from workbench.sim.model.options import check_sim
from workbench.sim.model.parts import Part, load_part
from workbench.sim.model.shapes import warn_of_a_second_floor
from workbench.sim.physics import Changed, Physics
from workbench.sim.plain import PlainMujoco
from workbench.sim.sensors.suite import Suite
from workbench.sim.terrain.ground import Terrain, check_terrain
from workbench.utils import checks
from workbench.utils.config import frozen
from workbench.utils.errors import ConfigError, about, lookup

# Assets and sensors own the buffers under their names, so they cannot take these.
_RESERVED = {
    "action",
    "observation",
    "reward",
    "termination",
    "event",
    "command",
    "curriculum",
    "recorder",
    "env",
    "task",
    "scene",
    "terrain",
    "newton",
    "solver",
    "random",
    "constant",
    "program",
    "log",
    "telemetry",
    "policy",
}


def default_num_envs(device: Any) -> int:
    return 4096 if resolve_device(device).is_cuda else 64


class Scene(Mapping[str, Any]):
    """Name to asset or sensor. An env steps it as part of its program; `step` does so by itself."""

    terrain: Terrain

    def __init__(
        self, cfg: SceneCfg, sim: SimCfg | None = None, *, device: Any = None, runtime: Runtime | None = None
    ) -> None:
        if runtime is None:
            runtime = Runtime(default_num_envs(device) if cfg.num_envs is None else cfg.num_envs, device, 0, Modes(()))
        self.runtime, self.cfg = runtime, frozen(cfg)
        self.num_envs, self.device = runtime.num_envs, str(runtime.device)
        with runtime.scope():
            self._build(frozen(sim or SimCfg()))
            self.program = Program(runtime, lambda: self.physics_stages(last=True), self.settle)
            self.reset_mask.assign(True)
            self.program.run_eagerly([*self.reset_stages(self.reset_mask), self.kinematics_stage()])

    def _build(self, sim: SimCfg) -> None:
        runtime = self.runtime
        assets = {name: cfg for name, cfg in self.cfg.assets.items() if cfg is not None}
        sensors = {name: cfg for name, cfg in self.cfg.sensors.items() if cfg is not None}
        for name in [*assets, *sensors]:
            is_word = isinstance(name, str) and name and "/" not in name
            if not is_word or name in _RESERVED or (name in assets and name in sensors):
                raise ConfigError(
                    f"{name!r} cannot name an asset or sensor: it is empty, reserved, used twice or has a slash."
                )
        self._suite = Suite(sensors)
        check_sim(sim)
        with about("Terrain"):
            check_terrain(self.cfg.terrain)
        parts: dict[str, Part] = {}
        for name, cfg in assets.items():
            with about(f"Asset '{name}'"):
                parts[name] = load_part(cfg, self.cfg.terrain is not None, self._suite.wanted_from_file(name))
                if self.cfg.terrain is not None:
                    warn_of_a_second_floor(parts[name])
        sensing = self._suite.check(parts, has_terrain=self.cfg.terrain is not None)
        runtime.require_memory(1000 * sum(part.model.nbody - 1 for part in parts.values()))
        with about("Terrain"):
            self.terrain = Terrain(runtime, self.cfg.terrain, self.cfg.env_spacing)
        self.physics = Physics(runtime, sim, parts, self.terrain, sensing)
        self.plain = PlainMujoco(self.physics)
        self.reset_mask = runtime.buffers.adopt("scene/reset_mask", wp.zeros(runtime.num_envs, dtype=wp.bool))
        self._changes = PendingWrites(runtime, self._notify, self._kinematics)
        self.assets: dict[str, RigidObject] = {}
        for name, part in parts.items():
            kind = Articulation if part.joint_names else RigidObject
            self.assets[name] = kind(runtime, self.physics, self._changes, name, assets[name], self.terrain.env_origins)
        self.articulations = {name: asset for name, asset in self.assets.items() if isinstance(asset, Articulation)}
        self.rigid_objects = {name: asset for name, asset in self.assets.items() if name not in self.articulations}
        self._suite.build(runtime, self.physics, self.assets)
        self.sensors = self._suite.sensors
        self._entities: dict[str, Any] = {**self.assets, **self.sensors}
        self._notify(Changed.GAINS | Changed.GRAVITY)
        for name in (name for name, part in parts.items() if part.variants):
            self.assets[name].fields.take_variants()

    def __getitem__(self, name: str) -> Any:
        return lookup("asset or sensor", name, self._entities)

    def __iter__(self) -> Iterator[str]:
        return iter(self._entities)

    def __len__(self) -> int:
        return len(self._entities)

    def __repr__(self) -> str:
        return f"Scene({self.num_envs} envs on {self.device}: {', '.join(self)})"

    @property
    def env_origins(self) -> Any:
        """Each env's origin in the world, as a tensor."""
        return self.terrain.env_origins.tensor

    @scoped
    def step(self) -> None:
        """One physics step of the scene alone."""
        self.program.run()

    @scoped
    def overflows(self) -> list[str]:
        """A message for each solver buffer that has overflowed, naming the setting to raise."""
        return self.physics.overflow.messages()

    def overrides(self) -> list[str]:
        """A sentence for each way in which the scene differs from its robot files, as MuJoCo alone would run them."""
        own = [f"Asset '{name}': {note}" for name, part in self.physics.parts.items() for note in part.overrides]
        return [*self.physics.engine.overrides, *own]

    @scoped
    def to_mujoco(self, env_idx: int = 0) -> tuple[Any, Any]:
        """One env as a new `mujoco.MjModel` and `MjData`, with its randomised values, its state and its last controls.

        The env's origin is the world's there, and each name starts with its asset's, as in 'robot/trunk'.
        """
        return self.plain.copy_of(checks.integer("env_idx", env_idx, at_most=self.num_envs - 1))

    @announcing("the solver was rebuilt")
    def rebuild(self, *, max_contacts: int | None = None, max_constraints: int | None = None) -> None:
        """Build the solver anew from the current model, with more room if given. The state is kept."""
        room = {"max_contacts": max_contacts, "max_constraints": max_constraints}
        cfg = frozen(self.physics.cfg.replace(**{name: size for name, size in room.items() if size is not None}))
        self._use(self.physics.new_engine(cfg), "the solver was rebuilt")
        self.physics.overflow.clear()

    @contextmanager
    def on_warp_engine(self) -> Iterator[None]:
        """Inside, the scene is stepped by kernels alone, as a graph that is to be saved needs. Nothing may move."""
        own = self.physics.engine
        if own.name == "warp":
            yield
            return
        self._use(self.physics.new_engine(own.cfg, "warp"), "the step was exported")
        try:
            yield
        finally:
            self._use(own, "the step was exported", take_over=False)  # its own state is more precise

    def _use(self, engine: Engine, why: str, take_over: bool = True) -> None:
        with self.runtime.transaction(self.physics):
            self.physics.use(engine, take_over)
            self._notify(~Changed(0))
            self.runtime.buffers.layout += 1
            self.runtime.invalidate(why)

    def physics_stages(
        self, last: bool, post_actuator: Sequence[Stage] = (), post_physics: Sequence[Stage] = ()
    ) -> list[Stage]:
        """One physics step. `last` marks the one that ends an env step."""
        custom = [drive.stage() for drive in self.custom_drives]
        return [
            *custom,
            Stage("actuators and wrenches", "scene", self._before_physics),
            *post_actuator,
            Stage("physics", "scene", partial(self._step_physics, last), on_host=self._after_step if last else None),
            *post_physics,
            Stage("sensors", "scene", partial(self._sense, last)),
        ]

    def reset_stages(self, mask: Buffer) -> list[Stage]:
        """Put the masked envs into their default state. `kinematics_stage` has to follow."""
        stages = [Stage("scene reset", "scene", lambda: self._reset_to_default(EnvMask(mask)), before_kinematics=True)]
        return stages + [stage for drive in self.custom_drives for stage in drive.reset_stages(mask)]

    @property
    def custom_drives(self) -> list[CustomDrive]:
        return [drive for robot in self.articulations.values() for drive in robot.actuators.custom]

    def kinematics_stage(self) -> Stage:
        return Stage("kinematics", "scene", self._kinematics)

    def settle(self, stage: Stage) -> None:
        self._changes.settle(kinematics=not stage.before_kinematics)

    def _for_each_asset(self, work: Callable[[RigidObject], None]) -> None:
        """In a CUDA graph, the objects' kernels run beside the robots'."""

        def each(assets: Mapping[str, RigidObject]) -> None:
            for asset in assets.values():
                work(asset)

        if self.articulations and self.rigid_objects:
            self.physics.branches.run(partial(each, self.articulations), partial(each, self.rigid_objects))
        else:
            each(self.assets)

    def _reset_to_default(self, mask: EnvMask) -> None:
        def place() -> None:
            self.physics.reset(mask.warp)
            self._for_each_asset(lambda asset: asset.reset_to_default(mask))

        zeroed = [buffer for entity in self.values() for buffer in entity.zeroed_on_reset]
        zeroed += [self.physics.readings.values] if self.physics.readings else []
        self.physics.branches.run(place, partial(zero_rows, mask.warp, zeroed))

    def _before_physics(self) -> None:
        def drives() -> None:
            for asset in self.assets.values():
                asset.apply_drives()

        def wrenches() -> None:
            for asset in self.assets.values():
                asset.apply_wrenches()

        self.physics.branches.run(drives, wrenches, self.physics.prepare)

    def _after_step(self) -> None:
        self.physics.engine.check()
        self.physics.overflow.poll()

    def _step_physics(self, last: bool) -> None:
        self.physics.step(last)
        for asset in self.assets.values():
            asset.after_physics()
        self.runtime.version += 1

    def _sense(self, last: bool) -> None:
        def motion() -> None:
            if last:
                self._for_each_asset(lambda asset: asset.update_accelerations())
                self.physics.sense()
            self._suite.after_physics(last, of_poses=True)

        forces = partial(self._suite.after_physics, last, of_poses=False)
        # Reading the files' own sensors overwrites the engine's forces, so the two cannot then run side by side.
        if last and not self.physics.readings:
            self.physics.branches.run(forces, motion)
        else:
            forces()
            motion()

    def _kinematics(self) -> None:
        for asset in self.assets.values():
            asset.before_kinematics()
        self.physics.forward_kinematics()
        self.physics.sense()
        self._suite.after_move()
        self.runtime.version += 1

    def _notify(self, changed: Changed) -> None:
        for asset in self.assets.values() if changed & Changed.GAINS else ():
            asset.publish_gains()
        self.physics.publish(changed)
