"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from workbench.utils.errors import WorkbenchError


class MissingExtraError(WorkbenchError, ModuleNotFoundError):
    pass


@contextmanager
def needs_extra(extra: str, *packages: str) -> Iterator[None]:
    """Around the imports of optional `packages`."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (package := (error.name or "").partition(".")[0]) not in packages:
            raise
        message = f"This needs {package}, from the '{extra}' extra. In the project's folder: pip install '.[{extra}]'"
        raise MissingExtraError(message) from error
