"""Estimates how long each shipped task takes to train, without training it to the end: iteration_times.py [TASK ...]

It times a few iterations that start from the shipped policy, and multiplies by the task's number of iterations.
"""

import statistics
import sys
import time
from pathlib import Path

import workbench as wb
from workbench.rl.policies.selection import SHIPPED
from workbench.rl.training.start import num_envs_to_train
from workbench.rl.training.trainer import Trainer
from workbench.runtime.devices import resolve_device

UNTIMED, TIMED = 4, 5


def warm_trainer(task: str, policy: Path) -> Trainer:
    cfg = wb.task_cfg(task)
    cfg.agent.start_from = str(policy)
    trainer = Trainer(wb.make(cfg, num_envs=num_envs_to_train(cfg.agent, str(resolve_device()))))
    for _ in range(UNTIMED):
        trainer.iterate()
    return trainer


def report(task: str, trainer: Trainer) -> None:
    times = []
    for _ in range(TIMED):
        began = time.perf_counter()
        trainer.iterate()  # which waits for its losses
        times.append(time.perf_counter() - began)
    each, count = statistics.median(times), trainer.agent.max_iterations
    with trainer.env.env as env:
        print(
            f"{task}, {env.num_envs:,} envs on {env.device}: {count} x {each:.3f} s = {count * each:.0f} s", flush=True
        )


if __name__ == "__main__":
    for name in sys.argv[1:] or sorted(path.stem for path in SHIPPED.glob("*.pt")):
        report(name, warm_trainer(name, SHIPPED / f"{name}.pt"))
