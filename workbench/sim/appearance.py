"""The shapes by which assets and scenery are seen, by sensors and in the 3D view."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.sim.model.enums import GEOM
from workbench.sim.model.messages import refusals
from workbench.sim.model.parts import Part
from workbench.sim.model.structure import arrange, colliders
from workbench.utils.errors import WorkbenchError

# An asset that has a buffer of one of these names differs from env to env. It is seen by its collision shapes.
PER_ENV_FIELDS = ("geom_size", "geom_pos", "geom_quat", "geom_rgba", "geom_dataid")
# A geom of this colour takes that of its material, if it has one.
UNPAINTED = (0.5, 0.5, 0.5, 1.0)
# MuJoCo's viewer shows the groups below this one.
_HIDDEN_GROUPS = 3

# Vertices, and three indices for each triangle.
Triangles = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Shape:
    """A geom of a compiled model."""

    model: Any
    geom: int

    @property
    def kind(self) -> int:
        """MuJoCo's type. A height field counts as a mesh."""
        kind = int(self.model.geom_type[self.geom])
        return int(GEOM.MESH) if kind in (GEOM.HFIELD, GEOM.SDF) else kind

    @property
    def body(self) -> int:
        """Its asset's index of the body that carries it. 0 for scenery."""
        return max(int(self.model.geom_bodyid[self.geom]) - 1, 0)

    @property
    def size(self) -> list[float]:
        return self.model.geom_size[self.geom].tolist()

    @property
    def pose(self) -> list[float]:
        """In its body's frame: x, y, z, qx, qy, qz, qw."""
        return [*self.model.geom_pos[self.geom].tolist(), *np.roll(self.model.geom_quat[self.geom], -1).tolist()]

    @property
    def color(self) -> list[float]:
        own, material = self.model.geom_rgba[self.geom], self.model.geom_matid[self.geom]
        return (self.model.mat_rgba[material] if material >= 0 and (own == UNPAINTED).all() else own)[:3].tolist()

    @property
    def is_height_field(self) -> bool:
        return bool(self.model.geom_type[self.geom] == GEOM.HFIELD)

    def triangles(self) -> Triangles:
        """The triangles of a mesh or a height field, in its own frame."""
        index = self.model.geom_dataid[self.geom]
        if not self.is_height_field:
            return mesh_triangles(self.model, index)
        size = self.model.hfield_size[index]
        return grid_triangles(-size[:2], size[:2], self.model.hfield(index).data.T * size[2], -size[3])


def mesh_triangles(model: Any, index: int) -> Triangles:
    vertices = model.mesh_vert[model.mesh_vertadr[index] :][: model.mesh_vertnum[index]]
    return vertices, model.mesh_face[model.mesh_faceadr[index] :][: model.mesh_facenum[index]]


def grid_triangles(low: np.ndarray, high: np.ndarray, heights: np.ndarray, bottom: float) -> Triangles:
    """A height field as MuJoCo divides it, with walls down to `bottom`. `heights` are indexed [x, y]."""
    axes = (np.pad(np.linspace(low[k], high[k], heights.shape[k]), 1, "edge") for k in range(2))
    vertices = np.stack([*np.meshgrid(*axes, indexing="ij"), np.pad(heights, 1, constant_values=bottom)], axis=2)
    at = np.arange(vertices.size // 3).reshape(vertices.shape[:2])
    corners = (at[:-1, :-1], at[1:, :-1], at[1:, 1:], at[:-1, :-1], at[1:, 1:], at[:-1, 1:])
    return vertices.reshape(-1, 3), np.stack(corners, axis=2).reshape(-1, 3)


def collision_shapes(part: Part) -> list[Shape]:
    return [Shape(part.model, geom) for geom in part.colliders.tolist() if part.model.geom_bodyid[geom]]


def visual_shapes(part: Part) -> list[Shape]:
    """The shapes that MuJoCo's viewer shows. The list is empty unless some of them are purely visual."""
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
        if model.nbody == part.model.nbody and np.setdiff1d(shown, colliders(model, None)).size:
            return [Shape(model, geom) for geom in shown.tolist()]
    return []


def outward_shapes(part: Part) -> list[Shape]:
    """What a camera sees. Where a file has only a few visual shapes, the other bodies show their collision shapes."""
    visual = visual_shapes(part)
    if len(visual) >= (part.model.nbody - 1) / 2:
        return visual
    covered = {shape.body for shape in visual}
    return visual + [shape for shape in collision_shapes(part) if shape.body not in covered]


def scenery_shapes(model: Any) -> list[Shape]:
    """What the files have fixed to the world, in an engine's model."""
    geoms = [geom for geom in colliders(model, None).tolist() if not model.geom_bodyid[geom]]
    return [Shape(model, geom) for geom in geoms if not model.geom(geom).name.startswith("terrain/")]


def per_env_buffers(entries: Mapping[str, Any], asset: str) -> dict[str, Any]:
    """The buffers among the registry's `entries` that give each env its own shapes for the asset, by field."""
    return {field: entries[name] for field in PER_ENV_FIELDS if (name := f"{asset}/{field}") in entries}
