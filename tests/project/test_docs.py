"""The docs' Python runs, and their links lead somewhere."""

import re
import shlex
import subprocess
import sys
import types
from pathlib import Path

import pytest

from workbench.cli.main import main
from workbench.tasks.legged.robots import LEGGED

from support.paths import ROOT

FILES = (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
PAGES = {page.name: re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.S) for page in FILES}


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


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", FILES, ids=lambda page: page.name)
def test_each_link_of_a_page_names_a_file_and_a_heading_that_exist(page):
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"\s]+)', page.read_text(encoding="utf-8")):
        file, _, heading = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists() and (not heading or heading in anchors(target)), link


def test_the_tutorial_works_as_written(tmp_path, monkeypatch, capsys, device):
    """With the least of training. The browser's tests cover `serve`."""
    text = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    task, for_hardware = re.findall(r"```py\n(.*?)```", text, re.S)
    monkeypatch.chdir(tmp_path)
    Path("mujoco_menagerie").symlink_to(Path(LEGGED["Go2"].robot.source()).parents[1])
    Path("walk.py").write_text(task.replace("    return task", for_hardware + "    return task"), encoding="utf-8")
    brief = [f"--device={device}", "--num-envs=4", "--iterations=1"]
    shorter = {"train": brief, "sweep": [*brief, "--episodes=0"], "eval": ["--episodes=2"]}
    lines = [shlex.split(line) for line in re.findall(r"^workbench (?!serve)(.*)", text, re.M)]
    assert [main([*line, *shorter.get(line[0], ())]) for line in lines] == [0] * 5
    assert re.search(r"power +compiled", capsys.readouterr().out)
    (line,) = re.findall(r"^python (.*)", text, re.M)
    assert "m/s" in subprocess.check_output([sys.executable, *line.split(), "--seconds=1"], text=True)
