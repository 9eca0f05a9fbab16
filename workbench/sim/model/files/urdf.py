"""URDF. MuJoCo reads it; this finds its meshes, and fills in what a URDF leaves open."""

import math
import os
import xml.etree.ElementTree as ET
from copy import deepcopy
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import mujoco

from workbench.sim.model.files import document, meshes
from workbench.sim.model.files.document import RobotFile
from workbench.sim.model.files.urdf_flaws import check_numbers, mend
from workbench.sim.model.messages import refusals
from workbench.utils.errors import ConfigError

# MuJoCo would merge a link called 'world' into its own world, so such a link goes by this name in the spec.
_WORLD_LINK = "world link"
# Mass and inertia of a moving link that has neither, which MuJoCo would refuse.
_TOKEN_MASS, _TOKEN_INERTIA = 1e-4, 1e-7


def read_urdf(root: ET.Element, folder: Path, name: str) -> RobotFile:
    check_numbers(root, name)
    base = _root_link(root, name)
    moving = {_end(joint, "child") for joint in root.iterfind("joint") if joint.get("type") != "fixed"}
    mended = mend(root, moving | {base})
    _locate_visuals(root, folder, name)
    _locate_colliders(root, folder, name)
    document.remove(root, list(root.iterfind(".//material/texture")))  # they are not drawn, and may be URLs
    document.remove(root, [e for e in root if e.tag not in ("link", "joint", "material", "mujoco")])
    shapes_only = [link.get("name", "") for link in root.iterfind("link[collision]") if link.find("inertial") is None]
    from_shapes = root.find("link/inertial") is None or bool(moving.intersection(shapes_only))
    weightless = [] if from_shapes else shapes_only
    massless = sorted(link for link in moving if not _has_mass(root, link, from_shapes))
    # A base without mass, such as a link that only stands for the world, could not float.
    floating = base != "world" and _has_mass(root, base, from_shapes)
    speeds = {
        joint.get("name", ""): speed
        for joint in root.iterfind("joint")
        for limit in joint.iterfind("limit[@velocity]")
        if (speed := float(limit.attrib["velocity"])) > 0.0  # exporters write 0 or -1 for no limit
    }
    _set_the_world_apart(root, base)

    def spec(visuals: bool) -> Any:
        parsed = _parse(deepcopy(root), name, visuals)
        for geom in (
            geom for link in weightless for geom in parsed.body(_WORLD_LINK if link == "world" else link).geoms
        ):
            geom.density = 0.0
        for body in map(parsed.body, massless):
            body.explicitinertial, body.mass, body.ipos = True, _TOKEN_MASS, (0.0, 0.0, 0.0)
            body.fullinertia, body.inertia = [math.nan] * 6, [_TOKEN_INERTIA] * 3
        return parsed

    notes = {
        "Links without <inertial> weigh nothing, since every link that moves has one": weightless,
        f"Links that move and have no mass get {_TOKEN_MASS:g} kg": massless,
        "Moments of inertia that were not positive are raised": mended,
    }
    overrides = [f"{note}: {', '.join(links)}." for note, links in notes.items() if links]
    return RobotFile(
        "urdf", name, spec, floating, speeds, {_WORLD_LINK: "world"}, root.find("mujoco/option") is not None, overrides
    )


def _set_the_world_apart(root: ET.Element, base: str) -> None:
    """Keep the root link as a body of its own. What floats on it hangs from MuJoCo's world, as a free joint must."""
    for element in (*root.iterfind("link"), *root.iterfind("joint/parent"), *root.iterfind("joint/child")):
        element.attrib.update({key: _WORLD_LINK for key in ("name", "link") if element.get(key) == "world"})
    base = _WORLD_LINK if base == "world" else base
    if free := [end for end in root.iterfind("joint[@type='floating']/parent") if end.get("link") == base]:
        for end in free:
            end.set("link", "world")
        weld = ET.Element("joint", name=f"{base} weld", type="fixed")
        weld.extend([ET.Element("parent", link="world"), ET.Element("child", link=base)])
        root[:0] = [ET.Element("link", name="world"), weld]


