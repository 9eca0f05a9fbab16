"""A workbench in a notebook: its widgets, and closing it when its cell is run again."""

import sys
import weakref
from typing import Any

from workbench.apps.link import Link
from workbench.live import commands
from workbench.live.runner import Runner
from workbench.runtime.errors import describe
from workbench.runtime.extras import needs_extra

# For each cell: the run of it that made workbenches, and those.
_MADE: dict[str, tuple[str, list[weakref.ref[Any]]]] = {}


def take_over_cell(bench: Any) -> None:
    """Close the workbenches that an earlier run of the running cell made. IPython keeps them alive in `Out`."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    message = shell.get_parent() if hasattr(shell, "get_parent") else {}  # type: ignore[union-attr]
    if cell := message.get("metadata", {}).get("cellId") or message.get("content", {}).get("code"):
        run, made = _MADE.get(cell, ("", []))
        if run != message["header"]["msg_id"]:
            for old in filter(None, (reference() for reference in made)):
                old.close()
            made = []
        _MADE[cell] = message["header"]["msg_id"], [*made, weakref.ref(bench)]


def view(runner: Runner, name: str) -> Any:
    with needs_extra("lab", "anywidget", "ipywidgets", "traitlets"):
        from widgets.notebook_view import NotebookView

    return NotebookView(Link(runner), name)


def controls(runner: Runner) -> Any:
    scene = view(runner, "3d")
    from widgets.controls import Controls

    def send(command: str, **arguments: Any) -> str | None:
        try:
            runner.call(lambda: commands.run(runner, command, arguments))
        except Exception as error:
            return describe(error)
        return None

    made = Controls(send, scene)
    runner.call(lambda: runner.frames.listen("controls", made.show))
    return made
