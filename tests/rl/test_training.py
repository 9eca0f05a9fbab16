"""`workbench train`, its files, and the trainer beneath it."""

import os
import signal
import warnings
from importlib import metadata

import pytest
import torch
import yaml

import workbench as wb
from workbench.cli.main import main
from workbench.rl.policies.checkpoints import load_checkpoint, save_checkpoint
from workbench.rl.training.provenance import task_sources
from workbench.rl.training.trainer import Trainer

from support.training import scalars, small, torchrun


def test_a_run_logs_every_term_resumes_and_is_never_written_over(tmp_path, capsys, device):
    command = ["train", "Cartpole", "--num-envs", "32", "--device", device, "--log-dir", str(tmp_path)]
    assert main([*command, "--resume"]) == 2
    assert "no checkpoint" in capsys.readouterr().err
    assert main([*command, "--iterations", "2", "--set", "rewards.alive.weight=2"]) == 0
    assert wb.load_config("Cartpole", tmp_path / "config.yaml").rewards["alive"].weight == 2
    assert "joint_pos" in (tmp_path / "io_descriptors.yaml").read_text()
    for more, message in (([], "already holds a run"), (["--resume", "--iterations", "2"], "2 iterations already")):
        assert main(command + more) == 2
        assert message in capsys.readouterr().err
    assert main([*command, "--iterations", "3", "--resume"]) == 0
    assert load_checkpoint(tmp_path / "checkpoint_3.pt").trainer["optimizer_state_dict"]["state"][0]["step"] == 60
    logged, cfg = scalars(tmp_path), wb.task_cfg("Cartpole")
    assert list(logged["Loss/value"]) == [1, 2, 3]
    assert {f"Episode_Reward/{name}" for name in cfg.rewards} <= set(logged)
    assert {f"Episode_Termination/{name}" for name in cfg.terminations} <= set(logged)
    with warnings.catch_warnings(action="always"):  # of the terms that the Ant lacks
        assert main(["train", "Ant", *command[2:], "--resume"]) == 2
    assert "takes 4 observations and gives 1 actions, but the task has 60 and 8" in capsys.readouterr().err


def test_a_runs_folder_says_where_it_came_from_and_weights_and_biases_gets_the_curves(tmp_path, monkeypatch, device):
    for name, value in {"MODE": "offline", "SILENT": "true", "ERROR_REPORTING": "false"}.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    for name in ("CACHE_DIR", "CONFIG_DIR", "DATA_DIR"):
        monkeypatch.setenv(f"WANDB_{name}", str(tmp_path / "home"))
    source = "import workbench as wb\n\ndef make_cfg():  # é\n    return wb.task_cfg('Cartpole')\n"
    (tmp_path / "mine.py").write_text(source)
    options = ["--set=agent.logger=wandb", "--set=agent.hidden=[8]", "--seed=7", "--num-envs=4", "--iterations=2"]
    assert (
        main(["train", f"{tmp_path}/mine.py:make_cfg", f"--log-dir={tmp_path}/run", f"--device={device}", *options])
        == 0
    )
    record = yaml.safe_load((tmp_path / "run/run.yaml").read_text())
    assert (record["seed"], record["num_envs"], record["versions"]["torch"]) == (7, 4, metadata.version("torch"))
    assert record["config"]["rewards"]["alive"]["func"].endswith(":is_alive")
    assert record["config"]["agent"]["hidden"] == load_checkpoint(tmp_path / "run").config["agent"]["hidden"] == [8]
    assert (tmp_path / "run/source/mine.py").read_text() == source
    (logged,) = (path.read_bytes() for path in tmp_path.glob("run/wandb/offline-run-*/*.wandb"))
    assert logged.count(b"Loss/value") >= 2 and b"warp-workbench" in logged
    assert repr(scalars(tmp_path / "run")["Loss/value"][2])[:6].encode() in logged


@pytest.mark.parametrize(("program", "argument", "kept"), [("mine.py", "train", True), ("workbench", "serve", False)])
def test_a_users_script_is_kept_as_source_and_the_command_is_not(tmp_path, monkeypatch, program, argument, kept):
    (tmp_path / program).write_text("# the program")
    monkeypatch.setattr("sys.argv", [program, argument])
    monkeypatch.setattr("__main__.__file__", str(tmp_path / program), raising=False)
    assert ("# the program\n" in task_sources(wb.task_cfg("Cartpole")).values()) == kept


