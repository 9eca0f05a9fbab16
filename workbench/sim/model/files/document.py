"""What the MJCF and URDF readers share: parsing a file safely, and their common result."""

import re
import xml.etree.ElementTree as ET
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.parsers import expat

from workbench.utils.errors import ConfigError

MAX_XML_BYTES = 16 * 2**20
# MuJoCo allows two dashes inside a comment, and NUL bytes after the last tag. Python's parser allows neither.
_LENIENCIES = re.compile(rb"<!--.*?(?:-->|\Z)|(?<=[^\0]>)\s*\0[\s\0]*\Z", re.DOTALL)


@dataclass
class RobotFile:
    """A robot as MuJoCo has parsed it, and what MuJoCo does not keep of it."""

    kind: str
    name: str
    # Each call gives a new MjSpec. With `visuals` it is for drawing, and without them for simulating.
    spec: Callable[[bool], Any]
    # Whether a URDF's root is free by default. An MJCF says so itself.
    floating: bool | None = None
    velocity_limits: dict[str, float] = field(default_factory=dict)
    # The file's name of each body that has another in the spec.
    body_names: dict[str, str] = field(default_factory=dict)
    # False for a URDF without MuJoCo's <option>.
    has_options: bool = True
    # Where the reader departs from what MuJoCo alone would do.
    overrides: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Document:
    """`text` is in UTF-8, as MuJoCo needs it. It keeps the file's line numbers, unless it had to be `recoded`."""

    root: ET.Element
    text: bytes
    recoded: bool


def check_size(path: Path, limit: int) -> None:
    size = path.stat().st_size
    if size > limit:
        raise ConfigError(
            f"'{path}' has {size / 2**20:.0f} MiB, past the limit of {limit // 2**20} MiB for such a file."
        )


def _tree(data: bytes | str) -> ET.Element:
    """Without namespaces, as in MuJoCo. ElementTree's own parser refuses a prefix that is not declared."""
    builder, parser = ET.TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.Parse(data.lstrip(), True)
    return builder.close()


def parse(source: bytes | str, name: str) -> Document:
    data = source.encode() if isinstance(source, str) else source
    data = _LENIENCIES.sub(lambda found: b"\n" * found[0].count(b"\n"), data)
    try:
        root = _tree(data.decode() if isinstance(source, str) else data)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise ConfigError(f"'{name}' is not well-formed XML: {error}.") from None
    if any("xacro" in element.tag or "${" in "".join(element.attrib.values()) for element in root.iter()):
        raise ConfigError(f"'{name}' is a xacro template. Expand it first: xacro FILE -o robot.urdf")
    recoded = b"\0" in data or data.decode(errors="ignore").encode() != data
    return Document(root, ET.tostring(root, "utf-8") if recoded else data, recoded)


def read(path: Path) -> Document:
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
