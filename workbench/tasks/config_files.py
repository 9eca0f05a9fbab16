"""Configs' values as YAML: files, and `path=value` settings."""

import re
from pathlib import Path
from typing import Any

import yaml

from workbench.runtime.config import Config
from workbench.runtime.errors import ConfigError
from workbench.runtime.files import require_version, write_atomically
from workbench.tasks import overrides
from workbench.tasks.registry import task_cfg

VERSION = 1
MAX_BYTES, MAX_VALUES, MAX_DEPTH = 2**20, 50_000, 32
_FLOAT = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?|\.(inf|Inf|INF))$|\.(nan|NaN|NAN)$")
_INT = re.compile(r"[-+]?\d{1,30}$")


class _Loader(yaml.SafeLoader):
    """Reads numbers as YAML 1.2 does: 1e-3 is one, 010 is ten, and 1:30 is text. Refuses aliases and repeated keys."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(("null", "bool"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    _values = _depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._values, self._depth = self._values + 1, self._depth + 1
        for refused, problem in (
            (self.check_event(yaml.AliasEvent), "aliases are not allowed"),
            (self._values > MAX_VALUES, f"it passes {MAX_VALUES:,} names and values"),
            (self._depth > MAX_DEPTH, f"it is nested over {MAX_DEPTH} deep"),
        ):
            if refused:
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.peek_event().start_mark)
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


for _kind in (_Loader, _Dumper):
    _kind.add_implicit_resolver("tag:yaml.org,2002:int", _INT, list("-+0123456789"))
    _kind.add_implicit_resolver("tag:yaml.org,2002:float", _FLOAT, list("-+0123456789."))
_Loader.add_constructor("tag:yaml.org,2002:int", lambda loader, node: int(loader.construct_scalar(node)))  # type: ignore[arg-type]
_Loader.add_constructor("tag:yaml.org,2002:null", lambda _, node: None if node.value else overrides.BLANK)


def _parse(text: bytes | str, origin: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"{getattr(error, 'problem', error)} in line {mark.line + 1}" if mark else " ".join(str(error).split())
        raise ConfigError(f"Cannot read {origin} as YAML: {cause}.") from None


def _cfg_of(task: Any) -> Any:
    cfg = task_cfg(task) if isinstance(task, str) else task
    if not isinstance(cfg, Config):
        raise ConfigError(f"Expected a task's name or config, got {task!r}.")
    return cfg


def config_text(task: Any) -> str:
    values = {"version": VERSION, **overrides.editable(_cfg_of(task))}
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=MAX_BYTES)


def save_config(task: Any, path: str | Path) -> None:
    """Write the editable values of a task's config, or of `env.cfg`, as YAML: all but functions and robot files."""
    write_atomically(path, config_text(task).encode())


def load_config(task: Any, path: str | Path) -> Any:
    """A copy of a task's config with the file's values in place. The file may hold only some, and runs no code."""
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
    cfg = _cfg_of(task)
    try:
        return overrides.overlaid(cfg, values)
    except ConfigError as error:
        raise ConfigError(f"In '{path}': {error}") from None


def with_assignment(cfg: Any, assignment: str) -> Any:
    """A copy of `cfg` after 'rewards.alive.weight=2'. The value is YAML."""
    path, equals, text = assignment.partition("=")
    if not equals or not text.strip():
        raise ConfigError(f"A setting is written path=value, such as rewards.alive.weight=2; got {assignment!r}.")
    return overrides.with_setting(cfg, path.strip(), _parse(text, repr(text)))
