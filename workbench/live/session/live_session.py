"""An env with its probes and a policy: what the dashboard's controls act on."""

import re
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from workbench.envs.agent import PpoCfg
from workbench.envs.base import Env
from workbench.envs.blow_ups.reports import NanReport
from workbench.envs.internals import scoped
from workbench.live.session import agent_settings
from workbench.live.session.alarm import Alarm
from workbench.live.session.curves import Curves
from workbench.live.session.settings import Editor, Undo
from workbench.live.session.training import TrainingRun
from workbench.live.session.travel import Travel
from workbench.live.session.viewer import Moment, Viewer, live_moment
from workbench.managers.command import hidden_commands
from workbench.probes.behaviour.signals import Signals
from workbench.probes.nan_watch import NanWatch
from workbench.probes.parity import ParityReport
from workbench.probes.profiler import Profile
from workbench.probes.statistics import Statistics
from workbench.probes.telemetry import Telemetry
from workbench.probes.travel.geometry import env_geometry
from workbench.probes.travel.timeline import SEGMENT_STEPS, Timeline
from workbench.rl.policies.selection import Actor, NamedPolicy, policies_for
from workbench.runtime.listeners import Edit, EnvListener
from workbench.sim.anatomy import anatomy_of
from workbench.sim.geometry import per_env_names
from workbench.tasks.registry import name_of
from workbench.utils.errors import ConfigError, lookup
from workbench.utils.files import unused_name

_CURVE_STEPS = 100
_SHOWN_STEPS, _KEPT_STEPS = 600, 1000
_TRAINING_ADVICE = (
    "Training is paused, and has learnt nothing from that. Mend the cause or have such envs reset, then press Play. "
    "Stop and save keeps the last good weights."
)


@dataclass(frozen=True)
class Edits:
    """What the user has made of a task, for coming back to it."""

    cfg: Any
    modes: dict[str, str]
    undo: Sequence[Undo]


