"""Sweeps: runs that share a simulation, and runs that take turns."""

import json
import shutil
import signal

import pytest
import torch

import workbench as wb
from workbench import mdp
from workbench.cli.main import main
from workbench.rl.policies.checkpoints import load_checkpoint
from workbench.rl.sweeps import plan

from support.paths import DATA
from support.training import brief, scalars, tensors_in, torchrun

WEIGHT = "rewards.pole_pos.weight"


def swept(cfg, vary, folder, iterations=3, **options):
    options = {"num_envs": 8, "device": "cpu", "episodes": 0} | options
    report = wb.sweep(cfg, vary, iterations, log_dir=folder, **options)
    return report, sorted(folder.glob("*/"))


def weights(run):
    return tensors_in(load_checkpoint(run).trainer["actor_state_dict"])


def near(env, limit):
    return (env.scene["robot"].data.joint_pos.torch[:, 1].abs() < limit).float()


def test_a_variant_is_the_same_beside_any_neighbours_and_learns_as_it_does_alone(tmp_path):
    def cfg():
        made = brief(actor__rnn_type="gru", actor__rnn_hidden_dim=4)
        made.rewards["near"] = wb.RewardTermCfg(func=near, weight=1.0, params={"limit": 0.3})
        return made

    limit = "rewards.near.params.limit"
    _, first = swept(cfg(), {WEIGHT: [-2.0, 5.0], limit: [0.5, 0.1]}, tmp_path / "a")
    _, second = swept(cfg(), {WEIGHT: [7.0, 5.0], limit: [0.2, 0.1]}, tmp_path / "b")
    assert len(list(tmp_path.glob("a/resume_*.pt"))) == 1  # one simulation
    torch.testing.assert_close(weights(first[3]), weights(second[3]), rtol=0, atol=0)
    assert scalars(first[3]) == scalars(second[3]) != scalars(first[2])
    # The first block of envs has the random streams of a run that is alone.
    own = wb.load_config(cfg(), first[0] / "config.yaml")
    assert (own.rewards["pole_pos"].weight, own.rewards["near"].params, own.scene.num_envs) == (-2.0, {"limit": 0.5}, 8)
    alone = wb.train(own, log_dir=tmp_path / "alone", device="cpu")
    torch.testing.assert_close(weights(first[0]), weights(alone), rtol=0, atol=1e-4)
    shared_curves, own_curves = scalars(first[0]), scalars(alone)
    assert shared_curves.keys() == own_curves.keys() and "Episode_Termination/time_out" in own_curves
    for name in own_curves.keys() - {"Loss/surrogate"}:  # which is too near 0 for a relative bound
        assert shared_curves[name] == pytest.approx(own_curves[name], rel=1e-3), name
    assert load_checkpoint(wb.train(cfg(), 4, log_dir=first[1], resume=True, device="cpu")).iteration == 4


def test_the_go1s_own_metrics_are_logged_for_each_variant_as_alone(tmp_path, device):
    report, runs = swept(brief("Velocity-Flat-Go1"), {"agent.hidden": [[8, 8], [4]]}, tmp_path / "a", 1, device=device)
    alone = wb.train(brief("Velocity-Flat-Go1"), 1, log_dir=tmp_path / "alone", num_envs=8, device=device)
    name = "Metrics/base_velocity/error_vel_xy"
    assert not report.problems  # such as a step that is not captured
    assert scalars(runs[0])[name] == pytest.approx(scalars(alone)[name], rel=0.02) != scalars(runs[1])[name]


def test_only_variants_that_differ_in_rewards_learners_or_seeds_share_a_simulation():
    def sizes(task, vary, seeds=None, envs=8):
        return [len(group) for group in plan.groups_of(plan.runs_of(wb.task_cfg(task), vary, seeds), envs)]

    assert sizes("Cartpole", {WEIGHT: [1, 2], "agent.algorithm.gamma": [0.9, 0.99]}, [0, 1]) == [8]
    assert sizes("Cartpole", {WEIGHT: [1, 2, 3], "decimation": [1, 2]}) == [3, 3]
    assert sizes("Cartpole", {"rewards.pole_pos": [None, {"weight": 1}, {"weight": 2}]}) == [1, 2]
    assert sizes("Cartpole", {"agent.num_steps_per_env": [8, 16]}) == [1, 1]
    assert sizes("Cartpole-Direct", {"reward_weights.alive": [1, 2]}) == [2]
    assert sizes("Cartpole", {WEIGHT: [1, 2, 3]}, envs=30_000) == [2, 1]
    assert sizes("Reach-Franka", {"rewards.action_rate.weight": [-1, -2]}) == [1, 1]  # a curriculum sets it later


@pytest.mark.parametrize(
    ("func", "address"), [(mdp.modify_term_cfg, WEIGHT), (mdp.modify_env_param, "reward_manager.cfg.pole_pos.weight")]
)
def test_rewards_that_a_curriculum_may_change_by_address_are_not_shared(func, address):
    cfg, params = wb.task_cfg("Cartpole"), {"address": address, "modify_fn": lambda env, env_ids, old: -9.0}
    cfg.curriculum["later"] = wb.CurriculumTermCfg(func=func, params=params)
    assert [len(group) for group in plan.groups_of(plan.runs_of(cfg, {WEIGHT: [1, 2]}, [0, 1]), 8)] == [2, 2]


