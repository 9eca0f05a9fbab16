"""The event manager."""

from typing import Any

import torch
import warp as wp

from workbench.compiler.kernels.launching import fusing
from workbench.managers.base.manager import Manager
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import EnvMask
from workbench.runtime.capture.program import Stage
from workbench.runtime.rng import Random, RandomStream, key_of, uniform
from workbench.terms.cfg import EventTermCfg
from workbench.terms.spec import Convention
from workbench.terms.term import Term
from workbench.utils import checks
from workbench.utils.errors import ConfigError, require_choice

# How events and curricula are called: with the env, and then `env_ids` or, if they are Warp-first, `env_mask`.
MASKED = Convention(marker="env_mask", positional=2, extra_in_warp=0)
# In steps: an interval of exactly n steps must not take n + 1 through rounding.
_SLACK = 1e-3


@wp.kernel
def _tick(
    interval: wp.array[wp.vec2],
    dt: float,
    shared: bool,
    restarts: bool,
    episode_length: wp.array[wp.int64],
    rng: Random,
    elapsed: wp.array[int],
    due: wp.array[wp.bool],
) -> None:
    i = wp.tid()
    due[i] = False
    if restarts and episode_length[i] == wp.int64(0):
        return
    elapsed[i] = elapsed[i] + 1
    seconds = uniform(key_of(rng, wp.where(shared, 0, i), rng.count[i]), 0, interval[0][0], interval[0][1])
    if float(elapsed[i]) + _SLACK >= seconds / dt:
        due[i] = True
        elapsed[i] = 0
        rng.count[i] = rng.count[i] + 1


@wp.kernel
def _restart(mask: wp.array[wp.bool], rng: Random, elapsed: wp.array[int]) -> None:
    i = wp.tid()
    if mask[i]:
        elapsed[i] = 0
        rng.count[i] = rng.count[i] + 1


@wp.kernel
def _space_out(
    mask: wp.array[wp.bool], step: wp.array[wp.int64], least: int, last: wp.array[wp.int64], due: wp.array[wp.bool]
) -> None:
    i = wp.tid()
    due[i] = mask[i] and (last[i] < wp.int64(0) or step[0] - last[i] >= wp.int64(least))
    if due[i]:
        last[i] = step[0]


def _restarts(term: Term) -> bool:
    """Whether the term has a timer that starts again when its env resets."""
    return term.cfg.mode == "interval" and term.cfg.resample_interval_on_reset and not term.cfg.is_global_time


