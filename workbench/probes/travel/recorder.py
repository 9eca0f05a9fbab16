"""Records an env's steps and edits to a file while any loop runs it."""

import atexit
from pathlib import Path

from workbench.envs.base import Env
from workbench.probes.travel.timeline import SEGMENT_STEPS, Timeline
from workbench.probes.travel.writer import Writer
from workbench.runtime.lock import LOCK
from workbench.utils.errors import WorkbenchError


class Recorder(Timeline):
    """Its steps are numbered on from where the env stood, also through a restore."""

    def __init__(self, env: Env, path: str | Path) -> None:
        with env.internals.scope():
            super().__init__(env)
            self._taken, self._begun = env.common_step_counter, False
            try:
                self._writer = Writer(path, env, self._collector.tracks)
            except BaseException:
                super().close()
                raise
            self.path = self._writer.path
            atexit.register(self.close)  # for a script that ends without closing it

    def _number(self) -> int:
        return self._taken

    def _wants_snapshot(self) -> bool:
        return not self._begun or bool(self.pending)

    def after_step(self) -> None:
        self._taken, self._begun = self._taken + 1, True
        super().after_step()
        if len(self.segments) > 1 or self.segments[-1].count == SEGMENT_STEPS:
            self.flush()

    def _drop_oldest(self) -> None:
        """Steps leave only by being written."""

    def env_closing(self) -> None:
        self.close()

    def flush(self) -> None:
        """Write every step so far. A failure ends the recording, and the env runs on without it."""
        with LOCK:
            segments, self.segments = self.segments, []
            try:
                for segment in segments:
                    self._writer.add(segment)
            except WorkbenchError:
                super().close()
                raise

    def close(self) -> None:
        """Write the last steps, and detach from the env."""
        with LOCK:
            atexit.unregister(self.close)
            self.flush()
            super().close()
            self._writer.close()


def record(env: Env, path: str | Path) -> Recorder:
    """Record `env` into the new HDF5 file `path` until `close()`, or the end of a `with` block."""
    return Recorder(env, path)
