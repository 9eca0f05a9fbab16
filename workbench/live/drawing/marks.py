"""The frames and sensors of one env, as axes, lines and points in the world."""

import math
from typing import Any

import numpy as np
import torch

from workbench.live.session.viewer import Moment
from workbench.math import quat_apply
from workbench.sim.geometry import MARKED_FIELDS

# Of each sensor. A denser pattern is thinned out evenly.
_MAX_POINTS = 8192
_KINDS = ("axes", "links", "accelerations", "forces", "points", "frusta")


def of_env(geometry: dict[str, Any], moment: Moment, env: int) -> dict[str, Any]:
    """Flat rows: `axes` are poses, `links` two points, `accelerations` and `forces` a point and a vector, and
    `frusta` a camera's pose with the tangents of half its view.

    `not_kept` names the sensors of which this moment has no reading.
    """
    rows: dict[str, list[torch.Tensor]] = {name: [] for name in _KINDS}
    not_kept = []
    for name, asset in geometry["assets"].items():
        if asset.get("frames") and (poses := moment.values(f"{name}/body_link_pose_w")) is not None:
            rows["axes"].append(poses[env].reshape(-1, 7)[-asset["frames"] :].cpu())
    for name, mark in geometry.get("sensors", {}).items():
        if mark.get("hidden"):
            continue
        fields = [moment.values(f"{name}/{field}") for field in MARKED_FIELDS[mark["kind"]]]
        if "bodies" in mark:
            fields.append(moment.values(f"{mark['asset']}/body_link_pose_w"))
        values = [field[env].flatten().cpu() for field in fields if field is not None]
        if len(values) < len(fields):
            not_kept.append(name)
            continue
        for kind, drawn in _drawn(mark, values).items():
            rows[kind].append(drawn[drawn.isfinite().all(dim=1)])
    flat = {kind: torch.cat(found).numpy() if found else np.zeros(0, np.float32) for kind, found in rows.items()}
    return {**flat, "not_kept": not_kept}


def _drawn(mark: dict[str, Any], values: list[torch.Tensor]) -> dict[str, torch.Tensor]:
    if mark["kind"] == "imu":
        position, turn, acceleration = values
        in_world = quat_apply(turn, acceleration)
        return {"axes": torch.cat([position, turn])[None], "accelerations": torch.cat([position, in_world])[None]}
    if mark["kind"] == "links":
        source, targets = values[0], values[1].reshape(-1, 7)
        links = torch.cat([source[:3].expand(len(targets), 3), targets[:, :3]], dim=1)
        return {"axes": torch.cat([source[None], targets]), "links": links}
    if "bodies" in mark:
        forces = values[0].reshape(len(mark["bodies"]), -1, 3)
        places = values[1].reshape(-1, 7)[mark["bodies"], None, :3].expand_as(forces)
        return {"forces": torch.cat([places, forces], dim=2)[forces.any(dim=2)]}
    if mark["kind"] == "camera":
        return {"frusta": torch.cat([*values, torch.tensor(mark["half_view"])])[None]}
    points = values[0].reshape(-1, 3)
    return {"points": points[:: math.ceil(len(points) / _MAX_POINTS)]}
