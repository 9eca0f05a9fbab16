"""`workbench serve`: run a task and serve its dashboard."""

from argparse import Namespace

from workbench.cli import options
from workbench.rl.choice import choose_policy


def run(args: Namespace) -> None:
    title, build = options.task(args, options.modes(args.modes))
    policy = choose_policy(args.policy, None if args.robot else title)
    from workbench.apps import server  # loads Panel, which the other commands do not need

    server.serve(build, policy, title, args.port, not args.no_browser)
