"""The same measurement on a commit and on the working tree, side by side: compare.py [TASK ...]

Each run is a process of its own, in which compare_side.py measures one tree. A ratio is the working tree over the base.
"""

import argparse
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
RELEASE_1 = "72e97cc"
FIGURES = {
    "step_ms": ("Captured step, ms", ".3f"),
    "start_s": ("Start to the first step, s", ".2f"),
    "peak_mib": ("Peak process memory, MiB", ",.0f"),
    "device_mib": ("Device memory, MiB", ",.0f"),
}


@dataclass(frozen=True)
class Side:
    name: str
    tree: Path
    python: str

    def run(self, job: dict[str, Any], scratch: Path) -> dict[str, Any]:
        result, script = scratch / "result.json", ROOT / "benchmarks" / "compare_side.py"
        path = os.pathsep.join(filter(None, (str(self.tree), os.environ.get("PYTHONPATH"))))
        job = job | {"tree": str(self.tree), "trace": str(scratch / self.name), "started": time.time()}
        command = [self.python, "-P", str(script), json.dumps(job), str(result)]
        try:
            status = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, stdout=sys.stderr).returncode
        except OSError as error:
            sys.exit(f"Cannot start '{self.python}': {error.strerror}.")
        if status:
            sys.exit(f"{job['task']} failed in {self.tree}, with exit status {status}.")
        return json.loads(result.read_text(encoding="utf-8"))


def base_tree(base: str, scratch: Path) -> Path:
    tree = Path(base)
    if not tree.is_dir():
        tree, archive = scratch / "export", scratch / "export.tar"
        tree.mkdir()
        try:
            subprocess.run(["git", "-C", ROOT, "archive", "--output", archive, base], check=True)
        except (OSError, subprocess.CalledProcessError):
            sys.exit(f"'{base}' is not a folder, and git cannot export it. Without git, give --base a folder.")
        subprocess.run(["tar", "-xf", archive, "-C", tree], check=True)
    if not (tree / "workbench" / "__init__.py").is_file():
        sys.exit(f"'{base}' does not hold the package workbench.")
    return tree.resolve()


def config_files(args: argparse.Namespace, scratch: Path) -> list[str]:
    """Each --set becomes a file too, since only files are in the public interface."""
    files = [args.config] if args.config else []
    for number, setting in enumerate(args.set):
        path, _, text = setting.partition("=")
        if not text.strip():
            sys.exit(f"A setting is written path=value, such as sim.iterations=10; got {setting!r}.")
        for key in reversed(path.strip().split(".")):
            text = f"{{{json.dumps(key)}: {text}}}"
        (file := scratch / f"set-{number}.yaml").write_text(text, encoding="utf-8")
        files.append(str(file))
    return files


def difference(base: Path, working: Path, steps: int) -> dict[str, Any]:
    """Compares bits. Step 0 is the reset. A gap is None where the shapes differ, or where a number is not finite."""
    first, gaps = None, {}
    for step in range(steps + 1):
        with np.load(base / f"{step}.npz") as old, np.load(working / f"{step}.npz") as new:
            for name in sorted({*old, *new}):
                a, b, gap = old.get(name), new.get(name), np.inf
                if a is not None and b is not None and a.shape == b.shape:
                    if a.dtype == b.dtype and a.tobytes() == b.tobytes():
                        continue
                    unequal = (a != b) & ~(np.isnan(a) & np.isnan(b))
                    gap = np.abs(a[unequal].astype(float) - b[unequal]).max(initial=0.0)
                first = step if first is None else first
                gaps[name] = np.maximum(gaps.get(name, 0.0), gap)
    largest = {name: float(gap) if np.isfinite(gap) else None for name, gap in gaps.items()}
    return {"steps": steps, "identical": first is None, "first_step": first, "largest": largest}


def hardware(gpu: str | None) -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cpu = f"{cores} cores of {model[1] if model else platform.machine()}"
    return f"{gpu}, with {cpu}" if gpu else cpu


