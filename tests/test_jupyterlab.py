"""`workbench lab`, and the quickstart under Run All in the real JupyterLab; nbval runs no JavaScript."""

import os
import re

import pytest

pytest.importorskip("jupyterlab")
from browser import chromium, click, expect, named, server, show, type_into

OPTIONS = [
    *("--allow-root", "--IdentityProvider.token=test", "--expose-app-in-browser", "--LabApp.news_url="),
    *("--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate", "--LabApp.extension_manager=readonly"),
]
RUN = """async code => {
  const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
  const reply = await kernel.requestExecute({code: "", silent: true, user_expressions: {value: code}}).done;
  return reply.content.user_expressions.value.data["text/plain"];
}"""
LEFT = """[__import__("gc").collect() * 0, *(
    sum(thread.name == "workbench" for thread in __import__("threading").enumerate()),
    sum(type(item) is wb.ManagerBasedEnv and not item._runtime.closed for item in __import__("gc").get_objects()),
)][1:]"""


def test_the_quickstart_comes_alive_stays_in_step_and_leaks_nothing(tmp_path):
    folder = tmp_path / "notebooks"
    folder.mkdir()
    (folder / "03_tiers.ipynb").write_text("mine")
    homes = {
        f"JUPYTER{name}_DIR": str(tmp_path / name) for name in ("_CONFIG", "_RUNTIME", "LAB_SETTINGS", "LAB_WORKSPACES")
    }
    command = ("workbench", "lab", folder, "--no-browser", "--port", "0", "--", *OPTIONS)
    with server(*command, env=os.environ | homes) as (url, _), chromium(1500, 1100) as page:
        assert (len(list(folder.glob("*.ipynb"))), (folder / "03_tiers.ipynb").read_text()) == (8, "mine")
        page.goto(url.partition("/lab")[0] + "/?token=test")
        expect(page.get_by_text("| Idle")).to_be_visible()
        for _ in range(2):
            assert page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")  # false if a cell failed
        assert page.evaluate(RUN, LEFT) == "[1, 1]"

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
        expect(native.locator("input[type=number]").nth(2)).to_have_value("1.25")
        page.wait_for_timeout(1000)  # for the slider, which has no notch there, to report where it went
        assert page.evaluate(RUN, "env.reward_manager.get_term_cfg('alive').weight") == "1.25"
        page.evaluate(RUN, "bench.close()")
        expect(dashboard).to_contain_text("This workbench is closed")
