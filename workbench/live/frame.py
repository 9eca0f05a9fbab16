"""What the worker publishes: plain data that never changes afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from workbench.probes.inspector import Reading


@dataclass(frozen=True)
class ModeRow:
    owner: str
    choices: tuple[str, ...]
    requested: str
    effective: str
    reason: str | None
    # None for a manager without terms, and until the new mode has been measured.
    cost_ms: float | None
    idle: bool


@dataclass(frozen=True)
class Replay:
    """A stretch simulated again from the snapshot. `deviation` is from the replay before, if of the same stretch."""

    number: int
    from_step: int
    steps: int
    graph_launches: int
    ms_per_step: float
    rewards: Mapping[str, np.ndarray]
    episodes: int
    deviation: float | None


@dataclass(frozen=True)
class EnvView:
    """The env at one moment. Rewards are means over all envs of value x weight, for the last steps counted."""

    device: str
    policy: str
    num_envs: int
    step: int
    selected_env: int
    modes: tuple[ModeRow, ...]
    graphs: int
    captures: int
    counted_steps: int
    rewards: Mapping[str, np.ndarray]
    ends: Mapping[str, int]
    episodes: int
    mean_episode_s: float | None
    buffers: tuple[Reading, ...]
    capsules: np.ndarray
    radii: np.ndarray
    has_floor: bool
    snapshot_step: int | None
    replay: Replay | None
    notices: tuple[str, ...]


@dataclass(frozen=True)
class Frame:
    """`env` is None until the env is built; meanwhile `progress` says what is going on."""

    progress: str = "Building the scene."
    compiled: tuple[str, ...] = ()
    playing: bool = False
    real_time: bool = True
    steps_per_s: float = 0.0
    error: str | None = None
    env: EnvView | None = None
