"""The parity check finds the classic mistakes, and names the term."""

import json
import random
import warnings

import numpy as np
import pytest
import torch
import warp as wp

import workbench as wb
from workbench.cli.main import main

from support.helpers import Event, Obs, Reward, busy_cfg, step

SETTINGS = {"scale": 1.0}


@wp.kernel
def _scaled(joint_vel: wp.array2d[float], scale: float, out: wp.array[float]):
    out[wp.tid()] = scale * joint_vel[wp.tid(), 0]


@wp.kernel
def _upright(gravity: wp.array[wp.vec3], out: wp.array[float]):
    out[wp.tid()] = gravity[wp.tid()][2]


@wp.kernel
def _wrong_in_env_2(joint_vel: wp.array2d[float], out: wp.array2d[float]):
    i = wp.tid()
    out[i, 0] = joint_vel[i, 0]
    out[i, 1] = joint_vel[i, 1] + wp.where(i == 2, 0.5, 0.0)


@wp.kernel
def _spin(env_mask: wp.array[wp.bool], joint_vel_out: wp.array2d[float]):
    if env_mask[wp.tid()]:
        joint_vel_out[wp.tid(), 1] = 2.0


def _launch(env, out, scale):
    wp.launch(_scaled, env.num_envs, [env.scene["robot"].data.joint_vel.warp, scale, out])


@wb.warp_form(_wrong_in_env_2)
def speeds(env, asset_cfg=wb.SceneEntityCfg("robot")):  # noqa: B008
    return env.scene["robot"].data.joint_vel.torch.clone()


@wb.warp_form(_spin)
def spin(env, env_ids, asset_cfg=wb.SceneEntityCfg("robot")):  # noqa: B008
    env.scene["robot"].data.joint_vel.torch[env_ids, 1] = 3.0


def reads_a_global(env, out):
    _launch(env, out, SETTINGS["scale"])


class HoldsTier2(wb.ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.gravity = env.scene["robot"].data.projected_gravity_b.warp

    def __call__(self, env, out):
        wp.launch(_upright, env.num_envs, [self.gravity, out])


def cartpole_with(**terms):
    cfg = wb.task_cfg("Cartpole")
    for name, term in terms.items():
        kind = {Reward: cfg.rewards, Event: cfg.events, Obs: cfg.observations["policy"].terms}[type(term)]
        kind[name] = term
    return cfg


def mistaken_task():
    return cartpole_with(speeds=Obs(func=speeds))


def test_a_warp_form_that_disagrees_is_found_with_its_env_step_and_element(make):
    report = wb.check_parity(make(mistaken_task()), samples=1, stride=3)
    (failure,) = report.failures
    assert not report.ok
    assert (failure.term, failure.step, failure.env) == ("policy/speeds", 4, 2)
    assert (failure.element, failure.error) == ("observation/policy.raw speeds.1", pytest.approx(0.5, abs=1e-5))
    assert "disagrees" in failure.cause
    assert "Mismatch in observation 'policy/speeds'" in repr(report)


def test_a_reset_event_is_checked_though_no_episode_ends(make):
    (failure,) = wb.check_parity(make(cartpole_with(spin=Event(func=spin, mode="reset"))), samples=1).failures
    assert (failure.manager, failure.term, failure.error) == ("event", "spin", 1.0)


@pytest.mark.parametrize("modes", ["stable", "captured"])
def test_a_tier_2_array_held_since_construction_is_found(make, modes):
    with pytest.warns(wb.WorkbenchWarning, match="Tier-2"):
        env = make(cartpole_with(held=Reward(func=HoldsTier2, weight=1.0)), modes=modes)
    (failure,) = wb.check_parity(env, samples=1).failures
    assert (failure.term, "Tier-2" in failure.cause) == ("held", True)


def test_a_python_value_that_changed_after_the_capture_is_found(make, monkeypatch):
    env = make(cartpole_with(tuned=Reward(func=reads_a_global, weight=1.0)))
    step(env, 2)
    assert wb.check_parity(env, samples=1).ok
    monkeypatch.setitem(SETTINGS, "scale", 2.0)
    (failure,) = wb.check_parity(env, samples=1).failures
    assert failure.term == "tuned"
    assert "'scale' of test_parity._scaled is 1.0 in the graph, but 2.0 now" in failure.cause


def test_a_python_counter_is_found_to_be_frozen(make):
    calls = []

    def ramp(env, out):
        calls.append(None)
        _launch(env, out, float(len(calls)))

    (failure,) = wb.check_parity(make(cartpole_with(ramp=Reward(func=ramp, weight=1.0))), samples=1).failures
    assert (failure.term, "frozen into the graph" in failure.cause) == ("ramp", True)


def test_a_term_that_stays_in_torch_and_draws_from_torch_passes_and_keeps_its_numbers(make):
    noise = wb.warp_capturable(False)(lambda env: torch.rand(env.num_envs, device=env.device))
    cfg = cartpole_with(noise=Reward(func=noise, weight=1.0))
    with warnings.catch_warnings(action="ignore", category=wb.WorkbenchWarning):
        env = make(cfg)
    torch.manual_seed(0)
    expected = torch.rand(env.num_envs, device=env.device)
    torch.manual_seed(0)
    assert wb.check_parity(env, samples=1).ok
    step(env)
    assert env.reward_manager.get_term("noise").equal(expected)


@pytest.mark.parametrize("draw", [random.random, np.random.rand])
def test_a_term_that_draws_from_python_or_numpy_passes(make, draw):
    cfg = cartpole_with(noise=Reward(func=lambda env: torch.full((env.num_envs,), draw(), device=env.device), weight=1))
    with warnings.catch_warnings(action="ignore", category=wb.WorkbenchWarning):
        report = wb.check_parity(make(cfg), samples=1)
    assert report.ok, report


def test_every_stateful_feature_passes_and_every_term_is_reported(make):
    env = make(busy_cfg())
    report = wb.check_parity(env, samples=2, stride=10)
    assert report.ok, report
    checked = {(finding.manager, finding.term) for finding in report.findings}
    assert checked >= {(name, term) for name, manager in env.managers.items() for term in manager.terms}
    assert max(finding.error for finding in report.findings) > 0.0
    assert (env.common_step_counter, env.capture_count) == (0, 1)


def test_the_command_exits_with_1_on_a_mismatch(capsys, device):
    options = ["--num-envs", "4", "--samples", "1", "--device", device]
    assert main(["parity", "Cartpole", *options]) == 0
    assert "All modes agree" in capsys.readouterr().out
    assert main(["parity", f"{__file__}:mistaken_task", "--json", *options]) == 1
    result = json.loads(capsys.readouterr().out)
    assert (result["ok"], result["terms"][0]["term"]) == (False, "policy/speeds")
