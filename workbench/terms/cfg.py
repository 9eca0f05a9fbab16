"""Configs of terms. In a dict of terms, None in place of a config turns that term off."""

from collections.abc import Callable, Sequence
from typing import Any

from workbench.utils.config import Config, configclass

# One value for all of an observation's elements, or one each.
PerElement = float | Sequence[float]


@configclass
class ManagerTermBaseCfg(Config):
    """`func` is a function or a `ManagerTermBase` class, and is called with `params` as keywords."""

    func: Callable[..., Any]
    params: dict[str, Any] = {}


@configclass
class RewardTermCfg(ManagerTermBaseCfg):
    """Adds value x `weight` x step_dt to the reward."""

    weight: float


@configclass
class TerminationTermCfg(ManagerTermBaseCfg):
    """Ends the episode: as a truncation if `time_out`, else as a termination."""

    time_out: bool = False


@configclass
class EventTermCfg(ManagerTermBaseCfg):
    """Runs at 'startup', at each 'reset', or at random 'interval's drawn from `interval_range_s`."""

    mode: str
    interval_range_s: tuple[float, float] | None = None
    # One timer for all envs, which no reset restarts.
    is_global_time: bool = False
    resample_interval_on_reset: bool = True
    min_step_count_between_reset: int = 0


@configclass
class CurriculumTermCfg(ManagerTermBaseCfg):
    """Runs for the envs that are about to reset. What it returns is logged under 'Curriculum/<name>'."""


@configclass
class RecorderTermCfg(ManagerTermBaseCfg):
    """Keeps each env's last `capacity` values of an observation-like term.

    `when` is 'pre_step', 'post_step', 'pre_reset' or 'post_reset'.
    """

    when: str = "post_step"
    capacity: int = 256


@configclass
class ActionTermCfg(Config):
    """`class_type` is an `ActionTerm` class, which drives the asset `asset_name`. `debug_vis` draws its goal."""

    class_type: type
    asset_name: str = "robot"
    debug_vis: bool = True


@configclass
class CommandTermCfg(Config):
    """`class_type` is a `CommandTerm` class. A command lasts for a time drawn from the range, in seconds.

    `debug_vis` draws a velocity or a pose in the dashboard.
    """

    class_type: type
    resampling_time_range: tuple[float, float]
    debug_vis: bool = True


@configclass
class ModifierCfg(Config):
    """`func(data, **params)` returns the changed observation; or `func` is a `ModifierBase` class."""

    func: Callable[..., Any]
    params: dict[str, Any] = {}


@configclass
class NoiseCfg(Config):
    """`operation` is 'add', 'scale', or 'abs', which puts the noise in place of the value."""

    operation: str = "add"


@configclass
class ConstantNoiseCfg(NoiseCfg):
    """The same `bias` in every step."""

    bias: PerElement = 0.0


@configclass
class UniformNoiseCfg(NoiseCfg):
    """Uniform noise, drawn for each element and step."""

    n_min: PerElement = -1.0
    n_max: PerElement = 1.0


@configclass
class GaussianNoiseCfg(NoiseCfg):
    """Normal noise, drawn for each element and step."""

    mean: PerElement = 0.0
    std: PerElement = 1.0


@configclass
class NoiseModelCfg(Config):
    """Plain noise, in the form of Isaac Lab's noise models."""

    noise_cfg: NoiseCfg


@configclass
class NoiseModelWithAdditiveBiasCfg(NoiseModelCfg):
    """Noise, plus a bias that each env draws afresh for every episode."""

    bias_noise_cfg: NoiseCfg
    sample_bias_per_component: bool = True


@configclass
class ObservationTermCfg(ManagerTermBaseCfg):
    """A term's value passes through modifiers, noise, clip, scale, delay and history, in that order."""

    modifiers: list[ModifierCfg] | None = None
    noise: NoiseCfg | NoiseModelCfg | None = None
    clip: tuple[float, float] | None = None
    scale: PerElement | None = None
    # In env steps; each env draws its lag for the episode.
    delay_min_lag: int = 0
    delay_max_lag: int = 0
    history_length: int = 0
    flatten_history_dim: bool = True


@configclass
class ObservationGroupCfg(Config):
    """Terms that are returned together. Noise applies only with `enable_corruption`.

    A `history_length` here overrides the terms' own history settings. With `history_order` 'time' a
    flat history holds all terms of the oldest step first; with 'term', each term's whole history in turn.
    A subclass may have terms as attributes.
    """

    _extensible = True

    terms: dict[str, ObservationTermCfg | None] = {}
    concatenate_terms: bool = True
    concatenate_dim: int = -1
    enable_corruption: bool = False
    history_length: int | None = None
    flatten_history_dim: bool = True
    history_order: str = "term"
