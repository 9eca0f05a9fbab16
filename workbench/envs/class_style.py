"""From the class style of a config to the dict style, which is the one that envs, files and edits work on."""

from collections.abc import Iterator
from dataclasses import MISSING
from types import FunctionType
from typing import Any

from workbench.envs.cfg import EnvCfg, ManagerBasedEnvCfg
from workbench.sim.cfg.assets import ArticulationCfg, ObjectCfg
from workbench.sim.cfg.scene import SceneCfg
from workbench.sim.cfg.sensors import SensorBaseCfg
from workbench.terms.cfg import ObservationGroupCfg, ObservationTermCfg
from workbench.utils.config import Config, attributes, field_names, is_data, is_holder, takes_attributes
from workbench.utils.errors import ConfigError

TERM_FIELDS = [name for name in field_names(ManagerBasedEnvCfg) if name not in field_names(EnvCfg)]
# The dict of a scene or a group that an attribute of each kind goes into.
_HOMES: dict[type[Config], dict[str, Any]] = {
    SceneCfg: {"assets": ArticulationCfg | ObjectCfg, "sensors": SensorBaseCfg},
    ObservationGroupCfg: {"terms": ObservationTermCfg},
}


def children(value: Any) -> dict[Any, Any]:
    """What a config, a holder, a dict or a sequence holds, by name, key or index."""
    if isinstance(value, Config) or is_holder(value):
        return attributes(value)
    return dict(value) if isinstance(value, dict) else dict(enumerate(value)) if type(value) in (list, tuple) else {}


def _missing(value: Any, path: str) -> Iterator[str]:
    if value is MISSING:
        yield path
    for key, item in children(value).items():
        yield from _missing(item, f"{path}.{key}")


def _require_declared(value: Any, path: str) -> None:
    """Refuse the attributes that a class has and its instances lack, which would be left out without a word."""
    for cls in type(value).__mro__:
        if "__dataclass_fields__" not in vars(cls):
            given = {name: item for name, item in vars(cls).items() if is_data(name, item)}
            if lost := [name for name, item in given.items() if name in field_names(cls) or _is_part(item)]:
                raise ConfigError(f"{path}: the class {cls.__name__} needs @configclass to set {', '.join(lost)}.")


def _is_part(value: Any) -> bool:
    return isinstance(value, Config) or is_holder(value)


def _require_instances(value: Any, path: str) -> None:
    """In a class of terms, a function or a class under another name than its own was meant to be a term."""
    for name in dir(type(value)):
        item = getattr(type(value), name)
        if name.startswith("_") or name in vars(value) or name in ("replace", "copy", "to_dict"):
            continue
        if isinstance(item, type | FunctionType) and item.__name__ not in (name, "<lambda>"):
            is_config = isinstance(item, type) and issubclass(item, Config)
            wanted = f"an instance, {item.__name__}()" if is_config else "the config of a term that has it as its func"
            raise ConfigError(f"{path}.{name} is {item.__name__} itself. It has to be {wanted}.")


def _check_classes(value: Any, path: str, in_class_style: bool = False) -> None:
    if _is_part(value):
        in_class_style |= is_holder(value) or takes_attributes(value)
        if in_class_style:
            _require_declared(value, path)
        if path.removeprefix("cfg.") in TERM_FIELDS or isinstance(value, tuple(_HOMES)):
            _require_instances(value, path)
    for key, item in children(value).items():
        if key != "params":  # those are the user's own objects
            _check_classes(item, f"{path}.{key}", in_class_style)


def require_complete(cfg: Any) -> None:
    """Raise if a config lacks something that its classes were meant to give it."""
    _check_classes(cfg, "cfg")
    if paths := list(_missing(cfg, "cfg")):
        raise ConfigError(f"These are MISSING, and need a value: {', '.join(paths)}.")


def with_attributes(cfg: Any, values: dict[str, Any]) -> Any:
    """Give a config what a user's class has added to it. That is no field of it, but terms can read it."""
    vars(cfg).update({name: value for name, value in values.items() if name != "_frozen"})
    return cfg


def _gathered(cfg: Any, kind: type[Config], path: str) -> Any:
    """A scene or a group with the entries that it has as attributes moved into its dicts."""
    if not isinstance(cfg, kind) or type(cfg) is kind:
        return cfg
    extra = {name: value for name, value in attributes(cfg).items() if name not in field_names(kind)}
    homes, plain = _HOMES[kind], kind(**{name: getattr(cfg, name) for name in field_names(kind)}).copy()
    kept = {}
    for name, value in extra.items():
        home = next((home for home, entry in homes.items() if isinstance(value, entry)), None)
        if home and name in getattr(plain, home):
            raise ConfigError(f"{path} has '{name}' twice: as an attribute, and in its {home}.")
        if home or (value is None and kind is ObservationGroupCfg):
            getattr(plain, home or "terms").setdefault(name, value)
        elif isinstance(value, Config | type) or not (value is None or name in field_names(type(cfg))):
            wanted = "an asset or a sensor" if kind is SceneCfg else "an ObservationTermCfg"
            raise ConfigError(f"{path}.{name} is neither a field of {kind.__name__} nor {wanted}, but {value!r}.")
        elif value is not None:
            kept[name] = value
    return with_attributes(plain, kept) if any(extra[name] is not None for name in extra.keys() - kept) else cfg


def in_dict_style(cfg: EnvCfg) -> Any:
    """The same task with its terms, groups, assets and sensors in dicts. The config that is given stays as it is."""
    cfg = cfg.translated()
    require_complete(cfg)
    changes = {"scene": _gathered(cfg.scene, SceneCfg, "cfg.scene")}
    for name in ("measures", *(TERM_FIELDS if isinstance(cfg, ManagerBasedEnvCfg) else ())):
        terms = getattr(cfg, name)
        if isinstance(terms, type):
            raise ConfigError(f"cfg.{name} is the class {terms.__name__}. It needs an instance: {terms.__name__}().")
        if not is_holder(terms) and any(map(_is_part, vars(type(terms)).values())):
            raise ConfigError(f"cfg.{name}: the class {type(terms).__name__} needs @configclass.")
        changes[name] = attributes(terms) if is_holder(terms) else terms
    if isinstance(groups := changes.get("observations"), dict):
        plain = {name: _gathered(g, ObservationGroupCfg, f"cfg.observations.{name}") for name, g in groups.items()}
        changes["observations"] = groups if all(plain[name] is groups[name] for name in groups) else plain
    changes = {name: value for name, value in changes.items() if value is not getattr(cfg, name)}
    return cfg.replace(**changes).copy() if changes else cfg
