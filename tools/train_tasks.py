"""Trains several tasks at once, and lists the goals that each misses: train_tasks.py DIR TASK ...

A TASK is a name or a robot file. Its run and its log go into DIR. Options after `--` go to `workbench train`, such as
`--resume` with more `--iterations`. Runs that share a GPU slow each other, so this is no benchmark.
"""

import argparse
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

WORKBENCH = (sys.executable, "-m", "workbench")


def train_and_evaluate(task: str, seed: int, folder: Path, options: list[str]) -> None:
    named, run = ["--robot", task] if Path(task).is_file() else [task], folder / f"{Path(task).stem}-{seed}"
    training = [*WORKBENCH, "train", *named, f"--seed={seed}", f"--log-dir={run}", *options]
    evaluation = [*WORKBENCH, "eval", *named, f"--policy={run}", "--baseline=none", "--json"]
    with Path(f"{run}.log").open("ab") as log:
        try:
            subprocess.run(training, stdout=log, stderr=log, check=True)
            report = subprocess.check_output(evaluation, stderr=log)
        except subprocess.CalledProcessError:
            print(f"{run.name} failed. See {log.name}.", flush=True)
            return
    Path(f"{run}.json").write_bytes(report)
    missed = [f"{row['measure']} {row['mean']}" for row in json.loads(report)["measures"] if row["met"] is False]
    print(f"{run.name} misses {', '.join(missed) or 'no goal'}.", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("tasks", nargs="+", metavar="TASK")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--at-once", type=int, default=3, metavar="N", help="default: %(default)s")
    split = [*sys.argv, "--"].index("--")
    args, passed_on = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    args.folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(args.at_once) as pool:
        list(pool.map(lambda job: train_and_evaluate(*job, args.folder, passed_on), product(args.tasks, args.seeds)))
