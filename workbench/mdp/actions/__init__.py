"""Actions: from a policy's output to the targets of the drives."""

from typing import Any as _Any

from workbench.mdp.actions import joints as _joints
from workbench.mdp.actions.binary import *  # noqa: F403
from workbench.mdp.actions.inverse_kinematics import *  # noqa: F403
from workbench.mdp.actions.joints import *  # noqa: F403
from workbench.mdp.actions.non_holonomic import *  # noqa: F403
from workbench.mdp.actions.operational_space import *  # noqa: F403
from workbench.mdp.actions.tendons import *  # noqa: F403
from workbench.mdp.actions.to_limits import *  # noqa: F403


def __getattr__(name: str) -> _Any:
    """Stored configs name the joint actions' classes as 'workbench.mdp.actions:name'. Not all are exported."""
    if name.endswith(("Action", "ActionCfg")) and hasattr(_joints, name):
        return getattr(_joints, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
