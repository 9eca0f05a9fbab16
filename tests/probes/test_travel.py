"""Time travel: the ring, re-simulations and branches."""

import numpy as np
import pytest
import torch

import workbench as wb
from workbench import mdp

from support.helpers import Reward, busy_cfg, close, counting, random_actions, step


def set_weight(name, weight):
    return lambda env: env.set_reward_weight(name, weight)


def run(env, steps, seed=0):
    return [env.step(action) for action in random_actions(env, steps, seed)]


def repeats(deviation, device):
    return deviation.value <= (0.0 if device == "cpu" else 1e-3)


def test_scrubbing_shows_what_each_step_gave_and_the_state_before_a_reset(make):
    cfg = wb.task_cfg("Cartpole")
    cfg.episode_length_s, cfg.compute_final_obs = 0.5, True
    env = make(cfg)
    timeline = wb.Timeline(env)
    results = run(env, 70)
    for number, (observations, reward, *_, extras) in enumerate(results, 1):
        close(timeline.at(number, "reward/total")[:, 0], reward, 0, 0)
        close(timeline.at(number, "observation/policy.output"), observations["policy"], 0, 0)
        close(timeline.at(number, "robot/joint_pos"), extras["final_obs"]["policy"][:, :2], 0, 0)
    episode = timeline.last_termination("time_out")
    assert (episode.step, episode.length, episode.causes) == (60, 30, ("time_out",))
    assert timeline.to_pandas()["ended/time_out"].sum() == sum(int(result[3].sum()) for result in results)
    with pytest.raises(wb.ConfigError, match="Step 71 is not kept: steps 1 to 70 are"):
        timeline.at(71, "reward/total")
    with pytest.raises(wb.ConfigError, match="Did you mean 'time_out'"):
        timeline.last_termination("timeout")


def test_the_ring_is_bounded_by_steps_and_by_bytes_and_costs_no_synchronisation(make, device):
    env = make("Cartpole")
    by_steps, by_bytes = wb.Timeline(env, steps=60), wb.Timeline(env, max_bytes=100_000)
    step(env, 2)
    with counting(device) as counts:
        step(env, 20)
    assert (counts["graphs"], counts["kernels"], counts["syncs"]) == (20, 0, 0)
    for _ in range(10):
        step(env, 37)
        assert len(by_steps) < 60 + 100
        assert by_bytes.nbytes <= 100_000
    assert len(by_steps) >= 60
    assert (by_steps.last, by_bytes.last) == (392, 392)
    assert repeats(by_bytes.replay(by_bytes.first - 1).advance(len(by_bytes)).deviation(), device)


def test_200_steps_with_every_feature_repeat_from_a_snapshot_and_from_any_kept_step(make, on_cpu):
    env = make(busy_cfg(), 2)
    timeline, start = wb.Timeline(env), env.snapshot()
    first = run(env, 200)
    for after, steps in ((0, 200), (17, 5), (50, 1), (149, 51)):
        assert timeline.replay(after).advance(steps).deviation().value == 0.0
    env.restore(start)
    torch.testing.assert_close(run(env, 200), first, rtol=0, atol=0)


def test_a_replay_follows_edits_resets_writes_and_switches(make, device):
    env = make("Cartpole")
    timeline = wb.Timeline(env)
    for seed, edit in enumerate(
        (
            lambda env: None,
            set_weight("alive", 3.0),
            lambda env: env.reset(env_ids=[1]),
            lambda env: env.reward_manager.add_term("calm", Reward(func=mdp.action_l2, weight=-1.0)),
            lambda env: env.scene["robot"].write_joint_position_to_sim_index(position=[[0.5, 0.1]], env_ids=[2]),
            lambda env: env.set_mode("reward", "stable"),
            lambda env: setattr(env, "decimation", 3),
        )
    ):
        edit(env)
        run(env, 3, seed)
    assert timeline.edits[0] == (4, "reward term 'alive': weight = 3.0")
    assert [at for at, _ in timeline.edits] == [4, 7, 10, 13, 16, 19]
    assert repeats(timeline.replay(0).advance(21).deviation(), device)
    calm = timeline.series("reward/weighted")[1][:, -1]
    assert np.isnan(calm).tolist() == [True] * 9 + [False] * 12
    assert (env.decimation, env.modes["reward"].effective, env.common_step_counter) == (3, "stable", 21)
    assert "calm" in env.reward_manager.active_terms


