"""`workbench bench`: time a step in each mode, and its physics alone."""

import json
import sys
from argparse import Namespace
from contextlib import redirect_stdout

from workbench.cli import options
from workbench.probes.benchmark import benchmark
from workbench.runtime.text import table


def run(args: Namespace) -> None:
    title, build = options.task(args, "captured")
    with redirect_stdout(sys.stderr), options.compile_progress(), build() as env:
        result = {"task": title, **benchmark(env, args.blocks, args.steps, args.warmup)}
    if args.json:
        print(json.dumps(result, indent=2))
        return
    times = {**result["step_ms"], "physics alone": result["physics_ms"]}
    rows = [
        {"": name, "ms per step": f"{ms:.3f}", "over physics": f"{ms / result['physics_ms']:.2f}x"}
        for name, ms in times.items()
    ]
    print(f"{title}, {result['num_envs']} envs on {result['device']} ({result['device_name']})", *table(rows), sep="\n")
