"""Edits to a running env."""

import pytest
import torch

import workbench as wb
from workbench import mdp
from workbench.live.session.settings import Editor, Setting
from workbench.probes.telemetry import Telemetry
from workbench.runtime.listeners import EnvListener

from support.helpers import (
    Done,
    Event,
    Obs,
    Reward,
    box_cfg,
    close,
    group,
    place,
    script,
    scripted_reward,
    sliders_cfg,
    step,
)


def edit(manager, name, **changes):
    manager.set_term_cfg(name, manager.get_term_cfg(name).replace(**changes))


def schedule(func=mdp.modify_reward_weight, **params):
    return wb.CurriculumTermCfg(func=func, params=params)


def test_a_weight_of_zero_is_not_frozen_into_the_graph(make, mode):
    env = make(
        box_cfg(dt=0.5, rewards={"two": Reward(func=scripted_reward, weight=0.0, params={"name": "r"})}), modes=mode
    )
    telemetry = Telemetry(env)
    script(env, "r", 2.0)
    step(env)
    for weight in (0.0, 1.0, 0.0):
        edit(env.reward_manager, "two", weight=weight)
        close(step(env)[1], weight)
        close(env.reward_manager.get_term("two"), 2.0)
    close(telemetry.read().rewards["two"], [0.0, 0.0, 2.0, 0.0])
    assert env.capture_count == 1


def test_a_term_of_weight_zero_adds_exactly_zero_and_any_other_keeps_its_nan(make, mode):
    env = make(box_cfg(rewards={"bad": Reward(func=scripted_reward, weight=0.0, params={"name": "r"})}), modes=mode)
    script(env, "r", torch.nan)
    assert step(env, 2)[1].tolist() == [0.0] * 4
    edit(env.reward_manager, "bad", weight=1.0)
    with pytest.warns(wb.WorkbenchWarning, match="'bad' of reward"), env:
        assert step(env)[1].isnan().all()


def test_an_edited_threshold_applies_in_the_next_step(make, mode):
    cfg = sliders_cfg(terminations={"fast": Done(func=mdp.joint_vel_out_of_manual_limit, params={"max_velocity": 1.0})})
    env = make(cfg, modes=mode)
    env.scene["robot"].write_joint_velocity_to_sim_index(0.7)
    assert not step(env, 2)[2].any()
    edit(env.termination_manager, "fast", params={"max_velocity": 0.5})
    assert step(env)[2].all()
    assert env.capture_count == 1


def test_edited_noise_clip_and_scale_apply_in_the_next_step(make, mode):
    cfg = box_cfg(observations=group(z=Obs(func=mdp.base_pos_z, noise=wb.UniformNoiseCfg(n_min=0.0, n_max=0.0))))
    cfg.observations["policy"].enable_corruption = True
    env = make(cfg, modes=mode)
    close(step(env, 2)[0]["policy"], 1.0)
    edit(env.observation_manager, "policy/z", noise=wb.UniformNoiseCfg(n_min=2.0, n_max=2.5))
    close(step(env)[0]["policy"], 3.25, atol=0.25)
    edit(env.observation_manager, "policy/z", clip=(0.0, 0.5))
    close(step(env)[0]["policy"], 0.5)
    edit(env.observation_manager, "policy/z", scale=4.0)
    close(step(env)[0]["policy"], 2.0)
    assert env.capture_count == 1


def test_an_edited_event_interval_applies_to_the_running_timer(make, mode):
    push = Event(
        func=mdp.push_by_setting_velocity,
        mode="interval",
        interval_range_s=(9.0, 9.0),
        params={"velocity_range": {"x": (1.0, 1.0)}},
    )
    env = make(box_cfg(events={"push": push}), modes=mode)
    step(env, 3)
    edit(env.event_manager, "push", interval_range_s=(0.02, 0.02))
    speeds = [step(env) and env.scene["robot"].data.root_lin_vel_w.torch[0, 0].item() for _ in range(4)]
    close(speeds, [1.0, 1.0, 2.0, 2.0])
    assert env.capture_count == 1


def test_an_edited_episode_length_moves_the_time_out(make, mode):
    env = make(box_cfg(terminations={"time_out": Done(func=mdp.time_out, time_out=True)}), modes=mode)
    assert not step(env, 3)[3].any()
    env.max_episode_length_s = 0.04
    assert [step(env)[3].all().item() for _ in range(5)] == [True, False, False, False, True]
    assert env.cfg.episode_length_s == 0.04


def test_a_scheduled_weight_holds_from_the_sixth_step_without_any_reset(make, mode):
    cfg = box_cfg(dt=1.0, rewards={"alive": Reward(func=mdp.is_alive, weight=1.0)})
    cfg.curriculum = {
        "later": schedule(term_name="alive", weight=7.0, num_steps=7),
        "up": schedule(term_name="alive", weight=0.3, num_steps=5),
    }
    env = make(cfg, modes=mode)
    close([step(env)[1][0].item() for _ in range(6)], [1, 1, 1, 1, 1, 0.3])
    assert env.reward_manager.get_term_cfg("alive").weight == 0.3
    close([step(env)[1][0].item() for _ in range(2)], [0.3, 7.0])
    close(step(env)[4]["log"]["Curriculum/later"], 7.0)
    assert env.cfg.rewards["alive"].weight == 7.0
    assert env.capture_count == 1


