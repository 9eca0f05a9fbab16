"""The Python of release 1's manual runs, and its assertions hold."""

import pytest

from .running import programs, run_program
from .support import ALLOW_WARNINGS

pytestmark = ALLOW_WARNINGS


@pytest.mark.parametrize("name", programs("manual"))
def test_a_program_of_the_manual(name, tmp_path, monkeypatch):
    run_program(name, tmp_path, monkeypatch)
