"""What MuJoCo says: its errors become ours, and its log stays out of the user's folder and terminal."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import mujoco

from workbench.utils.errors import ConfigError, WorkbenchError


@contextmanager
def no_log() -> Iterator[None]:
    settings = mujoco.MjLogConfig.get()
    before = settings.logto_console, settings.logto_file
    settings.logto_console = settings.logto_file = False
    settings.set()
    try:
        yield
    finally:
        settings.logto_console, settings.logto_file = before
        settings.set()


@contextmanager
def refusals(what: str) -> Iterator[None]:
    """Turn an error of MuJoCo's parser or compiler into a ConfigError that starts with `what`."""
    try:
        with no_log(), warnings.catch_warnings():
            # The scene settles the options itself. What is left are a file's settings for MuJoCo's viewer and sizes.
            warnings.filterwarnings("ignore", "Attach conflict")
            yield
    except WorkbenchError:
        raise
    except (ValueError, mujoco.FatalError) as error:
        raise ConfigError(f"{what}: {' '.join(str(error).removeprefix('Error: ').split())}") from None
