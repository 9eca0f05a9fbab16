"""A NaN or a huge finite number is named and survived: in a plain env, under a trainer and in a workbench."""

import math
import warnings

import pytest
import torch

import workbench as wb
from workbench.cli.main import main
from workbench.rl.policies.checkpoints import load_checkpoint
from workbench.rl.training.trainer import Trainer

from support.helpers import counting, risky_cartpole, script, step
from support.live import command, eventually, read
from support.training import small


def spin(env, env_id, speed):
    env.scene["robot"].write_joint_velocity_to_sim_index(velocity=[[0.0, speed]], env_ids=[env_id])


def weights_of(policy):
    return [weight.cpu() for weight, _ in policy.layers]


def test_a_flung_ant_in_a_plain_env_warns_once_and_the_step_never_waits_for_the_device(make, device):
    env = make("Ant")
    step(env, 2)
    env.scene["robot"].write_root_velocity_to_sim_index([1e6, 0, 0, 0, 0, 0], env_ids=[2])
    action = torch.zeros(4, env.action_dim, device=device)
    with warnings.catch_warnings(record=True, action="always") as caught:
        with counting(device) as counts:
            for _ in range(100):
                env.step(action)
        env.close()
    ours = [str(each.message) for each in caught if each.category is wb.WorkbenchWarning]
    (warning,) = [message for message in ours if "ran out of room" not in message]
    assert warning.startswith("In step 3, ") and " in env 2." in warning and "reset_bad=True" in warning
    assert (counts["graphs"], counts["syncs"]) == (100, 0)


def test_a_huge_reward_and_a_huge_speed_are_named_with_their_env_and_their_limit(make, mode):
    env = make(risky_cartpole(), modes=mode)
    watch = wb.NanWatch(env)
    script(env, "risky", [0.0, 0.0, 1e12, 0.0])
    step(env)
    expected = "In step 1, 'risky' of reward/weighted was past blow_up_limits.reward = 1e+06 in env 2."
    assert str(watch.report()) == expected
    script(env, "risky", [0.0] * 4)
    watch.clear()
    spin(env, 1, 1e4)
    step(env)
    assert (watch.report().env, watch.report().buffer) == (1, "robot/joint_vel")
    assert "blow_up_limits.joint_speed" in str(watch.report())


def test_the_limits_are_settings(make, tmp_path):
    cfg = risky_cartpole()
    cfg.blow_up_limits = cfg.blow_up_limits.replace(reward=None)
    wb.save_config(cfg, tmp_path / "open.yaml")
    env = make(wb.load_config(risky_cartpole(), tmp_path / "open.yaml"))
    watch = wb.NanWatch(env)
    script(env, "risky", [1e12] * 4)
    step(env, 2)
    assert watch.report() is None
    env.blow_up_limits = env.blow_up_limits.replace(reward=100.0)
    step(env)
    assert "reward = 100 " in str(watch.report())
    with pytest.raises(wb.ConfigError, match=r"blow_up_limits\.reward must be"):
        env.blow_up_limits = env.blow_up_limits.replace(reward=-1.0)


def test_episodes_that_the_watch_ends_have_a_cause_of_their_own_and_are_listed(device):
    with wb.Workbench(risky_cartpole(), num_envs=4, device=device) as bench:
        bench.nan_watch.reset_bad = True
        bench.step(4)
        script(bench.env, "risky", [0.0, 1e12, 0.0, 0.0])
        _, reward, terminated, _, extras = step(bench.env)
        assert (float(reward[1]), terminated.tolist()) == (0.0, [False, True, False, False])
        assert float(extras["log"]["Episode_Termination/blow-up"]) == 0.25
        assert bench.env.termination_manager.last_episode_reasons(1) == ["blow-up"]
        assert {row["cause"]: row["episodes"] for row in bench.table("terminations").rows()}["blow-up"] == 1
        (episode,) = read(bench, "episodes")["episodes"]
        assert (episode["step"], episode["env"], episode["length"], list(episode["causes"])) == (5, 1, 5, ["blow-up"])


