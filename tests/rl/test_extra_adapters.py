"""The env under the trainers of the optional extras: Stable-Baselines3, skrl and rl_games."""

import importlib
import sys

import numpy as np
import pytest
import torch

import workbench as wb
from workbench import mdp
from workbench.rl.adapting import logged_scalars
from workbench.terms.cfg import ObservationGroupCfg, ObservationTermCfg

from support.training import push_off_the_rail, scalars, three_step_cartpole

GAMMA = 0.95
ADAPTERS = {
    "sb3": ("stable_baselines3", "Sb3Env"),
    "skrl": ("skrl", "SkrlEnv"),
    "rl_games": ("rl_games", "RlGamesEnv"),
}


def adapter(module):
    package, name = ADAPTERS[module]
    pytest.importorskip(package)
    return getattr(importlib.import_module(f"workbench.rl.{module}"), name)


@pytest.fixture(autouse=True)
def torch_settings():
    """rl_games' runner changes these for the whole process."""
    precision, cudnn = torch.get_float32_matmul_precision(), torch.backends.cudnn.benchmark
    yield
    torch.set_float32_matmul_precision(precision)
    torch.backends.cudnn.benchmark = cudnn
    torch.set_printoptions(profile="default")


def curves(folder):
    """What TensorBoard would plot, by name."""
    (path,) = folder.rglob("events.*")
    return {name: list(values.values()) for name, values in scalars(path).items()}


@pytest.fixture
def cartpole(make):
    """One-second episodes, so that a short run sees many. The most that one can earn is 1."""
    cfg = wb.task_cfg("Cartpole")
    cfg.episode_length_s, cfg.compute_final_obs = 1.0, True
    return make(cfg, 64, seed=1)


@pytest.fixture
def three_endings(make, monkeypatch):
    """An env whose third step is a time-out, a failure, both at once and neither, with what its steps returned."""
    cfg = three_step_cartpole()
    cfg.observations["critic"] = ObservationGroupCfg(terms={"pos": ObservationTermCfg(func=mdp.joint_pos_rel)})
    env, steps = make(cfg, 4), []
    step = env.step

    def scripted(action):
        if len(steps) == 2:
            env.episode_length_buf = torch.tensor([2, 0, 2, 0])
            push_off_the_rail(env, 1)
            push_off_the_rail(env, 2)
        observations, reward, terminated, truncated, extras = step(action)
        steps.append({"obs": observations, "reward": reward.clone(), "final": extras["final_obs"]})
        if len(steps) == 3:
            assert (terminated.tolist(), truncated.tolist()) == ([False, True, True, False], [True, False, True, False])
        return observations, reward, terminated, truncated, extras

    monkeypatch.setattr(env, "step", scripted)
    return env, steps


def assert_only_the_time_out_bootstraps(rewards, returns, step, value):
    """`rewards` and `returns` are what the library stored for the third step of `three_endings`."""
    expected = step["reward"].cpu().clone()
    expected[0] += GAMMA * value.item()
    assert abs(value.item()) > 1e-3
    torch.testing.assert_close(torch.as_tensor(rewards).cpu().flatten(), expected)
    torch.testing.assert_close(torch.as_tensor(returns).cpu().flatten()[:3], expected[:3])


def assert_learned(returns, pole_rewards):
    assert returns[0] < -0.5 and returns[-1] > 0.5
    assert pole_rewards[0] < -1.0 and -0.4 < pole_rewards[-1] < 0.0


def sb3_ppo(env, **options):
    wrapped = adapter("sb3")(env)
    from stable_baselines3 import PPO

    network = {"net_arch": [32, 32]}
    return PPO("MlpPolicy", wrapped, gamma=GAMMA, policy_kwargs=network, seed=1, device="cpu", **options)


def test_sb3_learns_and_logs(cartpole, tmp_path):
    model = sb3_ppo(cartpole, n_steps=16, batch_size=256, n_epochs=5, learning_rate=3e-3, tensorboard_log=str(tmp_path))
    from workbench.rl.sb3 import Sb3LogCallback

    model.learn(30 * 16 * 64, callback=Sb3LogCallback())
    logged = curves(tmp_path)
    assert_learned(logged["rollout/ep_rew_mean"], logged["Episode_Reward/pole_pos"])
    assert 50 < logged["rollout/ep_len_mean"][-1] <= 60


def test_sb3_bootstraps_time_outs_from_the_final_observation(three_endings, monkeypatch):
    env, steps = three_endings
    model = sb3_ppo(env, n_steps=4, batch_size=16)
    from stable_baselines3.common.logger import Logger

    model.set_logger(Logger(None, []))  # its own would make a folder
    monkeypatch.setattr(model, "train", lambda: None)
    model.learn(16)
    value = model.policy.predict_values(steps[2]["final"]["policy"].cpu())[0]
    assert_only_the_time_out_bootstraps(
        model.rollout_buffer.rewards[2], model.rollout_buffer.returns[2], steps[2], value
    )
    earned = sum(step["reward"] for step in steps[:3])[:3].tolist()
    assert list(model.ep_info_buffer) == [{"r": pytest.approx(total, abs=1e-6), "l": 3} for total in earned]


