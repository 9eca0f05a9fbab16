"""MuJoCo's own step, for all envs on a pool of threads. It runs without Python's global lock."""

from collections.abc import Callable, Mapping
from typing import Any

import mujoco
import numpy as np
import warp as wp
from mujoco.batch import Batch, SimulationError

from workbench.runtime.all_cores import on_all_cores
from workbench.sim.cfg.simulation import SimCfg
from workbench.sim.composition import compose
from workbench.sim.engines.c.contacts import add_contact_sensors, address_table, sum_forces
from workbench.sim.engines.c.false_contacts import correct_contacts
from workbench.sim.engines.c.host_call import HostCall
from workbench.sim.engines.capacity import CONSTRAINTS, CONTACTS, capacities, note_overflow
from workbench.sim.engines.engine import OUTPUTS, PARAMETERS, STATE, WRENCH_OUTPUTS, Engine, Setting
from workbench.sim.engines.touches import add_substep
from workbench.sim.model.fields import Derived
from workbench.sim.model.messages import no_log
from workbench.sim.model.parts import Part
from workbench.utils.errors import WorkbenchError

_WARNING = mujoco.mjtWarning
_CONTACT_FULL, _CONSTRAINT_FULL = int(_WARNING.mjWARN_CONTACTFULL), int(_WARNING.mjWARN_CNSTRFULL)
_BAD_QPOS, _BAD_QVEL, _BAD_QACC = (int(getattr(_WARNING, f"mjWARN_BAD{name}")) for name in ("QPOS", "QVEL", "QACC"))
# MuJoCo takes a number past 1e10 for a failure, and sets all of an env's controls to 0 if one is.
_LARGEST = 1e9


@wp.kernel
def _conclude(
    sound: wp.array[wp.bool],
    warnings: wp.array3d[int],
    qpos: wp.array2d[wp.float64],
    qvel: wp.array2d[wp.float64],
    flags: wp.array[int],
    any_flags: wp.array[int],
) -> None:
    env = wp.tid()
    # MuJoCo has put an env that blew up back to its start. That must show as what it is.
    if warnings[env, _BAD_QPOS, 1] + warnings[env, _BAD_QVEL, 1] + warnings[env, _BAD_QACC, 1] > 0:
        sound[env] = False
    if not sound[env]:
        for k in range(qpos.shape[1]):
            qpos[env, k] = wp.float64(wp.nan)
        for k in range(qvel.shape[1]):
            qvel[env, k] = wp.float64(wp.nan)
    found = wp.where(warnings[env, _CONTACT_FULL, 1] > 0, CONTACTS, 0)
    note_overflow(flags, any_flags, env, found | wp.where(warnings[env, _CONSTRAINT_FULL, 1] > 0, CONSTRAINTS, 0))
    for kind in range(warnings.shape[1]):
        warnings[env, kind, 1] = 0


@on_all_cores(grain=400)
@wp.kernel
def _add_forces(
    sound: wp.array[wp.bool],
    sensed: wp.array2d[wp.float64],
    addresses: wp.array2d[wp.vec2i],
    substep: int,
    weight: float,
    forces: wp.array3d[wp.vec3],
) -> None:
    env, touch = wp.tid()
    total = wp.vec3()
    normal = wp.vec3()
    if sound[env] and addresses[touch, 0][1] > 0:
        total, normal = sum_forces(sensed[env], addresses[touch])
    add_substep(forces[env, touch], total, normal, substep, weight)


def _view(host: np.ndarray) -> wp.array:
    array = wp.array(
        ptr=host.ctypes.data,
        dtype=wp.dtype_from_numpy(host.dtype),
        shape=host.shape,
        strides=host.strides,
        device="cpu",
    )
    array.memory_owner = host
    return array


def _bound_all_variants(model: Any, parts: Mapping[str, Part]) -> None:
    """Widen the bounds of each shape to hold all of its variants.

    A batch takes a mesh's bounds from this model whenever it updates its constants, whichever mesh an env has.
    """
    for asset, part in ((asset, part) for asset, part in parts.items() if part.variant_meshes is not None):
        rows = [model.geom(f"{asset}/{part.model.geom(geom).name}").id for geom in range(part.model.ngeom)]
        reach = np.max([np.abs(each.geom_aabb[:, :3]) + each.geom_aabb[:, 3:] for each in part.variants], axis=0)
        model.geom_aabb[rows, :3], model.geom_aabb[rows, 3:] = 0.0, reach
        model.geom_rbound[rows] = np.max([each.geom_rbound for each in part.variants], axis=0)


