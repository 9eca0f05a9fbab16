"""State that a user's class term keeps in its attributes."""

from collections.abc import Iterator
from typing import Any

import torch
import warp as wp

from workbench.runtime.buffers import Buffer, Registry

_SCALARS = (bool, int, float, type(None))


def _address(value: torch.Tensor | wp.array) -> int:
    return value.data_ptr() if isinstance(value, torch.Tensor) else value.ptr or 0


def _span(buffer: Buffer) -> range:
    tensor = buffer.tensor
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return range(tensor.data_ptr(), tensor.data_ptr() + (last + 1) * tensor.element_size())


class HeldState:
    """Keeps the registry in step with an object's tensors and arrays, also those inside a dict or list.

    Torch code rebinds attributes (`self.previous = x.clone()`), so an entry follows its attribute
    rather than an address. Memory that the registry already covers is left to its owner.
    """

    def __init__(self, prefix: str, instance: object) -> None:
        self.prefix, self._instance = prefix, instance
        self._seen: dict[str, Any] = {}
        self._adopted: set[str] = set()
        self._first: dict[str, Any] = {}

    def _slots(self) -> Iterator[tuple[str, Any, Any]]:
        attributes = vars(self._instance)
        for name, value in list(attributes.items()):
            yield self.prefix + name, attributes, name
            if type(value) in (dict, list):
                for key in list(value) if isinstance(value, dict) else range(len(value)):
                    yield f"{self.prefix}{name}.{key}", value, key

    def adopt(self, registry: Registry) -> None:
        held = {name: box[key] for name, box, key in self._slots() if isinstance(box[key], torch.Tensor | wp.array)}
        changed = [name for name in {**self._seen, **held} if self._seen.get(name) is not held.get(name)]
        for name in self._adopted.intersection(changed):
            registry.entries.pop(name, None)
            self._adopted.discard(name)
        self._seen = held
        if not changed:
            return
        fixed = [_span(buffer) for buffer in registry.entries.values() if buffer.name not in self._adopted]
        for name in changed:
            value = held.get(name)
            if value is None or name in registry.entries or hasattr(value.dtype, "vars"):
                continue
            if not any(_address(value) in span for span in fixed):
                registry.adopt(name, value)
                self._adopted.add(name)
                self._first.setdefault(name, value)

    def save(self) -> dict[str, Any]:
        """The attributes that no buffer covers: numbers, None, and references to others' memory."""
        return {
            name: box[key]
            for name, box, key in self._slots()
            if isinstance(box[key], _SCALARS) or (name in self._seen and name not in self._adopted)
        }

    def load(self, registry: Registry, plain: dict[str, Any], tensors: dict[str, torch.Tensor], own: bool) -> None:
        """Put `save`'s result back, and give each saved tensor an attribute that it can be copied into."""
        slots = {name: (box, key) for name, box, key in self._slots()}
        for name in tensors:
            attribute = name.removeprefix(self.prefix)
            if name.startswith(self.prefix) and name not in registry.entries and attribute.isidentifier():
                slots.setdefault(name, (vars(self._instance), attribute))
        for name, (box, key) in slots.items():
            current = box.get(key) if isinstance(box, dict) else box[key]
            if name in plain and not isinstance(current, wp.array):
                if own or isinstance(plain[name], _SCALARS):
                    box[key] = plain[name]
            elif name in tensors and (name in self._adopted or name not in registry.entries):
                if not isinstance(current, wp.array) and (current is None or current is not self._first.get(name)):
                    box[key] = tensors[name].clone()
            elif name in self._adopted and isinstance(box, dict) and isinstance(current, torch.Tensor):
                del box[key]
        self.adopt(registry)