def test_sb3_seeds_one_reset_and_refuses_what_it_cannot_do(make):
    env = adapter("sb3")(make(three_step_cartpole(), 2), max_action=3.0)
    assert env.action_space.high.tolist() == [3.0]
    env.seed(5)
    first, second = env.reset(), env.reset()
    env.seed(5)
    assert np.array_equal(env.reset(), first) and not np.array_equal(first, second)
    env.set_attr("episode_length_s", 2.0)
    assert env.get_attr("episode_length_s", 1) == [2.0]
    with pytest.raises(wb.ConfigError, match="All envs share 'reset'"):
        env.env_method("reset", indices=[0])
    with pytest.raises(wb.ConfigError, match="no reset options"):
        env.set_options({"level": 2})


def skrl_runner(env, folder, timesteps, value_input="OBSERVATIONS", **agent):
    wrapped = adapter("skrl")(env)
    from skrl.utils.runner.torch import Runner

    def model(kind, source, output):
        network = [{"name": "net", "input": source, "layers": [32, 32], "activations": "elu"}]
        return {"class": kind, "network": network, "output": output}

    experiment = {"directory": str(folder), "write_interval": 60, "checkpoint_interval": 0}
    cfg = {
        "seed": 1,
        "models": {
            "separate": True,
            "policy": model("GaussianMixin", "OBSERVATIONS", "ACTIONS"),
            "value": model("DeterministicMixin", value_input, "ONE"),
        },
        "memory": {"class": "RandomMemory", "memory_size": -1},
        "agent": {"class": "PPO", "discount_factor": GAMMA, "experiment": experiment, **agent},
        "trainer": {"class": "SequentialTrainer", "timesteps": timesteps, "close_environment_at_exit": False},
    }
    runner = Runner(wrapped, cfg)
    wrapped.attach(runner.agent)
    return runner


def test_skrl_warns_once_of_a_time_out_without_an_attached_agent(make):
    pytest.importorskip("skrl")
    from workbench.rl.skrl import SkrlEnv

    wrapped = SkrlEnv(make(wb.task_cfg("Cartpole").replace(compute_final_obs=True, episode_length_s=0.05)))
    with pytest.warns(wb.WorkbenchWarning, match="attach") as caught:
        for _ in range(7):
            wrapped.step(torch.zeros(4, 1))
    assert len(caught) == 1


def test_skrl_learns_and_logs(cartpole, tmp_path):
    runner = skrl_runner(cartpole, tmp_path, 480, rollouts=16, mini_batches=4, learning_epochs=5, learning_rate=3e-3)
    runner.run()
    logged = curves(tmp_path)
    assert_learned(logged["Reward / Total reward (mean)"], logged["Episode_Reward/pole_pos"])


@pytest.mark.parametrize(("value_input", "group"), [("OBSERVATIONS", "policy"), ("STATES", "critic")])
def test_skrl_bootstraps_time_outs_from_the_final_observation(three_endings, tmp_path, value_input, group):
    env, steps = three_endings
    runner = skrl_runner(env, tmp_path, 4, value_input, rollouts=4, learning_rate=0.0)
    runner.run()
    stored = runner.agent.memory.get_tensor_by_name
    value = runner.agent.value.act({value_input.lower(): steps[2]["final"][group]}, role="value")[0][0]
    assert_only_the_time_out_bootstraps(stored("rewards")[2], stored("returns")[2], steps[2], value)
    # The next action is still chosen for the new episode.
    assert torch.equal(stored(value_input.lower())[3], steps[2]["obs"][group])


MLP = {"name": "actor_critic", "mlp": {"units": [32, 32], "activation": "elu", "initializer": {"name": "default"}}}


def rl_games_runner(env, folder, **config):
    adapter("rl_games")(env).register("workbench")
    from rl_games.common.algo_observer import IsaacAlgoObserver
    from rl_games.torch_runner import Runner

    space = {
        "mu_activation": "None",
        "sigma_activation": "None",
        "mu_init": {"name": "default"},
        "sigma_init": {"name": "const_initializer", "val": 0.0},
        "fixed_sigma": True,
    }
    defaults = {
        "name": "cartpole",
        "env_name": "workbench",
        "num_actors": env.num_envs,
        "device": env.device,
        "device_name": env.device,
        "train_dir": str(folder),
        "torch_compile": False,
        "mixed_precision": False,
        "reward_shaper": {},
        "gamma": GAMMA,
        "tau": 0.95,
        "e_clip": 0.2,
        "clip_value": False,
        "critic_coef": 2.0,
        "entropy_coef": 0.0,
        "bounds_loss_coef": 0.0,
        "grad_norm": 1.0,
        "learning_rate": 3e-3,
        "lr_schedule": None,
        "normalize_advantage": True,
        "normalize_input": False,
        "horizon_length": 16,
        "minibatch_size": 4 * env.num_envs,
        "mini_epochs": 5,
    }
    params = {
        "seed": 1,
        "torch_threads": 0,
        "algo": {"name": "a2c_continuous"},
        "model": {"name": "continuous_a2c_logstd"},
        "network": MLP | {"separate": True, "space": {"continuous": space}},
        "config": defaults | config,
    }
    runner = Runner(IsaacAlgoObserver())
    runner.load({"params": params})
    return runner


