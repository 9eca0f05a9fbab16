"""The code cells of notebooks/01_quickstart.ipynb in release 1."""

import workbench as wb
from workbench import mdp

bench = wb.Workbench("Ant")
bench

bench.pause()
bench.step(60)
env = bench.env

assert len(env.graphs) == 1
assert env.scene["robot"].data.root_lin_vel_w.torch[:, 0].mean() > 1.0  # m/s, forwards
env

captures = env.capture_count
env.set_reward_weight("alive", 2.0)
bench.step(5)
assert env.capture_count == captures

if "calm" not in env.reward_manager.active_terms:
    env.reward_manager.add_term("calm", wb.RewardTermCfg(func=mdp.joint_vel_l2, weight=-0.001))
bench.step(5)

rewards = bench.table("rewards").to_pandas()
assert rewards["weighted/alive"].iloc[-1] > 1.9 and rewards["weighted/calm"].iloc[-1] < 0
env.reward_manager

assert bench.controls.sliders["alive"].value == 2.0
bench.controls

import torch

with wb.make("Ant", num_envs=8) as own:
    obs, extras = own.reset()
    obs, reward, terminated, truncated, extras = own.step(torch.zeros(8, own.action_dim))

assert obs["policy"].shape == (8, 60)
