"""What a step consists of: its graphs, their stages, and the kernels of each term."""

import json
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby, pairwise

from workbench.envs.base import Env
from workbench.runtime.capture.launch_log import Launch, tracing
from workbench.runtime.capture.program import Graph, Stage
from workbench.utils.report import Report, Row


@dataclass(frozen=True)
class Kernel:
    """A launch, copy or fill. `buffers` are the registered ones among its arguments."""

    term: str | None
    name: str
    dim: tuple[int, ...]
    buffers: tuple[str, ...]


@dataclass(frozen=True)
class StageInfo:
    """Torch operations are not listed among the `kernels`."""

    name: str
    owner: str
    mode: str
    terms: tuple[str, ...]
    kernels: tuple[Kernel, ...]


@dataclass(frozen=True)
class Span:
    """Neighbouring stages: one graph, or stages that run from Python for the `reasons` given."""

    captured: bool
    stages: tuple[StageInfo, ...]
    reasons: tuple[str, ...]


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(
        text, 140, initial_indent="  ", subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )


class StepProgram(Report):
    """`capture_cause` is what outdated the graphs before the last capture."""

    columns = ("runs in", "stage", "owner", "mode", "kernels", "terms")

    def __init__(self, spans: Sequence[Span], capture_cause: str | None) -> None:
        self.spans, self.capture_cause = tuple(spans), capture_cause

    @property
    def title(self) -> str:
        graphs = sum(span.captured for span in self.spans)
        splits = " ".join(dict.fromkeys(reason for span in self.spans for reason in span.reasons))
        cause = f" The last capture followed: {self.capture_cause}." if self.capture_cause else ""
        return f"A step is {graphs} graph{'s' * (graphs != 1)}.{cause} {splits}".rstrip()

    def _named(self) -> Iterator[tuple[str, Span]]:
        number = 0
        for span in self.spans:
            number += span.captured
            yield f"graph {number}" if span.captured else "Python", span

    def rows(self) -> list[Row]:
        return [
            {"runs in": name, "stage": stage.name, "owner": stage.owner, "mode": stage.mode}
            | {"kernels": len(stage.kernels), "terms": ", ".join(stage.terms)}
            for name, span in self._named()
            for stage in span.stages
        ]

    def to_dot(self) -> str:
        """For Graphviz: a cluster per graph, and a box for each term's kernels within a stage."""

        def label(*lines: str) -> str:
            return '"' + "".join(json.dumps(line, ensure_ascii=False)[1:-1] + "\\l" for line in lines) + '"'

        lines, count = ["digraph step {", 'node [shape=box, fontname="monospace", fontsize=9];'], 0
        for index, (name, span) in enumerate(self._named()):
            lines += [f"subgraph cluster_{index} {{", f"label={label(name, *span.reasons)};"]
            for stage in span.stages:
                by_term = [(term, list(kernels)) for term, kernels in groupby(stage.kernels, lambda k: k.term)]
                for term, kernels in by_term or [(None, [])]:
                    listed = [
                        line for k in kernels for line in _wrapped(f"{k.name} {list(k.dim)} {' '.join(k.buffers)}")
                    ]
                    heading = f"{stage.name} ({stage.mode}) {term or ''}"
                    lines.append(f"n{count} [label={label(heading, *listed)}];")
                    count += 1
            lines.append("}")
        return "\n".join([*lines, *(f"n{a} -> n{b};" for a, b in pairwise(range(count))), "}", ""])


def buffer_namer(env: Env) -> Callable[[int], str | None]:
    """A function from an address to the buffer there, preferring a Tier-1 view that starts at it."""
    buffers = [(buffer.addresses, buffer) for buffer in env.buffers.values() if buffer.tensor.numel()]

    @cache
    def name_at(address: int) -> str | None:
        found = [(not (b.tier and span.start == address), b.alias, b.name) for span, b in buffers if address in span]
        return min(found)[2] if found else None

    return name_at


def current_spans(env: Env) -> list[tuple[tuple[Stage, ...], Graph | None]]:
    """The env's own spans. If they are outdated, the capture that the next step would make is made now."""
    for graph in env.graphs:
        env.internals.program.check(graph)
    if env.internals.program.current:
        return env.internals.program.spans
    with env.internals.editable_sandbox():
        env.internals.program.run()
        # A term that edits the env in every step keeps it from being captured at all.
        return env.internals.program.spans or [(tuple(env.stages()), None)]


def mode_of(env: Env, stage: Stage) -> str:
    """The mode of the stage's owner, unless the stage has only a torch form."""
    return env.modes[stage.owner].effective.value if stage.capturable else "stable"


def why_not_captured(env: Env, stage: Stage) -> str:
    state = env.modes[stage.owner]
    if not stage.capturable:
        return f"The stage '{stage.name}' has only a torch form."
    if state.effective == "captured":
        return "A term changes the step while it runs, so the last step could not be captured."
    return state.reason or f"'{stage.owner}' was switched to {state.effective}."


def _traced(env: Env, stage: Stage) -> Sequence[Launch]:
    with tracing() as launches:
        env.internals.program.run_eagerly([replace(stage, on_host=None)])
    return launches


def explore_graph(env: Env) -> StepProgram:
    """The step as it runs now. The kernels of a graph are those that were recorded into it."""
    with env.internals.scope():
        spans, name_at, found = current_spans(env), buffer_namer(env), []

        def info(stage: Stage, launches: Sequence[Launch]) -> StageInfo:
            kernels = tuple(
                Kernel(k.term, k.kernel, k.dim, tuple(filter(None, dict.fromkeys(map(name_at, k.arrays.values())))))
                for k in launches
            )
            terms = tuple(part.name for part in stage.parts)
            return StageInfo(stage.name, stage.owner, mode_of(env, stage), terms, kernels)

        with env.internals.editable_sandbox(), env.log.muted():
            for stages, graph in spans:
                launches = graph.launches if graph else [_traced(env, stage) for stage in stages]
                reasons = () if graph else tuple(dict.fromkeys(why_not_captured(env, stage) for stage in stages))
                found.append(Span(graph is not None, tuple(map(info, stages, launches)), reasons))
        return StepProgram(found, env.internals.program.capture_cause)
