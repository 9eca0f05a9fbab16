"""Ctrl-C can land on any line, and the env is whole afterwards."""

import contextlib
import itertools
import os
import random
import signal
import sys
import threading
import time

import pytest
import torch

import workbench as wb
from workbench import mdp
from workbench.runtime.lock import LOCK

from support.helpers import Reward, random_actions, step

OURS = (os.path.dirname(wb.__file__), contextlib.__file__)


def run_with_ctrl_c(work, at_line, folders):
    """Deliver Ctrl-C before the `at_line`th line that runs in `folders`. Returns the line count and if it raised."""
    lines = itertools.count()

    def trace(frame, event, _argument):
        if not frame.f_code.co_filename.startswith(folders):
            return None
        if event == "line" and next(lines) == at_line:
            signal.getsignal(signal.SIGINT)(signal.SIGINT, frame)
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
        raised = False
    except KeyboardInterrupt:
        raised = True
    finally:
        sys.settrace(before)
    return next(lines), raised


def another_thread_can_step(env):
    thread = threading.Thread(target=step, args=(env,), daemon=True)
    thread.start()
    thread.join(60)
    return not thread.is_alive()


def require_whole(env):
    assert not LOCK.held and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert env.common_step_counter == int(env.buffers["env/step_count"].tensor[0])
    weights = [term.weight for term in env.cfg.rewards.values() if term is not None]
    assert env.buffers["reward/weights"].tensor[0].tolist() == pytest.approx(weights)


@pytest.mark.parametrize("seed", [0, 1])
def test_an_interrupt_at_a_random_line_of_a_step_an_edit_a_flush_or_a_capture_leaves_all_whole(
    make, tmp_path, seed, exact
):
    cfg, chance = wb.task_cfg("Cartpole"), random.Random(seed)
    cfg.episode_length_s = 0.2
    cfg.rewards["mine"] = Reward(func=mdp.action_l2, weight=-1.0)
    env = make(cfg)
    actions = itertools.cycle(random_actions(env, 50, seed))
    timeline, recorder = wb.Timeline(env), wb.record(env, tmp_path / "run.h5")

    def take_step():
        env.step(next(actions))

    def capture():
        env.set_mode("reward", "eager" if env.modes["reward"].requested == "captured" else "captured")
        take_step()

    works = [
        take_step,
        capture,
        lambda: (take_step(), recorder.flush()),
        lambda: env.set_reward_weight("alive", chance.random()),
        lambda: env.reward_manager.set_term("mine", Reward(func=mdp.action_l2, weight=-chance.random())),
        lambda: env.reset([chance.randrange(4)]),
        lambda: timeline.replay(timeline.last - 1).advance(1),
    ]
    step(env, 2)
    interrupts = 0
    # Our own lines are few beside those of Warp, torch and h5py, so they get a round to themselves.
    for work, folders in itertools.product(works, (OURS, ("",))):
        step(env, 2)
        length, _ = run_with_ctrl_c(work, -1, folders)
        # The first and the last lines take and release the lock.
        for at_line in (chance.randrange(12), length - 1 - chance.randrange(12), *chance.sample(range(length), 4)):
            step(env, 2)
            lines, raised = run_with_ctrl_c(work, at_line, folders)
            assert raised == (lines > at_line), "a Ctrl-C was lost"
            interrupts += raised
            require_whole(env)
        assert another_thread_can_step(env)
    recorder.close()
    with wb.open_recording(recorder.path) as recording:
        assert len(recording) == timeline.last == env.common_step_counter
        assert recording.verify(cfg).value <= exact["atol"]
    assert interrupts >= 60


def test_a_recording_holds_every_finished_step_after_real_signals(make, tmp_path):
    env, chance = make("Cartpole"), random.Random(0)
    with wb.record(env, tmp_path / "run.h5") as recorder:
        for _ in range(60):
            sender = threading.Timer(chance.uniform(0.0, 0.02), os.kill, (os.getpid(), signal.SIGINT))
            with pytest.raises(KeyboardInterrupt):
                sender.start()
                step(env, 10**9)
            require_whole(env)
        assert another_thread_can_step(env)
    with wb.open_recording(recorder.path) as recording:
        assert len(recording) == env.common_step_counter


def test_a_second_ctrl_c_stops_a_term_that_never_returns_and_the_run_goes_on(make):
    def endless(env):
        while env.common_step_counter == 2:
            signal.raise_signal(signal.SIGINT)
            time.sleep(0.4)
        return torch.zeros(env.num_envs, device=env.device)

    env = make("Cartpole", modes="stable")
    env.reward_manager.set_term("endless", Reward(func=endless, weight=1.0))
    with pytest.raises(KeyboardInterrupt):
        step(env, 3)
    require_whole(env)
    assert another_thread_can_step(env) and env.common_step_counter == 3


def test_ctrl_c_stops_a_block_of_ones_own_inside_paused_at_once(device):
    reached = []
    with wb.Workbench("Cartpole", num_envs=2, device=device) as bench:
        with pytest.raises(KeyboardInterrupt), bench.paused():
            signal.raise_signal(signal.SIGINT)
            reached.append("the next line")
        assert (reached, another_thread_can_step(bench.env)) == ([], True)
