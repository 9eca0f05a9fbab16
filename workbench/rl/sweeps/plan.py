"""A sweep's runs: their configs, their folders' names, and which of them can share a simulation."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from workbench.rl.sweeps.reward_readers import reads_rewards
from workbench.rl.training.start import check_early
from workbench.tasks.overrides import by_path, editable, with_setting
from workbench.utils import checks
from workbench.utils.errors import ConfigError, about
from workbench.utils.files import require_version, write_atomically

PLAN_FILE, _VERSION = "sweep.json", 1
_MAX_RUNS, _MAX_NAME = 1024, 80
# One simulation holds at most this many envs, unless one run needs more.
_MOST_SHARED_ENVS = 65_536
# The settings in which the runs of one simulation may differ.
_REWARD = re.compile(r"rewards\.([^.]+)\.(?:weight|params\..+)|reward_weights\.([^.]+)")
_LEARNERS_OWN = re.compile(r"seed|agent\.(?!num_steps_per_env|init_at_random_ep_len).+")
_FREE_ON_RESUME = ("agent.max_iterations", "agent.save_interval", "scene.num_envs")


@dataclass(frozen=True)
class Run:
    """`variant` numbers its combination of `values`, which it shares with the runs of the other seeds."""

    name: str
    variant: int
    values: dict[str, Any]
    cfg: Any


def _checked(vary: Any) -> dict[str, list[Any]]:
    if not isinstance(vary, Mapping) or not all(isinstance(path, str) for path in vary):
        raise ConfigError(
            f"Expected paths with lists of values, as in {{'rewards.alive.weight': [1, 2]}}, got {vary!r}."
        )
    found = {}
    for path, given in vary.items():
        values = given.tolist() if hasattr(given, "tolist") else given
        if isinstance(values, str) or not isinstance(values, Sequence) or not values:
            raise ConfigError(f"{path} needs a list of values to try, got {given!r}.")
        if path in ("seed", "scene.num_envs"):
            raise ConfigError(f"{path} cannot be varied. It has an option of its own.")
        if len(values) > _MAX_RUNS:
            raise ConfigError(f"{path} has {len(values):,} values, and a sweep has at most {_MAX_RUNS:,} runs.")
        found[path] = plain = editable(list(values))
        if not isinstance(plain, list):
            raise ConfigError(f"The values of {path} must be made of numbers, text and true or false, got {given!r}.")
        if twice := [value for index, value in enumerate(plain) if value in plain[:index]]:
            raise ConfigError(f"{path} has the value {twice[0]!r} twice. To repeat a run, give several seeds.")
    return found


def _short(path: str) -> str:
    return ".".join([part for part in path.split(".") if part not in ("params", "algorithm", "agent", "rewards")][-2:])


def _brief(value: Any) -> Any:
    return float(f"{value:.6g}") if isinstance(value, float) else value


def runs_of(cfg: Any, vary: Any, seeds: Any) -> list[Run]:
    """Every combination with every seed. All that is wrong with a path or a setting for training shows now."""
    vary, seeds = _checked(vary), [cfg.seed] if seeds is None else seeds
    seeds = seeds.tolist() if hasattr(seeds, "tolist") else seeds
    if not isinstance(seeds, Sequence) or not seeds or len(seeds) > _MAX_RUNS or len(set(map(str, seeds))) < len(seeds):
        raise ConfigError(f"seeds must be a list of different whole numbers, as in [0, 1, 2], got {seeds!r}.")
    if (count := math.prod(map(len, vary.values())) * len(seeds)) > _MAX_RUNS:
        raise ConfigError(f"That is {count:,} runs, and a sweep has at most {_MAX_RUNS:,}.")
    runs = []
    for variant, combination in enumerate(product(*vary.values())):
        values, own = dict(zip(vary, combination, strict=True)), cfg
        for path, value in values.items():
            with about(f"{path}={value}"):
                own = _with_value(own, path, value)
        check_early(own.agent)
        words = [f"{variant:02d}", *(f"{_short(path)}={_brief(value)}" for path, value in values.items())]
        name = re.sub(r"[^\w.=+-]+", "_", "_".join(words))[:_MAX_NAME].rstrip("_.")
        for seed in (checks.integer("A seed", seed) for seed in seeds):
            runs.append(Run(name + f"_seed{seed}" * (len(seeds) > 1), variant, values, own.replace(seed=seed)))
    return runs


def _with_value(cfg: Any, path: str, value: Any) -> Any:
    if value is not None and (path.endswith(".weight") or path.startswith("reward_weights.")):
        checks.number("A weight", value)
    return with_setting(cfg, path, value)


def _scheduled_terms(cfg: Any) -> set[str] | None:
    """The reward terms that curricula change. None if a curriculum might read or change any of them.

    That holds for a curriculum of the user's, and for one of the library's that calls a `modify_fn` with the env.
    """
    terms = [term for term in getattr(cfg, "curriculum", {}).values() if term is not None]
    for term in terms:
        if "modify_fn" in term.params or not getattr(term.func, "__module__", "").startswith("workbench.mdp"):
            return None
    return {term.params["term_name"] for term in terms if "term_name" in term.params}


def _fixed_settings(cfg: Any) -> dict[str, Any]:
    """Those that all runs of one simulation have in common."""
    scheduled, fixed = None if reads_rewards(cfg) else _scheduled_terms(cfg), dict[str, Any]()
    for path, value in by_path(editable(cfg)).items():
        if (reward := _REWARD.fullmatch(path)) and scheduled is not None and (reward[1] or reward[2]) not in scheduled:
            fixed[f"has {reward[1] or reward[2]}"] = True
        elif not _LEARNERS_OWN.fullmatch(path):
            fixed[path] = value
    return fixed


def groups_of(runs: Sequence[Run], num_envs: int) -> list[list[Run]]:
    """Runs that differ only in their rewards' numbers, their learners and their seeds are together."""
    groups: list[tuple[dict[str, Any], list[Run]]] = []
    for run in runs:
        fixed = _fixed_settings(run.cfg)
        fitting = [own for key, own in groups if key == fixed and (len(own) + 1) * num_envs <= _MOST_SHARED_ENVS]
        if fitting:
            fitting[0].append(run)
        else:
            groups.append((fixed, [run]))
    return [own for _, own in groups]


