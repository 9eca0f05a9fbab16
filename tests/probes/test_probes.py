"""The inspector, the graph explorer, the profiler and the NaN watch."""

import csv
import math

import pytest
import torch

import workbench as wb
from workbench.live.session.settings import weights
from workbench.probes.telemetry import Telemetry

from support.helpers import (
    Obs,
    Reward,
    box_cfg,
    busy_cfg,
    close,
    random_actions,
    script,
    scripted_obs,
    scripted_reward,
    step,
)


def test_a_run_with_every_probe_equals_a_run_with_none(make, tmp_path, on_cpu):
    watched, left_alone = make(busy_cfg(), 2), make(busy_cfg(), 2)
    timeline, telemetry, watch = wb.Timeline(watched), Telemetry(watched), wb.NanWatch(watched, reset_bad=True)
    looks = {
        3: lambda: wb.inspect_buffers(watched),
        6: lambda: wb.check_parity(watched, samples=1, stride=12),
        9: lambda: wb.explore_graph(watched),
        12: lambda: wb.profile(watched, ["stable"]),
        17: lambda: timeline.branch(4, 12, lambda env: env.reward_manager.remove_term("progress")),
        22: lambda: timeline.replay(18).advance_stage(),
        26: lambda: watched.export_graph(tmp_path / "step"),
    }
    with wb.record(watched, tmp_path / "run.h5"):
        for number, action in enumerate(random_actions(watched, 40)):
            looks.get(number, watch.report)()
            result = watched.step(action)
            assert result[4]["log"].pop("Episode_Termination/blow-up") == 0.0
            torch.testing.assert_close(result, left_alone.step(action), rtol=0, atol=0)
    torch.testing.assert_close(
        watched.snapshot().buffers.tensors, left_alone.snapshot().buffers.tensors, rtol=0, atol=0
    )
    statistics = telemetry.read()
    assert (statistics.steps, len(timeline), timeline.edits) == (40, 40, [(1, "bad envs are now reset")])
    close(statistics.rewards["progress"], timeline.to_pandas()["reward/progress"])


def test_the_inspector_shows_true_values_beside_a_cache_that_it_leaves_stale(make):
    env = make(box_cfg())
    robot = env.scene["robot"]

    def reading():
        return wb.inspect_buffers(env, "robot/", env_idx=1)["robot/root_com_pose_w"]

    assert (reading().cache, reading().age) == ("never read", None)
    close(robot.data.root_com_pos_w.torch[1], [0.0, 0.0, 1.0])
    wb.profile(env)
    assert reading().cache == "fresh"
    robot.write_root_velocity_to_sim_index([100.0, 0, 0, 0, 0, 0])
    step(env, 3)
    for _ in range(2):
        found = reading()
        assert (found.cache, found.age, found.values[0], found.cached[0]) == ("stale", 3, 3.0, 0.0)
    assert found.inputs == ("robot/root_link_pose_w", "robot/body_com_pos_b")
    assert (found.tier, found.shape, found.nbytes, found.frame, found.unit) == (2, (4, 7), 112, "world", "m")
    assert (found.labels[3], found.address) == ("qx", robot.data.root_com_pose_w.array.ptr)


def test_the_inspector_covers_every_buffer_and_counts_what_is_not_finite(make, tmp_path):
    env = make("Cartpole")
    env.buffers.allocate("=mine/<b>", (4, 2), fill=[[1, 2], [3, math.nan], [math.inf, 6], [-2, 2]])
    readings = wb.inspect_buffers(env)
    assert set(readings) == {name for name in env.buffers if not name.startswith("inspector/")}
    mine = readings["=mine/<b>"]
    assert (mine.minimum, mine.mean, mine.maximum, mine.non_finite, mine.role) == (-2.0, 2.0, 6.0, 2, "state")
    readings = wb.inspect_buffers(env, "mine")
    assert "&lt;b&gt;" in readings._repr_html_()
    readings.to_csv(tmp_path / "buffers.csv")
    (row,) = csv.DictReader((tmp_path / "buffers.csv").read_text().splitlines())
    assert (row["buffer"], row["min"]) == ("'=mine/<b>", "-2.0")


