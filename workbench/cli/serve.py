"""`workbench serve`: run a task and serve its dashboard."""

from argparse import Namespace

from workbench.apps.server import Server
from workbench.cli.loading import load


def run(args: Namespace) -> None:
    # The page comes first, so that the browser loads it while torch, Warp and MuJoCo are imported.
    with Server(args.port) as server:
        server.announce(not args.no_browser, "(Ctrl-C stops it)")
        options, launcher = load("workbench.cli.options"), load("workbench.live.session.launcher")
        title, cfg = options.cfg(args)
        chosen = options.make_options(args, options.modes(args.modes))
        load("workbench.apps.foreground").run(
            server, launcher.Launcher(cfg, options.policy(args, title), args.output_dir, chosen, title), args.train
        )
