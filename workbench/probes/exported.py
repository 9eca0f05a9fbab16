"""Replays a step that `env.export_graph` saved. Loading one runs the compiled code in it."""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import warp as wp

from workbench.envs.export import FORMAT, VERSION
from workbench.runtime.devices import resolve_device
from workbench.runtime.lock import LOCK
from workbench.utils import checks
from workbench.utils.errors import ConfigError
from workbench.utils.files import cause_of, require_version


def _description(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise ConfigError(f"There is no file '{path}'.")
    try:
        about = json.loads(Path(f"{path}.json").read_bytes())
    except (OSError, ValueError) as error:
        raise ConfigError(f"Cannot read '{path}.json', which describes the graph: {cause_of(error)}.") from None
    if not isinstance(about, dict) or about.get("format") != FORMAT:
        raise ConfigError(f"'{path}.json' was not written by env.export_graph.")
    require_version(path, about.get("version"), VERSION)
    return about


def replay_exported(path: Path, steps: int, seed: int, device: Any = None) -> dict[str, Any]:
    """Run `steps` steps under uniform random actions from NumPy's default generator, and sum up what happened."""
    about, random = _description(path), np.random.default_rng(checks.integer("The seed", seed))
    checks.integer("The number of steps", steps, at_least=1)
    with LOCK:
        try:
            with wp.ScopedDevice(resolve_device(device or about["device"])) as device:
                graph, shape = wp.capture_load(str(path)), about["inputs"]["action"]["shape"]
                outputs = {
                    name: wp.zeros(shape[0], dtype=kind)
                    for name, kind in (("reward", float), ("terminated", bool), ("truncated", bool))
                }
        except (KeyError, OSError, RuntimeError, TypeError) as error:
            raise ConfigError(
                f"Cannot load '{path}', saved by Warp {about.get('warp')} for {about.get('device')}: {error}"
            ) from None
        sums, start = dict.fromkeys(outputs, 0.0), time.perf_counter()
        for _ in range(steps):
            graph.set_param("action", wp.array(random.uniform(-1.0, 1.0, shape), dtype=float, device=device))
            wp.capture_launch(graph)
            for name, array in outputs.items():
                graph.get_param(name, array)
                sums[name] += float(array.numpy().sum(dtype=np.float64))
    return {
        "steps": steps,
        "num_envs": shape[0],
        "device": str(device),
        "mean_reward": sums["reward"] / (steps * shape[0]),
        "terminated": int(sums["terminated"]),
        "truncated": int(sums["truncated"]),
        "ms_per_step": 1e3 * (time.perf_counter() - start) / steps,
    }
