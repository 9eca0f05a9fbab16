"""`workbench bench`: time a step in each mode, and its physics alone, at one env count or several."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from typing import Any

from workbench.cli import options
from workbench.probes.benchmark import benchmark
from workbench.probes.benchmark_plot import plot_format, save_plot, times_ms
from workbench.runtime.compiling import compile_progress
from workbench.utils.errors import ConfigError
from workbench.utils.text import table


def run(args: Namespace) -> None:
    if args.sweep and args.num_envs is not None:
        raise ConfigError("Give either --sweep or --num-envs.")
    if args.plot:
        plot_format(args.plot)
    results = []
    try:
        for count in args.sweep or [args.num_envs]:
            results.append(_measure(args, count))
    finally:
        if results:  # also those before a count that does not fit, or before Ctrl-C
            _report(args, results)


def _report(args: Namespace, results: list[dict[str, Any]]) -> None:
    first = results[0]
    envs = "" if args.sweep else f", {first['num_envs']} envs"
    title = f"{first['task']}{envs} on {first['device']} ({first['device_name']})"
    if args.json:
        print(options.as_json(results if args.sweep else first))
    elif args.sweep:
        print(f"{title}; times in ms", *table([_sweep_row(result) for result in results]), sep="\n")
    else:
        print(title, *table(_mode_rows(first)), sep="\n")
        print(f"{first['env_steps_per_s']:,.0f} env steps per second, in {first['memory_mib']:,.1f} MiB")
    if args.plot:
        save_plot(results, title, args.plot)


def _measure(args: Namespace, num_envs: int | None) -> dict[str, Any]:
    task, build = options.task(Namespace(**vars(args) | {"num_envs": num_envs}), "captured")
    with redirect_stdout(sys.stderr), compile_progress():
        return {"task": task, **benchmark(build, args.blocks, args.steps, args.warmup)}


def _mode_rows(result: dict[str, Any]) -> list[dict[str, str]]:
    switches = {mode: f"{ms:.0f}" for mode, ms in result["switch_ms"].items()}
    return [
        {
            "": name,
            "ms per step": f"{ms:.3f}",
            "over physics": f"{ms / result['physics_ms']:.2f}x",
            "ms to switch to it": switches.get(name, ""),
        }
        for name, ms in times_ms(result).items()
    ]


def _sweep_row(result: dict[str, Any]) -> dict[str, str]:
    return {
        "envs": f"{result['num_envs']:,}",
        **{name: f"{ms:.3f}" for name, ms in times_ms(result).items()},
        "over physics": f"{result['captured_over_physics']:.2f}x",
        "env steps per second": f"{result['env_steps_per_s']:,.0f}",
        "MiB": f"{result['memory_mib']:,.1f}",
        "slowest switch": f"{max(result['switch_ms'].values()):.0f}",
    }
