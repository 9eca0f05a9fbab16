"""The Workbench: a running env with a dashboard."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

from workbench.envs.base import Env
from workbench.live.frame import Frame, Replay
from workbench.live.runner import Runner
from workbench.rl.choice import choose_policy
from workbench.runtime import checks
from workbench.runtime.errors import ConfigError
from workbench.runtime.lock import LOCK
from workbench.runtime.modes import ModeLike
from workbench.tasks.registry import make


def report_progress(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


class Workbench:
    """Runs an env on a worker thread under a policy, and displays as a dashboard in a notebook.

    `task` is a name, a config or an env; `options` are those of `make`. It starts paused. The env's
    methods may be called while it plays. An env that is passed in is left open by `close`.

    `policy` is "zero", "random", "shipped", a checkpoint, or a function from observations to actions.
    The default is the shipped policy of a task given by name, where there is one, or else random actions.
    """

    def __init__(self, task: Any = "Ant", *, policy: Any = None, **options: Any) -> None:
        given = isinstance(task, Env)
        if given and options:
            raise ConfigError(f"The env is built already, so {', '.join(options)} cannot be set.")
        if LOCK.held:
            raise ConfigError("A Workbench cannot be made inside `paused()` or a term: its worker would wait for ever.")
        self._title = task if isinstance(task, str) else "Workbench"
        self._runner = Runner(
            (lambda: task) if given else partial(make, task, **options),
            not given,
            report_progress,
            choose_policy(policy, task),
        )
        try:
            self._runner.ready.result()
        except BaseException:
            self._runner.close()
            raise

    @property
    def env(self) -> Any:
        return self._runner.session.env

    @property
    def playing(self) -> bool:
        return self._runner.playing

    def play(self) -> None:
        _ = self.env
        self._runner.set_playing(True)

    def pause(self) -> None:
        self._runner.set_playing(False)

    def step(self, count: int = 1) -> None:
        """Take `count` steps and return when they are done."""
        for _ in range(checks.integer("The number of steps", count)):
            self._runner.session.step()

    def reset(self) -> None:
        """Reset every env and start the statistics again."""
        self._runner.session.reset()

    def set_mode(self, manager: str, mode: ModeLike) -> None:
        self.env.set_mode(manager, mode)

    def snapshot(self) -> None:
        """Mark the present as where `replay` starts."""
        self._runner.session.take_snapshot()

    def replay(self, steps: int) -> Replay:
        """Simulate `steps` steps again from the snapshot. The run itself stays where it is."""
        return self._runner.session.replay(steps)

    def frame(self) -> Frame:
        """What the dashboard shows now, as plain data."""
        _ = self.env
        return self._runner.publish()

    @contextmanager
    def paused(self) -> Iterator[Any]:
        """Hold the run, for reading and writing raw buffers. Afterwards the solver and the caches follow any write."""
        env = self.env
        with env._runtime.scope():
            watched = [(b, b.tensor.clone()) for b in env.buffers.values() if b.on_write is not None]
            try:
                yield env
            finally:
                for buffer in [b for b, before in watched if not b.tensor.equal(before)]:
                    buffer.written()

    def close(self) -> None:
        self._runner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exc: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Workbench({self._title!r}, {'playing' if self.playing else 'paused'})"

    def _ipython_display_(self) -> None:
        from workbench.apps.dashboard import show_in_notebook  # loads Panel, which a script does not need

        show_in_notebook(self._runner, self._title)
