"""A run that is stopped and resumed, and runs that earlier versions have stored."""

import shutil

import pytest
import torch

import workbench as wb
from workbench import mdp
from workbench.cli.main import main
from workbench.rl.policies.checkpoints import load_checkpoint
from workbench.rl.policies.selection import SHIPPED
from workbench.rl.training.resuming import read_start
from workbench.rl.training.trainer import Trainer

from support.paths import DATA, ROOT
from support.training import scalars, small, tensors_in


def scheduled(cfg, term="alive"):
    params = {"term_name": term, "weight": 3.0, "num_steps": 12}
    cfg.curriculum["later"] = wb.CurriculumTermCfg(func=mdp.modify_reward_weight, params=params)
    return cfg


def rough():
    """Its episodes are so short that the terrain levels keep falling."""
    cfg = scheduled(small("Velocity-Rough-Go1"), "track_lin_vel_xy_exp")
    cfg.scene.terrain = cfg.scene.terrain.replace(num_rows=6, num_cols=2)
    return cfg.replace(episode_length_s=0.2)


RUNS = {
    "rough terrain": rough,
    "recurrent": lambda: scheduled(small(actor__rnn_type="lstm", critic__rnn_type="gru", actor__rnn_hidden_dim=4)),
    "distillation": lambda: small(distillation__teacher=str(SHIPPED / "Cartpole.pt"), actor__rnn_type="gru"),
    "direct": lambda: small("Cartpole-Direct").replace(episode_length_s=0.2),
}


@pytest.mark.parametrize("kind", RUNS)
def test_on_the_cpu_a_resumed_run_equals_one_that_never_stopped(tmp_path, capsys, kind):
    whole = wb.train(RUNS[kind](), 4, log_dir=tmp_path / "whole", num_envs=6, seed=3, device="cpu")
    parts = wb.train(RUNS[kind](), 1, log_dir=tmp_path / "parts", num_envs=6, seed=3, device="cpu")
    for iterations in (2, 4):  # before and after the curriculum's step
        torch.manual_seed(iterations)
        wb.train(RUNS[kind](), iterations, log_dir=parts, resume=True, device="cpu")
    assert "anew" not in capsys.readouterr().out
    saved = [tensors_in(load_checkpoint(run).trainer) for run in (whole, parts)]
    torch.testing.assert_close(*saved, rtol=0, atol=0)
    assert len(saved[0]) > 10 and scalars(whole) == scalars(parts)


def test_a_resumed_run_keeps_its_options_and_takes_new_ones(tmp_path, capsys, device):
    line = ["train", "Cartpole", f"--device={device}", f"--log-dir={tmp_path}"]
    first = ["--set=rewards.alive.weight=2", "--set=agent.hidden=[8]", "--num-envs=4", "--seed=5"]
    assert main([*line, "--iterations=1", *first]) == 0
    assert main([*line, "--iterations=2", "--resume", "--set=rewards.pole_pos.weight=-3"]) == 0
    config = load_checkpoint(tmp_path).config
    assert [config["rewards"][name]["weight"] for name in ("alive", "pole_pos")] == [2, -3]
    assert (config["seed"], config["scene"]["num_envs"]) == (5, 4) and "anew" not in capsys.readouterr().out
    assert main([*line, "--iterations=3", "--resume", "--num-envs=8"]) == 0
    assert "the envs start anew. The run had another number of envs." in capsys.readouterr().out
    assert main([*line, "--iterations=4", "--resume", "--set=agent.hidden=[9]"]) == 2
    assert "does not fit this task's networks" in capsys.readouterr().err
    (tmp_path / "resume.pt").write_bytes(b"cut short")
    assert main([*line, "--iterations=4", "--resume"]) == 2
    assert "resume.pt' is damaged" in capsys.readouterr().err and load_checkpoint(tmp_path).iteration == 3


def test_a_config_that_was_edited_in_python_resumes_by_its_tasks_name(tmp_path, device):
    cfg = small(algorithm__gamma=0.9, start_from=str(shutil.copy(DATA / "checkpoint-v1.pt", tmp_path)))
    cfg.rewards["alive"].weight, cfg.rewards["calm"] = 7.0, wb.RewardTermCfg(func=mdp.joint_vel_l2, weight=-1.0)
    run = wb.train(cfg, 1, log_dir=tmp_path / "run", num_envs=4, device=device)
    (tmp_path / "checkpoint-v1.pt").unlink()
    with pytest.warns(wb.WorkbenchWarning, match=r"without these terms.*: rewards\.calm"):
        config = load_checkpoint(wb.train("Cartpole", 2, log_dir=run, resume=True, device=device)).config
    assert (config["rewards"]["alive"]["weight"], config["agent"]["algorithm"]["gamma"]) == (7.0, 0.9)


def test_a_version_1_checkpoint_acts_and_resumes_with_its_schedules(make):
    path = DATA / "checkpoint-v1.pt"
    action = wb.load_policy(path)({"policy": torch.tensor([[0.1, -0.2, 0.3, -0.4]])})
    assert float(action) == pytest.approx(0.6462766, abs=1e-6)
    trainer = Trainer(env := make(scheduled(small())))
    trainer.resume(read_start(path))
    trainer.iterate()
    assert (trainer.iteration, env.common_step_counter, env.cfg.rewards["alive"].weight) == (3, 24, 3.0)
    assert trainer.checkpoint().trainer["optimizer_state_dict"]["state"][0]["step"] == 60


@pytest.mark.parametrize("task", ["Ant", "Cartpole", "Velocity-Flat-Go1"])
def test_a_run_of_release_1_resumes_with_its_own_networks_whatever_the_task_now_has(tmp_path, device, task):
    before = load_checkpoint(stored := ROOT / "tests/compat/release_1/data" / task / "checkpoint.pt")
    shutil.copy(stored, tmp_path / f"checkpoint_{before.iteration}.pt")
    cfg = small(task, algorithm__num_learning_epochs=1, algorithm__schedule="fixed")
    after = load_checkpoint(
        wb.train(cfg, before.iteration + 1, log_dir=tmp_path, resume=True, num_envs=4, device=device)
    )
    assert after.iteration == before.iteration + 1
    torch.testing.assert_close(after.policy.layers, before.policy.layers, rtol=0, atol=0.05)


def test_a_run_with_version_2_of_checkpoints_and_version_1_of_the_envs_state_goes_on(tmp_path, capsys):
    run = shutil.copytree(DATA / "run-v2", tmp_path / "run")
    action = wb.load_policy(run)({"policy": torch.tensor([[0.1, -0.2, 0.3, -0.4]])})
    assert float(action) == pytest.approx(0.5130200, abs=1e-6)
    wb.train("Cartpole", 3, log_dir=run, resume=True, device="cpu")
    assert "anew" not in capsys.readouterr().out and load_checkpoint(run).config["rewards"]["alive"]["weight"] == 2
    assert scalars(run)["Loss/value"] == pytest.approx({3: 0.0581636}, rel=1e-3)
