"""A whole training run, with its folder of logs and checkpoints."""

import re
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import torch
from torch import distributed
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from workbench.envs.base import Env
from workbench.envs.manager_based import ManagerBasedEnv
from workbench.rl.checkpoints import save_checkpoint
from workbench.rl.export import export_onnx
from workbench.rl.settings import PpoSettings
from workbench.rl.trainer import Trainer
from workbench.runtime import checks
from workbench.runtime.errors import ConfigError
from workbench.tasks.config_files import save_config

SAVE_EVERY = 50


def starting_checkpoint(folder: Path, resume: bool) -> Path | None:
    """The one to go on from. A new run never writes over an old one."""
    names = (re.fullmatch(r"checkpoint_([0-9]+)\.pt", path.name) for path in folder.glob("*.pt"))
    found = {int(name[1]): folder / name[0] for name in names if name}
    if resume and not found:
        raise ConfigError(f"There is no checkpoint in '{folder}' to resume from.")
    if found and not resume:
        raise ConfigError(f"'{folder}' already holds a run. Go on with --resume, or choose another --log-dir.")
    return found[max(found)] if found else None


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


def _on_any_rank(flag: bool, device: str) -> bool:
    if not distributed.is_initialized():
        return flag
    votes = torch.tensor(float(flag), device=device)
    distributed.all_reduce(votes)
    return bool(votes)


def train(env: Env, settings: PpoSettings, folder: Path, resume: bool = False) -> Path:
    """Train until `settings.iterations` are done in all, and return the last checkpoint. Only rank 0 writes."""
    checks.integer("The number of iterations", settings.iterations, at_least=1)
    start, trainer = starting_checkpoint(folder, resume), Trainer(env, settings)
    if start is not None:
        trainer.resume(start)
        if trainer.iteration >= settings.iterations:
            raise ConfigError(f"'{folder}' has {trainer.iteration} iterations already. Ask for more with --iterations.")
    writes = not distributed.is_initialized() or distributed.get_rank() == 0
    with ExitStack() as stack:
        interrupt, stopped = stack.enter_context(_deferred_interrupt()), False
        if writes:
            save_config(env.cfg, folder / (f"config_{trainer.iteration}.yaml" if resume else "config.yaml"))
            if isinstance(env, ManagerBasedEnv):
                env.export_io_descriptors(folder / "io_descriptors.yaml")
            board = stack.enter_context(SummaryWriter(str(folder), purge_step=trainer.iteration + 1))
            bar = stack.enter_context(tqdm(total=settings.iterations, initial=trainer.iteration, unit="iteration"))
        while not stopped:
            statistics = trainer.iterate()
            path, interrupted = (
                folder / f"checkpoint_{trainer.iteration}.pt",
                _on_any_rank(interrupt.is_set(), env.device),
            )
            stopped = interrupted or trainer.iteration == settings.iterations
            if not writes:
                continue
            for name, value in statistics.items():
                board.add_scalar(name, value, trainer.iteration)
            if "Train/return" in statistics:
                bar.set_postfix_str(f"return {statistics['Train/return']:.2f}", refresh=False)
            bar.update()
            if stopped or trainer.iteration % SAVE_EVERY == 0:
                save_checkpoint(trainer.checkpoint(), path)
                export_onnx(trainer.policy(), folder / "policy.onnx")
    if writes:
        print(f"Saved {path}", flush=True)
    if interrupted:
        raise KeyboardInterrupt
    return path
