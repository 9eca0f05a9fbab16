"""The views, tables and controls of a workbench keep their names, and the tables keep their columns."""

from contextlib import chdir

import ipywidgets
import panel
import pytest

import workbench as wb

from .support import ALLOW_WARNINGS, old_config, read_json

pytestmark = ALLOW_WARNINGS

VIEWS = ("dashboard", "3d", "scene", "modes", "buffers", "rewards", "terminations", "replay", "graph", "training")
COLUMNS = read_json("table_columns.json")


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    cfg = old_config("Cartpole")
    cfg.episode_length_s = 0.1  # Some columns appear only once an episode has ended.
    with chdir(tmp_path_factory.mktemp("views")):
        with wb.Workbench(cfg, policy="zero", num_envs=16, device="cpu") as made:
            made.train(2)
            made.wait_for_training()
            made.pause()
            made.step(10)
            yield made


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_is_an_ipywidget_and_a_panel_component(bench, name):
    assert isinstance(bench.view(name), ipywidgets.Widget)
    assert isinstance(bench.panel(name), panel.viewable.Viewable | panel.viewable.Viewer)


@pytest.mark.parametrize("name", COLUMNS)
def test_a_table_keeps_its_columns(bench, name):
    assert set(COLUMNS[name]) - set(bench.table(name).to_pandas().columns) == set()


@pytest.mark.parametrize("name", ["branch", "parity", "profile"])
def test_a_table_that_only_the_dashboard_fills_is_still_known(bench, name):
    """Such a table may be refused for being empty, but not in the words that refuse an unknown name."""

    def answer(table):
        try:
            return bench.table(table).title
        except wb.ConfigError as error:
            return str(error).split(". ")[0].replace(table, "NAME")

    with pytest.raises(wb.ConfigError):
        bench.table("no_such_table")
    assert answer(name) != answer("no_such_table")


def test_the_controls_set_a_mode_and_a_weight(bench):
    bench.controls.switches["reward"].value = "eager"
    bench.controls.sliders["alive"].value = 1.5
    bench.step()
    assert bench.env.modes["reward"].requested == "eager"
    assert bench.env.reward_manager.get_term_cfg("alive").weight == 1.5
