"""What the code in this package may use of an env, which is defined in a later layer."""

from contextlib import AbstractContextManager
from typing import Any, Protocol

from workbench.runtime.buffers.registry import Registry
from workbench.runtime.rng import RandomSource
from workbench.sim.scene import Scene
from workbench.terms.log import EpisodeLog


class TermEnv(Protocol):
    num_envs: int
    device: str
    buffers: Registry
    random: RandomSource
    scene: Scene
    log: EpisodeLog
    # Counts reads of the step's and the episode's length, to find the terms that copy them when they are made.
    timing_reads: int

    @property
    def action_manager(self) -> Any: ...
    @property
    def command_manager(self) -> Any: ...
    @property
    def termination_manager(self) -> Any: ...
    @property
    def step_dt(self) -> float: ...
    @property
    def physics_dt(self) -> float: ...
    @property
    def max_episode_length(self) -> int: ...
    @property
    def max_episode_length_s(self) -> float: ...
    def sandbox(self, prefix: str = "") -> AbstractContextManager[None]: ...


class TermOwner(Protocol):
    """The manager of a term."""

    @property
    def name(self) -> str: ...
    @property
    def env(self) -> TermEnv: ...
    @property
    def uses_warp(self) -> bool: ...
    def sync_cfg(self, term: Any) -> None: ...
    def live_array(self, term: Any, key: str) -> Any: ...
    def encoded(self, term: Any, key: str, value: Any) -> Any: ...
    def declare_log(self) -> bool: ...
