"""What each command does."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from typing import Any

from workbench.probes.benchmark import benchmark
from workbench.runtime.compiling import WHY_SLOW, watch_compiler
from workbench.runtime.context import resolve_device
from workbench.runtime.errors import ConfigError
from workbench.runtime.text import table
from workbench.tasks.registry import make, task_cfg


def _modes(text: str | None) -> Any:
    if text is None or not set(text) & set("{="):
        return text
    try:
        return json.loads(text) if "{" in text else dict(pair.split("=") for pair in text.replace(" ", "").split(","))
    except ValueError:
        raise ConfigError(
            f"--modes takes a mode, pairs such as reward=stable,scene=eager, or JSON; got {text!r}."
        ) from None


def _task(args: Namespace, modes: Any) -> tuple[str, Callable[[], Any]]:
    """The task's title and a function that builds it. What can be checked quickly is checked now."""
    title = args.task or "Ant"
    cfg = task_cfg(title)
    return title, partial(
        make, cfg, num_envs=args.num_envs, device=resolve_device(args.device), seed=args.seed, modes=modes
    )


def serve(args: Namespace) -> None:
    title, build = _task(args, _modes(args.modes))
    from workbench.apps import server  # loads Panel, which the other commands do not need

    server.serve(build, title, args.port, not args.no_browser)


def bench(args: Namespace) -> None:
    title, build = _task(args, "captured")
    compiled: list[str] = []

    def progress(module: str, was_compiled: bool) -> None:
        if was_compiled:
            print(f"  compiled {module}" if compiled else WHY_SLOW, file=sys.stderr)
            compiled.append(module)

    with redirect_stdout(sys.stderr), watch_compiler(progress), build() as env:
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
