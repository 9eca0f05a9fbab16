"""A training run's folder: claiming it, and writing logs and checkpoints into it."""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import yaml
from filelock import FileLock, Timeout
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from workbench.envs.base import Env
from workbench.envs.manager_based import ManagerBasedEnv
from workbench.rl.export.onnx_model import onnx_bytes
from workbench.rl.policies.checkpoints import Checkpoint, checkpoints_in, load_checkpoint, save_checkpoint
from workbench.rl.training import provenance
from workbench.rl.training.resuming import STATE_FILE
from workbench.tasks.config_files import config_text
from workbench.utils.errors import ConfigError, WorkbenchError
from workbench.utils.files import cause_of, make_folder_for, write_atomically

_LOCK_FILE = ".lock"
_OTHER_FILES = ("config.yaml", "io_descriptors.yaml", "policy.onnx", "run.yaml", "source", STATE_FILE)


def _starting_checkpoint(folder: Path, resume: bool) -> Path | None:
    """The one to go on from. A new run never writes over an old one."""
    found = checkpoints_in(folder)
    if resume:
        if not found:
            raise ConfigError(f"There is no checkpoint in '{folder}' to resume from.")
        _require_whole(found)
        return found[-1]
    if found:
        raise ConfigError(f"'{folder}' already holds a run. Go on with --resume, or choose another --log-dir.")
    # A run that failed before its first checkpoint has left TensorBoard's file beside these.
    theirs = [
        name for name in _OTHER_FILES if (folder / name).is_file() or (name == "source" and (folder / name).is_dir())
    ]
    if theirs and not any(folder.glob("events.out.tfevents.*")):
        raise ConfigError(f"A run would write over '{folder / theirs[0]}'. Choose another --log-dir.")
    return None


def _require_whole(checkpoints: list[Path]) -> None:
    try:
        load_checkpoint(checkpoints[-1])
    except ConfigError as error:
        for earlier in reversed(checkpoints[:-1]):
            with suppress(ConfigError):
                load_checkpoint(earlier)
                break
        else:
            raise
        advice = f"The last whole one is '{earlier}'. Move the later ones away, and --resume goes on from it."
        raise ConfigError(f"{error} {advice}") from None


