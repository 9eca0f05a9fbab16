"""Events that randomise the model. Each starts from the robot file's values, so none drifts.

After one runs, the solver recomputes what depends on the change. For masses, armatures, sizes and positions that is as
costly as a physics step, and a graph pays it in every step: prefer the mode 'startup'.
"""

from workbench.mdp.randomization.bodies import *  # noqa: F403
from workbench.mdp.randomization.joints import *  # noqa: F403
from workbench.mdp.randomization.model import *  # noqa: F403
