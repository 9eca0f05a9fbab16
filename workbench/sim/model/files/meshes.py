"""Mesh files: their limit, missing ones, and those in a format that MuJoCo does not read."""

import warnings
from pathlib import Path
from typing import Any

from workbench.utils.errors import ConfigError, WorkbenchWarning, describe

MAX_MESH_BYTES = 256 * 2**20
_MAX_STL_FACES = 200_000


def warn_of_missing_visuals(name: str, files: list[str]) -> None:
    message = f"'{name}' names {len(files)} visual meshes that are missing, such as '{files[0]}'."
    warnings.warn(f"{message} Its collision shapes are drawn instead.", WorkbenchWarning, stacklevel=2)


def _mujoco_reads(path: Path) -> bool:
    if path.suffix not in (".stl", ".STL"):
        return path.suffix in (".obj", ".OBJ", ".msh", ".MSH")
    with path.open("rb") as file:
        faces = int.from_bytes(file.read(84)[80:], "little")
    return 0 < faces <= _MAX_STL_FACES and path.stat().st_size == 84 + 50 * faces


def use_file(mesh: Any, path: Path) -> None:
    """Point a spec's mesh at `path`, or fill it from there if MuJoCo cannot read that file itself."""
    if _mujoco_reads(path) or (mesh.content_type and path.suffix.lower() != ".stl"):
        mesh.file = str(path)
        return
    import trimesh  # which takes a second, and few robots need it

    try:
        loaded = trimesh.load_mesh(path)
    except Exception as error:  # each format's reader fails in its own way
        raise ConfigError(f"The mesh '{path}' cannot be read. {describe(error)}") from None
    if not len(loaded.faces):
        raise ConfigError(f"The mesh '{path}' has no faces.")
    mesh.file = mesh.content_type = ""
    mesh.uservert, mesh.userface = loaded.vertices.ravel(), loaded.faces.ravel()
