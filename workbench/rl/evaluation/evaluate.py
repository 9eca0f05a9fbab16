"""`wb.evaluate`, and `workbench eval` beneath its options."""

import warnings
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from torch import Tensor

from workbench.envs.agent import check_agent
from workbench.envs.cfg import MeasureCfg
from workbench.managers.termination import BLOW_UP
from workbench.rl.evaluation.measuring import checked_measures
from workbench.rl.evaluation.report import Episodes, Evaluation, Robustness
from workbench.rl.evaluation.robustness import Disturbed, conditions_for
from workbench.rl.evaluation.trials import Runner, Trial, trials_of
from workbench.rl.policies.selection import NamedPolicy, chosen_policy
from workbench.runtime.compiling import compile_progress
from workbench.tasks.registry import env_cfg, make, name_of
from workbench.utils import checks
from workbench.utils.config import same
from workbench.utils.errors import ConfigError, WorkbenchWarning
from workbench.utils.files import require_new, require_writable

# Training's seeds count up from 0.
SEED = 1_000_003
# Each condition of the robustness table gets one episode for this many of the evaluation.
_FEWER = 4


def _with_sensors(cfg: Any, measures: Mapping[str, MeasureCfg]) -> Any:
    cfg = cfg.replace()
    for name, measure in measures.items():
        for sensor, wanted in measure.sensors.items():
            if not same(cfg.scene.sensors.setdefault(sensor, wanted), wanted):
                raise ConfigError(
                    f"The measure '{name}' adds a sensor '{sensor}', but the scene has another of that name."
                )
    return cfg


def _as_long_as_trained(cfg: Any, policy: NamedPolicy) -> Any:
    """Schedules are put where training ends, which for a run with more iterations is later than the task says."""
    if policy.checkpoint is None or not (agent := (policy.checkpoint.config or {}).get("agent")):
        return cfg
    iterations = policy.checkpoint.iteration * agent["num_steps_per_env"] // cfg.agent.num_steps_per_env
    return cfg.replace(agent=cfg.agent.replace(max_iterations=max(iterations, cfg.agent.max_iterations)))


def _in_order(rows: Episodes, measures: Mapping[str, MeasureCfg]) -> dict[str, Tensor]:
    kinds = ["return", "length", *measures, "ended", "metric", "reward"]
    return {name: rows[name] for name in sorted(rows, key=lambda name: kinds.index(name.partition("/")[0]))}


def _episodes(runner: Runner, policy: NamedPolicy, measures: Mapping[str, MeasureCfg]) -> dict[str, Tensor]:
    rows = {name: values for trial in trials_of(measures) for name, values in runner.run(trial, policy).items()}
    if (found := runner.watch.report() or runner.watch.overflow()) is not None:
        warnings.warn(f"Under the {policy.label}: {found}", WorkbenchWarning, stacklevel=3)
    runner.watch.clear()
    return _in_order(rows, measures)


def _robustness(cfg: Any, policy: NamedPolicy, trial: Trial, each: int, device: Any, seed: int) -> Robustness:
    conditions = conditions_for(cfg)
    with make(cfg, num_envs=each * len(conditions), device=device, seed=seed) as env:
        rows = _in_order(Runner(env, seed, Disturbed(env, conditions, seed)).run(trial, policy), trial.measures)
        labels = [condition.label(env) for condition in conditions]
    kinds = ("return", "length", *trial.measures)
    shown = [
        name for name in rows if name.partition("/")[0] in kinds or (name == f"ended/{BLOW_UP}" and rows[name].any())
    ]
    blocks = {label: {name: rows[name].view(-1, each)[k] for name in shown} for k, label in enumerate(labels)}
    return Robustness(blocks, trial.measures)


def _video_path(video: str | Path) -> Path:
    import_module("workbench.rl.evaluation.video")  # it is an extra
    if Path(video).suffix.lower() != ".mp4":
        raise ConfigError(f"A video's name must end in .mp4, got '{video}'.")
    return require_writable(require_new(video, "a video"))


def evaluate(
    task: Any,
    policy: Any = None,
    *,
    episodes: int = 256,
    baseline: Any = "random",
    robustness: bool = False,
    video: str | Path | None = None,
    device: Any = None,
    seed: int | None = None,
) -> Evaluation:
    """Measure a policy on a task's name or config, as `workbench eval` does. By default it is the shipped one.

    A policy is 'zero', 'random', 'shipped', a checkpoint, a run's folder or a function. So is the `baseline`, unless it
    is None. `robustness` adds a table for other masses, frictions, delays and pushes. `video` names a new MP4 file.
    """
    cfg, episodes = env_cfg(task), checks.integer("The number of episodes", episodes, at_least=1)
    seed, measures = SEED if seed is None else checks.integer("The seed", seed), checked_measures(cfg)
    check_agent(cfg.agent)
    policy, other = chosen_policy(policy, cfg), None if baseline is None else chosen_policy(baseline, cfg)
    cfg = _as_long_as_trained(cfg, policy)
    path, probed = None if video is None else _video_path(video), _with_sensors(cfg, measures)
    with compile_progress():
        with make(probed, num_envs=episodes, device=device, seed=seed) as env:
            policy, other, runner = policy.on(env), other and other.on(env), Runner(env, seed)
            own, others = _episodes(runner, policy, measures), None
            if other is not None:
                others = f"baseline: {other.label}", _episodes(runner, other, measures)
            subject = f"{name_of(cfg) or 'The task'} under the {policy.label}, {episodes:,} episodes on {env.device}"
        if not any(rows[f"ended/{BLOW_UP}"].any() for rows in (own, others[1] if others else own)):
            del own[f"ended/{BLOW_UP}"]
        table = None
        if robustness:
            table = _robustness(probed, policy, trials_of(measures)[0], max(episodes // _FEWER, 1), device, seed)
        if path is not None:
            import_module("workbench.rl.evaluation.video").write_video(cfg, policy, path, device, seed)
    return Evaluation(subject, measures, own, others, table)
