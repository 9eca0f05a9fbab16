"""Every view of the served dashboard, in Chromium, checked against the env behind it."""

import math
import re
import warnings

import pytest
import yaml

pytest.importorskip("panel")
import workbench as wb
from workbench import mdp

from support.browser import click, expect, named, number, show, type_into
from support.dashboard import downloaded, downloaded_rows, short_cartpole, shows, term
from support.helpers import Reward, risky_cartpole, script
from support.live import eventually

MARKUP = "=<img src=x onerror=alert(1)>"


def test_the_transport_plays_pauses_steps_resets_and_selects(tab, served):
    bench = served()
    expect(tab.get_by_text("No step has been counted yet")).to_be_visible()
    expect(named(tab, "device")).to_have_text(f"8 envs on {bench.env.device}")
    click(tab, "Play")
    expect(named(tab, "pace")).to_have_text(re.compile(r"\d+ steps/s"))
    click(tab, "Flat out")
    expect(named(tab, "episodes")).not_to_have_text("0")
    click(tab, "Pause")
    expect(named(tab, "pace")).to_have_text("paused")
    count = bench.env.common_step_counter
    click(tab, "Step")
    expect(named(tab, "step")).to_have_text(f"{count + 1:,}")
    shows(term(tab, "latest", "pole_pos").locator("b"), -bench.env.reward_manager.get_term("pole_pos").mean())
    type_into(tab, "Env", "5")
    expect(named(tab, "picture")).to_have_attribute("data-envs", re.compile("^5 "))
    type_into(tab, "Env", "8")
    expect(named(tab, "message")).to_contain_text("must be at most 7")
    expect(tab.get_by_label("Env", exact=True)).to_have_value("5")
    click(tab, "Reset")
    expect(named(tab, "message")).to_have_count(0)  # the next success clears an error
    expect(named(tab, "episode-length")).to_have_text("no data")
    click(tab, "Dark theme")
    tab.reload()
    expect(tab.locator(".workbench")).to_have_attribute("data-theme", "dark")
    click(tab, "Light theme")


def test_the_pickers_switch_the_task_and_the_policy(tab, served):
    bench = served()
    tab.get_by_label("Policy").select_option("zero actions")
    click(tab, "Step")
    expect(named(tab, "step")).to_have_text("1")
    assert not bench.env.action_manager.action.any()
    tab.get_by_label("Task").select_option("Ant")
    expect(named(tab, "causes")).to_contain_text("torso_height")
    expect(tab.get_by_label("Policy")).to_have_value("shipped policy")
    assert (bench.env.action_dim, tab.title()) == (8, "Ant - Warp Workbench")


def test_the_scene_is_drawn_steered_pushed_and_picked_from(tab, served):
    cfg = wb.task_cfg("Velocity-Flat-Go1")
    cfg.scene.env_spacing = 1.0
    bench, picture = served(cfg, 30, num_envs=4, policy="zero"), named(tab, "picture")
    data = bench.env.scene["robot"].data
    expect(picture).to_have_attribute("data-markers", "2 0 4")  # command and velocity, no target, four feet
    assert [float(x) for x in picture.get_attribute("data-root").split()] == pytest.approx(data.root_pos_w.numpy()[0])
    tab.get_by_label("Forward", exact=True).fill("0.5")
    expect(named(tab, "lin_vel_x")).to_have_text("0.50")
    assert (bench.env.command_manager.get_command("base_velocity")[:, 0] == 0.5).tolist() == [True, False, False, False]
    click(tab, "Let go")
    expect(named(tab, "lin_vel_x")).not_to_have_text("0.50")
    before = data.root_lin_vel_w.numpy()
    click(tab, "Push")
    eventually(lambda: bench._runner.session.edits > 2)
    assert [math.hypot(*row) for row in data.root_lin_vel_w.numpy() - before] == pytest.approx([1.5, 0, 0, 0], abs=1e-5)
    canvas = picture.locator("canvas")
    meshes = canvas.screenshot()
    tab.get_by_label("Collision shapes").check()
    eventually(lambda: canvas.screenshot() != meshes)
    # Env 0 is in the middle, and hides its nearest; some point of this grid is on another robot.
    box = canvas.bounding_box()
    for x, y in ((x / 16, y / 20) for y in range(3, 10) for x in range(2, 16)):
        if bench._runner.session.selected_env:
            break
        tab.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])
    expect(tab.get_by_label("Env", exact=True)).not_to_have_value("0")


def by_the_step(env):
    return env.episode_length_buf + env.common_step_counter  # <b>not bold</b>


