"""MJCF: includes merged, the floor and actuators taken out, drives and keyframe kept aside."""

import warnings
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mujoco

from workbench.sim.model.files import document
from workbench.sim.model.files.document import Drive, RobotFile
from workbench.utils.errors import ConfigError, WorkbenchWarning, unknown

_JOINT = mujoco.mjtJoint
_COORDINATES = {_JOINT.mjJNT_FREE: 7, _JOINT.mjJNT_BALL: 4, _JOINT.mjJNT_SLIDE: 1, _JOINT.mjJNT_HINGE: 1}


def read_mjcf(root: ET.Element, folder: Path, name: str) -> RobotFile:
    homes: dict[ET.Element, Path] = {}
    _include(root, folder, folder, homes, set())
    _name_everything(root)
    _locate_meshes(root, folder, homes)
    try:
        spec = mujoco.MjSpec.from_string(ET.tostring(root, encoding="unicode"))
    except ValueError as error:
        raise ConfigError(f"'{name}' is not valid MJCF: {' '.join(str(error).split())}") from None
    bodies = list(_descendants(spec.worldbody))
    if not bodies:
        raise ConfigError(f"'{name}' has no body.")
    _drop_missing_meshes(root, spec, name)
    floors = {geom.name for geom in spec.worldbody.geoms if geom.type == mujoco.mjtGeom.mjGEOM_PLANE}
    document.remove(root, [e for e in root.iter("geom") if e.get("name") in floors])
    document.remove(root, [e for e in root.iter("pair") if floors & {e.get("geom1"), e.get("geom2")}])
    document.remove(root, [e for e in root if e.tag in ("actuator", "sensor", "keyframe")])
    _merge_sections(root)
    slides_first = {body.name: sorted(body.joints, key=lambda j: j.type != _JOINT.mjJNT_SLIDE) for body in bodies}
    return RobotFile(
        kind="mjcf",
        name=name,
        xml=ET.tostring(root, encoding="unicode"),
        floor_height=next((float(geom.pos[2]) for geom in spec.worldbody.geoms if geom.name in floors), None),
        timestep=float(spec.option.timestep),
        mass_from_shapes=any(body.geoms and not body.explicitinertial for body in bodies),
        body_joints={body: [joint.name for joint in joints] for body, joints in slides_first.items()},
        drives=_drives(spec, name),
        keyframe=_keyframe(spec, [joint for body in bodies for joint in body.joints], name),
    )


def _descendants(body: Any) -> Iterator[Any]:
    for child in body.bodies:
        yield child
        yield from _descendants(child)


def _include(element: ET.Element, folder: Path, here: Path, homes: dict[ET.Element, Path], seen: set[Path]) -> None:
    """Replace each <include> by its file's contents, noting which folder every mesh was declared in."""
    children = []
    for child in element:
        if child.tag != "include":
            homes[child] = here
            _include(child, folder, here, homes, seen)
            children.append(child)
            continue
        file = child.get("file", "")
        path = (folder / file if (folder / file).is_file() else here / file).resolve()
        if path in seen:
            raise ConfigError(f"'{path}' is included twice, or includes itself.")
        seen.add(path)
        included = document.read(path)
        _include(included, folder, path.parent, homes, seen)
        children.extend(included)
    element[:] = children


def _merge_sections(root: ET.Element) -> None:
    """Join repeated sections, as MuJoCo does; Newton reads only the first of some."""
    first: dict[str, ET.Element] = {}
    for section in list(root):
        if first.setdefault(section.tag, section) is not section:
            first[section.tag].attrib.update(section.attrib)
            first[section.tag].extend(section)
            root.remove(section)


def _name_everything(root: ET.Element) -> None:
    for world in root.findall("worldbody"):
        for element in world.iter():
            if element.tag in ("body", "joint", "freejoint", "geom") and not element.get("name"):
                element.set("name", "")
    for kind, tags in (("body", ("body",)), ("joint", ("joint", "freejoint")), ("geom", ("geom",))):
        elements = [element for element in root.iter() if element.tag in tags and "name" in element.attrib]
        taken = {element.get("name") for element in elements}
        free = (name for index in range(2 * len(elements)) if (name := f"{kind}_{index}") not in taken)
        for element in elements:
            element.set("name", element.get("name") or next(free))


def _locate_meshes(root: ET.Element, folder: Path, homes: dict[ET.Element, Path]) -> None:
    settings: dict[str, str] = {}
    for compiler in root.findall("compiler"):
        settings |= {
            key: compiler.attrib.pop(key) for key in ("assetdir", "meshdir", "strippath") if key in compiler.attrib
        }
    mesh_folder = settings.get("meshdir", settings.get("assetdir", ""))
    for mesh in root.iterfind("asset/mesh[@file]"):
        file = Path(mesh.attrib["file"].replace("\\", "/"))
        file = Path(file.name) if settings.get("strippath") == "true" else file
        places = [folder / mesh_folder / file, homes[mesh] / mesh_folder / file, homes[mesh] / file]
        mesh.set("name", mesh.get("name", file.stem))
        mesh.set("file", str(next((place for place in places if place.is_file()), places[0]).absolute()))


