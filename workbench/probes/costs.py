"""What each manager's share of a step costs in its current mode."""

import time
from dataclasses import replace

from workbench.envs.base import Env
from workbench.runtime.program import Program

_BLOCKS, _RUNS = 3, 4


def measure_cost(env: Env, owner: str) -> float | None:
    """Milliseconds per step of `owner`'s stages run by themselves, or None if it has none. Leaves no trace.

    A captured manager gets a graph of its own here, so its figure includes a launch that the merged
    graph pays only once.
    """
    runtime = env._runtime
    with runtime.scope():
        stages = [replace(stage, on_host=None) for stage in env.stages() if stage.owner == owner]
        if not stages:
            return None
        program, times = Program(runtime, lambda: stages, env.scene.settle), []
        with env.sandbox(), env.log.muted():
            for _ in range(2):  # the first runs eagerly and captures, the second uploads the graph
                program.run()
            for _ in range(_BLOCKS):
                runtime.synchronize()
                start = time.perf_counter()
                for _ in range(_RUNS):
                    program.run()
                runtime.synchronize()
                times.append((time.perf_counter() - start) / _RUNS)
        return 1e3 * min(times)  # other threads and programs only ever add time