@pytest.mark.parametrize("value", [math.nan, 1e12])
def test_a_trainer_learns_nothing_from_a_blow_up_and_goes_on_once_it_is_mended(make, value):
    trainer = Trainer(env := make(small(risky_cartpole())))
    trainer.iterate()
    before = weights_of(trainer.policy())
    script(env, "risky", [0.0, 0.0, 0.0, value])
    with pytest.raises(wb.WorkbenchError, match=r"In step 9, 'risky' of reward/\w+ was .* in env 3"):
        trainer.iterate()
    torch.testing.assert_close(weights_of(trainer.policy()), before, rtol=0, atol=0)
    script(env, "risky", [0.0] * 4)
    trainer.recover()
    env.episode_length_buf = env.max_episode_length - 4  # so that the log's older values come first
    statistics = trainer.iterate()
    assert trainer.iteration == 2 and all(abs(value) < 1e3 for value in statistics.values())


def test_the_train_command_names_a_blow_up_and_saves_the_last_good_weights(tmp_path, capsys, device):
    (tmp_path / "task.py").write_text(
        "import torch\nimport workbench as wb\n"
        "def late(env):\n"
        "    return torch.full((env.num_envs,), 1e12 * (env.common_step_counter == 70), device=env.device)\n"
        "def make_cfg():\n"
        "    cfg = wb.task_cfg('Cartpole')\n"
        "    cfg.rewards['late'] = wb.RewardTermCfg(func=late, weight=1.0)\n"
        "    return cfg\n"
    )
    line = ["train", f"{tmp_path}/task.py:make_cfg", "--num-envs=4", "--modes=stable", "--iterations=4"]
    assert main([*line, f"--device={device}", f"--log-dir={tmp_path}/stopped"]) != 0
    (saved,) = tmp_path.glob("stopped/checkpoint_*.pt")
    message = capsys.readouterr().err
    assert all(part in message for part in ("step 70, 'late'", "--reset-bad-envs", str(saved))), message
    assert "Traceback" not in message and load_checkpoint(saved).iteration == 2
    assert main([*line, f"--device={device}", f"--log-dir={tmp_path}/on", "--reset-bad-envs"]) == 0
    assert "4 episodes were ended by blow-ups" in capsys.readouterr().out


def test_a_step_after_the_mend_clears_the_notice_and_the_next_fault_pauses_again(device):
    with wb.Workbench(risky_cartpole(first=1.0, second=1.0), num_envs=2, device=device) as bench:
        for name in ("first", "second", "first"):
            bench.step(150)
            assert read(bench, "status")["notices"] == []
            script(bench.env, name, [0.0, math.nan])
            bench.play()
            eventually(lambda: not bench.playing)
            (notice,) = read(bench, "status")["notices"]
            assert f"'{name}' of reward/values was not finite in env 1" in notice
            script(bench.env, name, [0.0, 0.0])


def test_a_nan_stops_a_run_that_is_flat_out_at_once_or_on_cuda_within_four_steps_and_shows_its_own_step(device):
    envs, bad, late = (4, 2, 0) if device == "cpu" else (4096, 4000, 4)
    with wb.Workbench(risky_cartpole(), num_envs=envs, device=device) as bench:
        command(bench, "speed", real_time=False)
        bench.play()
        eventually(lambda: bench.env.common_step_counter > 200 and read(bench, "status")["rate"] > 0.0)
        with bench.paused() as env:
            script(env, "risky", [math.nan if index == bad else 0.0 for index in range(envs)])
            bad_step = env.common_step_counter + 1
        eventually(lambda: not bench.playing)
        status = read(bench, "status")
        assert status["notices"] == [f"In step {bad_step}, 'risky' of reward/values was not finite in env {bad}."]
        assert (status["moment"]["step"], status["selected"]) == (bad_step, bad)
        assert bad_step <= status["step"] <= bad_step + late
        assert math.isnan(bench.timeline.at(bad_step, "reward/total")[bad, 0])
        assert math.isfinite(bench.timeline.at(bad_step - 1, "reward/total")[bad, 0])
