"""The kernels that put the shapes around a sensor, sort out those in each bundle's way, and follow a ray.

Positions are measured from the sensor, in the world's axes, so that float32 stays precise far from the origin.
"""

import warp as wp

from workbench.runtime.all_cores import on_all_cores
from workbench.sim.sensors.rays import solids
from workbench.sim.sensors.rays.solids import BOX, CAPSULE, CYLINDER, MESH, NEVER, PLANE, SPHERE

# Neighbouring rays form a bundle, which a GPU follows in lockstep.
BUNDLE = 32
# A bundle has a bit for each shape that it may hit, and this many in each integer.
BITS = 31
# What a ray hits, if it is none of the shapes.
NOTHING, GROUND = -1, -2
# The columns of `Shapes.numbers`. In `MESH_OF_ID_0`, -1 says that a geom_dataid does not apply.
KIND, BODY, GEOM, OWN_MESH, MESH_OF_ID_0, MESH_IDS, ASSET_LABEL, BODY_LABEL = range(8)


@wp.struct
class Shapes:
    """The shapes as the files have them."""

    numbers: wp.array2d[int]
    poses: wp.array[wp.transform]
    sizes: wp.array[wp.vec3]
    colors: wp.array[wp.vec3]
    # [mesh, 0] is the centre of a mesh's bounding box, and [mesh, 1] its half edges.
    mesh_boxes: wp.array2d[wp.vec3]


@wp.struct
class PerEnv:
    """An asset's own values in each env, where it has them. Indexed [env, geom, number], as MuJoCo orders them."""

    geom_size: wp.array3d[float]
    geom_pos: wp.array3d[float]
    geom_quat: wp.array3d[float]
    geom_rgba: wp.array3d[float]
    geom_dataid: wp.array3d[int]


@wp.struct
class View:
    """All that a ray can hit. The shapes' arrays are indexed [env, shape]."""

    origins: wp.array[wp.vec3]
    has_plane: bool
    has_tiles: bool
    tiles: wp.handle
    meshes: wp.array[wp.handle]
    numbers: wp.array2d[int]
    poses: wp.array2d[wp.transform]
    sizes: wp.array2d[wp.vec3]
    # The centre and radius of a sphere around the shape. A shape that an env does not have has a radius below 0.
    spheres: wp.array2d[wp.vec4]
    colors: wp.array2d[wp.vec3]
    mesh_ids: wp.array2d[int]
    # [env, bundle, integer]
    in_the_way: wp.array3d[int]


@wp.func
def _three(values: wp.array3d[float], env: int, geom: int) -> wp.vec3:
    return wp.vec3(values[env, geom, 0], values[env, geom, 1], values[env, geom, 2])


@wp.func
def _radius(kind: int, size: wp.vec3) -> float:
    if kind == PLANE:
        return NEVER
    if kind == SPHERE:
        return size[0]
    if kind == CAPSULE:
        return size[0] + size[1]
    if kind == CYLINDER:
        return wp.length(wp.vec2(size[0], size[1]))
    return wp.where(kind == BOX or kind == MESH, wp.length(size), wp.max(size))  # noqa: SIM109


@wp.kernel
def place(
    due: wp.array[wp.bool],
    first: int,
    shapes: Shapes,
    own: PerEnv,
    bodies: wp.array2d[wp.transform],
    env_origins: wp.array[wp.vec3],
    view: View,
) -> None:
    """The shapes of one asset from `first` on, or without `bodies`, of the scenery."""
    env, k = wp.tid()
    if not due[env]:
        return
    shape = first + k
    numbers = shapes.numbers[shape]
    # One at a time: Warp unpacks a tuple into references, which cannot be assigned to.
    geom = numbers[GEOM]
    mesh = numbers[OWN_MESH]
    position = shapes.poses[shape].p
    turn = shapes.poses[shape].q
    size = shapes.sizes[shape]
    color = shapes.colors[shape]
    if own.geom_size:
        size = _three(own.geom_size, env, geom)
    if own.geom_pos:
        position = _three(own.geom_pos, env, geom)
    if own.geom_quat:
        q = own.geom_quat[env, geom]
        turn = wp.normalize(wp.quat(q[1], q[2], q[3], q[0]))
    if own.geom_rgba:
        painted = _three(own.geom_rgba, env, geom)
        color = wp.where(painted == wp.vec3(0.5), color, painted)
    if own.geom_dataid and numbers[MESH_OF_ID_0] >= 0:
        chosen = own.geom_dataid[env, geom, 0]
        mesh = wp.where(chosen >= 0 and chosen < numbers[MESH_IDS], numbers[MESH_OF_ID_0] + chosen, -1)
    if mesh >= 0:
        position += wp.quat_rotate(turn, shapes.mesh_boxes[mesh, 0])
        size = shapes.mesh_boxes[mesh, 1]
    body = wp.transform(env_origins[env], wp.quat_identity())
    if bodies:
        body = bodies[env, numbers[BODY]]
    pose = wp.transform(body.p - view.origins[env], body.q) * wp.transform(position, turn)
    radius = wp.where(numbers[KIND] == MESH and mesh < 0, -1.0, _radius(numbers[KIND], size))
    view.poses[env, shape] = pose
    view.sizes[env, shape] = size
    view.spheres[env, shape] = wp.vec4(pose.p[0], pose.p[1], pose.p[2], radius)
    view.colors[env, shape] = color
    view.mesh_ids[env, shape] = mesh


