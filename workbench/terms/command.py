"""The base class of command terms: the resampling timer and the metrics."""

from typing import Any

import torch
import warp as wp

from workbench.runtime.buffers.masks import EnvMask, as_tensor
from workbench.runtime.rng import Random, draw, uniform
from workbench.terms.base import ManagerTermBase
from workbench.terms.decorators import warp_form
from workbench.terms.log import record
from workbench.utils import checks


@wp.kernel
def _run_timer(
    restart: wp.array[wp.bool],
    dt: float,
    seconds: wp.array[wp.vec2],
    rng: Random,
    time_left: wp.array[float],
    counter: wp.array[wp.int64],
    due: wp.array[wp.bool],
) -> None:
    """With `restart`, begin an episode in those envs; without, let `dt` pass in all."""
    i = wp.tid()
    if restart:
        due[i] = restart[i]
        if restart[i]:
            counter[i] = wp.int64(0)
    else:
        time_left[i] = time_left[i] - dt
        due[i] = time_left[i] <= 0.0
    if due[i]:
        time_left[i] = uniform(draw(rng, i), 0, seconds[0][0], seconds[0][1])
        counter[i] = counter[i] + wp.int64(1)


@wp.kernel
def _log_metric(mask: wp.array[wp.bool], key: int, metric: wp.array[float], log: wp.array[wp.vec2]) -> None:
    i = wp.tid()
    if mask[i]:
        record(log, key, metric[i])
        metric[i] = 0.0


def _does_nothing(method: Any) -> Any:
    method.does_nothing = True
    return method


def resampling_times(_term: Any, name: str, value: Any) -> Any:
    return [checks.interval(name, value, at_least=0.0)]


class CommandTerm(ManagerTermBase):
    """A goal that is drawn anew at each reset and after `resampling_time_range` seconds.

    A subclass defines `command` and `_resample_command(env_ids)`, or Warp-first with `env_mask`, and may
    define `_update_command` and `_update_metrics`. Each entry of `metrics` has a value per env, and its
    mean over the envs that reset is logged as 'Metrics/<term>/<entry>'.
    """

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self.metrics: dict[str, Any] = {}
        self._time_left = self.allocate("time_left", unit="s")
        self._counter = self.allocate("command_counter", dtype=wp.int64)
        self._due = self.allocate("due", dtype=bool, role="scratch")
        self._timer = env.random.stream(self._term.prefix + "timer")

    @property
    def command(self) -> Any:
        """The command of each env, (envs, width)."""
        raise NotImplementedError(f"{type(self).__name__} must define command.")

    @property
    def time_left(self) -> torch.Tensor:
        """The seconds until each env's command is drawn anew."""
        return self._time_left.tensor

    @time_left.setter
    def time_left(self, seconds: torch.Tensor) -> None:
        self._time_left.assign(seconds)

    @property
    def command_counter(self) -> torch.Tensor:
        """How many commands each env has had in this episode."""
        return self._counter.tensor

    def _resample_command(self, env_ids: Any) -> None:
        """Draw new commands for some envs. A subclass defines it."""
        raise NotImplementedError(f"{type(self).__name__} must define _resample_command.")

    @_does_nothing
    def _update_command(self) -> None:
        """Called in every step, after any resampling."""

    @_does_nothing
    def _update_metrics(self) -> None:
        """Called in every step, before any resampling."""

    def _hook(self, name: str) -> None:
        if name in self._term.forms:
            self._term.forms[name]()

    def _resample(self, env_ids: Any) -> None:
        self._due.torch.zero_()[env_ids] = True
        due = EnvMask(self._due)
        self.time_left[due.ids] = self._timer.draw(due.ids).uniform(1, *self.cfg.resampling_time_range)[:, 0]
        self.command_counter[due.ids] += 1
        self._term.main.masked(due)

    def _resample_warp(self, restart: wp.array | None, dt: float) -> None:
        seconds = self._term.live["resampling_time_range"][0].array
        outputs = [self._time_left.array, self._counter.array, self._due.array]
        wp.launch(_run_timer, self.num_envs, [restart, dt, seconds, self._timer.warp], outputs)
        self._term.main.masked(EnvMask(self._due))

    def _reset_warp(self, env_mask: wp.array) -> None:
        for key, metric in enumerate(self.metrics.values()):
            array = wp.from_torch(metric) if isinstance(metric, torch.Tensor) else getattr(metric, "array", metric)
            wp.launch(_log_metric, self.num_envs, [env_mask, key, array, self._env.log.totals(self._term.prefix)])
        self._resample_warp(env_mask, 0.0)

    @warp_form(_reset_warp)
    def reset(self, env_ids: Any = None) -> dict[str, Any]:
        env_ids = slice(None) if env_ids is None else env_ids
        means = {}
        for name, metric in self.metrics.items():
            values = as_tensor(name, metric, self._env.scene.runtime.device)
            means[name] = values[env_ids].float().mean()
            values[env_ids] = 0.0
        self.command_counter[env_ids] = 0
        self._resample(env_ids)
        return means

    def _compute_warp(self, dt: float) -> None:
        self._hook("_update_metrics")
        self._resample_warp(None, dt)
        self._hook("_update_command")

    @warp_form(_compute_warp)
    def compute(self, dt: float) -> None:
        self._hook("_update_metrics")
        self.time_left[:] -= dt
        self._resample(self.time_left <= 0.0)
        self._hook("_update_command")
