"""A whole training run, which keeps its last good weights however it ends."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from tqdm import tqdm

from workbench.probes.nan_watch import NanWatch
from workbench.rl.training import ranks
from workbench.rl.training.learner import BlowUpError
from workbench.rl.training.resuming import save_states
from workbench.rl.training.run_folder import RunFolder
from workbench.rl.training.trainer import Trainer


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C only sets the event, so that the iteration is finished. A second one interrupts."""
    asked = threading.Event()

    def ask(*_signal: object) -> None:
        if asked.is_set():
            raise KeyboardInterrupt
        asked.set()

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, ask))
        yield asked


def _give_up(error: BlowUpError) -> None:
    if error.report is not None:
        error.add_note("Nothing was learnt from it. With --reset-bad-envs, training resets such envs and carries on.")
    raise error


def _save(trainer: Trainer, folder: RunFolder | None) -> None:
    if folder:  # first, so that the weights are safe whatever happens next
        folder.save(trainer.checkpoint(), trainer.env.env)
    states = ranks.gathered(trainer.state())
    if folder:
        save_states(folder.path, trainer.iteration, states)


def run(
    trainer: Trainer,
    folder: RunFolder | None,
    stop: threading.Event,
    report: Callable[[int, dict[str, float]], None],
    after_blow_up: Callable[[BlowUpError], None] = _give_up,
) -> None:
    """Iterate until `max_iterations` or until `stop`. Ranks that do not write have no `folder`.

    If `after_blow_up` returns, the iteration is tried again. Any exception gets a note on where the weights are.
    """
    env, first, stopped = trainer.env.env, trainer.iteration, False
    try:
        if folder:
            folder.begin(env, first)
        while not stopped:
            try:
                statistics = trainer.iterate()
            except BlowUpError as error:
                after_blow_up(error)
                stopped = stop.is_set()
                trainer.recover()
                continue
            if ranks.on_any_rank(stop.is_set(), env.device):
                stop.set()
                stopped = True
            stopped |= trainer.iteration == trainer.agent.max_iterations
            report(trainer.iteration, statistics)
            if folder:
                folder.log(trainer.iteration, statistics)
            if not stopped and trainer.iteration % trainer.agent.save_interval == 0:
                _save(trainer, folder)
        if trainer.iteration > first:
            _save(trainer, folder)
    except BaseException as error:
        if folder and trainer.iteration > first:
            error.add_note(folder.rescue(trainer.checkpoint(), env))
        raise


def train(trainer: Trainer, folder: RunFolder | None, watch: NanWatch | None = None) -> None:
    """`run` with a progress bar and Ctrl-C."""
    shown: dict[str, str] = {}

    def report(_iteration: int, statistics: dict[str, float]) -> None:
        if "Train/return" in statistics:
            shown["return"] = f"{statistics['Train/return']:.2f}"
        if watch is not None:
            shown["bad envs reset"] = str(watch.resets)
        bar.set_postfix(shown, refresh=False)
        bar.update()

    bar = tqdm(total=trainer.agent.max_iterations, initial=trainer.iteration, unit="iteration", disable=folder is None)
    with deferred_interrupt() as interrupt, bar:
        run(trainer, folder, interrupt, report)
    if folder:
        print(f"Saved {folder.saved}", flush=True)
    if interrupt.is_set():
        raise KeyboardInterrupt
