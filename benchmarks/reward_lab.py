"""What the reward lab costs on the Go1: reward_lab.py [--num-envs N]

It times a captured step with ten watched signals against one without, and an iteration of eight variants in one
simulation against an iteration of one.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from training import iteration_time

import workbench as wb

TASK, BLOCKS, STEPS, ITERATIONS = "Velocity-Flat-Go1", 15, 50, 12
SIGNALS: dict[str, Callable[[Any], torch.Tensor]] = {
    "trunk height": lambda env: env.scene["robot"].data.root_pos_w.torch[:, 2],
    "foot heights": lambda env: env.scene["robot"].data.body_pos_w.torch[:, -4:, 2],
    "foot speeds": lambda env: env.scene["robot"].data.body_lin_vel_w.torch[:, -4:, :2].norm(dim=2),
    "foot forces": lambda env: env.scene["foot_contacts"].data.net_forces_w.torch.norm(dim=2),
    "velocity": lambda env: env.scene["robot"].data.root_lin_vel_b.torch,
    "yaw rate": lambda env: env.scene["robot"].data.root_ang_vel_b.torch[:, 2],
    "tilt": lambda env: env.scene["robot"].data.projected_gravity_b.torch[:, :2].norm(dim=1),
    "peak effort": lambda env: env.scene["robot"].data.applied_torque.torch.abs().amax(dim=1),
    "joint speeds": lambda env: env.scene["robot"].data.joint_vel.torch,
    "action rate": lambda env: (env.action_manager.action - env.action_manager.prev_action).norm(dim=1),
}


def step_time(bench: wb.Workbench) -> float:
    bench.env.internals.synchronize()
    began = time.perf_counter()
    bench.step(STEPS)
    bench.env.internals.synchronize()
    return (time.perf_counter() - began) / STEPS


def signals(num_envs: int | None) -> None:
    with wb.Workbench(TASK, num_envs=num_envs) as plain, wb.Workbench(TASK, num_envs=num_envs) as watching:
        for name, func in SIGNALS.items():
            watching.watch(name, func)
        rounds = [(step_time(plain), step_time(watching)) for _ in range(BLOCKS + 4)][4:]
        ratio, step = statistics.median(b / a for a, b in rounds), statistics.median(a for a, _ in rounds)
        where = f"{plain.env.num_envs:,} envs on {plain.env.device}"
    print(f"Ten signals add {ratio - 1.0:.1%} to a step of {1000 * step:.2f} ms, at {where} (target: under 2%).")


def variants(num_envs: int | None, folder: Path) -> None:
    weights = [-0.002 * count for count in range(1, 9)]
    one = wb.train(TASK, ITERATIONS, log_dir=folder / "one", num_envs=num_envs)
    vary = {"rewards.action_rate_l2.weight": weights}
    wb.sweep(TASK, vary, ITERATIONS, log_dir=folder / "eight", num_envs=num_envs, episodes=0)
    alone, together = iteration_time(one), iteration_time(min(folder.glob("eight/*/")))
    print(f"One takes {alone:.3f} s an iteration, and eight {together:.3f} s: {together / alone:.1f}x (target: 5x).")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--num-envs", type=int, metavar="N", help="of each variant (default: the device's usual)")
    args = parser.parse_args()
    signals(args.num_envs)
    with tempfile.TemporaryDirectory() as scratch:
        variants(args.num_envs, Path(scratch))
