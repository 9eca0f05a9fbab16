"""The observation pipeline."""

import pytest
import torch
import yaml

import workbench as wb
from workbench import mdp

from support.helpers import (
    Done,
    Obs,
    box_cfg,
    busy_cfg,
    close,
    group,
    random_actions,
    script,
    scripted_obs,
    sliders_cfg,
    step,
)


def scripted(width=1, **options):
    return Obs(func=scripted_obs, params={"name": f"x{width}", "width": width}, **options)


def feed(env, *values):
    for value in values:
        script(env, "x1", value)
        obs = step(env)[0]
    return obs["policy"]


def test_looking_moves_neither_history_nor_delay(make, mode):
    env = make(
        box_cfg(
            observations=group(history=scripted(history_length=3), late=scripted(delay_min_lag=2, delay_max_lag=2))
        ),
        modes=mode,
    )
    for value in (1.0, 2.0, 3.0):
        obs = feed(env, value)
        for _ in range(10):
            wb.inspect_buffers(env, "robot/")
            close(env.observation_manager.compute()["policy"], obs)
    close(obs, [1.0, 2.0, 3.0, 1.0])


def test_a_reset_refills_only_that_envs_history(make, mode):
    env = make(
        box_cfg(
            observations=group(
                history=scripted(history_length=3), sum=scripted(modifiers=[mdp.modifiers.IntegratorCfg(dt=2.0)])
            )
        ),
        num_envs=2,
        modes=mode,
    )
    feed(env, 1.0, 2.0, 3.0)
    script(env, "x1", 9.0)
    close(env.reset(env_ids=[0])[0]["policy"], [[9, 9, 9, 9], [1, 2, 3, 9]])
    close(feed(env, 4.0), [[9, 9, 4, 22], [2, 3, 4, 16]])


def test_the_final_observation_is_from_before_the_reset(make, mode):
    cfg = box_cfg(
        episode_length_s=0.03, compute_final_obs=True, terminations={"time_out": Done(func=mdp.time_out, time_out=True)}
    )
    cfg.observations = group(
        steps=Obs(func=mdp.current_time_s, scale=100.0),
        both=Obs(func=mdp.current_time_s, scale=100.0, history_length=2),
    )
    obs, _, terminated, truncated, extras = step(make(cfg, modes=mode), 3)
    close(obs["policy"], 0.0)
    close(extras["final_obs"]["policy"], [3.0, 2.0, 3.0])
    assert truncated.all()
    assert not terminated.any()


def test_asking_for_final_observations_changes_nothing_else(make, mode, exact):
    asking, not_asking = (
        make(busy_cfg().replace(compute_final_obs=flag, episode_length_s=0.05), modes=mode) for flag in (True, False)
    )
    for action in random_actions(asking, 8):
        result = asking.step(action)
        del result[4]["final_obs"]
        torch.testing.assert_close(result, not_asking.step(action), **exact)


def test_a_finite_horizon_reports_a_time_out_as_terminated(make):
    cfg = box_cfg(
        episode_length_s=0.01, is_finite_horizon=True, terminations={"time_out": Done(func=mdp.time_out, time_out=True)}
    )
    _, _, terminated, truncated, _ = step(make(cfg))
    assert terminated.all()
    assert not truncated.any()


def test_the_pipeline_runs_in_order(make, mode):
    modifiers = [
        wb.ModifierCfg(func=mdp.modifiers.scale, params={"multiplier": 2.0}),
        wb.ModifierCfg(func=mdp.modifiers.bias, params={"value": 1.0}),
    ]
    cfg = box_cfg(
        observations=group(
            x=scripted(
                modifiers=modifiers,
                noise=wb.ConstantNoiseCfg(bias=2.0, operation="scale"),
                clip=(0.0, 12.0),
                scale=10.0,
            )
        )
    )
    cfg.observations["policy"].enable_corruption = True
    with pytest.warns(wb.WorkbenchWarning, match="not finite in env 3"), make(cfg, modes=mode) as env:
        close(feed(env, 0.0, [1.0, 2.0, 3.0, torch.nan])[:, 0], [60.0, 100.0, 120.0, torch.nan])


