"""The native controls and cells that are edited and run again, in the real JupyterLab with real keys and drags."""

import pytest

pytest.importorskip("jupyterlab")
import nbformat

from support.browser import click, drag, expect, field, named, type_into
from support.lab import evaluate, jupyterlab, run_cell
from support.live import eventually

SET_UP = """import warnings
import warp as wp
import workbench as wb
warnings.simplefilter("ignore", wb.WorkbenchWarning)
bench = wb.Workbench("Cartpole", num_envs=4)
env = bench.env
weight = lambda name: env.reward_manager.get_term_cfg(name).weight
bench.controls"""
TORCH_TERM = """def mine(env):
    return 0.0 * env.{attribute} + {value}
env.reward_manager.set_term("mine", wb.RewardTermCfg(func=mine, weight=1.0))"""
KERNEL_TERM = """@wp.kernel
def my_kernel(out: wp.array[float]):
    out[wp.tid()] = {value}
def mine(env, out):
    wp.launch(my_kernel, env.num_envs, [out])
env.reward_manager.set_term("mine", wb.RewardTermCfg(func=mine, weight=1.0))"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab") / "notebooks"
    folder.mkdir()
    cells = [nbformat.v4.new_code_cell() for _ in range(2)]
    kernel = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), folder / "mine.ipynb")
    with jupyterlab(folder, "/doc/tree/mine.ipynb") as page:
        yield page


@pytest.fixture
def controls(page):
    output = run_cell(page, 0, SET_UP)
    expect(named(output, "native-step")).to_have_text("0")
    return output


def after_a_round_trip(controls):
    """Whatever the browser has sent by itself so far has been applied once this returns."""
    count = int(named(controls, "native-step").text_content())
    click(controls, "Step")
    expect(named(controls, "native-step")).to_have_text(str(count + 1))


def test_a_weight_that_python_sets_stays_while_the_controls_are_on_show(page, controls):
    run_cell(page, 1, 'env.set_reward_weight("pole_pos", -5.0)\nenv.set_reward_weight("pole_vel", -1.0)')
    for name, text in (("pole_pos", "-5"), ("pole_vel", "-1")):
        expect(field(controls, f"The weight of {name}")).to_have_value(text)
        expect(field(controls, f"Slide the weight of {name}")).to_have_value(text)
    page.wait_for_timeout(2000)
    after_a_round_trip(controls)
    assert evaluate(page, "weight('pole_pos'), weight('pole_vel'), bench._runner.session.edits") == "(-5.0, -1.0, 2)"


def test_keys_come_back_to_zero_the_range_fits_and_a_drag_is_one_edit(page, controls):
    slider = field(controls, "Slide the weight of alive")
    type_into(controls, "The weight of alive", "0")
    expect(slider).to_have_value("0")
    for key in 3 * ["ArrowRight"] + 3 * ["ArrowLeft"]:
        slider.press(key)
    eventually(lambda: evaluate(page, "len(bench._runner.session.editor.history)") == "7")
    assert evaluate(page, "weight('alive')") == "0.0"
    for text, reach in (("1000", "4000"), ("1", "4")):
        type_into(controls, "The weight of alive", text)
        expect(slider).to_have_attribute("max", reach)
    drag(slider, [0.625, 0.7, 0.8, 1.0])
    expect(field(controls, "The weight of alive")).to_have_value("4")
    assert evaluate(page, "weight('alive'), len(bench._runner.session.editor.history)") == "(4.0, 10)"
    type_into(controls, "The weight of alive", "three")
    expect(controls).to_contain_text("must be a finite number, got 'three'")


@pytest.mark.parametrize(
    ("cell", "typo"),
    [(TORCH_TERM, {"attribute": "episode_lenght_buf", "value": 2.0}), (KERNEL_TERM, {"value": "no_such_name"})],
    ids=["torch", "kernel"],
)
def test_a_terms_cell_is_edited_and_run_again_and_a_typo_keeps_the_old_term(page, controls, cell, typo):
    good = {"attribute": "episode_length_buf"}
    for values, in_force in ((good | {"value": 1.0}, "1.0"), (typo, "1.0"), (good | {"value": 3.0}, "3.0")):
        output = run_cell(page, 1, cell.format(**values))
        assert ("Error" in output.inner_text()) == (values is typo)
        after_a_round_trip(controls)
        assert evaluate(page, "float(env.reward_manager.get_term('mine')[0])") == in_force
    expect(field(controls, "The weight of mine")).to_have_value("1")


def test_the_controls_drop_an_error_once_the_run_plays_and_show_a_closed_workbench(page, controls):
    run_cell(page, 1, "scale = [1]\n" + TORCH_TERM.format(attribute="episode_length_buf", value="1 / scale[0]"))
    evaluate(page, "scale.insert(0, 0)")
    click(controls, "Play")
    expect(controls).to_contain_text("ZeroDivisionError")
    run_cell(page, 1, "scale.pop(0)\nbench.play()")
    expect(named(controls, "native-status")).to_contain_text("steps/s")
    expect(controls).not_to_contain_text("ZeroDivisionError")
    run_cell(page, 1, "bench.close()")
    expect(named(controls, "native-status")).to_have_text("This workbench is closed. Run its cell again for a new one.")
    expect(controls.get_by_role("button", name="Play")).to_be_disabled()
    expect(field(controls, "Slide the weight of alive")).to_be_disabled()


def test_a_view_follows_the_theme_and_after_a_kernel_restart_says_to_run_its_cell_again(page, controls):
    view = run_cell(page, 1, 'bench.view("rewards")').locator(".workbench")
    view.scroll_into_view_if_needed()
    expect(view).to_have_attribute("data-theme", "light")
    page.evaluate("jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})")
    expect(view).to_have_attribute("data-theme", "dark")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    for part in (view, named(controls, "native-status")):
        expect(part).to_have_text("The kernel was restarted or shut down. Run this cell again.")