def last_total(env):
    return env.buffers["reward/total"].torch


def echo(env):
    return sum(env.reward_manager.get_term(name) for name in ["pole_pos"])


class Indirect(wb.ManagerTermBase):
    def __call__(self, env):
        return last_total(env)


def still(env):
    return env.action_manager.action[:, 0]


@pytest.mark.parametrize(("func", "sizes"), [(last_total, [1, 1]), (echo, [1, 1]), (Indirect, [1, 1]), (still, [2])])
def test_rewards_that_a_term_reads_are_not_shared(func, sizes):
    cfg = wb.task_cfg("Cartpole")
    cfg.rewards["own"] = wb.RewardTermCfg(func=func, weight=1.0)
    assert [len(group) for group in plan.groups_of(plan.runs_of(cfg, {WEIGHT: [1, 2]}, None), 8)] == sizes


def test_the_ranking_goes_by_the_tasks_measures_and_not_by_return(tmp_path, device):
    def effort(env):
        return env.action_manager.action[:, 0]

    cfg = brief(algorithm__learning_rate=1e-2).replace(measures={"push": wb.MeasureCfg(func=effort, at_least=0.2)})
    cfg.rewards = {"alive": cfg.rewards["alive"], "push": wb.RewardTermCfg(func=effort, weight=1.0)}
    vary = {"rewards.push.weight": [-500.0, 50.0]}
    report, runs = swept(cfg, vary, tmp_path, 10, seeds=[3, 4], num_envs=32, episodes=4, device=device)
    best, worst = report.rows()
    assert (best["rank"], best["rewards.push.weight"], best["seeds"], best["goals met"]) == (1, 50.0, 2, 1)
    assert (worst["rank"], worst["goals met"]) == (2, 0) and worst["push"] < 0.0
    assert scalars(runs[0])["Train/return"][10] > scalars(runs[2])["Train/return"][10] and "seed3" in runs[0].name


@pytest.mark.parametrize("value", [float("nan"), 1e12])
def test_one_variants_blow_up_spares_the_rest(tmp_path, value):
    def risky(env, step):
        return torch.where(env.buffers["env/step_count"].torch == step, value, 0.0).expand(env.num_envs)

    def cfg():
        made = brief()
        made.rewards["risky"] = wb.RewardTermCfg(func=risky, weight=1.0, params={"step": 99})
        return made

    report, runs = swept(cfg(), {"rewards.risky.params.step": [12, 99]}, tmp_path / "a", episodes=0)
    assert [load_checkpoint(run).iteration for run in runs] == [1, 3]
    (problem,) = report.problems
    assert problem.startswith(f"{runs[0].name}: It stopped in iteration 2. The reward term 'risky' was not finite")
    healthy = swept(cfg(), {"rewards.risky.params.step": [98, 99]}, tmp_path / "b")[1]
    torch.testing.assert_close(weights(runs[1]), weights(healthy[1]), rtol=0, atol=0)
    report, runs = swept(cfg(), {"rewards.risky.params.step": [12, 99]}, tmp_path / "c", reset_bad_envs=True)
    assert not report.problems and load_checkpoint(runs[0]).iteration == 3


def test_a_stopped_sweep_resumes_as_if_it_had_never_stopped(tmp_path):
    stops = [12]

    def interrupt(env):
        if env.common_step_counter in stops:
            stops.clear()
            signal.raise_signal(signal.SIGINT)
        return torch.zeros(env.num_envs)

    cfg, vary = brief(), {"decimation": [2, 1], WEIGHT: [-1.0, -2.0]}
    cfg.rewards["interrupt"] = wb.RewardTermCfg(func=wb.warp_capturable(False)(interrupt), weight=1.0)
    with pytest.raises(KeyboardInterrupt), pytest.warns(wb.WorkbenchWarning):
        swept(cfg, vary, tmp_path / "parts")
    assert [load_checkpoint(run).iteration for run in sorted(tmp_path.glob("parts/*/"))] == [2, 2]
    with pytest.raises(wb.ConfigError, match="already holds a sweep"):
        swept(cfg, vary, tmp_path / "parts")
    with pytest.raises(wb.ConfigError, match="other values or seeds"):
        swept(cfg, {WEIGHT: [-1.0]}, tmp_path / "parts", resume=True)
    with pytest.raises(wb.ConfigError, match=r"had episode_length_s=0\.2"):
        swept(cfg.replace(episode_length_s=1.0), vary, tmp_path / "parts", resume=True)
    parts = swept(cfg, vary, tmp_path / "parts", resume=True, num_envs=None)[1]
    whole = swept(cfg, vary, tmp_path / "whole")[1]
    torch.testing.assert_close([*map(weights, parts)], [*map(weights, whole)], rtol=0, atol=0)
    assert len(parts) == 4 and [*map(scalars, parts)] == [*map(scalars, whole)]


