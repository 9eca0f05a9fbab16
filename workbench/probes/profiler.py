"""What each stage and term of a step costs. It is measured outside the normal step, which carries no timers."""

import time
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from workbench.envs.base import Env
from workbench.runtime.capture.program import Stage
from workbench.runtime.modes import Mode, ModeLike, parse_mode
from workbench.utils.errors import WorkbenchWarning
from workbench.utils.report import Report, Row

_TRIES = 4
# Copies of a small stage in one graph, so that the launch, which a whole step pays only once, hardly counts.
_COPIES = 8
# Times are shown with this many decimals, so that a column can be compared at a glance.
DECIMALS = 4


def time_stage(env: Env, stage: Stage) -> float:
    """Milliseconds for one run of `stage` in its owner's present mode."""
    internals, stages, times = env.internals, [replace(stage, on_host=None)], []
    program = internals.new_program(lambda: stages)
    if program.captures(stage) and stage.name != "physics":
        stages *= _COPIES
    with env.internals.editable_sandbox(), env.log.muted():
        for _ in range(1 + _TRIES):
            internals.synchronize()
            start = time.perf_counter()
            program.run()
            internals.synchronize()
            times.append(time.perf_counter() - start)
    return 1e3 * min(times[1:]) / len(stages)  # the first run captures, and other threads only ever add time


@dataclass(frozen=True)
class Timing:
    """Milliseconds per step by mode, of a stage that `runs` times in a step or of one `term` in it."""

    stage: str
    owner: str
    term: str | None
    runs: int
    ms: dict[str, float]

    @property
    def highest_mode(self) -> str:
        """Of the modes that were timed, the one nearest to 'captured'."""
        return max(self.ms, key=lambda mode: Mode(mode).number)


class Profile(Report):
    def __init__(self, timings: Sequence[Timing], modes: Sequence[str]) -> None:
        self.timings, self.modes = tuple(timings), tuple(modes)
        self.columns = ("stage", "term", "runs", *modes)

    def total(self, mode: str) -> float:
        """The sum over the stages, with every manager in `mode` or as near as it gets, and the scene captured."""
        if (mode := parse_mode(mode).value) not in self.modes:
            problem = f"The mode '{mode}' was not timed, so this total is of the highest of: {', '.join(self.modes)}."
            warnings.warn(problem, WorkbenchWarning, stacklevel=2)

        def cost(timing: Timing) -> float:
            wanted = "captured" if timing.owner == "scene" else mode
            return timing.ms.get(wanted, timing.ms[timing.highest_mode])

        return sum(cost(timing) for timing in self.timings if timing.term is None)

    @property
    def title(self) -> str:
        totals = ", ".join(f"{self.total(mode):.{DECIMALS}f} {mode}" for mode in self.modes)
        title = f"Milliseconds per step, the scene captured: {totals}"
        terms = [timing for timing in self.timings if timing.term is not None]
        if not terms:
            return title
        slowest = max(terms, key=lambda timing: timing.ms[timing.highest_mode])
        mode, ms = slowest.highest_mode, slowest.ms[slowest.highest_mode]
        return f"{title}. The slowest term is '{slowest.term}' in {slowest.stage}, with {ms:.{DECIMALS}f} {mode}"

    def rows(self) -> list[Row]:
        return [
            {"stage": t.stage, "term": t.term, "runs": t.runs} | {mode: t.ms.get(mode) for mode in self.modes}
            for t in self.timings
        ]

    def _shown(self) -> tuple[str, list[Row]]:
        title, rows = super()._shown()
        return title, [{k: f"{v:.{DECIMALS}f}" if isinstance(v, float) else v for k, v in row.items()} for row in rows]


def profile(env: Env, modes: Sequence[ModeLike] | None = None) -> Profile:
    """Time every stage and term in each of `modes`, by default all. A mode that a manager cannot reach is left out."""
    names = [parse_mode(mode).value for mode in ([modes] if isinstance(modes, str) else modes or env.available_modes)]
    scene_modes = ["eager", "captured"] if "eager" in names else ["captured"]
    with env.internals.scope():
        stages, timings = env.stages(), []
        runs = Counter(stage.name for stage in stages)
        for stage in {stage.name: stage for stage in stages}.values():
            for part in (stage, *stage.parts):
                ms: dict[str, float] = {}
                for mode in scene_modes if stage.owner == "scene" else names:
                    with env.internals.trying_modes({stage.owner: mode}):
                        cost = time_stage(env, part)
                        ms.setdefault(env.modes[stage.owner].effective.value, cost * runs[stage.name])
                timings.append(
                    Timing(stage.name, stage.owner, None if part is stage else part.name, runs[stage.name], ms)
                )
        return Profile(timings, names)
