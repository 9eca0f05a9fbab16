"""Where the tasks' robot files come from. Each source downloads its robot on first use."""

import os
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import mujoco_menagerie

from workbench.runtime.errors import ConfigError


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
        except (mujoco_menagerie.MenagerieError, OSError) as error:
            raise ConfigError(
                f"The robot '{self.robot}' of MuJoCo Menagerie is not on disk and could not be fetched ({error}). "
                f"Run this once with a network, or set MENAGERIE_ROOT to a folder that holds {self.robot}/{self.file}."
            ) from None


@dataclass(frozen=True)
class AnymalD:
    """ANYbotics' URDF: from WORKBENCH_ROBOTS, or else fetched by the robot_descriptions package."""

    def _local(self) -> Path | None:
        cache = Path(os.environ.get("ROBOT_DESCRIPTIONS_CACHE", "~/.cache/robot_descriptions"))
        places = [cache / "anymal_d_simple_description" / "urdf" / "anymal.urdf"]
        if folder := os.environ.get("WORKBENCH_ROBOTS"):
            places.insert(0, Path(folder) / "anymal_d" / "anymal.urdf")
        return next((path for path in map(Path.expanduser, places) if path.is_file()), None)

    @property
    def on_disk(self) -> bool:
        return self._local() is not None

    def __call__(self) -> Path:
        try:
            with redirect_stdout(sys.stderr):
                return self._local() or Path(import_module("robot_descriptions.anymal_d_description").URDF_PATH)
        except Exception as error:  # git and the network each fail in their own way
            raise ConfigError(
                "ANYmal D is not on disk and could not be fetched "
                f"({type(error).__name__}). Run this once with a network "
                "and git, or set WORKBENCH_ROBOTS to a folder that holds anymal_d/anymal.urdf, from ANYbotics' "
                "anymal_d_simple_description."
            ) from None
