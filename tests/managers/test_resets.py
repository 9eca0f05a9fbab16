"""Resets, events and randomisation."""

import pytest
import torch
import warp as wp

import workbench as wb
from workbench import mdp

from support.helpers import (
    Done,
    Event,
    Obs,
    box_cfg,
    close,
    group,
    place,
    script,
    scripted_done,
    sliders_cfg,
    step,
)

ON_CUE = {"cue": Done(func=scripted_done, params={"name": "done"})}


def pusher(seconds, **options):
    return Event(
        func=mdp.push_by_setting_velocity,
        mode="interval",
        interval_range_s=seconds,
        params={"velocity_range": {"x": (1.0, 1.0)}},
        **options,
    )


def fired(env, name):
    return [dict(env.event_manager.get_active_iterable_terms(index))[name] == [1.0] for index in range(env.num_envs)]


def test_the_observations_of_a_resetting_step_are_from_after_the_reset(make, mode):
    def com_x(env):
        return env.scene["robot"].data.root_com_pose_w.torch[:, :1]

    cfg = box_cfg(
        terminations=ON_CUE, observations=group(root=Obs(func=mdp.root_pos_w), body=Obs(func=mdp.body_pose_w))
    )
    if mode != "captured":
        cfg.observations["policy"].terms["derived"] = Obs(func=com_x)
    env = make(cfg, num_envs=2, modes=mode)
    place(env, pos=(5.0, 0.0, 1.0))
    step(env, 2)
    script(env, "done", [1, 0])
    obs = step(env)[0]["policy"]
    close(obs[:, [0, 3, *range(10, obs.shape[1])]], [[0.0], [5.0]])


def test_a_write_shows_in_both_tiers_without_a_step(make, mode):
    env = make(box_cfg(), modes=mode)
    robot = env.scene["robot"]
    step(env, 2)
    close(robot.data.root_ang_vel_b, 0.0)
    place(env, quat=(0.5, 0.5, 0.5, 0.5))
    robot.write_root_velocity_to_sim_mask(root_velocity=[0, 0, 0, 0, 0, 5.0], env_mask=[True, True, True, False])
    close(robot.data.root_ang_vel_b.torch.norm(dim=1), [5.0, 5.0, 5.0, 0.0])
    close(robot.data.body_ang_vel_w.torch[:, 0, 2], [5.0, 5.0, 5.0, 0.0])


def test_a_box_reset_into_the_air_reads_no_contact(make, mode):
    touch = Done(func=mdp.illegal_contact, params={"threshold": 1e3, "sensor_cfg": wb.SceneEntityCfg("contact")})
    cfg = box_cfg(gravity=-9.81, terminations={"touch": touch})
    cfg.scene.sensors["contact"] = wb.ContactSensorCfg(history_length=3)
    env = make(cfg, num_envs=2, modes=mode)
    place(env, pos=(0.0, 0.0, 0.1))
    step(env, 50)
    env.reset(env_ids=[0])
    data = env.scene["contact"].data
    close(data.net_forces_w_history.torch[:, :, 0, 2], [[0.0], [9.81]], atol=0.05)
    env.termination_manager.set_term_cfg("touch", touch.replace(params={**touch.params, "threshold": 1.0}))
    assert step(env)[2].tolist() == [False, True]


@pytest.mark.parametrize("automatic", [True, False])
def test_an_interval_starts_again_at_a_reset(make, mode, automatic):
    env = make(box_cfg(terminations=ON_CUE, events={"push": pusher((0.05, 0.05))}), num_envs=2, modes=mode)
    step(env, 2)
    script(env, "done", [automatic, False])
    step(env)
    script(env, "done", 0)
    if not automatic:
        env.reset(env_ids=[0])
    history = [step(env) and fired(env, "push") for _ in range(7)]
    assert [[n + 1 for n, flags in enumerate(history) if flags[index]] for index in (0, 1)] == [[5], [2, 7]]


def test_a_global_timer_fires_all_envs_together_and_ignores_resets(make, mode):
    events = {"all": pusher((0.02, 0.06), is_global_time=True), "each": pusher((0.02, 0.06))}
    env = make(box_cfg(events=events), num_envs=8, modes=mode)
    together, apart = [], []
    for _ in range(20):
        env.reset(env_ids=[0])
        step(env)
        together.append(set(fired(env, "all")))
        apart.append(set(fired(env, "each")[1:]))
    assert {len(flags) for flags in together} == {1}
    assert 3 <= together.count({True}) <= 10
    assert {True, False} in apart


def test_a_reset_event_waits_for_its_least_step_count(make, mode):
    lift = Event(
        func=mdp.reset_root_state_uniform,
        mode="reset",
        min_step_count_between_reset=3,
        params={"pose_range": {"z": (1.0, 1.0)}, "velocity_range": {}},
    )
    env = make(
        box_cfg(terminations=ON_CUE, events={"lift": lift}, observations=group(z=Obs(func=mdp.base_pos_z))), modes=mode
    )
    script(env, "done", 1)
    close([step(env)[0]["policy"][0, 0].item() for _ in range(6)], [1, 1, 2, 1, 1, 2])


def test_a_reset_clears_a_nan_and_the_other_envs_never_notice(make, mode, exact):
    cfg = wb.task_cfg("Ant")
    env, clean = make(cfg, modes=mode), make(cfg, modes=mode)
    wb.NanWatch(env)  # in place of the warning
    step(env, 12), step(clean, 12)
    env.scene["robot"].permanent_wrench_composer.set_forces_and_torques_index(forces=torch.nan, env_ids=[2])
    step(env, 2), step(clean, 2)
    env.reset(env_ids=[2])
    (obs, reward, *_), (clean_obs, *_) = step(env, 3), step(clean, 3)
    assert obs["policy"].isfinite().all()
    assert reward.isfinite().all()
    close(obs["policy"][[0, 1, 3]], clean_obs["policy"][[0, 1, 3]], **exact)