def test_a_restore_abandons_the_steps_after_it(make, device):
    env = make("Cartpole")
    timeline = wb.Timeline(env)
    run(env, 5)
    snapshot = env.snapshot()
    run(env, 60)
    env.restore(snapshot)
    reward = run(env, 2, seed=1)[-1][1]
    assert (timeline.first, timeline.last, len(timeline)) == (1, 7, 7)
    close(timeline.at(7, "reward/total")[:, 0], reward)
    assert repeats(timeline.replay(2).advance(5).deviation(), device)


def test_a_re_simulation_goes_a_stage_at_a_time(make, exact, device):
    env = make("Cartpole")
    timeline = wb.Timeline(env)
    run(env, 6)
    replay, changed = timeline.replay(2), {}
    while replay.step == 2:
        name, changed[name] = replay.advance_stage()
        if name == "rewards":
            with replay.visit() as there:
                close(there.buffers["reward/values"], timeline.at(3, "reward/values"), **exact)
                close(there.buffers["observation/policy.output"], timeline.at(2, "observation/policy.output"), **exact)
    assert "robot/joint_pos" in changed["physics"]
    assert {name.partition("/")[0] for name in changed["rewards"]} == {"reward"}
    assert repeats(replay.advance(3).deviation(), device)
    assert (replay.step, replay.graph_launches, "Re-simulation" in repr(replay)) == (6, 4, True)
    for go_on in (replay.advance, replay.advance_stage):
        with pytest.raises(wb.ConfigError, match=r"not kept|the last that has"):
            go_on()


def test_a_branch_overlays_an_edit_on_an_unedited_replay(make, exact, device):
    env = make("Cartpole")
    timeline = wb.Timeline(env)
    run(env, 20)
    branch = timeline.branch(5, 10, set_weight("pole_pos", -3.0))
    series = branch.series()
    assert repeats(branch.noise, device)
    assert branch.effect.element == "pole_pos"
    close(series["edited"]["pole_pos"], 3.0 * series["control"]["pole_pos"], atol=1e-3)
    close(series["edited"]["cart_vel"], series["stored"]["cart_vel"], **exact)
    assert (env.reward_manager.get_term_cfg("pole_pos").weight, env.capture_count, timeline.edits) == (-1.0, 1, [])

    def narrow(env):
        cfg = env.termination_manager.get_term_cfg("cart_out_of_bounds")
        cfg.params["bounds"] = (-1e-3, 1e-3)
        env.termination_manager.set_term_cfg("cart_out_of_bounds", cfg)

    assert timeline.branch(5, 2, narrow).edited.last_termination("cart_out_of_bounds").step == 7
    assert timeline.branch(5, 2, lambda env: env.set_mode("default", "stable")).effect.value < 1e-3
    with pytest.raises(wb.ConfigError, match="finite"):
        timeline.branch(5, 2, set_weight("pole_pos", float("nan")))
    assert (env.common_step_counter, env.modes["reward"].effective) == (20, "captured")


def test_every_public_way_to_change_an_env_counts_as_an_edit(make):
    env = make(busy_cfg(), 2)
    timeline, robot, action = wb.Timeline(env), env.scene["robot"], torch.ones(2, 8)
    start = env.snapshot()
    for change in (
        lambda: robot.permanent_wrench_composer.reset(),
        lambda: robot.set_joint_effort_target_index(action),
        lambda: robot.set_joint_effort_target_mask(action),
        lambda: env.scene.rebuild(max_contacts=77),
        lambda: env.action_manager.process_action(action),
        env.action_manager.apply_action,
        lambda: env.observation_manager.compute(update_history=True),
        *(env.managers[name].compute for name in ("reward", "termination", "command", "curriculum")),
        env.reward_manager.reset,
    ):
        change()
        step(env)
        assert timeline.edits[-1][0] == timeline.last
    assert env.cfg.sim.max_contacts == 77
    env.restore(start)
    assert env.common_step_counter == 0


