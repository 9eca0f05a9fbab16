"""A session's re-simulation and branch."""

import torch

from workbench.envs.base import Env
from workbench.live.session import settings
from workbench.live.session.viewer import Moment
from workbench.probes.travel.resimulation import Branch, Resimulation
from workbench.probes.travel.timeline import Timeline
from workbench.utils import checks
from workbench.utils.errors import ConfigError


class Travel:
    """`replay` is the re-simulation on show, and `stage` the last stage that it ran, with the buffers that changed."""

    def __init__(self, env: Env, timeline: Timeline) -> None:
        self._env, self._timeline = env, timeline
        self.clear()

    def clear(self) -> None:
        self.replay: Resimulation | None = None
        self.stage: tuple[str, list[str]] | None = None
        self.branch: Branch | None = None
        self.branch_edit = ""

    def _origin(self, cursor: Moment | None) -> int:
        if cursor is None or cursor.step >= (self._timeline.last or 0):
            raise ConfigError("Scrub back first: a re-simulation uses the stored actions of the steps that follow.")
        return cursor.step

    def _steps_after(self, step: int, wanted: int) -> int:
        wanted = checks.integer("The number of steps", wanted, at_least=1)
        return min(wanted, (self._timeline.last or 0) - step)

    def advance(self, cursor: Moment | None, steps: int | None) -> Moment:
        """Simulate on from the cursor by `steps` steps, or as many as are kept; by one stage for None."""
        origin = self._origin(cursor)
        if self.replay is None or cursor is None or cursor.kind != "resimulated":
            replay = self._timeline.replay(origin)
        else:
            replay = self.replay
        if steps is None:
            self.stage = replay.advance_stage()
        else:
            replay.advance(self._steps_after(origin, steps))
            self.stage = None
        with replay.visit() as env:
            kept = {name: b for name, b in env.buffers.items() if b.role in ("state", "parameter") or b.tier == 1}
            values: dict[str, torch.Tensor] = {name: buffer.tensor.detach().clone() for name, buffer in kept.items()}
        self.replay = replay
        return Moment("resimulated", replay.step, values.get, lambda name: kept[name].element_labels())

    def branch_off(
        self, cursor: Moment | None, steps: int, manager: str, term: str | None, name: str, value: float | str
    ) -> None:
        """Branch with `value` for the setting `name` of `term`. Without a term, `value` is the manager's mode."""

        def change(env: Env) -> None:
            if term is None:
                env.set_mode(manager, str(value))
            else:
                settings.apply(env, settings.Setting(manager, term, name), value)  # type: ignore[arg-type]

        origin = self._origin(cursor)
        self.branch = self._timeline.branch(origin, self._steps_after(origin, steps), change)
        self.branch_edit = f"{term or manager} {name} = {value}"
