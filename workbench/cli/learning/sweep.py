"""`workbench sweep`: train variants of a task, and rank them."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from typing import Any

from workbench.cli import options
from workbench.cli.learning.compare import check_html, show
from workbench.rl.sweeps.sweep import run_sweep
from workbench.tasks.config_files import parse_values
from workbench.utils.errors import ConfigError


def _varied(assignments: list[str]) -> dict[str, list[Any]]:
    vary: dict[str, list[Any]] = {}
    for assignment in assignments:
        path, _, text = map(str.strip, assignment.partition("="))
        if not text:
            raise ConfigError(f"--vary takes path=a,b,c, such as rewards.alive.weight=0.5,2; got {assignment!r}.")
        if path in vary:
            raise ConfigError(f"--vary names {path} twice. List all its values in one.")
        vary[path] = parse_values(text)
    return vary


def run(args: Namespace) -> int:
    if not (args.vary or args.seeds):
        raise ConfigError("Say what to sweep, with --vary path=a,b,c or --seeds 0,1,2.")
    if args.seeds and args.seed is not None:
        raise ConfigError("Give either --seed or --seeds.")
    check_html(args)
    title, task = options.plain_cfg(args)
    folder = options.log_dir(args, title, "sweep")
    seeds = args.seeds or (None if args.seed is None else [args.seed])
    chosen = {name: getattr(args, name) for name in ("resume", "num_envs", "device", "episodes", "reset_bad_envs")}
    with redirect_stdout(sys.stderr):
        cfg = options.with_settings(args, task)
        report = run_sweep(task, cfg, _varied(args.vary), args.iterations, seeds, folder, **chosen)
    return 0 if report is None else show(report, args, task=title, variants=report.rows())
