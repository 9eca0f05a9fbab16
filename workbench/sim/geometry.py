"""A scene's shapes as plain data, for drawing."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from workbench.sim.model.enums import GEOM
from workbench.sim.model.messages import refusals
from workbench.sim.model.parts import Part
from workbench.sim.model.structure import arrange, colliders
from workbench.sim.scene import Scene
from workbench.utils.errors import WorkbenchError

_KINDS = {getattr(GEOM, kind.upper()): kind for kind in ("sphere", "capsule", "cylinder", "box", "ellipsoid")}
_TERRAIN_SIDE = 600
# MuJoCo's viewer shows the groups below this one.
_HIDDEN_GROUPS = 3
# Half the edge and half the thickness of the box that stands for an endless plane [m].
_PLANE = (10.0, 0.001)
# The files' scenery is drawn as an asset of this name, whose one body is at the position in this buffer.
SCENERY, SCENERY_POSITION = "terrain", "solver/frame"

Meshes = dict[tuple[bytes, bytes], dict[str, np.ndarray]]


def _surface(model: Any, geom: int) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and triangles of a mesh or a height field."""
    index = model.geom_dataid[geom]
    if model.geom_type[geom] != GEOM.HFIELD:
        vertices = model.mesh_vert[model.mesh_vertadr[index] :][: model.mesh_vertnum[index]]
        return vertices, model.mesh_face[model.mesh_faceadr[index] :][: model.mesh_facenum[index]]
    heights, size = model.hfield(index).data, model.hfield_size[index]
    ys, xs = np.meshgrid(*(np.linspace(-1.0, 1.0, count) for count in heights.shape), indexing="ij")
    at = np.arange(heights.size).reshape(heights.shape)
    corners = (at[:-1, :-1], at[:-1, 1:], at[1:, 1:], at[:-1, :-1], at[1:, 1:], at[1:, :-1])
    return np.stack([xs, ys, heights], axis=2).reshape(-1, 3) * size[:3], np.stack(corners, axis=2)


def _shape(model: Any, geom: int, meshes: Meshes) -> dict[str, Any]:
    kind, size, mesh = _KINDS.get(model.geom_type[geom], "mesh"), model.geom_size[geom].tolist(), None
    if model.geom_type[geom] == GEOM.PLANE:
        kind, size = "box", [size[0] or _PLANE[0], size[1] or _PLANE[0], _PLANE[1]]
    elif kind == "mesh":
        vertices, faces = _surface(model, geom)
        arrays = {"vertices": vertices.astype(np.float32), "indices": faces.astype(np.int32).ravel()}
        meshes.setdefault(key := (arrays["vertices"].tobytes(), arrays["indices"].tobytes()), arrays)
        mesh, size = list(meshes).index(key), [1.0, 1.0, 1.0]
    painted = model.geom_matid[geom] >= 0 and (model.geom_rgba[geom] == (0.5, 0.5, 0.5, 1.0)).all()
    color = model.mat_rgba[model.geom_matid[geom]] if painted else model.geom_rgba[geom]
    pose = [*model.geom_pos[geom].tolist(), *np.roll(model.geom_quat[geom], -1).tolist()]
    body = max(int(model.geom_bodyid[geom]) - 1, 0)
    return {"body": body, "kind": kind, "mesh": mesh, "size": size, "pose": pose, "color": color[:3].tolist()}


def _visual_shapes(part: Part, meshes: Meshes) -> list[dict[str, Any]]:
    """Those that MuJoCo's viewer shows, if the file has any that are only there to be seen."""
    with suppress(WorkbenchError), refusals(part.file.name):  # a mesh that cannot be read leaves the collision shapes
        spec = part.file.spec(True)
        for material in spec.materials:
            material.textures = [""] * len(material.textures)
        for element in (*spec.textures, *spec.keys, *spec.sensors, *spec.cameras, *spec.lights):
            spec.delete(element)
        spec.compiler.fusestatic = spec.compiler.discardvisual = False
        arrange(spec, part.file, part.cfg)
        model = spec.compile()
        shown = np.flatnonzero(
            (model.geom_group < _HIDDEN_GROUPS) & (model.geom_rgba[:, 3] > 0) & (model.geom_bodyid > 0)
        )
        if model.nbody == part.model.nbody and np.setdiff1d(shown, colliders(model)).size:
            return [_shape(model, geom, meshes) for geom in shown.tolist()]
    return []


def scenery_geoms(scene: Scene) -> list[int]:
    """What the files have fixed to the world, by its ids in the engine's model."""
    model = scene.physics.engine.model
    return [geom for geom in range(model.body_geomnum[0]) if not model.geom(geom).name.startswith("terrain/")]


def scene_geometry(scene: Scene) -> dict[str, Any]:
    """Per asset its `collision` and `visual` shapes, each in the frame of a body; the meshes; the terrain.

    Sizes are MuJoCo's: radius and half height, or half edges. An asset without visual shapes has an empty list.
    """
    meshes: Meshes = {}
    assets, whole = {}, scene.physics.engine.model
    for name, part in scene.physics.parts.items():
        own = [geom for geom in colliders(part.model) if part.model.geom_bodyid[geom]]
        assets[name] = {
            "bodies": part.body_names,
            "collision": [_shape(part.model, geom, meshes) for geom in own],
            "visual": _visual_shapes(part, meshes),
        }
    if scenery := [_shape(whole, geom, meshes) for geom in scenery_geoms(scene)]:
        assets[SCENERY] = {"bodies": ["scenery"], "collision": scenery, "visual": scenery}
    terrain, field = scene.terrain, None
    if terrain.generated:
        heights = terrain.heights.numpy()
        xs, ys = (
            np.linspace(0, n - 1, math.ceil(n / math.ceil(n / _TERRAIN_SIDE))).round().astype(int)
            for n in heights.shape
        )
        field = {
            "heights": heights[np.ix_(xs, ys)],
            "shape": [len(xs), len(ys)],
            "half": list(map(float, terrain.half_extents)),
        }
    return {"assets": assets, "meshes": list(meshes.values()), "floor": terrain.cfg is not None, "field": field}
