"""Memory over 100 envs built and closed, and a million captured Cartpole steps: endurance.py"""

import gc

import psutil
import torch

import workbench as wb
from workbench.probes.telemetry import Telemetry

STEPS = 1_000_000


def memory() -> str:
    gc.collect()
    used = f"{psutil.Process().memory_info().rss / 2**20:.0f} MiB"
    if torch.cuda.is_available():
        free, total = torch.cuda.mem_get_info()
        used += f", and {(total - free) / 2**20:.0f} MiB on the GPU"
    return used


for count in range(1, 101):
    with wb.make("Ant", num_envs=16) as env:
        for _ in range(2):
            env.step(torch.zeros(env.num_envs, env.action_dim))
    if count % 20 == 0:
        print(f"After {count} envs: {memory()}", flush=True)

with wb.make("Cartpole", num_envs=4) as env:
    watch, telemetry = wb.NanWatch(env), Telemetry(env)
    actions = 2.0 * torch.rand(997, env.num_envs, 1, device=env.device) - 1.0
    ended = torch.zeros((), dtype=torch.int64, device=env.device)
    for step in range(STEPS):
        _, _, terminated, truncated, _ = env.step(actions[step % len(actions)])
        ended += (terminated | truncated).sum()
    counted = telemetry.read()
    on_device = int(env.buffers["env/step_count"].torch)
    lived = counted.episode_steps + int(env.episode_length_buf.sum())
    print(f"Steps: {env.common_step_counter} on the host, {on_device} on the device, {counted.steps} counted")
    print(
        f"Episodes: {int(ended)} returned, {counted.episodes} counted, with {lived} of {STEPS * env.num_envs} env steps"
    )
    print(f"Captures: {env.capture_count}. First value that was not finite: {watch.report()}. Memory: {memory()}")
