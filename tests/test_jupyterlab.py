"""The quickstart under Run All in a real JupyterLab; nbval runs no JavaScript."""

import os
import shutil
from pathlib import Path

import pytest

pytest.importorskip("jupyterlab")
from browser import PATIENCE_S, chromium, expect, server


def test_the_dashboard_comes_alive_in_the_quickstart(tmp_path):
    shutil.copy(Path(__file__).parent.parent / "notebooks" / "01_quickstart.ipynb", tmp_path)
    folders = {
        f"JUPYTER{name}_DIR": str(tmp_path / name) for name in ("_CONFIG", "_RUNTIME", "LAB_SETTINGS", "LAB_WORKSPACES")
    }
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--IdentityProvider.token=test",
        "--expose-app-in-browser",
    ]
    options += [
        "--LabApp.news_url=",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    with (
        server("jupyterlab", *options, cwd=tmp_path, env=os.environ | folders) as (url, _),
        chromium(1500, 1100) as page,
    ):
        page.goto(url.partition("?")[0] + "/tree/01_quickstart.ipynb?token=test")
        expect(page.get_by_text("| Idle")).to_be_visible()
        page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
        step = page.locator("[data-name='step']")
        expect(step).to_have_text("72", timeout=1000 * PATIENCE_S)
        output = page.locator(".jp-OutputArea-output").filter(has=step)
        page.wait_for_function("element => element.scrollWidth <= element.clientWidth", arg=output.element_handle())
        page.get_by_role("button", name="Step", exact=True).click()
        expect(step).to_have_text("73")
        page.locator(".mode-reward").get_by_role("button", name="stable").click()
        expect(page.locator("[data-name='effective-reward']")).to_have_text("stable")
