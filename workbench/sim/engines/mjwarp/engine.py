"""MuJoCo Warp, on a GPU or on one core of a CPU."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from typing import Any

import mujoco
import mujoco_warp as mjw
import warp as wp

from workbench.sim.cfg.simulation import SimCfg
from workbench.sim.composition import compose
from workbench.sim.engines import capacity
from workbench.sim.engines.capacity import capacities, note_overflow
from workbench.sim.engines.engine import OUTPUTS, PARAMETERS, STATE, WRENCH_OUTPUTS, Engine, Setting
from workbench.sim.engines.mjwarp import ground
from workbench.sim.engines.mjwarp.contacts import ContactSums
from workbench.sim.engines.mjwarp.pipeline import Pipeline
from workbench.sim.engines.mjwarp.solver.algebra import MOST_DOFS
from workbench.sim.engines.mjwarp.solver.newton import Newton, can_solve
from workbench.sim.model.drives.file_actuators import is_disabled
from workbench.sim.model.enums import BIAS, GAIN
from workbench.sim.model.fields import Derived
from workbench.utils.errors import ConfigError

_FULL = mjw.OverflowType
_CONTACTS = int(_FULL.BROADPHASE | _FULL.NARROWPHASE | _FULL.CCD)
_CONSTRAINTS = int(_FULL.NEFC | _FULL.NJMAX_NNZ)
_HEIGHT_FIELD, _CONVEX = int(_FULL.HFIELD), int(_FULL.EPA_HORIZON)
# Reaching the limit of iterations is a matter of settings, and the blow-up scan reports bad numbers.
_OTHER = int(_FULL.ALL & ~(_FULL.ITERATIONS | _FULL.LS_ITERATIONS | _FULL.BADQACC))
_OTHER &= ~(_CONTACTS | _CONSTRAINTS | _HEIGHT_FIELD | _CONVEX)
# What `set_const` derives from the masses.
_DERIVED = ("body_subtreemass", "body_invweight0", "dof_invweight0", "tendon_invweight0", "actuator_acc0")
_FOLLOWERS = {Derived.BOUNDS: ("geom_aabb", "geom_rbound"), Derived.REFERENCES: ("tendon_length0", "eq_data")}
# MuJoCo Warp leaves out the work for these fields unless its model has that flag.
_SWITCHES = {
    "geom_surfacevel": "flg_surfacevel",
    **dict.fromkeys(("geom_adhesion", "pair_adhesion"), "flg_adhesion"),
    **dict.fromkeys(("opt.wind", "opt.density", "opt.viscosity"), "has_fluid"),
}
_SPRINGS = ("tendon_stiffness", "tendon_damping")


@wp.kernel
def _gather_overflows(
    pairs: wp.array[int],
    contacts: wp.array[int],
    contact_room: int,
    rows: wp.array[int],
    row_room: int,
    solver_flags: wp.array[int],
    flags: wp.array[int],
    any_flags: wp.array[int],
) -> None:
    env = wp.tid()
    own = solver_flags[env]
    solver_flags[env] = 0
    found = wp.where((own & _CONTACTS) != 0 or wp.max(pairs[0], contacts[0]) > contact_room, capacity.CONTACTS, 0)
    found |= wp.where((own & _CONSTRAINTS) != 0 or rows[env] > row_room, capacity.CONSTRAINTS, 0)
    found |= wp.where((own & _HEIGHT_FIELD) != 0, capacity.HEIGHT_FIELD, 0)
    found |= wp.where((own & _CONVEX) != 0, capacity.CONVEX, 0)
    found |= wp.where((own & _OTHER) != 0, capacity.OTHER, 0)
    note_overflow(flags, any_flags, env, found)


def _rows(array: wp.array) -> wp.array:
    """As (envs, numbers)."""
    return (array if array.dtype in (wp.float32, wp.int32) else array.view(wp.float32)).reshape((array.shape[0], -1))


def _switch_off_disabled_actuators(model: Any) -> None:
    """MuJoCo Warp takes no notice of `actuatorgroupdisable`."""
    off = [index for index in range(model.nactuator) if is_disabled(model, index)]
    model.actuator_gaintype[off], model.actuator_biastype[off] = GAIN.FIXED, BIAS.NONE
    model.actuator_gainprm[off] = 0.0


class WarpEngine(Engine):
    name = "warp"

    def __init__(self, setting: Setting, cfg: SimCfg) -> None:
        super().__init__(setting, cfg)
        scene = compose(cfg, setting.parts, setting.terrain, windowed=True)
        self.model = model = scene.compile()
        self.overrides = scene.overrides
        model.opt.disableflags |= 0 if setting.sensing.of_files else int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
        own_solver = can_solve(model)
        # Our solver needs a dense Jacobian. The layout changes no result.
        model.opt.jacobian = mujoco.mjtJacobian.mjJAC_DENSE if own_solver else mujoco.mjtJacobian.mjJAC_AUTO
        _switch_off_disabled_actuators(model)
        contacts, constraints = capacities(cfg, setting.parts.values())
        # A low estimate, fitted to the solver's arrays.
        dofs = min(model.nv, MOST_DOFS)
        setting.runtime.require_memory(dofs**2 * 8 + constraints * (dofs + 16) * 4 + contacts * 375 + model.nbody * 900)
        per_env = (*PARAMETERS[:-1], *_DERIVED, *(ground.FIELDS if scene.windows else ()))
        try:
            self.m = m = mjw.put_model(model, batch_sizes=dict.fromkeys(per_env, self.envs))
            m.opt.run_qacc_smooth, m.opt.warn_overflow = False, 0  # `Overflow` reports to Python instead
            m.opt.deterministic = mjw.DeterminismType.ALL if cfg.deterministic else mjw.DeterminismType.NONE
            self.d = d = mjw.make_data(model, self.envs, nconmax=contacts, njmax=constraints)
        except (NotImplementedError, ValueError) as error:
            raise ConfigError(
                f"The engine 'warp' cannot simulate this scene: {error} The engine 'c', on a CPU, has all of MuJoCo."
            ) from None
        m.opt.gravity = wp.full(self.envs, wp.vec3(*cfg.gravity))
        arrays = {name: getattr(d, name, None) for name in (*STATE, *OUTPUTS, *WRENCH_OUTPUTS, "sensordata")}
        arrays |= {name: attrgetter(name)(m) for name in PARAMETERS}
        self.arrays = {name: _rows(array) for name, array in arrays.items() if array is not None and array.size}
        # A graph may still read the arrays that `expand` has replaced.
        self._replaced: list[wp.array] = []
        tiles, moving = setting.terrain.tiles, None
        if tiles is not None and scene.windows:
            moving = ground.MovingGround(model, m, d, setting.terrain, tiles, scene.windows, setting.frames)
        counts = [d.ncollision, d.nacon, d.naconmax, d.nefc, d.njmax, d.overflow]
        flags = [setting.overflow.flags.array, setting.overflow.any.array]

        def counted() -> None:
            wp.launch(_gather_overflows, d.nworld, [*counts, *flags])

        self._newton = Newton(m, d) if own_solver else None
        self._pipeline = Pipeline(m, d, setting.branches, moving, self._newton, counted)
        self._contacts = ContactSums(setting, model, m, d) if setting.sensing.touches else None

    def prepare(self) -> None:
        self._pipeline.kinematics()

    def step(self, last: bool, then: Callable[[], None]) -> None:
        substeps = self.cfg.substeps
        for index in range(substeps):
            final = index == substeps - 1
            sense = partial(self._contacts.add, index, substeps) if self._contacts else None
            wrenches = final and last and self.setting.sensing.wrenches
            self._pipeline.substep(wrenches, final and last, sense, then if final else self.prepare)

    def sense(self) -> None:
        self._pipeline.sense()

    def expand(self, name: str, derived: Derived) -> None:
        m = self.m
        if name in _SPRINGS and m.opt.integrator == mjw.IntegratorType.DISCRETE and not getattr(m, f"has_{name}"):
            raise ConfigError(f"With the integrator 'discrete', the engine 'warp' needs a {name} in the file to vary.")
        for each in (name, *(field for kind, fields in _FOLLOWERS.items() if kind in derived for field in fields)):
            holder, field = (m.opt, each.removeprefix("opt.")) if each.startswith("opt.") else (m, each)
            if (shared := getattr(holder, field)).shape[0] != self.envs and shared.size:
                self._replaced.append(shared)
                setattr(holder, field, wp.array(shared.numpy().repeat(self.envs, axis=0), dtype=shared.dtype))
        self.arrays[name] = _rows(attrgetter(name)(m))
        if name in _SWITCHES:
            setattr(m, _SWITCHES[name], True)

    def follow(self, derived: Derived) -> None:
        groups = mjw.SetConstGroup.FIXED
        groups |= mjw.SetConstGroup.INERT0 if Derived.WEIGHTS in derived else 0
        groups |= mjw.SetConstGroup.KIN0 if Derived.REFERENCES in derived else 0
        mjw.set_const(self.m, self.d, groups, restore=False)

    def scratch(self) -> Iterator[tuple[str, wp.array, bool]]:
        for name, array in self._newton.scratch.items() if self._newton else ():
            yield f"newton.{name}", array, False
        for prefix, holder in (("", self.d), ("contact.", self.d.contact), ("efc.", self.d.efc)):
            # MuJoCo Warp declares each array's axes by name.
            axes = {name: getattr(kind, "shape", ()) for name, kind in getattr(holder, "__annotations__", {}).items()}
            for name, array in vars(holder).items():
                if isinstance(array, wp.array) and array.size and not hasattr(array.dtype, "vars"):
                    yield prefix + name, array, "nworld" not in axes.get(name, ())[:1]
