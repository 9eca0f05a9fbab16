"""An MJCF file with changes, as the text of another."""

import xml.etree.ElementTree as ET
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from workbench.sim.cfg.assets import Source
from workbench.sim.model.files import document
from workbench.utils.errors import ConfigError, require_choice

# The attributes that refer to a joint or a body, and those that say what kind of thing a sensor's names refer to.
_REFERENCES = {"joint": ("joint", "joint1", "joint2", "jointinparent"), "body": ("body", "body1", "body2", "target")}
_TYPED = {"objname": "objtype", "refname": "reftype"}


@dataclass(frozen=True)
class Edited:
    """A source for a robot. The text names its meshes' folder in full, so it can be saved anywhere."""

    source: Source
    edit: Callable[[ET.Element], None] = field(repr=False)

    def __call__(self) -> str:
        source = self.source() if callable(self.source) else self.source
        if isinstance(source, str) and source.lstrip().startswith("<"):
            name, root = "the robot's XML", document.parse(source, "the robot's XML").root
        else:
            name, root = str(source), document.read(Path(source).expanduser()).root
            _anchor(root, Path(source).expanduser().absolute().parent)
        if root.tag != "mujoco" or root.find(".//include") is not None:
            raise ConfigError(f"Only an MJCF file without <include> can be given other names. Edit '{name}' itself.")
        self.edit(root)
        return ET.tostring(root, "unicode")


def _anchor(root: ET.Element, folder: Path) -> None:
    given = {name: value for compiler in root.iterfind("compiler") for name, value in compiler.items()}
    folders = {name: str(folder / given.get(name, given.get("assetdir", ""))) for name in ("meshdir", "texturedir")}
    ET.SubElement(root, "compiler", folders)


def rename(root: ET.Element, **by_kind: Mapping[str, str]) -> None:
    """`joint` and `body` each map names in the file to new ones."""
    for kind, new in by_kind.items():
        named = [each for each in root.iterfind(f"worldbody//{kind}") if each.get("name")]
        for name in new:
            require_choice(f"{kind} of the robot file", name, [each.attrib["name"] for each in named])
        uses = [(each, "name") for each in named]
        for each in root.iter():
            uses += [(each, key) for key in _REFERENCES[kind]]
            uses += [(each, key) for key, type_key in _TYPED.items() if each.get(type_key, "").endswith(kind)]
        for each, key in uses:
            if each.get(key) in new:
                each.set(key, new[each.attrib[key]])


def weld(root: ET.Element, joints: set[str]) -> None:
    """Take out joints with their actuators, and the keyframes, which count on them."""
    doomed = [each for each in root.iterfind("worldbody//joint") if each.get("name") in joints]
    doomed += [each for each in root.iterfind("actuator/*") if each.get("joint") in joints]
    document.remove(root, [*doomed, *root.iterfind("keyframe")])
