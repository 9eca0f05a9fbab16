"""`workbench export`: write a policy with all that deploying it takes."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path

from workbench.cli import options
from workbench.rl.export.folder import FILES, export
from workbench.rl.policies.selection import chosen_policy
from workbench.runtime.compiling import compile_progress


def run(args: Namespace) -> None:
    title, cfg = options.cfg(args)
    policy = chosen_policy(args.policy if args.joint_order is None else options.policy(args, title), cfg)
    with redirect_stdout(sys.stderr), compile_progress():
        metadata = export(cfg, policy, folder := Path(args.output).expanduser())
    print(options.as_json(metadata) if args.json else f"Saved {', '.join(FILES)} in {folder}")