@pytest.mark.parametrize(("asked", "taken"), [(None, 6), (9, 9)])
def test_max_envs_limits_only_the_default_number_of_envs(tmp_path, asked, taken, device):
    run = wb.train(small(max_envs=6), 1, log_dir=tmp_path / "run", num_envs=asked, device=device)
    assert yaml.safe_load((run / "run.yaml").read_text())["num_envs"] == taken


def test_statistics_are_means_over_the_episodes_that_ended(make):
    cfg = wb.task_cfg("Cartpole")
    cfg.episode_length_s, cfg.rewards = 3 / 60, {"alive": cfg.rewards["alive"]}
    trainer = Trainer(make(small(cfg)))
    trainer.iterate()  # the first episodes are cut short
    statistics = trainer.iterate()
    assert (statistics["Train/steps"], statistics["Train/return"]) == pytest.approx((3, 3 / 60))


def test_ctrl_c_ends_the_iteration_and_saves_it(device, tmp_path):
    def interrupt(env):
        if env.common_step_counter == 12:
            signal.raise_signal(signal.SIGINT)
        return torch.zeros(env.num_envs, device=env.device)

    cfg, handler = wb.task_cfg("Cartpole"), signal.getsignal(signal.SIGINT)
    cfg.rewards["interrupt"] = wb.RewardTermCfg(func=interrupt, weight=1.0)
    with pytest.raises(KeyboardInterrupt):
        wb.train(small(cfg), 9, log_dir=tmp_path, num_envs=4, device=device, modes="stable")
    assert load_checkpoint(tmp_path / "checkpoint_2.pt").iteration == 2
    assert signal.getsignal(signal.SIGINT) is handler


def test_a_file_that_is_no_checkpoint_is_named_and_runs_no_code(make, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    path = tmp_path / "é ü.pt"
    with pytest.raises(wb.ConfigError, match="Cannot read"):
        wb.load_policy(path)
    save_checkpoint(Trainer(make(small())).checkpoint(), path)
    whole, good = path.read_bytes(), torch.load(path)
    for data in (b"", b"text", whole[: len(whole) // 2]):
        path.write_bytes(data)
        with pytest.raises(wb.ConfigError, match="is damaged"):
            wb.load_policy(path)
    for content, message in (
        (MakesAFolder(), "pickled code"),
        ({"actor_state_dict": {}}, "not a checkpoint"),
        (good | {"version": 3}, "format version 3"),
        (good | {"policy": good["policy"] | {"layers": good["policy"]["layers"][1:]}}, "do not follow from 4"),
    ):
        torch.save(content, path)
        with pytest.raises(wb.ConfigError, match=message):
            wb.load_policy(path)
    assert not (tmp_path / "ran").exists()


def test_two_ranks_have_their_own_seeds_shared_statistics_one_writer_and_resume_exactly(tmp_path):
    (tmp_path / "runs.py").write_text(
        "import sys\nimport torch\nimport workbench as wb\nfrom workbench.cli.main import main\n"
        "def make_cfg():\n"
        "    cfg = wb.task_cfg('Cartpole')\n"
        "    seed = lambda env: torch.full((env.num_envs,), float(env.cfg.seed))\n"
        "    cfg.episode_length_s, cfg.rewards = 1 / 60, {'seed': wb.RewardTermCfg(func=seed, weight=60.0)}\n"
        "    return cfg\n"
        "if __name__ == '__main__':\n"
        "    torch.distributed.init_process_group('gloo')\n"
        "    for options in sys.argv[1:]:\n"
        "        assert not main(['train', f'{__file__}:make_cfg', '--device=cpu', *options.split()])\n"
    )
    start, whole, parts = "--num-envs=4 --seed=10 --modes=stable", tmp_path / "whole", tmp_path / "parts"
    runs = [f"{start} --log-dir={whole} --iterations=2", f"{start} --log-dir={parts} --iterations=1"]
    printed = torchrun(tmp_path / "runs.py", *runs, f"--resume --modes=stable --log-dir={parts} --iterations=2")
    assert (printed.count("Saved"), len(list(whole.glob("events.*")))) == (3, 1) and "anew" not in printed
    assert scalars(whole)["Train/return"] == pytest.approx({1: 10.5, 2: 10.5})
    torch.testing.assert_close(*(wb.load_policy(run).layers for run in (whole, parts)), rtol=0, atol=0)
