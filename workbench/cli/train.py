"""`workbench train`: train a policy with PPO."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from workbench.cli import options
from workbench.probes.nan_watch import NanWatch
from workbench.rl import ranks, settings, training
from workbench.runtime import checks
from workbench.runtime.compiling import compile_progress
from workbench.tasks.registry import make


def run(args: Namespace) -> None:
    title, cfg = options.cfg(args)

    folder, chosen = (
        Path(args.log_dir or Path("logs", title.replace(":", "_"))).expanduser(),
        settings.settings_for(title),
    )
    if args.iterations is not None:
        chosen = replace(chosen, iterations=checks.integer("--iterations", args.iterations, at_least=1))
    training.starting_checkpoint(folder, args.resume)  # refuses now, before the wait for the env
    with ranks.joined(args.device) as (rank, device), compile_progress():
        seed = checks.integer("The seed", cfg.seed if args.seed is None else args.seed) + rank
        with make(cfg, num_envs=args.num_envs, device=device, seed=seed, modes=options.modes(args.modes)) as env:
            watch = NanWatch(env, reset_bad=True) if args.reset_bad_envs else None
            training.train(env, chosen, folder, args.resume, watch)
