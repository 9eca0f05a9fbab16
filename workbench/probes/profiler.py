"""What each stage and term of a step costs. It is measured outside the normal step, which carries no timers."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from workbench.envs.base import Env
from workbench.runtime.capture.program import Stage
from workbench.runtime.modes import ModeLike, parse_mode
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


class Profile(Report):
    def __init__(self, timings: Sequence[Timing], modes: Sequence[str]) -> None:
        self.timings, self.modes = tuple(timings), tuple(modes)
        self.columns = ("stage", "term", "runs", *modes)

    def total(self, mode: str) -> float:
        """The sum over the stages, with every manager in `mode` or as near as it gets, and the scene captured."""

        def cost(timing: Timing) -> float:
            wanted = "captured" if timing.owner == "scene" else mode
            return timing.ms.get(wanted, [*timing.ms.values()][-1])

        return sum(cost(timing) for timing in self.timings if timing.term is None)

    @property
    def title(self) -> str:
        totals = ", ".join(f"{self.total(mode):.{DECIMALS}f} {mode}" for mode in self.modes)
        title = f"Milliseconds per step, the scene captured: {totals}"
        # A term that cannot reach the last mode counts with the nearest that it has.
        costs = [([*timing.ms.items()][-1], timing) for timing in self.timings if timing.term is not None]
        if not costs:
            return title
        (mode, ms), slowest = max(costs, key=lambda entry: entry[0][1])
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
    with env.internals.scope():
        stages, timings = env.stages(), []
        runs = Counter(stage.name for stage in stages)
        for stage in {stage.name: stage for stage in stages}.values():
            for part in (stage, *stage.parts):
                ms: dict[str, float] = {}
                for mode in names if stage.owner != "scene" else [*["eager"] * ("eager" in names), "captured"]:
                    with env.internals.trying_modes({stage.owner: mode}):
                        cost = time_stage(env, part)
                        ms.setdefault(env.modes[stage.owner].effective.value, cost * runs[stage.name])
                timings.append(
                    Timing(stage.name, stage.owner, None if part is stage else part.name, runs[stage.name], ms)
                )
        return Profile(timings, names)