def test_modes_are_switched_priced_marked_and_checked(tab, served):
    bench = served()
    show(tab, "Modes")
    expect(named(tab, "graphs")).to_have_text("A step is 1 graph launch")
    expect(named(tab, "cost-reward")).to_have_text(re.compile(r"^\d+\.\d{3}$"))
    click(tab, "Play")
    tab.get_by_role("group", name="reward").get_by_role("button", name="stable").click()
    expect(named(tab, "graphs")).to_have_text("A step is 3 graph launches")
    expect(named(tab, "strip").locator(".stable")).to_have_count(2)
    expect(named(tab, "throughput")).to_have_attribute("data-marks", "1")
    assert bench.env.modes["reward"].effective == "stable"
    other = tab.context.new_page()
    other.goto(bench.url)
    show(other, "Modes")
    other.get_by_role("group", name="All managers").get_by_role("button", name="captured").click()
    expect(named(other, "effective-reward")).to_have_text("captured")
    other.close()
    expect(named(tab, "graphs")).to_have_text("A step is 1 graph launch")
    click(tab, "Check parity")
    expect(named(tab, "parity")).to_contain_text("All modes agree")
    expect(named(tab, "parity-terms")).to_contain_text("pole_pos")
    with warnings.catch_warnings(action="ignore"):
        bench.env.reward_manager.add_term("mine", Reward(func=by_the_step, weight=0.0))
    expect(named(tab, "reason-reward")).to_contain_text("reward term 'mine' stays in torch.")
    expect(named(tab, "effective-reward")).to_have_text("eager")
    expect(named(tab, "parity")).to_have_count(0)  # it was of other terms


def test_buffers_show_true_values_beside_their_cache(tab, served):
    bench = served("Ant", 3)
    data = bench.env.scene["robot"].data
    show(tab, "Buffers")
    heading = tab.locator("[data-buffer='robot/heading_w']")
    expect(heading).to_contain_text("never read")
    cached = float(data.heading_w.torch[2])
    expect(heading).to_contain_text("fresh")
    bench.step(4)
    expect(heading).to_contain_text("stale 4")
    heading.click()
    type_into(tab, "Env", "2")
    true = wb.inspect_buffers(bench.env, "heading", 2)["robot/heading_w"]
    shows(named(tab, "elements").locator("td").nth(1), true.values[0])
    shows(named(tab, "elements").locator("td").nth(2), cached)
    shows(heading.locator("td").last, true.maximum)
    expect(tab.locator("[data-buffer='robot/root_link_pose_w']")).to_contain_text("an input")
    expect(named(tab, "series")).to_have_attribute("data-points", "7")
    expect(named(tab, "distribution")).to_have_attribute("data-total", "8")
    click(tab, "Managers")
    tab.get_by_label("Search buffers").fill("prev_act")
    expect(named(tab, "all").locator("tbody tr")).to_have_count(1)
    tab.locator("[data-buffer='action/prev_action']").click()
    expect(named(tab, "heatmap")).to_have_attribute("data-shape", "8x8")
    expect(named(tab, "heatmap")).to_contain_text("ankle_4")
    canvas = named(tab, "heatmap").locator("canvas")
    canvas.click(position={"x": 3, "y": canvas.bounding_box()["height"] - 3})
    expect(tab.get_by_label("Env", exact=True)).to_have_value("7")


def test_rewards_are_edited_undone_exported_and_hinted_at(tab, served):
    cfg = wb.task_cfg("Cartpole")
    cfg.rewards[MARKUP] = Reward(func=mdp.is_terminated, weight=1.0)
    bench = served(cfg, 25, policy="zero")
    show(tab, "Rewards")
    alive, rewards = term(tab, "terms", "alive"), bench.env.reward_manager
    expect(named(alive, "hint")).to_have_text("constant")
    expect(term(tab, "terms", MARKUP)).to_contain_text(f"{MARKUP}0always zero")
    share = bench.table("reward_shares").rows()[0]["share"]
    assert number(named(alive, "share")) == round(100 * share)
    type_into(tab, "The weight of alive", "3")
    type_into(tab, "The target of pole_pos", "0.25")
    click(tab, "Step")
    expect(named(alive, "mean")).to_have_text("3")
    expect(named(tab, "reward-chart")).to_have_attribute("data-marks", "2")
    click(tab, "Raw")
    expect(named(alive, "mean")).to_have_text("1")
    exported = yaml.safe_load(downloaded(tab, tab.get_by_role("button", name="Export YAML")))["rewards"]
    assert (exported["alive"]["weight"], exported["pole_pos"]["params"]["target"]) == (3.0, 0.25)
    rows = downloaded_rows(tab)
    assert [float(row["weighted/alive"]) for row in rows] == [1.0] * 25 + [3.0]
    for text in ("NaN", "1e999", "1e39", "three"):
        type_into(tab, "The weight of alive", text)
        expect(named(tab, "message")).to_contain_text("must be a finite number")
        click(tab, "Dismiss")
        expect(tab.get_by_label("The weight of alive", exact=True)).to_have_value("3")
    click(tab, "Undo")
    expect(tab.get_by_label("The target of pole_pos")).to_have_value("0")
    tab.get_by_label("Slide the weight of alive").fill("-2")
    eventually(lambda: rewards.get_term_cfg("alive").weight == -2.0)
    assert bench.env.capture_count == 1


