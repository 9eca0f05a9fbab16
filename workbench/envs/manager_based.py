"""The manager-based env."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, cast

from workbench.compiler.compiled import prepare_all
from workbench.envs.base import Env
from workbench.envs.cfg import ManagerBasedEnvCfg
from workbench.envs.internals import scoped
from workbench.managers.action import ActionManager
from workbench.managers.base import editing
from workbench.managers.base.manager import Manager
from workbench.managers.command import CommandManager
from workbench.managers.curriculum import CurriculumManager
from workbench.managers.event import EventManager
from workbench.managers.observation.manager import ObservationManager
from workbench.managers.recorder import RecorderManager
from workbench.managers.reward import RewardManager
from workbench.managers.schedule import Schedule
from workbench.managers.termination import TerminationManager
from workbench.runtime import activity
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import EnvMask
from workbench.runtime.capture.program import Stage
from workbench.runtime.modes import Modes, ModeSpec
from workbench.terms.term import Term
from workbench.utils.config import FrozenDict, frozen_with, same
from workbench.utils.errors import ConfigError
from workbench.utils.files import write_atomically

IO_DESCRIPTOR_VERSION = 1
MANAGERS = ("action", "observation", "reward", "termination", "event", "command", "curriculum", "recorder")
# In the order of building: a term may use the managers before its own when it is made.
_FIELDS: dict[type[Manager], str] = {
    CommandManager: "commands",
    ActionManager: "actions",
    TerminationManager: "terminations",
    ObservationManager: "observations",
    RewardManager: "rewards",
    EventManager: "events",
    RecorderManager: "recorders",
    CurriculumManager: "curriculum",
}
# As in Isaac Lab: a reward's reset still sees the command of the episode that ended.
_RESET_ORDER = ("observation", "action", "reward", "curriculum", "command", "event", "termination", "recorder")


def _with_those_off(running: Mapping[str, Any], configured: Mapping[str, Any]) -> FrozenDict:
    return FrozenDict({**running, **{name: None for name in configured if name not in running}})


class _TracedCfg:
    """The config for a term that is being traced. A schedule changes the terms' parts where no guard can see it."""

    def __init__(self, cfg: ManagerBasedEnvCfg, trace: activity.Tracer) -> None:
        self._cfg, self._trace = cfg, trace

    def __getattr__(self, name: str) -> Any:
        if name in _FIELDS.values():
            self._trace.refuse(f"reads env.cfg.{name}", "Pass what it needs as a parameter.")
        return getattr(self._cfg, name)