def test_a_tape_names_a_buffer_that_it_does_not_store_and_keeps_each_settings_last_value(make):
    env = make("Cartpole")
    timeline = wb.Timeline(env)
    pole = env.reward_manager.get_term_cfg("pole_pos")
    env.reward_manager.set_term_cfg("pole_pos", pole.replace(weight=-2.0, params=pole.params | {"target": 0.1}))
    for target in (0.2, 0.3):
        env.reward_manager.set_term_cfg("pole_pos", pole.replace(weight=-2.0, params=pole.params | {"target": target}))
    step(env, 3)
    assert [text.partition(": ")[2] for _, text in timeline.edits] == ["target = 0.1, weight = -2.0", "target = 0.3"]
    assert timeline.series("reward/total", first=2)[0].tolist() == [2, 3]
    with pytest.raises(wb.ConfigError, match="Did you mean 'reward/total'"):
        timeline.series("rewards/total")


def test_a_replay_across_a_step_whose_term_raised_names_that_step(make):
    def fragile(env):
        if env.common_step_counter == 11:
            raise RuntimeError("snapped")
        return torch.zeros(env.num_envs, device=env.device)

    env = make("Cartpole", modes="stable")
    env.reward_manager.set_term("fragile", Reward(func=fragile, weight=1.0))
    timeline = wb.Timeline(env)
    step(env, 10)
    with pytest.raises(RuntimeError, match="snapped"):
        step(env)
    step(env, 9)
    with pytest.raises(wb.ConfigError, match=r"step 11 failed halfway: RuntimeError: snapped \(in reward term 'frag"):
        timeline.replay(5).advance(10)
    assert timeline.replay(12).advance(8).step == 20


def test_a_branch_across_a_live_edit_marks_the_seam(make):
    env = make("Cartpole")
    timeline = wb.Timeline(env)
    run(env, 10)
    env.set_reward_weight("pole_vel", -1.0)
    run(env, 10)
    assert timeline.branch(2, 8, set_weight("alive", 2.0)).seam_note == ""
    branch = timeline.branch(5, 10, set_weight("alive", 2.0))
    assert branch.edited.seams == [(11, "reward term 'pole_vel': weight = -1.0")]
    assert "The run itself was changed at step 11" in str(branch)
    close(branch.series()["edited"]["alive"], 2.0)  # the branch's own edit holds on both sides


def test_on_cuda_a_branch_measures_its_noise_and_an_edit_stands_out_from_it(device, on_gpu):
    with wb.make("Ant", num_envs=1024, device=device) as env:
        env.reset()
        timeline = wb.Timeline(env)
        run(env, 120)
        before = env.snapshot().buffers.tensors
        short, long = (timeline.branch(50, steps, set_weight("alive", 5.0)) for steps in (2, 70))
        assert short.noise.value < 1e-2 and short.effect.value >= 4.5
        assert long.noise.value > short.noise.value and long.noise.buffer  # contacts amplify the order of atomics
        assert long.noise == long.control.deviation()
        torch.testing.assert_close(env.snapshot().buffers.tensors, before, rtol=0, atol=0)


def test_a_branch_keeps_the_stored_values_of_a_term_that_was_removed_after_its_stretch(make):
    env = make("Cartpole")
    timeline = wb.Timeline(env)
    run(env, 10)
    env.reward_manager.remove_term("alive")
    env.reward_manager.add_term("calm", Reward(func=mdp.action_l2, weight=-1.0))
    run(env, 2)
    series = timeline.branch(2, 5, set_weight("alive", 2.0)).series()
    assert list(series["stored"]) == list(series["control"])
    close(series["stored"]["alive"], series["control"]["alive"])


def test_a_closed_timeline_can_be_read_and_refuses_to_simulate(make):
    env = make("Cartpole")
    with wb.Timeline(env) as timeline:
        run(env, 6)
        begun = timeline.replay(1).advance(2)
    assert len(timeline.to_pandas()) == 6
    for simulate in (timeline.replay(1).advance, begun.advance, begun.advance_stage):
        with pytest.raises(wb.ConfigError, match="timeline is closed"):
            simulate()
