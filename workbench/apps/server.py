"""Serves the dashboard on the loopback interface."""

import asyncio
import errno
import signal
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from panel.io.server import get_server
from tornado.web import ErrorHandler
from tornado.websocket import WebSocketClosedError

from workbench.apps.dashboard import Dashboard
from workbench.apps.workbench import report_progress
from workbench.envs.base import Env
from workbench.live.runner import Runner
from workbench.rl.choice import Choice
from workbench.runtime.errors import WorkbenchError

ADDRESS = "127.0.0.1"
_OWN_NAMES = (ADDRESS, "localhost", "[::1]")


def _refuse_other_hosts(application: Any) -> None:
    """A page on another site can reach loopback by pointing its own name at it; its Host header gives it away."""
    find_handler = application.find_handler

    def checked(request: Any, **options: Any) -> Any:
        if request.host_name in _OWN_NAMES:
            return find_handler(request, **options)
        return application.get_handler_delegate(request, ErrorHandler, {"status_code": 403})

    application.find_handler = checked


def _unless_a_tab_closed(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Panel does not await what it sends, so a tab that closes in mid-message would print a traceback."""
    if not isinstance(context.get("exception"), WebSocketClosedError):
        loop.default_exception_handler(context)


async def _serve(build: Callable[[], Env], policy: Choice, title: str, port: int, open_browser: bool) -> None:
    def page() -> Any:
        return Dashboard(runner, title).layout

    asyncio.get_running_loop().set_exception_handler(_unless_a_tab_closed)
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        server = get_server(
            {"/": page}, port=port, address=ADDRESS, title=f"{title} - Warp Workbench", start=False, verbose=False
        )
    except OSError as error:
        cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise WorkbenchError(f"Cannot serve on port {port}: {cause}. Choose another with --port.") from None
    signal.signal(signal.SIGINT, on_interrupt)  # Panel's own handler would stop the loop under us
    _refuse_other_hosts(server._tornado)
    runner, stop = Runner(build, report=report_progress, policy=policy), asyncio.Event()
    runner.playing = True
    with suppress(NotImplementedError):
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    server.start()
    url = f"http://{ADDRESS}:{server.port}/"
    print(f"Warp Workbench is at {url} (Ctrl-C stops it)", flush=True)
    if open_browser:
        asyncio.get_running_loop().run_in_executor(None, webbrowser.open, url)
    try:
        while not stop.is_set():
            await asyncio.sleep(0.1)
            if runner.ready.done():
                runner.ready.result()  # a task that cannot be built ends the command with its message
    finally:
        runner.close()


def serve(build: Callable[[], Env], policy: Choice, title: str, port: int, open_browser: bool) -> None:
    """Serve until interrupted. The page is up at once, and shows progress while `build` runs."""
    asyncio.run(_serve(build, policy, title, port, open_browser))
