"""The code cells of notebooks/04_write_a_term.ipynb in release 1."""

import warnings

import warp as wp

import workbench as wb
from workbench import warp_math as wm

bench = wb.Workbench("Ant", num_envs=16)
env = bench.env
bench.view("rewards")

ROBOT = wb.SceneEntityCfg("robot")


def overspeed(env, limit: float, asset_cfg=ROBOT):
    speed = env.scene[asset_cfg.name].data.root_lin_vel_w.torch[:, 0]
    return (speed - limit).clamp(min=0.0)


with warnings.catch_warnings(action="ignore"):
    env.reward_manager.add_term("overspeed", wb.RewardTermCfg(func=overspeed, weight=0.0, params={"limit": 1.0}))
bench.step(80)

assert bench.table("rewards").to_pandas()["raw/overspeed"].iloc[-1] > 0
# Relaxed: release 1 asserted "eager", which was a limitation. A later release may compile the term into the graph.
assert env.modes["reward"].effective in ("eager", "captured")
env.modes["reward"].reason


@wp.kernel
def first_try(
    root_link_pose_w: wp.array[wp.transform],
    root_com_vel_w: wp.array[wp.spatial_vector],
    limit: wp.array[float],
    out: wp.array[float],
):
    i = wp.tid()
    out[i] = wp.max(wm.lin_vel_b(root_link_pose_w[i], root_com_vel_w[i])[0] - limit[0], 0.0)


def use(kernel):
    env.reward_manager.remove_term("overspeed")
    both_forms = wb.warp_form(kernel)(overspeed)
    env.reward_manager.add_term("overspeed", wb.RewardTermCfg(func=both_forms, weight=-1.0, params={"limit": 1.0}))


use(first_try)
report = wb.check_parity(env, samples=1, stride=1)

assert [failure.term for failure in report.failures] == ["overspeed"]
report.failures[0]


@wp.kernel
def second_try(root_com_vel_w: wp.array[wp.spatial_vector], limit: wp.array[float], out: wp.array[float]):
    out[wp.tid()] = wp.max(root_com_vel_w[wp.tid()][0] - limit[0], 0.0)


use(second_try)
bench.step(20)

assert wb.check_parity(env, samples=1, stride=1).ok
assert env.modes["reward"].effective == "captured" and len(env.graphs) == 1

captures, term = env.capture_count, env.reward_manager.get_term_cfg("overspeed")
term.params["limit"] = 100.0
env.reward_manager.set_term_cfg("overspeed", term)
bench.step()

assert not env.reward_manager.get_term("overspeed").any() and env.capture_count == captures
