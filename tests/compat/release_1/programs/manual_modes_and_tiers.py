"""The Python of docs/modes-and-tiers.md in release 1."""

import torch
import workbench as wb

env = wb.make("Ant", num_envs=8, modes={"default": "captured", "reward": "stable"})
action = torch.zeros(8, env.action_dim)
env.step(action)
print(env.modes["reward"].effective, [graph.stages for graph in env.graphs])

env.set_mode("default", "captured")
env.step(action)
assert (len(env.graphs), env.capture_count) == (1, 2)

gravity = env.scene["robot"].data.projected_gravity_b
assert gravity.torch.shape == (8, 3) and gravity.cache_state == "fresh"
env.step(action)
assert gravity.cache_state == "stale"

cfg = env.reward_manager.get_term_cfg("upright")  # a copy of what is in force
cfg.weight, cfg.params["threshold"] = 0.5, 0.8
env.reward_manager.set_term_cfg("upright", cfg)
env.step(action)
assert env.capture_count == 2

snapshot = env.snapshot()
first = env.step(action)[1]
env.restore(snapshot)
assert torch.allclose(env.step(action)[1], first, atol=1e-4)
env.close()
