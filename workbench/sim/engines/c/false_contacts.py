"""Corrects contacts with the inner faces of the terrain's height fields.

MuJoCo collides a shape with the prisms under a height field's triangles, one by one. Once the centre of a shape is
below the surface, two prisms can push it sideways against each other, and their friction then holds it for good. So
such a contact gets the normal of the surface above it.

This wraps entries of `mjCOLLISIONFUNC`, MuJoCo's table of colliders. It leaves other height fields as they are.
"""

import ctypes
from functools import cache
from pathlib import Path

import mujoco
import warp as wp

from workbench.sim.model.enums import GEOM
from workbench.sim.terrain.geoms import TERRAIN

_KINDS = int(mujoco.mjtGeom.mjNGEOMTYPES)
_WRAP = f"""
struct Contact {{ double distance, position[3], normal[3], tangent[3]; }};  // mjPreContact
using Collide = signed (*)(const void*, void*, Contact*, signed, signed, double);
using Cast = double (*)(const void*, const void*, signed, const double*, const double*, double*);
using NameOf = const char* (*)(const void*, signed, signed);
static Collide collide;
static Cast cast;
static NameOf name_of;
Collide* const colliders = reinterpret_cast<Collide*>(row);
collide = colliders[{int(GEOM.SPHERE)}];
cast = reinterpret_cast<Cast>(ray);
name_of = reinterpret_cast<NameOf>(names);

const Collide corrected = [](const void* m, void* d, Contact* contacts, signed field, signed shape, double margin) {{
    const signed count = collide(m, d, contacts, field, shape, margin);
    for (Contact* contact = contacts; contact < contacts + count; ++contact) {{
        if (contact->normal[2] >= 0.5 || contact->distance >= 0.0) continue;
        const char *name = name_of(m, {int(mujoco.mjtObj.mjOBJ_GEOM)}, field), *ours = "{TERRAIN}/";
        for (; name && *ours && *name == *ours; ++name) ++ours;
        if (*ours) break;
        const double *at = contact->position, *out = contact->normal, depth = -contact->distance;
        const auto under_ground = [&](double moved, double* normal) {{
            const double above[3] = {{at[0] + moved * out[0], at[1] + moved * out[1], at[2] + 1.0}};
            const double down[3] = {{0.0, 0.0, -1.0}}, way = cast(m, d, field, above, down, normal);
            return way < 0.0 ? -1.0 : 1.0 - way;
        }};
        double normal[3], unused[3];
        const double buried = under_ground(0.0, normal);
        if (buried < 0.0 || normal[2] <= out[2]) continue;
        // It is false if the way up is no longer than its way out, or if that way ends under ground that does not drop.
        if (buried > depth) {{
            const double beside = under_ground(depth, unused);
            if (beside < 0.0 || buried - beside > depth) continue;
        }}
        for (signed axis = 0; axis < 3; ++axis) contact->normal[axis] = normal[axis], contact->tangent[axis] = 0.0;
    }}
    return count;
}};
for (signed kind = 0; kind < {_KINDS}; ++kind)
    if (colliders[kind] == collide) colliders[kind] = corrected;
"""


@wp.func_native(_WRAP)
def _wrap(row: wp.uint64, ray: wp.uint64, names: wp.uint64) -> None: ...


@wp.kernel
def _install(row: wp.uint64, ray: wp.uint64, names: wp.uint64) -> None:
    _wrap(row, ray, names)


@cache
def correct_contacts() -> wp.Launch:
    """From now on, in the whole process. The cache holds the launch, which keeps its code loaded."""
    library = ctypes.CDLL(str(next(Path(mujoco.__file__).parent.glob("*mujoco.*"))))
    table, *functions = (
        ctypes.addressof(ctypes.c_char.in_dll(library, name))
        for name in ("mjCOLLISIONFUNC", "mj_rayHfield", "mj_id2name")
    )
    row = table + int(GEOM.HFIELD) * _KINDS * ctypes.sizeof(ctypes.c_void_p)
    launch = wp.launch(_install, 1, [row, *functions], device="cpu", record_cmd=True)
    launch.launch()
    return launch
