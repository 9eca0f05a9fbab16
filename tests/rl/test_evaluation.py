"""`wb.evaluate`: its figures against ones that are known, its intervals, its robustness table and its video."""

import json

import numpy as np
import pytest
import torch
from scipy import stats

import workbench as wb
from workbench import mdp
from workbench.cli.main import main
from workbench.rl.evaluation.report import Estimate
from workbench.rl.evaluation.robustness import Condition, Disturbed
from workbench.rl.evaluation.trials import Runner, Trial
from workbench.rl.policies.selection import resolve_policy
from workbench.tasks.legged.robots import LEGGED

from support.helpers import step


def age(env):
    return env.episode_length_buf


def own_length(env):
    """Env i ends after i + 1 steps."""
    return age(env) > torch.arange(env.num_envs, device=env.device)


def counting_cfg(**measures):
    cfg = wb.task_cfg("Cartpole").replace(episode_length_s=3 / 60, measures=measures)
    cfg.terminations["early"] = wb.TerminationTermCfg(func=own_length)
    cfg.rewards = {"one": wb.RewardTermCfg(func=lambda env: torch.ones(env.num_envs, device=env.device), weight=60.0)}
    return cfg


def test_each_env_counts_with_its_first_episode_up_to_its_last_step(device):
    measures = {over: wb.MeasureCfg(func=age, over=over, at_most=2.0) for over in ("mean", "sum", "max", "last")}
    measures["parts"] = wb.MeasureCfg(func=lambda env: {"late": age(env).float().where(age(env) > 2, torch.nan)})
    measures["never"] = wb.MeasureCfg(func=lambda env: age(env) * torch.nan, at_least=0.0)
    measures["later"] = wb.MeasureCfg(
        func=lambda env: age(env) * 0 + env.common_step_counter, over="last", after_episodes=2
    )
    measures["wild"] = wb.MeasureCfg(func=lambda env: 1.0 / (age(env) - 1), over="max", at_most=5.0)
    cfg = counting_cfg(**measures)
    report = wb.evaluate(cfg, "zero", episodes=4, baseline=None, device=device)
    rows, start = {row["measure"]: row for row in report.rows()}, cfg.agent.max_iterations * cfg.agent.num_steps_per_env
    # The episodes have 1, 2, 3 and 3 steps.
    expected = {"return": 2.25, "length": 2.25 / 60, "mean": 1.625, "sum": 4.0, "max": 2.25, "last": 2.25}
    expected |= {"parts/late": 3.0, "never": None, "ended/time_out": 0.5, "ended/early": 0.75, "reward/one": 2.25}
    assert {name: report[name] for name in expected} == pytest.approx(expected)
    assert (report["wild"], rows["wild"]["met"]) == (float("inf"), False)
    assert report["later"] - start == pytest.approx(3 * 2.25)
    assert [rows[name]["met"] for name in ("mean", "sum", "never", "return")] == [True, False, False, None]
    assert rows["parts/late"]["episodes"] == 2 and not report.ok and "1 of 6 goals met" in repr(report)


def test_the_intervals_are_those_of_scipy():
    values = torch.randn(9, generator=torch.Generator().manual_seed(0), dtype=torch.double)
    found = Estimate.of(values, False)
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(values, 0.0).confidence_interval())
    for ones in (0, 3, 9):
        found = Estimate.of((torch.arange(9) < ones).double(), True)
        assert (found.low, found.high) == pytest.approx(stats.binomtest(ones, 9).proportion_ci(method="wilson"))
    assert Estimate.of(values[:1], False).low is None


@pytest.mark.parametrize("task", ["Cartpole", "Cartpole-Direct"])
def test_a_baseline_has_the_same_starts_and_the_return_is_the_sum_of_the_rewards(make, device, task):
    cfg = wb.task_cfg(task).replace(episode_length_s=0.5)
    report = wb.evaluate(cfg, "zero", baseline="zero", episodes=4, seed=9, device=device)
    assert all(row["mean"] == pytest.approx(row["baseline"], rel=1e-5) for row in report.rows())
    env = make(cfg, seed=9)
    env.reset(seed=9)
    assert report["return"] == pytest.approx(sum(step(env)[1].mean().item() for _ in range(30)), rel=1e-4)


def test_a_blow_up_ends_its_episode_and_is_named(device):
    cfg = counting_cfg()
    cfg.rewards["risky"] = wb.RewardTermCfg(func=lambda env: 1e12 * (age(env) == 3), weight=1.0)
    with pytest.warns(wb.WorkbenchWarning, match="Under the zero actions: .*'risky'"):
        report = wb.evaluate(cfg, "zero", episodes=4, baseline=None, device=device)
    assert (report["ended/blow-up"], report["return"]) == pytest.approx((0.5, 1.75))


def disturbed(env, conditions, policy, **measures):
    trial = Trial({name: wb.MeasureCfg(func=func, over=over) for name, (func, over) in measures.items()})
    return Runner(env, 0, Disturbed(env, conditions, 0)).run(trial, resolve_policy(policy))