def test_the_explorer_lists_kernels_and_says_what_split_the_graph(make):
    env = make("Cartpole")
    (span,) = wb.explore_graph(env).spans
    rewards = next(stage for stage in span.stages if stage.name == "rewards")
    kernel = next(kernel for kernel in rewards.kernels if "'pole_pos'" in (kernel.term or ""))
    assert kernel.dim == (4,)
    assert {"robot/joint_pos", "reward/values"} <= set(kernel.buffers)
    assert rewards.terms == tuple(env.reward_manager.active_terms)
    with pytest.warns(wb.WorkbenchWarning):
        env.reward_manager.add_term(
            'say "hi"', Reward(func=lambda env: env.episode_length_buf + env.common_step_counter, weight=1.0)
        )
    program = wb.explore_graph(env)
    assert [span.captured for span in program.spans] == [True, False, True, False, True]  # the rewards, and their reset
    (reason,) = program.spans[1].reasons
    assert reason.startswith("reward term 'say \"hi\"' stays in torch. It calls Env.common_step_counter")
    assert kernel in program.spans[1].stages[0].kernels
    assert program.capture_cause == "reward term 'say \"hi\"' was added"
    dot = program.to_dot()
    assert (dot.count("subgraph"), kernel.name in dot, 'say \\"hi\\"' in dot) == (5, True, True)
    assert env.common_step_counter == 0


def test_the_profile_has_every_stage_and_term_in_every_mode_that_it_can_run(make):
    env = make("Cartpole", max_modes={"termination": "eager"})
    step(env)
    costs = wb.profile(env)
    timings = {(t.stage, t.term): t for t in costs.timings}
    whole = [t for t in costs.timings if t.term is None]
    assert costs.total("eager") == sum(t.ms["captured" if t.owner == "scene" else "eager"] for t in whole)
    assert {stage for stage, _ in timings} == {stage.name for stage in env.stages()}
    assert list(timings["rewards", "pole_pos"].ms) == ["stable", "eager", "captured"]
    assert list(timings["terminations", None].ms) == ["stable", "eager"]
    assert (list(timings["physics", None].ms), timings["physics", None].runs) == (["eager", "captured"], 2)
    assert all(ms > 0.0 for timing in timings.values() for ms in timing.ms.values())
    assert (env.capture_count, len(env.graphs)) == (1, 3)


def test_a_profiles_total_is_of_the_mode_asked_for_in_whatever_order_the_modes_were_given(make):
    costs = wb.profile(make("Cartpole", max_modes={"termination": "eager"}), ["captured", "stable"])
    whole = [t for t in costs.timings if t.term is None]
    assert costs.total("captured") == sum(t.ms["eager" if t.owner == "termination" else "captured"] for t in whole)
    with pytest.warns(wb.WorkbenchWarning, match="'eager' was not timed"):
        assert costs.total("eager") == costs.total("captured")


@pytest.mark.parametrize("terminations", [True, False])
def test_bad_envs_alone_are_reset_and_counted(make, mode, terminations, exact):
    cfg = wb.task_cfg("Cartpole")
    cfg.compute_final_obs, cfg.terminations = True, cfg.terminations if terminations else {}
    cfg.rewards["scripted"] = Reward(func=scripted_reward, weight=1.0, params={"name": "reward"})
    cfg.observations["policy"].terms["scripted"] = Obs(func=scripted_obs, params={"name": "obs"})
    env, clean = make(cfg, modes=mode), make(cfg, modes=mode)
    watch = wb.NanWatch(env, reset_bad=True)
    step(env, 2), step(clean, 4)
    script(env, "reward", [0.0, math.nan, 0.0, 0.0])
    action = torch.tensor([[0.0], [0.0], [math.nan], [0.0]])
    observations, reward, terminated, _, extras = env.step(action)
    assert (terminated.tolist(), reward[1:3].tolist(), watch.resets) == ([False, True, True, False], [0.0, 0.0], 2)
    finite = [observations["policy"], extras["final_obs"]["policy"], extras["log"]["Episode_Reward/scripted"]]
    assert all(values.isfinite().all() for values in finite)
    assert str(watch.report()) == "In step 3, 'slider_to_cart' of action/action was not finite in env 2."
    script(env, "reward", [0.0] * 4)
    assert not step(env)[2].any()
    close(env.scene["robot"].data.joint_pos.torch[[0, 3]], clean.scene["robot"].data.joint_pos.torch[[0, 3]], **exact)
    script(env, "obs", [math.inf, 0.0, 0.0, 0.0])
    observations, _, terminated, *_ = step(env)
    assert (observations["policy"].isfinite().all(), terminated.tolist()) == (True, [True, False, False, False])


