"""What the adapters share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from workbench.envs.base import Env, StepResult
from workbench.utils.errors import ConfigError


def require_final_obs(env: Env, library: str) -> None:
    if not env.compute_final_obs:
        raise ConfigError(f"{library} needs final observations: set cfg.compute_final_obs = True before wb.make.")


@contextmanager
def outside_inference_mode() -> Iterator[None]:
    """Leave a trainer's inference mode. A tensor that a term made in that mode could not be written outside it."""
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
