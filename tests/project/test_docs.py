"""The docs' Python runs."""

import re
import sys
import types
from pathlib import Path

import pytest

from support.paths import ROOT

PAGES = {
    page.name: re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.S)
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}


@pytest.mark.parametrize("page", [name for name, blocks in PAGES.items() if blocks])
def test_the_code_of_a_page_runs_and_its_assertions_hold(page, tmp_path, monkeypatch):
    source, module = "\n".join(PAGES[page]), types.ModuleType("page_" + re.sub(r"\W", "_", page))
    assert "assert " in source
    # Warp reads a kernel's source from its file.
    module.__file__ = str(tmp_path / "page.py")
    Path(module.__file__).write_text(source, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(compile(source, module.__file__, "exec"), vars(module))
