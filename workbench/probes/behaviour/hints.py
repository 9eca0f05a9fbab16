"""Signs that a task teaches something other than its author meant. Each rule stays silent on a healthy run."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Any

import numpy as np

from workbench.envs.base import Env
from workbench.envs.outputs import observation_buffers
from workbench.managers.termination import BLOW_UP
from workbench.probes.behaviour.motion import Motion
from workbench.probes.statistics import Statistics
from workbench.probes.travel.tape import Tape

# No hint is given on fewer steps than this.
LEAST_STEPS = 100
# A term drowns the rest if it is this many times their sum.
_DROWNING = 20.0
# An episode that ends for such a cause has not failed.
_GOOD_END = re.compile("succe|goal|reached|solved", re.IGNORECASE)
# The cost of failing is the mean over a few failures, which are looked for among the latest episodes.
_SEARCHED_EPISODES, _AVERAGED_FAILURES = 256, 16
# As multiples of the standing height: the trunk's height in a crawl, and the distance per second of a walk.
_CRAWLING, _WALKING = 0.6, 1.0
# A low trunk counts as a crawl, and not as a stumble, from this share of the walking steps.
_OFTEN = 0.1
# A foot drags if it is down for this share of the walking, and its swings rise less than this share of that height.
_DRAGGING, _LEAST_LIFT = 0.85, 0.05
# A joint is named from this share of the time at a limit of its position or effort, or this multiple of its top speed.
_AT_A_LIMIT, _TOO_FAST = 0.8, 1.5
# The size from which an observation is far out of scale, without and with normalisation.
_LARGE = {False: 30.0, True: 1e4}


@dataclass(frozen=True)
class Hint:
    """`evidence` can be seen in `step` of `env`."""

    hint: str
    subject: str
    evidence: str
    step: int
    env: int


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:4]) + f" and {len(names) - 4} more" * (len(names) > 4)


def of_terms(counted: Statistics, weights: Mapping[str, float], env: int) -> Iterator[Hint]:
    """A penalty that is never due is healthy, and so is a bonus of 1 for staying alive or upright."""
    kinds, sizes = counted.hints(weights), {name: abs(share) for name, share in counted.shares(weights).items()}
    for name, series in counted.raw.items():
        known = np.isfinite(series)
        if not weights[name] or (count := int(known.sum())) < LEAST_STEPS:
            continue
        last, throughout = int(counted.at[known][-1]), f"in every env for {count} steps"
        is_bonus = weights[name] > 0.0 and abs(float(np.median(series[known])) - 1.0) < 0.05
        others = sum(size for other, size in sizes.items() if other != name)
        if kinds.get(name) == "always zero" and weights[name] > 0.0:
            yield Hint("dead term", name, f"It has paid nothing {throughout}, so it teaches nothing.", last, env)
        elif kinds.get(name) == "constant" and not is_bonus:
            evidence = f"It has been {series[known][-1]:.3g} {throughout}, whatever the policy did."
            yield Hint("constant term", name, evidence, last, env)
        elif sum(map(bool, sizes.values())) > 2 and sizes[name] > _DROWNING * others and not is_bonus:
            evidence = f"It is {sizes[name] / others:,.0f} times as large as all other terms together."
            yield Hint("drowns the rest", name, evidence, int(counted.at[np.nanargmax(np.abs(series))]), env)


def of_falling(env: Env, tape: Tape, counted: Statistics) -> Iterator[Hint]:
    """Falling pays if staying up for PPO's horizon costs more than the step in which an episode fails."""
    if len(counted.at) < LEAST_STEPS:
        return
    cfg, causes = env.cfg, env.buffers["termination/values"].labels[0] or ()
    harmless = {BLOW_UP, "time_out", *filter(_GOOD_END.search, causes)}
    harmless |= {cause for cause, term in getattr(cfg, "terminations", {}).items() if term and term.time_out}
    recent = takewhile(lambda episode: episode.step >= counted.at[0], islice(tape.episodes(), _SEARCHED_EPISODES))
    failed = (episode for episode in recent if episode.step <= counted.at[-1] and harmless.isdisjoint(episode.causes))
    if failures := list(islice(failed, _AVERAGED_FAILURES)):
        per_second = np.nansum([np.zeros(len(counted.at)), *counted.rewards.values()], axis=0)
        staying = float(np.median(per_second)) * env.step_dt
        falling = np.mean([float(tape.tensor(each.step, "reward/total")[each.env, 0]) for each in failures])
        horizon = min(1.0 / max(1.0 - cfg.agent.algorithm.gamma, 1e-9), env.max_episode_length / 2.0)
        if staying < 0.0 and staying * horizon < falling:
            evidence = (
                f"A step earns {staying:.3g}, so staying for {horizon:.0f} more costs {-staying * horizon:.3g}. A step "
                f"that fails earns {falling:.3g}. Pay for staying alive, or lower the penalties."
            )
            yield Hint("falling pays", _listed(failures[0].causes), evidence, failures[0].step, failures[0].env)


def _where_most(motion: Motion, values: np.ndarray) -> tuple[int, int]:
    """The step and the env of the largest of `values`."""
    step, env = np.unravel_index(np.nan_to_num(values, nan=-np.inf).argmax(), values.shape)
    return int(motion.steps[step]), motion.envs[env]


