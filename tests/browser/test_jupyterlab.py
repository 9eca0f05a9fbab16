"""`workbench lab`, and the quickstart under Run All in the real JupyterLab, where its JavaScript runs."""

import re

import pytest

pytest.importorskip("jupyterlab")
from support.browser import click, expect, named, show, type_into
from support.lab import evaluate, jupyterlab

LEFT = """[__import__("gc").collect() * 0, *(
    sum(thread.name == "workbench" for thread in __import__("threading").enumerate()),
    sum(type(item) is wb.ManagerBasedEnv and not item.internals.closed for item in __import__("gc").get_objects()),
)][1:]"""


def test_the_quickstart_comes_alive_stays_in_step_and_leaks_nothing(tmp_path):
    folder = tmp_path / "notebooks"
    folder.mkdir()
    (folder / "10_tiers.ipynb").write_text("mine")
    with jupyterlab(folder) as page:
        assert (len(list(folder.glob("*.ipynb"))), (folder / "10_tiers.ipynb").read_text()) == (11, "mine")
        for _ in range(2):
            assert page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")  # false if a cell failed
        assert evaluate(page, LEFT) == "[1, 1]"

        dashboard, native = (
            page.locator("[data-view='dashboard']"),
            page.locator(".jp-OutputArea", has=named(page, "native-step")),
        )
        native.get_by_role("button", name="Step").click()
        expect(named(page, "native-step")).to_have_text("71")
        native.get_by_role("button", name="stable").nth(2).click()
        expect(named(native, "picture")).to_have_attribute("data-envs", re.compile("^0 "))
        dashboard.scroll_into_view_if_needed()
        expect(named(dashboard, "step")).to_have_text("71")
        show(dashboard, "Modes")
        expect(named(dashboard, "effective-reward")).to_have_text("stable")
        show(dashboard, "Rewards")
        type_into(dashboard, "The weight of alive", "1.25")
        click(dashboard, "Step")
        expect(named(dashboard, "step")).to_have_text("72")
        expect(native.get_by_label("The weight of alive", exact=True)).to_have_value("1.25")
        assert evaluate(page, "env.reward_manager.get_term_cfg('alive').weight") == "1.25"
        evaluate(page, "bench.close()")
        expect(dashboard).to_contain_text("This workbench is closed")
