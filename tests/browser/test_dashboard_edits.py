"""In Chromium, with real keys and drags: only a gesture edits the run, and what was chosen stays chosen."""

import re

import pytest

pytest.importorskip("panel")
import workbench as wb

from support.browser import click, drag, expect, field, named, show, type_into
from support.live import eventually


def weight(bench, name):
    return bench.env.reward_manager.get_term_cfg(name).weight


def test_arrow_keys_come_back_to_zero_and_the_range_fits_a_typed_or_undone_weight(tab, served):
    bench, slider = served(), field(tab, "Slide the weight of alive")
    show(tab, "Rewards")
    type_into(tab, "The weight of alive", "0")
    expect(slider).to_have_value("0")
    for key in 3 * ["ArrowRight"] + 3 * ["ArrowLeft"]:
        slider.press(key)
    eventually(lambda: len(bench._runner.session.editor.history) == 7)
    assert weight(bench, "alive") == 0.0
    for text, reach in (("1000", "4000"), ("1", "4"), ("1e6", "4000000")):
        type_into(tab, "The weight of alive", text)
        expect(slider).to_have_attribute("max", reach)
    click(tab, "Undo")
    expect(slider).to_have_attribute("max", "4")
    assert weight(bench, "alive") == 1.0


def test_no_redraw_reload_or_second_page_edits_a_weight_that_python_has_set(tab, served):
    bench = served()
    show(tab, "Rewards")
    other = tab.context.new_page()
    other.goto(f"{bench.url}#training")
    for value in (-5.0, -1234.5, 0.00123):
        bench.env.set_reward_weight("pole_pos", value)
        for page in (tab, other):
            expect(field(page, "The weight of pole_pos")).to_have_value(f"{value:g}")
        field(tab, "The weight of pole_pos").focus()
        field(tab, "Slide the weight of pole_pos").focus()
        tab.reload()
    other.close()
    click(tab, "Step")
    expect(named(tab, "step")).to_have_text("1")
    assert (weight(bench, "pole_pos"), bench._runner.session.edits) == (0.00123, 3)


def test_one_drag_or_one_typed_value_is_one_undo_and_leaves_one_mark(tab, served):
    bench = served()
    show(tab, "Rewards")
    click(tab, "Play")

    def after_each_move():
        count = bench.env.common_step_counter
        eventually(lambda: bench.env.common_step_counter > count + 40)

    drag(field(tab, "Slide the weight of alive"), [0.625, 0.7, 0.8, 1.0], after_each_move)
    eventually(lambda: weight(bench, "alive") == 4.0)
    for text in ("5", "6"):
        type_into(tab, "The weight of alive", text)
        expect(field(tab, "Slide the weight of alive")).to_have_value(text)
    expect(named(tab, "reward-chart")).to_have_attribute("data-marks", "3")
    for text in ("5", "4", "1"):
        click(tab, "Undo")
        expect(field(tab, "The weight of alive")).to_have_value(text)
    expect(tab.get_by_role("button", name="Undo")).to_be_disabled()


def test_steering_moves_each_axis_alone_and_shows_the_true_state_of_the_step_on_show(tab, served):
    cfg = wb.task_cfg("Velocity-Flat-Go1")
    cfg.commands["base_velocity"].ranges = wb.mdp.UniformVelocityCommandCfg.Ranges()
    cfg.commands["base_velocity"].heading_command = False
    bench = served(cfg, 3, num_envs=2, policy="zero")

    def commands():
        return bench.env.command_manager.get_command("base_velocity").tolist()

    expect(field(tab, "Forward")).to_be_visible()
    with bench.paused():  # so that neither slider has been answered when the other moves
        field(tab, "Forward").press("End"), field(tab, "Sideways").press("End")
    eventually(lambda: commands() == [[1, 1, 0], [0, 0, 0]])
    field(tab, "All envs").check()
    eventually(lambda: commands() == [[1, 1, 0]] * 2)
    tab.reload()
    expect(field(tab, "All envs")).to_be_checked()
    canvas = named(tab, "picture").locator("canvas")
    expect(named(tab, "picture")).to_have_attribute("data-turns", re.compile(r"^0\.00 "))
    without_arrow = canvas.screenshot()
    field(tab, "Turn").press("Home")
    expect(named(tab, "picture")).to_have_attribute("data-turns", re.compile(r"^-1\.00 "))
    eventually(lambda: canvas.screenshot() != without_arrow)
    assert commands() == [[1, 1, -1]] * 2
    bench.step(2)
    bench.scrub(2)
    for label in ("Forward", "Sideways", "Turn"):
        expect(field(tab, label)).to_have_value("0")
    click(tab, "Back to live")
    field(tab, "All envs").uncheck()
    eventually(lambda: commands() == [[1, 1, -1], [0, 0, 0]])


def test_a_managers_mode_is_there_on_coming_back_to_a_task(tab, served):
    bench = served()
    show(tab, "Modes")
    tab.get_by_role("group", name="reward").get_by_role("button", name="stable").click()
    for task, mode in (("Ant", "captured"), ("Cartpole", "stable")):
        tab.get_by_label("Task").select_option(task)
        expect(tab).to_have_title(f"{task} - Warp Workbench")
        expect(named(tab, "effective-reward")).to_have_text(mode)
    assert bench.env.modes["reward"].effective == "stable"


def test_a_view_keeps_its_choices_across_tabs_and_the_hash_switches_the_view(tab, served):
    bench = served(steps=20)
    bench.scrub(5)
    field(tab, "Neighbours").uncheck()
    show(tab, "Rewards"), click(tab, "Raw")
    show(tab, "Training"), type_into(tab, "The number of iterations", "77")
    show(tab, "Replay"), type_into(tab, "The number of steps", "7")
    field(tab, "What to change").select_option("pole_pos weight")
    type_into(tab, "The branch's value", "-9")
    show(tab, "Buffers"), field(tab, "Search buffers").fill("joint_vel")
    tab.locator("[data-buffer='robot/joint_vel']").click()

    def go_to(view):
        tab.evaluate("view => location.hash = view", view)
        expect(tab.get_by_role("tab", selected=True)).to_have_text(view.title())

    go_to("scene")
    expect(field(tab, "Neighbours")).not_to_be_checked()
    go_to("rewards")
    expect(tab.get_by_role("button", name="Raw")).to_have_attribute("aria-pressed", "true")
    go_to("training")
    expect(field(tab, "The number of iterations")).to_have_value("77")
    go_to("replay")
    for label, value in (
        ("The number of steps", "7"),
        ("What to change", "pole_pos weight"),
        ("The branch's value", "-9"),
    ):
        expect(field(tab, label)).to_have_value(value)
    go_to("buffers")
    expect(field(tab, "Search buffers")).to_have_value("joint_vel")
    expect(named(tab, "buffer-name")).to_have_text("robot/joint_vel")
