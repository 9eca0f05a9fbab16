"""Room for contacts and constraints: how much a scene gets, and noticing when it ran out."""

import warnings
from collections.abc import Iterable
from typing import Any

import newton
import warp as wp
from mujoco_warp import OverflowType

from workbench.runtime.buffers.mirror import HostMirror
from workbench.runtime.context import Runtime
from workbench.sim.cfg import SimCfg
from workbench.sim.model.parts import Part
from workbench.utils import checks
from workbench.utils.errors import WorkbenchWarning

_POINTS_ON_A_PLANE = {newton.GeoType.SPHERE: 1, newton.GeoType.ELLIPSOID: 1, newton.GeoType.CAPSULE: 2}
_CONTACTS = int(OverflowType.BROADPHASE | OverflowType.NARROWPHASE | OverflowType.CCD)
_CONSTRAINTS = int(OverflowType.NEFC | OverflowType.NJMAX_NNZ)
_FLAGS = {"max_contacts": _CONTACTS, "max_constraints": _CONSTRAINTS}
_POLL_STEPS = 16


def capacities(cfg: SimCfg, parts: Iterable[Part]) -> tuple[int, int]:
    """Contacts and constraint rows per env. Unless given: all shapes flat on the ground at once, and a quarter more."""
    points, fixed_rows, rows_per_contact = 0, 0, 4
    for part in parts:
        builder = part.builder
        points += sum(_POINTS_ON_A_PLANE.get(builder.shape_type[shape], 4) for shape in part.colliders)
        if any(
            builder.shape_material_friction_mode[shape] != newton.ShapeFrictionMode.SLIDING for shape in part.colliders
        ):
            rows_per_contact = 10  # the pyramid also has edges for spinning and rolling
        loops = len(builder.custom_attributes["mujoco:equality_constraint_type"].values or ())
        fixed_rows += 2 * builder.joint_dof_count + 6 * (loops + builder.joint_articulation.count(-1))
    contacts = min(points + points // 4, 160) + 8 if cfg.contacts else 1
    if cfg.max_contacts is not None:
        contacts = checks.integer("sim.max_contacts", cfg.max_contacts, at_least=1, at_most=100_000)
    if cfg.max_constraints is not None:
        return contacts, checks.integer("sim.max_constraints", cfg.max_constraints, at_least=1, at_most=100_000)
    return contacts, fixed_rows + contacts * rows_per_contact


@wp.kernel
def _gather(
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
    found = solver_flags[env] & (_CONTACTS | _CONSTRAINTS)
    solver_flags[env] = 0
    if wp.max(pairs[0], contacts[0]) > contact_room:
        found = found | _CONTACTS
    if rows[env] > row_room:
        found = found | _CONSTRAINTS
    if found != 0:
        flags[env] = flags[env] | found
        wp.atomic_or(any_flags, 0, found)


class Overflow:
    """The solver's overflow flags, kept from step to step until they are cleared."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.flags = runtime.buffers.allocate("scene/overflow", runtime.num_envs, int, role="telemetry")
        self._any = runtime.buffers.allocate("scene/overflow_any", 1, int, role="telemetry", shared=True)
        self.room: dict[str, int] = {}
        self._warned = self._polls = 0
        self._seen = HostMirror(self._any)

    def gather(self, data: Any) -> None:
        """Note what did not fit into MuJoCo Warp's `data` in this substep."""
        counts = [data.ncollision, data.nacon, data.naconmax, data.nefc, data.njmax]
        wp.launch(_gather, self.runtime.num_envs, counts, [data.overflow, self.flags.array, self._any.array])

    def poll(self) -> None:
        """Warn once of each kind of overflow, without synchronising. On a GPU that is some steps late."""
        if self._polls % _POLL_STEPS == 0:
            self._seen.fetch()
        self._polls += 1
        if new := int(self._seen.values[0]) & ~self._warned:
            self._warned |= sum(bits for bits in _FLAGS.values() if bits & new)
            for message in self._describe(new):
                warnings.warn(message, WorkbenchWarning, stacklevel=2)

    def messages(self) -> list[str]:
        """What has overflowed so far, each with the setting to raise. Synchronises."""
        return self._describe(int(self._any.numpy()[0]))

    def clear(self) -> None:
        self.flags.assign(0)
        self._any.assign(0)
        self._seen.fetch(wait=True)
        self._warned = 0

    def _describe(self, found: int) -> list[str]:
        return [
            f"The solver ran out of room and dropped {setting.removeprefix('max_')}, so the physics is wrong. "
            f"Raise sim.{setting}, which is {self.room[setting]} per env."
            for setting, bits in _FLAGS.items()
            if found & bits
        ]