def _typical_step(motion: Motion, flags: np.ndarray) -> tuple[int, int]:
    """A step and an env to show: the middle one of the flagged steps, in the env that has the most of them."""
    env = int(np.nan_to_num(flags).sum(axis=0).argmax())
    steps = motion.steps[flags[:, env] > 0]
    return int(steps[len(steps) // 2]), motion.envs[env]


def of_gait(motion: Motion) -> Iterator[Hint]:
    """Only the steps in which the robot walks count."""
    if motion.why_no_gait or len(motion.steps) < LEAST_STEPS:
        return
    standing = motion.anatomy["standing_height"]
    if (walking := motion.speed > _WALKING * standing).sum() < LEAST_STEPS:
        return
    low, speed = walking & (motion.trunk_height < _CRAWLING * standing), motion.speed[walking].mean()
    if low.sum() >= max(_OFTEN * walking.sum(), LEAST_STEPS):
        evidence = (
            f"For {low.sum() / walking.sum():.0%} of its walking, its trunk is about "
            f"{np.median(motion.trunk_height[low]):.3f} m high. In its default pose that is {standing:.3f} m."
        )
        yield Hint("crawls", motion.anatomy["asset"], evidence, *_typical_step(motion, low))
    rows = motion.foot_rows(walking)
    dragged = [k for k, row in enumerate(rows) if row["duty factor"] > _DRAGGING]
    if dragged := [k for k in dragged if (rows[k]["clearance [m]"] or 0.0) < _LEAST_LIFT * standing]:
        worst = max(dragged, key=lambda k: rows[k]["duty factor"])
        row, names = rows[worst], [rows[k]["foot"] for k in dragged]
        evidence = (
            f"At {speed:.2f} m/s, {row['foot']} is down {row['duty factor']:.0%} of the time, slides at "
            f"{row['slip [m/s]']:.2f} m/s, and rises {1000 * (row['clearance [m]'] or 0.0):.0f} mm."
        )
        where = _typical_step(motion, walking & motion.feet.down[..., worst])
        yield Hint("never lifts", _listed(names), evidence, *where)


def of_joints(motion: Motion) -> Iterator[Hint]:
    rows = motion.joint_rows() if len(motion.steps) >= LEAST_STEPS else []
    excess = [(row["peak speed"] or 0.0) / (row["speed limit"] or np.inf) for row in rows]
    if fast := [row["joint"] for row, share in zip(rows, excess, strict=True) if share > _TOO_FAST]:
        row = rows[worst := int(np.argmax(excess))]
        evidence = (
            f"{row['joint']} reaches a speed of {row['peak speed']:.3g}, and its limit is {row['speed limit']:.3g}."
        )
        where = _where_most(motion, motion.joint_loads["peak speed"][..., worst])
        yield Hint("too fast", _listed(fast), evidence, *where)
    for column, state in (("at a limit", "at an end of its range"), ("saturated", "at its largest effort")):
        shares = [row[column] or 0.0 for row in rows]
        if names := [row["joint"] for row, share in zip(rows, shares, strict=True) if share > _AT_A_LIMIT]:
            evidence = f"{rows[worst := int(np.argmax(shares))]['joint']} is {state} {shares[worst]:.0%} of the time."
            yield Hint(column, _listed(names), evidence, *_typical_step(motion, motion.joint_loads[column][..., worst]))


def _is_steered(env: Env, term_cfg: Any) -> bool:
    """Whether an observation term reads a command that is being set by hand, which may well be constant."""
    command = getattr(term_cfg, "params", {}).get("command_name")
    by_hand = env.buffers.entries.get(f"command/{command}/overridden")
    return by_hand is not None and bool(by_hand.tensor.any())


def of_observations(env: Env, tape: Tape, envs: Sequence[int], first: int, last: int) -> Iterator[Hint]:
    """By term, for the groups that the actor sees. A direct task's group counts as one term."""
    cfg, groups = env.cfg, observation_buffers(env.buffers)
    agent, group_cfgs = cfg.agent, getattr(cfg, "observations", {})
    for group in agent.obs_groups.get("actor", ["policy"]):
        if group not in groups or not tape.stores(name := groups[group].name):
            continue
        steps, values = tape.block(name, envs, first, last)
        terms = np.array([label.partition(".")[0] if "." in label else group for label in tape.labels(name)])
        term_cfgs = getattr(group_cfgs.get(group), "terms", {})
        for term in (term for term in dict.fromkeys(terms.tolist()) if not _is_steered(env, term_cfgs.get(term))):
            own = values[..., terms == term]
            if (known := np.isfinite(own).all(axis=(1, 2))).sum() < LEAST_STEPS:
                continue
            own, at = own[known].astype(np.float64), steps[known]
            sizes = np.sqrt(np.mean(own**2, axis=(0, 1)))
            if not np.ptp(own, axis=(0, 1)).any() and len(envs) > 1:
                evidence = f"It has not changed in {len(at)} steps, and is the same in {len(envs)} envs."
                yield Hint("constant observation", term, evidence, int(at[-1]), envs[0])
            elif sizes.max() > _LARGE[agent.actor.obs_normalization]:
                step, place, _ = np.unravel_index(np.abs(own).argmax(), own.shape)
                evidence = f"Its size is about {sizes.max():.3g}, and a network learns best near 1. Give it a scale."
                yield Hint("out of scale", term, evidence, int(at[step]), envs[place])
