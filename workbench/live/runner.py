"""The worker thread: builds the env, steps it, applies commands between steps and publishes frames."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace

from workbench.envs.base import Env
from workbench.live.frame import Frame
from workbench.live.session import Session
from workbench.rl.choice import RANDOM, Choice
from workbench.runtime.compiling import WHY_SLOW, watch_compiler
from workbench.runtime.errors import WorkbenchError, describe
from workbench.runtime.lock import LOCK

FRAME_SECONDS = 0.1
Command = Callable[[Session], object]


class Runner:
    """An exception in a step or a command pauses the run and shows in `frame.error`; the worker lives on."""

    def __init__(
        self,
        build: Callable[[], Env],
        owns_env: bool = True,
        report: Callable[[str], None] | None = None,
        policy: Choice = RANDOM,
    ) -> None:
        self._build, self._owns_env, self._report, self._policy = build, owns_env, report, policy
        self.frame = Frame()
        self.ready: Future[Session] = Future()
        self.playing, self.real_time = False, True
        self._commands: queue.SimpleQueue[Command] = queue.SimpleQueue()
        self._error: str | None = None
        self._closing = False
        self._due = self._published = 0.0
        self._seen: object = None
        self._pace: deque[tuple[float, int]] = deque(maxlen=10)
        self._thread = threading.Thread(target=self._work, name="workbench", daemon=True)
        self._thread.start()

    @property
    def session(self) -> Session:
        """The session, once it is built. Raises what building raised."""
        if self._closing:
            raise WorkbenchError("This workbench is closed. Make a new one.")
        return self.ready.result()

    def send(self, command: Command) -> None:
        """Have the worker apply `command` between two steps, without waiting for it."""
        self._commands.put(command)

    def set_playing(self, playing: bool) -> None:
        """Once this returns from pausing, the worker takes no further step."""
        with LOCK:
            self.playing, self._due = playing, time.monotonic()
            self._pace.clear()
        self.send(lambda _: None)

    def publish(self) -> Frame:
        """Make `frame` current."""
        with LOCK:
            session = self.ready.result()
            view, now = session.view(), time.monotonic()
            self._pace.append((now, view.counted_steps))
            then, before = self._pace[0]
            rate = max(view.counted_steps - before, 0) / (now - then) if self.playing and now > then else 0.0
            self.frame = Frame("", (), self.playing, self.real_time, rate, self._error, view)
            self._published, self._seen = now, self._signature(session)
            return self.frame

    def close(self) -> None:
        self._closing = True
        self.send(lambda _: None)
        # Holding the lock, or during a compile that cannot be interrupted, leave the worker to finish by itself.
        if self.ready.done() and not LOCK.held:
            self._thread.join()

    def _signature(self, session: Session) -> object:
        return session.env._runtime.uses, self.playing, self.real_time, self._error, session.selected_env

    def _on_module(self, name: str, compiled: bool) -> None:
        if compiled:
            if self._report is not None:
                self._report(WHY_SLOW if not self.frame.compiled else f"  compiled {name}")
            self.frame = replace(self.frame, progress=WHY_SLOW, compiled=(*self.frame.compiled, name))

    def _start(self) -> Session:
        with watch_compiler(self._on_module):
            env = self._build()
            try:
                if self._owns_env:
                    env.reset()
                session = Session(env, self._policy)
                self.frame = Frame("", (), self.playing, self.real_time, env=session.view())
            except BaseException:
                if self._owns_env:
                    env.close()
                raise
        return session

    def _work(self) -> None:
        try:
            session = self._start()
        except BaseException as error:
            self.frame = replace(self.frame, progress="", error=describe(error))
            self.ready.set_exception(error)
            return
        self.ready.set_result(session)
        while not self._closing:
            try:
                self._turn(session)
            except Exception as error:
                self.playing, self._error = False, describe(error)
                self.frame = replace(self.frame, playing=False, steps_per_s=0.0, error=self._error)
                time.sleep(FRAME_SECONDS)
        with LOCK:
            if self._owns_env:
                session.env.close()
            elif not session.env._runtime.closed:
                session.close()

    def _turn(self, session: Session) -> None:
        """Wait for a command or for the next step, whichever comes first."""
        wait = min(self._due - time.monotonic(), FRAME_SECONDS) if self.playing else FRAME_SECONDS
        try:
            command = self._commands.get(timeout=wait) if wait > 0.0 else self._commands.get_nowait()
        except queue.Empty:
            command = None
        with LOCK:
            if command is not None:
                self._error = None
                command(session)
            elif self.playing and (now := time.monotonic()) >= self._due:
                session.step()
                # On a GPU the host would otherwise queue seconds of steps, and commands would wait behind them.
                session.env._runtime.synchronize()
                self._due = max(self._due + session.env.step_dt, now - FRAME_SECONDS) if self.real_time else now
            if command is None and time.monotonic() - self._published < FRAME_SECONDS:
                return
            if command is None and self._error is None:
                session.measure_next_cost()
            # Every use of the env counts, so calls from a notebook cell show as well.
            if self._signature(session) != self._seen:
                self.publish()
