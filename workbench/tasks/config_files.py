"""Configs' values as YAML: files, and `path=value` settings."""

import re
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent, NodeEvent

from workbench.envs.cfg import EnvCfg
from workbench.tasks import overrides
from workbench.tasks.registry import env_cfg
from workbench.tasks.starter.upgrade import with_release_1_terms
from workbench.utils.config import Config
from workbench.utils.errors import ConfigError
from workbench.utils.files import require_version, write_atomically

VERSION = 1
MAX_BYTES, MAX_VALUES, MAX_DEPTH = 2**20, 50_000, 32
# YAML 1.2 reads these as text. People write them for flags, and version 1 of the format takes them as flags.
_FLAG_WORDS = {
    spell(word): value
    for word, value in (("yes", True), ("on", True), ("no", False), ("off", False))
    for spell in (str.lower, str.title, str.upper)
}


class _Constructor(SafeConstructor):
    """Tells a name with nothing after it from `null`, and leaves a date as text."""


_Constructor.add_constructor("tag:yaml.org,2002:null", lambda _, node: None if node.value else overrides.BLANK)
_Constructor.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
_Constructor.add_constructor(
    "tag:yaml.org,2002:str", lambda _, node: node.value if node.style else _FLAG_WORDS.get(node.value, node.value)
)


class _Dumper(yaml.SafeDumper):
    """PyYAML writes the files, since YAML 1.1 and 1.2 read its numbers alike. Text that starts like one is quoted."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\.?[\d_]"), list("-+.0123456789"))


def _check_limits(text: bytes | str) -> None:
    values = depth = 0
    for event in YAML(typ="safe", pure=True).parse(text):
        values += isinstance(event, NodeEvent)
        for refused, problem in (
            (isinstance(event, AliasEvent), "aliases are not allowed"),
            (values > MAX_VALUES, f"it passes {MAX_VALUES:,} names and values"),
            (isinstance(event, NodeEvent) and depth >= MAX_DEPTH, f"it is nested over {MAX_DEPTH} deep"),
        ):
            if refused:
                raise MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
        depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)


def _parse(text: bytes | str, origin: str) -> Any:
    reader = YAML(typ="safe", pure=True)
    reader.Constructor = _Constructor
    try:
        _check_limits(text)
        return reader.load(text)
    except (YAMLError, ValueError, TypeError, LookupError, AttributeError, ArithmeticError, AssertionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"{getattr(error, 'problem', error)} in line {mark.line + 1}" if mark else " ".join(str(error).split())
        raise ConfigError(f"Cannot read {origin} as YAML: {cause}.") from None


def _cfg_of(task: Any) -> Any:
    cfg = env_cfg(task) if isinstance(task, str | EnvCfg) else task
    if not isinstance(cfg, Config):
        raise ConfigError(f"Expected a task's name or config, got {task!r}.")
    return cfg


def config_text(task: Any) -> str:
    values = {"version": VERSION, **overrides.editable(_cfg_of(task))}
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=MAX_BYTES)


def save_config(task: Any, path: str | Path) -> None:
    """Write the editable values of a task's config, or of `env.cfg`, as YAML: all but functions and robot files."""
    write_atomically(path, config_text(task).encode())


def read_values(path: str | Path) -> dict[str, Any]:
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read '{path}': {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise ConfigError(f"'{path}' is past the limit of {MAX_BYTES // 2**20} MiB for a config file.")
    values = _parse(data, f"'{path}'")
    if not isinstance(values, dict):
        raise ConfigError(f"'{path}' must hold settings by name, such as 'decimation: 2'.")
    require_version(path, values.pop("version", VERSION), VERSION)
    return values


def load_config(task: Any, path: str | Path) -> Any:
    """A copy of a task's config with the file's values in place. The file may hold only some, and runs no code."""
    values, cfg = read_values(path), _cfg_of(task)
    try:
        return overrides.overlaid(with_release_1_terms(cfg, values), values)
    except ConfigError as error:
        raise ConfigError(f"In '{path}': {error}") from None


def parse_values(text: str) -> list[Any]:
    """Those of 'a,b,c', each as after --set."""
    return _parse(f"[{text}]", repr(text))


def with_assignment(cfg: Any, assignment: str) -> Any:
    """A copy of `cfg` after 'rewards.alive.weight=2'. The value is YAML."""
    path, equals, text = assignment.partition("=")
    if not equals or not text.strip():
        raise ConfigError(f"A setting is written path=value, such as rewards.alive.weight=2; got {assignment!r}.")
    return overrides.with_setting(_cfg_of(cfg), path.strip(), _parse(text, repr(text)))
