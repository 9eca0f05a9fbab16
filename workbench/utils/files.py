"""What all file formats share: versions, and writing so that a failure never damages what was there."""

import errno
import os
import re
import shutil
import tempfile
import time
import uuid
from pathlib import Path

from workbench.utils.errors import ConfigError, WorkbenchError


def cause_of(error: Exception) -> str:
    """The system's words for a failure that a library has wrapped in words of its own."""
    quoted = re.search(r"errno = (\d+)", str(error))
    code = getattr(error, "errno", None) or (quoted and int(quoted[1]))
    return os.strerror(code) if code else str(error)


def require_version(path: str | Path, found: object, ours: int) -> None:
    if type(found) is not int or found < 1:
        raise ConfigError(f"The format version of '{path}' must be a whole number from 1, got {found!r}.")
    if found > ours:
        raise ConfigError(
            f"'{path}' has format version {found}, but this release reads version {ours}. Upgrade Warp Workbench."
        )


def require_new(path: str | Path, what: str) -> Path:
    if os.path.lexists(target := Path(path).expanduser()):
        raise ConfigError(f"'{target}' exists, and {what} never writes over a file. Choose another name.")
    return target


def require_writable(path: Path) -> Path:
    """Find out now, before a long wait, whether a file can be made there. Its folder is made if need be."""
    try:
        make_folder_for(path)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise WorkbenchError(f"Cannot write '{path}': {cause_of(error)}.") from None
    return path


def unused_name(folder: Path, suffix: str = "") -> Path:
    """A path in `folder` that is named after the present time."""
    stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
    paths = (folder / f"{stamp}{f'_{n}' if n else ''}{suffix}" for n in range(2**20))
    return next(path for path in paths if not os.path.lexists(path))


def make_folder_for(path: Path) -> None:
    """Raises an OSError in plain words where the system's would mislead."""
    if path.is_dir():
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    if blocking := next((parent for parent in path.parents if parent.is_file()), None):
        raise OSError(f"'{blocking}' is a file, not a folder")
    path.parent.mkdir(parents=True, exist_ok=True)


def require_room(path: Path, size: int, more: int) -> None:
    """Raise the OSError that growing a file of `size` bytes at `path` by `more` would."""
    with tempfile.TemporaryFile(dir=path.parent, buffering=0) as trial:
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(trial.fileno(), size, more)
        elif shutil.disk_usage(path.parent).free < more:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def write_atomically(path: str | Path, data: bytes) -> None:
    target = Path(path).expanduser()
    partial = target.parent / f".{target.name}.{uuid.uuid4().hex[:8]}.partial"
    try:
        make_folder_for(target)
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise WorkbenchError(f"Cannot write '{target}': {cause_of(error)}.") from None
