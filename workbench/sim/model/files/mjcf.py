"""MJCF. MuJoCo reads it; this checks the files that it refers to."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mujoco

from workbench.sim.model.enums import TRANSMISSION
from workbench.sim.model.files import document, meshes
from workbench.sim.model.files.document import Document, RobotFile
from workbench.sim.model.messages import refusals
from workbench.utils.errors import ConfigError, unknown

# MuJoCo picks its parser by the extension, so the text goes to it under a name of ours, in the file's folder.
_STAND_IN = "robot given to warp workbench.xml"


def read_mjcf(xml: Document, folder: Path, name: str) -> RobotFile:
    documents = {folder / _STAND_IN: xml}
    _read_includes(xml, folder, folder, documents)
    # MuJoCo tells these apart by their names without the folder, so it reads by itself whatever it can.
    given = {str(path): each.text for path, each in documents.items() if each is xml or each.recoded}
    with refusals(f"'{name}' is not valid MJCF"):
        whole = mujoco.MjSpec.from_file(str(folder / _STAND_IN), include=given)
    if len(whole.bodies) < 2:
        raise ConfigError(f"'{name}' has no body.")
    _name_everything(whole)
    attaches = any(each.root.find("asset/model") is not None for each in documents.values())
    if not attaches:
        _check_targets(whole, name)
    paths = _locate_meshes(whole, {path.parent for path in documents}, folder, name, attaches)

    def spec(visuals: bool) -> Any:
        copy = whole.copy()
        for mesh in copy.meshes:
            if mesh.name in paths:
                meshes.use_file(mesh, paths[mesh.name])
        if not visuals:
            _write_down_inertias(copy)
            _discard_visuals(copy)
        return copy

    return RobotFile("mjcf", name, spec)


def _write_down_inertias(spec: Any) -> None:
    """Fix the inertias that depend on the file's total mass or on its visual shapes, since a scene keeps neither."""
    source = mujoco.mjtInertiaFromGeom
    from_shapes = any(body.compiler.inertiafromgeom == source.mjINERTIAFROMGEOM_TRUE for body in spec.bodies)
    if not (from_shapes or spec.compiler.settotalmass > 0.0):
        return
    spec.compiler.fusestatic, fused = False, spec.compiler.fusestatic
    model = spec.compile()
    spec.compiler.fusestatic, spec.compiler.settotalmass = fused, -1.0
    for body in spec.bodies[1:]:
        body.compiler.boundmass = body.compiler.boundinertia = 0.0
        set_inertia(body, model.body(body.name))


def set_inertia(body: Any, compiled: Any, factor: float = 1.0) -> None:
    """Give a spec's body the mass and inertia of a compiled one, times `factor`, whatever its shapes weigh."""
    body.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_AUTO
    body.explicitinertial, body.fullinertia, body.ialt.type = True, [math.nan] * 6, 0
    body.mass, body.inertia = factor * compiled.mass[0], factor * compiled.inertia
    body.ipos, body.iquat = compiled.ipos, compiled.iquat


def _discard_visuals(spec: Any) -> None:
    # A shape that touches nothing can still push against a fluid.
    swimming = [geom for geom in spec.geoms if geom.fluid_ellipsoid and not (geom.contype or geom.conaffinity)]
    for geom in swimming:
        geom.contype = 1
    spec.discard_visual()
    for geom in swimming:
        geom.contype = 0


def _read_includes(xml: Document, folder: Path, here: Path, documents: dict[Path, Document]) -> None:
    for include in xml.root.iter("include"):
        file = include.get("file", "").replace("\\", "/")
        path = folder / file if (folder / file).is_file() else here / file
        if path.resolve() in {known.resolve() for known in documents}:
            raise ConfigError(f"'{path}' is included twice, or includes itself.")
        documents[path] = document.read(path)
        _read_includes(documents[path], folder, path.parent, documents)


def _in_tree_order(body: Any) -> Iterator[Any]:
    yield body
    for child in body.bodies:
        yield from _in_tree_order(child)


def _name_everything(spec: Any) -> None:
    bodies = list(_in_tree_order(spec.worldbody))
    for kind, elements in {
        "body": bodies,
        "joint": [joint for body in bodies for joint in body.joints],
        "geom": [geom for body in bodies for geom in body.geoms],
        "site": [site for body in bodies for site in body.sites],
        "tendon": spec.tendons,
        "sensor": spec.sensors,
        "actuator": spec.actuators,
        "pair": spec.pairs,
        "equality": spec.equalities,
    }.items():
        taken = {element.name for element in elements}
        free = (name for index in range(2 * len(elements)) if (name := f"{kind}_{index}") not in taken)
        for element in elements:
            if not element.name:
                element.name = next(free)


def _check_targets(spec: Any, name: str) -> None:
    """MuJoCo would refuse these too, but could not suggest the name that was meant."""
    targets = {TRANSMISSION.JOINT: spec.joints, TRANSMISSION.TENDON: spec.tendons}
    known = {kind: dict.fromkeys(element.name for element in elements) for kind, elements in targets.items()}
    for actuator in spec.actuators:
        if actuator.trntype in known and actuator.target not in known[actuator.trntype]:
            raise ConfigError(f"In '{name}': {unknown('actuator target', actuator.target, known[actuator.trntype])}")


def _locate_meshes(spec: Any, folders: set[Path], main: Path, name: str, attaches: bool) -> dict[str, Path]:
    """Each mesh's file. A visual mesh that is missing is taken out of the spec."""
    found, missing = {}, {}
    for mesh in (mesh for mesh in spec.meshes if mesh.file):
        file, inner = Path(mesh.file.replace("\\", "/")), mesh.compiler.meshdir.replace("\\", "/")
        if attaches and not file.is_absolute():
            continue  # only MuJoCo knows the folder of an attached model
        file = Path(file.name) if spec.strippath else file
        places = [main / inner / file, *(folder / part / file for folder in sorted(folders) for part in (inner, ""))]
        if path := next((place for place in places if place.is_file()), None):
            document.check_size(path, meshes.MAX_MESH_BYTES)
            found[mesh.name] = path
        else:
            missing[mesh.name] = places[0]
    paired = {geom for pair in spec.pairs for geom in (pair.geomname1, pair.geomname2)}
    users = [geom for geom in spec.geoms if geom.meshname in missing]
    for geom in users:
        if geom.contype or geom.conaffinity or geom.name in paired:
            raise ConfigError(f"'{name}' needs the collision mesh '{missing[geom.meshname]}', which is missing.")
    if users:
        meshes.warn_of_missing_visuals(name, sorted(map(str, missing.values())))
    for element in [*users, *map(spec.mesh, missing)]:
        spec.delete(element)
    return found
