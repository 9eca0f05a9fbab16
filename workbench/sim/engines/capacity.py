"""Room for contacts and constraints: how much a scene gets, and noticing when it ran out."""

import warnings
from collections.abc import Iterable

import warp as wp

from workbench.runtime.buffers.mirror import HostMirror
from workbench.runtime.context import Runtime
from workbench.sim.cfg.simulation import SimCfg
from workbench.sim.model.enums import GEOM
from workbench.sim.model.parts import Part
from workbench.utils import checks
from workbench.utils.errors import WorkbenchWarning

_POINTS_ON_A_PLANE = {GEOM.SPHERE: 1, GEOM.ELLIPSOID: 1, GEOM.CAPSULE: 2}
# The bits of the buffer 'scene/overflow'.
CONSTRAINTS, CONTACTS, HEIGHT_FIELD, CONVEX, OTHER = 1, 8, 32, 256, 2048
_RAISE = "The solver ran out of room and dropped {0}, so the physics is wrong. Raise sim.max_{0}, which is {1} per env."
_FIXED_ROOM = {
    HEIGHT_FIELD: (
        "A shape touched more triangles of a height field than the solver has room for, so it dropped contacts. "
        "Give the terrain a larger resolution, or the robot smaller collision shapes."
    ),
    CONVEX: (
        "The solver ran out of room while it measured how deep two convex shapes overlap, so a contact was inexact. "
        "Use simpler collision shapes, or the engine 'c'."
    ),
    OTHER: "A buffer of the solver that no setting sizes has overflowed, so the physics is wrong. Use the engine 'c'.",
}
_POLL_STEPS = 16


def capacities(cfg: SimCfg, parts: Iterable[Part]) -> tuple[int, int]:
    """Contacts and constraint rows per env. Unless given: all shapes flat on the ground at once, and a quarter more."""
    points, fixed_rows, dimensions = 0, 0, 3
    for part in parts:
        model, shapes = part.model, part.colliders
        points += sum(_POINTS_ON_A_PLANE.get(kind, 4) for kind in model.geom_type[shapes].tolist())
        pairs = part.floor.pairs if part.floor else []
        points += model.nflexvert
        of_floor = [part.floor.material["condim"], *(pair["condim"] for _, pair in pairs)] if part.floor else []
        dimensions = max(dimensions, *model.geom_condim[shapes], *model.pair_dim, *of_floor, 3)
        fixed_rows += 2 * (model.nv + model.ntendon + len(part.drives.speed_limits)) + 6 * model.neq + model.nflexedge
    contacts = min(points + points // 4, 160) + 8 if cfg.contacts else 1
    if cfg.max_contacts is not None:
        contacts = checks.integer("sim.max_contacts", cfg.max_contacts, at_least=1, at_most=100_000)
    if cfg.max_constraints is not None:
        return contacts, checks.integer("sim.max_constraints", cfg.max_constraints, at_least=1, at_most=100_000)
    return contacts, fixed_rows + contacts * 2 * (int(dimensions) - 1)


@wp.func
def note_overflow(flags: wp.array[int], any_flags: wp.array[int], env: int, found: int) -> None:
    if found != 0:
        flags[env] = flags[env] | found
        wp.atomic_or(any_flags, 0, found)


class Overflow:
    """The engine's overflow flags, kept from step to step until they are cleared."""

    def __init__(self, runtime: Runtime) -> None:
        self.flags = runtime.buffers.allocate("scene/overflow", runtime.num_envs, int, role="telemetry")
        self.any = runtime.buffers.allocate("scene/overflow_any", 1, int, role="telemetry", shared=True)
        # Contacts and constraints per env.
        self.room = (0, 0)
        self._warned = self._polls = 0
        self._seen = HostMirror(self.any)

    def poll(self) -> None:
        """Warn once of each kind of overflow, without synchronising. On a GPU that is some steps late."""
        if self._polls % _POLL_STEPS == 0:
            self._seen.fetch()
        self._polls += 1
        if new := int(self._seen.values[0]) & ~self._warned:
            self._warned |= new
            for message in self._describe(new):
                warnings.warn(message, WorkbenchWarning, stacklevel=2)

    def messages(self) -> list[str]:
        """What has overflowed so far, each with what to change. Synchronises."""
        return self._describe(int(self.any.numpy()[0]))

    def clear(self) -> None:
        self.flags.assign(0)
        self.any.assign(0)
        self._seen.fetch(wait=True)
        self._warned = 0

    def _describe(self, found: int) -> list[str]:
        contacts, constraints = self.room
        sized = {CONTACTS: _RAISE.format("contacts", contacts), CONSTRAINTS: _RAISE.format("constraints", constraints)}
        return [message for bit, message in (sized | _FIXED_ROOM).items() if found & bit]
