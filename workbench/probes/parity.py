"""Checks that every term gives the same in torch, in eager Warp and from a graph.

A sampled step is walked stage by stage. Each term, and then its whole stage, runs in every mode from
the very same buffers, so the physics is computed once and its noise cannot blur the comparison.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import torch

from workbench.envs.base import Env
from workbench.probes.explorer import current_spans
from workbench.probes.frozen_values import frozen_values
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.capture.program import Program, Stage
from workbench.runtime.rng import host_draws_undone
from workbench.sim.assets.tiers import DerivedBuffer
from workbench.utils import checks
from workbench.utils.report import Report, Row

DISAGREES = "the Warp form disagrees with the torch form"
HOLDS_CACHE = "it reads a Tier-2 array that it has held on to, and that nothing refreshes"
FROZEN = "a Python value is frozen into the graph"
UNREPEATABLE = "it gives another result each time, so it keeps state in Python that no graph or snapshot holds"
# A run is a mode, and whether the Tier-2 caches are filled with NaN first.
# The comparisons are made in this order, since an earlier one explains a mismatch better than a later one.
_Run = tuple[str, bool]
_COMPARISONS: tuple[tuple[_Run, _Run, str], ...] = (
    (("eager", False), ("eager", True), HOLDS_CACHE),
    (("stable", False), ("stable", True), HOLDS_CACHE),
    (("stable", False), ("eager", False), DISAGREES),
    (("eager", False), ("captured", False), FROZEN),
)


@dataclass(frozen=True)
class Finding:
    """A term's largest error and where it was. `cause` is None if that is within the tolerance.

    `term` is the term's name, or for a manager's own work the stage's name in brackets.
    """

    manager: str
    term: str
    error: float = 0.0
    step: int | None = None
    env: int | None = None
    element: str | None = None
    cause: str | None = None


class ParityReport(Report):
    columns = tuple(field.name for field in fields(Finding))

    def __init__(self, findings: Sequence[Finding], steps: Sequence[int], tolerance: float) -> None:
        self.findings, self.steps, self._tolerance = tuple(findings), tuple(steps), tolerance
        self.failures = tuple(finding for finding in findings if finding.cause)
        self.ok = not self.failures

    @property
    def title(self) -> str:
        names = ", ".join(f"{failure.manager} '{failure.term}'" for failure in self.failures)
        verdict = "All modes agree" if self.ok else f"Mismatch in {names}"
        return f"{verdict}, at {len(self.steps)} sampled steps and a tolerance of {self._tolerance:g} x (1 + size)"

    def rows(self) -> list[Row]:
        return [
            vars(finding) for finding in sorted(self.findings, key=lambda finding: (not finding.cause, -finding.error))
        ]


def _compared(env: Env) -> list[Buffer]:
    def matters(buffer: Buffer) -> bool:
        if buffer.role == "scratch":
            return buffer.owner == "observation" and buffer.name.endswith((".raw", ".final"))
        return buffer.role != "derived" and buffer.owner != "telemetry" and not buffer.alias

    return [buffer for buffer in env.buffers.values() if matters(buffer) and buffer.tensor.numel()]


class _Checker:
    def __init__(self, env: Env, tolerance: float) -> None:
        self._env, self._tolerance = env, tolerance
        self._programs: dict[tuple[str, str], Program] = {}
        self.findings: dict[tuple[str, str], Finding] = {}
        # The buffers as they were before the stage that is being checked.
        self._before: dict[str, torch.Tensor] = {}
        self._live = {
            stage.name: (stage, launches)
            for stages, graph in current_spans(env)
            if graph is not None
            for stage, launches in zip(stages, graph.launches, strict=True)
            if stage.owner != "scene"
        }

    def _keep(self, finding: Finding) -> None:
        key = finding.manager, finding.term
        old = self.findings.setdefault(key, finding)
        if not old.cause and (finding.cause or finding.error > old.error):
            self.findings[key] = finding

    def _result(self, stage: Stage, program: Program, run: _Run) -> dict[str, torch.Tensor]:
        """Run the stage without leaving a trace, and return the new contents of the buffers that it changed."""
        env, (mode, with_nan_caches) = self._env, run
        scratch = [(b.tensor, b.tensor.clone()) for b in _compared(env) if b.role == "scratch"]
        # Torch terms of these two often edit other terms, which a sandbox alone would not undo.
        sandbox = env.internals.editable_sandbox if stage.owner in ("curriculum", "event") else env.sandbox
        with sandbox(), host_draws_undone(), env.internals.trying_modes({stage.owner: mode}):
            for cache in [buffer for buffer in env.buffers.entries.values() if isinstance(buffer, DerivedBuffer)]:
                if with_nan_caches:
                    cache.tensor.fill_(math.nan)
                    cache.restore_status(("stale", 0))
                else:
                    _ = cache.warp
            if mode == "captured":
                program.run()
            else:
                program.run_eagerly([stage])
            env.log.finish()
            result = {buffer.name: buffer.tensor.detach().clone() for buffer in _compared(env)}
        for tensor, before in scratch:
            tensor.copy_(before)
        return {name: values for name, values in result.items() if not _same(values, self._before.get(name))}

    def _largest(self, a: dict[str, torch.Tensor], b: dict[str, torch.Tensor], blank: Finding) -> tuple[Finding, bool]:
        """The largest error, of those past the tolerance if there are any, and whether there are."""
        worst, failed = blank, False
        for name in a | b:
            buffer = self._env.buffers.get(name)
            x, y = (side.get(name, self._before.get(name)) for side in (a, b))
            # Each form of a class term may keep attributes of its own.
            if (
                buffer is None
                or x is None
                or y is None
                or x.shape != y.shape
                or (buffer.is_attribute and (name in a) != (name in b))
            ):
                continue
            allowed = self._tolerance * (1.0 + x.abs().nan_to_num(0.0, 0.0)) if x.is_floating_point() else 0.0
            errors = distance(x, y)
            past = errors > allowed
            fails = bool(past.any())
            at = int((errors * past if fails else errors).nan_to_num(0.0, math.inf).argmax())
            error = float(errors.flatten()[at])
            if (fails, error) > (failed, worst.error):
                row, column = divmod(at, torch.atleast_1d(errors)[0].numel())
                element = f"{name} {buffer.element_labels()[column]}".rstrip()
                env_idx = row if self._env.buffers.has_row_per_env(buffer) else None
                worst, failed = replace(blank, error=error, env=env_idx, element=element), fails
        return worst, failed

    def _check(self, stage: Stage, key: tuple[str, str], blank: Finding) -> bool:
        """Compare one stage or term in all modes. True if it passed."""
        env = self._env
        if key not in self._programs:
            self._programs[key] = env.internals.new_program(lambda: [stage])
            self._result(stage, self._programs[key], ("captured", False))  # only captures; later samples replay it
        program = self._programs[key]
        runs = dict.fromkeys(run for pair in _COMPARISONS for run in pair[:2] if run[0] in env.available_modes)
        results = {run: self._result(stage, program, run) for run in runs if run[0] != "captured" or program.graphs}
        for first, second, cause in _COMPARISONS:
            if first in results and second in results:
                finding, failed = self._largest(results[first], results[second], blank)
                if failed and self._largest(results[first], self._result(stage, program, first), blank)[1]:
                    cause = f"{FROZEN}: {UNREPEATABLE}" if program.graphs else UNREPEATABLE
                self._keep(replace(finding, cause=cause) if failed else finding)
                if failed:
                    return False
        return True

    def _check_stage(self, stage: Stage, step: int) -> None:
        self._before = {buffer.name: buffer.tensor.detach().clone() for buffer in _compared(self._env)}
        passed = [
            self._check(part, (stage.name, part.name), Finding(stage.owner, part.name, step=step))
            for part in stage.parts
        ]
        if all(passed):
            self._check(stage, (stage.name, ""), Finding(stage.owner, f"({stage.name})", step=step))
        if stage.name in self._live:
            with self._env.sandbox():
                for label, difference in frozen_values(self._env, *self._live[stage.name]):
                    term = label.partition("'")[2].removesuffix("'") or label
                    self._keep(Finding(stage.owner, term, math.nan, step, cause=f"{FROZEN}: {difference}"))

    def sample(self, action: torch.Tensor) -> int:
        """Check the next step, in which every other env is made to reset and to meet its interval events."""
        env, checked, step = self._env, set(), self._env.common_step_counter + 1
        with env.internals.editable_sandbox(), host_draws_undone():
            env.take_action(action)
            for name, buffer in env.buffers.items():
                if name.startswith("event/") and name.endswith("/elapsed_steps"):
                    buffer.tensor[1::2] = 2**30
            for stage in env.internals.stages_without_probes():
                if stage.owner != "scene" and stage.name not in checked:
                    checked.add(stage.name)
                    self._check_stage(replace(stage, on_host=None), step)
                env.internals.program.run_eagerly([stage])
                env.log.finish()
                if stage.name in ("counters", "terminations"):
                    env.scene.reset_mask.tensor[step % 2 if env.num_envs == 1 else 0 :: 2] = True
        return step


def _same(a: torch.Tensor, b: torch.Tensor | None) -> bool:
    return b is not None and a.equal(b)


def distance(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """|a - b| for each number: 0 where both are NaN or the same infinity, and infinite where only one is."""
    a, b = a.double(), b.double()
    return torch.where((a == b) | (a.isnan() & b.isnan()), 0.0, (a - b).abs().nan_to_num(math.inf, math.inf))


def check_parity(env: Env, *, samples: int = 4, stride: int = 7, tolerance: float = 1e-4) -> ParityReport:
    """Compare the modes at `samples` steps, `stride` apart, of a rollout under random actions. It leaves no trace.

    A number passes if its error is at most `tolerance` x (1 + its size); flags and counts must be equal.
    """
    checks.integer("samples", samples, at_least=1)
    checks.integer("stride", stride, at_least=1)
    generator = torch.Generator(env.device).manual_seed(0)

    def action() -> torch.Tensor:
        return 2.0 * torch.rand((env.num_envs, env.action_dim), generator=generator, device=env.device) - 1.0

    with env.internals.scope():
        checker, steps = _Checker(env, checks.number("tolerance", tolerance, at_least=0.0)), []
        with env.internals.editable_sandbox():
            for _ in range(samples):
                for _ in range(stride):
                    env.step(action())
                steps.append(checker.sample(action()))
        return ParityReport(list(checker.findings.values()), steps, tolerance)
