"""Rewards."""

from workbench.mdp.rewards.general import *  # noqa: F403
from workbench.mdp.rewards.joints import *  # noqa: F403
from workbench.mdp.rewards.tracking import *  # noqa: F403
