"""In Chromium: watching, the Motion view with its hints, sweeping and comparing, and Bokeh figures."""

import re

import pytest

pytest.importorskip("panel")
import workbench as wb

from support.browser import click, expect, named, number, panel_app, show
from support.dashboard import downloaded
from support.training import small

MARKUP = "<img src=x onerror=alert(1)> $$x$$"


def test_a_click_watches_an_element_and_signals_follow_the_scrubber(tab, served):
    bench = served()
    bench.watch(MARKUP, lambda env: env.episode_length_buf.float())
    show(tab, "Buffers")
    named(tab, "elements").get_by_role("row").last.click()
    expect(named(tab, "elements").get_by_role("row").last).to_have_class(re.compile("chosen"))
    click(tab, "Watch")
    expect(named(tab, "message")).to_contain_text("shows under Signals")
    bench.step(40)
    show(tab, "Signals")
    expect(tab.locator("[data-signal]")).to_have_text([MARKUP, "robot joint_pos cart_to_pole"])
    chart = tab.locator(".chart").first
    expect(chart).to_have_attribute("data-points", "40")
    chart.click()
    expect(named(tab, "moment")).to_contain_text("Stored step")
    step = bench._runner.viewer.moment.step
    expect(named(tab, "signal-now").first).to_have_text(str(step))
    assert 10 < step < 30 and number(named(tab, "signal-now").last) == pytest.approx(
        bench.timeline.at(step, "robot/joint_pos")[0, 1], rel=1e-2
    )
    click(chart, "log"), click(chart, "smooth")
    expect(chart).to_have_attribute("data-scale", "log")
    chart.hover(position={"x": 68, "y": 60})
    expect(chart.locator(".tip")).to_have_text(re.compile(r"^step 1.*1\.5$"))  # the mean of 1 and 2
    assert downloaded(tab, tab.get_by_role("button", name="CSV").first).splitlines()[:2] == [f"step,{MARKUP}", "1,1.0"]
    tab.get_by_role("button", name="Remove").first.click()
    expect(tab.locator("[data-signal]")).to_have_count(1)
    assert tab.locator("img").count() == 0


def test_the_motion_view_shows_the_crawl_and_a_hint_leads_to_its_step(tab, served):
    bench = served("Velocity-Flat-Go1", num_envs=2, policy="release-1")
    bench.env.command_manager.set_override("base_velocity", (1.0, 0.0, 0.0))
    bench.step(150)
    tab.get_by_role("button", name="Hints").click()
    expect(tab.locator("[data-hint]")).to_contain_text(["crawls", "never lifts"])
    figures = {row["figure"]: row["value"] for row in bench.table("motion").rows()}
    assert number(named(tab, "trunk height")) == pytest.approx(figures["trunk height"], abs=1e-3)
    for row in bench.table("feet").rows():
        bars = tab.locator(f"[data-foot={row['foot']}] path").get_attribute("d")
        stances = re.findall(r"M(\d+) 0v1H(\d+)", bars)
        assert sum(int(end) - int(start) for start, end in stances) == round(150 * row["duty factor"])
    hint = bench.table("hints").rows()[0]
    tab.locator("[data-hint=crawls]").get_by_role("button").click()
    expect(named(tab, "moment")).to_contain_text(f"Stored step {hint['step']}")
    expect(tab.get_by_role("heading", name=f"Env {hint['env']}, steps 1 to 150")).to_be_visible()


def test_a_sweeps_runs_are_compared_in_the_view_and_in_a_file_that_opens_offline(tab, served, tmp_path, device):
    cfg, folder = small().replace(episode_length_s=0.2), tmp_path / "Cartpole"
    cfg.rewards[MARKUP] = cfg.rewards["pole_vel"]
    vary = {"rewards.alive.weight": [1.0, 2.0]}
    report = wb.sweep(cfg, vary, seeds=[1], log_dir=folder / MARKUP, num_envs=4, episodes=2, device=device)
    (folder / "torn").mkdir()
    (folder / "torn/config.yaml").write_text("rewards: [")
    served()
    show(tab, "Runs")
    tab.get_by_label("00_alive").check()
    expect(named(tab, "run-problem")).to_contain_text("torn: Cannot read")
    expect(named(tab, "Train/return")).to_have_attribute("data-points", "2")
    expect(tab.get_by_role("heading", name=f"Episode_Reward/{MARKUP}")).to_be_attached()
    tab.get_by_label("torn").uncheck()
    click(tab, "Tables"), click(tab, "Evaluate")
    expect(named(tab, "differences").get_by_role("cell")).to_have_text(["rewards.alive.weight", "1", "2"])
    expect(named(tab, "measures")).to_contain_text(f"{MARKUP}/01_alive.weight=2.0")
    highest = 0.107 if device == "cpu" else 0.0148  # a GPU evaluates more episodes
    expect(named(tab, "measures").get_by_role("row", name="balanced")).to_contain_text(f"0 (0 to {highest}) NO")
    click(tab, "3D"), click(tab, "Play side by side")
    expect(named(tab, "pair").locator("canvas")).to_be_visible()
    tab.get_by_label("The time of both").fill("0")
    expect(tab.get_by_text("0.00 s")).to_be_visible()
    first, second = named(tab, "pair").get_attribute("data-roots").split(";")
    assert first == second and tab.locator("img").count() == 0
    wb.train(cfg, 1, log_dir=folder / "later", num_envs=4, device=device)
    expect(tab.get_by_label("later")).to_be_visible()

    report.to_html(tmp_path / "report.html")
    asked = []
    tab.on("request", note := lambda request: asked.append(request.url))
    tab.goto((tmp_path / "report.html").as_uri())
    expect(tab.get_by_text(f"2 variants in {folder / MARKUP}")).to_be_visible()
    expect(tab.locator("canvas").first).to_be_visible()
    drawn = tab.evaluate("[...Bokeh.documents[0].all_models].filter(m => m.type == 'Title').map(m => m.text.text)")
    tab.remove_listener("request", note)
    assert f"Episode_Reward/{MARKUP}" in drawn and not [url for url in asked if url.startswith("http")]


def test_a_bokeh_figure_follows_the_run_in_a_panel_app(tab, tmp_path):
    (tmp_path / "app.py").write_text(
        "import panel as pn\nimport workbench as wb\n"
        "bench = wb.Workbench('Cartpole', num_envs=2, device='cpu')\n"
        "figure, button = bench.figure('rewards'), pn.widgets.Button(label='Go')\n"
        "figure.height, figure.name = 222, 'mine'\n"
        "button.on_click(lambda _: bench.step(7))\n"
        "pn.Column(button, figure, bench.figure('terminations'), sizing_mode='stretch_width').servable()\n"
    )
    with panel_app(tmp_path / "app.py") as (url, _):
        tab.goto(url)
        alive = "Bokeh.documents[0].get_model_by_name('mine').renderers[0].data_source.data['weighted/alive']"
        for steps in (7, 14):
            click(tab, "Go")
            tab.wait_for_function(f"{alive}.length == {steps}")
        assert tab.evaluate(f"[...{alive}]") == [1.0] * 14
        tab.goto("about:blank")
