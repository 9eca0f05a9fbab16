"""Sums of contact forces on MuJoCo Warp."""

from typing import Any

import numpy as np
import warp as wp

from workbench.sim.engines.engine import Setting
from workbench.sim.engines.mjwarp.internals import contact_force_fn, vec5
from workbench.sim.engines.touches import GROUND, Shapes, add_substep

_OWN, _OTHER = 1, 2


@wp.kernel
def _sum_contacts(
    cone: int,
    frame: wp.array[wp.mat33],
    friction: wp.array[vec5],
    dim: wp.array[int],
    contact_rows: wp.array2d[int],
    adhesion: wp.array[float],
    row_force: wp.array2d[float],
    count: wp.array[int],
    geoms: wp.array[wp.vec2i],
    row_contact: wp.array2d[int],
    equalities: wp.array[int],
    frictions: wp.array[int],
    limits: wp.array[int],
    rows: wp.array[int],
    # [touch, 1 + geom]: the sides of the touch that the geom is on. Column 0 stands for a flex.
    sides: wp.array2d[int],
    substep: int,
    weight: float,
    forces: wp.array3d[wp.vec3],
) -> None:
    env, touch = wp.tid()
    total = wp.vec3()
    normal = wp.vec3()
    # An env's contacts are found through its constraint rows, whose order is that of the solver's own sums.
    row = equalities[env] + frictions[env] + limits[env]
    while row < wp.min(rows[env], row_force.shape[1]):
        contact = row_contact[env, row]
        row += 1
        if contact < 0 or contact >= geoms.shape[0]:
            continue
        if contact_rows[contact, 0] != row - 1:
            continue
        row += wp.max(wp.where(cone == 0, 2 * dim[contact] - 2, dim[contact]) - 1, 0)
        for side in range(2):
            own = sides[touch, 1 + geoms[contact][side]] & _OWN
            if own != 0 and (sides[touch, 1 + geoms[contact][1 - side]] & _OTHER) != 0:
                # The force on the second geom, in the contact's frame, whose first axis is the normal.
                local = contact_force_fn(
                    cone, frame, friction, dim, contact_rows, adhesion, row_force, count, env, contact, False
                )
                force = wp.spatial_top(local) * float(2 * side - 1)
                total += force @ frame[contact]
                normal += force[0] * frame[contact][0]
    add_substep(forces[env, touch], total, normal, substep, weight)


class ContactSums:
    def __init__(self, setting: Setting, model: Any, m: Any, d: Any) -> None:
        def columns(shapes: Shapes | None) -> Any:
            if shapes is None:
                return slice(None)
            if shapes == GROUND:
                return [1 + geom for geom in range(model.ngeom) if model.geom(geom).name.startswith("terrain/")]
            own = setting.parts[shapes.asset].model
            return [1 + model.geom(f"{shapes.asset}/{own.geom(geom).name}").id for geom in shapes.geoms]

        sides = np.zeros((len(setting.sensing.touches), 1 + model.ngeom), int)
        for row, touch in zip(sides, setting.sensing.touches, strict=True):
            row[columns(touch.own)] |= _OWN
            row[columns(touch.other)] |= _OTHER
        contact, self._forces = d.contact, setting.forces
        solved = [contact.frame, contact.friction, contact.dim, contact.efc_address, contact.adhesion, d.efc.force]
        owners = [contact.geom, d.efc.id, d.ne, d.nf, d.nl, d.nefc, wp.array(sides, dtype=int)]
        self._inputs = [m.opt.cone, *solved, d.nacon, *owners]

    def add(self, substep: int, substeps: int) -> None:
        """Add a solved substep to the mean. The first starts it anew."""
        wp.launch(_sum_contacts, self._forces.shape[:2], [*self._inputs, substep, 1.0 / substeps, self._forces])
