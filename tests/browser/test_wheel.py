"""A wheel built from the sources works by itself, outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.paths import ROOT

pytest.importorskip("panel")
from support.browser import PATIENCE_S, chromium, expect, named, server

SOURCES = ("workbench", "widgets", "notebooks", "pyproject.toml", "hatch_build.py", "README.md", "LICENSE")


def test_the_wheel_serves_the_3d_view_and_a_shipped_policy_and_has_the_notebooks(tmp_path):
    source, site, built = (
        tmp_path / "source",
        tmp_path / "site",
        shutil.ignore_patterns("node_modules", "static", "__pycache__"),
    )
    source.mkdir()
    for path in (ROOT / name for name in SOURCES):
        shutil.copytree(path, source / path.name, ignore=built) if path.is_dir() else shutil.copy(path, source)
    for arguments in (
        ["wheel", source, "--wheel-dir", tmp_path],
        ["install", "--no-index", "--find-links", tmp_path, "--target", site, "warp-workbench"],
    ):
        subprocess.run([sys.executable, "-m", "pip", *arguments, "--no-deps", "--quiet"], check=True)
    shutil.rmtree(source)
    files = {str(path.relative_to(site)) for path in site.rglob("*")}
    assert {"workbench/py.typed", "workbench_widgets/py.typed", "workbench/notebooks/02_your_own_robot.ipynb"} <= files
    assert any(name.endswith("licenses/LICENSE") for name in files)
    assert not any(name.startswith("widgets") for name in files)

    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))  # which may have the dependencies
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": path}}
    where = "import workbench_widgets as w, workbench.cli.lab as lab; print(w.__file__, *lab._notebooks(), sep=chr(10))"
    found = subprocess.run([sys.executable, "-c", where], capture_output=True, text=True, check=True, **outside).stdout
    assert [Path(line).is_relative_to(site) for line in found.splitlines()] == [True] * 12
    with (
        server("workbench", "serve", "--num-envs", "4", "--port", "0", "--no-browser", **outside) as (url, _),
        chromium() as page,
    ):
        page.goto(url)
        expect(page.get_by_label("Policy")).to_have_value("shipped policy", timeout=1000 * PATIENCE_S)
        expect(named(page, "picture").locator("canvas")).to_be_visible()
        expect(named(page, "picture")).to_have_attribute("data-root", re.compile(r"^\d\d"))  # it has run ten metres