@on_all_cores(grain=100)
@wp.kernel
def cull(
    due: wp.array[wp.bool],
    cones: wp.array2d[wp.vec3],
    turns_of_starts: wp.array[wp.quat],
    turns_of_rays: wp.array[wp.quat],
    view: View,
) -> None:
    """A bundle's cone is its apex, its axis, and (sine, cosine of its half angle, how far from the apex rays start)."""
    env, bundle, word = wp.tid()
    if not due[env]:
        return
    apex = wp.quat_rotate(turns_of_starts[env], cones[bundle, 0])
    axis = wp.quat_rotate(turns_of_rays[env], cones[bundle, 1])
    opening = cones[bundle, 2]
    bits = int(0)
    for bit in range(wp.min(BITS, view.spheres.shape[1] - word * BITS)):
        sphere = view.spheres[env, word * BITS + bit]
        centre = wp.vec3(sphere[0], sphere[1], sphere[2]) - apex
        along, reach = wp.dot(centre, axis), sphere[3] + opening[2]
        aside = wp.length(centre - along * axis)
        if sphere[3] >= 0.0 and along >= -reach and aside * opening[1] - along * opening[0] <= reach:
            bits |= 1 << bit
    view.in_the_way[env, bundle, word] = bits


@wp.struct
class Hit:
    distance: float
    # The index of a shape, GROUND or NOTHING.
    shape: int
    # In the world's axes. For a shape that is no mesh, `normal_at` works it out.
    normal: wp.vec3


@wp.func
def _hit(distance: float, shape: int, normal: wp.vec3) -> Hit:
    return Hit(distance, shape, normal)  # type: ignore[call-arg]


@wp.func
def _nearer(hit: Hit, view: View, env: int, shape: int, start: wp.vec3, direction: wp.vec3, near: float) -> Hit:
    pose, size, kind = view.poses[env, shape], view.sizes[env, shape], view.numbers[shape, KIND]
    own_start, own_direction = wp.quat_rotate_inv(pose.q, start - pose.p), wp.quat_rotate_inv(pose.q, direction)
    distance, normal = float(NEVER), wp.vec3()
    if kind == MESH:
        box = solids.through_box(own_start, own_direction, size)
        span = wp.vec2(wp.max(box[0], near), wp.min(box[1], hit.distance))
        if span[0] < span[1]:
            mesh = view.meshes[view.mesh_ids[env, shape]]
            found = solids.enter_mesh(mesh, own_start, own_direction, span, box[0] < near)
            distance, normal = found[3], wp.quat_rotate(pose.q, wp.vec3(found[0], found[1], found[2]))
    else:
        distance = solids.enter_solid(kind, size, own_start, own_direction)
    if distance >= near and distance < hit.distance:
        return _hit(distance, shape, normal)
    return hit


@wp.func
def trace(view: View, env: int, bundle: int, start: wp.vec3, direction: wp.vec3, near: float, far: float) -> Hit:
    """The first thing between `near` and `far`. `start` is measured from the sensor's origin."""
    hit = _hit(wp.min(far, 0.5 * NEVER), NOTHING, wp.vec3())
    start_w = view.origins[env] + start
    # After a blow-up. Such a ray would visit every box of a tree.
    if not (wp.isfinite(start_w) and wp.isfinite(direction)):
        return hit
    if view.has_plane:
        distance = solids.enter_solid(PLANE, wp.vec3(), start_w, direction)
        if distance >= near and distance < hit.distance:
            hit = _hit(distance, GROUND, wp.vec3(0.0, 0.0, 1.0))
    for word in range(view.in_the_way.shape[2]):
        bits = view.in_the_way[env, bundle, word]
        while bits != 0:
            lowest = bits & -bits
            bits -= lowest
            hit = _nearer(hit, view, env, word * BITS + int(wp.log2(float(lowest)) + 0.5), start, direction, near)
    if view.has_tiles:
        found = solids.enter_mesh(view.tiles, start_w, direction, wp.vec2(near, hit.distance), True)
        if found[3] < hit.distance:
            hit = _hit(found[3], GROUND, wp.vec3(found[0], found[1], found[2]))
    return hit


@wp.func
def normal_at(view: View, env: int, hit: Hit, point: wp.vec3) -> wp.vec3:
    """`point` is where the ray hit, measured from the sensor's origin."""
    if hit.shape < 0:
        return hit.normal
    kind, pose = view.numbers[hit.shape, KIND], view.poses[env, hit.shape]
    if kind == MESH:
        return hit.normal
    own_point = wp.quat_rotate_inv(pose.q, point - pose.p)
    return wp.quat_rotate(pose.q, solids.solid_normal(kind, view.sizes[env, hit.shape], own_point))
