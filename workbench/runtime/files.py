"""Writing files so that a failure never damages what was there."""

import os
import uuid
from pathlib import Path

from workbench.runtime.errors import WorkbenchError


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