def _drop_missing_meshes(root: ET.Element, spec: Any, name: str) -> None:
    files = {mesh.attrib["name"]: Path(mesh.attrib["file"]) for mesh in root.iterfind("asset/mesh[@file]")}
    missing = {mesh for mesh, path in files.items() if not path.is_file()}
    for mesh in files.keys() - missing:
        document.check_size(files[mesh], document.MAX_MESH_BYTES)
    users = [geom for geom in spec.geoms if geom.meshname in missing]
    for geom in users:
        if geom.contype or geom.conaffinity:
            raise ConfigError(f"'{name}' needs the collision mesh '{files[geom.meshname]}', which is missing.")
    if users:
        document.warn_of_missing_visuals(name, sorted(str(files[mesh]) for mesh in missing))
    names = {geom.name for geom in users}
    document.remove(root, [e for e in root.iter("geom") if e.get("name") in names])
    document.remove(root, [e for e in root.iterfind("asset/mesh") if e.get("name") in missing])


def _drives(spec: Any, name: str) -> dict[str, Drive]:
    """Each joint's actuators, summed into one drive. One on a fixed tendon is shared out among its joints."""
    drives: dict[str, Drive] = {}
    for actuator in spec.actuators:
        targets = {mujoco.mjtTrn.mjTRN_JOINT: spec.joints, mujoco.mjtTrn.mjTRN_TENDON: spec.tendons}
        if actuator.trntype in targets and actuator.target not in (
            known := [t.name for t in targets[actuator.trntype]]
        ):
            raise ConfigError(f"In '{name}': {unknown('actuator target', actuator.target, known)}")
        gear = float(actuator.gear[0])
        servo = actuator.biastype == mujoco.mjtBias.mjBIAS_AFFINE
        # A positive third bias is a damping ratio, which has no meaning without the inertia.
        stiffness, damping = (max(-float(bias), 0.0) * gear**2 if servo else 0.0 for bias in actuator.biasprm[1:3])
        control = max(abs(end) for end in actuator.ctrlrange)
        strength = None if servo else abs(gear * float(actuator.gainprm[0])) * float(control or 1.0)
        limit = abs(gear) * float(max(abs(end) for end in actuator.forcerange)) or (strength if control else None)
        for joint, share in _driven_joints(spec, actuator):
            before = drives.get(joint, Drive())
            drives[joint] = Drive(
                before.stiffness + stiffness * share,
                before.damping + damping * share,
                limit * share if limit else before.effort_limit,
                strength * share if strength else before.strength,
            )
    if unused := [
        actuator.name or actuator.target for actuator in spec.actuators if not _driven_joints(spec, actuator)
    ]:
        message = (
            f"'{name}' has actuators on neither a joint nor a fixed tendon, which are left out: {', '.join(unused)}."
        )
        warnings.warn(message, WorkbenchWarning, stacklevel=2)
    return drives


def _driven_joints(spec: Any, actuator: Any) -> list[tuple[str, float]]:
    if actuator.trntype == mujoco.mjtTrn.mjTRN_JOINT:
        return [(actuator.target, 1.0)]
    tendon = spec.tendon(actuator.target) if actuator.trntype == mujoco.mjtTrn.mjTRN_TENDON else None
    wraps = [wrap for wrap in (tendon.path if tendon else ()) if wrap.type == mujoco.mjtWrap.mjWRAP_JOINT]
    return [(wrap.target.name, abs(float(wrap.coef))) for wrap in wraps]


def _keyframe(spec: Any, joints: list[Any], name: str) -> dict[str, list[float]]:
    """As in MuJoCo, a keyframe may leave out the last joints."""
    keys = sorted((key for key in spec.keys if len(key.qpos)), key=lambda key: key.name != "home")
    values, pose = list(keys[0].qpos) if keys else [], {}
    if len(values) > (room := sum(_COORDINATES[joint.type] for joint in joints)):
        raise ConfigError(
            f"In '{name}', the keyframe '{keys[0].name}' has {len(values)} positions for {room} coordinates."
        )
    for joint in joints:
        count = _COORDINATES[joint.type]
        own, values = values[:count], values[count:]
        if len(own) < count:
            break
        if count == 1:
            in_degrees = spec.compiler.degree and joint.type == _JOINT.mjJNT_HINGE
            own = [own[0] - joint.ref * (mujoco.mjPI / 180.0 if in_degrees else 1.0)]
        pose[joint.name] = own if count == 1 else [*own[:-4], *own[-3:], own[-4]]
    return pose
