"""Writing files so that a failure never damages what was there."""

import errno
import os
import re
import shutil
import tempfile
import uuid
from pathlib import Path

from workbench.runtime.errors import WorkbenchError


def cause_of(error: Exception) -> str:
    """The system's words for a failure that a library has wrapped in words of its own."""
    quoted = re.search(r"errno = (\d+)", str(error))
    code = getattr(error, "errno", None) or (quoted and int(quoted[1]))
    return os.strerror(code) if code else str(error)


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
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise WorkbenchError(f"Cannot write '{target}': {error.strerror}.") from None
