"""The three modes are one env."""

import random
import threading

import pytest
import torch
from torch.testing import assert_close

import workbench as wb
from workbench.envs.manager_based import MANAGERS

from support.helpers import busy_cfg, random_actions

TASKS = {
    "Cartpole": lambda: wb.task_cfg("Cartpole").replace(episode_length_s=1.0),
    "Ant": lambda: wb.task_cfg("Ant").replace(episode_length_s=1.0),
    "busy": busy_cfg,
}


@pytest.mark.parametrize("task", TASKS)
def test_eager_captured_and_switching_rollouts_are_identical_bit_for_bit(make, on_cpu, task):
    dice = random.Random(0)
    eager = make(TASKS[task](), modes={"default": "eager", "scene": "eager"})
    captured, switching = make(TASKS[task]()), make(TASKS[task]())
    resets = 0
    for action in random_actions(eager, 500):
        if dice.random() < 0.06:
            switching.set_mode(dice.choice(["default", "scene", *MANAGERS]), dice.choice(["eager", "captured"]))
        expected = eager.step(action)
        assert_close(captured.step(action), expected, rtol=0.0, atol=0.0)
        assert_close(switching.step(action), expected, rtol=0.0, atol=0.0)
        resets += int((expected[2] | expected[3]).sum())
    assert resets >= 30
    assert (eager.capture_count, captured.capture_count) == (0, 1)
    assert switching.capture_count > 5


@pytest.mark.parametrize("task", TASKS)
def test_one_step_from_any_snapshot_agrees_in_any_mix_of_modes(make, device, task):
    env, dice, moments = make(TASKS[task](), num_envs=16), random.Random(1), []
    env.episode_length_buf = torch.arange(16)
    for index, action in enumerate(random_actions(env, 500)):
        snapshot = env.snapshot()
        result = env.step(action)
        if index % 50 == 0 or index in (14, 19) or (result[3].any() and dice.random() < 0.04):
            moments.append((snapshot, action, result))
    assert any(result[3].any() for _, _, result in moments)
    # On a GPU the solver itself does not repeat exactly, and contact forces are observed.
    tolerance = 1e-4 if device == "cpu" else 2e-3
    mixes = [dict.fromkeys(MANAGERS, "stable")] + [
        {m: dice.choice(["stable", "eager", "captured"]) for m in MANAGERS} for _ in range(4)
    ]
    for mix in mixes:
        for manager, mode in mix.items():
            env.set_mode(manager, mode)
        for snapshot, action, expected in moments:
            env.restore(snapshot)
            assert_close(env.step(action), expected, rtol=0.0 if device == "cpu" else tolerance, atol=tolerance)


def test_what_a_step_returns_is_never_overwritten(make, mode):
    env = make(busy_cfg(), modes=mode)
    actions = random_actions(env, 30)
    kept = [env.reset(), env.step(actions[0])]
    copies = torch.utils._pytree.tree_map(torch.clone, kept)
    for action in actions:
        env.step(action)
    assert_close(kept, copies, rtol=0.0, atol=0.0)


def test_a_seed_repeats_and_another_differs(make):
    env = make("Cartpole", seed=3)
    first = env.reset(seed=5)[0]["policy"]
    assert not torch.equal(env.reset()[0]["policy"], first)
    assert torch.equal(env.reset(seed=5)[0]["policy"], first)
    assert not torch.equal(env.reset(seed=6)[0]["policy"], first)


def test_stepping_works_inside_and_after_inference_mode(make, mode):
    env = make(busy_cfg(), modes=mode)
    actions = random_actions(env, 4)
    with torch.inference_mode():
        snapshot = env.snapshot()
        expected = [env.step(action)[1] for action in actions]
    env.restore(snapshot)
    assert_close(
        [env.step(action.requires_grad_())[1] for action in map(torch.clone, actions)], expected, rtol=0.0, atol=1e-4
    )


def test_mixed_modes_step_from_a_side_stream_while_another_thread_uses_torch(make, device):
    if device == "cpu":
        pytest.skip("streams exist only on CUDA")
    reference, env = (make(TASKS["Cartpole"](), num_envs=1024) for _ in range(2))
    actions, dice = random_actions(env, 150), random.Random(2)
    expected = [reference.step(action)[:4] for action in actions]
    torch.cuda.synchronize()
    done, sums, results = threading.Event(), [], []

    def multiply():
        while not done.is_set():
            ones = torch.ones(1024, 1024, device=device)
            sums.append((ones @ ones)[0, 0].item())

    thread, side = threading.Thread(target=multiply), torch.cuda.Stream()
    thread.start()
    try:
        with torch.cuda.stream(side):
            for index, action in enumerate(actions):
                if index % 10 == 0:
                    for manager in MANAGERS:
                        env.set_mode(manager, dice.choice(["stable", "eager", "captured"]))
                late = torch.full_like(action, torch.nan)
                torch.cuda._sleep(5_000_000)  # the action is not ready until well after `step` is called
                results.append(torch.utils._pytree.tree_map(torch.clone, env.step(late.copy_(action))[:4]))
            side.synchronize()
    finally:
        done.set()
        thread.join()
    assert_close(results, expected, rtol=1e-3, atol=2e-3)
    assert set(sums) == {1024.0}
    assert env.capture_count >= 10
    assert all(state.reason is None for state in env.modes.values())
