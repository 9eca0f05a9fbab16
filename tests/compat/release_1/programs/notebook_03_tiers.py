"""The code cells of notebooks/03_tiers.ipynb in release 1."""

import warnings

import torch
import warp as wp

import workbench as wb

bench = wb.Workbench("Ant", policy="random", num_envs=16)
env = bench.env
data = env.scene["robot"].data
bench.view("buffers")

bench.pause()
kept = data.projected_gravity_b.torch  # a view of the cache
bench.step(20)

reading = wb.inspect_buffers(env)["robot/projected_gravity_b"]
assert (reading.cache, reading.age) == ("stale", 20)
assert (reading.cached == kept[0].cpu().numpy()).all() and (reading.cached != reading.values).any()
wb.inspect_buffers(env, "gravity")


@wp.kernel
def tilt_kernel(gravity: wp.array[wp.vec3], out: wp.array[float]):
    out[wp.tid()] = 1.0 + gravity[wp.tid()][2]


class HeldTilt(wb.ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.gravity = env.scene["robot"].data.projected_gravity_b.warp

    def __call__(self, env, out):
        wp.launch(tilt_kernel, env.num_envs, [self.gravity, out])


with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    env.reward_manager.add_term("tilt", wb.RewardTermCfg(func=HeldTilt, weight=-1.0))
bench.step(10)

assert bench.table("rewards").to_pandas()["raw/tilt"].nunique() == 1
print(caught[0].message)

report = wb.check_parity(env, samples=1)

assert [failure.term for failure in report.failures] == ["tilt"]
print(report.failures[0].cause)


def tilt(env, out):
    wp.launch(tilt_kernel, env.num_envs, [env.scene["robot"].data.derive("projected_gravity_b"), out])


env.reward_manager.set_term_cfg("tilt", wb.RewardTermCfg(func=tilt, weight=-1.0))
bench.step(10)

assert wb.check_parity(env, samples=1).ok and len(env.graphs) == 1
running = env.episode_length_buf > 0  # the others were reset after their reward
expected = 1.0 + data.projected_gravity_b.torch[:, 2]
assert torch.allclose(env.reward_manager.get_term("tilt")[running], expected[running], atol=1e-4)
