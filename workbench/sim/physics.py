"""The simulation of all envs: an engine, and the Tier 1 that stands between it and everything else."""

from collections.abc import Mapping
from enum import IntFlag, auto

import warp as wp

from workbench.runtime.context import Runtime
from workbench.sim.cfg.simulation import SimCfg
from workbench.sim.composition import body_columns, places_of
from workbench.sim.engines.branches import Branches
from workbench.sim.engines.c.engine import CEngine
from workbench.sim.engines.capacity import Overflow, capacities
from workbench.sim.engines.engine import PARAMETERS, STATE, Engine, Sensing, Setting
from workbench.sim.model.fields import Derived
from workbench.sim.model.parts import Part
from workbench.sim.state.arrays import addresses_of, allocate_state, joint_table
from workbench.sim.state.exchange import Exchange
from workbench.sim.state.fields import Fields
from workbench.sim.state.friction import Friction
from workbench.sim.state.gravity import Gravity
from workbench.sim.state.inertia import Inertia
from workbench.sim.state.kinematics import Kinematics
from workbench.sim.state.readings import Readings
from workbench.sim.terrain.ground import Terrain
from workbench.utils.cores import usable_cores
from workbench.utils.errors import ConfigError


class Changed(IntFlag):
    """Parameters that were written in Tier 1, and that the engine has yet to be given."""

    INERTIA = auto()
    FRICTION = auto()
    GAINS = auto()
    GRAVITY = auto()
    FIELDS = auto()


class Physics:
    engine: Engine

    def __init__(
        self,
        runtime: Runtime,
        cfg: SimCfg,
        parts: Mapping[str, Part],
        terrain: Terrain,
        sensing: Sensing,
    ) -> None:
        if not any(part.model.nv for part in parts.values()):
            raise ConfigError("Nothing in the scene can move: it needs an asset with a joint or a floating base.")
        self.runtime, self.parts, self.places = runtime, parts, places_of(parts)
        self.addresses, self.state = addresses_of(parts, self.places), allocate_state(runtime, parts)
        self.overflow, self.branches = Overflow(runtime), Branches(runtime.device, 2)
        forces = wp.zeros((runtime.num_envs, len(sensing.touches), 2), dtype=wp.vec3)
        self.setting = Setting(
            runtime, parts, terrain, self.branches, self.overflow, self.state.frames, sensing, forces
        )
        engine, columns = self.new_engine(cfg), body_columns(parts)
        self.joints = joint_table(runtime, engine.model, self.addresses, columns)
        self.forward_kinematics = Kinematics(runtime, engine.model, parts, self.joints, self.state)
        self.inertia = Inertia(runtime, engine.model, columns, self.state.body_com)
        self.friction, self.gravity = Friction(runtime, engine), Gravity(runtime.num_envs, cfg.gravity)
        self.fields = Fields(runtime, parts, self.forward_kinematics)
        self.readings = Readings(runtime, parts) if sensing.of_files else None
        self.use(engine)
        # Around the world's origin at first, so that the assets can read their default poses off Tier 1.
        self._exchange.restart(wp.ones(runtime.num_envs, dtype=wp.bool), wp.zeros_like(self.state.frames))
        self.forward_kinematics()

    @property
    def cfg(self) -> SimCfg:
        return self.engine.cfg

    def new_engine(self, cfg: SimCfg, name: str | None = None) -> Engine:
        self.runtime.threads = cfg.threads or usable_cores()
        on_gpu, name = self.runtime.device.is_cuda, name or cfg.engine
        if name == "c" and on_gpu:
            raise ConfigError("The engine 'c' runs only on the CPU. Set device='cpu', or sim.engine='auto'.")
        if name == "warp" or on_gpu:
            from workbench.sim.engines.mjwarp.engine import WarpEngine

            return WarpEngine(self.setting, cfg)
        return CEngine(self.setting, cfg)

    def use(self, engine: Engine, take_over: bool = True) -> None:
        """Step with `engine` from now on. With `take_over`, it goes on from the state of the one before."""
        buffers, mocaps = self.runtime.buffers, self.state.mocap_q.shape[1]
        widths = {
            "mocap_pos": 3 * mocaps,
            "mocap_quat": 4 * mocaps,
            "xfrc_applied": 6 * len(body_columns(self.parts)),
        }
        before = dict(buffers.entries)
        buffers.release("solver/")
        buffers.add(before["solver/frame"])
        for name in STATE:
            if name in engine.arrays and widths.get(name) != 0:  # without the bodies that hold the terrain
                buffer = buffers.adopt(f"solver/{name}", engine.arrays[name][:, : widths.get(name)])
                if take_over and buffer.name in before:
                    buffer.tensor.copy_(before[buffer.name].tensor)
        for name, array, shared in engine.scratch():
            if name not in (*STATE, *PARAMETERS):
                buffers.adopt(f"solver/{name}", array, role="scratch", shared=shared)
        self.engine, self._exchange = engine, Exchange(self.runtime, engine, self.joints, self.state)
        self.overflow.room = capacities(engine.cfg, self.parts.values())
        self.fields.use(engine)

    def publish(self, changed: Changed) -> None:
        derived = self.fields.publish()
        if changed & Changed.INERTIA:
            self.inertia.publish(self.engine)
            derived |= Derived.WEIGHTS
        if derived:
            self.engine.follow(derived)
        if changed & Changed.FRICTION:
            self.friction.publish(self.engine)
        if changed & Changed.GRAVITY:
            self.gravity.publish(self.engine)

    def push(self) -> None:
        """Give the engine what has been written to Tier 1."""
        self._exchange.push()

    def prepare(self) -> None:
        """The part of a physics step that needs no controls or forces yet. It has to precede `step`."""
        self.push()
        self.engine.prepare()

    def step(self, last: bool = True) -> None:
        """One physics step. Only the `last` of an env step gives joint wrenches."""

        def pull() -> None:
            self._exchange.pull()
            self.forward_kinematics()

        self.engine.step(last, pull)
        if last and self.readings:
            self.readings.take(self.engine, of_forces=True)

    def sense(self) -> None:
        """Bring those of the files' sensors up to date that depend on the state alone."""
        if self.readings:
            self.push()
            self.engine.sense()
            self.readings.take(self.engine, of_forces=False)

    def reset(self, mask: wp.array) -> None:
        self._exchange.restart(mask, self.setting.terrain.env_origins.array)
