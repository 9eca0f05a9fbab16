"""The Python of docs/recordings.md in release 1."""

import torch
import workbench as wb

env = wb.make("Cartpole", num_envs=8, device="cpu")
env.set_reward_weight("alive", 1.0)  # Added: this was the weight in release 1, and tasks may be retuned.
env.reset()
timeline = wb.Timeline(env)
for _ in range(320):
    obs, reward, *_ = env.step(torch.zeros(8, 1))

assert (timeline.at(320, "reward/total")[:, 0] == reward.numpy()).all()
episode = timeline.last_termination("time_out")
assert (episode.step, episode.length) == (300, 300)

replay = timeline.replay(after_step=100)
stage, changed = replay.advance_stage()  # kernel by kernel
replay.advance(50)  # from the env's own graph
with replay.visit() as there:
    assert there.common_step_counter == 150
assert replay.deviation().value == 0.0

branch = timeline.branch(100, 50, lambda env: env.set_reward_weight("alive", 2.0))
assert (branch.noise.value, branch.effect.value) == (0.0, 1.0)

with wb.record(env, "run.h5"):  # or timeline.save("run.h5")
    for _ in range(10):
        env.step(torch.ones(8, 1))

with wb.open_recording("run.h5") as recording:
    assert len(recording.to_pandas()) == 10
    assert recording.verify().value == 0.0

env.export_graph("cart")
env.close()

import numpy as np
import warp as wp

graph, reward = wp.capture_load("cart.wrp", "cpu"), wp.zeros(8, device="cpu")
graph.set_param("action", wp.array(np.zeros((8, 1), np.float32), device="cpu"))
wp.capture_launch(graph)
graph.get_param("reward", reward)
assert np.isfinite(reward.numpy()).all()
