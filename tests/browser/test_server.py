"""`workbench serve` and `workbench replay` as processes: who may connect, and what the page says meanwhile."""

import http.client
import os
import re
import signal
from urllib.parse import urlparse

import psutil
import pytest

from support.paths import DATA

pytest.importorskip("panel")
import workbench as wb

from support.browser import PATIENCE_S, chromium, click, expect, named, number, server, show

SERVE = ("workbench", "serve", "--port", "0", "--no-browser")


def get(url, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", urlparse(url).port, timeout=PATIENCE_S)
    connection.request("GET", path, headers=headers)
    return connection.getresponse()


def test_only_a_page_on_loopback_that_has_the_token_is_served(device):
    with wb.Workbench("Cartpole", num_envs=2, device=device) as bench, wb.Workbench(bench.env) as other:
        url, forwarded = bench.serve(port=0), "localhost:9999"  # as through ssh -L 9999:...
        listening = {(c.laddr.ip, c.laddr.port) for c in psutil.net_connections() if c.status == "LISTEN"}
        assert {ip for ip, port in listening if port == urlparse(url).port} == {"127.0.0.1"}
        admitted = get(url, f"/?{urlparse(url).query}", Host=forwarded)
        assert (admitted.status, admitted.getheader("Location")) == (302, "/")
        cookie = admitted.getheader("Set-Cookie").partition(";")[0]
        assert get(url, "/", Host=forwarded, Cookie=cookie).status == 200
        upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"}
        for path, headers in (
            ("/", {}),
            ("/ws", upgrade),
            ("/static/js/bokeh.min.js", {}),
            (f"/?{urlparse(other.serve(port=0)).query}", {}),
            ("/?token=%C3%A9", {}),
            ("/", {"Cookie": f"{cookie}0"}),
            ("/", {"Cookie": cookie, "Host": "rebound.example"}),
            ("/ws", {"Cookie": cookie, "Origin": "http://127.0.0.1:8000", **upgrade}),
        ):
            assert get(url, path, **headers).status == 403, (path, headers)
    with pytest.raises(ConnectionRefusedError):
        get(url, "/")


def test_the_run_outlives_its_tabs_trains_and_saves_on_ctrl_c(tmp_path):
    with server(*SERVE, "Cartpole", "--train", "--num-envs", "16", "--output-dir", tmp_path) as (url, process):
        with chromium() as page:
            tabs = [page, page.context.new_page(), page.context.new_page()]
            for tab in tabs:
                tab.goto(url)
                expect(named(tab, "step")).to_be_visible(timeout=1000 * PATIENCE_S)
                show(tab, "Training")
            expect(named(page, "Reward terms")).to_be_visible()
            click(page, "Pause")
            tabs[1].reload()
            tabs.pop().close()
            for tab in tabs:
                expect(named(tab, "pace")).to_have_text("paused")
            expect(named(tabs[1], "iteration")).to_have_text(re.compile(r"Iteration [1-9]\d* of 200"))
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 130
    assert list(tmp_path.glob("Cartpole/*/checkpoint_*.pt"))


def test_an_open_page_says_why_the_command_ended(tmp_path):
    waits = (
        "import os, time\ndef cfg():\n    while not os.path.exists('go'):\n        time.sleep(0.1)\n    return 1 / 0"
    )
    (tmp_path / "task.py").write_text(waits)
    with server(*SERVE, "task.py:cfg", cwd=tmp_path) as (url, process), chromium() as page:
        page.goto(url)
        expect(page.get_by_role("status")).to_contain_text("Loading torch")
        (tmp_path / "go").touch()
        expect(page.get_by_role("alert")).to_contain_text("line 5: ZeroDivisionError")
        page.close()
        assert process.wait(60) == 2


def test_a_recording_opens_in_the_dashboard():
    path = DATA / "recording-v1.h5"
    with server("workbench", "replay", path, "--port", "0", "--no-browser") as (url, _), chromium() as page:
        page.goto(url)
        expect(named(page, "moment")).to_have_text("Recorded step 12")  # it plays to its end
        expect(named(page, "latest").locator("[data-term='alive'] b")).to_have_text("2")
        page.get_by_label("Scrubber").fill("3")
        expect(named(page, "latest").locator("[data-term='alive'] b")).to_have_text("1")
        expect(named(page, "picture")).to_have_attribute("data-envs", "0 1")
        show(page, "Buffers")
        with wb.open_recording(path) as recording:
            stored = recording.at(3, "robot/joint_pos")[0, 0]
        assert number(named(page, "elements").locator("td").nth(1)) == pytest.approx(stored, rel=6e-3)


def test_the_first_compile_shows_progress_and_can_be_interrupted(tmp_path):
    with server(*SERVE, env={**os.environ, "WARP_CACHE_PATH": str(tmp_path)}) as (url, process):
        with chromium() as page:
            page.goto(url)
            expect(page.get_by_role("status")).to_contain_text("they are cached, so later starts take seconds")
            expect(page.get_by_role("status")).not_to_have_text(page.get_by_role("status").text_content())
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
