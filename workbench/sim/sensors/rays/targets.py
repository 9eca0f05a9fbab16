"""What a sensor's rays can hit: chosen by name, laid out on the device, and placed before each reading."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import warp as wp

from workbench.runtime.buffers.buffer import Buffer
from workbench.sim import appearance
from workbench.sim.appearance import Shape, Triangles
from workbench.sim.model.parts import Part
from workbench.sim.physics import Physics
from workbench.sim.sensors.rays import tracing
from workbench.sim.sensors.rays.meshes import Meshes, terrain_mesh
from workbench.sim.sensors.rays.solids import MESH
from workbench.utils import names
from workbench.utils.errors import ConfigError, require_choice

TERRAIN = "terrain"
# In a segmentation, 0 is the background, this is the terrain, and assets or bodies follow.
TERRAIN_LABEL = 1


def own_bodies(part: Part) -> list[str]:
    """Without the frames, which have no shapes."""
    return part.body_names[: part.model.nbody - 1]


def choose(targets: Any, parts: Mapping[str, Part], has_terrain: bool) -> dict[str, set[int]]:
    """The bodies of each asset that `targets` name, and 'terrain' if they name it. None names everything."""
    has_ground = has_terrain or any(part.model.body_geomnum[0] for part in parts.values())
    known = [*[TERRAIN] * has_ground, *parts]
    entries = known if targets is None else [targets] if isinstance(targets, str) else targets
    if not (isinstance(entries, list | tuple) and entries and all(isinstance(entry, str) for entry in entries)):
        raise ConfigError(f"targets must name one or more of {', '.join(known)}, got {targets!r}.")
    chosen: dict[str, set[int]] = {}
    for entry in entries:
        name, slash, pattern = entry.partition("/")
        require_choice("target", entry if name == TERRAIN else name, known)
        bodies = [0] if name == TERRAIN else names.find(pattern if slash else ".*", own_bodies(parts[name]), "body")
        chosen.setdefault(name, set()).update(bodies)
    return chosen


def cones_around(starts: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """For each bundle of rays, given as (bundles, rays, 3), a cone that holds them, as `tracing.cull` takes it."""
    apex, axis = starts.mean(axis=1), directions.mean(axis=1)
    axis /= np.maximum(np.linalg.norm(axis, axis=1, keepdims=True), 1e-12)
    angle = np.arccos(np.einsum("brk,bk->br", directions, axis).min(axis=1).clip(-1.0, 1.0)) + 1e-4
    spread = np.linalg.norm(starts - apex[:, None], axis=2).max(axis=1) + 1e-4
    # A bundle that fills half the sphere or more is tried against every shape.
    opening = np.stack([np.sin(angle), np.cos(angle), np.where(angle < 1.5, spread, 1e30)], axis=1)
    return np.stack([apex, axis, opening], axis=1)


class _Layout:
    """The chosen shapes on the device. `spans` says which of them are each target's."""

    def __init__(self, physics: Physics, prefix: str, shapes: dict[str, list[Shape]], bundles: int) -> None:
        self._buffers, self._prefix = physics.runtime.buffers, prefix
        self._surfaces: list[Triangles] = []
        self._mesh_numbers: dict[tuple[int, bool, int], int] = {}
        self.spans: dict[str, range] = {}
        rows: list[list[int]] = []
        for name, own in shapes.items():
            self.spans[name] = range(len(rows), len(rows) + len(own))
            swaps_meshes = f"{name}/geom_dataid" in self._buffers.entries
            rows += [[*self._numbers(shape, swaps_meshes), *_labels(physics.parts, name, shape)] for shape in own]
        self.view, self.shapes, self._meshes = tracing.View(), tracing.Shapes(), Meshes(self._surfaces)
        if rows:
            self._upload([shape for own in shapes.values() for shape in own], rows)
            self._allocate(physics.runtime.num_envs, bundles, len(rows))

    def _numbers(self, shape: Shape, swaps_meshes: bool) -> list[int]:
        model, mesh, first = shape.model, -1, -1
        if shape.kind == MESH:
            if swaps_meshes and not shape.is_height_field:
                for index in range(model.nmesh):
                    self._add((id(model), False, index), appearance.mesh_triangles(model, index))
                first = self._mesh_numbers[id(model), False, 0]
            mesh = self._add((id(model), shape.is_height_field, int(model.geom_dataid[shape.geom])), shape.triangles())
        return [shape.kind, shape.body, shape.geom, mesh, first, model.nmesh]

    def _add(self, key: tuple[int, bool, int], surface: Triangles) -> int:
        if key not in self._mesh_numbers:
            self._mesh_numbers[key] = len(self._surfaces)
            self._surfaces.append(surface)
        return self._mesh_numbers[key]

    def _upload(self, shapes: list[Shape], rows: list[list[int]]) -> None:
        constant = self._buffers.constant
        self.view.numbers = self.shapes.numbers = constant(rows).array
        self.shapes.poses = constant([shape.pose for shape in shapes], wp.transform).array
        self.shapes.sizes = constant([shape.size for shape in shapes], wp.vec3).array
        self.shapes.colors = constant([shape.color for shape in shapes], wp.vec3).array
        if self._surfaces:
            self.shapes.mesh_boxes, self.view.meshes = constant(self._meshes.boxes, wp.vec3).array, self._meshes.handles

    def _allocate(self, envs: int, bundles: int, count: int) -> None:
        each = {"poses": wp.transform, "sizes": wp.vec3, "spheres": wp.vec4, "colors": wp.vec3, "mesh_ids": int}
        fields: dict[str, tuple[tuple[int, ...], Any]] = {
            field: ((envs, count), dtype) for field, dtype in each.items()
        }
        fields["in_the_way"] = (envs, bundles, math.ceil(count / tracing.BITS)), int
        for field, (shape, dtype) in fields.items():
            setattr(self.view, field, self._buffers.allocate(self._prefix + field, shape, dtype, role="scratch").array)


