"""The kernels of each stage, the form of each term, and the profiler's report."""

from dataclasses import asdict
from typing import Any

from workbench.live.session.live_session import Session
from workbench.live.worker.runner import Runner
from workbench.live.worker.topics import topic
from workbench.probes.explorer import explore_graph
from workbench.utils.report import Report


def report_data(session: Session, name: str, report: Report | None) -> dict[str, Any]:
    def read() -> dict[str, Any]:
        return {"report": report and {"title": report.title, "ok": getattr(report, "ok", True), "rows": report.rows()}}

    return session.cached(name, report, read)


@topic("profile")
def profile(runner: Runner) -> dict[str, Any]:
    return report_data(runner.session, "profile", runner.session.profile)


@topic("graph")
def graph(runner: Runner) -> dict[str, Any]:
    env = runner.session.env

    def explore() -> dict[str, Any]:
        program = explore_graph(env)
        return {"title": program.title, "spans": [asdict(span) for span in program.spans]}

    return runner.session.cached("graph", env.internals.versions.program, explore)


@topic("forms")
def forms(runner: Runner) -> dict[str, Any]:
    env = runner.session.env

    def explain() -> dict[str, Any]:
        report = env.explain()
        return {"title": report.title, "terms": [asdict(term) for term in report.terms]}

    return runner.session.cached("forms", (env.internals.versions.program, env.capture_count), explain)