def test_a_manual_edit_suspends_a_schedule_for_that_value_only(make, mode):
    cfg = box_cfg(
        dt=1.0, rewards={"height": Reward(func=mdp.base_height_l2, weight=1.0, params={"target_height": 0.0})}
    )
    cfg.curriculum["weight"] = schedule(term_name="height", weight=9.0, num_steps=3)
    cfg.curriculum["target"] = schedule(
        mdp.modify_term_param, manager="reward", term_name="height", param="target_height", value=3.0, num_steps=3
    )
    env = make(cfg, modes={"default": mode, "curriculum": "captured"})
    step(env)
    edit(env.reward_manager, "height", weight=2.0)
    close(step(env, 4)[1], 2.0 * (1.0 - 3.0) ** 2)
    assert env.reward_manager.get_term_cfg("height").params == {"target_height": 3.0}
    env.curriculum_manager.set_term_cfg("weight", schedule(term_name="height", weight=5.0, num_steps=0))
    close(step(env, 2)[1], 20.0)


def test_a_schedule_for_a_value_on_the_host_runs_there_and_recaptures_once(make):
    def constant(env, out, value):
        out.fill_(value)

    cfg = box_cfg(dt=1.0, rewards={"c": Reward(func=constant, weight=1.0, params={"value": 1.0})})
    cfg.curriculum["c"] = schedule(
        mdp.modify_term_param, manager="reward", term_name="c", param="value", value=4.0, num_steps=2
    )
    with pytest.warns(wb.WorkbenchWarning, match="lives on the host"):
        env = make(cfg)
    close([step(env)[1][0].item() for _ in range(5)], [1, 1, 4, 4, 4])
    assert env.capture_count == 2


def test_two_envs_and_two_terms_of_one_function_share_nothing(make, mode):
    def cfg(low):
        def reset(joint, value):
            params = {
                "asset_cfg": wb.SceneEntityCfg("robot", joint_names=joint),
                "position_range": (value, value + 1.0),
                "velocity_range": (0.0, 0.0),
            }
            return Event(func=mdp.reset_joints_by_offset, mode="reset", params=params)

        ends = {"time_out": Done(func=mdp.time_out, time_out=True)}
        return sliders_cfg(
            episode_length_s=0.01, terminations=ends, events={"a": reset("a", low), "b": reset("b", low + 10.0)}
        )

    small, large, alone = (
        make(cfg(low), num_envs=count, modes=mode) for low, count in ((0.0, 64), (100.0, 128), (0.0, 64))
    )
    step(alone, 3)
    for _ in range(3):
        step(small)
        step(large)
    first, second = (env.scene["robot"].data.joint_pos.torch for env in (small, large))
    close(first[:, :2], [0.5, 10.5], atol=0.5)
    close(second[:, :2], [100.5, 110.5], atol=0.5)
    assert not torch.allclose(first[:, 0], first[:, 1] - 10.0, atol=0.01)
    assert torch.equal(first, alone.scene["robot"].data.joint_pos.torch)


def test_adding_and_removing_terms_keeps_the_others_sums(make, mode):
    env = make(
        box_cfg(
            dt=1.0, rewards={"a": Reward(func=mdp.is_alive, weight=1.0), "b": Reward(func=mdp.is_alive, weight=2.0)}
        ),
        modes=mode,
    )
    step(env, 2)
    env.reward_manager.add_term("c", Reward(func=mdp.is_alive, weight=4.0))
    close(step(env, 2)[1], 7.0)
    env.reward_manager.remove_term("a")
    close(step(env, 2)[1], 6.0)
    assert {key: value.item() for key, value in env.reset()[1]["log"].items()} == pytest.approx(
        {"Episode_Reward/b": 1.2, "Episode_Reward/c": 1.6}
    )


def test_an_added_class_term_starts_from_the_present(make, mode):
    env = make(box_cfg(), modes=mode)
    place(env, pos=(5.0, 0.0, 1.0))
    env.reward_manager.add_term(
        "progress", Reward(func=mdp.progress_reward, weight=1.0, params={"target_pos": (100.0, 0.0, 0.0)})
    )
    close(step(env)[1], 0.0)


def test_an_edit_recaptures_only_if_a_value_outside_the_device_changed(make):
    env = make("Cartpole")
    step(env)
    edit(env.reward_manager, "cart_vel")
    edit(env.action_manager, "effort", scale=50.0)
    edit(env.termination_manager, "cart_out_of_bounds", time_out=True)
    env.decimation = 2
    env.step(torch.ones(4, 1))
    close(env.scene["robot"].data.joint_effort_target.torch[:, 0], 50.0)
    assert env.capture_count == 1
    edit(env.reward_manager, "cart_vel", params={"asset_cfg": wb.SceneEntityCfg("robot", joint_names="cart_to_pole")})
    step(env, 2)
    assert env.capture_count == 2
    close(env.reward_manager.get_term("cart_vel"), env.reward_manager.get_term("pole_vel"))


