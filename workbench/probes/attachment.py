"""What a probe has added to an env, so that it can be taken away again."""

from collections.abc import Callable, Sequence

from workbench.envs.base import Env
from workbench.runtime.capture.program import Stage
from workbench.runtime.lock import LOCK


class Attachment:
    """Its stages at the env's hooks, and its buffers, whose names start with `prefix`."""

    def __init__(self, env: Env) -> None:
        self._env, self.prefix = env, env.buffers.unused_prefix("telemetry")
        self._hooks: dict[str, Callable[[], Sequence[Stage]]] = {}

    def add(self, **hooks: Callable[[], Sequence[Stage]]) -> None:
        self._hooks |= hooks
        for point, stages in hooks.items():
            self._env.internals.add_hook(point, stages)

    @property
    def attached(self) -> bool:
        return bool(self._hooks)

    def close(self) -> None:
        """Remove the stages and free the buffers. Doing so twice, or after the env was closed, does no harm."""
        with LOCK:
            hooks, self._hooks = self._hooks, {}
            if hooks and not self._env.internals.closed:
                self._env.internals.synchronize()
                for point, stages in hooks.items():
                    self._env.internals.remove_hook(point, stages)
                self._env.buffers.release(self.prefix)
