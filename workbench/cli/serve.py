"""`workbench serve`: run a task and serve its dashboard."""

from argparse import Namespace

from workbench.apps.server import serve
from workbench.cli import options
from workbench.live.launcher import Launcher


def run(args: Namespace) -> None:
    title, cfg = options.cfg(args)
    launcher = Launcher(cfg, args.policy, args.output_dir, options.make_options(args, options.modes(args.modes)), title)
    serve(launcher, title, args.port, not args.no_browser, args.train)
