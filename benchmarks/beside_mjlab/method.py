"""How both sides are driven and timed."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

CHECK_ENVS, CHECK_COMMAND = 16, (0.5, 0.0, 0.0)
_BLOCKS, _STEPS, _ITERATIONS = 7, 20, 5


def _actions(*shape: int) -> torch.Tensor:
    return 2.0 * torch.rand(shape, generator=torch.Generator().manual_seed(0)) - 1.0


def check_actions(count: int) -> torch.Tensor:
    """Few enough that no robot falls."""
    return _actions(30, CHECK_ENVS, count)


def _median_time(run: Callable[[], object], device: Any, untimed: int, timed: int) -> float:
    times = []
    for _ in range(untimed + timed):
        began = time.perf_counter()
        run()
        if torch.device(device).type == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
    return statistics.median(times[untimed:])


def step_time(env: Any, count: int) -> float:
    """In seconds, under uniform random actions. Episodes start at random ages, so time-outs come as in training."""
    env.reset()
    env.episode_length_buf = torch.randint(env.max_episode_length, (env.num_envs,), device=env.device)
    actions = _actions(_STEPS, env.num_envs, count).to(env.device)
    return _median_time(lambda: [env.step(action) for action in actions], env.device, 3, _BLOCKS) / _STEPS


def iteration_time(iterate: Callable[[], object], device: Any) -> float:
    return _median_time(iterate, device, 3, _ITERATIONS)
