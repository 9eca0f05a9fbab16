"""An env as a Gymnasium `VectorEnv`, in NumPy."""

from typing import Any

import numpy as np

from workbench.envs.base import Env
from workbench.rl.adapting import outside_inference_mode, require_final_obs
from workbench.rl.observations import flat
from workbench.rl.spaces import group_space
from workbench.utils.errors import ConfigError
from workbench.utils.extras import needs_extra

with needs_extra("gymnasium", "gymnasium"):
    from gymnasium.spaces import Box
    from gymnasium.vector import AutoresetMode, VectorEnv
    from gymnasium.vector.utils import batch_space


class GymnasiumEnv(VectorEnv):
    """Observes the `policy` group. An env resets in the step that ends it; `info["final_obs"]` has what it last saw."""

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(self, env: Env) -> None:
        require_final_obs(env, "Gymnasium")
        self.env, self.num_envs = env, env.num_envs
        self.single_observation_space = group_space(env)
        self.single_action_space = Box(-np.inf, np.inf, (env.action_dim,), np.float32)
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self.action_space = batch_space(self.single_action_space, env.num_envs)

    @outside_inference_mode()
    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """`options["reset_mask"]` resets only some envs."""
        if unknown := set(options or ()) - {"reset_mask"}:
            raise ConfigError(f"The only reset option is 'reset_mask', got {sorted(unknown)}.")
        super().reset(seed=seed)
        observations, _ = self.env.reset(env_mask=(options or {}).get("reset_mask"), seed=seed)
        return flat(observations).cpu().numpy(), {}

    @outside_inference_mode()
    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        observations, *results, extras = self.env.step(actions)
        reward, terminated, truncated = (result.cpu().numpy() for result in results)
        ended, info = terminated | truncated, {}
        if ended.any():
            last, final = flat(extras["final_obs"]).cpu().numpy(), np.full(self.num_envs, None, dtype=object)
            for index in np.flatnonzero(ended):
                final[index] = last[index]
            info = {"final_obs": final, "_final_obs": ended, "final_info": {}, "_final_info": ended.copy()}
        return flat(observations).cpu().numpy(), reward, terminated, truncated, info

    def close_extras(self, **_options: Any) -> None:
        self.env.close()