def test_terminations_are_exact_and_lead_to_their_replay(tab, served):
    bench = served(short_cartpole(), 40, policy="zero")
    show(tab, "Terminations")
    type_into(tab, "The bounds[1] of cart_out_of_bounds", "-2.9")
    click(tab, "Step")
    for name, count in (("time_out", "8"), ("cart_out_of_bounds", "8")):
        expect(named(term(tab, "causes", name), "count")).to_have_text(count)
    expect(named(tab, "failed")).to_have_text("50%")
    shows(named(tab, "episode-length"), (30 + 11) / 2 * bench.env.step_dt)
    expect(named(tab, "lengths")).to_have_attribute("data-total", "16")
    expect(named(tab, "rates")).to_have_attribute("data-points", "41")
    named(tab, "latest-episodes").locator("tbody tr").nth(10).click()
    expect(named(tab, "moment")).to_contain_text("Stored step 30")
    expect(named(tab, "kept")).to_have_text("Steps 1 to 41, env 2")


def test_the_scrubber_drives_the_views_and_a_branch_leaves_the_run_alone(tab, served, tmp_path):
    bench = served("Ant", 30, num_envs=2, device="cpu")  # where a replay is exact
    show(tab, "Replay")
    tab.get_by_label("Scrubber").fill("12")
    expect(named(tab, "moment")).to_contain_text("Stored step 12")
    shows(term(tab, "latest", "progress").locator("b"), bench.timeline.at(12, "reward/weighted")[0, 0])
    root = [float(x) for x in named(tab, "picture").get_attribute("data-root").split()]
    assert root == pytest.approx(bench.timeline.at(12, "robot/body_link_pose_w")[0, :3])
    click(tab, "One stage")
    expect(named(tab, "resimulation")).to_contain_text(re.compile("Stage 1, process action, changed .*action/action"))
    click(tab, "One step")
    expect(named(tab, "moment")).to_contain_text("Re-simulation of step 13")
    type_into(tab, "The number of steps", "5")
    click(tab, "Run")
    expect(named(tab, "resimulation")).to_contain_text("6 steps in 6 graph launches. Every stored number repeats")
    type_into(tab, "The branch's value", "3")
    click(tab, "Branch")
    expect(named(tab, "branch")).to_have_text(re.compile(r"number: [1-9].* by the edit, 0 by noise"))
    expect(named(tab, "overlay")).to_have_attribute("data-points", "5")
    overlay = bench.table("branch").to_pandas()
    assert overlay["edited/progress"].tolist() == pytest.approx((3 * overlay["stored/progress"]).tolist())
    click(tab, "Last episode ended by")
    expect(named(tab, "message")).to_contain_text("No episode ended in the 30 steps kept")
    click(tab, "Save recording")
    expect(named(tab, "message")).to_contain_text("Saved 30 steps")
    with wb.open_recording(next(tmp_path.glob("Ant/*.h5"))) as recording:
        assert recording.verify().value == 0.0
    type_into(tab, "The step on show", "4")
    show(tab, "Buffers")
    shows(named(tab, "elements").locator("td").nth(1), bench.timeline.at(4, "robot/joint_pos")[0, 0])
    click(tab, "Back to live")
    shows(named(tab, "elements").locator("td").nth(1), bench.env.scene["robot"].data.joint_pos.numpy()[0, 0])
    assert (bench.env.common_step_counter, bench.env.reward_manager.get_term_cfg("progress").weight) == (30, 1.0)


def test_kept_steps_are_watched_and_the_rewards_follow_the_scrubber_and_zoom(tab, served):
    bench = served(steps=60)
    show(tab, "Replay")
    tab.get_by_label("Scrubber").fill("5")
    expect(named(tab, "moment")).to_contain_text("Stored step 5")
    tab.get_by_label("Speed of watching").select_option(index=1)
    click(tab, "Watch")
    expect(named(tab, "moment")).to_contain_text(re.compile(r"Stored step [1-5]\d"))
    expect(named(tab, "moment")).to_contain_text("Stored step 60")
    expect(tab.get_by_role("button", name="Watch")).to_be_visible()
    assert bench.env.common_step_counter == 60
    type_into(tab, "The step on show", "7")
    show(tab, "Terminations")
    expect(named(tab, "moment")).to_contain_text("This view stays live")
    show(tab, "Rewards")
    shows(named(term(tab, "terms", "pole_pos"), "mean"), bench.timeline.at(7, "reward/weighted")[:, 2].mean())
    chart = named(tab, "reward-chart")
    box = chart.locator(".u-over").bounding_box()
    tab.mouse.move(box["x"] + box["width"] * 9.5 / 59, box["y"] + 20)
    tab.mouse.down()
    tab.mouse.move(box["x"] + box["width"] * 29.5 / 59, box["y"] + 20, steps=4)
    tab.mouse.up()
    expect(chart).to_have_attribute("data-points", "20")
    chart.get_by_role("button", name="log").click(trial=True, timeout=5000)  # the new button does not cover it
    click(tab, "Zoom out")
    expect(chart).to_have_attribute("data-points", "60")