class Session(Viewer, EnvListener):
    """`attached` says that the user's own loop steps the env. An env that is not `owned` is left open."""

    def __init__(
        self,
        env: Env,
        policy: NamedPolicy,
        *,
        title: str,
        output_dir: Path,
        owned: bool,
        attached: bool,
        undo: Sequence[Undo],
    ) -> None:
        self.env, self.internals, self._owned = env, env.internals, owned
        self.actor, self._attached = Actor(env, policy), attached
        with self.internals.scope():
            self.nan_watch, self._alarm = NanWatch(env), Alarm(env)
            self.telemetry = Telemetry(env, _KEPT_STEPS + 2 * SEGMENT_STEPS)  # every step that the timeline can show
            self.timeline = Timeline(env, _KEPT_STEPS)
            self.signals = Signals(env, self.timeline.forget)
            super().__init__(title, self.timeline)
            self.editor, self.travel = Editor(env, undo), Travel(env, self.timeline)
            self.folder = output_dir / re.sub(r"[^\w.-]|^\.", "_", title)
            others = policies_for(name_of(env.cfg), self.folder)
            self.policies = {self.actor.policy.label: lambda: policy.on(env)} | others
            # The settings for training. Only `set_agent` changes them, and `env.cfg` is too slow for every frame.
            self.agent: PpoCfg = env.cfg.agent
            self.training: TrainingRun | None = None
            self.curves: Curves | None = Curves("step") if attached else None
            self.parity: ParityReport | None = None
            self.profile: Profile | None = None
            self.switches: deque[tuple[float, str]] = deque(maxlen=50)
            self._training_notices: list[str] = []
            self.edits = 0
            # The state's version after the last real step. The solver's contacts hold only until it changes.
            self.stepped_version = -1
            self._in_flight: deque[torch.cuda.Event] = deque()
            self.internals.listeners.append(self)
            try:
                # The first step compiles the solver and captures; take it now, where progress is shown, and undo it.
                with env.internals.editable_sandbox():
                    env.step(self.actor())
            except BaseException:
                self.close()
                raise

    # As a viewer.

    @property
    def driver(self) -> str | None:
        return "training" if self.internals.driver.training else "your own loop" if self._attached else None

    @property
    def step_dt(self) -> float:
        return self.env.step_dt

    @property
    def moment(self) -> Moment:
        return self.cursor or live_moment(self.env)

    def geometry(self) -> dict[str, Any]:
        key = per_env_names(self.env.scene), hidden_commands(self.env)  # nothing else in it can change
        return self.cached("geometry", key, lambda: env_geometry(self.env))

    @property
    def anatomy(self) -> dict[str, Any] | None:
        return self.cached("anatomy", None, lambda: anatomy_of(self.env.scene))

    def status(self) -> dict[str, Any]:
        env = self.env
        names = [name for owner in ("reward", "termination") for name in env.buffers[f"{owner}/values"].labels[0] or ()]
        return {
            "device": env.device,
            "step": env.common_step_counter,
            "policy": self.actor.policy.label,
            "policies": list(self.policies),
            "notices": list(dict.fromkeys([*self._training_notices, *self._alarm.notices()])),
            "pending": [edit.text for edit in self.timeline.pending if edit.kind != "mode"][-1:],
            "bad_resets": self.nan_watch.resets if self.nan_watch.reset_bad else None,
            "colors": self.colors(*names),
        }

    def signature(self) -> object:
        # Every use of the env counts, so calls from a notebook cell show as well.
        return self.internals.versions.calls, self.curves and self.curves.version

    def signal_names(self) -> list[str]:
        return self.signals.names

    def scope(self) -> AbstractContextManager[None]:
        return self.internals.scope()

    @scoped
    def step(self, ahead: int) -> None:
        self.env.step(self.actor())
        if (device := self.internals.device).is_cuda:
            self._in_flight.append(torch.cuda.current_stream(device.ordinal).record_event())
            while len(self._in_flight) > ahead:
                self._in_flight.popleft().synchronize()

    def wait_for_device(self) -> None:
        self.internals.synchronize()

    def halted(self) -> str | None:
        """A new blow-up or overflow pauses the run, and its step is shown. A trainer reports its blow-ups itself."""
        report = self._alarm.check()
        if report is None or (self.internals.driver.training and report.harmful):
            return None
        self.show_blow_up(report)
        return str(report)

    def show_blow_up(self, report: NanReport | None, training_stopped_by: str | None = None) -> None:
        self._alarm.check()
        if training_stopped_by is not None:
            self._alarm.after_edit()  # so that the notice goes when training goes on
            self._training_notices = [training_stopped_by, _TRAINING_ADVICE]
        if report is not None and self.tape.find(report.step):
            self.scrub(report.step, report.env)

    def statistics(self, at_the_cursor: bool = False) -> Statistics:
        """Its series cover the latest steps. With `at_the_cursor`, they move back if the step on show is older."""
        counted, last = self.telemetry.read(), self.env.common_step_counter
        first = max(counted.since, last - _SHOWN_STEPS) + 1
        if at_the_cursor and self.cursor is not None and not first <= self.cursor.step <= last:
            first = max(self.cursor.step - _SHOWN_STEPS // 2, 1)
            last = first + _SHOWN_STEPS - 1
        return counted.between(first, last)

    def resume(self) -> None:
        self.cursor = None
        self.travel.replay = self.travel.stage = None

    # As the env's listener.

    def before_step(self) -> None:
        self._training_notices = []
        self._alarm.before_step()

    def after_step(self) -> None:
        self.stepped_version = self.internals.versions.state
        self.resume()
        if self._attached and self.curves is not None and self.env.common_step_counter % _CURVE_STEPS == 0:
            self.curves.add_counted(self.env.common_step_counter, self.telemetry.read(), self.step_dt)

    def edited(self, edit: Edit) -> None:
        self.edits += 1
        if edit.kind == "mode":
            self.switches.append((time.monotonic(), edit.text))
        elif edit.kind == "task":
            self.parity = self.profile = None
            self._alarm.after_edit()
            if self.driver and self.curves is not None:
                at = self.training.trainer.progress if self.training else self.env.common_step_counter
                self.curves.label_edit(at, edit)

    # Commands.

    def refuse_if_driven(self, what: str) -> None:
        if self.driver:
            raise ConfigError(f"{what} while {self.driver} steps the env.")

    @scoped
    def reset(self) -> None:
        """Reset every env and start the statistics again."""
        self.refuse_if_driven("The run cannot be reset")
        self._start_afresh()
        self.env.reset()

    def _start_afresh(self) -> None:
        self.telemetry.clear()
        self.nan_watch.clear()
        self._alarm.clear()
        self._training_notices = []
        self.travel.clear()
        self.resume()

    def edits_so_far(self) -> Edits:
        modes = {owner: state.requested.value for owner, state in self.env.modes.items()}
        return Edits(self.env.cfg_without_curricula, modes, tuple(self.editor.history))

    def choose_policy(self, name: str) -> None:
        self.refuse_if_driven("The policy cannot be changed")
        policy = lookup("policy", name, self.policies)()
        self.actor = Actor(self.env, policy.named(name))

    def set_agent(self, path: str, text: str) -> None:
        self.refuse_if_driven("The settings for training cannot be changed")
        agent_settings.assign(self.env, path, text)
        self.agent = self.env.cfg.agent

    def new_path(self, suffix: str = "") -> Path:
        """An unused name in the output folder."""
        return unused_name(self.folder, suffix)

    @scoped
    def begin_training(
        self, iterations: int | None, folder: Path | None, after_blow_up: Callable[[Any], None]
    ) -> TrainingRun:
        self.refuse_if_driven("Training cannot start")
        run = TrainingRun(self.env, iterations, folder or self.new_path(), after_blow_up)
        self.training, self.curves = run, run.curves
        self.internals.driver.training = True
        self._start_afresh()
        self.timeline.segments = []  # the step counter has started again
        return run

    def stop_training(self) -> None:
        """The iteration is finished and saved first."""
        if self.training is not None:
            self.training.stop.set()

    def end_training(self) -> None:
        """Go on under the policy as far as it was trained. Raises what ended the run, if anything did."""
        run, self.internals.driver.training = self.training, False
        self._training_notices = []
        if run is not None and run.trainer.iteration:
            on_disk = run.folder.holds(run.trainer.checkpoint())
            label = f"trained {run.folder.path.name}" + ("" if on_disk else " (not saved)")
            policy = NamedPolicy(label, run.trainer.policy())
            self.policies[label] = lambda: policy
            self.actor = Actor(self.env, policy)
        if run is not None:
            run.result.result()

    def wind_down(self) -> None:
        self.stop_training()
        if self.training is not None and self.training.thread.is_alive():
            self.training.thread.join()  # it saves a checkpoint

    def close(self) -> None:
        if self._attached:
            self.internals.driver.gate = None
        if self._owned:
            self.env.close()
        elif not self.internals.closed:
            self.internals.listeners.remove(self)
            for probe in (self.signals, self.timeline, self.telemetry, self.nan_watch, self._alarm):
                probe.close()
        self.timeline.segments = []
        self.travel.clear()
