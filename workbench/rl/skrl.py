"""An env as skrl's PyTorch trainers take it."""

import warnings
from typing import Any

import torch
from gymnasium.spaces import Box

from workbench.envs.base import Env
from workbench.rl.adapting import logged_scalars, outside_inference_mode, require_final_obs, training_step
from workbench.rl.observations import flat
from workbench.rl.spaces import bounded_actions, group_space
from workbench.utils.errors import WorkbenchWarning
from workbench.utils.extras import needs_extra

with needs_extra("skrl", "skrl"):
    from skrl.agents.torch import Agent
    from skrl.envs.wrappers.torch import Wrapper


class SkrlEnv(Wrapper):
    """Observes the `policy` group; the state is the `critic` group, if any. Call `attach` before training."""

    def __init__(self, env: Env, *, max_action: float = 1.0) -> None:
        require_final_obs(env, "skrl")
        super().__init__(env)
        self.env, self._latest, self._needs_warning = env, env.internals.observations(), True
        self._observation_space, self._action_space = group_space(env), bounded_actions(env, max_action)
        self._state_space = group_space(env, "critic") if "critic" in self._latest else None

    @property
    def observation_space(self) -> Box:
        return self._observation_space

    @property
    def state_space(self) -> Box | None:
        return self._state_space

    @property
    def action_space(self) -> Box:
        return self._action_space

    def attach(self, agent: Agent) -> None:
        """Make `agent` bootstrap time-outs, from the episode's final observation.

        skrl acts on, and bootstraps from, the same next observation. After a reset those are two different ones, so
        no env can get both right: the final one has to be swapped in where the agent records the step.
        """
        if hasattr(agent.cfg, "time_limit_bootstrap"):
            agent.cfg.time_limit_bootstrap = True
        record, self._needs_warning = agent.record_transition, False

        def record_with_final_obs(**step: Any) -> None:
            ended, final = step["terminated"] | step["truncated"], step["infos"]["final_obs"]
            for name, group in (("next_observations", "policy"), ("next_states", "critic")):
                if step[name] is not None:
                    step[name] = torch.where(ended, flat(final, group), step[name])
            record(**step)

        agent.record_transition = record_with_final_obs

    @outside_inference_mode()
    def reset(self) -> tuple[torch.Tensor, dict[str, Any]]:
        self._latest, extras = self.env.reset()
        return flat(self._latest), extras

    def step(self, actions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor, Any]:
        self._latest, reward, terminated, truncated, extras = training_step(self.env, actions)
        if (terminated | truncated).any():
            extras["episode"] = logged_scalars(extras)
            if self._needs_warning and truncated.any():
                self._needs_warning = False
                message = "An episode timed out, but no agent is attached. If one trains, it values that step wrongly."
                warnings.warn(f"{message} Call SkrlEnv.attach(agent) first.", WorkbenchWarning, stacklevel=2)
        return flat(self._latest), reward[:, None], terminated[:, None], truncated[:, None], extras

    def state(self) -> torch.Tensor | None:
        return None if self._state_space is None else flat(self._latest, "critic")

    def render(self, *_args: Any, **_options: Any) -> None:
        """There is no picture, but skrl's trainers ask for one by default."""

    def close(self) -> None:
        self.env.close()
