"""`workbench train`, its files, and the trainer beneath it."""

import os
import signal
import subprocess
import sys
from dataclasses import replace

import onnx
import pytest
import torch

import workbench as wb
from workbench import mdp
from workbench.cli.main import main
from workbench.rl.policies.checkpoints import load_checkpoint, save_checkpoint
from workbench.rl.policies.export import export_onnx
from workbench.rl.training.loop import train
from workbench.rl.training.run_folder import RunFolder
from workbench.rl.training.settings import PpoSettings, settings_for
from workbench.rl.training.trainer import Trainer

from support.paths import DATA

SMALL = PpoSettings(iterations=2, steps_per_env=8, hidden=(8, 8))


def scalars(folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(folder)).Reload()
    return {tag: {event.step: event.value for event in events.Scalars(tag)} for tag in events.Tags()["scalars"]}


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
    assert main(["train", "Ant", *command[2:], "--resume"]) == 2
    assert "takes 4 observations and gives 1 actions, but the task has 60 and 8" in capsys.readouterr().err


def test_a_version_1_checkpoint_acts_and_resumes_with_its_schedules(make):
    path, cfg = DATA / "checkpoint-v1.pt", wb.task_cfg("Cartpole")
    action = wb.load_policy(path)({"policy": torch.tensor([[0.1, -0.2, 0.3, -0.4]])})
    assert float(action) == pytest.approx(0.6462766, abs=1e-6)
    params = {"term_name": "alive", "weight": 3.0, "num_steps": 12}
    cfg.curriculum["later"] = wb.CurriculumTermCfg(func=mdp.modify_reward_weight, params=params)
    trainer = Trainer(env := make(cfg), SMALL)
    trainer.resume(path)
    trainer.iterate()
    assert (trainer.iteration, env.common_step_counter, env.cfg.rewards["alive"].weight) == (3, 24, 3.0)
    assert trainer.checkpoint().trainer["optimizer_state_dict"]["state"][0]["step"] == 60


@pytest.mark.parametrize("normalize", [True, False])
def test_the_saved_policy_and_its_onnx_model_act_as_the_actor_does(make, tmp_path, normalize):
    from onnx.reference import ReferenceEvaluator

    trainer = Trainer(make("Cartpole", 8), replace(SMALL, normalize=normalize))
    trainer.iterate()
    save_checkpoint(trainer.checkpoint(), tmp_path / "a.pt")
    policy, observations = wb.load_policy(tmp_path / "a.pt"), trainer.env.get_observations()
    expected = trainer._ppo.actor(observations).detach()
    torch.testing.assert_close(policy(dict(observations)), expected)
    export_onnx(policy, tmp_path / "a.onnx")
    onnx.checker.check_model(tmp_path / "a.onnx", full_check=True)
    (actions,) = ReferenceEvaluator(str(tmp_path / "a.onnx")).run(None, {"obs": observations["policy"].cpu().numpy()})
    torch.testing.assert_close(torch.from_numpy(actions), expected.cpu())


def test_the_critic_sees_its_own_group(make):
    cfg = wb.task_cfg("Cartpole")
    cfg.observations["critic"] = wb.ObservationGroupCfg(terms={"q": wb.ObservationTermCfg(func=mdp.joint_pos_rel)})
    ppo = Trainer(make(cfg), SMALL)._ppo
    assert (ppo.actor.obs_dim, ppo.critic.obs_dim) == (4, 2)


def test_statistics_are_means_over_the_episodes_that_ended(make):
    cfg = wb.task_cfg("Cartpole")
    cfg.episode_length_s, cfg.rewards = 3 / 60, {"alive": cfg.rewards["alive"]}
    trainer = Trainer(make(cfg), SMALL)
    trainer.iterate()  # the first episodes are cut short
    statistics = trainer.iterate()
    assert (statistics["Train/steps"], statistics["Train/return"]) == pytest.approx((3, 3 / 60))


def test_ctrl_c_ends_the_iteration_and_saves_it(make, tmp_path):
    def interrupt(env):
        if env.common_step_counter == 12:
            signal.raise_signal(signal.SIGINT)
        return torch.zeros(env.num_envs, device=env.device)

    cfg, handler = wb.task_cfg("Cartpole"), signal.getsignal(signal.SIGINT)
    cfg.rewards["interrupt"] = wb.RewardTermCfg(func=interrupt, weight=1.0)
    with pytest.raises(KeyboardInterrupt), RunFolder(tmp_path) as folder:
        train(make(cfg, modes="stable"), replace(SMALL, iterations=9), folder)
    assert load_checkpoint(tmp_path / "checkpoint_2.pt").iteration == 2
    assert signal.getsignal(signal.SIGINT) is handler


def test_a_file_that_is_no_checkpoint_is_named_and_runs_no_code(make, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    path = tmp_path / "é ü.pt"
    with pytest.raises(wb.ConfigError, match="Cannot read"):
        wb.load_policy(path)
    save_checkpoint(Trainer(make("Cartpole"), SMALL).checkpoint(), path)
    whole, good = path.read_bytes(), torch.load(path)
    for data in (b"", b"text", whole[: len(whole) // 2]):
        path.write_bytes(data)
        with pytest.raises(wb.ConfigError, match="is damaged"):
            wb.load_policy(path)
    for content, message in (
        (MakesAFolder(), "pickled code"),
        ({"actor_state_dict": {}}, "not a checkpoint"),
        (good | {"version": 2}, "format version 2"),
        (good | {"policy": good["policy"] | {"layers": good["policy"]["layers"][1:]}}, "do not follow from 4"),
    ):
        torch.save(content, path)
        with pytest.raises(wb.ConfigError, match=message):
            wb.load_policy(path)
    assert not (tmp_path / "ran").exists()


def test_settings_go_by_the_family_of_the_task():
    assert settings_for("Cartpole-Direct") == settings_for("Cartpole") != settings_for("Cartpoles") == PpoSettings()


def test_two_ranks_have_their_own_seeds_shared_statistics_and_one_writer(tmp_path):
    (tmp_path / "task.py").write_text(
        "import torch\nimport workbench as wb\n"
        "def make_cfg():\n"
        "    cfg = wb.task_cfg('Cartpole')\n"
        "    seed = lambda env: torch.full((env.num_envs,), float(env.cfg.seed))\n"
        "    cfg.episode_length_s, cfg.rewards = 1 / 60, {'seed': wb.RewardTermCfg(func=seed, weight=60.0)}\n"
        "    return cfg\n"
    )
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launch += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    options = ["--device=cpu", "--num-envs=4", "--seed=10", "--iterations=2", "--modes=stable"]
    done = subprocess.run(
        [*launch, "-m", "workbench", "train", f"{tmp_path}/task.py:make_cfg", f"--log-dir={tmp_path}/run", *options],
        capture_output=True,
        text=True,
        timeout=400,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Saved") == len(list(tmp_path.glob("run/events.*"))) == 1
    assert scalars(tmp_path / "run")["Train/return"] == pytest.approx({1: 10.5, 2: 10.5})