def broken(env):
    raise RuntimeError("no good")


@pytest.mark.parametrize(
    "attempt",
    [
        lambda env: edit(env.reward_manager, "alive", weight=float("nan")),
        lambda env: edit(env.reward_manager, "alive", weight=5.0, func=broken),
        lambda env: edit(env.reward_manager, "pole_pos", weight=5.0, params={"target": "up"}),
        lambda env: env.reward_manager.add_term("alive", Reward(func=mdp.is_alive, weight=3.0)),
        lambda env: env.reward_manager.add_term("new", Reward(func=broken, weight=3.0)),
        lambda env: env.reward_manager.remove_term("cart_vel"),
        lambda env: edit(env.observation_manager, "policy/joint_pos", scale=[1.0, 2.0, 3.0]),
        lambda env: edit(env.observation_manager, "policy/joint_pos", scale=3.0, history_length=2, func=broken),
        lambda env: edit(env.action_manager, "effort", joint_names=".*"),
        lambda env: edit(
            env.event_manager, "reset_pole", params={"position_range": (1.0, 0.0), "velocity_range": (0.0, 0.0)}
        ),
        lambda env: setattr(env, "decimation", 0),
        lambda env: setattr(env.cfg.rewards["alive"], "weight", 5.0),
        lambda env: env.cfg.rewards.pop("alive"),
    ],
)
def test_a_refused_edit_leaves_the_run_as_it_was(make, exact, attempt):
    cfg = wb.task_cfg("Cartpole").replace(episode_length_s=0.05)
    cfg.curriculum["later"] = schedule(term_name="cart_vel", weight=-1.0, num_steps=4)
    env, untouched = make(cfg), make(cfg)
    step(env, 2), step(untouched, 2)
    with pytest.raises((wb.ConfigError, RuntimeError)):
        attempt(env)
    torch.testing.assert_close(step(env, 4), step(untouched, 4), **exact)
    assert (env.capture_count, env.cfg.to_dict()) == (1, untouched.cfg.to_dict())


def test_each_edit_is_announced_once_and_a_schedule_announces_none(make):
    weight = {"term_name": "alive", "weight": 5.0, "num_steps": 1}
    cfg = wb.task_cfg("Cartpole")
    cfg.curriculum["weight"] = wb.CurriculumTermCfg(func=mdp.modify_reward_weight, params=weight)
    env, heard = make(cfg, modes={"curriculum": "stable"}), []
    listener = EnvListener()
    listener.edited = lambda edit: heard.append(edit.text)
    env.internals.listeners.append(listener)
    step(env, 2)
    assert (env.reward_manager.get_term_cfg("alive").weight, heard) == (5.0, [])
    env.set_reward_weight("alive", 2.0)
    Editor(env, []).edit(Setting("reward", "alive", "weight"), 3.0)
    # This event writes to the simulation as it is added, which is part of the same edit.
    heavier = {"mass_distribution_params": (2.0, 2.0), "operation": "scale"}
    env.event_manager.add_term("mass", Event(func=mdp.randomize_rigid_body_mass, mode="startup", params=heavier))
    assert heard == [
        "reward term 'alive': weight = 2.0",
        "reward term 'alive': weight = 3.0",
        "event term 'mass' was added",
    ]


def test_the_latest_schedule_wins_when_the_step_counter_jumps_past_several(make, mode):
    curriculum = {
        "late": schedule(term_name="r", weight=3.0, num_steps=40),
        "early": schedule(term_name="r", weight=2.0, num_steps=20),
    }
    rewards = {"r": Reward(func=scripted_reward, weight=1.0, params={"name": "r"})}
    env = make(box_cfg(rewards=rewards, curriculum=curriculum), modes=mode)
    step(env, 2)
    env.common_step_counter = 50
    step(env)
    assert env.cfg.rewards["r"].weight == 3.0


def test_a_startup_event_runs_again_when_edited_and_is_undone_if_it_fails(make):
    def heavier(factor):
        params = {"mass_distribution_params": (factor, factor), "operation": "scale"}
        return Event(func=mdp.randomize_rigid_body_mass, mode="startup", params=params)

    def half_done(env, env_ids):
        env.scene["robot"].data.body_mass.assign(9.0)
        raise RuntimeError("halfway")

    env = make(box_cfg(events={"mass": heavier(2.0)}))
    env.event_manager.set_term_cfg("mass", heavier(5.0))
    with pytest.raises(RuntimeError, match="halfway"):
        env.event_manager.add_term("bad", Event(func=half_done, mode="startup"))
    close(env.scene["robot"].data.body_mass, 5.0)
    later = {
        "manager": "event",
        "term_name": "mass",
        "param": "mass_distribution_params",
        "value": (1.0, 1.0),
        "num_steps": 1,
    }
    with pytest.raises(wb.ConfigError, match="only at start-up"):
        env.curriculum_manager.add_term("later", wb.CurriculumTermCfg(func=mdp.modify_term_param, params=later))
