"""The step program, and the one place where graphs are captured."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import warp as wp

from workbench.runtime import activity
from workbench.runtime.capture import guard
from workbench.runtime.capture.launch_log import Launch, tracing
from workbench.runtime.context import Runtime
from workbench.runtime.modes import Mode
from workbench.utils.errors import CaptureUnsafeError, NotReadyError, WorkbenchError, describe
from workbench.utils.garbage import collector_paused

# A capture can fail through no fault of a stage, as when another thread synchronises the device.
_CAPTURE_TRIES = 3
# A compiled term may need some steps in torch first, and gives up by itself before this many.
_SET_UP_TRIES = 12
# Named as the cause of a fallback to eager when capture fails and no stage is to blame.
CAPTURE_ITSELF = "graph capture"


@dataclass(frozen=True)
class Stage:
    """A piece of the step, run in the mode of its `owner`."""

    name: str
    owner: str
    run: Callable[[], object]
    # False keeps this stage out of graphs without capping its owner.
    capturable: bool = True
    # Host bookkeeping, done after every run or replay of the stage and never during capture.
    on_host: Callable[[], None] | None = None
    # True if a kinematics stage follows, so that state written here needs no kinematics of its own.
    before_kinematics: bool = False
    # Each term's share of `run`, as a stage named after the term, for probes that look at one term alone.
    parts: tuple["Stage", ...] = ()


@dataclass(frozen=True)
class Graph:
    """A captured span of the step program. `stages` are its stage names, in order."""

    stages: tuple[str, ...]
    handle: wp.Graph = field(repr=False)
    moves_simulation: bool = field(repr=False)
    # What each stage put into it.
    launches: tuple[tuple[Launch, ...], ...] = field(repr=False)
    # Each says why the graph is outdated, or returns None.
    checks: tuple[Callable[[], str | None], ...] = field(default=(), repr=False)


class Program:
    """Runs the stages that `build` returns, neighbouring captured ones as one graph.

    `settle` is called after each stage, to pass what the stage wrote on to the solver.
    """

    def __init__(self, runtime: Runtime, build: Callable[[], list[Stage]], settle: Callable[[Stage], None]) -> None:
        self._runtime, self._build, self._settle = runtime, build, settle
        self._epoch = -1
        self._failures = 0
        self._filler = runtime.buffers.allocate("program/filler", 1, role="scratch", shared=True)
        self._capturing_owner = "scene"
        self._spans: list[tuple[tuple[Stage, ...], Graph | None]] = []
        self.capture_count = 0
        self.capture_cause: str | None = None

    @property
    def current(self) -> bool:
        """Whether the next run needs no capture."""
        return self._epoch == self._runtime.epoch

    @property
    def graphs(self) -> list[Graph]:
        """The graphs that one run launches, in order. Empty while the program is outdated."""
        return [graph for _, graph in self._spans if graph is not None] if self.current else []

    @property
    def spans(self) -> list[tuple[tuple[Stage, ...], Graph | None]]:
        """The stages in runs of one kind, each with its graph if it is captured. Empty while outdated."""
        return list(self._spans) if self.current else []

    def run(self, when_done: Callable[[], None] = lambda: None) -> None:
        """Run every stage, call `when_done`, and then capture if that is due."""
        runtime = self._runtime
        if not self.current:
            self._spans, epoch = [], runtime.epoch
            stages = self._build()
            with collector_paused():
                self.run_eagerly(stages)
            when_done()
            if runtime.epoch == epoch:
                self._capture(stages)
            return
        for span, graph in self._spans:
            if graph is not None:
                self.check(graph)
            # A torch term may edit the env halfway through, and the graphs after it would miss that.
            if graph is None or not self.current:
                self.run_eagerly(span)
                continue
            wp.capture_launch(graph.handle)
            runtime.version += graph.moves_simulation
            for stage in span:
                if stage.on_host is not None:
                    stage.on_host()
        when_done()

    def check(self, graph: Graph) -> None:
        """Outdate the program if a Python value that one of the graph's kernels depends on has changed."""
        for check in graph.checks if self.current else ():
            if cause := check():
                self._runtime.invalidate(cause, structural=False)
                return

    def run_eagerly(self, stages: Sequence[Stage]) -> None:
        for stage in stages:
            self._run_stage(stage)
            if stage.on_host is not None:
                stage.on_host()

    def _run_stage(self, stage: Stage) -> None:
        outer, self._runtime.in_stage = self._runtime.in_stage, True
        try:
            stage.run()
            self._settle(stage)
        finally:
            self._runtime.in_stage = outer

    def captures(self, stage: Stage) -> bool:
        return stage.capturable and self._runtime.modes[stage.owner].effective is Mode.CAPTURED

    def _capture(self, stages: Sequence[Stage]) -> None:
        """Capture every captured span. An owner whose stage trips the guard is capped, and the rest tried again."""
        modes = self._runtime.modes
        while True:
            spans = [(tuple(span), captured) for captured, span in groupby(stages, self.captures)]
            try:
                graphs = {span: self.record(span) for span in dict.fromkeys(s for s, captured in spans if captured)}
                break
            except Exception as error:
                self._failures += 1
                if not isinstance(error, CaptureUnsafeError) and self._failures < _CAPTURE_TRIES:
                    return
                if isinstance(error, NotReadyError) and self._failures < _SET_UP_TRIES:
                    return
                owner = self._capturing_owner
                if modes[owner].effective is not Mode.CAPTURED or not self._can_capture_at_all():
                    raise self._give_up(error) from error
                culprit = getattr(error, "workbench_term", f"the {owner}")
                modes.cap(owner, culprit, f"{culprit} cannot be captured. {describe(error)}")
                modes.update()
        self._spans = [(span, graphs.get(span)) for span, _ in spans]
        self._epoch, self._failures = self._runtime.epoch, 0
        if graphs:
            self.capture_cause = self._runtime.cause if self.capture_count else "the first step"
            self.capture_count += 1

    def _can_capture_at_all(self) -> bool:
        try:
            self.record(())
        except Exception:
            return False
        return True

    def _give_up(self, error: Exception) -> WorkbenchError:
        """Have every owner run eagerly from now on, and return the one error that says so."""
        modes, reason = self._runtime.modes, f"Graph capture failed {self._failures} times. {describe(error)}"
        for owner in modes:
            modes.cap(owner, CAPTURE_ITSELF, reason)
        modes.update(warn=False)
        self._failures = 0
        return WorkbenchError(f"{reason} The step was taken, and the next run eagerly. Any set_mode tries again.")

    def record(self, span: tuple[Stage, ...], saveable: bool = False) -> Graph:
        """Capture stages that have run before. Nothing is executed."""
        runtime = self._runtime
        for prepare in runtime.before_capture:
            prepare()
        runtime.buffers.refresh()
        version, recording, launches = runtime.version, None, []
        try:
            with (
                guard.capturing(runtime.device),
                wp.ScopedCapture(runtime.device, force_module_load=False, apic=saveable) as capture,
            ):
                recording = runtime.device.captures.get(runtime.device.stream) if runtime.device.is_cuda else None
                for stage in span:
                    self._capturing_owner = stage.owner
                    with tracing() as issued:
                        self._run_stage(stage)
                    launches.append(tuple(issued))
                if runtime.version == version:
                    self._filler.array.zero_()  # Warp cannot replay a CPU graph that came out empty
                checks = tuple(activity.current.checks)
            names = tuple(stage.name for stage in span)
            return Graph(names, capture.graph, runtime.version != version, tuple(launches), checks)
        except BaseException:
            if recording is not None:
                recording.graph = None  # CUDA may have freed it already, and Warp would crash freeing it again
            raise
        finally:
            runtime.version = version  # recording moved nothing
