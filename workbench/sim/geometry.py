"""A scene's shapes and sensors as plain data, for drawing."""

from typing import Any

import numpy as np

from workbench.sim import appearance
from workbench.sim.appearance import Shape, Triangles
from workbench.sim.model.enums import GEOM
from workbench.sim.model.parts import Part
from workbench.sim.scene import Scene
from workbench.sim.sensors.contact import ContactSensor
from workbench.sim.sensors.frame_transformer import FrameTransformer
from workbench.sim.sensors.height_scan import HeightScanSensor
from workbench.sim.sensors.imu import Imu
from workbench.sim.sensors.rays.camera import Camera
from workbench.sim.sensors.rays.ray_caster import RayCaster
from workbench.sim.terrain.drawing import terrain_geometry

_KINDS = {getattr(GEOM, kind.upper()): kind for kind in ("sphere", "capsule", "cylinder", "box", "ellipsoid")}
# Half the edge and half the thickness of the box that stands for an endless plane [m].
_PLANE = (10.0, 0.001)
# The files' scenery is drawn as an asset of this name, whose one body is at the position in this buffer.
SCENERY, SCENERY_POSITION = "terrain", "solver/frame"
# A direct task may keep poses in the world in this buffer, which are drawn as its goals.
GOAL_POSES = "task/goal_poses_w"
# The sensors that are drawn, each with the name of its kind of mark.
_MARKS = {Imu: "imu", FrameTransformer: "links", HeightScanSensor: "hits", RayCaster: "hits", Camera: "camera"}
# What each kind of mark is drawn from.
MARKED_FIELDS = {
    "imu": ("pos_w", "quat_w", "lin_acc_b"),
    "links": ("source_pose_w", "target_pose_w"),
    "camera": ("pos_w", "quat_w_ros"),
    "hits": ("ray_hits_w",),
    "forces": ("force_matrix_w",),
    "net_forces": ("net_forces_w",),
}

Meshes = dict[tuple[bytes, bytes], dict[str, np.ndarray]]


def _mesh(triangles: Triangles, meshes: Meshes) -> int:
    arrays = {"vertices": triangles[0].astype(np.float32), "indices": triangles[1].astype(np.int32).ravel()}
    meshes.setdefault(key := (arrays["vertices"].tobytes(), arrays["indices"].tobytes()), arrays)
    return list(meshes).index(key)


def _shape(shape: Shape, meshes: Meshes) -> dict[str, Any]:
    kind, size, mesh = _KINDS.get(shape.kind, "mesh"), shape.size, None
    if shape.kind == GEOM.PLANE:
        kind, size = "box", [size[0] or _PLANE[0], size[1] or _PLANE[0], _PLANE[1]]
    elif kind == "mesh":
        mesh, size = _mesh(shape.triangles(), meshes), [1.0, 1.0, 1.0]
    return {"body": shape.body, "kind": kind, "mesh": mesh, "size": size, "pose": shape.pose, "color": shape.color}


def _asset(part: Part, per_env: dict[str, Any], meshes: Meshes) -> dict[str, Any]:
    collision, model = appearance.collision_shapes(part), part.model
    asset = {
        "bodies": part.body_names,
        "frames": len(part.frames),
        "is_object": not part.joint_names,
        "collision": [_shape(shape, meshes) for shape in collision],
        "visual": [] if per_env else [_shape(shape, meshes) for shape in appearance.visual_shapes(part)],
    }
    if per_env:
        choices = range(model.nmesh if "geom_dataid" in per_env else 0)
        asset["per_env"] = {
            "geom_count": model.ngeom,
            "geoms": [shape.geom for shape in collision],
            "meshes": [_mesh(appearance.mesh_triangles(model, index), meshes) for index in choices],
        }
    return asset


def sensor_marks(scene: Scene) -> dict[str, dict[str, Any]]:
    """For each sensor that is drawn, its `kind` of mark.

    A camera also says how far it opens and what it gives, and a contact sensor which bodies it is on. A camera that is
    not drawn is `hidden`, since its images are still shown.
    """
    marks: dict[str, dict[str, Any]] = {}
    for name, sensor in scene.sensors.items():
        if sensor.cfg.debug_vis is False and not isinstance(sensor, Camera):
            continue
        if type(sensor) in _MARKS:
            marks[name] = {"kind": _MARKS[type(sensor)]}
        if isinstance(sensor, Camera):
            marks[name] |= {"half_view": sensor.half_view, "images": list(sensor.output), "labels": sensor.labels}
            marks[name] |= {"hidden": True} if sensor.cfg.debug_vis is False else {}
        if isinstance(sensor, ContactSensor) and (sensor.cfg.filter or sensor.cfg.debug_vis):
            asset = sensor.cfg.asset_name
            marks[name] = {
                "kind": "forces" if sensor.cfg.filter else "net_forces",
                "asset": asset,
                "bodies": scene[asset].find_bodies(sensor.cfg.body_names)[0],
            }
    return marks


def per_env_names(scene: Scene) -> list[str]:
    """The buffers that give each env shapes of its own."""
    entries = scene.runtime.buffers.entries
    return [buffer.name for asset in scene.assets for buffer in appearance.per_env_buffers(entries, asset).values()]


def scene_geometry(scene: Scene) -> dict[str, Any]:
    """Per asset its `collision` and `visual` shapes, each in the frame of a body; the meshes; the terrain; the sensors.

    Sizes are MuJoCo's: radius and half height, or half edges. An asset without visual shapes has an empty list. One
    whose shapes differ by env has `per_env`: its collision shapes' rows in those buffers, and the mesh of each id.
    """
    meshes: Meshes = {}
    assets = {
        name: _asset(part, appearance.per_env_buffers(scene.runtime.buffers.entries, name), meshes)
        for name, part in scene.physics.parts.items()
    }
    if scenery := [_shape(shape, meshes) for shape in appearance.scenery_shapes(scene.physics.engine.model)]:
        assets[SCENERY] = {"bodies": ["scenery"], "collision": scenery, "visual": scenery}
    return {
        "assets": assets,
        "meshes": list(meshes.values()),
        "floor": scene.terrain.cfg is not None,
        "tiles": terrain_geometry(scene.terrain.tiles) if scene.terrain.tiles else None,
        "sensors": sensor_marks(scene),
    }