def test_an_overflow_is_reported_with_its_step_and_env(make):
    cfg = box_cfg(gravity=-9.81, height=5.0)
    cfg.sim.max_contacts, cfg.sim.engine = 1, "warp"
    env = make(cfg, 2)
    watch = wb.NanWatch(env)
    step(env, 2)
    assert watch.overflow() is None
    env.scene["robot"].write_root_pose_to_sim_index(root_pose=[0, 0, 0.09, 0, 0, 0, 1], env_ids=[1])
    with pytest.warns(wb.WorkbenchWarning):
        step(env, 40)
    assert (watch.overflow().step, "sim.max_contacts" in str(watch.overflow())) == (3, True)
    assert env.buffers["scene/overflow"].numpy()[watch.overflow().env]


def test_statistics_have_spreads_shares_hints_and_lengths(make):
    cfg = wb.task_cfg("Cartpole")
    cfg.episode_length_s = 32 * cfg.sim.dt * cfg.decimation
    cfg.rewards = {
        name: Reward(func=scripted_reward, weight=w, params={"name": name})
        for name, w in (("big", -4.5), ("flat", 1.0), ("zero", 1.0))
    }
    env = make(cfg)
    telemetry = Telemetry(env)
    script(env, "big", [1.0, 1.0, 3.0, 3.0])
    script(env, "flat", [1.0] * 4)
    step(env, 10)
    snapshot = env.snapshot()
    step(env, 22)
    statistics = telemetry.read()
    assert (statistics.raw["big"][-1], statistics.spread["big"][-1], statistics.rewards["big"][-1]) == (2.0, 1.0, -9.0)
    assert statistics.shares(weights(env)) == {"big": -0.9, "flat": 0.1, "zero": 0.0}
    assert statistics.hints(weights(env)) == {"big": "dominant", "flat": "constant", "zero": "always zero"}
    assert (statistics.lengths[-1], statistics.failures, statistics.endings["time_out"][-1]) == (4, 0, 4)
    env.restore(snapshot)
    step(env)
    assert telemetry.read().at.tolist() == list(range(1, 12))
    env.set_reward_weight("big", 0.0)
    assert telemetry.read().shares(weights(env)) == {
        "big": 0.0,
        "flat": 1.0,
        "zero": 0.0,
    }  # nothing lingers of the old weight


def test_a_weighted_term_that_overflows_is_named_and_a_watch_closes_twice(make):
    env = make("Cartpole")
    env.reward_manager.add_term("huge", Reward(func=scripted_reward, weight=1e30, params={"name": "huge"}))
    watch = wb.NanWatch(env)
    script(env, "huge", [0.0, 0.0, 1e30, 0.0])
    step(env)
    assert str(watch.report()) == "In step 1, 'huge' of reward/weighted was not finite in env 2."
    for _ in range(2):
        watch.close()
    with pytest.warns(wb.WorkbenchWarning, match="'huge'"), env:  # the env's own warning is back
        step(env)


def test_probes_undo_what_a_curriculum_does_to_other_terms(make):
    def grow(env, env_ids):
        env.set_reward_weight("alive", 2.0 * env.reward_manager.get_term_cfg("alive").weight)

    cfg = wb.task_cfg("Cartpole")
    cfg.episode_length_s, cfg.curriculum["grow"] = 0.01, wb.CurriculumTermCfg(func=grow)
    env = make(cfg, modes={"curriculum": "stable"})
    for look in (wb.explore_graph, lambda env: wb.profile(env, "stable"), lambda env: wb.check_parity(env, samples=1)):
        assert getattr(look(env), "ok", True)
        step(env)
    assert env.reward_manager.get_term_cfg("alive").weight == env.buffers["reward/weights"].numpy()[0, 0] == 8.0
