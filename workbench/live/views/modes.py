"""The step program with its modes and costs, and the parity report."""

import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

from workbench.live.session.live_session import Session
from workbench.live.status import mode_choices
from workbench.live.views.graph import report_data
from workbench.live.worker.runner import Runner
from workbench.live.worker.topics import topic
from workbench.probes.explorer import current_spans, mode_of, why_not_captured
from workbench.probes.profiler import time_stage
from workbench.runtime.capture.program import Stage

# A stage is first timed just when a page redraws, which slows it. So it is timed again after a pause.
_TRIES, _PAUSE_S = 3, 4.0
# How long one frame may go on timing stages that have no time yet, and those that have one.
_FIRST_BUDGET_S, _LATER_BUDGET_S = 0.02, 0.002


@dataclass
class _Cost:
    ms: float | None = None
    tries: int = 0
    due: float = 0.0


def _costs(runner: Runner, session: Session, stages: dict[str, Stage]) -> dict[str, float | None]:
    """Each stage's lowest time in its present mode. A few more are measured with each frame."""
    env, start = session.env, time.monotonic()
    known = session.cached("costs", env.internals.versions.structure, dict)
    costs = {name: known.setdefault((name, env.modes[s.owner].effective), _Cost()) for name, s in stages.items()}
    for name, cost in sorted(costs.items(), key=lambda entry: entry[1].tries):
        budget = _FIRST_BUDGET_S if cost.ms is None else _LATER_BUDGET_S
        if cost.tries < _TRIES and cost.due <= start and time.monotonic() - start < budget:
            cost.tries, cost.due = cost.tries + 1, start + _PAUSE_S
            ms = time_stage(env, stages[name])
            cost.ms = ms if cost.ms is None else min(cost.ms, ms)
    if any(cost.ms is None for cost in costs.values()):
        runner.frames.outdate("modes")
    return {name: cost.ms for name, cost in costs.items()}


@topic("modes")
def modes(runner: Runner) -> dict[str, Any]:
    session, now = runner.session, time.monotonic()
    env, spans = session.env, current_spans(session.env)
    stages = {stage.name: stage for span, _ in spans for stage in span}
    runs, ms = Counter(stage.name for span, _ in spans for stage in span), _costs(runner, session, stages)

    def cost(owner: str) -> float | None:
        own = [(ms[name], runs[name]) for name, stage in stages.items() if stage.owner == owner]
        return None if any(each is None for each, _ in own) else sum((each or 0.0) * count for each, count in own)

    def strip(span: tuple[Stage, ...]) -> list[dict[str, Any]]:
        return [{"name": s.name, "owner": s.owner, "ms": ms[s.name], "mode": mode_of(env, s)} for s in span]

    history = runner.pace.rows()
    return {
        "managers": [
            {"name": owner, "choices": mode_choices(env, owner), **vars(state), "ms": cost(owner)}
            | {"idle": all(stage.owner != owner for stage in stages.values())}
            for owner, state in env.modes.items()
        ],
        "spans": [
            {
                "captured": graph is not None,
                "stages": strip(span),
                "reason": None if graph else why_not_captured(env, span[0]),
            }
            for span, graph in spans
        ],
        "captures": env.capture_count,
        "cause": env.internals.program.capture_cause,
        "throughput": {"seconds": history[:, 0] - now, "actual": history[:, 1], "flat_out": history[:, 2]},
        "switches": [(at - now, text) for at, text in session.switches],
    }


@topic("parity")
def parity(runner: Runner) -> dict[str, Any]:
    return report_data(runner.session, "parity", runner.session.parity)
