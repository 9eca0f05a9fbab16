"""Milliseconds per step of a task of mjlab, run with an interpreter that has it: mjlab_step.py TASK DEVICE NUM_ENVS

Set beside `workbench bench` with the file in this folder that has the task's settings.
"""

import statistics
import sys
import time

import mjlab.tasks  # noqa: F401 - which registers them
import torch
from mjlab.envs import ManagerBasedRlEnv
from mjlab.tasks.registry import load_env_cfg

BLOCKS, STEPS = 5, 20


def main(task: str, device: str, num_envs: str) -> None:
    cfg = load_env_cfg(task)
    cfg.scene.num_envs = int(num_envs)
    env = ManagerBasedRlEnv(cfg, device=device)
    env.reset()
    actions = 2.0 * torch.rand(STEPS, env.num_envs, env.action_manager.total_action_dim, device=device) - 1.0
    blocks = []
    for _ in range(BLOCKS + 1):
        start = time.perf_counter()
        for action in actions:
            reward = env.step(action)[1]
        reward.cpu()
        blocks.append(time.perf_counter() - start)
    print(f"{task}, {num_envs} envs on {device}: {1e3 * statistics.median(blocks[1:]) / STEPS:.2f} ms a step")


if __name__ == "__main__":
    main(*sys.argv[1:])
