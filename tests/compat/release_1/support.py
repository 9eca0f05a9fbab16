"""What the tests of release 1 share. It uses public names only."""

import gc
import json
import os
import runpy
import sys
from pathlib import Path
from unittest import mock

import pytest

import workbench as wb

FOLDER = Path(__file__).parent
DATA = FOLDER / "data"
TASKS = ("Cartpole", "Ant", "Velocity-Flat-Go1")

# A later release may warn where release 1 was silent, as about a NaN or an old file. That breaks no user's program.
ALLOW_WARNINGS = pytest.mark.filterwarnings("default::workbench.WorkbenchWarning")


def read_json(*parts):
    return json.loads(DATA.joinpath(*parts).read_text(encoding="utf-8"))


def read_lines(name):
    return DATA.joinpath(name).read_text(encoding="utf-8").splitlines()


def old_config(task):
    """The task with release 1's values laid over it, so that retuning the task does not affect a test."""
    return wb.load_config(task, DATA / task / "config.yaml")


def run_command(*words):
    """Run `python -m workbench` in this process, which saves importing torch again, and return its exit status."""
    with mock.patch.object(sys, "argv", ["workbench", *map(str, words)]), mock.patch.dict(os.environ):
        try:
            runpy.run_module("workbench", run_name="__main__")
        except SystemExit as stop:
            return stop.code or 0
        finally:
            gc.unfreeze()  # The command freezes the objects that exist, and other tests need theirs collected.
    return 0
