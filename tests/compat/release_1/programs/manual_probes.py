"""The Python of docs/probes.md in release 1."""

import workbench as wb

env = wb.make("Cartpole", num_envs=8)
env.reset()

readings = wb.inspect_buffers(env, "robot/", env_idx=3)
gravity = readings["robot/projected_gravity_b"]
assert (gravity.tier, gravity.cache, gravity.labels) == (2, "never read", ["x", "y", "z"])

report = wb.check_parity(env, samples=2)
assert report.ok, [failure.term for failure in report.failures]

program = wb.explore_graph(env)
rewards = next(stage for stage in program.spans[0].stages if stage.name == "rewards")
assert any("robot/joint_pos" in kernel.buffers for kernel in rewards.kernels)
assert program.to_dot().startswith("digraph")

costs = wb.profile(env, ["stable", "captured"])
assert costs.total("captured") > 0

import torch

watch = wb.NanWatch(env)
env.step(torch.full((8, 1), torch.nan))
assert str(watch.report()) == "In step 1, 'slider_to_cart' of action/action was not finite in env 0."
env.close()
