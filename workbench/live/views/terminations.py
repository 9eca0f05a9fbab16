"""How episodes end."""

from itertools import islice, takewhile
from typing import Any

import numpy as np

from workbench.live.session.live_session import Session
from workbench.live.worker.runner import Runner
from workbench.live.worker.topics import topic
from workbench.probes.statistics import Statistics

_SMOOTHING_STEPS, _EPISODES = 20, 12


def rates(session: Session, counted: Statistics) -> dict[str, np.ndarray]:
    """For each cause, the episodes that it ended per env and simulated minute, over the last `_SMOOTHING_STEPS`."""
    per_minute = 60.0 / (session.step_dt * session.num_envs)

    def rate(counts: np.ndarray) -> np.ndarray:
        sums, ends = np.concatenate([[0.0], np.nancumsum(counts)]), np.arange(1, len(counts) + 1)
        starts = np.maximum(ends - _SMOOTHING_STEPS, 0)
        return np.where(np.isnan(counts), np.nan, per_minute * (sums[ends] - sums[starts]) / (ends - starts))

    return {name: rate(counts) for name, counts in counted.endings.items()}


@topic("terminations")
def terminations(runner: Runner) -> dict[str, Any]:
    session = runner.session
    counted = session.statistics()
    length = counted.mean_episode_length
    return {
        "causes": [
            {"name": name, "count": counted.ends[name], "rate": rate.astype(np.float32)}
            for name, rate in rates(session, counted).items()
        ],
        "steps": counted.at,
        "episodes": counted.episodes,
        "failures": counted.failures,
        "mean_s": None if length is None else length * session.step_dt,
        "lengths": {"low": 0.0, "high": counted.limit * session.step_dt, "counts": counted.lengths.astype(np.float32)},
        "edits": session.edit_labels("termination"),
        "smoothing": _SMOOTHING_STEPS,
    }


@topic("episodes")
def episodes(runner: Runner) -> dict[str, Any]:
    """The latest among the kept steps, of those that the statistics count."""
    since = runner.session.telemetry.read().since
    counted = takewhile(lambda episode: episode.step > since, runner.session.tape.episodes())
    return {"episodes": [vars(episode) for episode in islice(counted, _EPISODES)]}