def test_randomisation_starts_from_the_defaults(make, mode):
    events = {
        "mass": Event(
            func=mdp.randomize_rigid_body_mass,
            mode="reset",
            params={"mass_distribution_params": (2.0, 2.0), "operation": "scale"},
        ),
        "com": Event(func=mdp.randomize_rigid_body_com, mode="reset", params={"com_range": {"x": (0.03, 0.03)}}),
    }
    env = make(box_cfg(terminations=ON_CUE, events=events), modes=mode)
    robot = env.scene["robot"]
    script(env, "done", 1)
    step(env, 100)
    close(robot.data.body_mass, 2.0)
    close(robot.data.body_com_pos_b, [0.03, 0.0, 0.0])
    script(env, "done", 0)
    robot.permanent_wrench_composer.set_forces_and_torques_index(forces=[[2.0, 0.0, 0.0]])
    step(env)
    close(robot.data.root_lin_vel_w.torch[:, 0], 0.01)


def test_random_friction_reaches_the_solver(make, mode):
    grip = Event(func=mdp.randomize_rigid_body_material, mode="reset", params={"static_friction_range": (0.1, 0.4)})
    env = make(box_cfg(gravity=-9.81, dt=0.002, height=0.1, terminations=ON_CUE, events={"grip": grip}), modes=mode)
    robot = env.scene["robot"]
    step(env)
    script(env, "done", 1)
    step(env)
    script(env, "done", 0)
    robot.write_root_velocity_to_sim_index([2.0, 0, 0, 0, 0, 0])
    step(env, 200)
    friction = robot.data.shape_friction.torch[:, 0]
    assert friction.std() > 0.01
    close((2.0 - robot.data.root_lin_vel_w.torch[:, 0]) / 0.4, 9.81 * friction, rtol=0.15)


def test_random_gains_reach_the_solver(make, mode):
    gains = Event(
        func=mdp.randomize_actuator_gains,
        mode="reset",
        params={"stiffness_distribution_params": (1.0, 3.0), "operation": "scale"},
    )
    cfg = sliders_cfg(
        wb.ImplicitActuatorCfg(stiffness=10.0, damping=0.0),
        terminations=ON_CUE,
        events={"gains": gains},
        actions={"to": mdp.JointPositionActionCfg()},
    )
    env = make(cfg, modes=mode)
    script(env, "done", 1)
    step(env, 3)
    script(env, "done", 0)
    env.step(torch.ones(4, 3))
    data = env.scene["robot"].data
    close(data.joint_stiffness, 20.0, atol=10.0)
    assert data.joint_stiffness.torch.std() > 1.0
    close(data.joint_acc, data.joint_stiffness.torch, rtol=1e-3)


def test_one_envs_reset_never_shifts_anothers_draws(make, mode):
    often, never = make("Cartpole", modes=mode), make("Cartpole", modes=mode)
    for _ in range(3):
        often.reset(env_ids=[0])
    first, second = often.reset()[0]["policy"], never.reset()[0]["policy"]
    assert torch.equal(first[1:], second[1:])
    assert not torch.equal(first[0], second[0])


@pytest.mark.parametrize("ids", [[4], [-1], [0.5], "all", [True, False, False, False]])
def test_wrong_env_ids_are_refused(make, ids):
    env = make(box_cfg())
    step(env)
    with pytest.raises(wb.ConfigError, match="env_ids"):
        env.reset(env_ids=ids)
    assert env.episode_length_buf.tolist() == [1] * 4


def test_a_manager_resets_by_mask_during_capture_but_not_by_ids(make):
    def by_ids(env, env_mask):
        env.action_manager.reset(env_ids=[0])

    def by_mask(env, env_mask):
        env.action_manager.reset(env_mask=wp.from_torch(first))

    env = make(sliders_cfg())
    first = torch.tensor([True, False, False, False], device=env.device)
    env.event_manager.add_term("clear", Event(func=by_mask, mode="reset"))
    for _ in range(2):
        env.step(torch.ones(4, 3))
    assert env.action_manager.action[:, 0].tolist() == [0, 1, 1, 1]
    assert len(env.graphs) == 1
    env.event_manager.set_term_cfg("clear", Event(func=by_ids, mode="reset"))
    with pytest.warns(wb.WorkbenchWarning, match="env_ids were given during graph capture"):
        step(env)


def test_a_reset_event_does_not_wait_for_a_step_count_that_was_taken_back(make):
    params = {"pose_range": {"z": (1.0, 1.0)}, "velocity_range": {}}
    lift = Event(func=mdp.reset_root_state_uniform, mode="reset", min_step_count_between_reset=3, params=params)
    env = make(box_cfg(events={"lift": lift}, observations=group(z=Obs(func=mdp.base_pos_z))), modes="stable")
    for counter, height in ((1000, 2.0), (1001, 1.0), (10, 2.0)):
        env.common_step_counter = counter
        close(env.reset()[0]["policy"], height)


def test_a_partial_reset_of_a_new_env_observes_the_others_too(make, mode):
    env = make("Cartpole", num_envs=2, modes=mode)
    close(env.reset(env_ids=[0])[0]["policy"][:, :2], env.scene["robot"].data.joint_pos.torch)


def test_a_reset_by_hand_leaves_the_mask_of_the_envs_that_the_last_step_ended(make):
    env = make("Cartpole")
    env.episode_length_buf = torch.tensor([env.max_episode_length, 0, 0, 0])
    env.step(torch.zeros(4, 1))
    env.reset([2])
    assert env.buffers["scene/reset_mask"].numpy().tolist() == [True, False, False, False]
