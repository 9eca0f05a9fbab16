"""The worker thread: builds a session, steps it, applies commands between steps and publishes frames."""

import atexit
import json
import queue
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from workbench.live.session.live_session import Edits, Session
from workbench.live.session.viewer import Viewer
from workbench.live.worker import topics
from workbench.live.worker.frames import Frames
from workbench.live.worker.pace import Pace
from workbench.runtime.compiling import WHY_SLOW, compile_progress
from workbench.runtime.lock import LOCK
from workbench.utils.errors import ConfigError, WorkbenchError, describe, lookup, require_choice

FRAME_S = 0.09  # a little under a tenth, so that a page gets ten frames a second despite jitter
_IDLE_S = 0.05
# A run that is flat out keeps the lock for this long at a time, and queues up to this much work on a GPU.
_BURST_S = 0.004
# A blow-up is noticed only after the steps that are queued behind it.
_MOST_QUEUED = 3


def _tell(cause: str) -> None:
    """Print why the run has paused, for a user who has no page open."""
    with suppress(OSError):  # the output may go to the very disk that is full
        print(f"{cause} The run is paused.", file=sys.stderr, flush=True)


class Runner:
    """An exception in a step pauses the run and is kept in `error`; the worker lives on.

    `build` makes the viewer; if it has `tasks`, it makes theirs when called with a name and any earlier edits.
    """

    def __init__(self, build: Callable[..., Viewer]) -> None:
        self._build, self.tasks = build, list(getattr(build, "tasks", ()))
        self.frames, self.pace = Frames(), Pace()
        self.ready: Future[None] = Future()
        self.trained: Future[None] = Future()
        self.trained.set_result(None)
        self.playing = self.closing = False
        self.error: str | None = None
        # Why the run paused itself, other than by an error.
        self.halt: str | None = None
        # What the worker is doing, if that takes long. Readable without the lock, as is `compiled`.
        self.busy: str | None = "Building the scene."
        self.compiled: tuple[str, ...] = ()
        self._viewer: Viewer | None = None
        self._commands: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()
        self._changes = self._single_steps = 0
        # The edits of each task that the user has switched away from.
        self._left: dict[str, Edits] = {}
        self._thread = threading.Thread(target=self._work, name="workbench", daemon=True)
        self._thread.start()
        _RUNNERS.add(self)

    @property
    def viewer(self) -> Viewer:
        """Once it is built. Raises what building raised."""
        self.ready.result()
        if (viewer := self._viewer) is None or self.closing:
            raise WorkbenchError("This workbench is closed. Make a new one.")
        return viewer

    @property
    def session(self) -> Session:
        if not isinstance(viewer := self.viewer, Session):
            raise ConfigError("A recording can only be looked at.")
        return viewer

    # Commands.

    def send(self, command: Callable[[], Any]) -> Future[Any]:
        """Have the worker `call` it between two steps."""
        future: Future[Any] = Future()
        self._commands.put((command, future))
        return future

    def wake(self) -> None:
        self._commands.put(None)

    def call(self, command: Callable[[], Any]) -> Any:
        """Apply a command on this thread, and publish its effect at once."""
        with LOCK:
            try:
                return command()
            finally:
                self._changes += 1
                self._publish(at_once=True)

    @contextmanager
    def working_on(self, what: str) -> Iterator[None]:
        self.busy = what
        try:
            with LOCK, compile_progress(self._on_module):
                yield
        finally:
            self.busy, self.compiled = None, ()
            self.pace.restart()

    def set_playing(self, playing: bool) -> None:
        """Once this returns from pausing, the worker takes no further step."""
        with LOCK:
            if playing:
                self.viewer.resume()
                self.error = self.halt = None
            self.playing, self._single_steps = playing, 0
            self._changes += 1
            self.pace.restart()
        self.wake()

    def step(self, ahead: int = 1) -> bool:
        """Take one step, or let the driver take one. False if the run has to stop there. See `Viewer.step`."""
        with LOCK:
            if self.viewer.driver:
                self._single_steps, self.halt = self._single_steps + 1, None
                return True
            self.error = self.halt = None
            self.viewer.step(ahead)
            self._changes += 1  # a command from inside the step may have published its first half
            return not self._halt_if_due()

    @property
    def wants_steps(self) -> bool:
        return self.playing or self._single_steps > 0

    def reset(self) -> None:
        self.session.reset()
        self.error = self.halt = None

    def scrub(self, step: int, env: int | None = None) -> None:
        self.viewer.scrub(step, env)
        self.set_playing(False)

    def _halt_if_due(self) -> bool:
        if (cause := self.viewer.halted()) is not None:
            self.halt_with(cause)
        return cause is not None

    def halt_with(self, cause: str) -> None:
        self.set_playing(False)
        self.halt = cause
        _tell(cause)

    def fail(self, error: Exception) -> None:
        self.playing, before, self.error = False, self.error, describe(error)
        self._changes += 1
        if self.error != before:
            _tell(self.error)

    def switch_task(self, name: str) -> None:
        """The present run goes on if the other task cannot be built. Its edits are there again on coming back."""
        old = self.session
        old.refuse_if_driven("The task cannot be changed")
        if not self.tasks:
            raise ConfigError("This workbench was given an env, so it has no other task.")
        require_choice("task", name, self.tasks)
        self._left[old.title] = old.edits_so_far()
        with self.working_on(f"Building {name}."):
            self._viewer, self.error, self.halt = self._build(name, self._left.get(name)), None, None
        self.frames.clear()
        self.pace.history.clear()
        old.close()

    def admit_step(self) -> bool:
        """Whether the driver may take a step now, which is then counted."""
        self._halt_if_due()
        admitted = bool(self._single_steps) or (self.playing and time.monotonic() >= self.pace.due)
        if admitted:
            self._single_steps = max(self._single_steps - 1, 0)
            self.pace.stepped(self.viewer.step_dt)
        return admitted

    def close(self, wait: bool = True) -> None:
        self.closing = True
        self.wake()
        # Holding the lock, or during a compile that cannot be interrupted, leave the worker to finish by itself.
        if wait and self.ready.done() and not LOCK.held and threading.current_thread() is not self._thread:
            self._thread.join()

    # The worker.

    def _on_module(self, name: str) -> None:
        self.busy, self.compiled = WHY_SLOW, (*self.compiled, name)

    def _state(self) -> object:
        return self._changes, self._viewer and self._viewer.signature()

    def _period(self, key: str) -> float:
        # Motion needs more frames than numbers do, but not at the cost of a run that is flat out.
        return FRAME_S / 2.0 if key.startswith("smooth") and self.pace.real_time else FRAME_S

    def compute_topic(self, key: str) -> dict[str, Any]:
        name, _, arguments = key.partition(" ")
        with self.viewer.scope():
            return lookup("topic", name, topics.TOPICS)(self, **json.loads(arguments or "{}"))

    def _publish(self, at_once: bool = False) -> None:
        if not self.closing:
            period = (lambda _key: 0.0) if at_once else self._period
            self.frames.publish(self.compute_topic, period, self._state)

    def _work(self) -> None:
        try:
            with self.working_on("Building the scene."):
                self._viewer = self._build()
        except BaseException as error:
            self.error = describe(error)
            self.ready.set_exception(error)
            return
        self.ready.set_result(None)
        while not self.closing:
            try:
                self._turn()
            except Exception as error:
                if not self.closing:  # otherwise the error only says that the workbench was closed meanwhile
                    self.fail(error)
        self._shut_down()

    def _turn(self) -> None:
        """Wait for a command, the next step or the next frame, whichever comes first."""
        stepping = self.playing and not self.viewer.driver
        frame_due = self.frames.next_due(self._period, self._state())
        wait = min(frame_due, self.pace.due if stepping else frame_due) - time.monotonic()
        try:
            sent = self._commands.get(timeout=min(wait, _IDLE_S)) if wait > 0.0 else self._commands.get_nowait()
        except queue.Empty:
            sent = None
        if sent is not None:
            try:
                sent[1].set_result(self.call(sent[0]))
            except Exception as error:
                sent[1].set_exception(error)
        elif time.monotonic() >= frame_due:
            with LOCK:
                self._publish()
        if sent is None and stepping and time.monotonic() >= self.pace.due:
            with LOCK:
                self._play()

    def _play(self) -> None:
        """Take the step that is due. Flat out, take several, since entering the scope costs as much as a short one."""
        viewer, pace, start = self.viewer, self.pace, time.monotonic()
        until, ahead = start + _BURST_S, min(max(int(pace.rate * _BURST_S), 1), _MOST_QUEUED)
        with viewer.scope():
            while self.playing and not viewer.driver and start < until:
                self.step(ahead)
                if pace.real_time:
                    viewer.wait_for_device()
                    until = start
                before, start = start, time.monotonic()
                pace.stepped(viewer.step_dt, start - before)

    def _shut_down(self) -> None:
        if (viewer := self._viewer) is not None:
            viewer.wind_down()
        with LOCK:
            if viewer is not None:
                viewer.close()
            self._viewer, self._build = None, Viewer
            self.frames.close()


_RUNNERS: weakref.WeakSet[Runner] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    """A worker that is still stepping would abort the exiting process, and a trainer would save nothing."""
    for runner in list(_RUNNERS):
        runner.close()