class ManagerBasedEnv(Env):
    """An env whose task is made of terms. Made by `workbench.make`."""

    action_manager: ActionManager
    observation_manager: ObservationManager
    reward_manager: RewardManager
    termination_manager: TerminationManager
    event_manager: EventManager
    command_manager: CommandManager
    curriculum_manager: CurriculumManager
    recorder_manager: RecorderManager

    def __init__(
        self,
        cfg: ManagerBasedEnvCfg,
        *,
        device: Any = None,
        modes: ModeSpec | None = None,
        max_modes: ModeSpec | None = None,
    ) -> None:
        self.managers: dict[str, Any] = {}
        self.schedules: list[Schedule] = []
        super().__init__(cfg, Modes(MANAGERS), device, modes, max_modes)

    def _build(self) -> None:
        for kind, field in _FIELDS.items():
            manager = self.managers[kind.name] = kind(self, getattr(self._cfg, field))
            self.user_settings[kind.name] = {name: term.cfg for name, term in manager.terms.items()}
            if isinstance(manager, ActionManager):
                self._input = manager.input  # at once, so that the terms that follow can read `action_dim`
        self._reward = self.reward_manager.reward
        self._terminated, self._time_outs = (
            self.buffers["termination/terminated"],
            self.buffers["termination/time_outs"],
        )
        self.check_terms()
        self._runtime.before_capture.append(self._prepare_kernels)
        self._program.run_eagerly(self.event_manager.startup_stages())

    def _prepare_kernels(self) -> None:
        terms = [term for term in self._terms() if term.manager.uses_warp and not term.capture_obstacle]
        prepare_all([code for term in terms for code in term.every_code])

    def _terms(self) -> list[Term]:
        return [term for manager in self.managers.values() for term in manager.terms.values()]

    def check_terms(self, terms: Iterable[Term] | None = None) -> None:
        """Run terms once, all by default, leaving no trace, so that a mistake shows now and names its term."""
        tried = [(self.managers[term.manager.name], term) for term in (self._terms() if terms is None else terms)]
        stages = [Stage("check", manager.name, partial(manager.trial, term)) for manager, term in tried]
        with self.sandbox(), self.log.muted():
            self._program.run_eagerly(stages)
        for manager, term in tried:
            if term.every_code:
                manager.set_cap(term)
                manager.declare_log()

    def _follow_timing(self) -> None:
        for term in self._terms():
            if "timing" in term.read_at_construction:
                editing.remake(self.managers[term.manager.name], term.name)

    def _forget_step_numbers(self) -> None:
        self.event_manager.forget_last_runs()

    def transaction(self) -> AbstractContextManager[None]:
        terms = self._terms()
        instances = [term.instance for term in terms if term.instance is not None]
        return self._runtime.transaction(self, self.log, *self.managers.values(), *terms, *instances)

    @property
    def cfg(self) -> ManagerBasedEnvCfg:
        """The config in force, read-only. A term that was turned off or removed is None, and stays off if saved."""
        if activity.current.trace is not None:
            return cast(ManagerBasedEnvCfg, _TracedCfg(super().cfg, activity.current.trace))
        with self._runtime.scope():
            return self._with_terms(super().cfg, {name: manager.term_cfgs() for name, manager in self.managers.items()})

    @property
    def cfg_without_curricula(self) -> ManagerBasedEnvCfg:
        return self._with_terms(super().cfg_without_curricula, self.user_settings)

    def _with_terms(self, cfg: ManagerBasedEnvCfg, terms: Mapping[str, Mapping[str, Any]]) -> ManagerBasedEnvCfg:
        """`cfg` with the terms of each manager that has been built replaced by `terms[manager]`."""
        parts = {_FIELDS[type(manager)]: terms[name] for name, manager in self.managers.items()}
        if "observations" in parts:
            places = [(*name.split("/"), term) for name, term in parts["observations"].items()]
            parts["observations"] = {
                name: frozen_with(group, terms=_with_those_off({s: t for g, s, t in places if g == name}, group.terms))
                for name, group in cfg.observations.items()
                if group is not None
            }
        return frozen_with(cfg, **{field: _with_those_off(on, getattr(cfg, field)) for field, on in parts.items()})

    @scoped
    def restart_curricula(self) -> None:
        played = self._runtime.steps > 0
        super().restart_curricula()
        if played:
            self.curriculum_manager.restart()

    def _load_cfg(self, cfg: ManagerBasedEnvCfg) -> None:
        settings = [
            {name: g.replace(terms={}) for name, g in side.observations.items() if g} for side in (cfg, self._cfg)
        ]
        if not same(*settings):
            raise ConfigError("The snapshot is of an env with other observation groups.")
        wanted = {kind.name: getattr(cfg, field) for kind, field in _FIELDS.items()}
        wanted["observation"] = {
            f"{name}/{short}": term for name, g in cfg.observations.items() if g for short, term in g.terms.items()
        }
        wanted = {
            name: {key: term for key, term in terms.items() if term is not None} for name, terms in wanted.items()
        }
        if all([editing.needs_no_recapture(manager, wanted[name]) for name, manager in self.managers.items()]):
            for name, manager in self.managers.items():
                for term_name, term_cfg in wanted[name].items():
                    editing.update(manager, term_name, term_cfg, by_user=False)
        else:
            with self.transaction():
                self.schedules = []
                for name, manager in self.managers.items():
                    editing.load(manager, wanted[name])
                self.check_terms()
                self._runtime.modes.update()
                self._runtime.invalidate("a snapshot with other terms was restored")
        super()._load_cfg(cfg)

    def set_reward_weight(self, name: str, weight: float) -> None:
        """In force from the next step on, without a recapture."""
        self.reward_manager.set_term_value(name, "weight", weight)

    def stages(self) -> list[Stage]:
        mask = self.scene.reset_mask
        actions, observations, recorder = self.action_manager, self.observation_manager, self.recorder_manager
        return [
            *recorder.stages("pre_step", mask),
            *self._hook("pre_step"),
            *actions.stage("process action", actions.process, actions.process_term),
            *self._decimation_stages(actions.stage("apply action", actions.apply_action, actions.apply_term)),
            *self.termination_manager.stages("terminations"),
            *self.reward_manager.stages("rewards"),
            *(observations.stage("final observations", observations.run_final) if self.compute_final_obs else ()),
            *recorder.stages("post_step", mask),
            *self._hook("post_step"),
            *self._reset_stages(mask),
            *self.command_manager.stage("commands", self.command_manager.compute, self.command_manager.compute_term),
            *self.event_manager.interval_stages(),
            *observations.stage("observations", observations.run, observations.compute_term),
            *self._hook("post_observation"),
        ]

    def _reset_stages(self, mask: Buffer, hooks: bool = True) -> list[Stage]:
        def at(point: str) -> list[Stage]:
            return [*self.recorder_manager.stages(point, mask), *self._hook(point)] if hooks else []

        return [
            *(self.curriculum_manager.stages(mask) if hooks else ()),
            *at("pre_reset"),
            *self.scene.reset_stages(mask),
            *self.event_manager.reset_event_stages(mask),
            self.scene.kinematics_stage(),
            *(stage for name in _RESET_ORDER for stage in self.managers[name].reset_stages(mask)),
            self._episode_end_stage(mask),
            *at("post_reset"),
        ]

    def _observe_after_reset(self, mask: EnvMask) -> None:
        self.observation_manager.run_for(mask)

    def _observations(self, final: bool = False) -> dict[str, Any]:
        return self.observation_manager.collect(final)

    @scoped
    def io_descriptors(self) -> dict[str, Any]:
        """What a deployed policy needs to build its observations and read its actions, as plain data."""
        robots = {
            name: {"joint_names": robot.joint_names}
            | {
                field: getattr(robot.data, field).numpy()[0].tolist()
                for field in ("default_joint_pos", "default_joint_vel")
            }
            | {
                field: getattr(robot.data, f"default_{field}").numpy().tolist()
                for field in ("joint_stiffness", "joint_damping")
            }
            for name, robot in self.scene.articulations.items()
        }
        return {
            "version": IO_DESCRIPTOR_VERSION,
            "step_dt": self.step_dt,
            "physics_dt": self.physics_dt,
            "observations": self.observation_manager.io_descriptors(),
            "actions": self.action_manager.io_descriptors(),
            "articulations": robots,
        }

    def export_io_descriptors(self, path: str | Path) -> None:
        """Write `io_descriptors` as YAML."""
        import yaml  # only now, so that an env starts sooner

        write_atomically(path, yaml.safe_dump(self.io_descriptors(), sort_keys=False).encode())