class CEngine(Engine):
    name = "c"

    def __init__(self, setting: Setting, cfg: SimCfg) -> None:
        super().__init__(setting, cfg)
        scene = compose(cfg, setting.parts, setting.terrain, windowed=False)
        sensors, wrenches = add_contact_sensors(scene, setting), setting.sensing.wrenches
        if wrenches:  # MuJoCo works them out only for a sensor of acceleration
            kind, body = mujoco.mjtSensor.mjSENS_FRAMEANGACC, scene.spec.worldbody.first_body().name
            scene.spec.add_sensor(type=kind, objtype=mujoco.mjtObj.mjOBJ_XBODY, objname=body)
        contacts, constraints = capacities(cfg, setting.parts.values())
        # Each thread has one arena for all its envs, so it can be far larger than the room that was asked for.
        dofs = sum(part.model.nv for part in setting.parts.values())
        scene.spec.memory = 2**25 + 4096 * contacts + 64 * constraints * (dofs + 100) + 64 * dofs**2
        self.model, self.overrides = scene.compile(), scene.overrides
        _bound_all_variants(self.model, setting.parts)
        if setting.terrain.tiles:
            correct_contacts()
        setting.runtime.require_memory(8 * (self.model.nsensordata + 60 * self.model.nbody + 3 * self.model.ngeom))
        keeps_state = bool(self.model.nplugin or self.model.opt.enableflags & mujoco.mjtEnableBit.mjENBL_IPC)
        threads = min(setting.runtime.threads, self.envs)
        self._batch = batch = Batch(self.model, self.envs, threads, persistent=keeps_state)
        bound = (*STATE, *OUTPUTS, *(WRENCH_OUTPUTS if wrenches else ()), "sensordata")
        host = {name: batch.bind(name) for name in bound} | {name: batch.expand(name) for name in PARAMETERS}
        self.arrays = {name: _view(array.reshape(self.envs, -1)) for name, array in host.items() if array.size}
        self.host_bytes = batch.state.nbytes + sum(array.nbytes for name, array in host.items() if name not in STATE)
        self._terrain = host["mocap_pos"][:, -1] if setting.terrain.tiles else None
        self._frames, self._changed = setting.frames.numpy(), self.changed_model.numpy()
        self._sound = wp.zeros(self.envs, dtype=wp.bool)
        self._steppable, self._ctrl, self._warnings = self._sound.numpy(), host["ctrl"], _view(batch.warning)
        self._addresses = address_table(self.model, sensors)
        self._call = HostCall(self._advance)

    def step(self, last: bool, then: Callable[[], None]) -> None:
        setting, arrays = self.setting, self.arrays
        calls = self.cfg.substeps if setting.sensing.touches else 1  # contacts are read after each substep
        sensed = [self._sound, arrays.get("sensordata"), self._addresses]
        overflow = [setting.overflow.flags.array, setting.overflow.any.array]
        for call in range(calls):
            self._call.launch(self.cfg.substeps // calls)
            wp.launch(_conclude, self.envs, [self._sound, self._warnings, arrays["qpos"], arrays["qvel"], *overflow])
            if setting.sensing.touches:
                wp.launch(_add_forces, setting.forces.shape[:2], [*sensed, call, 1.0 / calls, setting.forces])
        then()

    def _advance(self, substeps: int) -> None:
        """With no `substeps`, only the sensors of positions and velocities are worked out."""
        with np.errstate(all="ignore"):  # MuJoCo can crash on a number that is not finite
            np.isfinite(self._batch.state.sum(axis=1), out=self._steppable)
        np.clip(self._ctrl, -_LARGEST, _LARGEST, out=self._ctrl)
        if self._terrain is not None:
            np.negative(self._frames, out=self._terrain)
        if self._changed.any():
            changed, self._changed[:] = self._changed.copy(), False
            self._run(self._batch.set_const, changed)
        if substeps:
            self._run(self._batch.step, self._steppable, substeps)
        else:  # a step would first check that the state is not huge
            usable = np.abs(self._batch.state).max(axis=1) < mujoco.mjMAXVAL
            self._run(self._batch.forward, usable, mujoco.mjtStage.mjSTAGE_VEL)

    def _run(self, call: Callable[..., None], *arguments: Any) -> None:
        """An env in which MuJoCo fails counts as blown up. The others have been served."""
        try:
            with no_log():
                call(*arguments)
        except SimulationError as error:
            self._steppable[error.ids] = False
            if any("memory" in self._batch.error(env) for env in error.ids):
                raise WorkbenchError(f"MuJoCo ran out of memory. Raise sim.max_constraints. It said: {error}") from None

    def sense(self) -> None:
        self._call.launch(0)

    def expand(self, name: str, derived: Derived) -> None:
        if name not in self.arrays:
            host = self._batch.expand(name)
            self.arrays[name] = _view(host.reshape(self.envs, -1))
            self.host_bytes += host.nbytes

    def follow(self, derived: Derived) -> None:
        """Nothing to launch: the next step updates the constants of the envs that `changed_model` marks."""

    def check(self) -> None:
        self._call.check()
