"""The Python of README.md in release 1."""

import torch
import workbench as wb
from workbench import mdp

cfg = wb.task_cfg("Ant")
cfg.rewards["calm"] = wb.RewardTermCfg(func=mdp.joint_vel_l2, weight=-0.01)
env = wb.make(cfg, num_envs=64)

obs, extras = env.reset()
action = torch.zeros(env.num_envs, env.action_dim)
obs, reward, terminated, truncated, extras = env.step(action)
assert len(env.graphs) == 1
assert wb.check_parity(env, samples=1).ok  # torch, eager Warp and the graph agree, term by term
env.close()
