"""Serves the dashboard with Panel, on the loopback interface and on a thread of its own."""

import asyncio
import errno
import signal
import threading
import webbrowser
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from typing import Any

from panel.io.server import get_server
from tornado.websocket import WebSocketClosedError

from widgets.panel_view import PanelView
from workbench.apps.access import guard
from workbench.apps.link import Link
from workbench.live.runner import Runner, report_progress
from workbench.live.viewer import Viewer
from workbench.runtime import checks
from workbench.runtime.errors import WorkbenchError

ADDRESS = "127.0.0.1"
_USUAL_PORTS = range(5006, 5026)


def _unless_a_tab_closed(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Panel does not await what it sends, so a tab that closes in mid-message would print a traceback."""
    if not isinstance(context.get("exception"), WebSocketClosedError):
        loop.default_exception_handler(context)


class Server:
    """Without a `port` it takes 5006, or the next that is free. It shows `runner` once that is set."""

    def __init__(self, title: str, port: int | None) -> None:
        self.runner: Future[Runner] = Future()
        ports = _USUAL_PORTS if port is None else [checks.integer("The port", port, at_most=65535)]
        started: Future[str] = Future()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(title, ports, started)), name="workbench server", daemon=True
        )
        self._thread.start()
        self.url = started.result()

    def _page(self) -> Any:
        return PanelView(Link(self.runner.result()), full_page=True)

    def _bind(self, title: str, ports: Any) -> Any:
        # Closed tabs are let go within seconds, or reloads would pile up.
        options = {"check_unused_sessions_milliseconds": 2000, "unused_session_lifetime_milliseconds": 10_000}
        for port in ports:
            try:
                return get_server(
                    {"/": self._page},
                    port=port,
                    address=ADDRESS,
                    title=f"{title} - Warp Workbench",
                    start=False,
                    verbose=False,
                    location=False,
                    **options,
                )
            except OSError as error:
                cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise WorkbenchError(f"Cannot serve on port {port}: {cause}. Choose another with --port.")

    async def _serve(self, title: str, ports: Any, started: Future[str]) -> None:
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        self._loop.set_exception_handler(_unless_a_tab_closed)
        try:
            server = self._bind(title, ports)
            token = guard(server._tornado)
            server.start()
        except BaseException as error:
            started.set_exception(error)
            return
        started.set_result(f"http://{ADDRESS}:{server.port}/?token={token}")
        await self._stop.wait()
        server.stop()

    def announce(self, open_browser: bool, hint: str = "") -> None:
        print(f"Warp Workbench is at {self.url} {hint}".rstrip(), flush=True)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[self.url], daemon=True).start()

    def close(self) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stop.set)
            if threading.current_thread() is not self._thread:
                self._thread.join()


def serve(build: Callable[..., Viewer], title: str, port: int | None, open_browser: bool, train: bool = False) -> None:
    """Serve until interrupted. The page is up at once, and shows progress while `build` runs."""
    stop = threading.Event()
    with closing(Server(title, port)) as server, closing(Runner(build, report_progress)) as runner:
        before = signal.signal(signal.SIGTERM, lambda *_: stop.set())
        try:
            server.runner.set_result(runner)
            server.announce(open_browser, "(Ctrl-C stops it)")
            start = runner.send(runner.train if train else lambda: runner.set_playing(True))
            while not stop.wait(0.1):
                for step in (runner.ready, start):
                    if step.done():
                        step.result()  # a task that cannot be built or trained ends the command with its message
        finally:
            signal.signal(signal.SIGTERM, before)
