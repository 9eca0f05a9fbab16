"""What a user has to be told about the settings that do not mean here what they mean in Isaac Lab."""

import warnings
from typing import Any

from workbench.envs.class_style import children
from workbench.isaaclab.cfg.assets import AssetBaseCfg
from workbench.isaaclab.cfg.fields import NO_EFFECT, NOT_SIMULATED, mark_of
from workbench.isaaclab.cfg.placeholders import Placeholder, refusal_of
from workbench.mdp import randomize_rigid_body_material
from workbench.sim.cfg.scene import SceneCfg
from workbench.terms.cfg import CommandTermCfg, EventTermCfg
from workbench.utils.config import field_names, same, to_plain
from workbench.utils.errors import ConfigError, WorkbenchWarning

# PhysX has room for only so many materials.
_OF_PHYSX = ("num_buckets", "make_consistent")
# Isaac Lab 2 put w first.
_OLD_IDENTITY = (1, 0, 0, 0)
_UPSIDE_DOWN = "is upside down, since quaternions are x, y, z, w. Write (0, 0, 0, 1), or (-1, 0, 0, 0) if it is meant."


class Notes:
    def __init__(self) -> None:
        self._idle: list[str] = []
        self._physics: list[str] = []

    def no_effect(self, path: str) -> None:
        self._idle.append(path.removeprefix("cfg."))

    def not_simulated(self, path: str, value: Any, reason: str) -> None:
        self._physics.append(f"{path.removeprefix('cfg.')} = {value!r} is not simulated. {reason}")

    def take_marks(self, value: Any, path: str) -> None:
        """Note each marked field and each placeholder in a config, or refuse it."""
        if isinstance(value, Placeholder):
            if refusal := refusal_of(value):
                raise ConfigError(f"{path} is a {type(value).__name__}, which is not supported. {refusal}")
            return self.no_effect(path)
        if isinstance(value, EventTermCfg) and value.func is randomize_rigid_body_material:
            self._idle += [f"{path.removeprefix('cfg.')}.params.{key}" for key in _OF_PHYSX if key in value.params]
        for key, item in children(value).items():
            mark, where = mark_of(value, key), f"{path}.{key}"
            if key == "rot" and isinstance(value, AssetBaseCfg.InitialStateCfg) and same(item, _OLD_IDENTITY):
                self._physics.append(f"{where.removeprefix('cfg.')} = {item!r} {_UPSIDE_DOWN}")
            if item is not None and _is_unread(value, key):
                self.no_effect(where)
            elif mark is None:
                self.take_marks(item, where)
            elif any(_is_as(item, harmless) for harmless in mark.harmless):
                continue
            elif mark.kind == NO_EFFECT:
                self.no_effect(where)
            elif mark.kind == NOT_SIMULATED:
                self.not_simulated(where, item, mark.reason)
            else:
                raise ConfigError(f"{where} = {to_plain(item)!r} is not supported. {mark.reason}")

    def tell(self) -> None:
        if self._idle:
            warnings.warn(f"These settings have no effect here: {_grouped(self._idle)}.", WorkbenchWarning, 2)
        for message in dict.fromkeys(self._physics):
            warnings.warn(message, WorkbenchWarning, 2)


def _is_unread(cfg: Any, name: str) -> bool:
    """Whether a field without a mark goes nowhere, as one does that a subclass adds to a config which is replaced."""
    if isinstance(cfg, CommandTermCfg):
        return name == "marker_pos_offset"
    own = next((base for base in type(cfg).__mro__ if base.__module__.startswith("workbench.isaaclab.cfg.")), None)
    return own is not None and not isinstance(cfg, SceneCfg) and name not in field_names(own)


def _is_as(value: Any, harmless: Any) -> bool:
    if isinstance(harmless, Placeholder):
        return isinstance(value, Placeholder) and not children(value)
    return same(value, harmless)


def _grouped(paths: list[str]) -> str:
    """Fields of one config are written as `sim.{device, render_interval}`."""
    by_owner: dict[str, list[str]] = {}
    for owner, dot, name in (path.rpartition(".") for path in dict.fromkeys(paths)):
        by_owner.setdefault(owner + dot, []).append(name)
    return ", ".join(
        f"{owner}{{{', '.join(names)}}}" if owner and len(names) > 1 else owner + ", ".join(names)
        for owner, names in by_owner.items()
    )
