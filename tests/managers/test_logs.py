"""Logs, statistics, the recorder, and noticing NaN and overflow."""

import pytest
import torch

import workbench as wb
from workbench import mdp
from workbench.envs.manager_based import MANAGERS
from workbench.probes.telemetry import RING_STEPS, Telemetry

from support.helpers import (
    Done,
    Obs,
    Reward,
    box_cfg,
    busy_cfg,
    close,
    group,
    place,
    script,
    scripted_done,
    scripted_obs,
    scripted_reward,
    sliders_cfg,
    step,
)


def falling_cfg(**fields):
    ends = {
        "time_out": Done(func=mdp.time_out, time_out=True),
        "fall": Done(func=scripted_done, params={"name": "fall"}),
    }
    return box_cfg(terminations=ends, **fields)


def fall(env, flags):
    script(env, "fall", flags)
    result = step(env)
    script(env, "fall", 0)
    return result


def test_statistics_count_one_fall_once(make, mode):
    env = make(falling_cfg(), modes=mode)
    telemetry = Telemetry(env)
    step(env, 3)
    assert telemetry.read().mean_episode_length is None
    fall(env, [0, 0, 1, 0])
    step(env, 6)
    counted = telemetry.read()
    assert (counted.steps, counted.episodes, +counted.ends, counted.mean_episode_length) == (10, 1, {"fall": 1}, 4.0)


def test_statistics_miss_no_step_however_seldom_they_are_read(make):
    env = make(
        falling_cfg(episode_length_s=0.07, rewards={"alive": Reward(func=mdp.is_alive, weight=2.0)}), num_envs=200
    )
    telemetry = Telemetry(env)
    step(env, 2 * RING_STEPS + 10)
    env.reward_manager.add_term("late", Reward(func=mdp.is_alive, weight=3.0))
    step(env, 3)
    counted = telemetry.read()
    assert (counted.steps, counted.ends["time_out"]) == (525, 200 * 75)
    close(counted.rewards["alive"], [2.0] * 525)
    close(counted.rewards["late"][-4:], [torch.nan, 3.0, 3.0, 3.0])


def test_flags_last_one_step_but_the_end_reason_stays(make, mode):
    env = make(falling_cfg(), modes=mode)
    manager = env.termination_manager
    assert manager.last_episode_reasons(0) == []
    assert [fall(env, [n == 1, 0, 0, 0]) and manager.get_term("fall")[0].item() for n in range(4)] == [0, 1, 0, 0]
    assert manager.last_episode_reasons(0) == ["fall"]
    close(step(env)[4]["log"]["Episode_Termination/fall"], 0.25)


def test_kept_logs_stay_different(make, mode):
    env = make(
        falling_cfg(
            episode_length_s=1.0, rewards={"one": Reward(func=scripted_reward, weight=100.0, params={"name": "r"})}
        ),
        modes=mode,
    )
    script(env, "r", 1.0)
    short = fall(env, 1)[4]["log"]
    step(env, 2)
    long = fall(env, 1)[4]["log"]
    step(env, 2)
    close([short["Episode_Reward/one"].item(), long["Episode_Reward/one"].item()], [1.0, 3.0])


def test_a_metric_written_on_a_reset_step_is_not_lost(make):
    def noting(env):
        env.extras["log"]["Metrics/steps"] = env.episode_length_buf.float().mean()
        return torch.zeros(env.num_envs, device=env.device)

    env = make(falling_cfg(rewards={"noting": Reward(func=noting, weight=1.0)}), modes={"reward": "eager"})
    step(env, 2)
    assert fall(env, 1)[4]["log"]["Metrics/steps"] == 3.0


def test_the_report_names_the_step_the_env_and_the_term(make, mode):
    rewards = {
        "good": Reward(func=mdp.is_alive, weight=1.0),
        "bad": Reward(func=scripted_reward, weight=1.0, params={"name": "r"}),
    }
    env = make(
        box_cfg(rewards=rewards, observations=group(x=Obs(func=scripted_obs, params={"name": "x"}))),
        num_envs=8,
        modes=mode,
    )
    watch = wb.NanWatch(env)
    step(env, 2)
    assert watch.report() is None
    script(env, "r", [0.0] * 7 + [torch.nan])
    step(env)
    script(env, "r", torch.nan)
    step(env, 2)
    report = watch.report()
    assert (report.step, report.env, report.buffer, report.element) == (3, 7, "reward/values", "bad")
    assert str(report) == "In step 3, 'bad' of reward/values was not finite in env 7."
    watch.clear()
    script(env, "r", 0.0)
    script(env, "x", [0.0, torch.inf] + [0.0] * 6)
    step(env, 2)
    assert (watch.report().step, watch.report().env, watch.report().element) == (6, 1, "x.0")


