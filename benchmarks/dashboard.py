"""The served dashboard in headless Chromium: dashboard.py [MINUTES]

Prints the time to moving plots, and each view's refresh rate and answer to a click. With MINUTES it instead
goes on in three tabs with edits, reloads and task switches, and prints the server's memory as it goes.
"""

import itertools
import re
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import psutil

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.browser import PATIENCE_S, chromium, click, expect, named, server, show, type_into

VIEWS = ("Scene", "Modes", "Buffers", "Rewards", "Terminations", "Replay", "Graph", "Training")
# Counts the changes of the step number in five seconds. It arrives in the same message as the view's own numbers.
RATE = """step => new Promise(resolve => {
  let changes = 0;
  new MutationObserver(() => changes++).observe(step, {characterData: true, childList: true, subtree: true});
  setTimeout(() => resolve(changes / 5), 5000);
})"""
# From a click on Play or Pause until the frame in which the button has changed, which waits for Python.
CLICK = """button => new Promise(resolve => {
  const start = performance.now();
  const watcher = new MutationObserver(() => {
    watcher.disconnect();
    requestAnimationFrame(() => resolve(performance.now() - start));
  });
  watcher.observe(button, {characterData: true, childList: true, subtree: true});
  button.click();
})"""


def time_views(page: Any) -> None:
    for view in VIEWS:
        show(page, view)
        time.sleep(3.0)
        rate, pace, delays = named(page, "step").evaluate(RATE), named(page, "pace").text_content(), []
        for _ in range(10):
            delays.append(page.locator(".top .play").evaluate(CLICK))
            time.sleep(0.4)
        print(
            f"{view}: {rate:.1f} Hz at {pace}; click {statistics.median(delays):.0f} ms, worst {max(delays):.0f}",
            flush=True,
        )


def soak(page: Any, url: str, process: psutil.Process, minutes: float) -> None:
    tabs, start = [page, page.context.new_page(), page.context.new_page()], time.monotonic()
    for tab in tabs[1:]:
        tab.goto(url)
    for task in itertools.cycle(("Cartpole", "Humanoid", "Ant")):
        tabs[1].get_by_label("Task").select_option(task)
        expect(page).to_have_title(re.compile(f"^{task} "), timeout=1000 * PATIENCE_S)
        for number, view in enumerate(VIEWS):
            show(tabs[1], view)
            show(page, "Rewards")
            type_into(page, "The weight of alive", str(number))
            show(page, "Modes")
            page.get_by_role("group", name="reward").get_by_role("button").nth((number + 1) % 3).click()
            time.sleep(1.0)
        tabs[2].reload()
        click(page, "Check parity")
        expect(named(tabs[2], "pace")).to_contain_text("steps/s")
        expect(page.get_by_role("alert")).to_have_count(0)
        if task == "Ant":
            elapsed = (time.monotonic() - start) / 60.0
            print(
                f"{elapsed:.1f} min: {process.memory_info().rss / 2**20:.0f} MiB, {process.num_threads()} threads",
                flush=True,
            )
            if elapsed >= minutes:
                return


with chromium() as first_tab:
    began = time.monotonic()
    with server("workbench", "serve", "Ant", "--device", "cpu", "--port", "0", "--no-browser") as (address, child):
        first_tab.goto(address)
        expect(named(first_tab, "reward-chart")).to_have_attribute(
            "data-points", re.compile(r"\d\d"), timeout=1000 * PATIENCE_S
        )
        print(f"Moving plots after {time.monotonic() - began:.1f} s", flush=True)
        if sys.argv[1:]:
            soak(first_tab, address, psutil.Process(child.pid), float(sys.argv[1]))
        else:
            time_views(first_tab)
        first_tab.context.close()
