"""`workbench train`: train a policy with PPO."""

from argparse import Namespace
from functools import partial

from workbench.cli import options
from workbench.rl.training.start import start_run
from workbench.utils import checks


def run(args: Namespace) -> None:
    title, task = options.plain_cfg(args)
    path = options.log_dir(args, title)
    iterations = None if args.iterations is None else checks.integer("--iterations", args.iterations, at_least=1)
    chosen = {name: getattr(args, name) for name in ("resume", "num_envs", "device", "seed", "reset_bad_envs")}
    start_run(task, partial(options.with_settings, args), path, iterations, modes=options.modes(args.modes), **chosen)
