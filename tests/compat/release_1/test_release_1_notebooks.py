"""The Python of release 1's notebooks runs, and its assertions hold."""

import pytest

from .running import programs, run_program
from .support import ALLOW_WARNINGS

pytestmark = ALLOW_WARNINGS


@pytest.mark.parametrize("name", programs("notebook"))
def test_a_program_of_the_notebooks(name, tmp_path, monkeypatch):
    run_program(name, tmp_path, monkeypatch)
