"""The code cells of notebooks/02_execution_modes.ipynb in release 1."""

import torch

import workbench as wb

bench = wb.Workbench("Cartpole")
env = bench.env
bench.view("modes")

bench.pause()
start, action, rewards = env.snapshot(), torch.ones(env.num_envs, 1), {}
for mode in ("stable", "eager", "captured"):
    env.set_mode("default", mode)
    env.restore(start)
    rewards[mode] = env.step(action)[1]

assert torch.allclose(rewards["stable"], rewards["captured"], atol=1e-5)
assert torch.allclose(rewards["eager"], rewards["captured"], atol=1e-5)

report = wb.check_parity(env)
assert report.ok
report

env.set_mode("reward", "stable")
program = wb.explore_graph(env)

assert [span.captured for span in program.spans] == [True, False, True, False, True]
program

env.set_mode("default", "captured")
costs = wb.profile(env)

assert set(costs.to_pandas()["term"].dropna()) >= set(env.reward_manager.active_terms)
costs
