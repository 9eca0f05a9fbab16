"""`workbench train`: train a policy with PPO."""

from argparse import Namespace
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from workbench.cli import options
from workbench.probes.nan_watch import NanWatch
from workbench.rl.training import loop, ranks, settings
from workbench.rl.training.run_folder import RunFolder, starting_checkpoint
from workbench.runtime.compiling import compile_progress
from workbench.tasks.registry import make
from workbench.utils import checks


def run(args: Namespace) -> None:
    title, cfg = options.cfg(args)
    path = Path(args.log_dir or Path("logs", title.replace(":", "_"))).expanduser()
    chosen = settings.settings_for(title)
    if args.iterations is not None:
        chosen = replace(chosen, iterations=checks.integer("--iterations", args.iterations, at_least=1))
    # The folder is claimed now, before the wait for the env.
    with (
        RunFolder(path, args.resume) if ranks.is_first() else nullcontext() as folder,
        ranks.joined(args.device) as (rank, device),
        compile_progress(),
    ):
        start = folder.start if folder else starting_checkpoint(path, resume=True) if args.resume else None
        seed = checks.integer("The seed", cfg.seed if args.seed is None else args.seed) + rank
        with make(cfg, num_envs=args.num_envs, device=device, seed=seed, modes=options.modes(args.modes)) as env:
            watch = NanWatch(env, reset_bad=True) if args.reset_bad_envs else None
            loop.train(env, chosen, folder, start, watch)
            if watch is not None and (report := watch.report()) is not None:
                print(f"{watch.resets:,} episodes were ended by blow-ups. The first: {report}", flush=True)
