"""`workbench eval`: measure how well a policy does a task."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout

from workbench.cli import options
from workbench.rl.evaluation.evaluate import evaluate


def run(args: Namespace) -> None:
    title, cfg = options.cfg(args)
    policy = args.policy if args.joint_order is None else options.policy(args, title)
    chosen = {name: getattr(args, name) for name in ("episodes", "robustness", "video", "device", "seed")}
    with redirect_stdout(sys.stderr):
        report = evaluate(cfg, policy, baseline=None if args.baseline == "none" else args.baseline, **chosen)
    if args.json:
        robustness = report.robustness and report.robustness.rows()
        print(options.as_json({"task": title, "ok": report.ok, "measures": report.rows(), "robustness": robustness}))
    else:
        print(report, *[f"\nSaved {args.video}"] * bool(args.video), sep="\n")
