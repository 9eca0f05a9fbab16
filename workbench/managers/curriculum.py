"""The curriculum manager."""

from collections.abc import Sequence
from typing import Any

from workbench.managers.base import editing
from workbench.managers.base.manager import Manager
from workbench.managers.event import MASKED
from workbench.managers.schedule import Schedule
from workbench.runtime import activity
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import EnvMask
from workbench.runtime.capture.program import Stage
from workbench.runtime.context import announcing
from workbench.terms.cfg import CurriculumTermCfg
from workbench.terms.term import Term


def _is_schedule(term: Term) -> bool:
    return isinstance(term.instance, Schedule)


class CurriculumManager(Manager):
    """Schedules run in every step. Other terms run for the envs that are about to reset."""

    name = "curriculum"
    cfg_type = CurriculumTermCfg
    convention = MASKED

    def lay_out(self) -> None:
        self.env.schedules = [term.instance for term in self.terms.values() if _is_schedule(term)]

    def log_keys(self) -> dict[str, Sequence[str]]:
        return {
            term.prefix: [f"Curriculum/{name}"] if term.uses_log or _is_schedule(term) else []
            for name, term in self.terms.items()
        }

    def values_of(self, term: Term, env_idx: int) -> list[float]:
        key = f"Curriculum/{term.name}"
        return [
            float(v) for name, v in self.env.log.collect()["log"].items() if name == key or name.startswith(key + "/")
        ]

    def try_term(self, term: Term) -> None:
        if _is_schedule(term):
            with activity.running(term.label):
                term.instance.check()
            # Whether it can be captured depends on its target, which may have been edited since.
            term.main.has_warp = term.instance.capture_obstacle is None
            self.runtime.modes.cap(self.name, term.label, term.instance.capture_obstacle)
        elif term.main.has_warp:
            term.main.warp(env_mask=self.env.nowhere.warp)
        else:
            self._run_term(term, self.env.nowhere)

    @property
    def has_state(self) -> bool:
        return any(term.resets for term in self.terms.values())

    def stages(self, mask: Buffer) -> list[Stage]:
        return self.stage(
            "curriculum", lambda: self._run(EnvMask(mask)), lambda term: self._run_term(term, EnvMask(mask))
        )

    def restart(self) -> None:
        """Give the terms their first state again, and the envs their first terrain levels."""
        for term in list(self.terms.values()):
            if term.instance is not None and not (_is_schedule(term) and term.instance.overruled):
                editing.remake(self, term.name)
        if not all(map(_is_schedule, self.terms.values())):
            self.env.scene.terrain.restart_levels()

    @announcing("the curriculum was computed by hand")
    def compute(self, env_ids: Any = None, env_mask: Any = None) -> None:
        """Run the terms outside a step, for some envs or all."""
        self._run(self._mask_of(env_ids, env_mask))
        self.env.log.finish()

    def _run(self, mask: EnvMask) -> None:
        # After a jump of the step counter, several schedules for one setting come due at once, and the latest has to
        # win. So the schedules run in the order of their steps, and the other terms keep their places.
        schedules = iter(sorted(filter(_is_schedule, self.terms.values()), key=lambda term: term.params["num_steps"]))
        for term in self.terms.values():
            self._run_term(next(schedules) if _is_schedule(term) else term, mask)

    def _run_term(self, term: Term, mask: EnvMask) -> None:
        def named(state: Any) -> dict[str, Any]:
            name = f"Curriculum/{term.name}"
            return {f"{name}/{key}": v for key, v in state.items()} if isinstance(state, dict) else {name: state}

        entries = term.main.masked(self.env.everywhere if _is_schedule(term) else mask, named)
        self.env.log.put(term.prefix, entries, term.main.runs_warp)
