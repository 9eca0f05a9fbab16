"""The Workbench: a running env with a dashboard."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from workbench.apps import notebook
from workbench.apps.link import Link
from workbench.envs.base import Env
from workbench.live import commands, tables
from workbench.live.session.launcher import Launcher
from workbench.live.views import VIEWS
from workbench.live.worker import driving
from workbench.live.worker.runner import Runner
from workbench.probes.nan_watch import NanWatch
from workbench.probes.travel.timeline import Timeline
from workbench.runtime import interrupts
from workbench.runtime.lock import LOCK
from workbench.runtime.modes import ModeLike
from workbench.utils import checks
from workbench.utils.errors import ConfigError, WorkbenchError, require_choice
from workbench.utils.report import Report

_VIEWS = ("dashboard", "3d", *VIEWS)


class Workbench:
    """Runs an env on a worker thread under a policy, and displays as a dashboard in a notebook.

    `task` is a name, a config or an env; `options` are those of `make`. It starts paused. The env's
    methods may be called while it plays. An env that is passed in is left open by `close`.
    `policy` is "zero", "random", "shipped", a checkpoint, or a function from observations to actions.
    The default is the shipped policy of a task given by name, where there is one, or else random actions.
    Training runs, and recordings saved from the dashboard, go into `output_dir`.
    """

    def __init__(
        self, task: Any = "Ant", *, policy: Any = None, output_dir: str | Path = "logs", **options: Any
    ) -> None:
        self._start(Launcher(task, policy, output_dir, options))

    def _start(self, launcher: Launcher) -> None:
        if LOCK.held:
            raise ConfigError("A Workbench cannot be made inside `paused()` or a term: its worker would wait for ever.")
        notebook.close_earlier_ones()
        self._title, self._runner = launcher.title, Runner(launcher)
        self._undo = ExitStack()
        self.url: str | None = None
        weakref.finalize(self, self._runner.close, wait=False).atexit = False
        try:
            self._runner.ready.result()
        except BaseException:
            self._runner.close()
            raise
        notebook.remember(self)

    @property
    def env(self) -> Any:
        """The env now running; the dashboard's task picker replaces it."""
        return self._runner.session.env

    @property
    def timeline(self) -> Timeline:
        """The run's last steps."""
        return self._runner.session.timeline

    @property
    def nan_watch(self) -> NanWatch:
        """The run's watch for blow-ups and overflows."""
        return self._runner.session.nan_watch

    @property
    def playing(self) -> bool:
        """Whether the run goes on by itself."""
        return self._runner.playing

    @property
    def error(self) -> str | None:
        """The exception that paused the run, if one did."""
        return self._runner.error

    def play(self) -> None:
        """Let the run go on in the background."""
        self._runner.call(partial(self._runner.set_playing, True))

    def pause(self) -> None:
        """Once this returns, no further step is taken."""
        self._runner.call(partial(self._runner.set_playing, False))

    def step(self, count: int = 1) -> None:
        """Take `count` steps and return when they are done, or at a new blow-up or overflow."""
        self._runner.session.refuse_if_driven("The workbench cannot step")
        for _ in range(checks.integer("The number of steps", count)):
            if not self._runner.step():
                break
        self._runner.call(lambda: None)

    def reset(self) -> None:
        """Reset every env and start the statistics again."""
        self._runner.call(self._runner.reset)

    def set_mode(self, manager: str, mode: ModeLike) -> None:
        """`env.set_mode`, shown in the views at once."""
        self._runner.call(partial(self.env.set_mode, manager, mode))

    def scrub(self, step: int, env_idx: int | None = None) -> None:
        """Pause, and have the views show a kept step until the run goes on."""
        self._runner.call(partial(self._runner.scrub, step, env_idx))

    def train(self, iterations: int | None = None, *, log_dir: str | Path | None = None) -> Path:
        """Start training a new policy with PPO, and return the run's folder. Afterwards the run goes on under it."""
        runner = self._runner
        folder = runner.session.new_path() if log_dir is None else Path(log_dir).expanduser()
        runner.call(partial(driving.train, runner, iterations, folder))
        return folder

    def wait_for_training(self) -> None:
        """Return when training has ended, and raise what ended it, or the blow-up or overflow that has paused it."""
        if LOCK.held:
            raise ConfigError("Training cannot be waited for inside `paused()`.")
        runner = self._runner
        while not wait([runner.trained], timeout=0.1).done:
            if runner.halt:
                raise WorkbenchError(f"{runner.halt} Training is paused there: play() or stop_training().")
        runner.trained.result()

    def stop_training(self) -> None:
        """End the present iteration, save it, and return."""
        self._runner.session.stop_training()
        if not LOCK.held:
            self._runner.trained.exception()

    def table(self, name: str) -> Report:
        """What a view plots, with `to_pandas()` and `to_csv(path)`. docs/dashboard.md lists the names."""
        with self.env.internals.scope():
            return tables.table(self._runner, name)

    def watch(
        self, name: str, func: Callable[..., Any], *, labels: Sequence[str] | None = None, unit: str = ""
    ) -> None:
        """Keep `func(env)`, a tensor with a row per env, for every step from now on. It replaces a signal of that name.

        It is compiled like a term, and shows in the Signals view, in `table(name)` and in recordings.
        """
        if name in (*tables.NAMES, *commands.FILES):
            raise ConfigError(f"'{name}' names one of the workbench's own tables or files. Give the signal another.")
        self._runner.call(partial(self._runner.session.signals.add, name, func, labels, unit))

    def unwatch(self, name: str) -> None:
        """Stop watching a signal, and drop its kept steps."""
        self._runner.call(partial(self._runner.session.signals.remove, name))

    def figure(self, name: str, columns: str | Sequence[str] | None = None) -> Any:
        """A Bokeh figure of `table(name)`, which follows the run wherever Panel or a Bokeh server shows it.

        `columns` are patterns for those to draw.
        """
        from workbench.utils.figures import live_figure  # loads Bokeh, which a script does not need

        return live_figure(partial(self.table, name), columns)

    def view(self, name: str = "dashboard") -> Any:
        """One view, or the whole dashboard, as an ipywidget."""
        require_choice("view", name, _VIEWS)
        widget = notebook.view(self._runner, name)
        widget._bench = self  # what is on show goes on running
        return widget

    def panel(self, name: str = "dashboard") -> Any:
        """The same as a Panel component, for an app of your own."""
        from workbench_widgets.panel_view import PanelView  # loads Panel, which a script does not need

        require_choice("view", name, _VIEWS)
        component = PanelView(Link(self._runner), view=name)
        component._bench = self
        return component

    @cached_property
    def controls(self) -> Any:
        """Native ipywidgets: the boxes `transport`, `modes` and `weights`, and the 3D view as `scene`."""
        return notebook.controls(self._runner)

    def serve(self, port: int | None = None, *, open_browser: bool = False) -> str:
        """Serve the dashboard in the background until `close`, and return its URL."""
        from workbench.apps.server import Server

        _ = self.env
        if self.url is None:
            server = Server(port)
            server.answer = Link(self._runner)
            self._undo.callback(server.close)
            _SERVED.add(self)
            self.url = server.url
            server.announce(open_browser)
        return self.url

    @contextmanager
    def paused(self) -> Iterator[Any]:
        """Hold the run, for reading and writing raw buffers. Afterwards the solver and the caches follow any write."""
        env = self.env
        with env.internals.scope():
            watched = [(b, b.tensor.clone()) for b in env.buffers.values() if b.on_write is not None]
            try:
                with interrupts.allowed():
                    yield env
            finally:
                for buffer in [b for b, before in watched if not b.tensor.equal(before)]:
                    buffer.written()
                env.internals.announce("buffers were open to writing")

    def close(self) -> None:
        """Stop the run and the server. A training run saves a checkpoint first."""
        self._runner.close()
        self._undo.close()
        _SERVED.discard(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exc: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = "closed" if self._runner.closing else "playing" if self.playing else "paused"
        return f"Workbench({self._title!r}, {state})"

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display(self.view())


# A workbench that is served lives until it is closed, even if nobody has kept it.
_SERVED: set[Workbench] = set()


def attach(
    env: Env, *, port: int | None = None, open_browser: bool = False, output_dir: str | Path = "logs"
) -> Workbench:
    """Serve the dashboard over an env that your own loop steps. Pausing there holds that loop inside `env.step`."""
    if not isinstance(env, Env):
        raise ConfigError(f"attach takes the env that wb.make returned, and not a wrapper of it; got {env!r}.")
    notebook.close_earlier_ones()
    if env.internals.driver.gate is not None:
        raise ConfigError("The env has a dashboard attached already. Close that first.")
    bench = Workbench.__new__(Workbench)
    bench._start(Launcher(env, "zero", output_dir, {}, attached=True))
    try:
        bench._runner.call(partial(driving.follow_own_loop, bench._runner))
        bench.serve(port, open_browser=open_browser)
    except BaseException:
        bench.close()
        raise
    return bench
