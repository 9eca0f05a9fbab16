"""Answers a page's requests from a runner's frames. It never takes the lock, so a page never waits for a step."""

from concurrent.futures import Future
from functools import partial
from typing import Any

from workbench.live import commands
from workbench.live.worker.runner import Runner
from workbench.utils.errors import describe

_MAX_COMMANDS, _MAX_PAGES = 100, 32


class Link:
    """A request has the `page` and its `number` there, `topics` with the version that the page has, and `commands`.

    A page repeats a command, under the same ticket, until it hears that it is done. So a lost message loses nothing.
    """

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._sent: dict[str, dict[str, Future[Any]]] = {}

    def __call__(self, request: Any) -> dict[str, Any]:
        runner = self._runner
        try:
            page, number = str(request["page"]), int(request["number"])
            have = {str(key): version for key, version in request["topics"].items()}
            asked = {
                str(ticket): (name, arguments, *gesture[:1])
                for ticket, name, arguments, *gesture in request["commands"][:_MAX_COMMANDS]
            }
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
            return {"refused": "That is not a request of the dashboard."}
        known = self._sent.pop(page, {})
        sent = {t: known.get(t) or runner.send(partial(commands.run, runner, *command)) for t, command in asked.items()}
        self._sent = dict(list(self._sent.items())[-_MAX_PAGES:]) | {page: sent}
        # Before the frames, so that a page which hears that a command is done has its effect as well.
        done = {ticket: self._result(future) for ticket, future in sent.items() if future.done()}
        frames = runner.frames.want(have)
        if len(frames) < len(have):
            runner.wake()
        return {
            "page": page,
            "number": number % 2**53,
            "frames": {key: [frame.version, frame.data] for key, frame in frames.items() if frame.version != have[key]},
            "done": done,
            "busy": runner.busy,
            "compiled": runner.compiled,
            "closed": runner.closing or (runner.ready.done() and runner.ready.exception() is not None),
            "error": runner.error,
        }

    @staticmethod
    def _result(future: Future[Any]) -> dict[str, Any]:
        error = future.exception()
        return {"error": describe(error)} if error else {"result": future.result()}
