"""A training run on a thread of its own, so that the views stay live through PPO's updates."""

import threading
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

from workbench.envs.base import Env
from workbench.live.curves import Curves
from workbench.rl.settings import settings_for
from workbench.runtime import checks


class TrainingRun:
    """`result` gets the last checkpoint, or what ended the run."""

    def __init__(self, env: Env, task: str, iterations: int | None, folder: Path) -> None:
        from workbench.rl import trainer, training  # loads rsl_rl and TensorBoard, which only training needs

        settings = settings_for(task)
        if iterations is not None:
            settings = replace(settings, iterations=checks.integer("The number of iterations", iterations, at_least=1))
        training.starting_checkpoint(folder, resume=False)
        self.trainer, self.folder, self.curves = trainer.Trainer(env, settings), folder, Curves("iteration")
        self._env, self._first_step = env, env.common_step_counter
        self.stop = threading.Event()
        self.result: Future[Path] = Future()

        def work() -> None:
            try:
                self.result.set_result(training.run(self.trainer, folder, self.stop, self.curves.add))
            except BaseException as error:
                self.result.set_exception(error)

        self.thread = threading.Thread(target=work, name="workbench training", daemon=True)

    @property
    def progress(self) -> float:
        """In iterations, with the part of the present one that has been collected."""
        return (self._env._runtime.steps - self._first_step) / self.trainer.settings.steps_per_env
