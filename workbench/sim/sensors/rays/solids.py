"""Where a ray enters a shape. Rays have unit directions, and are in the shape's frame.

A shape is seen only from outside, so a sensor is not blinded by the housing that it sits in.
"""

import warp as wp

from workbench.sim.model.enums import GEOM

PLANE, SPHERE, CAPSULE, CYLINDER, BOX, MESH = (
    int(getattr(GEOM, name)) for name in ("PLANE", "SPHERE", "CAPSULE", "CYLINDER", "BOX", "MESH")
)
# The distance of a miss [m].
NEVER = 1e30
# A ray goes on through this many faces of a mesh that it meets from behind, and from this far past each [m].
_BACK_FACES, _PAST = 8, 1e-4


@wp.func
def _slab(start: float, direction: float, half: float) -> wp.vec2:
    """From where to where a line is within `half` of 0 along one axis."""
    if wp.abs(direction) < 1e-12:
        return wp.where(wp.abs(start) <= half, wp.vec2(-NEVER, NEVER), wp.vec2(NEVER, -NEVER))
    middle, reach = -start / direction, half / wp.abs(direction)
    return wp.vec2(middle - reach, middle + reach)


@wp.func
def _ball(start: wp.vec3, direction: wp.vec3, radius: float) -> wp.vec2:
    """From where to where a line is within `radius` of the origin. This form loses no digits far from it."""
    squared = wp.length_sq(direction)
    if squared < 1e-20:
        return wp.where(wp.length(start) <= radius, wp.vec2(-NEVER, NEVER), wp.vec2(NEVER, -NEVER))
    middle = -wp.dot(start, direction) / squared
    room = radius * radius - wp.length_sq(start + middle * direction)
    if room < 0.0:
        return wp.vec2(NEVER, -NEVER)
    reach = wp.sqrt(room / squared)
    return wp.vec2(middle - reach, middle + reach)


@wp.func
def _both(a: wp.vec2, b: wp.vec2) -> wp.vec2:
    both = wp.vec2(wp.max(a[0], b[0]), wp.min(a[1], b[1]))
    return wp.where(both[0] <= both[1], both, wp.vec2(NEVER, -NEVER))


@wp.func
def through_box(start: wp.vec3, direction: wp.vec3, half: wp.vec3) -> wp.vec2:
    level = _both(_slab(start[0], direction[0], half[0]), _slab(start[1], direction[1], half[1]))
    return _both(level, _slab(start[2], direction[2], half[2]))


@wp.func
def enter_solid(kind: int, size: wp.vec3, start: wp.vec3, direction: wp.vec3) -> float:
    """The distance at which a line enters a shape that is no mesh. It is negative if that is behind `start`."""
    if kind == BOX:
        return through_box(start, direction, size)[0]
    if kind == SPHERE:
        return _ball(start, direction, size[0])[0]
    if kind == PLANE:
        distance = -start[2] / wp.min(direction[2], -1e-12)
        at = start + distance * direction
        within = (size[0] <= 0.0 or wp.abs(at[0]) <= size[0]) and (size[1] <= 0.0 or wp.abs(at[1]) <= size[1])
        return wp.where(direction[2] < 0.0 and within, distance, NEVER)
    if kind == CYLINDER or kind == CAPSULE:  # noqa: SIM109 - a kernel has no `in`
        tube = _ball(wp.vec3(start[0], start[1], 0.0), wp.vec3(direction[0], direction[1], 0.0), size[0])
        distance = _both(tube, _slab(start[2], direction[2], size[1]))[0]
        if kind == CAPSULE:
            end = wp.vec3(0.0, 0.0, size[1])
            ends = wp.min(_ball(start - end, direction, size[0])[0], _ball(start + end, direction, size[0])[0])
            distance = wp.min(distance, ends)
        return distance
    return _ball(wp.cw_div(start, size), wp.cw_div(direction, size), 1.0)[0]


@wp.func
def solid_normal(kind: int, size: wp.vec3, point: wp.vec3) -> wp.vec3:
    """At a point on the surface of a shape that is no mesh."""
    normal = wp.vec3(0.0, 0.0, 1.0)
    if kind == BOX:
        axis = int(wp.argmax(wp.abs(point) - size))
        normal = wp.vec3()
        normal[axis] = point[axis]
    elif kind == SPHERE:
        normal = point
    elif kind == CAPSULE:
        normal = point - wp.vec3(0.0, 0.0, wp.clamp(point[2], -size[1], size[1]))
    elif kind == CYLINDER:
        radial = wp.vec3(point[0], point[1], 0.0)
        normal = wp.where(wp.length(radial) - size[0] > wp.abs(point[2]) - size[1], radial, point - radial)
    elif kind != PLANE:
        normal = wp.cw_div(point, wp.cw_mul(size, size))
    return wp.normalize(normal)


@wp.func
def enter_mesh(mesh: wp.uint64, start: wp.vec3, direction: wp.vec3, span: wp.vec2, inside: bool) -> wp.vec4:
    """The normal and the distance of the first face within `span`.

    If the ray may start `inside`, faces that it meets from behind do not count. Otherwise they do, since the
    triangles of a file's mesh may be wound either way.
    """
    at = span[0]
    for _ in range(_BACK_FACES * int(inside) + 1):
        hit = wp.mesh_query_ray(mesh, start + at * direction, direction, span[1] - at)
        if not hit.result:
            break
        if hit.sign > 0.0 or not inside:
            normal = hit.normal * wp.sign(hit.sign)
            return wp.vec4(normal[0], normal[1], normal[2], at + hit.t)
        at += hit.t + _PAST
    return wp.vec4(0.0, 0.0, 0.0, NEVER)
