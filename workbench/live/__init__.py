"""Runs an env on a worker thread, takes commands and publishes frames. No UI."""
