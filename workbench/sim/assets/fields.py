"""An asset's model fields as buffers of Tier 1."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
import warp as wp

from workbench.runtime import activity
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.context import Runtime
from workbench.sim.assets.pending import PendingWrites
from workbench.sim.model.enums import GEOM
from workbench.sim.model.fields import FIELDS, Derived, elements_of, field_named, why_idle
from workbench.sim.physics import Changed, Physics
from workbench.sim.state.inertia import inertia_tensor
from workbench.utils import names
from workbench.utils.errors import ConfigError

# These fields are in every asset's Tier 1, under Isaac Lab's names.
_TIER_1 = {
    "body_mass": "body_mass",
    "body_ipos": "body_com_pos_b",
    "body_inertia": "body_inertia",
    "opt.gravity": "gravity_w",
}
_OF_SHAPES = ("geom_size", "geom_pos", "geom_quat", "geom_rgba")


class ModelFields:
    """Makes a field's buffer when it is first asked for, and puts it into `data` beside its `default_`."""

    def __init__(
        self, runtime: Runtime, physics: Physics, changes: PendingWrites, asset: str, data: dict[str, Buffer]
    ) -> None:
        self._runtime, self._physics, self._changes, self._asset, self._data = runtime, physics, changes, asset, data
        self._part, self._owned = physics.parts[asset], dict[str, list[Buffer]]()
        # Called after a field of that name was written, for what else in Tier 1 depends on it.
        self.followers: dict[str, Callable[[wp.array], None]] = {}
        for name in FIELDS.keys() - _TIER_1.keys():  # so that a snapshot from another env finds them
            runtime.buffers.on_demand.setdefault(self._stored_as(name), partial(self.buffer, name))

    def _stored_as(self, name: str) -> str:
        if name.startswith("opt."):
            return f"scene/{name}"
        return f"{self._asset}/{'shape_turning_friction' if name == 'geom_friction' else name}"

    def buffer(self, name: str) -> Buffer:
        field_named(name)
        if name in _TIER_1:
            return self._data[_TIER_1[name]]
        if name not in self._owned:
            if not elements_of(self._part, name):
                raise ConfigError(f"'{self._asset}' has nothing with a {name}. {why_idle(name)}".strip())
            activity.forbid_in_capture(f"The model field '{name}' was first asked for")
            with self._runtime.scope(), activity.untraced():
                self._owned[name] = self._make_friction() if name == "geom_friction" else self._make(name)
        for buffer in self._owned[name]:  # an edit that failed has taken them out again
            self._runtime.buffers.entries.setdefault(buffer.name, buffer)
        return self._data[name]

    def _make(self, name: str) -> list[Buffer]:
        physics, about = self._physics, FIELDS[name]
        field = physics.fields.of(physics.engine, self._asset, name)
        view = field.values[:, 0] if name.startswith("opt.") else field.values
        view = view.reshape(view.shape[:-1]) if field.exact.shape[2] == 1 else view
        moves = Derived.REFERENCES in about.derived or name in _OF_SHAPES or name.startswith("opt.")
        marker = self._changes.marker(Changed.FIELDS, moved=moves)

        def written() -> None:
            physics.fields.mark(field)
            if name in self.followers:
                with self._runtime.scope():
                    self.followers[name](field.values)
            marker()

        labels = [] if name.startswith("opt.") else [[element.label for element in field.elements]]
        own = self._runtime.buffers.entries.get(self._stored_as(name))  # the options are shared with other assets
        own = own or self._parameter(self._stored_as(name), view, labels=labels, unit=about.unit, on_write=written)
        self._keep(name, own, own.initial)
        return [own]

    def _make_friction(self) -> list[Buffer]:
        """The sliding part is `shape_friction`, which every asset has."""
        friction = self._physics.friction
        values, labels = friction.values[:, friction.columns[self._asset]], [self._data["shape_friction"].labels[0]]
        about: dict[str, Any] = {"on_write": self._data["shape_friction"].on_write}
        kinds = ("sliding", "torsional", "rolling")
        rest = self._parameter(self._stored_as("geom_friction"), values[:, :, 1:], labels=[*labels, kinds[1:]], **about)
        whole = self._parameter(f"{self._asset}/geom_friction", values, labels=[*labels, kinds], alias=True, **about)
        self._keep("geom_friction", whole, self._by_env([model.geom_friction for model in self._part.models]))
        return [rest, whole]

    @staticmethod
    def _parameter(name: str, array: wp.array, **about: Any) -> Buffer:
        buffer = Buffer(name, array, role="parameter", tier=1, **about)
        buffer.initial = buffer.numpy()
        return buffer

    def _keep(self, name: str, buffer: Buffer, defaults: np.ndarray) -> None:
        self._data[name] = buffer
        self._data[f"default_{name}"] = self._runtime.buffers.constant(defaults, float)

    def _by_env(self, by_variant: Any) -> np.ndarray:
        return np.array(by_variant)[np.arange(self._runtime.num_envs) % len(by_variant)]

    def rows(self, name: str, body_ids: Any, joint_ids: Any, patterns: Any) -> list[int]:
        """The rows of a field that it acts on, among those of the bodies, joints and names. A slice selects all."""
        elements, kind = elements_of(self._part, name), name.replace(".", "_").partition("_")[0]
        rows: Any = range(len(elements))
        if patterns is not None:
            rows = names.find(patterns, [element.label for element in elements], f"element of {name}")
        if not isinstance(body_ids, slice):
            carriers = [*self._part.carriers, -1]  # a body's shapes include those that its frames own
            rows = [row for row in rows if {elements[row].body, carriers[elements[row].body]} & set(body_ids)]
            rows = sorted(rows, key=lambda row: body_ids.index(row)) if kind == "body" else rows
        if not isinstance(joint_ids, slice) and kind != "body":
            rows = [row for row in rows if elements[row].joint in joint_ids]
        elif kind in ("jnt", "dof", "qpos") and patterns is None and self._part.joints:
            rows = [row for row in rows if elements[row].joint >= 0]  # without the free and ball joints
        if not (rows := [row for row in rows if elements[row].acts]):
            known = ", ".join(element.label for element in elements if element.acts) or "none"
            advice = f"It acts on: {known}. {why_idle(name)}".strip()
            raise ConfigError(f"{name} acts on nothing that was selected of '{self._asset}'. {advice}")
        return rows

    def references(self, name: str, rows: list[int]) -> list[float]:
        """For these rows of a field of ranges, MuJoCo's value where ours is 0."""
        model = self._part.model
        return model.qpos0[model.jnt_qposadr[rows]].tolist() if name == "jnt_range" else [0.0] * len(rows)

    def shapes_of(self, bodies: list[int]) -> dict[int, int]:
        """For each shape of these bodies and frames, its owner's position among them. A frame comes before its body."""
        owners = zip(self._part.geom_owners.tolist(), (self._part.model.geom_bodyid - 1).tolist(), strict=True)
        listed = ([bodies.index(body) for body in pair if body in bodies] for pair in owners)
        return {shape: positions[0] for shape, positions in enumerate(listed) if positions}

    def scaling_obstacle(self, evenly: bool) -> str | None:
        """Why the asset's size cannot be changed through its shapes' sizes and positions."""
        model = self._part.model
        if model.nbody > 2 or self._part.joints:
            return "it has joints, or several bodies"
        if not all(element.acts for element in elements_of(self._part, "geom_size")):
            return "it has a mesh. Give its FileObjectCfg a list of scales instead"
        if (
            not evenly
            and not (np.isin(model.geom_type, (GEOM.BOX, GEOM.ELLIPSOID)) & (model.geom_quat[:, 0] == 1)).all()
        ):
            return "a scale for each axis needs boxes or ellipsoids along the body's axes"
        return None

    def principal_inertia(self) -> tuple[Buffer, Buffer]:
        """For each env and body of the file, the default moments and the rotation from their axes to the link's."""
        constant, models = self._runtime.buffers.constant, self._part.models
        moments = self._by_env([model.body_inertia[1:] for model in models])
        axes = self._by_env([np.roll(model.body_iquat[1:], -1, axis=1) for model in models])
        return constant(moments, float), constant(axes, float)

    def take_variants(self) -> None:
        """Give each env the values of its own variant of the object, also as its defaults."""
        models, data, bodies = self._part.variants, self._data, slice(0, self._part.model.nbody - 1)
        for field, by_variant in {
            "body_mass": [model.body_mass[1:] for model in models],
            "body_com_pos_b": [model.body_ipos[1:] for model in models],
            "body_inertia": [[*map(inertia_tensor, model.body_inertia, model.body_iquat)][1:] for model in models],
        }.items():
            data[field].tensor[:, bodies] = torch.as_tensor(self._by_env(by_variant))
            data[f"default_{field}"] = self._runtime.buffers.constant(data[field].numpy(), data[field].array.dtype)
        friction = self._physics.friction
        own = wp.to_torch(friction.values)[:, friction.columns[self._asset]]
        own.copy_(torch.as_tensor(self._by_env([model.geom_friction for model in models])))
        for name in (name for name in FIELDS if name.startswith("geom_") and name != "geom_friction"):
            if any(not np.array_equal(getattr(model, name), getattr(models[0], name)) for model in models):
                self.buffer(name).written()
        if self._part.variant_meshes is not None:
            meshes = self._by_env(self._part.variant_meshes)
            about: dict[str, Any] = {"role": "scratch", "tier": 1, "labels": data["shape_friction"].labels}
            self._runtime.buffers.allocate(f"{self._asset}/geom_dataid", meshes.shape, int, meshes, **about)
        data["body_mass"].written()
        if self._part.model.ngeom:
            data["shape_friction"].written()
