"""Serves the dashboard with Panel, on the loopback interface and on a thread of its own."""

import asyncio
import errno
import math
import threading
import time
import webbrowser
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any, Self

from panel.io.server import get_server
from tornado.websocket import WebSocketClosedError, WebSocketHandler

from workbench.apps.access import guard
from workbench.utils import checks
from workbench.utils.errors import WorkbenchError, describe
from workbench_widgets.panel_view import PanelView
from workbench_widgets.wire import Answer

ADDRESS = "127.0.0.1"
_USUAL_PORTS = range(5006, 5026)
_FAREWELL_S = 0.5  # an idle page asks five times a second


def _unless_a_tab_closed(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Panel does not await what it sends, so a tab that closes in mid-message would print a traceback."""
    if not isinstance(context.get("exception"), WebSocketClosedError):
        loop.default_exception_handler(context)


def _send_at_once(application: Any) -> None:
    """Bokeh writes a message in several pieces, and TCP would hold the later ones back for 40 ms."""
    for rule in application.wildcard_router.rules:
        if issubclass(rule.target, WebSocketHandler):

            class Prompt(rule.target):  # type: ignore[name-defined]
                def open(self, *args: Any, **kwargs: Any) -> Any:
                    self.set_nodelay(True)
                    return super().open(*args, **kwargs)

            rule.target = Prompt


def _only_news(request: Any, **news: Any) -> dict[str, Any]:
    """A reply without frames, for before there is a run and after."""
    asked = {key: request.get(key) for key in ("page", "number")} if isinstance(request, dict) else {}
    return asked | {"frames": {}, "done": {}, "busy": None, "compiled": [], "closed": False, "error": None} | news


class Server:
    """Without a `port` it takes 5006, or the next that is free. Pages wait until `answer` is set to a `Link`."""

    def __init__(self, port: int | None) -> None:
        self.answer: Answer = partial(_only_news, busy="Loading torch, Warp and MuJoCo.")
        self._asked_at = -math.inf
        ports = _USUAL_PORTS if port is None else [checks.integer("The port", port, at_most=65535)]
        started: Future[str] = Future()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(ports, started)), name="workbench server", daemon=True
        )
        self._thread.start()
        self.url = started.result()

    def _page(self) -> Any:
        return PanelView(self._reply, full_page=True)

    def _reply(self, request: Any) -> dict[str, Any]:
        self._asked_at = time.monotonic()
        return self.answer(request)

    def _bind(self, ports: Sequence[int]) -> Any:
        # The session of a closed tab is freed within seconds, or reloading a page would pile them up.
        options = {"check_unused_sessions_milliseconds": 2000, "unused_session_lifetime_milliseconds": 10_000}
        for port in ports:
            try:
                return get_server(
                    {"/": self._page},
                    port=port,
                    address=ADDRESS,
                    title="Warp Workbench",
                    start=False,
                    verbose=False,
                    location=False,
                    **options,
                )
            except OSError as error:
                cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise WorkbenchError(f"Cannot serve on port {port}: {cause}. Choose another with --port.")

    async def _serve(self, ports: Sequence[int], started: Future[str]) -> None:
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        self._loop.set_exception_handler(_unless_a_tab_closed)
        try:
            server = self._bind(ports)
            token = guard(server._tornado)
            _send_at_once(server._tornado)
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

    def close(self, error: str | None = None) -> None:
        """Open pages are told first, so that they say why their numbers have gone."""
        if self._thread.is_alive():
            outside = threading.current_thread() is not self._thread
            self.answer = partial(_only_news, closed=True, error=error)
            if outside and time.monotonic() - self._asked_at < 4 * _FAREWELL_S:
                time.sleep(_FAREWELL_S)
            self._loop.call_soon_threadsafe(self._stop.set)
            if outside:
                self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self.close(describe(error) if isinstance(error, Exception) else None)
