"""Checkpoint files: tensors and plain values, so that opening one runs no code."""

import io
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from workbench.rl.policies import rsl_rl_files
from workbench.rl.policies.policy import Policy
from workbench.utils.errors import ConfigError
from workbench.utils.files import require_version, write_atomically

FORMAT, VERSION = "warp-workbench checkpoint", 2
_ABOUT = ("config", "task_values", "functions", "scheduled")


@dataclass(frozen=True)
class Checkpoint:
    policy: Policy
    iteration: int
    # What resuming needs: both networks and the optimiser. None in a file that is only for acting.
    trainer: dict[str, Any] | None = None
    # The values of the run's config, without what curricula had changed. Version 1 has none.
    config: dict[str, Any] | None = None
    # The task's own values, before the run's options and edits, if they are known.
    task_values: dict[str, Any] | None = None
    # By the paths of the run's terms, the names of their functions, if they are known.
    functions: dict[str, str] | None = None
    # By the keys that lead to them, the values that curricula had put in the place of those in `config`.
    scheduled: dict[tuple[str, ...], Any] | None = None
    # The arguments of `Policy` that a file of rsl_rl leaves open, and that the task has to fill in.
    unstated: tuple[str, ...] = ()


def write_tensors(content: dict[str, Any], path: str | Path) -> None:
    torch.save(content, data := io.BytesIO())
    write_atomically(path, data.getvalue())


def read_tensors(path: str | Path) -> Any:
    try:
        data = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise ConfigError(f"Cannot read '{path}': {error.strerror}.") from None
    try:
        # Torch does not look at the checksums, and would take a damaged weight for a good one.
        if zipfile.is_zipfile(io.BytesIO(data)) and (damaged := zipfile.ZipFile(io.BytesIO(data)).testzip()):
            raise zipfile.BadZipFile(damaged)
        return torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except Exception:  # torch raises a different kind for each way in which a file can be wrong
        raise ConfigError(f"'{path}' is damaged, is no checkpoint, or holds pickled code, which is not run.") from None


def save_checkpoint(checkpoint: Checkpoint, path: str | Path) -> None:
    parts = {name: getattr(checkpoint, name) for name in ("iteration", "trainer", *_ABOUT)}
    write_tensors({"format": FORMAT, "version": VERSION, "policy": checkpoint.policy.parts(), **parts}, path)


def _ours(path: Path, content: dict[str, Any]) -> Checkpoint:
    require_version(path, content.get("version"), VERSION)
    try:
        about: dict[str, Any] = {name: dict(content[name]) for name in _ABOUT if content.get(name) is not None}
        return Checkpoint(Policy(**content["policy"]), int(content["iteration"]), content["trainer"], **about)
    except (AttributeError, ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise ConfigError(f"The checkpoint '{path}' is damaged: {error}.") from None


def _of_rsl_rl(path: Path, content: Any) -> Checkpoint:
    stated = rsl_rl_files.stated_settings(path.expanduser())
    try:
        if isinstance(content, dict) and (state := rsl_rl_files.actor_state(content)):
            if broken := [name for name, values in state.items() if not values.isfinite().all()]:
                raise ValueError(f"its '{broken[0]}' is not finite, as after a training that has diverged")
            state = {name: values.float() for name, values in state.items()}
            unstated = tuple(name for name in ("activation", "clip", "groups") if name not in stated)
            policy = rsl_rl_files.policy_from_state(state, **stated)
            return Checkpoint(policy, int(content.get("iter") or 0), unstated=unstated)
    except (AttributeError, ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise ConfigError(f"Cannot use rsl_rl's checkpoint '{path}': {str(error).rstrip('.')}.") from None
    raise ConfigError(f"'{path}' is not a checkpoint of `workbench train` or of rsl_rl.")


def load_checkpoint(path: str | Path) -> Checkpoint:
    """One of ours or of rsl_rl's. A run's folder stands for its last."""
    path = Path(path)
    if (folder := path.expanduser()).is_dir():
        if not (found := checkpoints_in(folder) or checkpoints_in(folder, "model")):
            raise ConfigError(f"There is no checkpoint in '{path}'.")
        path = found[-1]
    content = read_tensors(path)
    is_ours = isinstance(content, dict) and content.get("format") == FORMAT
    return _ours(path, content) if is_ours else _of_rsl_rl(path, content)


def last_iteration_in(folder: Path) -> int | None:
    found = checkpoints_in(folder)
    return int(found[-1].stem.rpartition("_")[2]) if found else None


def checkpoints_in(folder: Path, stem: str = "checkpoint") -> list[Path]:
    """Oldest first."""
    names = (re.fullmatch(rf"{stem}_([0-9]+)\.pt", path.name) for path in folder.glob("*.pt"))
    found = {int(name[1]): folder / name[0] for name in names if name}
    return [found[iteration] for iteration in sorted(found)]
