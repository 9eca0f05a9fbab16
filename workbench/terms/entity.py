"""Naming an asset or sensor, and some of its joints and bodies, in a term's parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import warp as wp

from workbench.sim.scene import Scene
from workbench.utils import names
from workbench.utils.config import Config, thawed
from workbench.utils.errors import ConfigError

_ALL = slice(None)


@dataclass
class SceneEntityCfg(Config):
    """Selects by name patterns or by indices; by default, everything.

    A term receives a resolved copy. There `joint_ids` and `body_ids` index tensors, and
    `joint_ids_wp`, `body_ids_wp`, `joint_mask` and `body_mask` are Warp arrays for kernels.
    """

    name: str
    joint_names: str | list[str] | None = None
    joint_ids: Any = field(default_factory=lambda: _ALL)
    body_names: str | list[str] | None = None
    body_ids: Any = field(default_factory=lambda: _ALL)
    preserve_order: bool = False

    joint_ids_wp = body_ids_wp = joint_mask = body_mask = None  # type: Any

    def resolved(self, scene: Scene) -> "SceneEntityCfg":
        result = thawed(self)
        result.resolve(scene)
        return result

    def resolve(self, scene: Scene) -> None:
        """Turn the names into indices, in place. For a config that a term makes itself."""
        entity, buffers = scene[self.name], scene.runtime.buffers
        for kind in ("joint", "body"):
            known = getattr(entity, f"{kind}_names", [])
            ids = self._select(kind, getattr(self, f"{kind}_names"), getattr(self, f"{kind}_ids"), known)
            setattr(self, f"{kind}_ids", _ALL if ids == list(range(len(known))) else ids)
            if known:
                setattr(self, f"{kind}_ids_wp", buffers.constant(ids).array)
                setattr(self, f"{kind}_mask", buffers.constant(np.isin(range(len(known)), ids), wp.bool).array)

    def _select(self, kind: str, patterns: Any, ids: Any, known: Sequence[str]) -> list[int]:
        by_name = None if patterns is None else names.find(patterns, known, kind, self.preserve_order)
        if ids is None or (isinstance(ids, slice) and ids == _ALL):
            return list(range(len(known))) if by_name is None else by_name
        ids = range(len(known))[ids] if isinstance(ids, slice) else ids
        chosen = np.atleast_1d(ids).tolist()
        # Booleans are refused, since a mask would pass for the indices 0 and 1.
        if not chosen or not all(type(index) is int and -len(known) <= index < len(known) for index in chosen):
            raise ConfigError(f"{kind}_ids must be indices below {len(known)} for '{self.name}', got {ids!r}.")
        chosen = [index % len(known) for index in chosen]
        if by_name not in (None, chosen):
            raise ConfigError(f"{kind}_names select {by_name} of '{self.name}', but {kind}_ids are {chosen}.")
        return chosen

    def selected(self, scene: Scene, kind: str) -> list[str]:
        """The names of the selected joints or bodies of a resolved config."""
        known, ids = getattr(scene[self.name], f"{kind}_names", []), getattr(self, f"{kind}_ids")
        return list(known) if isinstance(ids, slice) else [known[index] for index in ids]


def resolve_all(value: Any, scene: Scene) -> Any:
    """`value` with each `SceneEntityCfg` in it resolved, also inside dicts, lists and tuples."""
    if isinstance(value, SceneEntityCfg):
        return value.resolved(scene)
    if type(value) is dict:
        return {key: resolve_all(item, scene) for key, item in value.items()}
    return type(value)(resolve_all(item, scene) for item in value) if type(value) in (list, tuple) else value


ROBOT = SceneEntityCfg("robot")
