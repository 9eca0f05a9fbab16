"""Each env's values of the model's fields. A field has them from the first time that it is asked for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
import warp as wp

from workbench.runtime.context import Runtime
from workbench.sim.engines import numbers as nb
from workbench.sim.engines.engine import Engine
from workbench.sim.engines.numbers import Numbers
from workbench.sim.model.fields import FIELDS, Derived, Element, elements_of
from workbench.sim.model.parts import Part
from workbench.sim.state.kinematics import Kinematics


@wp.kernel
def _publish(
    values: wp.array3d[float],
    exact: wp.array3d[wp.float64],
    rows: wp.array[int],
    into: Numbers,
    changed: wp.array[wp.bool],
) -> None:
    env, element, k = wp.tid()
    at = rows[element] * values.shape[2] + k
    value = nb.unless_default(values[env, element, k], exact[env % exact.shape[0], element, k])
    if changed and nb.get(into, env, at) != values[env, element, k]:
        changed[env] = True
    nb.put_exact(into, env, at, value)


@dataclass(eq=False)
class FieldValues:
    """One asset's part of one field. `values` is [env, element, number], and env i starts from `exact[i % len]`."""

    name: str
    prefix: str
    elements: list[Element]
    exact: np.ndarray
    values: wp.array
    # The arguments of `_publish`, for each array that gets the values.
    launches: Sequence[list[Any]] = ()

    def rows(self, model: Any) -> list[int]:
        return [element.row(self.name, model, self.prefix) for element in self.elements]


def values_in(model: Any, name: str, rows: Any) -> np.ndarray:
    """Some rows of a field of `model`, indexed [row, number]."""
    values = np.asarray(attrgetter(name)(model))
    return values.reshape(1 if name.startswith("opt.") else len(values), -1)[rows]


class Fields:
    """Hands the fields that were written to the engine, and to the kinematics where they have a part in it."""

    def __init__(self, runtime: Runtime, parts: Mapping[str, Part], kinematics: Kinematics) -> None:
        self._runtime, self._parts, self._kinematics = runtime, parts, kinematics
        self._made: dict[tuple[str, str], FieldValues] = {}
        self._written: dict[FieldValues, None] = {}

    def of(self, engine: Engine, asset: str, name: str) -> FieldValues:
        key = ("" if name.startswith("opt.") else asset, name)
        if key not in self._made:
            part, prefix = self._parts[asset], f"{asset}/"
            elements = elements_of(part, name)
            # In the scene, what the file fixes to its world has been moved along with that world.
            rows = [element.row(name, engine.model, prefix) for element in elements]
            exact = values_in(engine.model, name, rows)[None]
            if name.startswith("geom_") and part.variants:
                exact = np.array([values_in(model, name, slice(None)) for model in part.variants])
            values = wp.array(exact[np.arange(self._runtime.num_envs) % len(exact)], dtype=float)
            field = FieldValues(name, prefix, elements, exact, values)
            self._prepare(engine, field)
            self._made[key] = field
            self._runtime.invalidate(f"each env got its own {name}")
        return self._made[key]

    def _prepare(self, engine: Engine, field: FieldValues) -> None:
        """Allocate all that `publish` needs, since that may run for the first time during a capture."""
        engine.expand(field.name, FIELDS[field.name].derived)
        constant, rows = self._runtime.buffers.constant, field.rows(engine.model)
        targets = [(rows, engine[field.name], engine.changed_model if FIELDS[field.name].derived else None)]
        if copy := self._kinematics.own_copy(field.name, rows):
            targets.append((*copy, None))
        exact = constant(field.exact, wp.float64).array
        field.launches = [[field.values, exact, constant(rows).array, *rest] for rows, *rest in targets]

    def use(self, engine: Engine) -> None:
        """Make a new engine ready. It gets the values with the next `publish`."""
        for field in self._made.values():
            self._prepare(engine, field)
            self.mark(field)
        for name, rows, values in self._meshes(engine.model):
            engine.expand(name, Derived.BOUNDS)
            target = wp.to_torch(engine.arrays[name]).unflatten(1, (engine.model.ngeom, -1))
            target[:, rows] = target.new_tensor(values[np.arange(engine.envs) % len(values)])

    def _meshes(self, model: Any) -> Iterator[tuple[str, list[int], np.ndarray]]:
        """For the objects whose mesh differs by env: a field, its rows in `model`, and each variant's values."""
        for asset, part in self._parts.items():
            if part.variant_meshes is not None:
                rows = [element.row("geom_size", model, f"{asset}/") for element in elements_of(part, "geom_size")]
                ids, first = part.variant_meshes, model.mesh(f"{asset}/{part.model.mesh(0).name}").id
                yield "geom_dataid", rows, np.where(ids < 0, ids, ids + first)[..., None]
                for name in ("geom_aabb", "geom_rbound"):  # MuJoCo works these out again for primitive shapes only
                    yield name, rows, np.array([values_in(variant, name, slice(None)) for variant in part.variants])

    def mark(self, field: FieldValues) -> None:
        self._written[field] = None

    def publish(self) -> Derived:
        """Hand over the fields that were written, and return what the engine has to work out again."""
        written, self._written, derived = self._written, {}, Derived.NONE
        for field in written:
            for arguments in field.launches:
                wp.launch(_publish, field.values.shape, arguments)
            derived |= FIELDS[field.name].derived
        return derived

    def fill(self, engine: Engine, env: int, model: Any) -> None:
        """Give another model of the scene the values of `env`."""
        for name, rows, values in self._meshes(model):
            getattr(model, name).reshape(model.ngeom, -1)[rows] = values[env % len(values)]
        for field in self._made.values():
            row = wp.to_torch(engine.arrays[field.name])[env].cpu().numpy().reshape(-1, field.exact.shape[2])
            if field.name.startswith("opt."):
                setattr(model.opt, field.name.removeprefix("opt."), row.squeeze())
            else:
                getattr(model, field.name).reshape(-1, row.shape[1])[field.rows(model)] = row[field.rows(engine.model)]
