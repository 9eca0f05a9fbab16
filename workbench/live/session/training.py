"""A training run on a thread of its own, so that the views stay live through PPO's updates."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from workbench.envs.base import Env
from workbench.live.session.curves import Curves
from workbench.utils import checks


class TrainingRun:
    """`result` gets what ended the run, if anything did. It goes on after a blow-up once `after_blow_up` returns."""

    def __init__(self, env: Env, iterations: int | None, path: Path, after_blow_up: Callable[[Any], None]) -> None:
        from workbench.rl.training import (  # loads rsl_rl and TensorBoard, which only this needs
            loop,
            run_folder,
            trainer,
        )

        if iterations is not None:
            iterations = checks.integer("The number of iterations", iterations, at_least=1)
        with ExitStack() as stack:
            self.folder = stack.enter_context(run_folder.RunFolder(path))
            self.trainer = stack.enter_context(closing(trainer.Trainer(env, iterations)))
            release = stack.pop_all()
        self.curves, self.stop = Curves("iteration"), threading.Event()
        self.result: Future[None] = Future()

        def work() -> None:
            try:
                with release:
                    loop.run(self.trainer, self.folder, self.stop, self.curves.add, after_blow_up)
            except BaseException as error:
                self.result.set_exception(error)
            else:
                self.result.set_result(None)

        self.thread = threading.Thread(target=work, name="workbench training", daemon=True)
