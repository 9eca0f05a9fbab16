"""The Python of docs/adapters.md in release 1."""

import workbench as wb
from workbench.rl.gymnasium import GymnasiumEnv
from workbench.rl.rsl_rl import RslRlEnv

cfg = wb.task_cfg("Cartpole")
cfg.compute_final_obs = True
envs = GymnasiumEnv(wb.make(cfg, num_envs=8))
obs, info = envs.reset(seed=0)
obs, reward, terminated, truncated, info = envs.step(envs.action_space.sample())
envs.close()

envs = RslRlEnv(wb.make("Cartpole", num_envs=8))
assert envs.get_observations()["policy"].shape == (8, 4)
envs.close()

from stable_baselines3 import PPO

from workbench.rl.sb3 import Sb3Env, Sb3LogCallback

envs = Sb3Env(wb.make(cfg, num_envs=8))
model = PPO("MlpPolicy", envs, n_steps=16, seed=0, device="cpu", tensorboard_log="logs")
model.learn(128, callback=Sb3LogCallback())
assert envs.env.common_step_counter == 16
envs.close()

from skrl.utils.runner.torch import Runner

from workbench.rl.skrl import SkrlEnv

network = [{"name": "net", "input": "OBSERVATIONS", "layers": [32, 32], "activations": "elu"}]
envs = SkrlEnv(wb.make(cfg, num_envs=8))
runner = Runner(
    envs,
    {
        "models": {
            "separate": True,
            "policy": {"class": "GaussianMixin", "network": network, "output": "ACTIONS"},
            "value": {"class": "DeterministicMixin", "network": network, "output": "ONE"},
        },
        "memory": {"class": "RandomMemory", "memory_size": -1},
        "agent": {"class": "PPO", "rollouts": 16},
        "trainer": {"class": "SequentialTrainer", "timesteps": 16, "close_environment_at_exit": False},
    },
)
envs.attach(runner.agent)
runner.run()
assert envs.env.common_step_counter == 16
envs.close()

from rl_games.common.vecenv import create_vec_env

from workbench.rl.rl_games import RlGamesEnv

envs = RlGamesEnv(wb.make("Cartpole", num_envs=8))
envs.register("cartpole")
assert create_vec_env("cartpole", 8) is envs  # as the runner finds it
envs.close()
