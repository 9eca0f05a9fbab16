"""A config's editable values: as plain data, and laid over a config by path. No code is named or run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

from workbench.sim.cfg.sub_terrains import SubTerrainBaseCfg
from workbench.terms.entity import SceneEntityCfg
from workbench.utils.config import Config, field_names
from workbench.utils.errors import ConfigError, lookup

# These say what runs or is read, so they belong to the task's Python and never to a file of values.
_CODE = ("func", "class_type", "source")
_CODE_OF_TERRAIN = (*_CODE, "function", "mesh_path")
_OMIT = object()


class _Blank:
    def __repr__(self) -> str:
        return "nothing"


# A name with nothing after it, as when the lines under it were commented out. Unlike None it turns nothing off.
BLANK = _Blank()


def _code_fields(cfg: Config) -> tuple[str, ...]:
    return _CODE_OF_TERRAIN if isinstance(cfg, SubTerrainBaseCfg) else _CODE


def editable(value: Any) -> Any:
    """Numbers, flags and text, in dicts and lists. Whatever else a config holds is left out."""
    if isinstance(value, Config):
        value = {name: getattr(value, name) for name in field_names(type(value)) if name not in _code_fields(value)}
    if isinstance(value, dict):
        entries = {key: editable(item) for key, item in value.items() if isinstance(key, str)}
        return {key: item for key, item in entries.items() if item is not _OMIT}
    if isinstance(value, list | tuple):
        items = [editable(item) for item in value]
        return _OMIT if any(item is _OMIT for item in items) else items
    if getattr(value, "ndim", None) == 0:
        return value.item()
    return value if value is None or type(value) in (bool, int, float, str) else _OMIT


def by_path(values: Any, path: str = "") -> dict[str, Any]:
    """What `editable` gave, as one dict with dotted paths."""
    if not isinstance(values, dict):
        return {path: values}
    return {at: leaf for key, item in values.items() for at, leaf in by_path(item, f"{path}.{key}".lstrip(".")).items()}


def functions_in(cfg: Config) -> dict[str, str]:
    """By each term's path and in their order, its function's name. The module is left out, since a file may move."""
    found = ((*path.rpartition("."), name) for path, name in by_path(cfg.to_dict()).items())
    terms = ((path, name) for path, _, field, name in found if field in ("func", "class_type") and path.count("."))
    return {path: str(name).rpartition(":")[2] for path, name in terms if not path.startswith(("scene.", "agent."))}


@dataclass(frozen=True)
class _Place:
    """A value in a config. `declared` is the annotation of the field that it is, if it is one."""

    value: Any
    path: str = ""
    declared: str = ""

    @property
    def holds_terms(self) -> bool:
        return isinstance(self.value, dict) and "Cfg" in self.declared

    @property
    def is_group(self) -> bool:
        """Whether given entries are laid over it. Any other dict is one value, and is replaced whole."""
        return isinstance(self.value, Config) or self.holds_terms or self.path.endswith(".params")

    def child(self, key: Any) -> "_Place":
        parent, path = self.value, f"{self.path}.{key}".lstrip(".")
        if isinstance(parent, Config):
            if key in (code := _code_fields(parent)):
                raise ConfigError(f"{path} can be set only in Python.")
            fields = {
                name: field for name, field in getattr(parent, "__dataclass_fields__", {}).items() if name not in code
            }
            lookup(self._kind, key, fields)
            # A subclass may declare as a class of terms what has become a dict.
            owners = (getattr(base, "__dataclass_fields__", {}) for base in type(parent).__mro__)
            declared = " | ".join(str(known[key].type) for known in owners if key in known)
            return _Place(getattr(parent, key), path, declared)
        if not isinstance(parent, dict) or not isinstance(key, str):
            raise ConfigError(f"There is no setting {path}.")
        return _Place(lookup(self._kind, key, parent) if self.holds_terms else parent.get(key), path)

    def owner(self, key: str) -> "_Place":
        """Itself, or its dict with that entry: the class style says scene.robot for scene.assets.robot."""
        fields = field_names(type(self.value))
        inner = (self.child(name) for name in ("assets", "sensors", "terms") if name in fields and key not in fields)
        return next((place for place in inner if place.holds_terms and key in place.value), self)

    @property
    def _kind(self) -> str:
        return f"setting in {self.path}:" if self.path else "setting"

    def store(self, key: Any, new: Any) -> None:
        child = self.child(key)
        if new is BLANK:
            if child.is_group or isinstance(child.value, dict) or self.holds_terms:
                return
            raise ConfigError(f"{child.path} needs a value.")
        if new is None and child.declared and not any(word in child.declared for word in ("None", "Optional", "Any")):
            raise ConfigError(f"{child.path} needs a value.")
        if self.holds_terms and child.value is None and new is not None:
            raise ConfigError(f"{child.path} is turned off, and can be turned on only in Python.")
        if isinstance(self.value, Config):
            setattr(self.value, key, child.merged(new))
        else:
            self.value[key] = child.merged(new)

    def merged(self, new: Any) -> Any:
        old, path = self.value, self.path
        if new is None:
            return None
        if self.is_group:
            if not isinstance(new, dict):
                raise ConfigError(f"{path} is a group of settings, got {new!r}.")
            for key, item in new.items():
                self.store(key, item)
            return old
        if isinstance(old, list) and any(isinstance(item, Config) for item in old):
            if not isinstance(new, list) or len(new) != len(old):
                raise ConfigError(f"{path} must be a list of {len(old)} groups of settings.")
            return [_Place(item, f"{path}.{n}").merged(new[n]) for n, item in enumerate(old)]
        if old is None and ".params." in path and _is_selection(new):  # of a parameter that the task leaves out
            return _Place(SceneEntityCfg(new["name"]), path).merged(new)
        if editable(old) is _OMIT or "Cfg" in self.declared:
            raise ConfigError(f"{path} can be set only in Python.")
        return _plain(old, new, path)


def _is_selection(values: Any) -> bool:
    """Whether they are what `editable` makes of a SceneEntityCfg."""
    return isinstance(values, dict) and {"name", "preserve_order"} <= values.keys() <= field_names(SceneEntityCfg)


def _plain(old: Any, new: Any, path: str) -> Any:
    if isinstance(new, dict) and all(isinstance(key, str) for key in new):
        return {
            key: _plain(old.get(key) if isinstance(old, dict) else None, item, f"{path}.{key}")
            for key, item in new.items()
        }
    if isinstance(new, list):
        items = [_plain(None, item, path) for item in new]
        return tuple(items) if isinstance(old, tuple) else items
    if new is not None and type(new) not in (bool, int, float, str):
        raise ConfigError(f"{path} must be made of numbers, text and true or false, got {new!r}.")
    if old is not None and isinstance(old, bool) != isinstance(new, bool):
        raise ConfigError(f"{path} must {'' if isinstance(old, bool) else 'not '}be true or false, got {new!r}.")
    if isinstance(old, int | float) and isinstance(new, str):
        raise ConfigError(f"{path} must be a number, got {new!r}.")
    # 1e3 is how people write a thousand, also where a count is wanted.
    return int(new) if isinstance(new, float) and new.is_integer() and not isinstance(old, float) else new


def overlaid(cfg: Config, values: dict[str, Any]) -> Any:
    """A copy of `cfg` with `values`, nested like `editable`'s, in place. None turns a term off."""
    return _Place(cfg.replace()).merged(values)


