"""`workbench parity`: check that every term gives the same in all modes."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout

from workbench.cli import options
from workbench.probes.parity import check_parity
from workbench.runtime.compiling import compile_progress


def run(args: Namespace) -> int:
    title, build = options.task(args)
    with redirect_stdout(sys.stderr), compile_progress(), build() as env:
        env.reset()
        report = check_parity(env, samples=args.samples, tolerance=args.tolerance)
    if args.json:
        print(options.as_json({"task": title, "ok": report.ok, "steps": report.steps, "terms": report.rows()}))
    else:
        print(report)
    return 0 if report.ok else 1
