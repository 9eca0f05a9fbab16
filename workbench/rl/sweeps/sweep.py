"""`wb.sweep`, and `workbench sweep` beneath its options."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from workbench.rl.evaluation.measuring import checked_measures
from workbench.rl.policies.checkpoints import checkpoints_in, last_iteration_in
from workbench.rl.runs.comparison import Findings, noting
from workbench.rl.sweeps import plan
from workbench.rl.sweeps.plan import Run
from workbench.rl.sweeps.post import Post
from workbench.rl.sweeps.ranking import Sweep
from workbench.rl.sweeps.together import train_together
from workbench.rl.training import ranks
from workbench.rl.training.resuming import task_values
from workbench.rl.training.start import chosen_folder, num_envs_to_train, start_run
from workbench.runtime.compiling import compile_progress
from workbench.tasks.overrides import editable, overlaid
from workbench.tasks.registry import env_cfg
from workbench.utils import checks
from workbench.utils.errors import ConfigError


def _is_finished(run: Run, folder: Path) -> bool:
    return (last_iteration_in(folder / run.name) or 0) >= run.cfg.agent.max_iterations


def _train(task: Any, runs: list[Run], folder: Path, resume: bool, device: str, reset_bad_envs: bool) -> Findings:
    found, num_envs = Findings(), runs[0].cfg.scene.num_envs if runs else 1
    for group in plan.groups_of(runs, num_envs):
        if resume and all(_is_finished(run, folder) for run in group):
            continue
        with noting(found.problems, ", ".join(run.name for run in group)), compile_progress():
            if len(group) > 1:
                failures = train_together(group, folder, resume, task_values(task), device, reset_bad_envs)
                found.problems += [f"{name}: {cause}" for name, cause in failures.items()]
            else:
                path, with_values = folder / group[0].name, partial(overlaid, values=editable(group[0].cfg))
                going_on = resume and bool(checkpoints_in(path))
                start_run(task, with_values, path, resume=going_on, device=device, reset_bad_envs=reset_bad_envs)
    return found


def run_sweep(
    task: Any,
    cfg: Any,
    vary: Mapping[str, Sequence[Any]],
    iterations: int | None,
    seeds: Sequence[int] | None,
    folder: Path,
    resume: bool,
    num_envs: int | None,
    device: Any,
    episodes: int,
    reset_bad_envs: bool,
) -> Sweep | None:
    """`cfg` is `task` with the command's settings. Only rank 0 gets the report."""
    cfg, episodes = cfg.replace(), checks.integer("The number of episodes", episodes)
    checked_measures(cfg)
    if iterations is not None:
        cfg.agent.max_iterations = checks.integer("The number of iterations", iterations, at_least=1)
    if num_envs is not None:
        cfg.scene.num_envs = checks.integer("The number of envs", num_envs, at_least=1)
    runs = plan.runs_of(cfg, vary, seeds)
    post, device = Post(), ranks.own_device(device)
    if ranks.own() == 0:
        num_envs = plan.claim(
            folder, runs, cfg.scene.num_envs or (None if resume else num_envs_to_train(cfg.agent, device)), resume
        )
    folder, num_envs = post.exchange((folder, num_envs))[0]
    for run in runs:
        run.cfg.scene.num_envs = num_envs
    own = runs[ranks.own() :: ranks.count()]
    with ranks.alone():
        found = _train(task, own, folder, resume, device, reset_bad_envs)
        for run in (run for run in own if checkpoints_in(folder / run.name)):
            found.add(folder / run.name, run.name, cfg, episodes if _is_finished(run, folder) else 0, device)
    parts = post.exchange(found)
    if ranks.own():
        return None
    whole = Findings()
    whole.problems = [problem for part in parts for problem in part.problems]
    for field in ("settings", "curves", "evaluations"):
        merged = {name: value for part in parts for name, value in getattr(part, field).items()}
        setattr(whole, field, {run.name: merged[run.name] for run in runs if run.name in merged})
    if not whole.settings:
        if not resume and not any(folder.glob("*/")):
            (folder / plan.PLAN_FILE).unlink()
        raise ConfigError(f"No run of the sweep could be trained. {' '.join(whole.problems[:3])}")
    return Sweep(folder, runs, whole)


def sweep(
    task: Any,
    vary: Mapping[str, Sequence[Any]],
    iterations: int | None = None,
    *,
    seeds: Sequence[int] | None = None,
    log_dir: str | Path | None = None,
    resume: bool = False,
    num_envs: int | None = None,
    device: Any = None,
    episodes: int = 256,
    reset_bad_envs: bool = False,
) -> Sweep | None:
    """Train every combination of the values that `vary` lists for some settings, and rank them by the task's measures.

    Each run has `num_envs` envs, and a folder in `log_dir`. Under `torchrun`, ranks other than 0 return None.
    """
    cfg = env_cfg(task)
    folder = chosen_folder(cfg, log_dir, resume, "_sweep")
    return run_sweep(cfg, cfg, vary, iterations, seeds, folder, resume, num_envs, device, episodes, reset_bad_envs)
