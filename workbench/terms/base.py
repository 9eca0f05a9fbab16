"""Base classes of terms that keep state."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import torch

from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.rng import RandomStream
from workbench.terms.spec import TermSpec


class Stateful:
    _term: Any  # the `Term`, which is set before __init__ runs

    def reset(self, env_ids: Any = None) -> Any:
        """Start a new episode for `env_ids`; a Warp-first term takes `env_mask`. A returned dict is logged."""


class ManagerTermBase(Stateful):
    """A term with state. Snapshots cover the tensors, Warp arrays and numbers among its attributes."""

    # Log entries that the kernel of `reset` writes through its `log` argument.
    log_keys: Sequence[str] = ()

    def __init__(self, cfg: Any, env: Any) -> None:
        self.cfg, self._env = cfg, env

    @property
    def num_envs(self) -> int:
        """The env's count of copies."""
        return self._env.num_envs

    @property
    def device(self) -> str:
        """The env's device."""
        return self._env.device

    @property
    def rng(self) -> RandomStream:
        """This term's own stream of the env's random numbers."""
        return vars(self).get("rng") or self._term.rng

    @rng.setter
    def rng(self, own: Any) -> None:
        vars(self)["rng"] = own  # a subclass may keep something else under this name

    def allocate(
        self, name: str, columns: int | Sequence[int] = (), dtype: Any = float, fill: Any = 0, **about: Any
    ) -> Buffer:
        """A registered buffer with a row per env. `about` gives its labels, frame and unit."""
        row = columns if isinstance(columns, Iterable) else (columns,)
        return self._env.buffers.allocate(self._term.prefix + name, (self.num_envs, *row), dtype, fill, **about)


class ModifierBase(Stateful):
    """An observation modifier with state. `__call__(data)` returns the changed data."""

    def __init__(self, cfg: Any, data_dim: tuple[int, ...], device: str) -> None:
        self._cfg, self._data_dim, self._device = cfg, data_dim, device


class ActionTerm(ManagerTermBase):
    """Turns its share of the action into targets. Warp-first, it has `process_actions(actions, action_offset)`."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self._asset = env.scene[cfg.asset_name]

    @property
    def action_dim(self) -> int:
        """The width of its share of the action. A subclass defines it."""
        raise NotImplementedError(f"{type(self).__name__} must define action_dim.")

    def process_actions(self, actions: torch.Tensor) -> None:
        """Called once per env step."""
        raise NotImplementedError(f"{type(self).__name__} must define process_actions.")

    def apply_actions(self) -> None:
        """Called before every physics step."""
        raise NotImplementedError(f"{type(self).__name__} must define apply_actions.")

    def describe(self) -> dict[str, Any]:
        """What a deployed policy needs to know beyond the width; 'element_names' label the action."""
        return {}


def term_of(instance: Stateful) -> TermSpec:
    """The term that `instance` was made for. As an attribute it could clash with one of a user's subclass."""
    return instance._term


def live_tensor(instance: Stateful, field: str) -> torch.Tensor:
    """A field of the term's config, as its kernels see it."""
    return term_of(instance).live[field][0].torch
