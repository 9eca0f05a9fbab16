"""The Python of docs/managers.md in release 1."""

import torch
import workbench as wb
from workbench import mdp

cfg = wb.task_cfg("Cartpole")
policy = cfg.observations["policy"]
policy.history_length, policy.enable_corruption = 3, True
policy.terms["joint_vel"].noise = wb.GaussianNoiseCfg(std=0.1)
policy.terms["joint_vel"].delay_max_lag = 2

later = {"term_name": "cart_vel", "weight": -0.1, "num_steps": 2}
cfg.curriculum["calm_down"] = wb.CurriculumTermCfg(func=mdp.modify_reward_weight, params=later)

cfg.recorders["joints"] = wb.RecorderTermCfg(func=mdp.joint_pos, when="post_step", capacity=3)
env = wb.make(cfg, num_envs=4)
for _ in range(5):
    env.step(torch.zeros(4, 1))
assert env.recorder_manager.read("joints")["steps"][0].tolist() == [3, 4, 5]
assert env.reward_manager.get_term_cfg("cart_vel").weight == -0.1
