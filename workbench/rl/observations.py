"""Observation groups as networks take them, and what else the adapters share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box

from workbench.envs.base import Env, StepResult
from workbench.runtime import checks
from workbench.runtime.errors import ConfigError, lookup


def current(env: Env) -> dict[str, Any]:
    """A copy of what the last step or reset observed."""
    with env._runtime.scope():
        return env._observations()


def flat(observations: Mapping[str, Any], group: str = "policy") -> torch.Tensor:
    """One row per env, whether the group is concatenated or a dict of terms, and with any history."""
    value = lookup("observation group", group, observations)
    if isinstance(value, Mapping):
        return torch.cat([term.reshape(len(term), -1) for term in value.values()], dim=1)
    return value.reshape(len(value), -1)


def group_space(env: Env, group: str = "policy") -> Box:
    """The space of one env's row of a flattened group."""
    return Box(-np.inf, np.inf, (flat(current(env), group).shape[1],), np.float32)


def bounded_actions(env: Env, max_action: float) -> Box:
    checks.number("max_action", max_action, above=0.0)
    return Box(-max_action, max_action, (env.action_dim,), np.float32)


def require_final_obs(env: Env, library: str) -> None:
    if not env.compute_final_obs:
        raise ConfigError(f"{library} needs final observations: set cfg.compute_final_obs = True before wb.make.")


@contextmanager
def outside_inference_mode() -> Iterator[None]:
    """State that a term made in a trainer's inference mode could never be written outside it."""
    with torch.inference_mode(False), torch.no_grad():
        yield


@outside_inference_mode()
def training_step(env: Env, actions: Any) -> StepResult:
    """`env.step`, but an env that fails on its last step is not truncated: it has no future to bootstrap from."""
    observations, reward, terminated, truncated, extras = env.step(actions)
    return observations, reward, terminated, truncated & ~terminated, extras


def logged_scalars(extras: Mapping[str, Any]) -> dict[str, torch.Tensor]:
    """The single numbers in `extras["log"]`. It repeats itself between resets, so log it only when an episode ends."""
    numbers = {
        name: torch.as_tensor(value, dtype=torch.float32)
        for name, value in extras["log"].items()
        if isinstance(value, torch.Tensor | np.number | int | float)
    }
    return {name: value.reshape(()) for name, value in numbers.items() if value.numel() == 1}


@contextmanager
def needs_extra(extra: str, package: str) -> Iterator[None]:
    """Around the imports of an optional `package`."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != package:
            raise
        message = f"This adapter needs {package}, from the '{extra}' extra: pip install 'warp-workbench[{extra}]'"
        raise ModuleNotFoundError(message, name=package) from error
