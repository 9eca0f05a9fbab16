"""An env's observations and actions as Gymnasium spaces."""

import numpy as np

from workbench.envs.base import Env
from workbench.rl.observations import flat
from workbench.utils import checks
from workbench.utils.extras import needs_extra

with needs_extra("gymnasium", "gymnasium"):
    from gymnasium.spaces import Box


def group_space(env: Env, group: str = "policy") -> Box:
    """The space of one env's row of a flattened group."""
    return Box(-np.inf, np.inf, (flat(env.internals.observations(), group).shape[1],), np.float32)


def bounded_actions(env: Env, max_action: float) -> Box:
    checks.number("max_action", max_action, above=0.0)
    return Box(-max_action, max_action, (env.action_dim,), np.float32)