class EventManager(Manager):
    """Runs each term at start-up, at resets or at intervals.

    An interval's timer counts the steps since it started, and keeps its random draw instead of a duration. So an
    edited range applies to a running timer at once.
    """

    name = "event"
    cfg_type = EventTermCfg
    convention = MASKED

    def prepare_term(self, term: Term) -> None:
        cfg = term.cfg
        require_choice("event mode", cfg.mode, ("startup", "reset", "interval"))
        if checks.integer("min_step_count_between_reset", cfg.min_step_count_between_reset) and cfg.mode != "reset":
            raise ConfigError("min_step_count_between_reset applies only in the mode 'reset'.")
        if (cfg.mode == "interval") != (cfg.interval_range_s is not None) or (
            cfg.is_global_time and cfg.mode != "interval"
        ):
            raise ConfigError(
                "The mode 'interval' needs interval_range_s, and no other mode takes that or is_global_time."
            )
        if cfg.mode == "interval":
            term.live_value(
                "interval_range_s", lambda _, name, value: [checks.interval(name, value, at_least=0.0)], wp.vec2
            )
            self._timer(term)
        if cfg.min_step_count_between_reset:
            self._last_run(term)
        self._due(term)

    def _timer(self, term: Term) -> tuple[RandomStream, Buffer]:
        return self.env.random.stream(term.prefix + "timer"), self.buffers.allocate(
            term.prefix + "elapsed_steps", self.num_envs, int
        )

    def _due(self, term: Term) -> Buffer:
        return self.buffers.allocate(term.prefix + "due", self.num_envs, bool)

    def _last_run(self, term: Term) -> Buffer:
        return self.buffers.allocate(term.prefix + "last_step", self.num_envs, wp.int64, -1)

    def forget_last_runs(self) -> None:
        """Let each event with a `min_step_count_between_reset` run at the next reset."""
        for term in self.terms.values():
            if term.cfg.min_step_count_between_reset:
                self._last_run(term).assign(-1)

    def _of_mode(self, mode: str) -> list[Term]:
        return [term for term in self.terms.values() if term.cfg.mode == mode]

    @property
    def active_terms(self) -> dict[str, list[str]]:
        """Mode to the names of its terms."""
        return {term.cfg.mode: [other.name for other in self._of_mode(term.cfg.mode)] for term in self.terms.values()}

    def table_columns(self, term: Term) -> dict[str, Any]:
        return {"mode": term.cfg.mode, "interval [s]": term.cfg.interval_range_s or ""}

    def values_of(self, term: Term, env_idx: int) -> list[float]:
        """1 if the event ran in the last step."""
        plain_reset = term.cfg.mode == "reset" and not term.cfg.min_step_count_between_reset
        return [float((self.env.scene.reset_mask if plain_reset else self._due(term)).torch[env_idx])]

    def try_term(self, term: Term) -> None:
        if term.main.has_warp:
            term.main.warp(env_mask=self.env.nowhere.warp)
        else:
            term.main.masked(self.env.nowhere)

    def live_array(self, term: Term, key: str) -> wp.array | None:
        return None if term.cfg.mode == "startup" else super().live_array(term, key)

    def replace_term(self, term: Term, cfg: Any, changed: set[str], fresh: list[Term]) -> None:
        # A start-up event has run already, so an edit can take effect only by running it again.
        super().replace_term(term, cfg, changed | ({"mode"} if cfg.mode == "startup" else set()), fresh)

    def start_term(self, term: Term) -> None:
        super().start_term(term)
        if term.cfg.mode == "startup":
            term.main.masked(self.env.everywhere)

    def startup_stages(self) -> list[Stage]:
        return self.stage(
            "startup events", lambda: [term.main.masked(self.env.everywhere) for term in self._of_mode("startup")]
        )

    def reset_event_stages(self, mask: Buffer) -> list[Stage]:
        terms = self._of_mode("reset")
        stages = self.stage(
            "reset events",
            lambda: self._run_resets(EnvMask(mask)),
            lambda term: self._run_reset(term, EnvMask(mask)),
            terms,
            before_kinematics=True,
        )
        return stages if terms else []

    def interval_stages(self) -> list[Stage]:
        terms = self._of_mode("interval")
        return self.stage("interval events", self._run_intervals, self._run_interval, terms) if terms else []

    def _run_resets(self, mask: EnvMask) -> None:
        with fusing():
            for term in self._of_mode("reset"):
                self._run_reset(term, mask)

    def _run_reset(self, term: Term, mask: EnvMask) -> None:
        term.main.masked(self._spaced(term, mask) if term.cfg.min_step_count_between_reset else mask)

    def _spaced(self, term: Term, mask: EnvMask) -> EnvMask:
        due, last, least = self._due(term), self._last_run(term), term.cfg.min_step_count_between_reset
        step = self.buffers["env/step_count"]
        if self.uses_warp:
            wp.launch(_space_out, self.num_envs, [mask.warp, step.array, least, last.array, due.array])
        else:
            due.torch[:] = mask.torch & ((last.torch < 0) | (step.torch - last.torch >= least))
            last.torch[:] = torch.where(due.torch, step.torch, last.torch)
        return EnvMask(due)

    def _run_intervals(self) -> None:
        for term in self._of_mode("interval"):
            self._run_interval(term)

    def _run_interval(self, term: Term) -> None:
        (self._tick_warp if self.uses_warp else self._tick_torch)(term)
        term.main.masked(EnvMask(self._due(term)))

    def _tick_warp(self, term: Term) -> None:
        rng, elapsed = self._timer(term)
        interval, length = term.live["interval_range_s"][0].array, self.buffers["env/episode_length"].array
        inputs = [interval, self.env.step_dt, bool(term.cfg.is_global_time), bool(_restarts(term)), length, rng.warp]
        wp.launch(_tick, self.num_envs, inputs, [elapsed.array, self._due(term).array])

    def _tick_torch(self, term: Term) -> None:
        (rng, elapsed), due = self._timer(term), self._due(term).torch
        # An env that this step has reset starts counting with the next, like one that was reset by hand.
        counting = (self.env.episode_length_buf > 0) | (not _restarts(term))
        elapsed.torch[:] += counting
        seconds = rng.peek(shared=term.cfg.is_global_time).uniform(1, *term.live["interval_range_s"][0].torch[0])[:, 0]
        due[:] = counting & (elapsed.torch + _SLACK >= seconds / self.env.step_dt)
        elapsed.torch.masked_fill_(due, 0)
        rng.count.torch[:] += due

    @property
    def has_state(self) -> bool:
        return any(_restarts(term) or term.resets for term in self.terms.values())

    def reset_own_state(self, mask: EnvMask) -> None:
        for rng, elapsed in (self._timer(term) for term in self.terms.values() if _restarts(term)):
            if self.uses_warp:
                wp.launch(_restart, self.num_envs, [mask.warp, rng.warp, elapsed.array])
            else:
                elapsed.torch.masked_fill_(mask.torch, 0)
                rng.count.torch[:] += mask.torch
