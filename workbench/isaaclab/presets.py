"""Alternatives for one part of a config, of which one is chosen before an env is built."""

from collections.abc import Callable, Iterable
from typing import Any

from workbench.envs.class_style import children
from workbench.utils.config import Config, attributes, configclass, same
from workbench.utils.errors import ConfigError, require_choice


@configclass
class PresetCfg(Config):
    """Its attributes are alternatives. An env gets the one called `default`, unless `resolve_presets` chose another."""

    _extensible = True


def preset(**options: Any) -> Any:
    """A `PresetCfg` with these alternatives, for a single value."""
    cfg = PresetCfg()
    vars(cfg).update(options)
    return cfg


def changed(value: Any, change: Callable[[Any, str], Any], path: str = "cfg") -> Any:
    """Apply `change(value, path)` to an editable value and to all that it then holds, in place."""
    value = change(value, path)
    before = children(value)
    after = {key: changed(item, change, f"{path}.{key}") for key, item in before.items()}
    if new := {key: item for key, item in after.items() if item is not before[key]}:
        if isinstance(value, list | tuple):
            return type(value)(after.values())
        (value if isinstance(value, dict) else vars(value)).update(new)
    return value


def resolve_presets(cfg: Any, selected: Iterable[str] = ()) -> Any:
    """A copy of a config in which each preset is its alternative with a `selected` name, or else its default."""
    wanted, seen = [selected] if isinstance(selected, str) else list(selected), set[str]()

    def choose(value: Any, path: str) -> Any:
        while isinstance(value, PresetCfg):
            options = attributes(value)
            seen.update(options)
            first, *others = [name for name in wanted if name in options] or ["default"]
            if first not in options:
                raise ConfigError(f"The preset at {path} has no default. It has: {', '.join(options) or 'nothing'}.")
            if other := next((name for name in others if not same(options[name], options[first])), None):
                raise ConfigError(f"The presets '{first}' and '{other}' both set {path}. Choose one.")
            value = options[first]
        return value

    result = changed(cfg.copy(), choose)
    for name in wanted:
        require_choice("preset", name, sorted(seen))
    return result
