"""Running a served workbench as a command does: until it is interrupted."""

import signal
import threading
from collections.abc import Callable
from contextlib import closing
from functools import partial

from workbench.apps.link import Link
from workbench.apps.server import Server
from workbench.live.session.viewer import Viewer
from workbench.live.worker import driving
from workbench.live.worker.runner import Runner


def run(server: Server, build: Callable[..., Viewer], train: bool = False) -> None:
    """The page shows progress while `build` runs."""
    stop = threading.Event()
    with closing(Runner(build)) as runner:
        before = signal.signal(signal.SIGTERM, lambda *_: stop.set())
        try:
            server.answer = Link(runner)
            start = runner.send(partial(driving.train, runner) if train else partial(runner.set_playing, True))
            while not stop.wait(0.1):
                for step in (runner.ready, start):
                    if step.done():
                        step.result()  # a task that cannot be built or trained ends the command with its message
        finally:
            signal.signal(signal.SIGTERM, before)
