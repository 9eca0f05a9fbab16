"""Saving the registry's contents and putting them back: the core of snapshots."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from workbench.runtime.buffers.attributes import Saved
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.registry import Registry

SNAPSHOT_ROLES = ("state", "parameter")


@dataclass(frozen=True)
class SavedBuffers:
    """Copies of some buffers, on their device."""

    roles: Sequence[str]
    prefix: str
    tensors: dict[str, torch.Tensor]
    attributes: dict[str, Saved]
    # The arguments of `Registry.allocate` for those that it made, for an env that has not made them yet.
    recipes: dict[str, dict[str, Any]]


def _recipe(buffer: Buffer) -> dict[str, Any]:
    about = {name: getattr(buffer, name) for name in ("role", "labels", "frame", "unit", "shared", "open_limits")}
    return {"shape": buffer.array.shape, "dtype": buffer.array.dtype, "fill": buffer.initial, **about}


def select(registry: Registry, roles: Sequence[str], prefix: str = "") -> list[Buffer]:
    return [b for b in registry.entries.values() if b.role in roles and not b.alias and b.name.startswith(prefix)]


def save(registry: Registry, roles: Sequence[str] = SNAPSHOT_ROLES, prefix: str = "") -> SavedBuffers:
    registry.refresh()
    buffers = [buffer for buffer in select(registry, roles, prefix) if not buffer.is_attribute]
    with torch.inference_mode(False):
        tensors = {buffer.name: buffer.tensor.detach().clone() for buffer in buffers}
    attributes = {name: holder.save() for name, holder in registry.attribute_states.items() if name.startswith(prefix)}
    recipes = {buffer.name: _recipe(buffer) for buffer in buffers if buffer.initial is not None}
    return SavedBuffers(roles, prefix, tensors, attributes, recipes)


def load(registry: Registry, saved: SavedBuffers) -> None:
    """Copy `saved` back. A buffer allocated since returns to its first value."""
    registry.refresh()
    with torch.inference_mode(False), torch.no_grad():
        registry.provide(saved.tensors)
        for name, recipe in saved.recipes.items():
            if name not in registry.entries:
                registry.allocate(name, **recipe)
        for name, attributes in saved.attributes.items():
            if name in registry.attribute_states:
                registry.attribute_states[name].load(attributes, registry.entries)
        changed = [
            b
            for b in select(registry, saved.roles, saved.prefix)
            if not b.is_attribute and _put(b, saved.tensors.get(b.name))
        ]
        for buffer in changed:
            buffer.written()
        # That ran the kinematics, which must not replace poses that were saved halfway through a step.
        for buffer in select(registry, ["state"], saved.prefix) if changed else ():
            if not buffer.is_attribute:
                _put(buffer, saved.tensors.get(buffer.name))


def _put(buffer: Buffer, values: torch.Tensor | None) -> bool:
    """Fill `buffer`; true if that changed a parameter which the solver has to be told of."""
    target = buffer.tensor
    if values is None:
        if buffer.initial is None:
            return False
        values = torch.as_tensor(buffer.initial, dtype=target.dtype).expand_as(target)
    changed = buffer.on_write is not None and not torch.equal(target, values.to(target.device))
    target.copy_(values)
    return changed
