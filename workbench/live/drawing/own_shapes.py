"""The shapes of assets that differ from env to env."""

from typing import Any

import numpy as np
import torch

from workbench.live.session.viewer import Moment
from workbench.sim.appearance import PER_ENV_FIELDS, UNPAINTED

_SIZE, _POSITION, _TURN, _COLOR, _MESH = slice(0, 3), slice(3, 6), slice(6, 10), slice(10, 13), 13


def of_envs(assets: dict[str, Any], moment: Moment, envs: torch.Tensor) -> dict[str, np.ndarray]:
    """For each such asset, (envs, collision shapes, 14): size, pose, colour, and the mesh's number or -1."""
    return {name: _rows(name, asset, moment, envs) for name, asset in assets.items() if "per_env" in asset}


def _rows(name: str, asset: dict[str, Any], moment: Moment, envs: torch.Tensor) -> np.ndarray:
    about, shapes = asset["per_env"], asset["collision"]
    of_file = [[*s["size"], *s["pose"], *s["color"], -1 if s["mesh"] is None else s["mesh"]] for s in shapes]
    rows = np.tile(np.array(of_file, np.float32).reshape(-1, 14), (len(envs), 1, 1))
    is_mesh = rows[..., _MESH] >= 0
    # A step from before a field was first randomised does not have it.
    own = {
        field: values[envs].reshape(len(envs), about["geom_count"], -1).cpu().numpy()[:, about["geoms"]]
        for field in PER_ENV_FIELDS
        if (values := moment.values(f"{name}/{field}")) is not None
    }
    if "geom_size" in own:
        rows[..., _SIZE] = np.where(is_mesh[..., None], rows[..., _SIZE], own["geom_size"])
    if "geom_pos" in own:
        rows[..., _POSITION] = own["geom_pos"]
    if "geom_quat" in own:
        rows[..., _TURN] = np.roll(own["geom_quat"], -1, axis=2)
    if "geom_rgba" in own:
        unpainted = (own["geom_rgba"][..., :3] == UNPAINTED[:3]).all(axis=2, keepdims=True)
        rows[..., _COLOR] = np.where(unpainted, rows[..., _COLOR], own["geom_rgba"][..., :3])
    if "geom_dataid" in own:
        meshes = np.array([*about["meshes"], -1])
        rows[..., _MESH] = np.where(
            is_mesh, meshes[own["geom_dataid"][..., 0].astype(int).clip(-1, len(meshes) - 1)], -1
        )
    return rows
