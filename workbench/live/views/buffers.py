"""The buffers of the moment on show: a list with statistics, and one of them in detail."""

from collections import deque
from typing import Any

import numpy as np
import torch

from workbench.live.histograms import histogram
from workbench.live.session.live_session import Session
from workbench.live.session.viewer import Viewer
from workbench.live.worker.runner import Runner
from workbench.live.worker.topics import topic
from workbench.probes.inspector import derived_from, describe, in_use, row_of, summaries
from workbench.sim.assets.tiers import DerivedBuffer
from workbench.utils import checks
from workbench.utils.errors import ConfigError, lookup, require_choice

_ENVS, _ELEMENTS, _LINES, _STEPS = 64, 96, 8, 300
_INTERNAL = ("newton", "solver", "constant", "program", "random", "telemetry", "terrain")
# A recording's tracks have no tier. Those that have none of these owners belong to the scene, and are Tier 1.
_OF_MANAGERS = ("action", "reward", "termination", "env", "command", "observation", "signal")
# A buffer that the tape does not hold is sampled for its history, up to this many of its numbers.
_SAMPLED_ELEMENTS = 4096


def _catalogue(viewer: Viewer) -> dict[str, Any]:
    """Name to buffer; for a recording, name to track."""
    if isinstance(viewer, Session):
        return dict(viewer.env.buffers.items())
    return viewer.tape.segment(viewer.moment.step).tracks


def _group(name: str, entry: Any) -> str:
    owner = name.partition("/")[0]
    tier = getattr(entry, "tier", None if owner in _OF_MANAGERS else 1)
    return f"tier{tier}" if tier else "solver" if owner in _INTERNAL else "managers"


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


def _per_env(viewer: Viewer, entry: Any) -> bool:
    return not isinstance(viewer, Session) or viewer.env.buffers.has_row_per_env(entry)


@topic("buffers")
def listing(runner: Runner, group: str, search: str = "") -> dict[str, Any]:
    """The buffers of one group, or of 'all', that have `search` in their name."""
    require_choice("group of buffers", group, ("tier1", "tier2", "managers", "solver", "all"))
    viewer, search = runner.viewer, search.strip().casefold()
    chosen = {
        name: entry
        for name, entry in _catalogue(viewer).items()
        if group in ("all", _group(name, entry)) and search in name.casefold()
    }
    known = {
        name: in_use(entry, values) if isinstance(viewer, Session) else values
        for name, entry in chosen.items()
        if (values := _values(viewer, name, entry)) is not None
    }
    statistics = {}
    for (name, values), summary in zip(known.items(), summaries(list(known.values())), strict=True):
        # In a buffer of limits, an infinity stands for no limit and is no fault.
        is_open = summary.non_finite and getattr(chosen[name], "open_limits", False) and not values.isnan().any()
        statistics[name] = vars(summary) | {"empty": not values.numel(), "open_limits": bool(is_open)}
    return {"buffers": [_about(viewer, name, entry) | statistics.get(name, {}) for name, entry in chosen.items()]}


def row_on_show(viewer: Viewer, name: str, row: int) -> tuple[str, int]:
    """'env' and the selected env, or for a buffer without a row per env 'row' and the nearest to `row` that it has."""
    entry = lookup("buffer", name, _catalogue(viewer))
    if _per_env(viewer, entry):
        return "env", viewer.selected_env
    return "row", min(checks.integer("row", row), max((*entry.shape, 1)[0], 1) - 1)


def history(viewer: Viewer, name: str, row: int) -> tuple[np.ndarray, np.ndarray, list[str], bool]:
    """Steps, the numbers of one env or row in each, their labels, and whether that is every step.

    A buffer that is neither stored nor derived from stored ones is sampled once per frame, while it is on show.
    """
    entry, tape = lookup("buffer", name, _catalogue(viewer)), viewer.tape
    last = min(viewer.moment.step + _STEPS // 2, tape.last or 0)
    sources = [source.name for source in getattr(entry, "inputs", ())] or [name]
    if all(map(tape.stores, sources)):
        steps, inputs = zip(*(tape.series(source, row, last - _STEPS, last) for source in sources), strict=True)
        if not isinstance(entry, DerivedBuffer) or not len(steps[0]):
            return steps[0], inputs[0], list(tape.labels(sources[0])), True
        derived = derived_from(entry, [torch.from_numpy(values).to(entry.tensor.device) for values in inputs])
        return steps[0], derived.reshape(len(derived), -1).cpu().numpy(), entry.element_labels(), True
    samples = viewer.cached(f"samples of {name}", (row, entry.shape), lambda: deque(maxlen=_STEPS))
    moment, labels = viewer.moment, entry.element_labels()[:_SAMPLED_ELEMENTS]
    if moment.kind == "live" and (values := moment.values(name)) is not None:
        while samples and samples[-1][0] >= moment.step:
            samples.pop()
        samples.append((moment.step, row_of(values, row)[:_SAMPLED_ELEMENTS].astype(np.float32)))
    rows = np.array([numbers for _, numbers in samples], np.float32).reshape(
        len(samples), -1 if samples and labels else len(labels)
    )
    return np.array([step for step, _ in samples]), rows, labels, False


def _meaning_of_blanks(entry: Any) -> str | None:
    """What a value that is not finite stands for in this buffer, if that is no fault."""
    if getattr(entry, "open_limits", False):
        return "open limit"
    return "not written yet" if getattr(entry, "filled", None) else None


@topic("buffer")
def detail(runner: Runner, name: str, element: int = 0, row: int = 0) -> dict[str, Any]:
    """The heat map has the block of rows with the selected env or `row` in it, and that of elements with `element`."""
    viewer = runner.viewer
    entry = lookup("buffer", name, _catalogue(viewer))
    about, values = _about(viewer, name, entry), _values(viewer, name, entry)
    if values is None:
        raise ConfigError(f"{name} is not kept for past steps. Simulate a step again to see it, or go back to live.")
    if not values.numel():
        raise ConfigError(f"{name} is empty.")
    rows = values.reshape(len(torch.atleast_1d(values)), -1)
    labels = entry.element_labels() if isinstance(entry, DerivedBuffer) else viewer.moment.labels(name)
    row_name, row = row_on_show(viewer, name, row)
    element = min(checks.integer("element", element), rows.shape[1] - 1)
    first_row, first, line = row // _ENVS * _ENVS, element // _ELEMENTS * _ELEMENTS, element // _LINES * _LINES
    shown = slice(first, first + _ELEMENTS)
    steps, series, series_labels, every_step = history(viewer, name, row)
    has_cache = about.get("cache") in ("fresh", "stale")
    return about | {
        "row_name": row_name,
        "row": row,
        "rows": len(rows),
        "blank": _meaning_of_blanks(entry),
        "element": element,
        "elements": rows.shape[1],
        "first_row": first_row,
        "first_element": first,
        "labels": labels[shown],
        "heat": rows[first_row : first_row + _ENVS, shown].float().cpu().numpy().copy(),
        "values": rows[row, shown].tolist(),
        "cached": entry.tensor.reshape(rows.shape)[row, shown].tolist() if has_cache else None,
        "histogram": histogram(rows[:, element].cpu().numpy()),
        "steps": steps.astype(np.float64),
        "lines": {label: series[:, line + k].copy() for k, label in enumerate(series_labels[line : line + _LINES])},
        "every_step": every_step,
    }
