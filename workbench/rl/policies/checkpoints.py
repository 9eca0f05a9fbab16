"""Checkpoint files: tensors and plain values, so that opening one runs no code."""

import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from workbench.rl.policies.policy import Policy
from workbench.utils.errors import ConfigError
from workbench.utils.files import require_version, write_atomically

FORMAT, VERSION = "warp-workbench checkpoint", 1


@dataclass(frozen=True)
class Checkpoint:
    policy: Policy
    iteration: int
    # What resuming needs: both networks and the optimiser. None in a file that is only for acting.
    trainer: dict[str, Any] | None = None


def save_checkpoint(checkpoint: Checkpoint, path: str | Path) -> None:
    policy, data = checkpoint.policy, io.BytesIO()
    content = {
        "format": FORMAT,
        "version": VERSION,
        "iteration": checkpoint.iteration,
        "policy": {"mean": policy.mean, "scale": policy.scale, "layers": policy.layers},
        "trainer": checkpoint.trainer,
    }
    torch.save(content, data)
    write_atomically(path, data.getvalue())


def load_checkpoint(path: str | Path) -> Checkpoint:
    try:
        data = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise ConfigError(f"Cannot read '{path}': {error.strerror}.") from None
    try:
        content = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except Exception:  # torch raises a different kind for each way in which a file can be wrong
        raise ConfigError(f"'{path}' is damaged, is no checkpoint, or holds pickled code, which is not run.") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ConfigError(f"'{path}' is not a checkpoint of `workbench train`.")
    require_version(path, content.get("version"), VERSION)
    try:
        return Checkpoint(Policy(**content["policy"]), int(content["iteration"]), content["trainer"])
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ConfigError(f"The checkpoint '{path}' is damaged: {error}.") from None


def checkpoints_in(folder: Path) -> list[Path]:
    """Oldest first."""
    names = (re.fullmatch(r"checkpoint_([0-9]+)\.pt", path.name) for path in folder.glob("*.pt"))
    found = {int(name[1]): folder / name[0] for name in names if name}
    return [found[iteration] for iteration in sorted(found)]


def load_policy(path: str | Path) -> Policy:
    """The policy in a checkpoint of `workbench train`."""
    return load_checkpoint(path).policy
