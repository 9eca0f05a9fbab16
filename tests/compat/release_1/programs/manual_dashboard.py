"""The Python of docs/dashboard.md in release 1."""

import workbench as wb

bench = wb.Workbench("Cartpole", num_envs=8)  # or a config, or an env
bench.env.set_reward_weight("alive", 1.0)  # Added: this was the weight in release 1, and tasks may be retuned.
bench.play()
bench.set_mode("reward", "eager")  # the env may be called while it plays
bench.pause()

bench.step(100)
assert bench.table("rewards").to_pandas()["weighted/alive"].iloc[-1] == 1.0

with bench.paused() as env:  # for raw buffers; the solver follows any write afterwards
    env.scene["robot"].data.joint_pos.torch[:, 0] = 1.0
bench.close()
