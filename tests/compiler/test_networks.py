"""Code that cannot be lowered, but has no effects in Python, is captured on CUDA as torch's own kernels."""

import warnings

import pytest
import torch

import workbench as wb
from workbench.compiler.kernels.replay import Replay
from workbench.compiler.refusal import too_large
from workbench.compiler.translation import Translation
from workbench.runtime.rng import RandomSource

from support.expressions import compiled, random_program
from support.helpers import Obs, Reward, counting, group, random_actions, sliders_cfg, step


def network(device, inputs, outputs):
    torch.manual_seed(0)
    layers = torch.nn.Linear(inputs, 256), torch.nn.ELU(), torch.nn.Linear(256, 256), torch.nn.LayerNorm(256)
    return torch.nn.Sequential(*layers, torch.nn.Linear(256, outputs)).to(device)


class Recurrent(wb.ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.net, self.hidden = network(env.device, 7, 4), torch.zeros(env.num_envs, 4, device=env.device)

    def __call__(self, env):
        inputs = torch.zeros(env.num_envs, 7, device=env.device)
        inputs[:, [0, 1, 2]] += env.scene["robot"].data.joint_vel.torch * torch.tensor(
            [1.0, 2.0, 3.0], device=env.device
        )
        inputs[:, 3:] += self.hidden
        self.hidden = torch.tanh(self.net(inputs))
        return self.hidden

    def reset(self, env_ids):
        self.hidden[env_ids] = 0.0


def centred(env, gain: float):
    speed = env.scene["robot"].data.joint_vel.torch[:, 0]
    return gain * (speed - speed.mean())


def build(make, device, mode):
    net = network(device, 2, 1)
    drive = wb.CustomActuatorCfg(func=lambda pos, vel, _p, _v, effort: net(torch.stack([effort, vel], dim=-1))[..., 0])
    cfg = sliders_cfg(
        drive,
        observations=group(hidden=Obs(func=Recurrent)),
        rewards={"centred": Reward(func=centred, weight=1.0, params={"gain": 2.0})},
        episode_length_s=0.05,
        terminations={"time": wb.TerminationTermCfg(func=wb.mdp.time_out, time_out=True)},
        compute_final_obs=True,
    )
    with warnings.catch_warnings():
        if device == "cpu":
            warnings.filterwarnings("ignore", ".*stays in torch")
        return make(cfg, num_envs=16, modes=mode), net


def test_networks_give_torchs_values_and_on_cuda_the_step_is_still_one_graph(make, device):
    (reference, its_net), (env, net) = build(make, device, "stable"), build(make, device, "captured")
    for count, action in enumerate(random_actions(env, 16)):
        for each, weights in ((env, net), (reference, its_net)) if count == 8 else ():
            each.reward_manager.set_term_value("centred", "params.gain", 30.0)
            weights[0].weight.data.mul_(2.0)
        torch.empty(2**20, device=device).fill_(torch.nan)  # takes any memory that a graph has let go of
        torch.testing.assert_close(env.step(action)[:2], reference.step(action)[:2], rtol=2e-3, atol=2e-3)
    rows = [row for row in env.explain().rows() if row["form"] == "torch"]
    assert [row["term"] for row in rows] == ["policy/hidden", "centred", "robot/all"]
    assert all(("torch's own kernels" in row["reason"]) == (device != "cpu") for row in rows)
    if device != "cpu":
        with counting(device) as counts:
            step(env, 3)
        assert +counts == {"graphs": 3}


@pytest.mark.parametrize("seed", range(3))
def test_a_trace_that_is_run_again_follows_its_inputs(seed, device):
    inputs, function, _ = random_program(seed, 4, 4, device, length=15)
    outs = [torch.zeros_like(value).contiguous() for value in function(*inputs)]
    code = compiled(lambda: [out.copy_(value) for out, value in zip(outs, function(*inputs), strict=True)], 4, device)
    trace = Translation(code.buffers, RandomSource(code.buffers, 4, 0), code.source).trace()
    assert not trace.selections, "a trace with a shape that depends on data is never run again"
    replay = Replay(trace, too_large(), device)
    for _ in range(2):
        for tensor in inputs:
            tensor.copy_(tensor.roll(1, 0))
        replay.launch()
        torch.testing.assert_close(outs, function(*inputs), equal_nan=True)


def test_a_trace_that_is_run_again_uses_each_value_that_a_constant_had(device):
    x, out = torch.ones(4, device=device), torch.zeros(4, device=device)

    def run(step_size):
        offset = torch.zeros(4, device=device)
        first = x + offset
        offset += step_size
        out.copy_(first * 10.0 + (x + offset))

    def replay_of(step_size):
        code = compiled(lambda: run(step_size), 4, device)
        return Replay(Translation(code.buffers, None, code.source).trace(), too_large(), device)

    replay = replay_of(2.0)
    for _ in range(2):
        replay.launch()
        assert out.tolist() == [13.0] * 4
    assert replay.is_like(replay_of(2.0)) and not replay.is_like(replay_of(3.0))
