"""Actions: from a policy's output to the targets of the drives."""

from workbench.mdp.actions.binary import *  # noqa: F403
from workbench.mdp.actions.inverse_kinematics import *  # noqa: F403
from workbench.mdp.actions.joints import *  # noqa: F403
from workbench.mdp.actions.non_holonomic import *  # noqa: F403
from workbench.mdp.actions.operational_space import *  # noqa: F403
from workbench.mdp.actions.tendons import *  # noqa: F403
from workbench.mdp.actions.to_limits import *  # noqa: F403
