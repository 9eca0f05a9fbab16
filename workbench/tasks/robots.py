"""Where the tasks' robot files come from. Each source downloads its robot on first use."""

import os
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from http.client import HTTPException, IncompleteRead
from importlib import import_module
from pathlib import Path

import mujoco_menagerie
from filelock import FileLock

from workbench.utils.errors import ConfigError


@dataclass(frozen=True)
class Menagerie:
    """A file of a MuJoCo Menagerie robot."""

    robot: str
    file: str

    @property
    def on_disk(self) -> bool:
        cache = mujoco_menagerie.Cache()
        return (
            (cache.root / self.robot / self.file).is_file()
            if cache.root
            else cache.is_cached(mujoco_menagerie.get(self.robot))
        )

    def __call__(self) -> Path:
        try:
            return mujoco_menagerie.get(self.robot).path() / self.file
        except (mujoco_menagerie.ChecksumError, IncompleteRead):
            # A transfer that ends early fails its digest, or if it came in chunks, fails in Python's HTTP client.
            cause, advice = "the download was cut off or damaged", "Try again"
        except (mujoco_menagerie.MenagerieError, HTTPException, OSError) as error:
            cause, advice = " ".join(str(error).split()), "Run this once with a network"
        raise ConfigError(
            f"The robot '{self.robot}' of MuJoCo Menagerie is not on disk and could not be fetched ({cause}). "
            f"{advice}, or set MENAGERIE_ROOT to a folder that holds {self.robot}/{self.file}."
        )


@dataclass(frozen=True)
class AnymalD:
    """ANYbotics' URDF: from WORKBENCH_ROBOTS, or else fetched by the robot_descriptions package."""

    @property
    def _cache(self) -> Path:
        return Path(os.environ.get("ROBOT_DESCRIPTIONS_CACHE", "~/.cache/robot_descriptions")).expanduser()

    def _local(self) -> Path | None:
        places = [self._cache / "anymal_d_simple_description" / "urdf" / "anymal.urdf"]
        if folder := os.environ.get("WORKBENCH_ROBOTS"):
            places.insert(0, Path(folder).expanduser() / "anymal_d" / "anymal.urdf")
        return next((path for path in places if path.is_file()), None)

    @property
    def on_disk(self) -> bool:
        return self._local() is not None

    def __call__(self) -> Path:
        if local := self._local():  # git writes the meshes before it
            return local
        try:
            # Of two processes that clone into one folder at once, one would fail.
            with FileLock(self._cache / "anymal_d.lock"), redirect_stdout(sys.stderr):
                return self._local() or Path(import_module("robot_descriptions.anymal_d_description").URDF_PATH)
        except Exception as error:  # git and the network each fail in their own way
            raise ConfigError(
                "ANYmal D is not on disk and could not be fetched "
                f"({type(error).__name__}). Run this once with a network "
                "and git, or set WORKBENCH_ROBOTS to a folder that holds anymal_d/anymal.urdf, from ANYbotics' "
                "anymal_d_simple_description."
            ) from None
