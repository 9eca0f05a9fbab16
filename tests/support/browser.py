"""Real servers and a real Chromium for the browser tests."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlparse

from playwright.sync_api import expect, sync_playwright

# Generous, since a cold kernel cache on two busy cores takes minutes; nothing here is timed.
PATIENCE_S = 400
expect.set_options(timeout=60_000)


def named(within, name):
    return within.locator(f"[data-name='{name}']")


def number(locator):
    found = re.match(r"-?[\d.]+(e[-+]?\d+)?", locator.text_content().replace(",", ""))
    return float(found[0]) if found else None


def click(within, label):
    within.get_by_role("button", name=label, exact=True).click()


def show(within, view):
    within.get_by_role("tab", name=view).click()


def field(within, label):
    return within.get_by_label(label, exact=True)


def type_into(within, label, text):
    field(within, label).fill(text)
    field(within, label).press("Enter")


def drag(slider, parts, after_each_move=lambda: None):
    """Press at the first of `parts` of its width, move through the others, and release."""
    slider.scroll_into_view_if_needed()
    box, mouse = slider.bounding_box(), slider.page.mouse
    for index, part in enumerate(parts):
        mouse.move(box["x"] + part * box["width"], box["y"] + box["height"] / 2)
        after_each_move() if index else mouse.down()
    mouse.up()


@contextlib.contextmanager
def server(*arguments, **options):
    """Run `python -m ...`, and give the loopback URL that it prints and its process."""
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder) / "log").open("w") as output:
        process = subprocess.Popen([sys.executable, "-m", *arguments], stdout=output, stderr=output, **options)
        try:
            deadline = time.monotonic() + PATIENCE_S
            while not (url := re.search(r"http://127\.0\.0\.1:[1-9]\d*/\S*(?=\s)", log.read_text())):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield url[0], process
            assert "Traceback" not in log.read_text(), log.read_text()
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()


def panel_app(path):
    """`server` for `panel serve`, which has to be told its port beforehand."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    return server(
        "panel", "serve", path, "--address=127.0.0.1", f"--port={port}", f"--allow-websocket-origin=127.0.0.1:{port}"
    )


@contextlib.contextmanager
def chromium(width=1280, height=720):
    """A page. Leaving the block checks that no script failed and that no request left the machine."""
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        context, problems = browser.new_context(viewport={"width": width, "height": height}), []
        context.on("weberror", lambda error: problems.append(str(error.error)))
        context.on("console", lambda message: message.type == "error" and problems.append(message.text))
        outside = lambda url: url.startswith("http") and urlparse(url).hostname != "127.0.0.1"  # noqa: E731
        context.route(outside, lambda route: (problems.append(route.request.url), route.abort()))
        context.set_default_timeout(120_000)
        yield context.new_page()
        browser.close()
    assert problems == [], problems
