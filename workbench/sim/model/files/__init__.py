"""Robot files, found, checked and handed to MuJoCo."""

from collections.abc import Callable
from pathlib import Path

from workbench.sim.model.files import document
from workbench.sim.model.files.document import RobotFile
from workbench.sim.model.files.mjcf import read_mjcf
from workbench.sim.model.files.urdf import read_urdf
from workbench.utils.errors import ConfigError


def read_robot(source: str | Path | Callable[[], str | Path]) -> RobotFile:
    """Read MJCF or URDF, told apart by the root element and not by the extension."""
    source = source() if callable(source) else source
    if not isinstance(source, str | Path):
        raise ConfigError(f"A robot's source must be a path or XML text, got {source!r}.")
    if isinstance(source, str) and source.lstrip().startswith("<"):
        name, folder = "the robot's XML", Path.cwd()
        xml = document.parse(source, name)
    else:
        path = Path(source).expanduser()
        name, folder, xml = str(path), path.absolute().parent, document.read(path)
    if xml.root.tag not in ("mujoco", "robot"):
        raise ConfigError(
            f"'{name}' is neither MJCF nor URDF: its root element is <{xml.root.tag}>, not <mujoco> or <robot>."
        )
    return read_mjcf(xml, folder, name) if xml.root.tag == "mujoco" else read_urdf(xml.root, folder, name)