def _labels(parts: Mapping[str, Part], name: str, shape: Shape) -> tuple[int, int]:
    """The numbers of a shape's asset and of its body in a segmentation, whatever else the sensor sees."""
    if name == TERRAIN:
        return TERRAIN_LABEL, TERRAIN_LABEL
    before = list(parts.values())[: list(parts).index(name)]
    return TERRAIN_LABEL + 1 + len(before), TERRAIN_LABEL + 1 + sum(map(len, map(own_bodies, before))) + shape.body


class Targets:
    """`origins` is where the sensor is in each env. With `visual`, assets are seen as a camera sees them."""

    def __init__(
        self, physics: Physics, name: str, targets: Any, origins: wp.array, cones: np.ndarray, visual: bool
    ) -> None:
        self._physics, self._name, self._origins, self._visual = physics, name, origins, visual
        self._buffers, self._terrain = physics.runtime.buffers, physics.setting.terrain
        self._chosen = choose(targets, physics.parts, self._terrain.cfg is not None)
        self._cones = self._buffers.constant(cones, wp.vec3).array
        self._tiles = terrain_mesh(self._terrain) if TERRAIN in self._chosen else None
        # No layout is ever freed, because the earlier graph goes on running after an edit that failed.
        self._layouts: dict[tuple[tuple[str, bool], ...], _Layout] = {}
        self._layout()
        physics.runtime.before_capture.append(self._prepare)

    def _per_env(self) -> dict[str, dict[str, Buffer]]:
        """By asset and field. Such a buffer may appear at any time, with an event that randomises it."""
        found = {name: appearance.per_env_buffers(self._buffers.entries, name) for name in self._chosen}
        return {name: fields for name, fields in found.items() if fields}

    def watched(self) -> list[wp.array]:
        """What a reading depends on: the bodies' poses, and the shapes that differ between envs."""
        shapes = [buffer.array for fields in self._per_env().values() for buffer in fields.values()]
        return [self._physics.state.body_q, *shapes]

    def _prepare(self) -> None:
        self._layout()

    def _layout(self) -> _Layout:
        varied = self._per_env()
        key = tuple((name, "geom_dataid" in fields) for name, fields in varied.items())
        if key not in self._layouts:
            shapes = {name: self._shapes(name, name in varied) for name in self._chosen}
            layout = _Layout(self._physics, f"{self._name}/shapes_{len(self._layouts)}/", shapes, len(self._cones))
            view, ground = layout.view, TERRAIN in self._chosen and self._terrain.cfg is not None
            view.origins, view.has_plane = self._origins, ground and self._tiles is None
            view.has_tiles, view.tiles = (False, 0) if self._tiles is None else (True, self._tiles.id)
            self._layouts[key] = layout
        return self._layouts[key]

    def _shapes(self, name: str, varies: bool) -> list[Shape]:
        if name == TERRAIN:
            return appearance.scenery_shapes(self._physics.engine.model)
        find = appearance.outward_shapes if self._visual and not varies else appearance.collision_shapes
        return [shape for shape in find(self._physics.parts[name]) if shape.body in self._chosen[name]]

    def place(self, due: wp.array, turns_of_starts: wp.array, turns_of_rays: wp.array) -> Any:
        """Bring the shapes up to date in the envs that are `due`, and return the `View` for `tracing.trace`."""
        layout, varied, physics = self._layout(), self._per_env(), self._physics
        for name, span in layout.spans.items():
            own = tracing.PerEnv()
            for field, buffer in varied.get(name, {}).items():
                setattr(own, field, buffer.array.reshape((*buffer.shape[:2], -1)))
            bodies = None if name == TERRAIN else physics.state.body_q[:, physics.places[name].bodies]
            if span:
                inputs = [due, span.start, layout.shapes, own, bodies, physics.state.frames, layout.view]
                wp.launch(tracing.place, (len(due), len(span)), inputs)
        if any(layout.spans.values()):
            inputs = [due, self._cones, turns_of_starts, turns_of_rays, layout.view]
            wp.launch(tracing.cull, layout.view.in_the_way.shape, inputs)
        return layout.view
