"""`workbench lab`: copy the notebooks into a folder and open them in JupyterLab."""

import os
import sys
from argparse import Namespace
from importlib import import_module
from pathlib import Path

from workbench.utils.extras import needs_extra
from workbench.utils.files import write_atomically


def _notebooks() -> list[Path]:
    """Inside the package if it came from a wheel, and beside it in a checkout."""
    package = Path(__file__).parent.parent
    return sorted((package / "notebooks").glob("*.ipynb")) or sorted((package.parent / "notebooks").glob("*.ipynb"))


def run(args: Namespace) -> None:
    with needs_extra("lab", "jupyterlab", "anywidget"):
        for package in ("anywidget", "jupyterlab"):
            import_module(package)
    folder, notebooks = Path(args.folder).expanduser(), _notebooks()
    new = [notebook for notebook in notebooks if not os.path.lexists(folder / notebook.name)]
    for notebook in new:
        write_atomically(folder / notebook.name, notebook.read_bytes())
    print(
        f"Copied {len(new)} notebooks into {folder}, and left {len(notebooks) - len(new)} that were there as they are.",
        flush=True,
    )
    options = [
        f"--ServerApp.root_dir={folder}",
        f"--LabApp.default_url=/lab/tree/{notebooks[0].name}",
        "--ip=127.0.0.1",
    ]
    options += ["--no-browser"] * args.no_browser + ["--allow-root"] * args.allow_root
    options += [f"--port={args.port}"] * (args.port is not None)
    os.execv(sys.executable, [sys.executable, "-m", "jupyterlab", *options, *args.jupyter])
