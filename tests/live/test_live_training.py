"""Training inside the workbench, and a dashboard attached to the user's own loop."""

import math
import threading
import time

import pytest
import torch

import workbench as wb
from workbench import mdp

from support.helpers import Obs, Reward, script, scripted_reward, step
from support.live import command, eventually, read


@pytest.fixture
def bench(device, tmp_path):
    with wb.Workbench("Cartpole", policy="random", num_envs=64, device=device, output_dir=tmp_path) as bench:
        yield bench


def iteration(bench):
    return read(bench, "training")["iteration"]


def test_it_learns_saves_and_goes_on_under_the_trained_policy(bench, tmp_path):
    folder = bench.train(40)
    bench.wait_for_training()
    curves = bench.table("training").to_pandas()
    assert curves["iteration"].tolist() == list(range(1, 41))
    assert curves["Episode_Reward/pole_pos"][-8:].mean() > curves["Episode_Reward/pole_pos"][8:16].mean()
    assert folder.parent == tmp_path / "Cartpole"
    bench.pause()
    observations, _ = bench.env.reset()
    bench.step()
    torch.testing.assert_close(
        bench.env.action_manager.action, wb.load_policy(folder / "checkpoint_40.pt")(observations)
    )
    with wb.Workbench("Cartpole", num_envs=2, device=bench.env.device, output_dir=tmp_path) as later:
        command(later, "policy", name=f"policy {folder.name}/checkpoint_40.pt")
        assert read(later, "status")["policy"].endswith("checkpoint_40.pt")


def test_an_edit_counts_from_the_next_step_and_is_marked_while_the_views_stay_live(bench):
    snapshot, folder = bench.env.snapshot(), bench.train(10_000)
    eventually(lambda: iteration(bench) >= 2)
    bench.pause()
    count = bench.env.common_step_counter
    command(bench, "edit", manager="reward", term="alive", name="weight", value=7.0)
    command(bench, "step")
    eventually(lambda: read(bench, "status")["step"] == count + 1)
    before, after = bench.table("rewards").to_pandas()["weighted/alive"][-2:]
    assert (round(before), round(after)) == (1, 7)
    assert read(bench, "training")["edits"] == [(count / 32, "reward term 'alive': weight = 7.0")]
    for refused, message in (
        (lambda: bench.env.restore(snapshot), "snapshot cannot be restored during training"),
        (lambda: bench.env.observation_manager.add_term("policy/more", Obs(func=mdp.last_action)), "shape of an"),
        (bench.reset, "cannot be reset while training"),
        (bench.train, "Training cannot start while training"),
        (lambda: command(bench, "task", name="Ant"), "cannot be changed"),
    ):
        with pytest.raises(wb.ConfigError, match=message):
            refused()
    assert bench.timeline.replay(count - 3).advance(4).deviation().value < 1e-3
    bench.env.reward_manager.add_term("calm", Reward(func=mdp.action_l2, weight=-0.01))
    bench.play()
    eventually(lambda: "Episode_Reward/calm" in read(bench, "training")["curves"])
    bench.stop_training()
    assert (folder / f"checkpoint_{iteration(bench)}.pt").exists()
    assert wb.load_config(bench.env.cfg, folder / f"config_{iteration(bench)}.yaml").rewards["alive"].weight == 7.0
    assert "weight = 7.0" in " ".join(bench.table("training").to_pandas()["edits"])
    bench.env.restore(snapshot)


def test_a_nan_pauses_training_unless_bad_envs_are_reset(bench):
    bench.env.reward_manager.add_term("risky", Reward(func=scripted_reward, weight=1.0, params={"name": "risky"}))
    script(bench.env, "risky", [math.nan] + [0.0] * 63)
    bench.train(2)
    with pytest.raises(wb.WorkbenchError, match="'risky' of reward/values was not finite in env 0"):
        bench.wait_for_training()
    assert "'risky' of reward/values" in read(bench, "status")["notices"][0]
    bench.nan_watch.reset_bad = True
    bench.play()
    bench.wait_for_training()
    assert read(bench, "status")["bad_resets"] >= 2 * 32
    assert bench.table("training").to_pandas()["Loss/value"].notna().all()


def test_closing_a_paused_training_run_saves_it(device, tmp_path):
    before = set(threading.enumerate())

    def own_threads():
        return [thread for thread in set(threading.enumerate()) - before if thread.name.startswith("workbench")]

    with wb.Workbench("Cartpole", num_envs=8, device=device) as bench:
        bench.train(10_000, log_dir=tmp_path)
        bench.pause()
        assert own_threads()
    assert len(list(tmp_path.glob("checkpoint_*.pt"))) == 1
    eventually(lambda: not own_threads())


def test_attach_follows_and_holds_a_loop_of_ones_own(make, exact):
    pytest.importorskip("panel")
    env, alone = make("Cartpole"), make("Cartpole")
    with wb.attach(env, port=0) as bench:
        assert bench.url.startswith("http://127.0.0.1:")
        with pytest.raises(wb.ConfigError, match="attached already"):
            wb.attach(env)
        step(env, 150)
        bench.pause()
        loop = threading.Thread(target=step, args=(env, 200))
        loop.start()
        command(bench, "step")
        eventually(lambda: env.common_step_counter == 151)
        time.sleep(0.3)
        assert (loop.is_alive(), read(bench, "rewards")["counted"]) == (True, 151)
        bench.play()
        loop.join()
        curves = bench.table("training").to_pandas()
        assert (curves["step"].tolist(), curves["Reward/alive"][0]) == ([100, 200, 300], 1.0)
        bench.pause()
    step(alone, 351)
    step(env)  # closing has let go of the loop
    torch.testing.assert_close(
        env.scene["robot"].data.joint_pos.torch, alone.scene["robot"].data.joint_pos.torch, **exact
    )


def test_training_starts_its_curricula_at_0_after_the_run_has_played_and_keeps_the_users_edits(device, tmp_path):
    cfg = wb.task_cfg("Cartpole")
    later = {"term_name": "alive", "weight": 3.0, "num_steps": 40}
    cfg.curriculum["later"] = wb.CurriculumTermCfg(func=mdp.modify_reward_weight, params=later)
    with wb.Workbench(cfg, num_envs=4, device=device, output_dir=tmp_path) as bench:
        bench.step(60)
        bench.env.set_reward_weight("pole_vel", -0.5)
        assert bench.env.cfg.rewards["alive"].weight == 3.0
        folder = bench.train(2)
        bench.wait_for_training()
        bench.pause()
        alive = bench.table("rewards").to_pandas().set_index("step")["weighted/alive"]
        assert (alive[1], alive[40], alive[41]) == (1.0, 1.0, 3.0)
        saved = wb.load_config(cfg, folder / "config.yaml").rewards
        assert (saved["alive"].weight, saved["pole_vel"].weight) == (1.0, -0.5)