def compare(job: dict[str, Any], sides: list[Side], rounds: int, identical: int, scratch: Path) -> dict[str, Any]:
    # The untimed run fills the caches of kernels and bytecode. It also settles the defaults, for both sides alike.
    for side in sides:
        print(f"{job['task']}: untimed run, {side.name}", file=sys.stderr)
        (scratch / side.name).mkdir(exist_ok=True)
        untimed = side.run(job | {"keep": identical, "warmup": 0, "blocks": 1, "steps": 2}, scratch)
        job = job | {key: untimed[key] for key in ("device", "num_envs")}
    runs: dict[str, list[dict[str, Any]]] = {side.name: [] for side in sides}
    for number in range(rounds):
        for side in reversed(sides) if number % 2 else sides:
            print(f"{job['task']}: round {number + 1} of {rounds}, {side.name}", file=sys.stderr)
            runs[side.name].append(side.run(job | {"keep": 0}, scratch))
    figures = {}
    for key in untimed["figures"]:
        values = {name: [run["figures"][key] for run in done] for name, done in runs.items()}
        base, working = map(statistics.median, values.values())
        figures[key] = {"base": base, "working": working, "ratio": working / base if base else None, "rounds": values}
    return {key: job[key] for key in ("task", "num_envs", "device")} | {
        "hardware": hardware(untimed["gpu"]),
        "figures": figures,
        "notes": sorted({f"{name}: {note}" for name, done in runs.items() for run in done for note in run["notes"]}),
        "results": difference(*(scratch / side.name for side in sides), identical) if identical else None,
    }


def show(result: dict[str, Any], base: str) -> None:
    print(f"{result['task']}, {result['num_envs']:,} envs on {result['device']} ({result['hardware']}), against {base}")
    row = "{:<28}{:>10}{:>14}{:>8}{:>18}".format
    print(row("", "Base", "Working tree", "Ratio", "Ratio by round"))
    for key, figure in result["figures"].items():
        label, style = FIGURES[key]
        ratios = [new / old for old, new in zip(*figure["rounds"].values(), strict=True) if old]
        ratio = "" if figure["ratio"] is None else f"{figure['ratio']:.3f}"
        spread = f"{min(ratios):.3f} to {max(ratios):.3f}" if ratios else ""
        print(row(label, format(figure["base"], style), format(figure["working"], style), ratio, spread))
    if (found := result["results"]) and found["identical"]:
        print(f"Observations, rewards and flags are bit-identical for {found['steps']} steps.")
    elif found:
        print(f"The results first differ in step {found['first_step']} of {found['steps']}. The largest differences:")
        for name, gap in found["largest"].items():
            print(f"  {name}:", "another shape, or a number that is not finite" if gap is None else f"{gap:.3g}")
    print(*result["notes"], "", sep="\n", flush=True)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("tasks", nargs="*", default=["Ant"], metavar="TASK", help="a task's name or file.py:function (default: Ant)")
    add("--base", default=RELEASE_1, help="a git revision, or a folder that holds its tree (default: release 1)")
    add("--base-python", default=sys.executable, metavar="FILE", help="the base's interpreter (default: this one)")
    add("--num-envs", type=int, metavar="N", help="default: 64 on a CPU, 4096 on a GPU")
    add("--device", help="cpu, cuda or cuda:N (default: CUDA where present)")
    add("--config", metavar="FILE", help="values to lay over each task's config, as YAML")
    add("--set", action="append", default=[], metavar="PATH=VALUE", help="one such value: sim.iterations=10")
    add("--seed", type=int, default=0, help="of the env, the actions and the episodes' ages (default: %(default)s)")
    add("--rounds", type=int, default=3, help="timed runs of each side (default: %(default)s)")
    add("--blocks", type=int, default=7, help="timed blocks in a run (default: %(default)s)")
    add("--steps", type=int, default=50, help="steps in a block (default: %(default)s)")
    add("--warmup", type=int, default=200, help="untimed steps before (default: %(default)s)")
    add("--identical", type=int, default=0, metavar="N", help="also compare the results of N steps, bit for bit")
    add("--json", action="store_true")
    args = parser.parse_args()
    for name, least in {"rounds": 1, "blocks": 1, "steps": 1, "warmup": 0, "identical": 0, "seed": 0}.items():
        if getattr(args, name) < least:
            parser.error(f"--{name} must be at least {least}")
    return args


def main() -> None:
    args, results = arguments(), []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        sides = [Side("base", base_tree(args.base, scratch), args.base_python), Side("working", ROOT, sys.executable)]
        job = {key: getattr(args, key) for key in ("num_envs", "device", "seed", "blocks", "steps", "warmup")}
        job["configs"] = config_files(args, scratch)
        try:
            for task in args.tasks:
                results.append(compare(job | {"task": task}, sides, args.rounds, args.identical, scratch))
                if not args.json:
                    show(results[-1], args.base)
        finally:
            if args.json and results:  # also those before a task that fails
                print(json.dumps({"options": vars(args), "tasks": results}, indent=2))


if __name__ == "__main__":
    main()
