"""In Chromium: the views fit their window, and follow the page's theme."""

import pytest

pytest.importorskip("panel")
from workbench import mdp

from support.browser import expect, named, panel_app, show
from support.dashboard import short_cartpole
from support.helpers import Reward

VIEWS = ("Scene", "Modes", "Buffers", "Terminations", "Replay", "Graph", "Training", "Rewards")


CLIPPED = """root => [...root.querySelectorAll('.card, .top > *, nav > *, .card > header > *, .chart, input, select')]
  .filter(element => {
    const box = element.getBoundingClientRect();
    const outer = (element.parentElement.closest('.card') ?? root).getBoundingClientRect();
    const below = !element.closest('.scroll, .curves, .latest') && box.bottom > outer.bottom + 1;
    return box.right > outer.right + 1 || box.left < outer.left - 1 || below;
  }).map(element => element.outerHTML.slice(0, 120))"""


CUT_NAMES = """root => [...root.querySelectorAll('h2, .causes .term, .lists td:first-child')]
  .filter(element => element.scrollWidth > element.clientWidth).map(element => element.textContent)"""


def test_names_are_whole_at_the_width_of_a_notebook(tab, served):
    served(steps=3)
    tab.set_viewport_size({"width": 860, "height": 1400})  # the narrow layouts scroll
    for view, last in (("Buffers", "elements"), ("Terminations", "causes"), ("Modes", "strip"), ("Graph", "kernels")):
        show(tab, view)
        expect(named(tab, last)).to_be_visible()
        assert [tab.locator(".workbench").evaluate(check) for check in (CUT_NAMES, CLIPPED)] == [[], []], view
    tab.set_viewport_size({"width": 1280, "height": 720})


def test_forty_terms_fit_in_every_view_at_both_sizes(tab, served):
    cfg = short_cartpole()
    cfg.rewards |= {f"a_term_with_a_long_name_{k}": Reward(func=mdp.action_l2, weight=-0.01 * k) for k in range(35)}
    served(cfg, 45).scrub(20)
    for width, height in ((1920, 1080), (1280, 720)):
        tab.set_viewport_size({"width": width, "height": height})
        for view in VIEWS:
            show(tab, view)
            expect(tab.locator(".card").first).to_be_visible()
            expect(tab.get_by_text("Waiting for the first frame")).to_have_count(0)
            assert tab.locator(".workbench").evaluate(CLIPPED) == [], view
    swatches = named(tab, "terms").locator(".swatch")
    expect(swatches).to_have_count(40)
    assert len(set(swatches.evaluate_all("all => all.map(swatch => swatch.style.background)"))) == 40


@pytest.mark.parametrize("theme", ["dark", "default"])
def test_a_panel_component_follows_the_theme_of_its_template(tab, tmp_path, theme):
    (tmp_path / "app.py").write_text(
        "import panel as pn\nimport workbench as wb\n"
        "view = wb.Workbench('Cartpole', num_envs=2, device='cpu').panel('rewards')\n"
        f"pn.template.BootstrapTemplate(main=[view], theme='{theme}').servable()\n"
    )
    tab.emulate_media(color_scheme="light" if theme == "dark" else "dark")
    with panel_app(tmp_path / "app.py") as (url, _):
        tab.goto(url)
        expect(named(tab, "terms")).to_be_visible()
        expect(tab.locator(".workbench")).to_have_attribute("data-theme", "dark" if theme == "dark" else "light")
        tab.goto("about:blank")
    tab.emulate_media(color_scheme="light")
