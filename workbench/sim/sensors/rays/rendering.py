"""The kernels of a camera. Its own axes are ROS's: x to the right, y down, and z ahead."""

import warp as wp

from workbench.runtime.all_cores import on_all_cores
from workbench.sim.sensors.rays.targets import TERRAIN_LABEL
from workbench.sim.sensors.rays.tracing import ASSET_LABEL, BODY_LABEL, BUNDLE, NOTHING, Hit, View, normal_at, trace

# The pixels of a bundle.
TILE_WIDTH = 8
TILE_HEIGHT = BUNDLE // TILE_WIDTH
# For each convention, the turn from a camera's frame in ROS's to its frame in that one, as (x, y, z, w).
FROM_ROS = {"ros": (0.0, 0.0, 0.0, 1.0), "opengl": (1.0, 0.0, 0.0, 0.0), "world": (0.5, -0.5, 0.5, 0.5)}
_TO_OPENGL, _TO_WORLD = wp.quat(*FROM_ROS["opengl"]), wp.quat(*FROM_ROS["world"])
_SUN = wp.vec3(0.3, -0.4, 0.866)
# The shares of light that come from everywhere, from the sun, and from the camera.
_AMBIENT, _SUNLIGHT, _HEADLIGHT = 0.35, 0.4, 0.25
_SOIL = wp.vec3(0.6, 0.62, 0.65)
# The ground has squares of a metre in two shades. They have faded at this distance, where they would flicker [m].
_CONTRAST, _FADED = 0.12, 25.0


@wp.struct
class Lens:
    width: int
    height: int
    # In pixels.
    focal: wp.vec2
    near: float
    far: float
    # The depth of a pixel that sees nothing.
    no_depth: float
    background: wp.vec3


@wp.struct
class Images:
    """Those that were asked for, indexed [env, row, column, channel]."""

    rgb: wp.array4d[wp.uint8]
    distance_to_image_plane: wp.array4d[float]
    distance_to_camera: wp.array4d[float]
    normals: wp.array4d[float]
    semantic_segmentation: wp.array4d[int]
    instance_id_segmentation_fast: wp.array4d[int]


@wp.kernel
def follow(
    due: wp.array[wp.bool],
    bodies: wp.array[wp.transform],
    env_origins: wp.array[wp.vec3],
    offset: wp.transform,
    pos_w: wp.array[wp.vec3],
    quat_w_ros: wp.array[wp.quat],
    quat_w_opengl: wp.array[wp.quat],
    quat_w_world: wp.array[wp.quat],
) -> None:
    env = wp.tid()
    if not due[env]:
        return
    parent = wp.transform(env_origins[env], wp.quat_identity())
    if bodies:
        parent = bodies[env]
    pose = parent * offset
    pos_w[env] = pose.p
    quat_w_ros[env] = pose.q
    quat_w_opengl[env] = pose.q * _TO_OPENGL
    quat_w_world[env] = pose.q * _TO_WORLD


@wp.func
def _shade(view: View, env: int, hit: Hit, direction: wp.vec3, from_env_origin: wp.vec3) -> wp.vec3:
    point = hit.distance * direction
    normal = normal_at(view, env, hit, point)
    light = _AMBIENT + _SUNLIGHT * wp.max(wp.dot(normal, _SUN), 0.0) + _HEADLIGHT * wp.abs(wp.dot(normal, direction))
    if hit.shape >= 0:
        return light * view.colors[env, hit.shape]
    # Just inside the ground, so that a wall on the edge of a square has one shade.
    at = from_env_origin + point - 0.001 * normal
    square = float((int(wp.floor(at[0])) + int(wp.floor(at[1]))) & 1)
    return light * (1.0 + _CONTRAST * (2.0 * square - 1.0) * wp.max(1.0 - hit.distance / _FADED, 0.0)) * _SOIL


@wp.func
def _label(view: View, hit: Hit, column: int) -> int:
    if hit.shape >= 0:
        return view.numbers[hit.shape, column]
    return wp.where(hit.shape == NOTHING, 0, TERRAIN_LABEL)


@on_all_cores(grain=50)
@wp.kernel
def render(
    due: wp.array[wp.bool],
    lens: Lens,
    quat_w_ros: wp.array[wp.quat],
    env_origins: wp.array[wp.vec3],
    view: View,
    images: Images,
) -> None:
    env, index = wp.tid()
    if not due[env]:
        return
    tile, tiles_across = index // BUNDLE, (lens.width + TILE_WIDTH - 1) // TILE_WIDTH
    row = tile // tiles_across * TILE_HEIGHT + index % BUNDLE // TILE_WIDTH
    column = tile % tiles_across * TILE_WIDTH + index % TILE_WIDTH
    if row >= lens.height or column >= lens.width:
        return
    right = (float(column) + 0.5 - 0.5 * float(lens.width)) / lens.focal[0]
    down = (float(row) + 0.5 - 0.5 * float(lens.height)) / lens.focal[1]
    # The distance along the ray, per metre of depth.
    stretch = wp.length(wp.vec3(right, down, 1.0))
    direction = wp.quat_rotate(quat_w_ros[env], wp.vec3(right, down, 1.0) / stretch)
    hit = trace(view, env, tile, wp.vec3(), direction, lens.near * stretch, lens.far * stretch)
    seen = hit.shape != NOTHING
    if images.distance_to_image_plane:
        images.distance_to_image_plane[env, row, column, 0] = wp.where(seen, hit.distance / stretch, lens.no_depth)
    if images.distance_to_camera:
        in_range = seen and hit.distance <= lens.far
        images.distance_to_camera[env, row, column, 0] = wp.where(in_range, hit.distance, lens.no_depth)
    if images.semantic_segmentation:
        images.semantic_segmentation[env, row, column, 0] = _label(view, hit, ASSET_LABEL)
    if images.instance_id_segmentation_fast:
        images.instance_id_segmentation_fast[env, row, column, 0] = _label(view, hit, BODY_LABEL)
    if images.normals:
        normal = wp.vec3()
        if seen:
            normal = normal_at(view, env, hit, hit.distance * direction)
        for axis in range(3):
            images.normals[env, row, column, axis] = normal[axis]
    if images.rgb:
        color = lens.background
        if seen:
            color = _shade(view, env, hit, direction, view.origins[env] - env_origins[env])
        for channel in range(3):
            images.rgb[env, row, column, channel] = wp.uint8(255.0 * wp.clamp(color[channel], 0.0, 1.0) + 0.5)
