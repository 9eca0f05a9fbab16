"""An env as a Gymnasium `VectorEnv`, in NumPy. Importing this module registers the tasks with Gymnasium."""

import re
from typing import Any

import numpy as np

from workbench.envs.base import Env
from workbench.rl.adapting import outside_inference_mode, require_final_obs
from workbench.rl.observations import flat
from workbench.rl.spaces import group_space
from workbench.tasks.registry import VARIANTS, env_cfg, list_tasks, make
from workbench.utils.errors import ConfigError, require_choice
from workbench.utils.extras import needs_extra

with needs_extra("gymnasium", "gymnasium"):
    from gymnasium import register
    from gymnasium.spaces import Box
    from gymnasium.vector import AutoresetMode, VectorEnv
    from gymnasium.vector.utils import batch_space


class GymnasiumEnv(VectorEnv):
    """Observes the `policy` group. An env resets in the step that ends it; `info["final_obs"]` has what it last saw.

    With the `autoreset_mode` 'NextStep', that step returns the last observation. The following one ignores the
    env's action, and returns the first observation of the new episode.
    """

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(self, env: Env, autoreset_mode: str | AutoresetMode = "SameStep") -> None:
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        require_choice("autoreset mode", mode, (AutoresetMode.SAME_STEP.value, AutoresetMode.NEXT_STEP.value))
        self.metadata = {"autoreset_mode": AutoresetMode(mode)}
        # The envs whose next step only begins an episode.
        self._waiting = np.zeros(env.num_envs, dtype=bool)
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
        mask = (options or {}).get("reset_mask")
        observations, _ = self.env.reset(env_mask=mask, seed=seed)
        self._waiting &= ~self.env.resolve_env_mask(env_mask=mask).numpy()
        return flat(observations).cpu().numpy(), {}

    @outside_inference_mode()
    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        observations, *results, extras = self.env.step(actions)
        reward, terminated, truncated = (result.cpu().numpy() for result in results)
        if self.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP:
            waiting, seen = self._waiting, flat(observations).cpu().numpy()
            if waiting.any():  # they have taken a step along with the others, which must leave no trace
                seen[waiting] = flat(self.env.discard_episodes(waiting)).cpu().numpy()[waiting]
                reward[waiting], terminated[waiting], truncated[waiting] = 0.0, False, False
            self._waiting = terminated | truncated
            seen[self._waiting] = flat(extras["final_obs"]).cpu().numpy()[self._waiting]
            return seen, reward, terminated, truncated, {}
        ended, info = terminated | truncated, {}
        if ended.any():
            last, final = flat(extras["final_obs"]).cpu().numpy(), np.full(self.num_envs, None, dtype=object)
            for index in np.flatnonzero(ended):
                final[index] = last[index]
            info = {"final_obs": final, "_final_obs": ended, "final_info": {}, "_final_info": ended.copy()}
        return flat(observations).cpu().numpy(), reward, terminated, truncated, info

    def close_extras(self, **_options: Any) -> None:
        self.env.close()


def make_vector_env(task: Any, num_envs: int, autoreset_mode: str = "NextStep", **options: Any) -> GymnasiumEnv:
    """What `gymnasium.make_vec` calls. `options` are those of `workbench.make`."""
    env = make(env_cfg(task).replace(compute_final_obs=True), num_envs=num_envs, **options)
    try:
        return GymnasiumEnv(env, autoreset_mode)
    except BaseException:
        env.close()
        raise


for _task in [*list_tasks(), *VARIANTS]:
    if re.fullmatch(r"[\w.-]+", _task):  # an installed package may use a name that Gymnasium refuses
        register(f"Workbench/{_task}", vector_entry_point=f"{__name__}:make_vector_env", kwargs={"task": _task})