def test_noise_has_the_asked_distribution_and_is_off_without_corruption(make, mode):
    terms = {
        "uniform": scripted(noise=wb.UniformNoiseCfg(n_min=1.0, n_max=3.0, operation="abs")),
        "gaussian": scripted(noise=wb.GaussianNoiseCfg(mean=5.0, std=2.0)),
    }
    groups = {
        "policy": wb.ObservationGroupCfg(terms=terms, enable_corruption=True),
        "critic": wb.ObservationGroupCfg(terms=terms),
    }
    env = make(box_cfg(observations=groups), num_envs=64, modes=mode)
    results = [step(env)[0] for _ in range(64)]
    samples = torch.cat([obs["policy"] for obs in results])
    close(samples.mean(dim=0), [2.0, 5.0], atol=0.1)
    close(samples.std(dim=0), [2.0 / 12**0.5, 2.0], rtol=0.05)
    assert abs(torch.corrcoef(samples.T)[0, 1]) < 0.05
    close(results[-1]["critic"], 0.0)


@pytest.mark.parametrize("per_component", [True, False])
def test_a_bias_lasts_for_one_episode(make, mode, per_component):
    model = wb.NoiseModelWithAdditiveBiasCfg(
        noise_cfg=wb.ConstantNoiseCfg(), bias_noise_cfg=wb.UniformNoiseCfg(), sample_bias_per_component=per_component
    )
    env = make(
        box_cfg(
            observations={
                "policy": wb.ObservationGroupCfg(terms={"x": scripted(2, noise=model)}, enable_corruption=True)
            }
        ),
        modes=mode,
    )
    first = step(env)[0]["policy"]
    env.reset(env_ids=[0])
    later = step(env, 2)[0]["policy"]
    assert (later == first).all(dim=1).tolist() == [False, True, True, True]
    assert torch.equal(first[:, 0], first[:, 1]) != per_component


def test_each_env_keeps_a_lag_within_the_range(make, mode):
    env = make(box_cfg(observations=group(x=scripted(delay_min_lag=1, delay_max_lag=3))), num_envs=64, modes=mode)
    lags = 5.0 - feed(env, 1.0, 2.0, 3.0, 4.0, 5.0)
    assert set(lags.flatten().tolist()) == {1.0, 2.0, 3.0}
    close(6.0 - feed(env, 6.0), lags)


def test_histories_concatenate_along_the_asked_dimension(make, mode):
    terms = {
        "long": scripted(history_length=3, flatten_history_dim=False),
        "short": scripted(history_length=2, flatten_history_dim=False, scale=10.0),
    }
    env = make(box_cfg(observations={"policy": wb.ObservationGroupCfg(terms=terms, concatenate_dim=0)}), modes=mode)
    assert env.observation_manager.group_obs_dim == {"policy": (5, 1)}
    close(feed(env, 1.0, 2.0, 3.0)[..., 0], [1, 2, 3, 20, 30])
    assert env.observation_manager.get_active_iterable_terms(0) == [
        ("policy/long", [1, 2, 3]),
        ("policy/short", [20, 30]),
    ]


def test_a_digital_filter_follows_its_difference_equation(make, mode):
    env = make(
        box_cfg(
            observations=group(x=scripted(modifiers=[mdp.modifiers.DigitalFilterCfg(A=[-0.5, 0.25], B=[1.0, 2.0])]))
        ),
        modes=mode,
    )
    close([feed(env, value)[0, 0].item() for value in (1.0, 0.0, 0.0, 0.0)], [1.0, 2.5, 1.0, -0.125])


