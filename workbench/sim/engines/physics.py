"""Newton's model, state and solver for all envs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import newton
import warp as wp

from workbench.runtime.context import Runtime
from workbench.sim.cfg import SimCfg
from workbench.sim.engines.branches import Branches
from workbench.sim.engines.capacity import Overflow, capacities
from workbench.sim.engines.kinematics import Kinematics
from workbench.sim.engines.solver import Solver
from workbench.sim.model.parts import Part, new_builder
from workbench.sim.terrain.ground import Terrain
from workbench.utils import checks
from workbench.utils.errors import ConfigError, require_choice

Observable = Solver.ObservableKind
Changed = newton.ModelFlags


@dataclass(frozen=True)
class Place:
    """Where one part's entries lie among those of an env."""

    bodies: slice
    shapes: slice
    joint: int
    coord: int
    dof: int


def _check(cfg: SimCfg) -> None:
    checks.number("sim.dt", cfg.dt, above=0.0)
    checks.number("sim.impratio", cfg.impratio, above=0.0)
    checks.vector("sim.gravity", cfg.gravity, 3)
    for name in ("substeps", "iterations", "ls_iterations"):
        checks.integer(f"sim.{name}", getattr(cfg, name), at_least=1, at_most=10_000)
    require_choice("integrator", cfg.integrator, ("implicitfast", "implicit", "euler", "rk4"))
    require_choice("friction cone", cfg.cone, ("pyramidal", "elliptic"))


