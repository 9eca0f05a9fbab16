"""What each command does."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import AbstractContextManager, redirect_stdout
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

from workbench.probes.benchmark import benchmark
from workbench.rl.choice import choose_policy
from workbench.runtime import checks
from workbench.runtime.compiling import WHY_SLOW, watch_compiler
from workbench.runtime.context import resolve_device
from workbench.runtime.errors import ConfigError, lookup
from workbench.runtime.text import table
from workbench.tasks.config_files import load_config, save_config, with_assignment
from workbench.tasks.from_robot import task_from_robot
from workbench.tasks.registry import BUILT_IN, all_tasks, make, task_cfg


def _modes(text: str | None) -> Any:
    if text is None or not set(text) & set("{="):
        return text
    try:
        return json.loads(text) if "{" in text else dict(pair.split("=") for pair in text.replace(" ", "").split(","))
    except ValueError:
        raise ConfigError(
            f"--modes takes a mode, pairs such as reward=stable,scene=eager, or JSON; got {text!r}."
        ) from None


def _cfg(args: Namespace) -> tuple[str, Any]:
    if (args.robot and args.task) or (args.fix_base and not args.robot):
        raise ConfigError("Give either TASK or --robot; --fix-base goes with --robot.")
    title = Path(args.robot or args.task or "Ant").name
    cfg = task_from_robot(args.robot, fix_base=args.fix_base) if args.robot else task_cfg(args.task or "Ant")
    if args.config:
        cfg = load_config(cfg, args.config)
    return title, reduce(with_assignment, args.set, cfg)


def _task(args: Namespace, modes: Any) -> tuple[str, Callable[[], Any]]:
    """The task's title and a function that builds it. What can be checked quickly is checked now."""
    title, cfg = _cfg(args)
    return title, partial(
        make, cfg, num_envs=args.num_envs, device=resolve_device(args.device), seed=args.seed, modes=modes
    )


def serve(args: Namespace) -> None:
    title, build = _task(args, _modes(args.modes))
    policy = choose_policy(args.policy, None if args.robot else title)
    from workbench.apps import server  # loads Panel, which the other commands do not need

    server.serve(build, policy, title, args.port, not args.no_browser)


def _compile_progress() -> AbstractContextManager[None]:
    compiled: list[str] = []

    def progress(module: str, was_compiled: bool) -> None:
        if was_compiled:
            print(f"  compiled {module}" if compiled else WHY_SLOW, file=sys.stderr)
            compiled.append(module)

    return watch_compiler(progress)


def train(args: Namespace) -> None:
    title, cfg = _cfg(args)
    from workbench.rl import ranks, settings, training  # loads rsl_rl and TensorBoard

    folder, chosen = (
        Path(args.log_dir or Path("logs", title.replace(":", "_"))).expanduser(),
        settings.settings_for(title),
    )
    if args.iterations is not None:
        chosen = replace(chosen, iterations=checks.integer("--iterations", args.iterations, at_least=1))
    training.starting_checkpoint(folder, args.resume)  # refuses now, before the wait for the env
    with ranks.joined(args.device) as (rank, device), _compile_progress():
        seed = checks.integer("The seed", cfg.seed if args.seed is None else args.seed) + rank
        with make(cfg, num_envs=args.num_envs, device=device, seed=seed, modes=_modes(args.modes)) as env:
            training.train(env, chosen, folder, args.resume)


def bench(args: Namespace) -> None:
    title, build = _task(args, "captured")
    with redirect_stdout(sys.stderr), _compile_progress(), build() as env:
        result = {"task": title, **benchmark(env, args.blocks, args.steps, args.warmup)}
    if args.json:
        print(json.dumps(result, indent=2))
        return
    times = {**result["step_ms"], "physics alone": result["physics_ms"]}
    rows = [
        {"": name, "ms per step": f"{ms:.3f}", "over physics": f"{ms / result['physics_ms']:.2f}x"}
        for name, ms in times.items()
    ]
    print(f"{title}, {result['num_envs']} envs on {result['device']} ({result['device_name']})", *table(rows), sep="\n")


def _on_disk(name: str) -> bool | None:
    """None for a task of another package, whose code is not run just to list it."""
    if name not in BUILT_IN:
        return None
    return all(
        getattr(getattr(asset, "source", None), "on_disk", True) for asset in task_cfg(name).scene.assets.values()
    )


def tasks(args: Namespace) -> None:
    if args.export:
        save_config(_cfg(args)[1], args.export)
        print(f"Wrote {args.export}")
        return
    if args.robot or args.config or args.set:
        raise ConfigError("--robot, --config and --set need --export here.")
    listed = all_tasks() if args.task is None else {args.task: lookup("task", args.task, all_tasks())}
    rows = [
        {"task": name, "observations": task.observations, "actions": task.actions, "robot_on_disk": _on_disk(name)}
        for name, task in listed.items()
    ]
    if args.json:
        print(json.dumps(rows, indent=2))
        return
    words = {"None": "?", "True": "yes", "False": "no, downloads on first use"}
    print(
        *table([{key.replace("_", " "): words.get(str(value), value) for key, value in row.items()} for row in rows]),
        sep="\n",
    )
