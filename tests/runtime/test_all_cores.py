"""Kernels that share a launch between CPU threads. These also fail when an upgrade moves Warp's private names."""

import ctypes
import multiprocessing
import threading

import numpy as np
import pytest
import torch
import warp as wp

import workbench as wb
from workbench.runtime.all_cores import on_all_cores, use_threads

THREAD_ID = ctypes.cast(ctypes.pythonapi.PyThread_get_thread_ident, ctypes.c_void_p).value


@wp.func_native("return reinterpret_cast<unsigned long (*)()>(address)();")
def call(address: wp.uint64) -> wp.uint64: ...


@on_all_cores(grain=4)
@wp.kernel
def visit(address: wp.uint64, work: int, visits: wp.array2d[int], visitors: wp.array2d[wp.uint64]):
    i, j = wp.tid()
    visits[i, j] = visits[i, j] + 1
    for _ in range(work):
        visitors[i, j] = call(address)


def visited(shape, threads, work=1, launches=1):
    """How often each place was visited, and the threads that were the last to do so."""
    visits, visitors = wp.zeros(shape, dtype=int, device="cpu"), wp.zeros(shape, dtype=wp.uint64, device="cpu")
    use_threads(threads)
    with wp.ScopedCapture("cpu", force_module_load=False) as capture:
        wp.launch(visit, shape, [THREAD_ID, work, visits, visitors], device="cpu")
    for _ in range(launches):
        wp.capture_launch(capture.graph)
    return visits.numpy(), set(visitors.numpy().flat)


def test_each_place_is_visited_once_whatever_the_size_and_the_threads():
    random = np.random.default_rng(0)
    for _ in range(60):
        shape, threads = tuple(random.integers(1, 70, 2).tolist()), int(random.integers(1, 9))
        assert (visited(shape, threads, launches=50)[0] == 50).all(), (shape, threads)


def test_other_threads_help_with_a_large_launch_only():
    own = {threading.get_ident()}
    assert any(visited((64, 64), threads=4, work=5000)[1] - own for _ in range(20))
    assert visited((64, 64), threads=1, work=5000)[1] == own
    assert visited((31, 1), threads=4, work=500_000)[1] == own


def launch_after_a_fork():
    assert (visited((64, 64), threads=4, launches=3)[0] == 3).all()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_does_not_wait_for_its_parents_threads():
    visited((64, 64), threads=4)
    child = multiprocessing.get_context("fork").Process(target=launch_after_a_fork, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def rollout(task, threads):
    cfg = wb.task_cfg(task)
    cfg.sim.threads, cfg.episode_length_s = threads, 0.1
    with wb.make(cfg, num_envs=300, device="cpu", seed=1) as env:
        env.reset()
        actions = torch.rand((7, 300, env.action_dim), generator=torch.Generator().manual_seed(0))
        steps = [env.step(2.0 * action - 1.0) for action in actions]
        return [tensor for observations, reward, *_ in steps for tensor in (*observations.values(), reward)]


@pytest.mark.parametrize("task", ["Velocity-Rough-Go2", "Lift-Franka-IK"])
def test_a_task_gives_the_same_bits_on_one_thread_and_on_five(task):
    assert all(torch.equal(one, five) for one, five in zip(rollout(task, 1), rollout(task, 5), strict=True))
