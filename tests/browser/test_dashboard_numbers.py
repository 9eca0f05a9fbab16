"""In Chromium: every number belongs to the step, the env and the weights that it is shown with."""

import math
import re
import time

import pytest

pytest.importorskip("panel")
import workbench as wb
from workbench import mdp

from support.browser import click, expect, named, number, show, type_into
from support.dashboard import downloaded_rows, short_cartpole, shows, term
from support.helpers import Reward
from support.live import eventually


def test_the_csv_under_the_chart_of_one_env_holds_that_env(tab, served):
    bench = served(steps=10, policy="random")
    show(tab, "Replay"), type_into(tab, "Env", "3")
    expect(named(tab, "kept")).to_have_text("Steps 1 to 10, env 3")
    own = [bench.timeline.at(step, "reward/weighted")[3, 2] for step in range(1, 11)]
    assert [float(row["reward/pole_pos"]) for row in downloaded_rows(tab)] == pytest.approx(own)


def test_after_a_paused_edit_the_shares_follow_and_the_values_name_their_weight(tab, served):
    bench = served(steps=25, policy="zero")
    show(tab, "Rewards")
    alive = term(tab, "terms", "alive")
    type_into(tab, "The weight of alive", "1e5")
    expect(named(alive, "share")).to_have_text("100%")
    expect(named(alive, "mean")).to_have_text("1")
    expect(named(alive, "weight-then")).to_have_text("at weight 1")
    expect(named(tab, "pending")).to_contain_text("'alive': weight = 100000.0")
    bench.step()
    expect(named(alive, "mean")).to_have_text("100000")
    for note in ("weight-then", "pending"):
        expect(named(tab, note)).to_have_count(0)


def test_a_branch_names_its_own_start_marks_its_seam_and_goes_with_a_reset(tab, served):
    bench = served(steps=30)
    bench.env.set_reward_weight("pole_vel", -1.0)
    bench.step(30)
    show(tab, "Replay"), type_into(tab, "The step on show", "20")
    expect(named(tab, "moment")).to_contain_text("Stored step 20")
    click(tab, "Branch")
    expect(named(tab, "overlay")).to_have_attribute("data-marks", "1")
    expect(named(tab, "branch")).to_contain_text("The run itself was changed at step 31")
    type_into(tab, "The step on show", "5")
    expect(tab.get_by_text("Simulate again from step 5")).to_be_visible()
    expect(named(tab, "branch-origin")).to_have_text("Branch from step 20")
    click(tab, "Reset")
    expect(named(tab, "overlay")).to_have_count(0)


def test_the_listed_episodes_are_those_that_are_counted(tab, served):
    bench, rows = served(short_cartpole(), 35, policy="zero"), named(tab, "latest-episodes").locator("tbody tr")
    show(tab, "Terminations")
    expect(rows).to_have_count(8)
    click(tab, "Reset")
    expect(named(tab, "episodes")).to_have_text("0")
    expect(rows).to_have_count(0)
    bench.step(30)
    expect(named(tab, "episodes")).to_have_text("8")
    expect(rows).to_have_count(8)


def test_watch_after_a_click_on_an_episode_plays_that_episode(tab, served, monkeypatch):
    bench = served(short_cartpole(), 80, policy="zero")
    show(tab, "Terminations")
    named(tab, "latest-episodes").locator("tbody tr").nth(2).click()
    expect(named(tab, "moment")).to_contain_text("Stored step 60")
    session, shown = bench._runner.session, []
    monkeypatch.setattr(
        session, "scrub", lambda step, env=None, real=session.scrub: shown.append(step) or real(step, env)
    )
    click(tab, "Watch")
    eventually(lambda: 60 in shown)
    expect(tab.get_by_role("button", name="Watch")).to_be_visible()
    assert (shown[0], shown[-1], shown == sorted(shown), session.selected_env) == (31, 60, True, 2)


@pytest.mark.filterwarnings("ignore:.*runs eager, not captured")
def test_the_profile_names_the_slowest_term_sorts_and_uses_one_notation(tab, served):
    def heavy(env):
        time.sleep(0.05)  # far longer than any kernel takes, even on a busy GPU
        return env.episode_length_buf.float()

    bench = served(modes={"reward": "stable"})
    bench.env.reward_manager.set_term("heavy", Reward(func=heavy, weight=1.0))
    show(tab, "Modes")
    labels = named(tab, "strip").locator("small")
    expect(labels).to_have_text([re.compile(name) for name in ("graph 1", "Python", "graph 2", "Python", "graph 3")])
    assert labels.evaluate_all("all => all.every(label => label.innerText && label.scrollWidth <= label.clientWidth)")
    show(tab, "Graph")
    click(tab, "Measure")
    expect(named(tab, "profile-title")).to_contain_text("The slowest term is 'heavy'")

    def column(index):
        return [text for text in named(tab, "profile").locator(f"td:nth-child({index})").all_inner_texts() if text]

    assert all(re.fullmatch(r"\d+\.\d{4}", text) for index in (4, 5, 6) for text in column(index))
    for heading, index, key, descending in (
        ("stable", 4, float, True),
        ("stable", 4, float, False),
        ("term", 2, str, False),
    ):
        click(named(tab, "profile"), heading)
        expect(
            named(tab, "profile").locator(f"[aria-sort={'descending' if descending else 'ascending'}]")
        ).to_have_text(heading)
        assert column(index) == sorted(column(index), key=key, reverse=descending)


def test_buffers_tell_infinities_unfilled_rings_and_rows_that_are_no_envs_from_faults(tab, served):
    cfg = wb.task_cfg("Cartpole")
    cfg.recorders["joints"] = wb.RecorderTermCfg(func=mdp.joint_pos, capacity=8)
    bench = served(cfg, 2)
    with bench.paused() as env:
        env.buffers.allocate("mine/endless", (8, 2), fill=math.inf)
        env.buffers.allocate("solver/long", (500, 1), fill=[[row] for row in range(500)], role="scratch")
    show(tab, "Buffers")

    def find(name, typed=None):
        tab.get_by_label("Search buffers").fill(typed or name)
        (row := tab.locator(f"[data-buffer='{name}']")).click()
        expect(named(tab, "buffer-name")).to_have_text(name)
        return row

    expect(find("mine/endless", "  ENDLESS ").locator("td").last).to_have_text("∞")
    assert "NaN" not in tab.locator(".buffers").inner_text()
    ring = next(name for name, buffer in bench.env.buffers.items() if buffer.filled and "joints" in name)
    expect(find(ring)).not_to_contain_text("not finite")
    assert "NaN" not in tab.locator(".buffers").inner_text()
    find("solver/long")
    type_into(tab, "Row", "499")
    expect(named(tab, "elements")).to_contain_text("In row 499")
    shows(named(tab, "elements").locator("td").nth(1), 499, rel=0)
    assert "env" not in named(tab, "heatmap").inner_text()
    assert number(named(tab, "step")) == 2
