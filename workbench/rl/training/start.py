"""Starting or resuming a run: `wb.train`, and `workbench train` beneath its options."""

from collections.abc import Callable
from contextlib import closing, nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

from workbench.envs.agent import PpoCfg, check_agent
from workbench.probes.nan_watch import NanWatch
from workbench.rl.policies.checkpoints import load_checkpoint
from workbench.rl.training import loop, ranks, resuming
from workbench.rl.training.run_folder import RunFolder
from workbench.rl.training.trainer import Trainer
from workbench.runtime.compiling import compile_progress
from workbench.runtime.modes import ModeSpec
from workbench.sim.scene import default_num_envs
from workbench.tasks.registry import env_cfg, make, name_of
from workbench.utils import checks
from workbench.utils.cores import usable_cores
from workbench.utils.errors import ConfigError, about
from workbench.utils.files import unused_name

_MOST_ENVS_ON_A_CPU = 512


def num_envs_to_train(agent: PpoCfg, device: str) -> int:
    """The default. On a CPU it grows with the cores, which a small batch could not keep busy."""
    count = default_num_envs(device)
    if device == "cpu":
        count = min(count * max(usable_cores() // ranks.count() // 2, 1), _MOST_ENVS_ON_A_CPU)
    return min(count, agent.max_envs or count)


def check_early(agent: Any) -> None:
    """Raise for any mistake that can be found before the env is built, which takes a while."""
    if check_agent(agent).logger == "wandb":
        import_module("workbench.rl.training.wandb_log")
    if agent.distillation.teacher is not None:
        with about("agent.distillation.teacher"):
            load_checkpoint(agent.distillation.teacher)


def chosen_folder(cfg: Any, log_dir: str | Path | None, resume: bool, suffix: str = "") -> Path:
    """`log_dir`, or else a new folder under `logs` whose name is the time and then `suffix`."""
    if log_dir is not None:
        return Path(log_dir).expanduser()
    if resume:
        raise ConfigError("Resuming needs the folder to go on from as log_dir.")
    return unused_name(Path("logs", name_of(cfg) or "task"), suffix)


def start_run(
    task: Any,
    with_options: Callable[[Any], Any],
    path: Path,
    iterations: int | None = None,
    resume: bool = False,
    num_envs: int | None = None,
    device: Any = None,
    seed: int | None = None,
    modes: ModeSpec | None = None,
    reset_bad_envs: bool = False,
) -> Path:
    """`with_options` gives a copy of a config with the command's settings in it."""
    check_early((cfg := with_options(task)).agent)
    with (
        RunFolder(path, resume) if ranks.own() == 0 else nullcontext() as folder,
        ranks.joined(device) as device,
        compile_progress(),
    ):
        path, start = ranks.from_first((path, resuming.read_start(folder.start) if folder and folder.start else None))
        if start is not None:
            with about(f"The settings in '{start.path}'"):
                own = resuming.continued(task, start.checkpoint)
            check_early((cfg := with_options(own)).agent)
        if iterations is not None:
            cfg.agent.max_iterations = iterations
        if start is not None and start.checkpoint.iteration >= cfg.agent.max_iterations:
            done = start.checkpoint.iteration
            raise ConfigError(f"'{path}' has {done} iterations already. Ask for more with --iterations.")
        seed = checks.integer("The seed", cfg.seed if seed is None else seed) + ranks.own()
        if num_envs is None and cfg.scene.num_envs is None:
            num_envs = num_envs_to_train(cfg.agent, device)
        with (
            make(cfg, num_envs=num_envs, device=device, seed=seed, modes=modes) as env,
            closing(NanWatch(env, reset_bad=True)) if reset_bad_envs else nullcontext() as watch,
            closing(Trainer(env, task_values=resuming.task_values(task), is_new=start is None)) as trainer,
        ):
            if start is not None and (why := trainer.resume(start)) and folder:
                print(f"The networks go on from '{start.path}', but the envs start anew. {why}", flush=True)
            loop.train(trainer, folder, watch)
            if watch is not None and (report := watch.report()) is not None:
                print(f"{watch.resets:,} episodes were ended by blow-ups. The first: {report}", flush=True)
    return path


def train(
    task: Any,
    iterations: int | None = None,
    *,
    log_dir: str | Path | None = None,
    resume: bool = False,
    num_envs: int | None = None,
    device: Any = None,
    seed: int | None = None,
    modes: ModeSpec | None = None,
    reset_bad_envs: bool = False,
) -> Path:
    """Train a policy for a task's name or config, as `workbench train` does, and return the run's folder.

    That is `log_dir`, or else a new folder under `logs`. `iterations` counts resumed ones too.
    """
    cfg = env_cfg(task)
    if iterations is not None:
        iterations = checks.integer("The number of iterations", iterations, at_least=1)
    path = chosen_folder(cfg, log_dir, resume)
    return start_run(
        cfg, lambda own: own.replace(), path, iterations, resume, num_envs, device, seed, modes, reset_bad_envs
    )
