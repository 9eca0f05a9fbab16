"""Times mjlab's flat velocity tasks beside the same tasks here: python benchmarks/beside_mjlab [ROBOT ...]

It first runs both sides without randomisation under the same actions, and shows that they work out the same things.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from method import CHECK_COMMAND, CHECK_ENVS, check_actions, iteration_time, step_time
from task import FEET, task_cfg
from terms import COMMAND

import workbench as wb
from workbench.rl.training.trainer import Trainer
from workbench.sim.scene import default_num_envs
from workbench.utils.text import table

TARGETS = {("Go1", "step"): 4.5, ("G1", "step"): 3.0, ("Go1", "iteration"): 3.0, ("G1", "iteration"): 3.0}


def ask_peer(args: argparse.Namespace, job: str, robot: str, folder: Path, *rest: Any) -> None:
    line = [
        args.python,
        Path(__file__).with_name("peer.py"),
        job,
        f"Mjlab-Velocity-Flat-Unitree-{robot}",
        folder,
        *rest,
    ]
    path = os.pathsep.join(filter(None, (args.site, os.environ.get("PYTHONPATH"))))
    done = subprocess.run(list(map(str, line)), capture_output=True, text=True, env=os.environ | {"PYTHONPATH": path})
    if done.returncode:
        sys.exit(done.stderr)


def rollout_means(cfg: Any) -> dict[str, float]:
    with wb.make(cfg.replace(events={}), num_envs=CHECK_ENVS, device="cpu") as env:
        env.command_manager.set_override(COMMAND, CHECK_COMMAND)
        env.reset()
        rows = []
        for action in check_actions(env.action_dim):
            observations = env.step(action)[0]
            height = env.scene["robot"].data.root_link_pos_w.torch[:, 2:]
            weights = torch.tensor([term.weight for term in cfg.rewards.values()])
            rows.append(torch.cat([height, env.buffers["reward/values"].tensor * weights], dim=1).mean(dim=0))
    means = dict(zip(["trunk height", *cfg.rewards], torch.stack(rows).mean(dim=0).tolist(), strict=True))
    sizes = {"actor observations": observations["policy"], "critic observations": observations["critic"]}
    return {name: group.shape[1] for name, group in sizes.items()} | means


def own_times(cfg: Any, device: str, num_envs: int) -> dict[str, float]:
    with wb.make(cfg, num_envs=num_envs, device=device) as env:
        step = step_time(env, env.action_dim)
        if len(env.graphs) != 1 or env.scene.overflows():
            sys.exit(f"The step is not one graph, or a buffer overflowed: {env.scene.overflows()}\n{env.explain()}")
        return {"step": step, "iteration": iteration_time(Trainer(env).iterate, device)}


def compare_values(args: argparse.Namespace, robot: str, folder: Path) -> None:
    """It leaves mjlab's robot and settings in `folder`."""
    ask_peer(args, "describe", robot, folder)
    theirs = json.loads((folder / "means.json").read_text(encoding="utf-8"))
    means = rollout_means(task_cfg(robot, folder)).items()
    rows = [{robot: name, "mjlab": f"{theirs[name]:.4g}", "ours": f"{own:.4g}"} for name, own in means]
    print(*table(rows), sep="\n", flush=True)


def compare_times(args: argparse.Namespace, robot: str, folder: Path) -> None:
    num_envs = args.num_envs or default_num_envs(args.device)
    ask_peer(args, "time", robot, folder, args.device, num_envs)
    theirs = json.loads((folder / "times.json").read_text(encoding="utf-8"))
    for kind, own in own_times(task_cfg(robot, folder), args.device, num_envs).items():
        times = f"mjlab {1e3 * theirs[kind]:.2f} ms, ours {1e3 * own:.2f} ms, {theirs[kind] / own:.2f}x"
        target = f"GPU target: {TARGETS[robot, kind]}x"
        print(f"{robot}, {kind}, {num_envs:,} envs on {args.device}: {times} ({target})", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robots", nargs="*", metavar="ROBOT", help=f"of {', '.join(FEET)} (default: all)")
    parser.add_argument("--python", default=sys.executable, help="an interpreter that has mjlab")
    parser.add_argument("--site", metavar="DIR", help="or a folder with mjlab's packages, to go first on its path")
    parser.add_argument("--device", default="cuda:0" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--num-envs", type=int, metavar="N", help="default: the device's usual")
    options = parser.parse_args()
    for chosen in options.robots or FEET:
        with tempfile.TemporaryDirectory() as scratch:
            compare_values(options, chosen, Path(scratch))
            compare_times(options, chosen, Path(scratch))
