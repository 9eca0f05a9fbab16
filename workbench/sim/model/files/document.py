"""What the MJCF and URDF readers share: parsing a file safely, and their common result."""

import warnings
import xml.etree.ElementTree as ET
from dataclasses import dataclass, field
from pathlib import Path

from workbench.utils.errors import ConfigError, WorkbenchWarning

MAX_XML_BYTES = 16 * 2**20
MAX_MESH_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Drive:
    """The actuator that a file gives a joint. Without stiffness and damping it is a motor."""

    stiffness: float = 0.0
    damping: float = 0.0
    effort_limit: float | None = None
    # The effort of a motor at full control.
    strength: float | None = None


@dataclass
class RobotFile:
    """A robot as self-contained XML for Newton, and what Newton does not keep of it."""

    kind: str
    name: str
    xml: str
    # The same with visual shapes, if `xml` has had them taken out.
    visual_xml: str | None = None
    floating: bool | None = None
    # Some body that moves has no inertia of its own.
    mass_from_shapes: bool = False
    floor_height: float | None = None
    timestep: float | None = None
    # Body name to the names of its sliding joints, then its turning ones: the order of Newton's axes.
    body_joints: dict[str, list[str]] = field(default_factory=dict)
    drives: dict[str, Drive] = field(default_factory=dict)
    # Joint name to coordinates in the 'home' or else the first keyframe; quaternions are x, y, z, w.
    keyframe: dict[str, list[float]] = field(default_factory=dict)


def check_size(path: Path, limit: int) -> None:
    size = path.stat().st_size
    if size > limit:
        raise ConfigError(
            f"'{path}' has {size / 2**20:.0f} MiB, past the limit of {limit // 2**20} MiB for such a file."
        )


def parse(data: bytes | str, name: str) -> ET.Element:
    text = data if isinstance(data, str) else data.decode("latin-1")
    try:
        root = ET.fromstring(data.lstrip())
    except (ET.ParseError, ValueError, LookupError) as error:
        if "<xacro:" not in text:
            raise ConfigError(f"'{name}' is not well-formed XML: {error}.") from None
    else:
        if not any("xacro" in element.tag or "${" in "".join(element.attrib.values()) for element in root.iter()):
            return root
    raise ConfigError(f"'{name}' is a xacro template. Expand it first: xacro FILE -o robot.urdf")


def read(path: Path) -> ET.Element:
    try:
        if not path.is_file():
            raise ConfigError(f"'{path}' is a folder, not a file." if path.is_dir() else f"There is no file '{path}'.")
        check_size(path, MAX_XML_BYTES)
        return parse(path.read_bytes(), str(path))
    except OSError as error:
        raise ConfigError(f"Cannot read '{path}': {error.strerror}.") from None


def remove(root: ET.Element, doomed: list[ET.Element]) -> None:
    parents = {child: parent for parent in root.iter() for child in parent}
    for element in doomed:
        parents[element].remove(element)


def warn_of_missing_visuals(name: str, files: list[str]) -> None:
    message = f"'{name}' names {len(files)} visual meshes that are missing, such as '{files[0]}'."
    warnings.warn(f"{message} Its collision shapes are drawn instead.", WorkbenchWarning, stacklevel=2)
