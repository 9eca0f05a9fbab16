"""A workbench in a notebook: its widgets, and closing it when its cell is run again."""

import sys
import weakref
from typing import Any

from workbench.apps.link import Link
from workbench.live import commands
from workbench.live.worker.runner import Runner
from workbench.utils.errors import describe
from workbench.utils.extras import needs_extra

# The cell that made each workbench, and which run of that cell it was.
_MADE: weakref.WeakKeyDictionary[Any, tuple[str, str]] = weakref.WeakKeyDictionary()


def _running_cell() -> tuple[str, str] | None:
    shell: Any = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    message = shell.get_parent() if hasattr(shell, "get_parent") else {}
    cell = message.get("metadata", {}).get("cellId") or message.get("content", {}).get("code")
    return (cell, message["header"]["msg_id"]) if cell else None


def remember(bench: Any) -> None:
    if (now := _running_cell()) is not None:
        _MADE[bench] = now


def close_earlier_ones() -> None:
    """Close the workbenches that an earlier run of the running cell made. IPython keeps them alive in `Out`."""
    now = _running_cell()
    for bench, then in list(_MADE.items()):
        if now is not None and then[0] == now[0] and then != now:
            bench.close()


def view(runner: Runner, name: str) -> Any:
    with needs_extra("lab", "anywidget", "ipywidgets", "traitlets"):
        from workbench_widgets.notebook_view import NotebookView

    return NotebookView(Link(runner), name)


def controls(runner: Runner) -> Any:
    _ = runner.session  # raises if it is closed
    scene = view(runner, "3d")
    from workbench_widgets.controls import Controls

    def send(command: str, gesture: str | None = None, **arguments: Any) -> str | None:
        try:
            runner.call(lambda: commands.run(runner, command, arguments, gesture))
        except Exception as error:
            return describe(error)
        return None

    made = Controls(send, scene)
    runner.call(lambda: runner.frames.listen("controls", made.show))
    return made
