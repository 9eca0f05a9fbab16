"""Corrects contacts with faces of the terrain that lie under the ground.

The terrain is made of boxes that stand side by side, and MuJoCo collides a shape with the prisms under a height field's
triangles one by one. Once the centre of a shape is below the surface, two of these pieces can push it sideways against
each other, and their friction then holds it for good. So such a contact gets the normal of the surface above it.

This wraps entries of `mjCOLLISIONFUNC`, MuJoCo's table of colliders. Contacts that are not with our terrain stay as
they are.
"""

import ctypes
from functools import cache
from pathlib import Path

import mujoco
import warp as wp

from workbench.sim.model.enums import GEOM
from workbench.sim.terrain.geoms import TERRAIN

_SHARED = f"""
struct Contact {{ double distance, position[3], normal[3], tangent[3]; }};  // mjPreContact
using Collide = signed (*)(const void*, void*, Contact*, signed, signed, double);
constexpr signed KINDS = {int(mujoco.mjtGeom.mjNGEOMTYPES)};
auto* const colliders = reinterpret_cast<Collide(*)[KINDS]>(table);
static const char* (*name_of)(const void*, signed, signed);
name_of = reinterpret_cast<decltype(name_of)>(names);
static constexpr auto is_terrain = [](const void* m, signed geom) {{
    const char *name = name_of(m, {int(mujoco.mjtObj.mjOBJ_GEOM)}, geom), *ours = "{TERRAIN}/";
    for (; name && *ours && *name == *ours; ++name) ++ours;
    return !*ours;
}};
"""
_FIELDS = f"""
static double (*cast)(const void*, const void*, signed, const double*, const double*, double*);
cast = reinterpret_cast<decltype(cast)>(ray);
static Collide collide;
collide = colliders[{int(GEOM.HFIELD)}][{int(GEOM.SPHERE)}];
const Collide corrected = [](const void* m, void* d, Contact* contacts, signed field, signed shape, double margin) {{
    const signed count = collide(m, d, contacts, field, shape, margin);
    for (Contact* contact = contacts; contact < contacts + count; ++contact) {{
        if (contact->normal[2] >= 0.5 || contact->distance >= 0.0) continue;
        if (!is_terrain(m, field)) break;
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
for (Collide& entry : colliders[{int(GEOM.HFIELD)}])
    if (entry == collide) entry = corrected;
"""
_BOXES = f"""
static double (*cast)(const void*, const void*, const double*, const double*, const unsigned char*, bool, signed,
                      signed*, double*);
cast = reinterpret_cast<decltype(cast)>(ray);
// In metres: how far to either side of a face the ground is looked at, the lowest step that counts as one, and the
// deepest that a shape sinks.
constexpr double BESIDE = 0.002, STEP = 0.015, DEEPEST = 0.1;

// How far a point is under the ground, or -1. The ray starts anew behind each shape that is not of the terrain.
static constexpr auto under_ground = [](const void* m, const void* d, double x, double y, double z) {{
    const unsigned char terrain_group[{mujoco.mjNGROUP}] = {{1}};
    for (double way = 0.0; way < DEEPEST; way += 1e-4) {{
        const double from[3] = {{x, y, z + way}}, up[3] = {{0.0, 0.0, 1.0}};
        double normal[3];
        signed geom;
        way += cast(m, d, from, up, terrain_group, true, -1, &geom, normal);
        if (geom < 0) break;
        if (is_terrain(m, geom)) return normal[2] > 0.0 && way < DEEPEST ? way : -1.0;
    }}
    return -1.0;
}};
// Each type of `tag` makes an instance of its own, which remembers its own collider.
const auto wrap = [](Collide& entry, auto tag) {{
    static Collide collide;
    collide = entry;
    entry = [](const void* m, void* d, Contact* contacts, signed first, signed second, double margin) {{
        const signed count = collide(m, d, contacts, first, second, margin);
        for (Contact* contact = contacts; contact < contacts + count; ++contact) {{
            double* const normal = contact->normal;  // from the first shape to the second
            if (normal[2] * normal[2] >= 0.25 || contact->distance >= 0.0) continue;
            const double sign = is_terrain(m, second) ? -1.0 : 1.0;
            if (sign > 0.0 && !is_terrain(m, first)) break;
            const auto under_face = [&](double aside) {{
                const double *at = contact->position, out = -0.5 * sign * contact->distance, moved = out + sign * aside;
                const double z = at[2] + out * normal[2] - BESIDE;
                return under_ground(m, d, at[0] + moved * normal[0], at[1] + moved * normal[1], z);
            }};
            const double outside = under_face(BESIDE), inside = outside < 0.0 ? -1.0 : under_face(-BESIDE);
            if (inside < 0.0 || inside - outside > STEP) continue;
            contact->distance = BESIDE - inside < contact->distance ? BESIDE - inside : contact->distance;
            for (signed axis = 0; axis < 3; ++axis) normal[axis] = axis == 2 ? sign : 0.0, contact->tangent[axis] = 0.0;
        }}
        return count;
    }};
}};
wrap(colliders[{int(GEOM.SPHERE)}][{int(GEOM.BOX)}], [] {{}});
wrap(colliders[{int(GEOM.CAPSULE)}][{int(GEOM.BOX)}], [] {{}});
wrap(colliders[{int(GEOM.BOX)}][{int(GEOM.BOX)}], [] {{}});
"""


@wp.func_native(_SHARED + _FIELDS)
def _wrap_fields(table: wp.uint64, names: wp.uint64, ray: wp.uint64) -> None: ...


@wp.func_native(_SHARED + _BOXES)
def _wrap_boxes(table: wp.uint64, names: wp.uint64, ray: wp.uint64) -> None: ...


@wp.kernel
def _install(table: wp.uint64, names: wp.uint64, ray_at_field: wp.uint64, ray_at_all: wp.uint64) -> None:
    _wrap_fields(table, names, ray_at_field)
    _wrap_boxes(table, names, ray_at_all)


@cache
def correct_contacts() -> wp.Launch:
    """From now on, in the whole process. The cache holds the launch, which keeps its code loaded."""
    library = ctypes.CDLL(str(next(Path(mujoco.__file__).parent.glob("*mujoco.*"))))
    names = ("mjCOLLISIONFUNC", "mj_id2name", "mj_rayHfield", "mj_ray")
    addresses = [ctypes.addressof(ctypes.c_char.in_dll(library, name)) for name in names]
    launch = wp.launch(_install, 1, addresses, device="cpu", record_cmd=True)
    launch.launch()
    return launch
