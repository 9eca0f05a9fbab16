"""Ports Isaac Lab's manager-based tasks by changing only their imports and robot sources, and runs them here.

    python tools/isaaclab_port SITE                      try every task, and count those that run
    python tools/isaaclab_port SITE TASK ...             try these
    python tools/isaaclab_port SITE --write DIR [TASK ...]    keep the port: `workbench train DIR/TASK.py:cfg`

SITE is the folder that holds the packages `isaaclab`, `isaaclab_tasks` and `isaaclab_assets`. None of them is imported.
"""

import argparse
import json
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import torch

import workbench as wb
from workbench.utils.errors import describe, lookup

sys.path.insert(0, str(Path(__file__).parents[1]))
from isaaclab_port.porting import Task, manager_based_tasks, write_packages, write_task

_ENVS, _STEPS = 4, 30


def _run(name: str, device: str | None) -> dict[str, Any]:
    with wb.make(name, num_envs=_ENVS, device=device) as env:
        env.reset()
        draws = torch.Generator().manual_seed(0)
        for _ in range(_STEPS):
            action = 2.0 * torch.rand(_ENVS, env.action_dim, generator=draws) - 1.0
            observations, reward, *_ = env.step(action.to(env.device))
        found = {"actions": env.action_dim, "graphs": len(env.graphs)}
        outputs = [reward, *(value for value in observations.values() if torch.is_tensor(value))]
        uncaptured = [owner for owner, state in env.modes.items() if str(state.effective) != "captured"]
        if not all(value.isfinite().all() for value in outputs):
            return found | {"outcome": "fails", "reason": "A reward or an observation is not finite."}
        if not (report := wb.check_parity(env)).ok:
            return found | {"outcome": "fails parity", "reason": report.title}
        if uncaptured or len(env.graphs) != 1:
            return found | {"outcome": "runs in parts", "reason": f"Not captured: {', '.join(uncaptured)}."}
        return found | {"outcome": "runs"}


def _tried(task: Task, folder: Path, device: str | None) -> dict[str, Any]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", wb.WorkbenchWarning)
        try:
            if not task.env_class.startswith("isaaclab.envs:"):
                raise wb.ConfigError("The task has an env class of its own.")
            result = _run(write_task(task, folder), device)
        except Exception as error:  # whatever it is, it is the task's reason
            cause = error.__cause__ if "Cannot load the task" in str(error) and error.__cause__ else error
            result = {"outcome": "fails", "reason": " ".join(describe(cause).replace(str(folder), "").split())}
    told = (str(each.message) for each in caught if issubclass(each.category, wb.WorkbenchWarning))
    return {"task": task.name, **result, "warnings": list(dict.fromkeys(told))}


def _survey(tasks: list[Task], folder: Path, args: argparse.Namespace) -> bool:
    results = []
    for task in tasks:
        results.append(result := _tried(task, folder, args.device))
        print(f"{task.name}: {result['outcome']}. {result.get('reason', '')}".rstrip(), flush=True)
        for warning in result["warnings"] if args.tasks else ():
            print(f"    {warning}")
    counts = Counter(result["outcome"] for result in results)
    print(f"\nOf {len(results)} tasks, {counts['runs']} build, pass parity and step as one graph.")
    for reason, count in Counter(result["reason"][:200] for result in results if "reason" in result).most_common():
        print(f"{count:4}  {reason}")
    if args.json:
        args.json.write_text(json.dumps(results, indent=1), encoding="utf-8")
    return counts["runs"] == len(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("site", type=Path, metavar="SITE")
    parser.add_argument("tasks", nargs="*", metavar="TASK", help="as Isaac Lab registers it (default: all)")
    parser.add_argument("--write", type=Path, metavar="DIR", help="write the port to a new folder, and run nothing")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write each task's outcome and warnings")
    parser.add_argument("--device")
    args = parser.parse_intermixed_args()
    if not (args.site / "isaaclab_tasks").is_dir():
        parser.error(f"'{args.site}' holds no package isaaclab_tasks.")
    if args.write and args.write.exists():
        parser.error(f"'{args.write}' exists already.")
    known = manager_based_tasks(args.site)
    try:
        tasks = [lookup("task", name, known) for name in args.tasks or known]
    except wb.ConfigError as error:
        parser.error(str(error))
    if args.write:
        write_packages(args.site, args.write)
        print(*(write_task(task, args.write) for task in tasks), sep="\n")
        return 0
    with tempfile.TemporaryDirectory() as folder:
        write_packages(args.site, Path(folder))
        return int(not _survey(tasks, Path(folder), args) and bool(args.tasks))


if __name__ == "__main__":
    sys.exit(main())
