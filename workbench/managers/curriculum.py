"""The curriculum manager."""

from collections.abc import Sequence
from typing import Any

from workbench.managers.base import Manager
from workbench.managers.cfg import CurriculumTermCfg
from workbench.managers.event import MASKED
from workbench.managers.schedule import Schedule
from workbench.managers.term import Term
from workbench.runtime import guard
from workbench.runtime.buffers import Buffer
from workbench.runtime.context import editing
from workbench.runtime.masks import EnvMask
from workbench.runtime.program import Stage


class CurriculumManager(Manager):
    """Schedules run in every step. Other terms run for the envs that are about to reset."""

    name = "curriculum"
    cfg_type = CurriculumTermCfg
    convention = MASKED

    def _layout(self) -> None:
        self.env.schedules = [term.instance for term in self.terms.values() if isinstance(term.instance, Schedule)]

    def _log_keys(self) -> dict[str, Sequence[str]]:
        logs = {name: term.uses_log or isinstance(term.instance, Schedule) for name, term in self.terms.items()}
        return {term.prefix: [f"Curriculum/{name}"] * logs[name] for name, term in self.terms.items()}

    def _values_of(self, term: Term, env_idx: int) -> list[float]:
        key = f"Curriculum/{term.name}"
        return [
            float(v) for name, v in self.env.log.collect()["log"].items() if name == key or name.startswith(key + "/")
        ]

    def _try(self, term: Term) -> None:
        if isinstance(term.instance, Schedule):
            with guard.running(term.label):
                term.instance.check()
            # Whether it can be captured depends on its target, which may have been edited since.
            term.main.has_warp = term.instance.obstacle is None
            self._runtime.modes.cap(self.name, term.label, term.instance.obstacle)
        elif term.main.has_warp:
            term.main.warp(env_mask=self.env.nowhere.warp)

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
            if term.instance is not None and not (isinstance(term.instance, Schedule) and term.instance.overruled):
                self.remake(term)
        if not all(isinstance(term.instance, Schedule) for term in self.terms.values()):
            self.env.scene.terrain.restart_levels()

    @editing("the curriculum was computed by hand")
    def compute(self, env_ids: Any = None, env_mask: Any = None) -> None:
        """Run the terms outside a step, for some envs or all."""
        self._run(EnvMask(Buffer("mask", self.env.resolve_env_mask(env_ids=env_ids, env_mask=env_mask))))
        self.env.log.finish()

    def _run(self, mask: EnvMask) -> None:
        for term in self.terms.values():
            self._run_term(term, mask)

    def _run_term(self, term: Term, mask: EnvMask) -> None:
        state = term.main.masked(self.env.everywhere if isinstance(term.instance, Schedule) else mask)
        if state is not None:
            name = f"Curriculum/{term.name}"
            entries = {f"{name}/{key}": v for key, v in state.items()} if isinstance(state, dict) else {name: state}
            self.env.log.put(term.prefix, entries, term.main.runs_warp)
