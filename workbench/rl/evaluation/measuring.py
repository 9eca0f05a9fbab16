"""A task's measures: checking their configs, and gathering their values over an episode."""

import inspect
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from workbench.envs.base import Env
from workbench.envs.cfg import MeasureCfg
from workbench.envs.manager_based import ManagerBasedEnv
from workbench.runtime import activity
from workbench.runtime.buffers.masks import as_tensor
from workbench.terms.entity import resolve_all
from workbench.utils import checks
from workbench.utils.config import check_structure, thawed
from workbench.utils.errors import ConfigError, about, require_choice

# Every evaluation has these rows, and others whose names start with these words and a slash.
_TAKEN = ("return", "length", "ended", "reward", "metric")


def checked_measures(cfg: Any) -> dict[str, MeasureCfg]:
    """Those of a task that are not turned off."""
    if not isinstance(cfg.measures, Mapping):
        raise ConfigError(f"cfg.measures must be a dict of name to MeasureCfg, got {cfg.measures!r}.")
    measures = {name: measure for name, measure in cfg.measures.items() if measure is not None}
    for name, measure in measures.items():
        with about(f"The measure '{name}'"):
            if not isinstance(name, str) or name in _TAKEN or "/" in name:
                raise ConfigError(f"Its name must be text without '/', and none of: {', '.join(_TAKEN)}.")
            if not isinstance(measure, MeasureCfg) or not callable(measure.func):
                raise ConfigError(f"Expected a MeasureCfg with a function, got {measure!r}.")
            check_structure(measure, f"measures.{name}")
            require_choice("over", measure.over, ("mean", "sum", "max", "last"))
            checks.integer("after_episodes", measure.after_episodes, at_most=100)
            for end in ("at_least", "at_most"):
                if getattr(measure, end) is not None:
                    checks.number(end, getattr(measure, end))
    return measures


def command_metrics(env: Env) -> dict[str, Tensor]:
    """Each env's present value of every metric of the commands, by 'COMMAND/METRIC'. A direct env has none."""
    terms = env.command_manager.terms if isinstance(env, ManagerBasedEnv) else {}
    return {
        f"{name}/{key}": as_tensor(f"The metric '{key}' of '{name}'", values, env.internals.device)
        for name, term in terms.items()
        for key, values in term.instance.metrics.items()
    }


class Gatherer:
    """One measure during one trial. `values` has each episode's figure, and NaN where no step has counted."""

    def __init__(self, name: str, cfg: MeasureCfg, env: Env) -> None:
        self._name, self._label, self._over, self._env = name, f"the measure '{name}'", cfg.over, env
        self._rows: dict[str, tuple[Tensor, Tensor]] = {}
        with activity.running(self._label):
            self._params = resolve_all(thawed(cfg).params, env.scene)
            func: Any = cfg.func
            self._func = func(cfg.replace(params=self._params), env) if inspect.isclass(cfg.func) else func

    def reset(self, ended: Tensor) -> None:
        """Tell a class that these envs have begun a new episode."""
        if hasattr(self._func, "reset") and len(env_ids := ended.nonzero().flatten()):
            with activity.running(self._label):
                self._func.reset(env_ids)

    def read(self, counted: Tensor) -> None:
        """Take this step's values in the `counted` envs."""
        with activity.running(self._label):
            found = self._func(self._env, **self._params)
            if isinstance(found, Mapping):
                for part, values in found.items():
                    self._add(f"{self._name}/{part}", values, counted)
            else:
                self._add(self._name, found, counted)

    def _add(self, row: str, found: Any, counted: Tensor) -> None:
        values = as_tensor("Its result", found, self._env.internals.device).double()
        if values.shape != counted.shape:
            raise ConfigError(
                f"It must give one value for each env, {tuple(counted.shape)}, got {tuple(values.shape)}."
            )
        total, steps = self._rows.get(row) or (torch.zeros_like(values), torch.zeros_like(values))
        counted = counted & ~values.isnan()
        if self._over == "max":
            values = values.where(steps == 0, values.maximum(total))
        elif self._over != "last":
            values = values + total
        self._rows[row] = values.where(counted, total), steps + counted

    def values(self) -> dict[str, Tensor]:
        return {
            row: (total / steps if self._over == "mean" else total).where(steps > 0, torch.nan)
            for row, (total, steps) in self._rows.items()
        }
