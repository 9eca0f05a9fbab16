"""Actions: from a policy's output to the targets of the drives."""

from workbench.mdp.actions import binary, inverse_kinematics, joints, operational_space, tendons, to_limits
from workbench.mdp.actions.binary import *  # noqa: F403
from workbench.mdp.actions.inverse_kinematics import *  # noqa: F403
from workbench.mdp.actions.joints import *  # noqa: F403

# Stored configs name these classes as 'workbench.mdp.actions:name'.
from workbench.mdp.actions.joints import ActuatorControlAction as ActuatorControlAction
from workbench.mdp.actions.joints import JointAction as JointAction
from workbench.mdp.actions.joints import JointEffortAction as JointEffortAction
from workbench.mdp.actions.joints import JointPositionAction as JointPositionAction
from workbench.mdp.actions.joints import JointVelocityAction as JointVelocityAction
from workbench.mdp.actions.joints import RelativeJointPositionAction as RelativeJointPositionAction
from workbench.mdp.actions.operational_space import *  # noqa: F403
from workbench.mdp.actions.tendons import *  # noqa: F403
from workbench.mdp.actions.to_limits import *  # noqa: F403

_MODULES = (binary, inverse_kinematics, joints, operational_space, tendons, to_limits)
__all__ = [name for module in _MODULES for name in module.__all__]
