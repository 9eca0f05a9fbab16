"""In Chromium: a blow-up pauses the run, is named, and costs no training."""

import math
import re

import pytest
import torch

pytest.importorskip("panel")
import workbench as wb
from workbench.rl.policies.checkpoints import load_checkpoint

from support.browser import click, expect, named, show, type_into
from support.dashboard import term
from support.helpers import risky_cartpole, script
from support.live import eventually


def test_the_banner_clears_after_the_mend_names_the_next_term_and_a_term_of_weight_0_does_not_pause(tab, served):
    bench, banner = served(risky_cartpole(first=1.0, second=1.0), 3, num_envs=2), tab.get_by_role("alert")
    show(tab, "Rewards")
    for name in ("first", "second"):
        script(bench.env, name, [0.0, math.nan])
        if not bench.playing:
            click(tab, "Play")
        expect(banner).to_contain_text(f"'{name}' of reward/values was not finite in env 1.")
        expect(named(tab, "pace")).to_have_text("paused")
        script(bench.env, name, [0.0, 0.0])
        click(tab, "Play")
        expect(banner).to_have_count(0)
    type_into(tab, "The weight of first", "0")
    expect(tab.get_by_label("Slide the weight of first")).to_have_value("0")
    eventually(lambda: bench.env.cfg.rewards["first"].weight == 0.0)
    script(bench.env, "first", [math.nan, 0.0])
    expect(banner).to_contain_text("Its weight is 0, so the reward is not affected.")
    expect(named(term(tab, "terms", "first"), "hint")).to_have_text("not finite")
    count = bench.env.common_step_counter
    eventually(lambda: bench.env.common_step_counter > count + 20)


@pytest.mark.parametrize("way_on", ["mend", "reset box", "stop and save"])
def test_after_a_nan_training_goes_on_from_or_saves_the_last_good_weights(tab, served, tmp_path, way_on):
    bench = served(risky_cartpole())

    def iterations():
        return len(bench.table("training").rows())

    show(tab, "Training"), type_into(tab, "The number of iterations", "5000"), click(tab, "Train")
    eventually(lambda: iterations() >= 2)
    with bench.paused() as env:
        script(env, "risky", [math.nan] + [0.0] * 7)
    expect(tab.get_by_role("alert").first).to_contain_text("'risky' of reward/values was not finite in env 0")
    expect(named(tab, "pace")).to_have_text("paused")
    good, done = bench._runner.session.training.trainer.policy(), iterations()
    if way_on != "stop and save":
        if way_on == "mend":
            bench.env.reward_manager.set_term("risky", wb.RewardTermCfg(func=wb.mdp.action_l2, weight=-0.01))
        else:
            tab.get_by_label("Reset envs with a NaN").check()
        click(tab, "Play")
        eventually(lambda: iterations() >= done + 2)
        expect(tab.get_by_text("Training is paused")).to_have_count(0)
    click(tab, "Stop and save")
    expect(tab.get_by_label("Policy")).to_have_value(re.compile(r"^trained \S+$"))
    saved = load_checkpoint(next(tmp_path.glob(f"*/*/checkpoint_{iterations()}.pt")))
    assert bench.table("training").to_pandas()["Loss/value"].map(math.isfinite).all()
    # Adam has counted every update since the start, so training did not begin anew.
    assert saved.trainer["optimizer_state_dict"]["state"][0]["step"] == 20 * iterations()
    if way_on == "stop and save":
        assert iterations() == done
        torch.testing.assert_close(saved.policy.layers, good.layers, rtol=0, atol=0, check_device=False)