class RunFolder:
    """Holds a lock on `path` until it is closed, so that no second trainer writes there. Only rank 0 makes one.

    `start` is the checkpoint to resume from, and `saved` the last one that this run wrote, wherever that was.
    """

    def __init__(self, path: Path, resume: bool = False) -> None:
        self.path, self._undo = path, ExitStack()
        self.saved: Path | None = None
        self._saved_iteration, self._config = -1, ""
        self._wandb: Any = None
        with ExitStack() as undo, self._writing():
            if not path.is_dir():
                make_folder_for(path / _LOCK_FILE)
                undo.callback(self._remove_if_unused)
            try:
                undo.enter_context(FileLock(path / _LOCK_FILE, timeout=0, thread_local=False))
            except Timeout:
                undo.pop_all()
                raise ConfigError(f"Another run is training in '{path}'. Choose another --log-dir.") from None
            self._identity, self.start = path.stat(), _starting_checkpoint(path, resume)
            self._undo = undo.pop_all()

    def _remove_if_unused(self) -> None:
        with suppress(OSError):
            if set(os.listdir(self.path)) <= {_LOCK_FILE}:
                (self.path / _LOCK_FILE).unlink(missing_ok=True)
                self.path.rmdir()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise WorkbenchError(f"Cannot write to '{self.path}': {cause_of(error)}.") from None

    def _require_in_place(self) -> None:
        """Writing would otherwise start a second, partial run under the old name."""
        with self._writing():
            if not self.path.exists() or not os.path.samestat(self.path.stat(), self._identity):
                raise WorkbenchError(f"The run's folder '{self.path}' was moved or deleted.")

    def begin(self, env: Env, iteration: int, cfg: Any = None) -> None:
        """`cfg` is the run's config, if that is not the env's."""
        self._cfg, cfg = cfg, cfg or (env.cfg if iteration else env.cfg_without_curricula)
        self._require_in_place()
        # TensorBoard's own writer works on a thread, where a failure would print a traceback and reach nobody.
        with self._writing():
            name = f"events.out.tfevents.{time.time_ns()}.{os.getpid()}"
            self._events = RecordWriter(self._undo.enter_context((self.path / name).open("xb", buffering=0)))
        self._event(file_version="brain.Event:2")
        self._event(step=iteration + 1, session_log=SessionLog(status=SessionLog.START))  # drops any later steps
        self._config, record = config_text(cfg), provenance.run_record(cfg, env.device, iteration)
        since = f"_{iteration}" if iteration else ""
        texts = {f"config{since}.yaml": self._config, f"run{since}.yaml": yaml.safe_dump(record, sort_keys=False)}
        texts |= {f"source{since}/{name}": text for name, text in provenance.task_sources(cfg).items()}
        for name, text in texts.items():
            write_atomically(self.path / name, text.encode())
        self._describe(env)
        if cfg.agent.logger == "wandb":
            from workbench.rl.training.wandb_log import WandbLog  # it is an extra

            self._wandb = self._undo.enter_context(closing(WandbLog(self.path, cfg.agent.wandb_project, record)))

    def _describe(self, env: Env) -> None:
        if isinstance(env, ManagerBasedEnv):
            env.export_io_descriptors(self.path / "io_descriptors.yaml")

    def _event(self, **fields: Any) -> None:
        with self._writing():
            self._events.write(Event(wall_time=time.time(), **fields).SerializeToString())

    def log(self, iteration: int, statistics: Mapping[str, float]) -> None:
        self._require_in_place()
        values = [Summary.Value(tag=name, simple_value=value) for name, value in statistics.items()]
        self._event(step=iteration, summary=Summary(value=values))
        if self._wandb is not None:
            self._wandb.log(iteration, statistics)

    def holds(self, checkpoint: Checkpoint) -> bool:
        """Whether it has been written, here or elsewhere."""
        return self._saved_iteration == checkpoint.iteration

    def _save_into(self, folder: Path, checkpoint: Checkpoint) -> None:
        save_checkpoint(checkpoint, path := folder / f"checkpoint_{checkpoint.iteration}.pt")
        self.saved, self._saved_iteration = path, checkpoint.iteration

    def save(self, checkpoint: Checkpoint, env: Env) -> None:
        self._require_in_place()
        self._save_into(self.path, checkpoint)
        write_atomically(self.path / "policy.onnx", onnx_bytes(checkpoint.policy))
        self._describe(env)  # a curriculum or an edit may have changed a scale
        if (values := config_text(self._cfg or env.cfg)) != self._config:  # edited by hand or by a curriculum
            write_atomically(self.path / f"config_{checkpoint.iteration}.yaml", values.encode())
            self._config = values

    def rescue(self, checkpoint: Checkpoint, env: Env) -> str:
        """After a failure, keep the weights wherever that is possible, and return a sentence that says where."""
        with suppress(WorkbenchError):
            self.save(checkpoint, env)
        # None is the system's folder for temporary files. The home folder is often on another disk than that.
        for parent in (None, os.path.expanduser("~")):
            if not self.holds(checkpoint):
                with suppress(OSError, WorkbenchError), ExitStack() as undo:
                    undo.callback(os.rmdir, spare := tempfile.mkdtemp(prefix="workbench-weights-", dir=parent))
                    self._save_into(Path(spare), checkpoint)
                    undo.pop_all()
        weights = f"The weights of iteration {checkpoint.iteration}"
        if self.holds(checkpoint):
            return f"{weights} are in '{self.saved}'."
        earlier = self.saved or self.start
        return f"{weights} could not be saved anywhere." + f" The last that were are in '{earlier}'." * bool(earlier)

    def close(self) -> None:
        with suppress(OSError):
            self._undo.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exc: object) -> None:
        self.close()
