"""An env with its probes and a policy: what the dashboard's controls act on."""

import re
import time
from collections import deque
from pathlib import Path
from typing import Any

import torch

from workbench.envs.base import Env
from workbench.live.curves import Curves
from workbench.live.settings import Editor
from workbench.live.training import TrainingRun
from workbench.live.travel import Travel
from workbench.live.viewer import Moment, Viewer
from workbench.probes.nan_watch import NanWatch
from workbench.probes.parity import ParityReport
from workbench.probes.profiler import Profile
from workbench.probes.telemetry import Telemetry
from workbench.probes.travel.timeline import Timeline
from workbench.rl.choice import RANDOM, Actor, Choice, policies_for
from workbench.runtime.context import scoped
from workbench.runtime.errors import ConfigError, lookup
from workbench.runtime.follower import Edit, Follower
from workbench.sim.geometry import scene_geometry
from workbench.sim.tiers import true_values
from workbench.tasks.registry import name_of

_CURVE_STEPS = 100


class Session(Viewer, Follower):
    """`attached` says that the user's own loop steps the env. An env that is not `owned` is left open."""

    def __init__(
        self,
        env: Env,
        policy: Choice = RANDOM,
        *,
        title: str = "Workbench",
        output_dir: Path = Path("logs"),
        owned: bool = False,
        attached: bool = False,
    ) -> None:
        self.env, self._runtime, self._owned = env, env._runtime, owned
        self.actor, self._attached = Actor(env, policy), attached
        with self._runtime.scope():
            self.nan_watch, self.telemetry, self.timeline = NanWatch(env), Telemetry(env), Timeline(env)
            super().__init__(title, self.timeline)
            self.editor, self.travel = Editor(env), Travel(env, self.timeline)
            self.folder = output_dir / re.sub(r"[^\w.-]|^\.", "_", title)
            self.policies = {self.actor.choice.label: lambda: policy.on(env)} | policies_for(
                name_of(env.cfg), self.folder
            )
            self.training: TrainingRun | None = None
            self.curves = Curves("step") if attached else None
            self.parity: ParityReport | None = None
            self.profile: Profile | None = None
            self.switches: deque[tuple[float, str]] = deque(maxlen=50)
            self.notices: list[str] = []
            self.edits = 0
            # The solver's contacts belong to the last real step while the version is this one.
            self.stepped_version = -1
            self._found, self._known = (0, 0), (0, 0)
            self._in_flight: Any = None
            self._runtime.followers.append(self)
            try:
                # The first step compiles the solver and captures; take it now, where progress is shown, and undo it.
                with env.excursion():
                    env.step(self.actor())
            except BaseException:
                self.close()
                raise

    # As a viewer.

    @property
    def driver(self) -> str | None:
        return "training" if self._runtime.training else "your own loop" if self._attached else None

    @property
    def step_dt(self) -> float:
        return self.env.step_dt

    @property
    def moment(self) -> Moment:
        return self.cursor or Moment("live", self._runtime.steps, self._present, self._labels)

    def _present(self, name: str) -> torch.Tensor | None:
        buffer = self.env.buffers.entries.get(name)
        return None if buffer is None else true_values(self._runtime, buffer).detach()

    def _labels(self, name: str) -> list[str]:
        return self.env.buffers[name].element_labels()

    def geometry(self) -> dict[str, Any]:
        return scene_geometry(self.env.scene)

    def status(self) -> dict[str, Any]:
        env = self.env
        names = [name for owner in ("reward", "termination") for name in env.buffers[f"{owner}/values"].labels[0] or ()]
        return {
            "device": env.device,
            "step": env.common_step_counter,
            "policy": self.actor.choice.label,
            "policies": list(self.policies),
            "notices": list(self.notices),
            "bad_resets": self.nan_watch.resets if self.nan_watch.reset_bad else None,
            "colors": self.colors(*names),
        }

    def signature(self) -> object:
        # Every use of the env counts, so calls from a notebook cell show as well.
        return self._runtime.uses, self.curves and self.curves.version

    @scoped
    def step(self) -> None:
        self.env.step(self.actor())
        if self._runtime.device.is_cuda:
            # One step is queued ahead, to keep the GPU busy. With more, commands would wait behind them.
            before, self._in_flight = self._in_flight, torch.cuda.current_stream().record_event()
            if before is not None:
                before.synchronize()

    def wait_for_device(self) -> None:
        self._runtime.synchronize()

    def halted(self) -> str | None:
        """At the first NaN or overflow, which is then put on show."""
        if self._found == self._known:
            return None
        with self._runtime.scope():
            new = [found != known for found, known in zip(self._found, self._known, strict=True)]
            self._known = self._found
            nan, overflow = self.nan_watch.report(), self.nan_watch.overflow()
            self.notices = [str(report) for report in (nan, overflow) if report]
            culprit = (new[0] and not self.nan_watch.reset_bad and nan) or (new[1] and overflow)
            if culprit and self.tape.find(culprit.step):
                self.scrub(culprit.step, culprit.env)
            return str(culprit) if culprit else None

    def resume(self) -> None:
        self.cursor = None
        self.travel.replay = self.travel.stage = None

    # As a follower.

    def after_step(self) -> None:
        self._found, self.stepped_version = self.nan_watch.poll(), self._runtime.version
        self.resume()
        if self._attached and self.curves is not None and self._runtime.steps % _CURVE_STEPS == 0:
            self.curves.add_counted(self._runtime.steps, self.telemetry.read(), self.step_dt)

    def edited(self, edit: Edit) -> None:
        self.edits += 1
        if edit.kind == "mode":
            self.switches.append((time.monotonic(), edit.text))
        elif edit.kind == "task":
            self.parity = self.profile = None
            if self.driver and self.curves is not None:
                self.curves.mark(self.training.progress if self.training else self._runtime.steps, edit)

    # Commands.

    def refuse_if_driven(self, what: str) -> None:
        if self.driver:
            raise ConfigError(f"{what} while {self.driver} steps the env.")

    @scoped
    def reset(self) -> None:
        """Reset every env and start the statistics again."""
        self.refuse_if_driven("The run cannot be reset")
        self.env.reset()
        self.telemetry.clear()
        self.nan_watch.clear()
        self._found = self._known = self.nan_watch.poll()
        self.notices = self.env.scene.overflows()
        self.resume()

    def choose_policy(self, name: str) -> None:
        self.refuse_if_driven("The policy cannot be changed")
        choice = lookup("policy", name, self.policies)()
        self.actor = Actor(self.env, choice.named(name))

    def new_path(self, suffix: str = "") -> Path:
        """An unused name in the output folder."""
        stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
        paths = (self.folder / f"{stamp}{f'_{n}' if n else ''}{suffix}" for n in range(2**20))
        return next(path for path in paths if not path.exists())

    @scoped
    def begin_training(self, iterations: int | None, folder: Path | None) -> TrainingRun:
        self.refuse_if_driven("Training cannot start")
        run = TrainingRun(self.env, name_of(self.env.cfg) or "", iterations, folder or self.new_path())
        self.training, self.curves = run, run.curves
        self._runtime.training = True
        self.resume()
        return run

    def stop_training(self) -> None:
        """The iteration is finished and saved first."""
        if self.training is not None:
            self.training.stop.set()

    def end_training(self) -> None:
        """Go on under the policy as far as it was trained. Raises what ended the run, if anything did."""
        run, self._runtime.training = self.training, False
        if run is not None and run.trainer.iteration:
            choice = Choice(f"trained {run.folder.name}", run.trainer.policy())
            self.policies[choice.label], self.actor = lambda: choice, Actor(self.env, choice)
        if run is not None:
            run.result.result()

    def wind_down(self) -> None:
        self.stop_training()
        if self.training is not None and self.training.thread.is_alive():
            self.training.thread.join()  # it saves a checkpoint

    def close(self) -> None:
        if self._attached:
            self._runtime.gate = None
        if self._owned:
            self.env.close()
        elif not self._runtime.closed:
            self._runtime.followers.remove(self)
            for probe in (self.timeline, self.telemetry, self.nan_watch):
                probe.close()
        self.timeline.segments = []
        self.travel.clear()
