"""Actions: from a policy's output to the targets of the drives."""

from workbench.mdp.actions import binary, inverse_kinematics, joints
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

__all__ = [name for module in (binary, inverse_kinematics, joints) for name in module.__all__]