@pytest.mark.parametrize("state", ["older", "later", "missing"])
def test_a_sweep_whose_state_is_not_of_its_checkpoints_resumes_at_their_step(tmp_path, capsys, state):
    seen = []

    def spy(env):
        seen.append((env.common_step_counter, len(env.episode_length_buf.unique())))
        return torch.zeros(env.num_envs)

    cfg, vary = brief(), {WEIGHT: [-1.0, -2.0]}
    cfg.rewards["spy"] = wb.RewardTermCfg(func=wb.warp_capturable(False)(spy), weight=1.0)
    swept(cfg, vary, tmp_path, 1)
    (file,) = tmp_path.glob("resume_*.pt")
    older = file.read_bytes()
    swept(cfg, vary, tmp_path, 2, resume=True)
    if state == "older":  # as after a failure, which saves only the weights
        file.write_bytes(older)
    for path in {"older": [], "later": tmp_path.glob("*/checkpoint_2.pt"), "missing": [file]}[state]:
        path.unlink()
    swept(cfg, vary, tmp_path, 3, resume=True)
    step, ages = seen[-1]
    assert step == 3 * cfg.agent.num_steps_per_env and ages > 1  # the episodes do not all time out together
    assert ("anew" in capsys.readouterr().out) == (state != "older")


def test_a_sweep_that_was_stored_in_version_1_goes_on_as_one_that_never_stopped(tmp_path, capsys):
    stored = shutil.copytree(DATA / "sweep-v1", tmp_path / "stored")
    line = ["sweep", "Cartpole", "--vary=rewards.alive.weight=1,2", "--iterations=3", "--device=cpu", "--episodes=0"]
    line += ["--num-envs=4", "--set=agent.hidden=[8,8]", "--set=agent.num_steps_per_env=8"]
    assert main([*line, f"--log-dir={stored}", "--resume"]) == 0 and "anew" not in capsys.readouterr().err
    assert main([*line, f"--log-dir={tmp_path / 'whole'}"]) == 0
    resumed, whole = (
        [scalars(run)["Loss/value"] for run in sorted(tmp_path.glob(f"{n}/*/"))] for n in ("stored", "whole")
    )
    assert len(resumed) == 2 and resumed == [pytest.approx(losses, rel=1e-3) for losses in whole]


def test_the_command_runs_other_variants_in_turn_and_names_one_that_cannot_be_built(tmp_path, capsys, device):
    line = ["sweep", "Cartpole-Direct", "--iterations=1", "--num-envs=4", "--episodes=2", f"--device={device}"]
    line += ["--vary", "decimation = 2, 0,4", "--set=episode_length_s=0.2", f"--log-dir={tmp_path}/s"]
    assert main([*line, "--json", f"--html={tmp_path}/s.html"]) == 1
    found = json.loads(capsys.readouterr().out)
    assert [(row["decimation"], row["seeds"]) for row in found["variants"]] == [(2, 1), (4, 1), (0, 0)]
    assert "01_decimation=0: decimation must be" in found["problems"][0] and (tmp_path / "s.html").stat().st_size > 1e6
    assert main(["compare", f"{tmp_path}/s", "--episodes=0", "--json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)["differences"]
    assert row == {"setting": "decimation", "00_decimation=2": 2, "02_decimation=4": 4}


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"rewards.alive.wieght": [1, 2]}, "weight"),
        ({WEIGHT: 2.0}, "needs a list of values"),
        ({WEIGHT: [1, "high"]}, "weight=high: "),
        ({WEIGHT: [1, float("nan")]}, "finite"),
        ({WEIGHT: [1, 1.0]}, "twice"),
        ({"seed": [1, 2]}, "an option of its own"),
        ({"agent.algorithm.gamma": [0.9, 2.0]}, "gamma must be from 0 to 1"),
        ({WEIGHT: range(100), "decimation": range(1, 101)}, "10,000 runs"),
    ],
)
def test_a_wrong_sweep_is_refused_before_anything_is_written(tmp_path, vary, message):
    with pytest.raises(wb.ConfigError, match=message):
        swept(brief(), vary, tmp_path / "s")
    assert not (tmp_path / "s").exists()


def test_under_torchrun_the_ranks_share_the_variants_and_nothing_else(tmp_path):
    options = ["--iterations=2", "--num-envs=4", "--episodes=2", "--device=cpu", "--set=episode_length_s=0.2"]
    options += ["--set=agent.actor.obs_normalization=true", f"--vary={WEIGHT}=-1,-2,-3", "--json"]
    found = json.loads(torchrun("-m", "workbench", "sweep", "Cartpole", f"--log-dir={tmp_path}/s", *options))
    assert [row["seeds"] for row in found["variants"]] == [1, 1, 1] and not found["problems"]
    runs = sorted(tmp_path.glob("s/*/"))
    assert (runs[1] / "resume.pt").exists() and len(list(tmp_path.glob("s/resume_*.pt"))) == 1
    alone = wb.train(wb.load_config("Cartpole", runs[1] / "config.yaml"), log_dir=tmp_path / "alone", device="cpu")
    torch.testing.assert_close(weights(runs[1]), weights(alone), rtol=0, atol=1e-6)
