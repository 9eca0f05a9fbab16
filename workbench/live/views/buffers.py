"""The buffers of the moment on show: a list with statistics, and one of them in detail."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from workbench.live.histograms import histogram
from workbench.live.session import Session
from workbench.live.topics import topic
from workbench.live.viewer import Viewer
from workbench.probes.inspector import derived_from, describe, row_of, summaries
from workbench.runtime import checks
from workbench.runtime.errors import ConfigError, lookup, require_choice
from workbench.sim.tiers import DerivedBuffer

if TYPE_CHECKING:
    from workbench.live.runner import Runner

_ENVS, _ELEMENTS, _LINES, _STEPS = 64, 96, 8, 300
_INTERNAL = ("newton", "solver", "constant", "program", "random", "telemetry", "terrain")


def _catalogue(viewer: Viewer) -> dict[str, Any]:
    """Name to buffer; for a recording, name to track."""
    if isinstance(viewer, Session):
        return {name: buffer for name, buffer in viewer.env.buffers.items() if buffer.owner != "inspector"}
    return viewer.tape.segment(viewer.moment.step).tracks


def _group(name: str, entry: Any) -> str:
    tier = getattr(
        entry,
        "tier",
        None if name.startswith(("action/", "reward/", "termination/", "env/", "command/", "observation/")) else 1,
    )
    return f"tier{tier}" if tier else "solver" if name.partition("/")[0] in _INTERNAL else "managers"


def _values(viewer: Viewer, name: str, entry: Any) -> torch.Tensor | None:
    """What it held at the moment on show. A Tier-2 value is derived from that moment's Tier 1."""
    moment = viewer.moment
    if moment.kind == "live" or not isinstance(entry, DerivedBuffer):
        return moment.values(name)
    inputs = [values for source in entry.inputs if (values := moment.values(source.name)) is not None]
    return derived_from(entry, inputs) if len(inputs) == len(entry.inputs) else None


def _about(viewer: Viewer, name: str, entry: Any) -> dict[str, Any]:
    if not isinstance(viewer, Session):
        return {"name": name, "shape": (viewer.num_envs, len(entry.labels)), "unit": entry.unit, "role": "stored"}
    about = describe(entry) | {"address": hex(entry.tensor.data_ptr())}
    return about if viewer.cursor is None else about | {"cache": None, "age": None}


def _are_open_limits(name: str, values: torch.Tensor) -> bool:
    """Whether what is not finite in a buffer only says that a joint, a clip or a bound has no end."""
    return name.endswith(("_limits", ".settings", "clip", "bounds", "_threshold")) and not values.isnan().any()


@topic("buffers")
def listing(runner: Runner, group: str) -> dict[str, Any]:
    require_choice("group of buffers", group, ("tier1", "tier2", "managers", "solver"))
    viewer = runner.viewer
    chosen = {name: entry for name, entry in _catalogue(viewer).items() if _group(name, entry) == group}
    known = {name: values for name, entry in chosen.items() if (values := _values(viewer, name, entry)) is not None}
    statistics = {
        name: vars(summary) | {"open_limits": bool(summary.non_finite) and _are_open_limits(name, values)}
        for (name, values), summary in zip(known.items(), summaries(list(known.values())), strict=True)
    }
    return {"buffers": [_about(viewer, name, entry) | statistics.get(name, {}) for name, entry in chosen.items()]}


def history(viewer: Viewer, name: str) -> tuple[np.ndarray, np.ndarray, list[str], bool]:
    """Steps, the selected env's numbers in each, their labels, and whether that is every step.

    Buffers that the tape does not lead to are sampled once per frame, for as long as they are on show.
    """
    entry, tape, env = lookup("buffer", name, _catalogue(viewer)), viewer.tape, viewer.selected_env
    last = min(viewer.moment.step + _STEPS // 2, tape.last or 0)
    sources = [source.name for source in getattr(entry, "inputs", ())] or [name]
    if all(map(tape.stores, sources)):
        steps, inputs = zip(*(tape.series(source, env, last - _STEPS, last) for source in sources), strict=True)
        if not isinstance(entry, DerivedBuffer) or not len(steps[0]):
            return steps[0], inputs[0], list(tape.labels(sources[0])), True
        derived = derived_from(entry, [torch.from_numpy(values).to(entry.tensor.device) for values in inputs])
        return steps[0], derived.reshape(len(derived), -1).cpu().numpy(), entry.element_labels(), True
    samples = viewer.cached(f"samples of {name}", (env, entry.shape), lambda: deque(maxlen=_STEPS))
    moment, labels = viewer.moment, entry.element_labels()[:4096]
    if moment.kind == "live" and (values := moment.values(name)) is not None:
        while samples and samples[-1][0] >= moment.step:
            samples.pop()
        samples.append((moment.step, row_of(values, env, viewer.num_envs)[:4096].astype(np.float32)))
    rows = np.array([row for _, row in samples], np.float32).reshape(
        len(samples), -1 if samples and labels else len(labels)
    )
    return np.array([step for step, _ in samples]), rows, labels, False


@topic("buffer")
def detail(runner: Runner, name: str, element: int = 0) -> dict[str, Any]:
    """The heat map has the block of envs with the selected one in it, and the block of elements with `element`."""
    viewer = runner.viewer
    entry = lookup("buffer", name, _catalogue(viewer))
    about, values = _about(viewer, name, entry), _values(viewer, name, entry)
    if values is None:
        raise ConfigError(f"{name} is not kept for past steps. Simulate a step again to see it, or go back to live.")
    if not values.numel():
        raise ConfigError(f"{name} is empty.")
    rows = values.reshape(len(torch.atleast_1d(values)), -1)
    labels = entry.element_labels() if isinstance(entry, DerivedBuffer) else viewer.moment.labels(name)
    per_env, element = len(rows) == viewer.num_envs, min(checks.integer("element", element), rows.shape[1] - 1)
    row = viewer.selected_env if per_env else 0
    first_env, first, line = row // _ENVS * _ENVS, element // _ELEMENTS * _ELEMENTS, element // _LINES * _LINES
    shown = slice(first, first + _ELEMENTS)
    steps, series, series_labels, every_step = history(viewer, name)
    has_cache = about.get("cache") in ("fresh", "stale")
    return about | {
        "per_env": per_env,
        "element": element,
        "elements": rows.shape[1],
        "first_env": first_env,
        "first_element": first,
        "labels": labels[shown],
        "heat": rows[first_env : first_env + _ENVS, shown].float().cpu().numpy().copy(),
        "values": rows[row, shown].tolist(),
        "cached": entry.tensor.reshape(rows.shape)[row, shown].tolist() if has_cache else None,
        "histogram": histogram(rows[:, element].cpu().numpy()),
        "steps": steps.astype(np.float64),
        "lines": {label: series[:, line + k].copy() for k, label in enumerate(series_labels[line : line + _LINES])},
        "every_step": every_step,
    }
