"""A whole training run, with its folder of logs and checkpoints."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Protocol

import torch
from torch import distributed
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from workbench.envs.base import Env
from workbench.envs.manager_based import ManagerBasedEnv
from workbench.rl.checkpoints import last_checkpoint, save_checkpoint
from workbench.rl.export import export_onnx
from workbench.rl.settings import PpoSettings
from workbench.rl.trainer import Trainer
from workbench.runtime import checks
from workbench.runtime.errors import ConfigError
from workbench.runtime.files import write_atomically
from workbench.tasks.config_files import config_text, save_config

SAVE_EVERY = 50


class NanCounter(Protocol):
    @property
    def resets(self) -> int: ...


def starting_checkpoint(folder: Path, resume: bool) -> Path | None:
    """The one to go on from. A new run never writes over an old one."""
    found = last_checkpoint(folder)
    if resume and not found:
        raise ConfigError(f"There is no checkpoint in '{folder}' to resume from.")
    if found and not resume:
        raise ConfigError(f"'{folder}' already holds a run. Go on with --resume, or choose another --log-dir.")
    # A run that failed before its first checkpoint has left TensorBoard's file beside these.
    theirs = [name for name in ("config.yaml", "io_descriptors.yaml", "policy.onnx") if (folder / name).is_file()]
    if theirs and not found and not any(folder.glob("events.out.tfevents.*")):
        raise ConfigError(f"A run would write over '{folder / theirs[0]}'. Choose another --log-dir.")
    return found


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C only sets the event, so that no update is cut in half. A second one interrupts."""
    asked = threading.Event()
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():

            def ask(*_signal: object) -> None:
                asked.set()
                signal.signal(signal.SIGINT, signal.default_int_handler)

            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, ask))
        yield asked


def _writes() -> bool:
    return not distributed.is_initialized() or distributed.get_rank() == 0


def _on_any_rank(flag: bool, device: str) -> bool:
    if not distributed.is_initialized():
        return flag
    votes = torch.tensor(float(flag), device=device)
    distributed.all_reduce(votes)
    return bool(votes)


def run(trainer: Trainer, folder: Path, stop: threading.Event, report: Callable[[int, dict[str, float]], None]) -> Path:
    """Iterate until the settings' count or until `stop`, and return the last checkpoint. Only rank 0 writes."""
    env, writes, stopped = trainer.env.env, _writes(), False
    with ExitStack() as stack:
        if writes:
            save_config(env.cfg, folder / (f"config_{trainer.iteration}.yaml" if trainer.iteration else "config.yaml"))
            if isinstance(env, ManagerBasedEnv):
                env.export_io_descriptors(folder / "io_descriptors.yaml")
            board = stack.enter_context(SummaryWriter(str(folder), purge_step=trainer.iteration + 1))
        started_with = config_text(env.cfg)
        while not stopped:
            statistics = trainer.iterate()
            path = folder / f"checkpoint_{trainer.iteration}.pt"
            if _on_any_rank(stop.is_set(), env.device):
                stop.set()
                stopped = True
            stopped |= trainer.iteration == trainer.settings.iterations
            if not writes:
                continue
            for name, value in statistics.items():
                board.add_scalar(name, value, trainer.iteration)
            if stopped or trainer.iteration % SAVE_EVERY == 0:
                save_checkpoint(trainer.checkpoint(), path)
                export_onnx(trainer.policy(), folder / "policy.onnx")
                if (values := config_text(env.cfg)) != started_with:  # edited by hand or by a curriculum
                    write_atomically(folder / f"config_{trainer.iteration}.yaml", (started_with := values).encode())
            report(trainer.iteration, statistics)
    return path


def train(env: Env, settings: PpoSettings, folder: Path, resume: bool = False, watch: NanCounter | None = None) -> Path:
    """`run` with a progress bar and Ctrl-C, until `settings.iterations` are done in all."""
    checks.integer("The number of iterations", settings.iterations, at_least=1)
    start, trainer = starting_checkpoint(folder, resume), Trainer(env, settings)
    if start is not None:
        trainer.resume(start)
        if trainer.iteration >= settings.iterations:
            raise ConfigError(f"'{folder}' has {trainer.iteration} iterations already. Ask for more with --iterations.")
    bar = tqdm(total=settings.iterations, initial=trainer.iteration, unit="iteration", disable=not _writes())
    shown: dict[str, str] = {}

    def report(_iteration: int, statistics: dict[str, float]) -> None:
        if "Train/return" in statistics:
            shown["return"] = f"{statistics['Train/return']:.2f}"
        if watch is not None:
            shown["bad envs reset"] = str(watch.resets)
        bar.set_postfix(shown, refresh=False)
        bar.update()

    with _deferred_interrupt() as interrupt, bar:
        path = run(trainer, folder, interrupt, report)
    if _writes():
        print(f"Saved {path}", flush=True)
    if interrupt.is_set():
        raise KeyboardInterrupt
    return path
