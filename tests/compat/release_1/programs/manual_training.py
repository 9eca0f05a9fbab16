"""The Python of docs/training.md in release 1."""

import workbench as wb

with wb.Workbench("Cartpole", num_envs=16) as bench:
    folder = bench.train(3)
    bench.env.set_reward_weight("alive", 2.0)
    bench.wait_for_training()
    assert len(bench.table("training").rows()) == 3 and (folder / "checkpoint_3.pt").exists()

import torch

env = wb.make("Cartpole", num_envs=16)
with wb.attach(env) as bench:  # prints the URL
    for _ in range(100):
        env.step(torch.zeros(16, 1))
    assert bench.table("training").rows()[0]["step"] == 100
env.close()
