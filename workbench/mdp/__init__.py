"""The term library. Each term is written in torch, in a file whose `__all__` names it.

Those that work on any number of values, such as a height scan, also have a kernel with a thread for each value.
"""

import sys
from inspect import ismodule as _ismodule

from workbench.mdp import modifiers as modifiers
from workbench.mdp.actions import *  # noqa: F403
from workbench.mdp.commands.pose import *  # noqa: F403
from workbench.mdp.commands.velocity import *  # noqa: F403
from workbench.mdp.contact_terms import *  # noqa: F403
from workbench.mdp.curriculums import *  # noqa: F403
from workbench.mdp.events import *  # noqa: F403
from workbench.mdp.images import *  # noqa: F403
from workbench.mdp.manipulation import *  # noqa: F403
from workbench.mdp.observations import *  # noqa: F403
from workbench.mdp.randomization import *  # noqa: F403
from workbench.mdp.rewards import *  # noqa: F403
from workbench.mdp.root_observations import *  # noqa: F403
from workbench.mdp.terminations import *  # noqa: F403
from workbench.mdp.walking import *  # noqa: F403

__all__ = sorted(["modifiers", *(name for name, item in globals().items() if name[0] != "_" and not _ismodule(item))])

# Configs, recordings and IO descriptors name terms as 'module:name'. These are the modules of release 1 that moved.
_MOVED = {
    "joint_rewards": "rewards.joints",
    "tracking_rewards": "rewards.tracking",
    "pose_command": "commands.pose",
    "velocity_command": "commands.velocity",
}
sys.modules.update({f"{__name__}.{old}": sys.modules[f"{__name__}.{new}"] for old, new in _MOVED.items()})