def test_mass_friction_and_pushes_have_their_physical_effects(make, engine):
    start = wb.InitialStateCfg(pos=(0.0, 0.0, 0.05), lin_vel=(2.0, 0.0, 0.0))
    box = wb.RigidObjectCfg(size=(0.4, 0.4, 0.1), mass=2.0, friction=0.1, init_state=start)
    scene = wb.SceneCfg(assets={"box": box}, sensors={"touch": wb.ContactSensorCfg(asset_name="box")})
    scene.terrain.friction = 0.5
    cfg = wb.ManagerBasedEnvCfg(scene=scene, episode_length_s=2.0, sim=wb.SimCfg(engine=engine, dt=0.005), decimation=4)
    cfg.terminations["time_out"] = wb.TerminationTermCfg(func=mdp.time_out, time_out=True)
    found = disturbed(
        make(cfg),
        [Condition(), Condition(mass=1.5), Condition(friction=0.5), Condition(push=1.5)],
        "zero",
        way=(lambda env: (env.scene["box"].data.root_pos_w.torch - env.scene.env_origins)[:, 0], "last"),
        load=(lambda env: env.scene["touch"].data.net_forces_w.torch[:, 0, 2], "last"),
        speed=(lambda env: env.scene["box"].data.root_lin_vel_w.torch.norm(dim=1) * (age(env) > 60), "max"),
    )
    assert found["way"][:3].tolist() == pytest.approx([2.0**2 / (2 * mu * 9.81) for mu in (0.5, 0.5, 0.25)], rel=0.05)
    assert found["load"][:3].tolist() == pytest.approx([19.62, 29.43, 19.62], rel=0.01)
    assert found["speed"].tolist() == pytest.approx([0.0, 0.0, 0.0, 1.5], abs=0.15)


def test_a_delay_holds_back_the_actions_but_not_the_policys_memory_of_them(make):
    cfg = wb.task_cfg("Cartpole").replace(episode_length_s=5 / 60)
    cfg.observations["policy"].terms = {"last": wb.ObservationTermCfg(func=mdp.last_action)}
    found = disturbed(
        make(cfg, 3),
        [Condition(delay=steps) for steps in range(3)],
        lambda observations: observations["policy"] + 0.01,
        applied=(lambda env: env.scene["robot"].data.joint_effort_target.torch[:, 0], "last"),
    )
    assert found["applied"].tolist() == pytest.approx([5.0, 4.0, 3.0])


def test_the_command_gives_json_a_robustness_table_and_a_video(tmp_path, capsys, device, monkeypatch):
    av = pytest.importorskip("av")
    monkeypatch.setattr("workbench.rl.evaluation.video._SECONDS", 0.5)
    line = ["eval", "Cartpole", "--episodes=8", f"--device={device}", f"--video={tmp_path}/a b.mp4"]
    assert main([*line, "--json", "--robustness"]) == 0
    found = json.loads(capsys.readouterr().out)
    balanced = next(row for row in found["measures"] if row["measure"] == "balanced")
    assert found["ok"] and (balanced["mean"], balanced["baseline"]) == (1.0, 0.0)
    table = {row["condition"]: row["mean"] for row in found["robustness"] if row["measure"] == "balanced"}
    assert (table["as it is"], table["mass x 1.25"], table["delay 33.3 ms"]) == (1.0, 1.0, 0.0)
    with av.open(tmp_path / "a b.mp4") as video:
        frames = [frame.to_ndarray(format="gray").astype(int) for frame in video.decode(video=0)]
        assert (len(frames), video.streams.video[0].average_rate, frames[0].shape) == (15, 30, (400, 640))
    assert (np.abs(frames[0] - frames[-1]) > 50).sum() > 200  # the pole has moved
    assert main(line) == 2 and "never writes over a file" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "measure", "message"),
    [
        ({"episodes": 0}, {}, "number of episodes must be"),
        ({"video": "a.gif"}, {}, "must end in .mp4"),
        ({"baseline": "gone.pt"}, {}, "Cannot read"),
        ({}, {"over": "median"}, "The measure 'mine': .*mean"),
        ({}, {"func": lambda env: torch.zeros(2, 2)}, r"measure 'mine'.* one value for each env, \(2,\), got \(2, 2\)"),
        ({}, {"commands": {"speed": (1.0,)}}, "The measure 'mine': .*'speed'"),
    ],
)
def test_a_mistake_is_named(device, options, measure, message):
    cfg = counting_cfg(mine=wb.MeasureCfg(func=age).replace(**measure))
    with pytest.raises(wb.ConfigError, match=message):
        wb.evaluate(cfg, "zero", **{"episodes": 2, "device": device, **options})


def test_a_go1_that_stands_still_has_the_gait_measures_of_one(device):
    cfg = wb.task_cfg("Velocity-Flat-Go1").replace(events={}, episode_length_s=3.0)
    report = wb.evaluate(cfg, "zero", episodes=2, baseline=None, device=device)
    assert report["trunk_height"] == pytest.approx(LEGGED["Go1"].standing_height, abs=0.005)
    assert [report[name] for name in ("foot_down/FL_foot", "foot_lift/RR_foot", "other_contact", "falls")] == [
        1,
        0,
        0,
        0,
    ]
    assert report["slip"] < 0.02 and abs(report["speed"]) < 0.02
