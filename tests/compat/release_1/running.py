"""Runs one of the programs in this process, on the CPU and in a folder of its own."""

import sys
import tempfile
import types
from contextlib import ExitStack

import workbench as wb

from .support import FOLDER


def programs(prefix):
    return sorted(path.stem for path in (FOLDER / "programs").glob(f"{prefix}_*.py"))


def run_program(name, folder, monkeypatch):
    path = FOLDER / "programs" / f"{name}.py"
    source = path.read_text(encoding="utf-8")
    assert "assert " in source, "A program checks itself with its own assertions."

    # Warp finds a kernel's source through the file and the module that define it.
    module = types.ModuleType(f"release_1_{name}")
    module.__file__ = str(path)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.chdir(folder)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))

    with ExitStack() as stack:

        def on_the_cpu(build):
            """The programs leave the device to the machine, and the notebooks leave their workbench open."""

            def wrapped(*arguments, **options):
                made = build(*arguments, **{"device": "cpu", **options})
                stack.callback(made.close)
                return made

            return wrapped

        monkeypatch.setattr(wb, "make", on_the_cpu(wb.make))
        monkeypatch.setattr(wb, "Workbench", on_the_cpu(wb.Workbench))
        exec(compile(source, path, "exec"), vars(module))
