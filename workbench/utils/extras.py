"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from workbench.utils.errors import WorkbenchError


class MissingExtraError(WorkbenchError, ModuleNotFoundError):
    """An optional package is not installed."""


@contextmanager
def needs_extra(extra: str, *packages: str) -> Iterator[None]:
    """Put this around the imports of optional `packages`, so that a missing one names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (package := (error.name or "").partition(".")[0]) not in packages:
            raise
        message = f"This needs {package}, from the '{extra}' extra. In the project's folder: pip install '.[{extra}]'"
        raise MissingExtraError(message) from error