def test_the_graph_is_explored_timed_and_exported(tab, served):
    served()
    show(tab, "Graph")
    expect(named(tab, "kernels").locator("tr", has_text="pole_pos").first).to_contain_text("robot/joint_pos")
    named(tab, "stages").get_by_text("terminations", exact=True).click()
    expect(named(tab, "kernels")).to_contain_text("cart_out_of_bounds")
    assert downloaded(tab, tab.get_by_role("button", name="Export DOT")).startswith("digraph step {")
    click(tab, "Measure")
    cells = named(tab, "profile").locator("tr", has_text="pole_pos").locator("td")
    expect(cells).to_have_count(6)
    assert all(number(cells.nth(column)) > 0.0 for column in (3, 4, 5))


def test_the_graph_view_shows_each_terms_form_and_source(tab, served):
    bench = served()
    show(tab, "Graph")
    click(tab, "Terms")
    named(tab, "forms").get_by_text("pole_pos", exact=True).click()
    expect(named(tab, "torch-source")).to_contain_text("def joint_pos_target_l2(")
    expect(named(tab, "warp-source")).to_contain_text("robot_joint_pos[")
    with warnings.catch_warnings(action="ignore"):
        bench.env.reward_manager.add_term("mine", Reward(func=by_the_step, weight=0.0))
    named(tab, "forms").get_by_text("mine", exact=True).click()
    expect(named(tab, "why-torch")).to_contain_text("Read env.buffers['env/step_count'].torch")
    expect(named(tab, "torch-source")).to_contain_text("<b>not bold</b>")
    expect(named(tab, "warp-source")).to_have_count(0)


def test_training_runs_from_its_button_with_an_edit_marked_on_the_curves(tab, served):
    bench = served(short_cartpole())
    show(tab, "Training")
    type_into(tab, "The number of iterations", "5000")
    click(tab, "settings")
    type_into(tab, "algorithm.gamma", "1.5")
    expect(tab.get_by_role("alert")).to_contain_text("agent.algorithm.gamma must be from 0 to 1")
    expect(tab.get_by_label("algorithm.gamma")).to_have_value("0.99")
    type_into(tab, "hidden", "16, 8")
    expect(tab.get_by_label("hidden", exact=True)).to_have_value("[16, 8]")
    tab.get_by_label("actor.activation").select_option("tanh")
    click(tab, "Train")
    expect(tab.get_by_label("algorithm.gamma")).to_be_disabled()
    click(tab, "curves")
    expect(named(tab, "Return")).to_be_visible()
    type_into(tab, "The weight of alive", "2")
    expect(named(tab, "Return")).to_have_attribute("data-marks", "1")
    tab.get_by_label("Reset envs with a NaN").click()
    expect(named(tab, "bad-resets")).to_have_text(": 0 so far")
    click(tab, "Stop and save")
    expect(tab.get_by_label("Policy")).to_have_value(re.compile("^trained"))
    curves = bench.table("training").to_pandas()
    shows(named(tab, "Train/return"), curves["Train/return"].dropna().iloc[-1])
    expect(named(tab, "iteration")).to_have_text(f"Iteration {len(curves)} of 5,000")
    trained = bench._runner.session.actor.policy.act
    assert ([len(bias) for _, bias in trained.layers], trained.activation) == ([16, 8, 1], "tanh")


def test_a_nan_and_an_exception_pause_the_run_and_say_why(tab, served):
    width = [1]
    bench = served(risky_cartpole(), 3, policy=lambda observations: observations["policy"][:, : width[0]])
    script(bench.env, "risky", [0.0, math.nan] + [0.0] * 6)
    click(tab, "Play")
    expect(tab.get_by_role("alert")).to_have_text("In step 4, 'risky' of reward/values was not finite in env 1.")
    expect(named(tab, "moment")).to_contain_text("Stored step 4")
    width[0] = 2
    click(tab, "Play")
    expect(tab.get_by_role("alert").first).to_contain_text("The action must have shape (8, 1)")
