"""The env as other libraries' trainers take it."""

import gymnasium
import numpy as np
import pytest
import torch
from rsl_rl.runners import OnPolicyRunner

import workbench as wb
from workbench.rl.gymnasium import GymnasiumEnv
from workbench.rl.rsl_rl import RslRlEnv

from support.training import push_off_the_rail, runner_cfg, three_step_cartpole


def test_rsl_rl_bootstraps_time_outs_but_not_a_failure_on_the_last_step(make):
    env = RslRlEnv(make(three_step_cartpole(), 2))
    action = torch.zeros(2, 1)
    for _ in range(2):
        observations, _, dones, _ = env.step(action)
        assert dones.tolist() == [0, 0]
    assert torch.equal(observations["policy"], env.get_observations()["policy"])
    push_off_the_rail(env.env, 1)
    _, _, dones, extras = env.step(action)
    assert (dones.tolist(), extras["time_outs"].tolist()) == ([1, 1], [True, False])


def test_rsl_rls_own_runner_trains_through_a_recapture(make, device):
    env = RslRlEnv(make("Cartpole", 16))
    cfg = runner_cfg()
    runner = OnPolicyRunner(env, cfg, device=device)
    before = [parameter.clone() for parameter in runner.alg.actor.parameters()]
    env.env.set_mode("reward", "stable")
    runner.learn(3, init_at_random_ep_len=True)
    assert env.env.common_step_counter == 3 * cfg["num_steps_per_env"]
    assert not any(map(torch.equal, before, runner.alg.actor.parameters()))
    env.env.reset()  # fails if anything was left as an inference tensor


def test_the_adapter_has_what_the_scripts_of_isaac_lab_and_mjlab_use(make):
    env = RslRlEnv(own := make("Cartpole"), clip_actions=0.5)
    assert env.unwrapped is own and env.unwrapped.step_dt == own.step_dt and env.cfg.decimation == own.decimation
    env.step(torch.tensor([[-3.0], [0.25], [3.0], [0.0]], device=env.device))
    assert own.action_manager.action[:, 0].tolist() == [-0.5, 0.25, 0.5, 0.0]
    starts = [(env.seed(seed), env.reset()[0]["policy"])[1] for seed in (1, 2, 1)]
    assert torch.equal(starts[0], starts[2]) and not torch.equal(starts[0], starts[1])


def test_dict_groups_and_history_reach_the_trainer_flat(make):
    cfg = wb.task_cfg("Cartpole")
    group = cfg.observations["policy"]
    group.concatenate_terms, group.history_length, group.flatten_history_dim = False, 3, False
    assert RslRlEnv(make(cfg)).get_observations()["policy"].shape == (4, 12)


def test_gymnasium_resets_in_the_same_step_and_keeps_the_final_observation(make):
    env = GymnasiumEnv(make(three_step_cartpole(), 2))
    first, _ = env.reset(seed=3)
    assert first in env.observation_space
    action = np.zeros((2, 1), np.float32)
    push_off_the_rail(env.env, 1)
    observations, _, terminated, truncated, info = env.step(action)
    assert (terminated.tolist(), truncated.tolist()) == ([False, True], [False, False])
    assert info["_final_obs"].tolist() == [False, True]
    assert info["final_obs"][0] is None
    assert info["final_obs"][1][0] > 3.0 > 1.0 >= abs(observations[1, 0])
    assert env.step(action)[4] == {}
    assert env.step(action)[3].tolist() == [True, False]
    np.testing.assert_array_equal(env.reset(seed=3)[0], first)
    partly, _ = env.reset(options={"reset_mask": np.array([False, True])})
    assert (partly == first).all(axis=1).tolist() == [True, False]


def test_a_search_through_gymnasium_learns_to_balance(make):
    """The cross-entropy method over linear policies, one per env."""
    cfg = wb.task_cfg("Cartpole")
    cfg.compute_final_obs = True
    env, random = GymnasiumEnv(make(cfg, 64)), np.random.default_rng(0)
    mean, spread, scores = np.zeros(4), np.ones(4), []
    for generation in range(8):
        gains, returns = random.normal(mean, spread, (64, 4)), np.zeros(64)
        observations, _ = env.reset(seed=generation)
        for _ in range(100):
            observations, reward, *_ = env.step((gains * observations).sum(axis=1, keepdims=True).clip(-4, 4))
            returns += reward
        best = gains[np.argsort(returns)[-12:]]
        mean, spread = best.mean(axis=0), best.std(axis=0) + 0.1
        scores.append(np.median(returns))
    assert scores[0] < 0.0 and scores[-1] > 1.0  # 1.67 is the most that 100 steps can earn


def test_gymnasium_makes_a_task_by_name_and_its_wrappers_take_it(device):
    assert {f"Workbench/{name}" for name in wb.list_tasks()} <= gymnasium.registry.keys()
    made = gymnasium.make_vec("workbench.rl.gymnasium:Workbench/Cartpole", num_envs=3, device=device)
    env = gymnasium.wrappers.vector.NormalizeObservation(made)
    env.reset(seed=0)
    assert env.step(env.action_space.sample())[0].shape == (3, 4)
    env.close()
    with pytest.raises(wb.ConfigError, match="autoreset mode 'Disabled'"):
        gymnasium.make_vec("Workbench/Cartpole", device=device, autoreset_mode="Disabled")


def test_gymnasium_can_reset_in_the_next_step_which_no_curriculum_sees(make):
    def count(env, env_ids):
        env.judged = getattr(env, "judged", 0) + len(env_ids)

    cfg = three_step_cartpole()
    cfg.curriculum["count"] = wb.CurriculumTermCfg(func=count)
    env = GymnasiumEnv(make(cfg, 2, modes="stable"), "NextStep")
    env.reset(seed=3)
    action, before = np.ones((2, 1), np.float32), env.env.judged
    push_off_the_rail(env.env, 1)
    observations, _, terminated, *_ = env.step(action)
    assert terminated.tolist() == [False, True] and observations[1, 0] > 3.0
    observations, reward, terminated, *_ = env.step(action)
    assert abs(observations[1, 0]) <= 1.0 and reward[1] == 0.0 != reward[0] and not terminated.any()
    assert (env.env.episode_length_buf.tolist(), env.env.judged - before) == ([2, 0], 1)
    np.testing.assert_array_equal(observations[1, :2], env.env.scene["robot"].data.joint_pos.numpy()[1])
    assert [env.step(action)[3].tolist() for _ in range(3)] == [[True, False], [False, False], [False, True]]


def test_gymnasium_names_the_setting_that_it_needs(make):
    with pytest.raises(wb.ConfigError, match="compute_final_obs"):
        GymnasiumEnv(make("Cartpole"))
