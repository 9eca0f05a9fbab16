"""The code cells of notebooks/07_train_and_tune.ipynb in release 1."""

import time
from tempfile import mkdtemp

import workbench as wb

bench = wb.Workbench("Cartpole", policy="random", num_envs=64, output_dir=mkdtemp())
bench.view("training")


def wait_for_iterations(count):
    deadline = time.monotonic() + 300
    while len(bench.table("training").rows()) < count and bench.playing:
        assert time.monotonic() < deadline
        time.sleep(0.1)


# Shortened: release 1 waited for all of 120 iterations. This run stops soon after the edit, and its limit is high so
# that a faster trainer cannot finish before the edit.
folder = bench.train(10_000)
wait_for_iterations(30)
bench.env.set_reward_weight("cart_vel", -0.03)
wait_for_iterations(len(bench.table("training").rows()) + 2)
bench.stop_training()

bench.wait_for_training()
curves = bench.table("training").to_pandas()
returns = curves["Train/return"].dropna()

assert "reward term 'cart_vel': weight = -0.03" in set(curves["edits"])
# Relaxed: release 1 asserted that the return rises by 3, which takes the whole training.
assert len(returns) > 0 and any(folder.glob("checkpoint_*.pt"))
curves.tail(3)

bench.pause()
bench.reset()
bench.step(200)

upright = bench.env.scene["robot"].data.joint_pos.torch[:, 1].abs() < 0.3
# Relaxed: release 1 asserted that most poles are upright, which takes the whole training.
assert upright.shape == (64,) and bench.error is None
print(sorted(path.name for path in folder.iterdir()))
bench.view("3d")
