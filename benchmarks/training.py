"""Times whole `workbench train` commands, and scores their policies: training.py [CASE ...] [--seeds 0 1 2]

Each case first runs one untimed iteration, which fills the kernel cache. The result is the median over the seeds.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import workbench as wb


@dataclass(frozen=True)
class Case:
    task: str
    device: str
    iterations: int
    measure: str
    goal: str
    options: tuple[str, ...] = ()


CASES = {
    "go1": Case("Velocity-Flat-Go1", "cuda", 150, "planar_error", "under 0.15 m/s in 45 s, at 0.16 s an iteration"),
    "ant": Case("Ant", "cuda", 60, "speed", "5 m/s in 20 s"),
    "ant-rsl-rl": Case("Ant", "cuda", 60, "speed", "the score of 'ant'", ("--set=agent.use_cuda_graphs=false",)),
    "go1-cpu": Case("Velocity-Flat-Go1", "cpu", 300, "planar_error", "under 0.15 m/s in 300 s, on 16 cores"),
}


def train(case: Case, iterations: int, seed: int, folder: Path) -> float:
    line = [sys.executable, "-m", "workbench", "train", case.task, f"--device={case.device}", *case.options]
    began = time.perf_counter()
    done = subprocess.run(
        [*line, f"--iterations={iterations}", f"--seed={seed}", f"--log-dir={folder}"], capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - began


def iteration_time(folder: Path) -> float:
    logged = EventAccumulator(str(folder)).Reload().Scalars("Loss/value")
    return float(np.median(np.diff([event.wall_time for event in logged])))


def score(case: Case, folder: Path) -> float:
    cfg = wb.task_cfg(case.task)
    cfg.measures = {case.measure: cfg.measures[case.measure]}
    return wb.evaluate(cfg, folder, baseline=None, device=case.device)[case.measure]


def measure(name: str, case: Case, seeds: list[int], folder: Path) -> None:
    def show(label: str, seconds: float, each: float, value: float) -> None:
        print(f"{name}, {label}: {seconds:.1f} s, {each:.3f} s an iteration, {case.measure} {value:.3f}", flush=True)

    train(case, 1, 0, folder / "warm")
    runs = {seed: folder / str(seed) for seed in seeds}
    times = [train(case, case.iterations, seed, run) for seed, run in runs.items()]
    rows = [(seconds, iteration_time(run), score(case, run)) for seconds, run in zip(times, runs.values(), strict=True)]
    for seed, row in zip(seeds, rows, strict=True):
        show(f"seed {seed}", *row)
    show(
        f"median of {case.iterations} iterations (target: {case.goal})",
        *map(statistics.median, zip(*rows, strict=True)),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)} (default: all)")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    args = parser.parse_args()
    for chosen in args.cases or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            measure(chosen, CASES[chosen], args.seeds, Path(scratch))