def test_terms_can_be_added_to_a_running_group(make, mode):
    env = make(box_cfg(observations=group(x=scripted())), modes=mode)
    feed(env, 1.0, 2.0)
    env.observation_manager.add_term("policy/z", Obs(func=mdp.base_pos_z, history_length=2))
    close(feed(env, 3.0, 4.0), [4.0, 1.0, 1.0])
    assert env.observation_manager.active_terms == {"policy": ["x", "z"]}


def test_io_descriptors_are_enough_to_rebuild_an_observation_and_a_target(make, tmp_path):
    cfg = wb.task_cfg("Ant")
    cfg.scene.assets["robot"].actuators["legs"].stiffness = 5.0
    ankles = wb.SceneEntityCfg("robot", joint_names=["ankle_2", "ankle_1"], preserve_order=True)
    cfg.observations["policy"].terms["ankles"] = Obs(
        func=mdp.joint_pos_rel, params={"asset_cfg": ankles}, scale=[2.0, 3.0]
    )
    cfg.actions = {"legs": mdp.JointPositionActionCfg(scale={"hip.*": 0.5})}
    env = make(cfg)
    env.export_io_descriptors(tmp_path / "new folder" / "io.yaml")
    described = yaml.safe_load((tmp_path / "new folder" / "io.yaml").read_text())
    action = random_actions(env, 1)[0]
    obs, data = env.step(action)[0]["policy"], env.scene["robot"].data
    term, legs = described["observations"]["policy"]["terms"][-1], described["actions"][0]
    joints = [described["articulations"]["robot"]["joint_names"].index(name) for name in term["element_names"]]
    close(obs[:, term["flat_indices"]], (data.joint_pos.numpy()[:, joints] - term["offset"]) * term["scale"])
    close(data.joint_pos_target, action.cpu().numpy() * legs["scale"] + legs["offset"])
    assert (described["version"], described["observations"]["policy"]["shape"], term["element_names"]) == (
        1,
        [62],
        ["ankle_2", "ankle_1"],
    )


def test_a_config_serialises():
    plain = busy_cfg().to_dict()
    assert yaml.safe_load(yaml.safe_dump(plain)) == plain
    assert plain["rewards"]["alive"] == {"func": "workbench.mdp.rewards.general:is_alive", "params": {}, "weight": 0.5}


def is_late(env):
    return env.episode_length_buf > 1


@pytest.mark.parametrize("mode", ["stable", "captured"])
def test_a_group_that_is_not_concatenated_takes_one_number_per_env(make, mode):
    cfg = wb.task_cfg("Cartpole")
    terms = {"late": wb.ObservationTermCfg(func=is_late), "past": wb.ObservationTermCfg(func=is_late, history_length=3)}
    cfg.observations["flags"] = wb.ObservationGroupCfg(terms=terms, concatenate_terms=False)
    env = make(cfg, modes=mode)
    for _ in range(3):
        flags = env.step(torch.zeros(4, 1, device=env.device))[0]["flags"]
    assert flags["late"].tolist() == [1.0] * 4 and flags["past"].tolist() == [[0.0, 1.0, 1.0]] * 4


def test_a_term_can_read_the_actions_width_while_the_env_is_built(make):
    blank = Obs(func=lambda env: torch.zeros(env.num_envs, env.action_dim, device=env.device))
    env = make(sliders_cfg(observations=group(blank=blank)), modes="stable")
    assert env.observation_manager.group_obs_dim == {"policy": (3,)}


def test_final_observations_leave_the_history_of_a_group_whose_name_begins_with_anothers(make, mode):
    groups = {
        "policy": wb.ObservationGroupCfg(terms={"x": scripted()}),
        "policy.past": wb.ObservationGroupCfg(terms={"x": scripted()}, history_length=3),
    }
    env = make(box_cfg(observations=groups, compute_final_obs=True), modes=mode)
    feed(env, 1.0, 2.0, 3.0)
    close(env.internals.observations()["policy.past"], [1.0, 2.0, 3.0])
