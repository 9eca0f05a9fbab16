"""The real JupyterLab in Chromium."""

import contextlib
import os

from support.browser import chromium, expect, server

OPTIONS = [
    *("--allow-root", "--IdentityProvider.token=test", "--expose-app-in-browser", "--LabApp.news_url="),
    *("--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate", "--LabApp.extension_manager=readonly"),
]
_EVALUATE = """async code => {
  const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
  const reply = await kernel.requestExecute({code: "", silent: true, user_expressions: {value: code}}).done;
  const result = reply.content.user_expressions.value;
  return result.data?.["text/plain"] ?? `${result.ename}: ${result.evalue}`;
}"""


@contextlib.contextmanager
def jupyterlab(folder, path="/"):
    """A page with `workbench lab` open on `folder`, once the kernel of its notebook is idle."""
    homes = {
        f"JUPYTER{name}_DIR": str(folder.parent / name)
        for name in ("_CONFIG", "_RUNTIME", "LAB_SETTINGS", "LAB_WORKSPACES")
    }
    command = ("workbench", "lab", folder, "--no-browser", "--port", "0", "--", *OPTIONS)
    with server(*command, env=os.environ | homes) as (url, _), chromium(1500, 1400) as page:
        page.goto(f"{url.partition('/lab')[0]}{path}?token=test")
        expect(page.get_by_text("| Idle")).to_be_visible()
        yield page


def evaluate(page, code):
    """The repr of an expression in the notebook's kernel."""
    return page.evaluate(_EVALUATE, code)


def run_cell(page, index, source):
    """Type `source` over a cell, run it with the keyboard, and return its output once it has finished."""
    cell = page.locator(".jp-Notebook .jp-Cell").nth(index)
    cell.locator(".cm-content").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(source)
    prompt = cell.locator(".jp-InputPrompt")
    count = evaluate(page, "get_ipython().execution_count")
    page.keyboard.press("ControlOrMeta+Enter")
    expect(prompt).to_have_text(f"[{count}]:", timeout=400_000)
    return cell.locator(".jp-OutputArea")
