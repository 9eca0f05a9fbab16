"""Every task's step time and GPU memory, in another tree and in this one: every_task.py BASE_FOLDER [TASK ...]

All runs are built at once, each in a process of its own. Then they are timed one at a time. A run's memory is what
the GPU gets back when its process ends, so it includes CUDA's context, and nothing else may use the GPU meanwhile.
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import torch

ROOT = Path(__file__).resolve().parent.parent
ENVS, WARMUP, BLOCKS, STEPS = 4096, 100, 5, 20


def one_run(task: str) -> None:
    """Uses nothing but release 1's public interface. It says when it is built, and then waits for its turn."""
    import workbench as wb

    env = wb.make(task, num_envs=ENVS, device="cuda", seed=0, modes="captured")
    generator = torch.Generator().manual_seed(0)
    actions = (2.0 * torch.rand(STEPS, ENVS, env.action_dim, generator=generator) - 1.0).cuda()
    env.reset()
    env.episode_length_buf = torch.randint(env.max_episode_length, (ENVS,), generator=generator)
    for step in range(WARMUP):
        env.step(actions[step % STEPS])
    torch.cuda.synchronize()
    print("> built", flush=True)
    input()
    blocks = []
    for _ in range(BLOCKS + 1):
        start = time.perf_counter()
        for action in actions:
            env.step(action)
        torch.cuda.synchronize()
        blocks.append(time.perf_counter() - start)
    print(f"> {1e3 * statistics.median(blocks[1:]) / STEPS} {len(env.scene.overflows())}", flush=True)
    input()
    os._exit(0)


def _answer(run: subprocess.Popen[str]) -> str:
    return next((line[2:] for line in run.stdout or () if line.startswith("> ")), "")


def _finish(run: subprocess.Popen[str]) -> tuple[float, float, int]:
    """Milliseconds a step, MiB, and the count of overflows."""
    if run.poll() is not None:
        return float("nan"), float("nan"), 0
    print(file=run.stdin, flush=True)
    milliseconds, overflows = _answer(run).split()
    free = torch.cuda.mem_get_info()[0]
    run.communicate("\n")
    return float(milliseconds), (torch.cuda.mem_get_info()[0] - free) / 2**20, int(overflows)


def main(base: str, *tasks: str) -> None:
    import workbench as wb

    def start(tree: Path, task: str) -> subprocess.Popen[str]:
        path = os.pathsep.join(filter(None, (str(tree), os.environ.get("PYTHONPATH"))))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        command = [sys.executable, "-P", __file__, "--run", task]
        return subprocess.Popen(command, env=os.environ | {"PYTHONPATH": path}, text=True, **pipes)

    runs = {task: [start(tree, task) for tree in (Path(base).resolve(), ROOT)] for task in tasks or wb.list_tasks()}
    for run in (run for pair in runs.values() for run in pair):
        _answer(run)
    print(f"{ENVS:,} envs on {torch.cuda.get_device_name()}. Base, this tree, and their ratio: ms a step, then MiB.")
    for task, pair in runs.items():
        (old_ms, old_mib, _), (new_ms, new_mib, overflows) = map(_finish, pair)
        times = f"{old_ms:8.2f}{new_ms:8.2f}{new_ms / old_ms:6.2f}"
        print(
            f"{task:<26}{times}{old_mib:9.0f}{new_mib:7.0f}{new_mib / old_mib:6.2f}", "overflow" * overflows, flush=True
        )


if __name__ == "__main__":
    one_run(sys.argv[2]) if sys.argv[1:2] == ["--run"] else main(*sys.argv[1:])
