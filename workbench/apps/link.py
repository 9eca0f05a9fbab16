"""Answers a page's requests from a runner's frames. It never takes the lock, so a page never waits for a step."""

from concurrent.futures import Future
from functools import partial
from typing import Any

from workbench.live import commands
from workbench.live.runner import Runner
from workbench.runtime.errors import describe

_MAX_PENDING = 100


class Link:
    """A request has an `id`, `topics` with the version of each that the page has, and `commands` with tickets."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._pending: dict[str, Future[Any]] = {}

    def __call__(self, request: Any) -> dict[str, Any]:
        runner = self._runner
        try:
            page, have = str(request["id"]), {str(key): version for key, version in request["topics"].items()}
            for ticket, name, arguments in request["commands"][: max(_MAX_PENDING - len(self._pending), 0)]:
                self._pending[str(ticket)] = runner.send(partial(commands.run, runner, name, arguments))
        except (AttributeError, KeyError, TypeError, ValueError):
            return {"id": None, "refused": "That is not a request of the dashboard."}
        # Before the frames, so that a page which hears that a command is done has its effect as well.
        done = {
            ticket: self._result(self._pending.pop(ticket))
            for ticket, future in list(self._pending.items())
            if future.done()
        }
        frames = runner.frames.want(have)
        if len(frames) < len(have):
            runner.wake()
        return {
            "id": page,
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
