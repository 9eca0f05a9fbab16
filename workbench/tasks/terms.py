"""Shorthand for writing task configs: a term's keywords are its params."""

from collections.abc import Callable
from typing import Any

from workbench import mdp
from workbench.envs.agent import PpoCfg
from workbench.terms.cfg import (
    CurriculumTermCfg,
    EventTermCfg,
    ObservationTermCfg,
    RewardTermCfg,
    TerminationTermCfg,
    UniformNoiseCfg,
)
from workbench.terms.entity import SceneEntityCfg

Func = Callable[..., Any]


def joints(names: str | list[str]) -> SceneEntityCfg:
    return SceneEntityCfg("robot", joint_names=names)


def bodies(names: str | list[str], of: str = "robot") -> SceneEntityCfg:
    return SceneEntityCfg(of, body_names=names)


def observe(func: Func, *, scale: float | None = None, noise: float | None = None, **params: Any) -> ObservationTermCfg:
    uniform = None if noise is None else UniformNoiseCfg(n_min=-noise, n_max=noise)
    return ObservationTermCfg(func=func, scale=scale, noise=uniform, params=params)


def reward(func: Func, weight: float, **params: Any) -> RewardTermCfg:
    return RewardTermCfg(func=func, weight=weight, params=params)


def end_on(func: Func, **params: Any) -> TerminationTermCfg:
    return TerminationTermCfg(func=func, params=params)


def time_out() -> TerminationTermCfg:
    return TerminationTermCfg(func=mdp.time_out, time_out=True)


def at(mode: str, func: Func, **params: Any) -> EventTermCfg:
    return EventTermCfg(func=func, mode=mode, params=params)


def ppo(
    iterations: int, steps: int, hidden: tuple[int, ...], normalize: bool = True, std: float = 1.0, **algorithm: Any
) -> PpoCfg:
    network = PpoCfg.ModelCfg(obs_normalization=normalize)
    networks = {"hidden": hidden, "actor": network, "critic": network.replace()}
    networks["distribution_cfg"] = PpoCfg.DistributionCfg(init_std=std)
    return PpoCfg(
        max_iterations=iterations, num_steps_per_env=steps, algorithm=PpoCfg.AlgorithmCfg(**algorithm)
    ).replace(**networks)


def weight_after(steps: int, term: str, weight: float) -> CurriculumTermCfg:
    return CurriculumTermCfg(
        func=mdp.modify_reward_weight, params={"term_name": term, "weight": weight, "num_steps": steps}
    )
