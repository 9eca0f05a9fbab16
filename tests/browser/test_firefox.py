"""A smoke test of the served dashboard in stock Firefox.

It speaks WebDriver BiDi itself, since Playwright sends commands that Firefox's long-term release does not know.
"""

import asyncio
import contextlib
import itertools
import json
import os
import re
import shutil
import subprocess

import pytest

pytest.importorskip("panel")
from tornado.httpclient import HTTPRequest
from tornado.websocket import websocket_connect

import workbench as wb

from support.live import eventually

FIREFOX = os.environ.get("FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
# Firefox turns more off by itself under remote control. The first is the backstop: the dashboard needs no host's name.
OFFLINE = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
}
# Panel puts the dashboard into a shadow root, which a plain query does not enter.
FIND = """(selector, text) => {
  const within = root => [
    ...root.querySelectorAll(selector),
    ...[...root.querySelectorAll('*')].flatMap(element => element.shadowRoot ? within(element.shadowRoot) : []),
  ];
  const called = element => [element.ariaLabel, element.textContent.trim()].includes(text);
  return within(document).filter(element => element.checkVisibility() && (!text || called(element)));
}"""
# A chart's axes, grid and labels are grey, so the pixels that have a colour belong to its lines.
COLOURED = """canvas => {
  const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width || 1, canvas.height || 1);
  let count = 0;
  for (let at = 0; at < data.length; at += 4) {
    const colour = data.subarray(at, at + 3);
    count += data[at + 3] > 128 && Math.max(...colour) - Math.min(...colour) > 80;
  }
  return count;
}"""


class Page:
    """Firefox's one tab. `errors` has every uncaught exception and every error in the console."""

    def __init__(self, runner, socket):
        self.runner, self.socket, self.numbers, self.errors = runner, socket, itertools.count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.getTree")["contexts"][0]["context"]
        self.send("browsingContext.setViewport", context=self.context, viewport={"width": 1280, "height": 720})

    def send(self, method, **params):
        async def exchange():
            number = next(self.numbers)
            await self.socket.write_message(json.dumps({"id": number, "method": method, "params": params}))
            while (message := json.loads(await self.socket.read_message())).get("id") != number:
                if message.get("method") == "log.entryAdded" and message["params"]["level"] == "error":
                    self.errors.append(message["params"]["text"])
            assert message["type"] == "success", message
            return message["result"]

        return self.runner.run(asyncio.wait_for(exchange(), 120))

    def evaluate(self, expression):
        answer = self.send(
            "script.evaluate", expression=expression, target={"context": self.context}, awaitPromise=True
        )
        assert answer["type"] == "success", answer
        return answer["result"]

    def find(self, selector, text=""):
        """The visible elements that match, and that have `text` as their label or content, if it is given."""
        return self.evaluate(f"({FIND})(...{json.dumps([selector, text])})")["value"]

    def read(self, selector, function="element => element.textContent"):
        """What a JavaScript function gives for each visible element that matches."""
        found = self.evaluate(f"({FIND})({json.dumps(selector)}).map({function})")
        return [item["value"] for item in found["value"]]

    def wait_for(self, selector, text=""):
        eventually(lambda: self.find(selector, text))
        return self.find(selector, text)[0]

    def click(self, selector, text=""):
        origin = {"type": "element", "element": {"sharedId": self.wait_for(selector, text)["sharedId"]}}
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        actions = [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}, *press]
        mouse = {"type": "pointer", "id": "mouse", "actions": actions}
        self.send("input.performActions", context=self.context, actions=[mouse])


@contextlib.contextmanager
def firefox(folder):
    """A page in a Firefox whose profile and home are `folder`."""
    folder.mkdir()
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in OFFLINE.items()]
    (folder / "user.js").write_text("".join(lines))
    command = [FIREFOX, "--headless", "--no-remote", "--remote-debugging-port=0", "--profile", folder, "about:blank"]
    with (log := folder / "log").open("w") as output, asyncio.Runner() as runner:
        process = subprocess.Popen(command, stdout=output, stderr=output, env=os.environ | {"HOME": str(folder)})

        def address():
            assert process.poll() is None, log.read_text()
            return re.search(r"listening on (ws://127\.0\.0\.1:\d+)\s", log.read_text())

        async def connect():
            return await websocket_connect(HTTPRequest(f"{address()[1]}/session", request_timeout=120))

        try:
            eventually(address)
            with contextlib.closing(runner.run(connect())) as socket:
                yield Page(runner, socket)
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()


@pytest.mark.skipif(not FIREFOX, reason="Neither firefox-esr nor firefox is on the path, and FIREFOX is not set.")
def test_the_dashboard_connects_plays_draws_a_chart_and_pauses(device, tmp_path):
    with (
        wb.Workbench("Cartpole", num_envs=8, device=device, output_dir=tmp_path) as bench,
        firefox(tmp_path / "firefox") as page,
    ):
        bench.step(40)
        page.send("browsingContext.navigate", context=page.context, url=bench.serve(port=0), wait="complete")
        page.wait_for("[data-name=step]", "40")

        page.click("button", "Play")
        eventually(lambda: int(page.read("[data-name=step]")[0].replace(",", "")) > 40)
        page.click("[role=tab]", "Rewards")
        page.wait_for("[role=tab][aria-selected=true]", "Rewards")
        eventually(lambda: sum(page.read("[data-name=reward-chart] canvas", COLOURED)) > 100)

        page.click("button", "Pause")
        page.wait_for("[data-name=pace]", "paused")
        paused_at = bench.env.common_step_counter
        page.wait_for("[data-name=step]", f"{paused_at:,}")
        page.click("button", "Step")
        page.wait_for("[data-name=step]", f"{paused_at + 1:,}")
        assert bench.env.common_step_counter == paused_at + 1
        assert page.read("[role=alert]") == []

        # An error of our own comes last, which shows that errors are heard and that all earlier ones have arrived.
        page.evaluate("setTimeout(() => { throw new Error('The end.'); })")
        eventually(lambda: page.find("body") and "Error: The end." in page.errors)
        # A machine without a GPU may give Firefox no WebGL, which the dashboard does without.
        assert [error for error in page.errors if "WebGL context" not in error] == ["Error: The end."]