def rl_games_agent(runner):
    return runner.algo_factory.create(runner.algo_name, base_name="run", params=runner.params)


def test_rl_games_learns_logs_and_plays(cartpole, tmp_path, capsys):
    runner = rl_games_runner(cartpole, tmp_path, max_epochs=30, player={"games_num": 64, "print_stats": False})
    agent = rl_games_agent(runner)
    agent.train()
    agent.writer.close()
    logged = curves(tmp_path)
    assert_learned(logged["rewards/iter"], logged["Episode/Episode_Reward/pole_pos"])
    player = runner.create_player()
    player.set_weights(agent.get_weights())
    player.run()
    assert float(capsys.readouterr().out.rpartition("av reward:")[2].split()[0]) > 0.5


@pytest.mark.parametrize("central", [False, True])
def test_rl_games_bootstraps_time_outs_from_the_observation_before_the_step(three_endings, tmp_path, central):
    env, steps = three_endings
    critic = {"learning_rate": 0.0, "mini_epochs": 1, "minibatch_size": 16, "clip_value": False}
    critic |= {"normalize_input": False, "network": MLP | {"central_value": True}}
    config = {"central_value_config": critic} if central else {}
    agent = rl_games_agent(rl_games_runner(env, tmp_path, horizon_length=4, **config))
    agent.init_tensors()
    agent.obs = agent.env_reset()
    with torch.no_grad():
        returns = agent.play_steps()["returns"].reshape(env.num_envs, 4)
    agent.writer.close()
    value = agent.get_values({"obs": steps[1]["obs"]["policy"], "states": steps[1]["obs"]["critic"]})[0]
    rewards = agent.experience_buffer.tensor_dict["rewards"]
    assert_only_the_time_out_bootstraps(rewards[2], returns[:, 2], steps[2], value)


@pytest.mark.parametrize(
    ("config", "message"), [({"num_actors": 8}, "num_actors is 8"), ({"env_config": {"level": 2}}, "level")]
)
def test_rl_games_refuses_a_config_that_the_env_does_not_follow(make, tmp_path, config, message):
    runner = rl_games_runner(make("Cartpole"), tmp_path, **config)
    with pytest.raises(wb.ConfigError, match=message):
        rl_games_agent(runner)


def test_rl_games_seeds_the_env_from_its_env_config(make):
    adapter("rl_games")(make("Cartpole")).register("workbench")
    from rl_games.common.vecenv import create_vec_env

    first, *others = (create_vec_env("workbench", 4, seed=seed).reset()["obs"] for seed in (3, 3, 4))
    assert [torch.equal(first, other) for other in others] == [True, False]


@pytest.mark.parametrize("module", ADAPTERS)
def test_a_trainers_inference_mode_does_not_reach_the_terms(make, module):
    cfg, seen = three_step_cartpole(), []

    def spy(env):
        seen.append(torch.is_inference_mode_enabled())
        return torch.zeros(env.num_envs, 1, device=env.device)

    cfg.observations["policy"].terms["spy"] = ObservationTermCfg(func=spy)
    env = adapter(module)(make(cfg, 2, modes="stable"))
    seen.clear()
    with torch.inference_mode():
        env.reset()
        env.step(torch.zeros(2, 1))
    assert len(seen) >= 2 and not any(seen)


@pytest.mark.parametrize("module", ADAPTERS)
def test_a_missing_library_names_its_extra(module, monkeypatch):
    package = ADAPTERS[module][0]
    for name in [package, *(name for name in sys.modules if name.startswith(f"{package}."))]:
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, f"workbench.rl.{module}", raising=False)
    with pytest.raises(ModuleNotFoundError, match=rf"pip install .\.\[{module.replace('_', '-')}\]"):
        importlib.import_module(f"workbench.rl.{module}")


@pytest.mark.parametrize("module", ["sb3", "skrl"])
def test_the_need_for_final_observations_is_named(make, module):
    with pytest.raises(wb.ConfigError, match="compute_final_obs"):
        adapter(module)(make("Cartpole"))


@pytest.mark.parametrize("module", ADAPTERS)
def test_actions_need_a_finite_bound(make, module):
    with pytest.raises(wb.ConfigError, match="max_action"):
        adapter(module)(make(three_step_cartpole()), max_action=np.inf)


def test_only_single_numbers_are_logged():
    log = {"count": 2, "mean": torch.tensor([0.5]), "per_env": torch.zeros(4), "note": "text"}
    assert logged_scalars({"log": log}) == {"count": 2.0, "mean": 0.5}
