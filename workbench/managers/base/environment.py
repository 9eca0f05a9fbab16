"""What managers may use of their env, which is defined in a later layer."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any, Protocol

import torch
import warp as wp

from workbench.runtime.buffers.masks import EnvMask
from workbench.terms.environment import TermEnv
from workbench.terms.term import Term


class ManagerEnv(TermEnv, Protocol):
    managers: dict[str, Any]
    schedules: list[Any]
    user_settings: dict[str, dict[str, Any]]
    everywhere: EnvMask
    nowhere: EnvMask

    @property
    def compute_final_obs(self) -> bool: ...
    @property
    def episode_length_buf(self) -> torch.Tensor: ...
    def take_action(self, action: Any) -> None: ...
    def resolve_env_mask(self, *, env_ids: Any = None, env_mask: Any = None) -> wp.array: ...
    def transaction(self) -> AbstractContextManager[None]: ...
    def check_terms(self, terms: Iterable[Term] | None = None) -> None: ...
    def keep_user_setting(self, owner: str, name: str, value: Any) -> None: ...
