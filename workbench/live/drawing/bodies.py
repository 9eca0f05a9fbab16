"""The poses of the bodies that the 3D view draws."""

from typing import Any

import torch

from workbench.live.session.viewer import Moment
from workbench.sim.geometry import SCENERY, SCENERY_POSITION


def poses_by_asset(assets: dict[str, Any], moment: Moment) -> list[torch.Tensor]:
    """For each asset of a scene's geometry, (envs, bodies, 7) in the world. The scenery is one body, and comes last."""
    poses = [moment.values(f"{name}/body_link_pose_w") for name in assets if name != SCENERY]
    if SCENERY in assets and (origins := moment.values(SCENERY_POSITION)) is not None:
        upright = origins.new_tensor([0.0, 0.0, 0.0, 1.0]).expand(len(origins), 4)
        poses.append(torch.cat([origins, upright], dim=1))
    return [values.reshape(len(values), -1, 7) for values in poses if values is not None]
