"""What a starter task needs to know of a robot file, in plain numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.sim.model.enums import EQUALITY, JOINT
from workbench.sim.model.options import file_settings
from workbench.sim.model.parts import Part
from workbench.sim.model.shapes import scenery_under_root


@dataclass(frozen=True)
class Description:
    """Lists have an entry for each of the part's joints."""

    mass: float
    # The file's options as fields of a SimCfg. A URDF seldom has any.
    settings: dict[str, Any]
    armature: list[float]
    # Joints that an equality ties to another joint, as <mimic> does, and those of a planar or similar base.
    followers: set[int]
    base_joints: set[int]
    # The least and the greatest value of each of the file's controls.
    control_ranges: list[tuple[float, float]]
    # Whether the file has shapes fixed to the world, beside its floor. For a floating robot, one has to lie under it.
    has_scenery: bool
    has_free_body: bool
    # The last body that hangs from the root. Loose objects may follow it.
    last_body: int
    heaviest_body: int
    # The first body of the tree with the most joints, which is 0 unless something comes before the robot in its file.
    robots_root: int


def describe_part(part: Part) -> Description:
    model, dofs = part.model, part.model.jnt_dofadr[part.joints]
    tied = model.eq_obj1id[(model.eq_type == EQUALITY.JOINT) & (model.eq_obj2id >= 0) & model.eq_active0]
    of_root = {index for index, joint in enumerate(part.joints) if model.jnt_bodyid[joint] == 1}
    planar = len(part.joints) > len(of_root) > 1 and JOINT.FREE not in model.jnt_type[:1]
    ranges = np.where(model.actuator_ctrllimited[:, None], model.actuator_ctrlrange, (-np.inf, np.inf))
    return Description(
        mass=part.mass,
        settings=file_settings(part) if part.file.has_options else {},
        armature=model.dof_armature[dofs].tolist(),
        followers={index for index, joint in enumerate(part.joints) if joint in tied},
        base_joints=of_root if planar else set(),
        control_ranges=[(low, high) for low, high in ranges[: len(part.control_names)].tolist()],
        has_scenery=bool(scenery_under_root(part))
        if part.base == "floating"
        else 0 in model.geom_bodyid[part.colliders],
        has_free_body=JOINT.FREE in model.jnt_type,
        last_body=int(np.flatnonzero(model.body_rootid == 1)[-1]) - 1,
        heaviest_body=int((model.body_mass * (model.body_rootid == 1)).argmax()) - 1,
        robots_root=int(np.bincount(model.body_rootid[model.jnt_bodyid], minlength=2)[1:].argmax()),
    )