def with_setting(cfg: Config, path: str, value: Any) -> Any:
    """A copy of `cfg` with the one value at a dotted `path` changed."""
    root, (*parents, last) = _Place(cfg.replace()), path.split(".")
    reduce(lambda place, key: place.owner(key).child(key), parents, root).owner(last).store(last, value)
    return root.value


def differences(cfg: Config, values: dict[str, Any]) -> dict[tuple[str, ...], tuple[Any, Any]]:
    """By the keys that lead to it, each setting that is another in `values` than in `cfg`: the first, then the second.

    A term or a parameter that one of them lacks is None there. A field that one lacks is from another release.
    """

    def compare(place: _Place, keys: tuple[str, ...], listed: Any, own: Any) -> Iterator[Any]:
        if place.is_group and isinstance(listed, dict):
            for key in [key for key in own if key in listed] if isinstance(place.value, Config) else own | listed:
                child = place.child(key) if key in own else _Place(None)
                yield from compare(child, (*keys, key), listed.get(key), own.get(key))
        elif listed != own:
            yield keys, (listed, own)

    return dict(compare(_Place(cfg), (), values, editable(cfg)))


def nested(settings: Mapping[tuple[str, ...], Any]) -> dict[str, Any]:
    """Values by the keys that lead to them, in the form that `overlaid` takes."""
    values: dict[str, Any] = {}
    for (*parents, last), value in settings.items():
        reduce(lambda inner, key: inner.setdefault(key, {}), parents, values)[last] = value
    return values


def without_missing_terms(cfg: Config, values: dict[str, Any]) -> dict[str, Any]:
    """`values` without those of terms that `cfg` lacks or has turned off."""

    def kept(place: _Place, listed: Any) -> Any:
        if not (isinstance(listed, dict) and (place.holds_terms or isinstance(place.value, Config))):
            return listed
        names = [name for name in listed if not place.holds_terms or place.value.get(name) is not None]
        return {name: kept(place.child(name), listed[name]) for name in names}

    return kept(_Place(cfg), values)


def matched(cfg: Config, values: dict[str, Any]) -> Any:
    """A copy of `cfg` whose env runs as one with `values` did: terms that they do not list are taken out."""
    values = {name: value for name, value in values.items() if name not in ("agent", "measures")}

    def keep_listed(place: _Place, listed: Any) -> None:
        if place.holds_terms and isinstance(listed, dict):
            if missing := [name for name in listed if listed[name] is not None and place.value.get(name) is None]:
                raise ConfigError(f"The task has no {place.path}.{missing[0]}. Give a task that has it.")
            kept = {name: place.value.get(name) for name in listed}
            place.value.clear()
            place.value.update(kept)
        if (place.holds_terms or isinstance(place.value, Config)) and isinstance(listed, dict):
            for key, item in listed.items():
                keep_listed(place.child(key), item)

    root = _Place(cfg.replace())
    for name, listed in values.get("scene", {}).get("assets", {}).items():
        if listed and "frames" not in listed and (asset := root.value.scene.assets.get(name)):
            asset.frames = {}  # release 1 had none, and its recordings have no columns for them
    keep_listed(root, values)
    return root.merged(values)