def test_an_overflow_under_replay_reaches_python_and_names_the_setting(make):
    cfg = box_cfg(gravity=-9.81)
    cfg.sim.max_contacts, cfg.sim.max_constraints, cfg.sim.engine = 1, 64, "warp"
    env = make(cfg, num_envs=1)
    step(env, 2)
    assert env.scene.overflows() == []
    place(env, pos=(0.0, 0.0, 0.099))
    with pytest.warns(wb.WorkbenchWarning, match="Raise sim.max_contacts, which is 1") as warned:
        for _ in range(40):
            step(env)[1].cpu()
    assert (len(warned), len(env.scene.overflows()), env.capture_count) == (1, 1, 1)
    env.scene.rebuild(max_contacts=8)
    place(env, pos=(0.0, 0.0, 0.099))
    step(env, 20)
    assert env.scene.overflows() == []


def test_the_recorder_sees_each_moment_of_a_step(make, mode):
    moments = ("pre_step", "post_step", "pre_reset", "post_reset")
    recorders = {when: wb.RecorderTermCfg(func=mdp.current_time_s, when=when, capacity=3) for when in moments}
    env = make(falling_cfg(dt=1.0, recorders=recorders), num_envs=2, modes=mode)
    step(env, 2)
    fall(env, [1, 0])
    step(env)
    pre_step, post_step, pre_reset, post_reset = (env.recorder_manager.read(when) for when in moments)
    close(pre_step["values"][..., 0], [[1, 2, 0], [1, 2, 3]])
    close(post_step["values"][..., 0], [[2, 3, 1], [2, 3, 4]])
    close(pre_reset["values"][..., 0], [[torch.nan, torch.nan, 3], [torch.nan] * 3])
    close(post_reset["values"][0, -1], 0.0)
    assert post_step["steps"].tolist() == [[2, 3, 4]] * 2
    assert post_reset["steps"].tolist() == [[-1, -1, 3], [-1, -1, -1]]


def test_every_manager_lists_prints_and_resets_its_terms(make, mode):
    env = make(busy_cfg(), modes=mode)
    step(env, 3)
    for name in MANAGERS:
        manager = getattr(env, f"{name}_manager")
        terms, printed = dict(manager.get_active_iterable_terms(1)), str(manager)
        active = manager.active_terms
        assert len(terms) == (sum(map(len, active.values())) if isinstance(active, dict) else len(active)) > 0
        assert all(term in printed and values for term, values in terms.items())
        assert mode in printed
        assert manager.reset(env_ids=[0]).keys() == manager.reset(env_mask=[False, True, False, False]).keys()
    close(env.buffers["reward/episode_sums"].torch.abs().sum(dim=1) > 0, [0, 0, 1, 1])


def test_an_episode_whose_age_was_set_is_averaged_and_reported_over_the_steps_that_it_lived(make, mode):
    ranges = mdp.UniformVelocityCommandCfg.Ranges(lin_vel_x=(1.0, 1.0))
    cfg = box_cfg(episode_length_s=1.0, terminations={"time_out": Done(func=mdp.time_out, time_out=True)})
    cfg.commands["go"] = mdp.UniformVelocityCommandCfg(resampling_time_range=(9.0, 9.0), ranges=ranges)
    env = make(cfg, modes=mode)
    telemetry, timeline = Telemetry(env), wb.Timeline(env)
    env.episode_length_buf = [90] * 4
    *_, truncated, extras = step(env, 10)
    assert truncated.all()
    close(extras["log"]["Metrics/go/error_vel_xy"], 1.0)
    assert telemetry.read().mean_episode_length == timeline.last_termination().length == 10


def test_a_recorder_starts_again_when_it_is_edited_to_record_other_elements(make):
    a, b = (wb.SceneEntityCfg("robot", joint_names=name) for name in "ab")
    recorder = wb.RecorderTermCfg(func=mdp.joint_pos, params={"asset_cfg": a}, capacity=2)
    env = make(sliders_cfg(recorders={"joint": recorder}), modes="stable")
    step(env)
    env.recorder_manager.set_term_value("joint", "params.asset_cfg", b)
    step(env)
    assert env.recorder_manager.read("joint")["steps"][0].tolist() == [-1, 2]
    assert env.buffers["recorder/joint/value"].element_labels() == ["b"]
