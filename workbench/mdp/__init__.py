"""The term library. Each term is written in torch, in a file whose `__all__` names it.

Those that work on any number of values, such as a height scan, also have a kernel with a thread for each value.
"""

import re
import sys
from inspect import ismodule as _ismodule
from typing import TYPE_CHECKING as _TYPE_CHECKING

from workbench.mdp import modifiers as modifiers
from workbench.mdp.actions import *  # noqa: F403
from workbench.mdp.commands.null import *  # noqa: F403
from workbench.mdp.commands.planar_pose import *  # noqa: F403
from workbench.mdp.commands.pose import *  # noqa: F403
from workbench.mdp.commands.velocity import *  # noqa: F403
from workbench.mdp.contact_terms import *  # noqa: F403
from workbench.mdp.curriculums import *  # noqa: F403
from workbench.mdp.events import *  # noqa: F403
from workbench.mdp.images import *  # noqa: F403
from workbench.mdp.manipulation import *  # noqa: F403
from workbench.mdp.observations import *  # noqa: F403
from workbench.mdp.randomization import *  # noqa: F403
from workbench.mdp.recorders import *  # noqa: F403
from workbench.mdp.rewards import *  # noqa: F403
from workbench.mdp.root_observations import *  # noqa: F403
from workbench.mdp.terminations import *  # noqa: F403
from workbench.mdp.walking import *  # noqa: F403
from workbench.utils.errors import missing_name as _missing_name

__all__ = sorted(["modifiers", *(name for name, item in globals().items() if name[0] != "_" and not _ismodule(item))])

# Configs, recordings and IO descriptors name terms as 'module:name'. These are the modules of release 1 that moved.
_MOVED = {
    "joint_rewards": "rewards.joints",
    "tracking_rewards": "rewards.tracking",
    "pose_command": "commands.pose",
    "velocity_command": "commands.velocity",
}
sys.modules.update({f"{__name__}.{old}": sys.modules[f"{__name__}.{new}"] for old, new in _MOVED.items()})

# Names of Isaac Lab that have no counterpart of the same name, by pattern.
_ABSENT = {
    "SurfaceGripper.*": "There are no surface grippers. BinaryJointPositionActionCfg opens and closes fingers.",
    "randomize_visual_.*": "There are no USD materials. randomize_model_field varies colours, as 'geom_rgba'.",
    "reset_nodal_state_uniform": "There are no deformables. reset_root_state_uniform places a rigid object.",
    "image_features": "No pretrained image model is included. Give image_rgb a modifier that runs your own.",
    "(RMPFlow|Pink).*": "There is no RMPflow or Pink. Use DifferentialInverseKinematicsActionCfg.",
    "image|stacked_image": "Use image_rgb, image_depth, image_normals or image_segmentation.",
}

if not _TYPE_CHECKING:  # mypy would take any name for one that exists

    def __getattr__(name: str) -> object:
        advice = next((text for pattern, text in _ABSENT.items() if re.fullmatch(pattern, name)), None)
        raise _missing_name(__name__, name, __all__, advice)
