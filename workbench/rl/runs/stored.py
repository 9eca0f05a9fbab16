"""A training run's folder, as far as it can be read. Reading it runs no code."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from workbench.rl.policies.checkpoints import Checkpoint, checkpoints_in, load_checkpoint
from workbench.rl.training import provenance
from workbench.tasks.config_files import read_values
from workbench.tasks.overrides import by_path
from workbench.utils.errors import ConfigError
from workbench.utils.files import require_version

Curve = tuple[np.ndarray, np.ndarray]
# A sweep's runs lie one level below the others.
_DEPTH = 2
_MARKS = ("config.yaml", "events.out.tfevents.*", "checkpoint_*.pt")


def _looks_like_a_run(folder: Path) -> bool:
    return any(next(folder.glob(pattern), None) for pattern in _MARKS)


def runs_under(folder: Path, depth: int = _DEPTH) -> Iterator[Path]:
    """`folder` if it is a run's, and those below it."""
    with suppress(OSError):
        if _looks_like_a_run(folder):
            yield folder
        for child in sorted(folder.glob("*/")) if depth else ():
            yield from runs_under(child, depth - 1)


def stamp_of(folder: Path) -> object:
    """Differs whenever the folder's files do."""
    try:
        return sorted((entry.name, entry.stat().st_size, entry.stat().st_mtime_ns) for entry in os.scandir(folder))
    except OSError:
        return None


def short_names(folders: Sequence[Path]) -> list[str]:
    """As much of each path as tells it from the others."""
    length = 1
    while len(set(names := [str(Path(*folder.parts[-length:])) for folder in folders])) < len(set(folders)):
        length += 1
    return names


class StoredRun:
    """Raises if `path` is no run of ours. The run may still be training."""

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        self._events: Any = None
        self._values: tuple[Path | None, dict[str, Any]] = None, {}
        if not path.is_dir():
            raise ConfigError(f"There is no folder '{path}'.")
        if not (path / "config.yaml").exists():
            raise ConfigError(
                f"'{path}' has no config.yaml. It is no run of Warp Workbench, or one that has not begun."
            )
        self.task = self._task()
        if "decimation" not in self.settings():
            raise ConfigError(f"'{path}' is not the folder of a run of Warp Workbench: its config.yaml is of no task.")

    def _task(self) -> str | None:
        """The registered task that it was made from. Release 1 did not record that."""
        if not (file := self.path / "run.yaml").exists():
            return None
        try:
            record = yaml.safe_load(file.read_bytes().partition(b"\nconfig:")[0])
            version, task = record["version"], record["task"]
        except (OSError, TypeError, LookupError, ValueError, RecursionError, yaml.YAMLError):
            raise ConfigError(f"'{file}' is damaged or cut short.") from None
        require_version(file, version, provenance.VERSION)
        return None if task is None else str(task)

    def settings(self) -> dict[str, Any]:
        """By dotted path, the values that were last in force."""
        return by_path(self.values())

    def values(self) -> dict[str, Any]:
        later = {int(name[7:]): file for file in self.path.glob("config_*.yaml") if (name := file.stem)[7:].isdecimal()}
        file = later[max(later)] if later else self.path / "config.yaml"
        if file != self._values[0]:  # a run writes each of them once
            self._values = file, read_values(file)
        return self._values[1]

    @property
    def checkpoint_path(self) -> Path | None:
        return next(reversed(checkpoints_in(self.path)), None)

    def checkpoint(self) -> Checkpoint:
        if (path := self.checkpoint_path) is None:
            raise ConfigError(f"'{self.path}' has no checkpoint yet.")
        return load_checkpoint(path)

    def curves(self) -> dict[str, Curve]:
        """By name, iterations and values. A later call reads only what has been added."""
        from tensorboard.backend.event_processing.event_accumulator import EventAccumulator  # slow to import

        self._events = self._events or EventAccumulator(str(self.path), {"scalars": 0})
        try:
            logged = {name: self._events.Scalars(name) for name in self._events.Reload().Tags()["scalars"]}
        except Exception as error:  # TensorBoard has kinds of its own
            raise ConfigError(f"The curves in '{self.path}' cannot be read: {error}") from None
        return {
            name: (np.array([each.step for each in own], float), np.array([each.value for each in own], np.float32))
            for name, own in logged.items()
        }