def claim(folder: Path, runs: Sequence[Run], num_envs: int | None, resume: bool) -> int | None:
    """Write the plan into a new sweep's folder, or check it against the one there. Returns the sweep's `num_envs`."""
    file, listed = folder / PLAN_FILE, {run.name: {"values": run.values, "seed": run.cfg.seed} for run in runs}
    settings = {path: value for path, value in by_path(editable(runs[0].cfg)).items() if path not in _FREE_ON_RESUME}
    if not resume:
        if file.exists():
            raise ConfigError(f"'{folder}' already holds a sweep. Go on with --resume, or choose another --log-dir.")
        plan = {"version": _VERSION, "num_envs": num_envs, "runs": listed, "settings": settings}
        write_atomically(file, json.dumps(plan, indent=2).encode())
        return num_envs
    try:
        plan = json.loads(file.read_bytes())
        version, before, envs = plan["version"], plan["runs"], checks.integer("num_envs", plan["num_envs"], 1)
        changed = [(path, value) for path, value in plan["settings"].items() if settings.get(path) != value]
    except FileNotFoundError:
        raise ConfigError(f"There is no sweep in '{folder}' to resume.") from None
    except (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise ConfigError(f"'{file}' is damaged or cut short.") from None
    require_version(file, version, _VERSION)
    if before != listed:
        raise ConfigError(f"The sweep in '{folder}' has other values or seeds. Give those that '{file}' lists.")
    if changed:
        path, value = changed[0]
        raise ConfigError(f"The sweep in '{folder}' had {path}={value}. Resume it with the same --config and --set.")
    return envs if num_envs is None else num_envs
