"""The served dashboard, in Chromium."""

import http.client
import os
import re
import signal
from urllib.parse import urlparse

import psutil
import pytest

pytest.importorskip("panel")
from browser import PATIENCE_S, chromium, expect, server


def named(page, name):
    return page.locator(f"[data-name='{name}']")


def click(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def show(page, tab):
    page.locator(".bk-tab", has_text=tab).click()


def row(page, table, name):
    return named(page, table).locator("tr", has=page.locator(f"[title='{name}']"))


def changes(locator):
    expect(locator).not_to_have_text(locator.text_content())


def pause(page):
    click(page, "Pause")
    expect(page.get_by_text("· paused ·")).to_be_visible()
    return int(named(page, "step").text_content().replace(",", ""))


@pytest.fixture(scope="module")
def served():
    with server(
        "workbench", "serve", "--port", "0", "--no-browser", "--num-envs", "16", "--policy", "random"
    ) as running:
        yield running


@pytest.fixture
def page(served):
    with chromium() as page:
        page.goto(served[0])
        expect(named(page, "effective-scene")).to_be_visible(timeout=1000 * PATIENCE_S)
        yield page
        show(page, "Overview")
        if page.get_by_role("button", name="Play").is_enabled():
            click(page, "Play")
            expect(page.get_by_text("steps/s")).to_be_visible()


def test_it_plays_pauses_steps_and_plots(page):
    lines = "[...Bokeh.documents[0].all_models].map(m => m.data).find(d => d?.color?.length).ys[0].length"
    changes(named(page, "step"))
    changes(row(page, "rewards", "progress"))
    count = pause(page)
    progress = row(page, "rewards", "progress").text_content()
    click(page, "Step")
    expect(named(page, "step")).to_have_text(f"{count + 1:,}")
    expect(row(page, "rewards", "progress")).not_to_have_text(progress)
    assert page.evaluate(lines) == min(count + 1, 600)
    click(page, "Play")
    changes(named(page, "step"))


def test_terminations_are_counted_until_a_reset(page):
    click(page, "Flat out")
    expect(row(page, "terminations", "time_out")).to_have_text(re.compile(r"time_out[1-9]"), timeout=1000 * PATIENCE_S)
    click(page, "Real time")
    pause(page)
    counts = [
        int(row(page, "terminations", name).locator("td").nth(1).text_content())
        for name in ("time_out", "torso_height")
    ]
    assert max(counts) <= int(named(page, "episodes").text_content()) <= sum(counts)
    click(page, "Reset")
    expect(named(page, "episodes")).to_have_text("0")
    expect(named(page, "episode-length")).to_have_text("no data")


def test_each_mode_switch_takes_effect_shows_its_cost_and_reaches_other_tabs(page, served):
    expect(named(page, "graphs")).to_contain_text("A step is 1 graph launch.")
    for owner in ("action", "observation", "reward", "termination", "event", "scene"):
        cost = named(page, f"cost-{owner}")
        expect(cost).to_contain_text("ms per step")
        captured_cost = cost.text_content()
        for mode in ("eager",) if owner == "scene" else ("stable", "eager"):
            page.locator(f".mode-{owner}").get_by_role("button", name=mode).click()
            expect(named(page, f"effective-{owner}")).to_have_text(mode)
        expect(cost).to_contain_text("ms per step")
        expect(cost).not_to_have_text(captured_cost)
    expect(named(page, "graphs")).to_contain_text("A step is 0 graph launches.")
    other = page.context.new_page()
    other.goto(served[0])
    for owner in ("scene", "action", "observation", "reward", "termination", "event"):
        other.locator(f".mode-{owner}").get_by_role("button", name="captured").click()
    expect(named(other, "graphs")).to_contain_text("A step is 1 graph launch.")
    other.close()
    expect(page.locator(".mode-event .bk-active")).to_have_text("captured")


def test_buffers_are_live_and_show_the_state_of_each_cache(page):
    gravity = row(page, "tier2", "robot/projected_gravity_b")
    for mode, state in (("stable", "fresh"), ("captured", "stale")):
        show(page, "Overview")
        page.locator(".mode-observation").get_by_role("button", name=mode).click()
        show(page, "Buffers")
        expect(gravity).to_contain_text(state)
    changes(gravity)
    changes(row(page, "tier1", "robot/joint_pos"))
    expect(row(page, "tier2", "robot/body_link_vel_w")).to_contain_text("never read")
    expect(named(page, "detail")).to_contain_text("Cache (stale)")
    pause(page)
    page.locator(".buffer-choice select").select_option("robot/joint_pos")
    ankle = named(page, "detail").locator("tr", has_text="ankle_4")
    in_first_env = ankle.text_content()
    page.locator(".env-index input").fill("3")
    page.locator(".env-index input").press("Enter")
    expect(named(page, "detail")).to_contain_text("True value in env 3")
    expect(ankle).not_to_have_text(in_first_env)


def test_a_replay_repeats_and_leaves_the_run_where_it_was(page):
    count = pause(page)
    show(page, "Replay")
    click(page, "Take snapshot")
    expect(named(page, "snapshot")).to_have_text(f"Snapshot of step {count:,}.")
    click(page, "Step")
    page.locator(".replay-steps input").fill("25")
    page.locator(".replay-steps input").press("Enter")
    click(page, "Replay from snapshot")
    expect(named(page, "replay")).to_contain_text(f"Replay 1: 25 steps from step {count:,} in 25 graph launches")
    expect(row(page, "replay-rewards", "progress")).to_have_text(re.compile(r"\d\.\d{3}"))
    click(page, "Replay from snapshot")
    expect(named(page, "replay")).to_contain_text(re.compile(r"Replay 2.*from the replay before: \d"))
    expect(named(page, "step")).to_have_text(f"{count + 1:,}")


def test_the_server_listens_on_loopback_and_answers_only_to_its_own_name(served):
    url, process = served
    listening = [c.laddr.ip for c in psutil.Process(process.pid).net_connections() if c.status == psutil.CONN_LISTEN]
    assert listening == ["127.0.0.1"]
    for host, status in (("localhost:9999", 200), ("rebound.example", 403)):
        connection = http.client.HTTPConnection("127.0.0.1", urlparse(url).port, timeout=PATIENCE_S)
        connection.request("GET", "/", headers={"Host": host})
        assert connection.getresponse().status == status


def test_the_first_compile_shows_progress_and_can_be_interrupted(tmp_path):
    cold = {**os.environ, "WARP_CACHE_PATH": str(tmp_path)}
    with server("workbench", "serve", "--port", "0", "--no-browser", env=cold) as (url, process):
        with chromium() as page:
            page.goto(url)
            expect(page.get_by_role("status")).to_contain_text("they are cached, so later starts take seconds")
            changes(page.get_by_role("status"))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
