"""An env as Stable-Baselines3's algorithms take it, in NumPy."""

from typing import Any

import numpy as np

from workbench.envs.base import Env
from workbench.rl.adapting import logged_scalars, outside_inference_mode, require_final_obs, training_step
from workbench.rl.observations import flat
from workbench.rl.spaces import bounded_actions, group_space
from workbench.utils.errors import ConfigError
from workbench.utils.extras import needs_extra

with needs_extra("sb3", "stable_baselines3"):
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn


class Sb3Env(VecEnv):
    """Observes the `policy` group. Stable-Baselines3 keeps actions within `max_action` of zero."""

    def __init__(self, env: Env, *, max_action: float = 1.0) -> None:
        require_final_obs(env, "Stable-Baselines3")
        self.env = env
        super().__init__(env.num_envs, group_space(env), bounded_actions(env, max_action))
        self._returns, self._lengths = np.zeros(env.num_envs), np.zeros(env.num_envs, int)

    @outside_inference_mode()
    def reset(self) -> np.ndarray:
        observations, _ = self.env.reset(seed=self._seeds[0])
        self._reset_seeds()
        self._returns[:], self._lengths[:] = 0.0, 0
        return flat(observations).cpu().numpy()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, *results, extras = training_step(self.env, self._actions)
        reward, terminated, truncated = (result.cpu().numpy() for result in results)
        ended = terminated | truncated
        self._returns += reward
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if ended.any():
            final = flat(extras["final_obs"]).cpu().numpy()
            log = {name: value.item() for name, value in logged_scalars(extras).items()}
            for index in np.flatnonzero(ended):
                infos[index] = {
                    "terminal_observation": final[index],
                    "TimeLimit.truncated": bool(truncated[index]),
                    "episode": {"r": float(self._returns[index]), "l": int(self._lengths[index])},
                    "log": log,
                }
            self._returns[ended], self._lengths[ended] = 0.0, 0
        return flat(observations).cpu().numpy(), reward, ended, infos

    def close(self) -> None:
        self.env.close()

    def set_options(self, options: list[dict] | dict | None = None) -> None:
        if any(options or ()):
            raise ConfigError(f"Sb3Env has no reset options, got {options!r}.")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        value = None if attr_name == "render_mode" else getattr(self.env, attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._require_all(attr_name, indices)
        setattr(self.env, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        self._require_all(method_name, indices)
        return [getattr(self.env, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _require_all(self, name: str, indices: VecEnvIndices) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise ConfigError(f"All envs share '{name}', so it cannot be used for indices {indices} alone.")


class Sb3LogCallback(BaseCallback):
    """Records `extras["log"]` in the model's logger, as means over the episodes that ended since its last dump."""

    def _on_step(self) -> bool:
        for info in self.locals["infos"]:
            for name, value in info.get("log", {}).items():
                self.logger.record_mean(name, value)
        return True