class Physics:
    """Every env is one Newton world. The state is stepped in place, so its addresses never change."""

    def __init__(
        self, runtime: Runtime, cfg: SimCfg, parts: Mapping[str, Part], terrain: Terrain, observed: set[str]
    ) -> None:
        _check(cfg)
        self.runtime, self.parts, self.cfg = runtime, parts, cfg
        self._observed = observed
        self.places: dict[str, Place] = {}
        self.model = self._build_model(terrain)
        self.state, self.control = self.model.state(), self.model.control()
        self.overflow = Overflow(runtime)
        for name in ("joint_q", "joint_qd", "body_q", "body_qd"):
            runtime.buffers.adopt(f"newton/{name}", self.per_env(getattr(self.state, name)))
        for owner, name in (
            (self.state, "body_f"),
            *((self.control, n) for n in ("joint_f", "joint_target_q", "joint_target_qd")),
        ):
            runtime.buffers.adopt(f"newton/{name}", self.per_env(getattr(owner, name)), role="scratch")
        # Newton's reset mask has one more entry, for what belongs to no world.
        self._world_mask = runtime.buffers.allocate("newton/world_mask", runtime.num_envs + 1, bool, role="scratch")
        self.reset_mask = self._world_mask.array[: runtime.num_envs]
        # Where every coordinate belongs to a floating root or a plain joint, the assets reset them all.
        known = sum(len(part.coords) + 7 * (part.base == "floating") for part in parts.values())
        self._reset_flags = 0 if known * runtime.num_envs == self.model.joint_coord_count else None
        self.forward_kinematics = Kinematics(runtime.buffers, self.model, self.state, runtime.num_envs)
        self.branches = Branches(runtime.device, 2)
        self.build_solver(cfg)

    def _build_model(self, terrain: Terrain) -> Any:
        env = new_builder()
        for name, part in self.parts.items():
            bodies, shapes = env.body_count, env.shape_count
            starts = env.joint_count, env.joint_coord_count, env.joint_dof_count
            env.add_builder(part.builder, label_prefix=name)
            self.places[name] = Place(slice(bodies, env.body_count), slice(shapes, env.shape_count), *starts)
        if not env.joint_dof_count:
            raise ConfigError("Nothing in the scene can move: it needs an asset with a joint or a floating base.")
        self._shapes_per_env = env.shape_count
        contacts, constraints = capacities(self.cfg, self.parts.values())
        # Low estimates, fitted to the solver's arrays and to the peak that Newton's builder takes on the host.
        dofs = env.joint_dof_count
        self.runtime.require_memory(
            on_device=dofs**2 * 36 + constraints * (dofs + 20) * 6 + contacts * 375 + env.body_count * 1500,
            on_host=env.body_count * 1000 + env.shape_count * 500,
        )
        origins = terrain.env_origins.numpy()
        world = new_builder()
        world.replicate(env, len(origins), xforms=[wp.transform(origin, wp.quat_identity()) for origin in origins])
        terrain.add_to(world)
        model = world.finalize(self.runtime.device)
        model.set_gravity(self.cfg.gravity)
        # A floating root's coordinates are to be its pose in the world, whichever way Newton placed it.
        mounts, coords = wp.to_torch(self.per_env(model.joint_X_p)), wp.to_torch(self.per_env(model.joint_q))
        for name, place in self.places.items():
            if self.parts[name].base == "floating":
                coords[:, place.coord : place.coord + 3] += mounts[:, place.joint, :3]
                mounts[:, place.joint, :3] = 0.0
        newton.eval_fk(model, model.joint_q, model.joint_qd, model)
        return model

    def build_solver(self, cfg: SimCfg) -> None:
        _check(cfg)
        contacts, constraints = capacities(cfg, self.parts.values())
        try:
            solver = Solver(
                self.model,
                self.branches,
                self.forward_kinematics,
                cfg.dt / cfg.substeps,
                nconmax=contacts,
                njmax=constraints,
                solver="newton",
                integrator=cfg.integrator,
                cone=cfg.cone,
                impratio=cfg.impratio,
                iterations=cfg.iterations,
                ls_iterations=cfg.ls_iterations,
                disable_contacts=not cfg.contacts,
                disable_sensors=True,
                include_sites=True,
            )
        except ValueError as error:
            raise ConfigError(f"The solver cannot take this scene: {error}") from error
        self.cfg, self.solver = cfg, solver
        self.overflow.room = {"max_contacts": contacts, "max_constraints": constraints}
        self.observables = solver.observables(self._observed)
        self._adopt_solver_arrays()

    def _adopt_solver_arrays(self) -> None:
        buffers, data = self.runtime.buffers, self.solver.mjw_data
        before = buffers.entries.get("solver/qacc_warmstart")
        buffers.release("solver/")
        for prefix, holder in (
            ("", data),
            ("contact.", data.contact),
            ("efc.", data.efc),
            ("observed.", self.observables),
        ):
            # MuJoCo Warp declares each array's axes by name.
            axes = {name: getattr(kind, "shape", ()) for name, kind in getattr(holder, "__annotations__", {}).items()}
            for name, array in vars(holder).items():
                if isinstance(array, wp.array) and array.size and not hasattr(array.dtype, "vars"):
                    # The warm start is all that the solver carries from one step to the next.
                    role = "state" if name == "qacc_warmstart" else "scratch"
                    buffers.adopt(
                        f"solver/{prefix}{name}", array, role=role, shared="nworld" not in axes.get(name, ())[:1]
                    )
        if before is not None:
            buffers["solver/qacc_warmstart"].assign(before.tensor)

    def per_env(self, array: wp.array) -> wp.array:
        """One of Newton's flat arrays as (envs, entries)."""
        return array.reshape((self.runtime.num_envs, -1))

    def shapes_per_env(self, array: wp.array) -> wp.array:
        """`per_env` for a shape array, whose last entry may be the ground that all envs share."""
        return self.per_env(array[: self.runtime.num_envs * self._shapes_per_env])

    def step(self, last: bool = True, watch_overflow: bool = True) -> None:
        """One physics step. Only the `last` of an env step fills `observables`."""
        watch = partial(self.overflow.gather, self.solver.mjw_data) if watch_overflow else lambda: None
        observables = self.observables if last and self._observed else None
        self.solver.advance(self.state, self.control, self.cfg.substeps, observables, watch)

    def reset(self, mask: wp.array) -> None:
        if mask.ptr != self.reset_mask.ptr:
            wp.copy(self.reset_mask, mask)
        self.solver.reset(self.state, self._world_mask.array, self._reset_flags)
