"""One run of one side of compare.py, which starts it: compare_side.py JOB RESULT

This same file measures every commit, so it may use nothing but what docs/api.md listed in release 1.
"""

import json
import resource
import statistics
import sys
import time
from collections.abc import Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import torch

import workbench as wb


def arrays(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, Mapping):
        for key, part in value.items():
            yield from arrays(f"{name}/{key}", part)
    else:
        yield name, value.cpu().numpy()


def keep(folder: str, step: int, results: tuple[Any, ...]) -> None:
    named = zip(("observations", "reward", "terminated", "truncated"), results, strict=False)
    np.savez(Path(folder) / f"{step}.npz", **dict(pair for name, value in named for pair in arrays(name, value)))


def measure(job: dict[str, Any]) -> dict[str, Any]:
    device = job["device"] or ("cuda" if torch.cuda.is_available() else "cpu")
    cuda = device.startswith("cuda")
    free_before = torch.cuda.mem_get_info(device)[0] if cuda else 0

    def now() -> float:
        if cuda:
            torch.cuda.synchronize(device)
        return time.perf_counter()

    cfg = reduce(wb.load_config, job["configs"], wb.task_cfg(job["task"]))
    env = wb.make(cfg, num_envs=job["num_envs"], device=device, seed=job["seed"], modes="captured")
    # NumPy draws the numbers, so that they do not depend on the side's version of torch.
    random = np.random.default_rng(job["seed"])

    def draw() -> torch.Tensor:
        values = random.uniform(-1.0, 1.0, (env.num_envs, env.action_dim))
        return torch.tensor(values, dtype=torch.float32, device=env.device)

    observations, _ = env.reset()
    # Episodes start at every age, so that time-outs come as steadily as they do in training.
    env.episode_length_buf = torch.tensor(random.integers(env.max_episode_length, size=env.num_envs), device=env.device)
    if job["keep"]:
        keep(job["trace"], 0, (observations,))
        for step in range(1, job["keep"] + 1):
            keep(job["trace"], step, env.step(draw()))
    env.step(draw())
    now()
    start_s = time.time() - job["started"]

    actions, blocks = [draw() for _ in range(job["steps"])], []
    for step in range(job["warmup"]):
        env.step(actions[step % len(actions)])
    wall, used = now(), time.process_time()
    for _ in range(job["blocks"]):
        began = now()
        for action in actions:
            env.step(action)
        blocks.append(now() - began)
    starved = not cuda and time.process_time() - used < 0.9 * (now() - wall)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    figures = {"step_ms": 1e3 * statistics.median(blocks) / len(actions), "start_s": start_s, "peak_mib": peak / 2**20}
    if cuda:
        figures["device_mib"] = (free_before - torch.cuda.mem_get_info(device)[0]) / 2**20
    notes = [f"{owner} is not captured: {mode.reason}" for owner, mode in env.modes.items() if mode.reason]
    if starved:
        notes.append("A run had less than 90% of a core, so other work has disturbed its times.")
    result = {
        "figures": figures,
        "device": env.device,
        "gpu": torch.cuda.get_device_name(device) if cuda else None,
        "num_envs": env.num_envs,
        "notes": [*notes, *env.scene.overflows()],
    }
    env.close()
    return result


def require_imports_from(tree: Path) -> None:
    """An installed copy of the package must not stand in for the tree, as a whole or for any one module."""
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == "workbench" and module.__file__:
            if not Path(module.__file__).resolve().is_relative_to(tree / "workbench"):
                sys.exit(f"{name} was imported from {module.__file__}, and not from {tree}.")


if __name__ == "__main__":
    given = json.loads(sys.argv[1])
    measured = measure(given)
    require_imports_from(Path(given["tree"]))
    Path(sys.argv[2]).write_text(json.dumps(measured), encoding="utf-8")
