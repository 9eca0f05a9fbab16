"""Benchmark results as a picture."""

import io
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from workbench.utils.errors import require_choice
from workbench.utils.extras import needs_extra
from workbench.utils.files import write_atomically

Results = Sequence[Mapping[str, Any]]


def plot_format(path: str | Path) -> str:
    """The file's format. Raises if it could not be drawn, so call it before measuring."""
    suffix = Path(path).suffix.lower()
    require_choice("plot format", suffix, (".png", ".svg", ".pdf"))
    with needs_extra("plot", "matplotlib"):
        import_module("matplotlib")
    return suffix[1:]


def save_plot(results: Results, title: str, path: str | Path) -> None:
    """Bars for one result; for several, time, throughput and memory against the env count."""
    kind = plot_format(path)
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 3.8) if len(results) > 1 else (7, 3), layout="constrained")
    figure.suptitle(title, parse_math=False)
    if len(results) > 1:
        _draw_sweep(figure, sorted(results, key=lambda result: result["num_envs"]))
    else:
        _draw_bars(figure.subplots(), times_ms(results[0]))
    picture = io.BytesIO()
    figure.savefig(picture, format=kind, dpi=150)
    write_atomically(path, picture.getvalue())


def times_ms(result: Mapping[str, Any]) -> dict[str, float]:
    return {**result["step_ms"], "physics alone": result["physics_ms"]}


def _draw_bars(axes: Any, times: Mapping[str, float]) -> None:
    bars = axes.barh(list(times), list(times.values()), color=[f"C{index}" for index in range(len(times))])
    axes.bar_label(bars, fmt="%.3g", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set_xlabel("ms per step")


def _draw_sweep(figure: Any, results: Results) -> None:
    time, throughput, memory = panels = figure.subplots(1, 3)
    counts = [result["num_envs"] for result in results]
    for name in times_ms(results[0]):
        times, style = [times_ms(result)[name] for result in results], "k:" if name == "physics alone" else "o-"
        time.loglog(counts, times, style, label=name)
        throughput.loglog(counts, [1e3 * count / ms for count, ms in zip(counts, times, strict=True)], style)
    memory.loglog(counts, [result["memory_mib"] for result in results], "o-", color="gray")
    time.legend()
    for axes, label in zip(panels, ("ms per step", "env steps per second", "memory, MiB"), strict=True):
        axes.set(xlabel="envs", ylabel=label)
        axes.set_xticks(counts, [f"{count:,}" for count in counts])
        axes.set_xticks([], minor=True)
        axes.grid(alpha=0.3)