def _parse(root: ET.Element, name: str, visuals: bool) -> Any:
    if not visuals:
        document.remove(root, [*root.iterfind("link/visual"), *root.iterfind("material")])
    for shape in (*root.iterfind("link/visual"), *root.iterfind("link/collision")):
        shape.attrib.pop("name", None)  # which a URDF may repeat
    # MuJoCo names a mesh after its file, and would mix up two files of one name in different folders.
    stand_ins: dict[str, str] = {}
    for mesh in root.iterfind("link/*/geometry/mesh"):
        mesh.set("filename", stand_ins.setdefault(mesh.attrib["filename"], f"mesh_{len(stand_ins)}_.stl"))
    extension = root.find("mujoco")
    extension = ET.SubElement(root, "mujoco") if extension is None else extension
    compiler = extension.find("compiler")
    compiler = ET.SubElement(extension, "compiler") if compiler is None else compiler
    compiler.attrib = {"balanceinertia": "true", **compiler.attrib}
    compiler.attrib |= dict.fromkeys(("fusestatic", "discardvisual", "strippath"), "false")
    with refusals(f"'{name}' is not valid URDF"):
        spec = mujoco.MjSpec.from_string(ET.tostring(root, encoding="unicode"))
    paths = {stand_in: Path(path) for path, stand_in in stand_ins.items()}
    colliding = {geom.meshname for geom in spec.geoms if geom.contype}
    for mesh in spec.meshes:
        meshes.use_file(mesh, paths[mesh.file])
        if mesh.name not in colliding:
            mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # it need not enclose a volume
    for index, geom in enumerate(spec.geoms):
        geom.name, geom.group = f"geom_{index}", 3 if geom.contype else geom.group
    for planar in (joint.get("name") for joint in root.iterfind("joint[@type='planar']")):
        for index, axis in enumerate(("TX", "TY", "RZ")):
            spec.joint(f"{planar}_{axis}").name = f"{planar}_{index}"
    return spec


def _locate_colliders(root: ET.Element, folder: Path, name: str) -> None:
    for mesh in root.iterfind("link/collision/geometry/mesh"):
        uri = mesh.get("filename", "")
        path = _locate(uri, folder, root)
        if path is None:
            raise ConfigError(
                f"'{name}' needs the collision mesh '{uri}', which is missing. It was looked for in the file's "
                "folder, in the folders above it and on ROS_PACKAGE_PATH."
            )
        document.check_size(path, meshes.MAX_MESH_BYTES)
        mesh.set("filename", str(path))


def _locate_visuals(root: ET.Element, folder: Path, name: str) -> None:
    """Find the visual meshes. If one is missing, all visuals are left out, since half a robot would mislead."""
    visuals = list(root.iterfind("link/visual/geometry/mesh"))
    paths = {uri: _locate(uri, folder, root) for uri in (mesh.get("filename", "") for mesh in visuals)}
    if missing := sorted(uri for uri, path in paths.items() if path is None):
        meshes.warn_of_missing_visuals(name, missing)
    if any(path is None or path.stat().st_size > meshes.MAX_MESH_BYTES for path in paths.values()):
        document.remove(root, list(root.iterfind("link/visual")))
    for mesh in visuals:
        mesh.set("filename", str(paths[mesh.get("filename", "")]))


def _has_mass(root: ET.Element, base: str, from_shapes: bool) -> bool:
    """Whether `base` or a link welded to it has a positive mass, or shapes to get one from."""
    welded, joints = {base}, list(root.iterfind("joint[@type='fixed']"))
    for _ in joints:
        welded |= {_end(joint, "child") for joint in joints if _end(joint, "parent") in welded}
    links = [link for link in root.iterfind("link") if link.get("name") in welded]
    masses = [float(mass.get("value", 0.0)) for link in links for mass in link.iterfind("inertial/mass")]
    return any(masses) or (from_shapes and any(link.find("collision") is not None for link in links))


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


def _locate(uri: str, folder: Path, root: ET.Element) -> Path | None:
    scheme, _, rest = uri.replace("\\", "/").rpartition("://")
    if scheme not in ("", "file", "package", "model"):
        return None
    places = [folder / rest, folder / unquote(rest)]
    if scheme in ("package", "model"):
        ros = [Path(entry) for entry in os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep) if entry]
        # A package's folder often has another name than the package, so the path is also tried without it.
        tails = [unquote(rest), unquote(rest).partition("/")[2]]
        places = [top / tail for tail in tails for top in (folder, *folder.absolute().parents, *ros)]
    for compiler in root.iterfind("mujoco/compiler"):  # where the file's author has put the meshes for MuJoCo
        inner = folder / compiler.get("meshdir", compiler.get("assetdir", ""))
        places += [inner / rest, inner / Path(rest).name]
    return next((place.absolute() for place in places if place.is_file()), None)
