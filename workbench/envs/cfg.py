"""Configs of envs."""

from workbench.envs.agent import PpoCfg
from workbench.sim.cfg.scene import SceneCfg
from workbench.sim.cfg.sensors import SensorBaseCfg
from workbench.sim.cfg.simulation import SimCfg
from workbench.terms.cfg import (
    ActionTermCfg,
    CommandTermCfg,
    CurriculumTermCfg,
    EventTermCfg,
    ManagerTermBaseCfg,
    ObservationGroupCfg,
    RecorderTermCfg,
    RewardTermCfg,
    TerminationTermCfg,
)
from workbench.utils.config import Config, configclass


@configclass
class BlowUpLimitsCfg(Config):
    """Sizes far above any honest value. One past its limit is treated like a NaN. None turns a limit off."""

    action: float | None = 1e6
    # In rad/s or m/s, of each joint and of each axis of an asset's root.
    joint_speed: float | None = 5e3
    linear_speed: float | None = 500.0
    angular_speed: float | None = 5e3
    # Of one term's value x weight, per second.
    reward: float | None = 1e6
    observation: float | None = 1e6


@configclass
class MeasureCfg(ManagerTermBaseCfg):
    """A figure by which `evaluate` judges a policy. It has no part in training.

    `func` gives a value for each env after every step, or a dict of name to such values. NaN leaves a step out.
    An episode counts with the 'mean', 'sum', 'max' or 'last' of its values, as `over` says. It is measured in a
    trial of its own if it holds `commands`, or if each env first runs `after_episodes` others, for a curriculum to
    settle. `sensors` join the scene for the evaluation.
    """

    over: str = "mean"
    unit: str = ""
    # The goal for the mean over the episodes.
    at_least: float | None = None
    at_most: float | None = None
    commands: dict[str, tuple[float, ...]] = {}
    after_episodes: int = 0
    sensors: dict[str, SensorBaseCfg] = {}


@configclass
class EnvCfg(Config):
    """What every env has. One env step is `decimation` physics steps."""

    decimation: int = 1
    episode_length_s: float = 10.0
    sim: SimCfg = SimCfg()
    scene: SceneCfg = SceneCfg()
    seed: int = 0
    # The time limit is part of the task: `step` reports a time-out as terminated, so nothing is bootstrapped.
    is_finite_horizon: bool = False
    # Add extras["final_obs"]: the observations from before this step's resets.
    compute_final_obs: bool = False
    blow_up_limits: BlowUpLimitsCfg = BlowUpLimitsCfg()
    agent: PpoCfg = PpoCfg()
    measures: dict[str, MeasureCfg | None] = {}

    def translated(self) -> "EnvCfg":
        """The config as an env takes it. One in another library's terms returns the same task in ours."""
        return self


@configclass
class ManagerBasedEnvCfg(EnvCfg):
    """A task as dicts of terms, or as classes that have them as attributes. None turns a term or a group off."""

    actions: dict[str, ActionTermCfg | None] = {}
    observations: dict[str, ObservationGroupCfg | None] = {}
    rewards: dict[str, RewardTermCfg | None] = {}
    terminations: dict[str, TerminationTermCfg | None] = {}
    events: dict[str, EventTermCfg | None] = {}
    commands: dict[str, CommandTermCfg | None] = {}
    curriculum: dict[str, CurriculumTermCfg | None] = {}
    recorders: dict[str, RecorderTermCfg | None] = {}


@configclass
class DirectEnvCfg(EnvCfg):
    """A task written as a `DirectEnv` subclass, `class_type`."""

    class_type: type
    action_dim: int
    observation_dim: int
    # The columns of the env's `reward_values`, each with its weight.
    reward_weights: dict[str, float] = {"reward": 1.0}
    # The columns of the env's `termination_flags`. A time-out is added after them.
    termination_causes: tuple[str, ...] = ("terminated",)
