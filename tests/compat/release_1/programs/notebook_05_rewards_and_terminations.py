"""The code cells of notebooks/05_rewards_and_terminations.ipynb in release 1."""

import workbench as wb

bench = wb.Workbench("Cartpole", policy="random", num_envs=64)
env = bench.env
# Added: the largest share depends on the weights. These were release 1's, and tasks may be retuned.
weights = {"alive": 1.0, "terminating": -2.0, "pole_pos": -1.0, "cart_vel": -0.01, "pole_vel": -0.005}
for name in env.reward_manager.active_terms:
    env.set_reward_weight(name, weights.get(name, 0.0))
bench.step(600)
bench.view("rewards")

shares = bench.table("reward_shares")

assert shares.to_pandas().set_index("term")["share"].abs().idxmax() == "pole_pos"
shares

bench.view("terminations")


def failures():
    return bench.table("terminations").to_pandas().set_index("cause").loc["cart_out_of_bounds", "share"]


wide = failures()
rail = env.termination_manager.get_term_cfg("cart_out_of_bounds")
rail.params["bounds"] = (-1.05, 1.05)
env.termination_manager.set_term_cfg("cart_out_of_bounds", rail)
bench.reset()  # starts the statistics again
bench.step(600)

assert failures() > max(wide, 0.8)
bench.table("terminations")

episode = bench.timeline.last_termination("cart_out_of_bounds")
bench.scrub(episode.step, episode.env)

assert abs(bench.timeline.at(episode.step, "robot/joint_pos")[episode.env, 0]) > 1.05
bench.view("3d")

from pathlib import Path
from tempfile import TemporaryDirectory

with TemporaryDirectory() as folder:
    wb.save_config(env.cfg, Path(folder, "narrow.yaml"))
    again = wb.load_config("Cartpole", Path(folder, "narrow.yaml"))

assert again.terminations["cart_out_of_bounds"].params["bounds"] == (-1.05, 1.05)
