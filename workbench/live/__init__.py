"""Runs an env on a worker thread, takes commands and publishes frames. No UI."""

from workbench.live import status, views  # noqa: F401 - importing them offers their topics
