"""A scene's shapes and contacts as plain data, for drawing."""

import math
import warnings
from typing import Any

import newton
import numpy as np
import torch
import warp as wp

from workbench.sim.model.parts import Part, with_visuals
from workbench.sim.scene import Scene
from workbench.utils.errors import WorkbenchError

_KINDS = ("sphere", "capsule", "cylinder", "cone", "box", "ellipsoid")
_TERRAIN_SIDE = 600


def _shapes(builder: Any, chosen: list[int], meshes: dict[int, dict[str, Any]]) -> list[dict[str, Any]]:
    shapes = []
    for shape in chosen:
        source, kind = builder.shape_source[shape], newton.GeoType(builder.shape_type[shape]).name.lower()
        mesh = None
        if hasattr(source, "vertices"):
            arrays = {
                "vertices": np.asarray(source.vertices, np.float32),
                "indices": np.asarray(source.indices, np.int32),
            }
            meshes.setdefault(id(source), arrays)
            kind, mesh = "mesh", list(meshes).index(id(source))
        if builder.shape_body[shape] >= 0 and (mesh is not None or kind in _KINDS):
            numbers = {"size": builder.shape_scale, "pose": builder.shape_transform, "color": builder.shape_color}
            shapes.append(
                {"body": builder.shape_body[shape], "kind": kind, "mesh": mesh}
                | {name: [float(value) for value in values[shape]] for name, values in numbers.items()}
            )
    return shapes


def _visual_builder(part: Part, cfg: Any) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return with_visuals(part, cfg)
    except WorkbenchError:
        return part.builder  # a mesh that cannot be read leaves the collision shapes to look at


def scene_geometry(scene: Scene) -> dict[str, Any]:
    """Per asset its `collision` and `visual` shapes, each in the frame of a body; the meshes; the terrain.

    Sizes are Newton's: radius and half height, or half edges. An asset without visual shapes has an empty list.
    """
    meshes: dict[int, dict[str, Any]] = {}
    assets, builders = {}, []
    for name, part in scene.physics.parts.items():
        builders.append(builder := _visual_builder(part, scene.cfg.assets[name]))  # kept, so that no id is used twice
        skipped = newton.ShapeFlags.COLLIDE_SHAPES | newton.ShapeFlags.SITE
        visual = [shape for shape, flags in enumerate(builder.shape_flags) if not flags & skipped]
        assets[name] = {
            "bodies": part.body_names,
            "collision": _shapes(part.builder, part.colliders, meshes),
            "visual": _shapes(builder, visual, meshes),
        }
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


def contact_forces(scene: Scene, env_idx: int) -> np.ndarray:
    """A row of position and force, in the world frame, for each of one env's contacts in the solver's last step.

    The force is the one on the second shape of the pair; against the ground that is the robot's.
    """
    solver = scene.physics.solver
    data = solver.mjw_data
    if not scene.physics.cfg.contacts:
        return np.zeros((0, 6), np.float32)
    worlds = wp.to_torch(data.contact.worldid)
    ids = ((worlds == env_idx) & (torch.arange(len(worlds), device=worlds.device) < wp.to_torch(data.nacon))).nonzero()[
        :, 0
    ]
    # Worked out here, since MuJoCo Warp's own function would cost a first-time user seconds of compiling.
    position, frame, friction, dim, rows = (
        wp.to_torch(getattr(data.contact, name))[ids].cpu()
        for name in ("pos", "frame", "friction", "dim", "efc_address")
    )
    solved = wp.to_torch(data.efc.force)[env_idx].cpu()
    pyramidal = scene.physics.cfg.cone == "pyramidal"
    used = torch.arange(rows.shape[1]) < ((2 * dim - 2).clamp(min=1) if pyramidal else dim)[:, None]
    along = torch.where(used & (rows >= 0) & (rows < len(solved)), solved[rows.clamp(0, len(solved) - 1)], 0.0)
    along = torch.nn.functional.pad(along, (0, 4))
    local = along[:, :3]
    if pyramidal:  # each row pushes along one edge of the pyramid: the normal plus or minus a tangent
        sliding = (along[:, 0:4:2] - along[:, 1:4:2]) * friction[:, :2] * (dim > 1)[:, None]
        local = torch.cat([along.sum(dim=1, keepdim=True), sliding], dim=1)
    return torch.cat([position, (local[:, None] @ frame)[:, 0]], dim=1).numpy()
