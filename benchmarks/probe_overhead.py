"""Throughput with the workbench's probes on and frames fetched, over bare: probe_overhead.py [TASK ...]"""

import statistics
import sys
import time
from collections.abc import Callable

import workbench as wb
from workbench.apps.link import Link
from workbench.rl.policies.selection import RANDOM, Actor

# What the dashboard's first screen asks for.
TOPICS = dict.fromkeys(("status", "scene", "steering", "rewards", "terminations"), 0)
ROUNDS, SECONDS, WARM_UP_STEPS = 3, 2.0, 1100


def rate(env: wb.ManagerBasedEnv, tick: Callable[[], object]) -> float:
    """Steps per second while `tick` is called over and over."""
    env.internals.synchronize()
    first, start = env.common_step_counter, time.perf_counter()
    while time.perf_counter() - start < SECONDS:
        tick()
    steps = env.common_step_counter - first
    env.internals.synchronize()
    return steps / (time.perf_counter() - start)


def measure(task: str) -> None:
    with wb.make(task) as bare, wb.Workbench(task, policy="random") as bench:
        bare.reset()
        act, link = Actor(bare, RANDOM), Link(bench._runner)
        bench._runner.pace.real_time = False
        bench.step(WARM_UP_STEPS)  # until the ring is full
        for _ in range(WARM_UP_STEPS):
            bare.step(act())
        versions: list[int] = []

        def fetch() -> None:
            frames = link({"page": "", "number": 0, "topics": TOPICS, "commands": []})["frames"]
            versions.extend(frames.get("rewards", ())[:1])
            time.sleep(0.04)

        rates = []
        for _ in range(ROUNDS):
            alone = rate(bare, lambda: bare.step(act()))
            bench.play()
            rates.append((alone, rate(bench.env, fetch)))
            bench.pause()
        alone, watched = map(statistics.median, zip(*rates, strict=True))
        print(
            f"{task}, {bare.num_envs} envs on {bare.internals.device.name}: "
            f"{alone:.0f} steps/s bare, {watched:.0f} watched, "
            f"{watched / alone:.3f}; {len(set(versions)) / (ROUNDS * SECONDS):.1f} frames/s, "
            f"{len(bench.timeline)} steps kept in {bench.timeline.nbytes / 2**20:.0f} MiB",
            flush=True,
        )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["Ant"]:
        measure(name)
