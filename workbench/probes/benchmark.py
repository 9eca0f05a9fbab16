"""The cost of a whole step in each mode, beside that of its physics alone; of a mode switch; and in memory."""

import gc
import statistics
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
import warp as wp

from workbench.envs.base import Env
from workbench.runtime.capture.program import Stage
from workbench.sim.state.arrays import is_raw_state
from workbench.utils import checks


def benchmark(build: Callable[[], Env], blocks: int = 7, steps: int = 50, warmup: int = 200) -> dict[str, Any]:
    """Median milliseconds per step of the env that `build` makes, over synchronised blocks of uniform random actions.

    Every mode, and the physics, starts from one snapshot and gets the same actions.
    """
    for name, count, least in (("blocks", blocks, 1), ("steps", steps, 1), ("warmup", warmup, 0)):
        checks.integer(name, count, at_least=least)
    others = _array_bytes()
    with build() as env:
        return _measure(env, blocks, steps, warmup, others)


def _array_bytes() -> Counter[str]:
    """By device, the memory of every Warp array in the process: ours and MuJoCo Warp's."""
    gc.collect()
    sizes: Counter[str] = Counter()
    for item in gc.get_objects():
        if type(item) is wp.array and getattr(item, "deleter", None) is not None:
            sizes[str(item.device)] += item.capacity
    return sizes


def _measure(env: Env, blocks: int, steps: int, warmup: int, others: Counter[str]) -> dict[str, Any]:
    generator = torch.Generator(env.device).manual_seed(env.cfg.seed)
    actions = 2.0 * torch.rand((steps, env.num_envs, env.action_dim), generator=generator, device=env.device) - 1.0
    env.reset()
    # Episodes start at every age, so that time-outs come as steadily as they do in training.
    env.episode_length_buf = torch.randint(
        env.max_episode_length, (env.num_envs,), generator=generator, device=env.device
    )
    for step in range(max(warmup, 1)):
        env.step(actions[step % steps])
    memory = (_array_bytes() - others)[env.device] + env.scene.physics.engine.host_bytes
    start = env.snapshot()

    def median(mode: str, block: Callable[[Env, Sequence[torch.Tensor]], float]) -> float:
        env.set_mode("default", mode)
        block(env, actions[:3].unbind())
        env.restore(start)
        return 1e3 * statistics.median(block(env, actions.unbind()) for _ in range(blocks)) / steps

    step_ms = {mode: median(mode, _time_steps) for mode in env.available_modes}
    physics_ms = median("captured", _PhysicsTimer(env))
    switches = [{mode: _time_switch(env, mode, actions[0]) for mode in env.available_modes} for _ in range(3)]
    return {
        "device": env.device,
        "device_name": env.internals.device.name,
        "num_envs": env.num_envs,
        "engine": env.scene.physics.engine.name,
        "step_ms": step_ms,
        "physics_ms": physics_ms,
        "captured_over_physics": step_ms["captured"] / physics_ms,
        "env_steps_per_s": 1e3 * env.num_envs / step_ms["captured"],
        "switch_ms": {mode: 1e3 * statistics.median(times[mode] for times in switches) for mode in step_ms},
        "memory_mib": memory / 2**20,
        "graphs": len(env.graphs),
        "capped": {owner: state.reason for owner, state in env.modes.items() if state.reason},
        "overflows": env.scene.overflows(),
        "blocks": blocks,
        "steps_per_block": steps,
    }


def _time_steps(env: Env, actions: Sequence[torch.Tensor]) -> float:
    env.internals.synchronize()
    start = time.perf_counter()
    for action in actions:
        env.step(action)
    env.internals.synchronize()
    return time.perf_counter() - start


def _time_switch(env: Env, mode: str, action: torch.Tensor) -> float:
    """Switch all managers, and wait for the eager step, the capture and the first replay."""
    env.internals.synchronize()
    start = time.perf_counter()
    env.set_mode("default", mode)
    _time_steps(env, [action, action])
    return time.perf_counter() - start


class _PhysicsTimer:
    """Steps the env untimed, and times a graph of nothing but the solver's steps from the same state."""

    def __init__(self, env: Env) -> None:
        physics = env.scene.physics
        stages = [Stage("solver", "scene", run) for run in (physics.prepare, partial(physics.step, last=False))]
        with env.internals.scope():
            self._program = env.internals.new_program(lambda: stages * env.decimation)

    def __call__(self, env: Env, actions: Sequence[torch.Tensor]) -> float:
        with env.internals.scope():
            state, laps = [b.tensor for b in env.buffers.values() if is_raw_state(b) and not b.alias], []
            for action in actions:
                before = [tensor.clone() for tensor in state]
                env.step(action)
                after = [tensor.clone() for tensor in state]
                _load(state, before)
                laps.append(self._lap(env))
                _load(state, after)
            env.internals.synchronize()
            return sum(lap() for lap in laps)

    def _lap(self, env: Env) -> Callable[[], float]:
        """Run the graph, and return a function that gives its seconds once the device has caught up."""
        if env.device == "cpu":
            start = time.perf_counter()
            self._program.run()
            seconds = time.perf_counter() - start
            return lambda: seconds
        began, ended = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        began.record()
        self._program.run()
        ended.record()
        return lambda: began.elapsed_time(ended) / 1e3


def _load(targets: Sequence[torch.Tensor], values: Sequence[torch.Tensor]) -> None:
    for target, value in zip(targets, values, strict=True):
        target.copy_(value)
