"""URDF: mesh paths resolved and visuals kept aside."""

import math
import os
import xml.etree.ElementTree as ET
from pathlib import Path
from urllib.parse import unquote

from workbench.sim.model.files import document
from workbench.sim.model.files.document import RobotFile
from workbench.utils.errors import ConfigError

# How many numbers an attribute holds, and those that cannot be negative.
_COUNTS = {"xyz": 3, "rpy": 3, "size": 3} | dict.fromkeys(
    ("value", "radius", "length", "ixx", "iyy", "izz", "ixy", "ixz", "iyz"), 1
)
_SIZES = ("size", "value", "radius", "length")


def read_urdf(root: ET.Element, folder: Path, name: str) -> RobotFile:
    _check(root, name)
    base = _root_link(root, name)
    _locate_visuals(root, folder, name)
    for mesh in root.iterfind("link/collision/geometry/mesh"):
        uri = mesh.get("filename", "")
        path = _locate(uri, folder)
        if path is None:
            raise ConfigError(
                f"'{name}' needs the collision mesh '{uri}', which is missing. It was looked for in the file's "
                "folder, in the folders above it and on ROS_PACKAGE_PATH."
            )
        document.check_size(path, document.MAX_MESH_BYTES)
        mesh.set("filename", str(path))
    document.remove(root, list(root.iterfind(".//material/texture")))  # they are not drawn, and may be URLs
    document.remove(root, [e for e in root if e.tag not in ("link", "joint", "material")])
    visual_xml = ET.tostring(root, encoding="unicode")
    document.remove(root, [*root.iterfind("link/visual"), *root.iterfind("material")])
    moving = {
        child.get("link")
        for joint in root.iterfind("joint")
        if joint.get("type") != "fixed"
        for child in joint.iterfind("child")
    }
    without_inertia = {link.get("name") for link in root.iterfind("link[collision]") if link.find("inertial") is None}
    xml, weightless = ET.tostring(root, encoding="unicode"), root.find("link/inertial") is None
    from_shapes = weightless or bool(moving & without_inertia)
    # A base without mass, such as a link that only stands for the world, could not float.
    floating = base != "world" and _has_mass(root, base, from_shapes)
    return RobotFile("urdf", name, xml, visual_xml, floating=floating, mass_from_shapes=from_shapes)


def _check(root: ET.Element, name: str) -> None:
    """Newton would drop a joint whose name is taken, and does not say where a bad number is."""
    for tag, parts in (("link", ("inertial//", "collision//")), ("joint", ("origin", "axis"))):
        seen = set()
        for owner in root.iterfind(tag):
            if (label := owner.get("name")) in seen:
                raise ConfigError(f"'{name}' has two {tag}s named '{label}'.")
            seen.add(label)
            for element in (element for part in parts for element in owner.iterfind(part)):
                for key in element.attrib.keys() & _COUNTS.keys():
                    if not _are_numbers(element.attrib[key], _COUNTS[key], 0.0 if key in _SIZES else -math.inf):
                        wanted = "a number" if _COUNTS[key] == 1 else f"{_COUNTS[key]} numbers"
                        raise ConfigError(
                            f"In '{name}', {key} of <{element.tag}> in {tag} '{label}' must be {wanted}"
                            f"{' of at least 0' * (key in _SIZES)}, got {element.attrib[key]!r}."
                        )


def _are_numbers(text: str, count: int, least: float) -> bool:
    try:
        numbers = [float(word) for word in text.split()]
    except ValueError:
        return False
    return len(numbers) == count and all(math.isfinite(number) and number >= least for number in numbers)


def _locate_visuals(root: ET.Element, folder: Path, name: str) -> None:
    """If any mesh is missing all visuals are left out, since a part of a robot would mislead."""
    meshes = list(root.iterfind("link/visual/geometry/mesh"))
    paths = {uri: _locate(uri, folder) for uri in (mesh.get("filename", "") for mesh in meshes)}
    if missing := sorted(uri for uri, path in paths.items() if path is None):
        document.warn_of_missing_visuals(name, missing)
    if any(path is None or path.stat().st_size > document.MAX_MESH_BYTES for path in paths.values()):
        document.remove(root, list(root.iterfind("link/visual")))
    for mesh in meshes:
        mesh.set("filename", str(paths[mesh.get("filename", "")]))


def _has_mass(root: ET.Element, base: str, from_shapes: bool) -> bool:
    """Whether `base` or a link welded to it has a positive mass, or shapes to get one from."""
    welded, joints = {base}, list(root.iterfind("joint[@type='fixed']"))
    for _ in joints:
        welded |= {_end(joint, "child") for joint in joints if _end(joint, "parent") in welded}
    links = [link for link in root.iterfind("link") if link.get("name") in welded]
    masses = [mass.get("value", "0") for link in links for mass in link.iterfind("inertial/mass")]
    return any(value.strip("0. ") for value in masses) or (
        from_shapes and any(link.find("collision") is not None for link in links)
    )


def _end(joint: ET.Element, end: str) -> str:
    return next((element.get("link", "") for element in joint.iterfind(end)), "")


def _root_link(root: ET.Element, name: str) -> str:
    links = [link.get("name", "") for link in root.iterfind("link")]
    for joint in root.iterfind("joint"):
        for end in ("parent", "child"):
            link = _end(joint, end)
            if link not in links:
                raise ConfigError(
                    f"In '{name}', the {end} of joint '{joint.get('name')}' is {link!r}, which is no link."
                )
    children = {child.get("link") for child in root.iterfind("joint/child")}
    roots = [link for link in links if link not in children]
    if len(roots) != 1:
        raise ConfigError(f"'{name}' must have exactly one root link, but has: {', '.join(roots) or 'none'}.")
    return roots[0]


def _locate(uri: str, folder: Path) -> Path | None:
    scheme, _, rest = uri.replace("\\", "/").rpartition("://")
    if scheme not in ("", "file", "package", "model"):
        return None
    places = [folder / rest, folder / unquote(rest)]
    if scheme in ("package", "model"):
        ros = [Path(entry) for entry in os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep) if entry]
        # A package's folder often has another name than the package, so the path is also tried without it.
        tails = [unquote(rest), unquote(rest).partition("/")[2]]
        places = [top / tail for tail in tails for top in (folder, *folder.absolute().parents, *ros)]
    return next((place.absolute() for place in places if place.is_file()), None)
