"""`workbench compare`: show how training runs differ."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from typing import Any

from workbench.cli import options
from workbench.rl.runs.comparison import Comparison, compare
from workbench.utils.files import require_new, require_writable


def check_html(args: Namespace) -> None:
    """Now, before the wait."""
    if args.html:
        require_writable(require_new(args.html, "a comparison"))


def show(report: Comparison, args: Namespace, **plain: Any) -> int:
    """Returns the exit status, which is 1 if a run had a problem."""
    print(options.as_json(plain | {"problems": report.problems}) if args.json else report)
    if args.html:
        report.to_html(args.html)
        print(f"Saved {args.html}", file=sys.stderr)
    return int(bool(report.problems))


def run(args: Namespace) -> int:
    check_html(args)
    task = options.plain_cfg(args)[1] if args.task or args.robot or args.fix_base else None
    with redirect_stdout(sys.stderr):
        report = compare(*args.runs, task=task, episodes=args.episodes, device=args.device)
    return show(report, args, differences=report.differences.rows(), measures=report.rows())
