"""Runs whose steps another thread takes: a trainer's, or the user's own loop."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from workbench.live.worker.runner import Runner
from workbench.runtime.lock import LOCK


@contextmanager
def _gate(runner: Runner, released: Callable[[], bool] = lambda: False) -> Iterator[None]:
    """Holds the driving thread while the run is paused or ahead of real time, and then the lock."""
    while True:
        with LOCK:
            if runner.closing or released() or runner.admit_step():
                yield
                return
        time.sleep(0.002 if runner.playing else 0.01)


def follow_own_loop(runner: Runner) -> None:
    """Let the transport controls act on whoever calls `env.step`."""
    runner.session.internals.driver.gate, runner.pace.real_time = partial(_gate, runner), False
    runner.set_playing(True)


def train(runner: Runner, iterations: int | None = None, folder: Path | None = None) -> None:
    """`runner.trained` is done once the session has gone back to its own stepping."""
    session, real_time, done = runner.session, runner.pace.real_time, Future[None]()

    def halt(error: Any) -> None:
        session.show_blow_up(error.report, str(error))
        runner.halt_with(str(error))

    def wait_for_the_user(error: Any) -> None:
        """On the trainer's thread, after an iteration was thrown away."""
        if not run.stop.is_set():
            runner.call(partial(halt, error))
        while not (runner.closing or run.stop.is_set() or runner.wants_steps):
            time.sleep(0.01)

    with runner.working_on("Setting up the trainer."):
        run = session.begin_training(iterations, folder, wait_for_the_user)

    def finish() -> None:
        session.internals.driver.gate, runner.pace.real_time = None, real_time
        try:
            session.end_training()
        except Exception as error:
            runner.fail(error)
            done.set_exception(error)
        else:
            done.set_result(None)

    session.internals.driver.gate = lambda: (
        _gate(runner, run.stop.is_set) if threading.current_thread() is run.thread else nullcontext()
    )
    run.result.add_done_callback(lambda _: runner.call(finish))
    runner.pace.real_time, runner.trained = False, done
    runner.set_playing(True)
    run.thread.start()
