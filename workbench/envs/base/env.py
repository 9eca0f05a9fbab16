"""What manager-based and direct envs share: the step program, its modes and its counters."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import warp as wp

from workbench.envs.base.settings import Settings, check_settings
from workbench.envs.blow_ups.scan import BlowUpScan
from workbench.envs.cfg import EnvCfg
from workbench.envs.class_style import in_dict_style
from workbench.envs.episodes import EpisodeCounters
from workbench.envs.explain import Explanation, explain
from workbench.envs.export import export_graph
from workbench.envs.internals import EnvInternals, scoped
from workbench.envs.snapshot import Snapshot, check_fits, load_buffers
from workbench.managers.termination import BLOW_UP
from workbench.runtime import activity, interrupts
from workbench.runtime.buffers import snapshots
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import EnvMask, as_tensor, resolve_mask
from workbench.runtime.buffers.registry import Registry
from workbench.runtime.capture.program import CAPTURE_ITSELF, Graph, Stage
from workbench.runtime.context import Runtime
from workbench.runtime.lock import LOCK
from workbench.runtime.modes import ModeLike, Modes, ModeSpec, ModeState, modes_from_environment, parse_mode
from workbench.sim.scene import Scene, default_num_envs
from workbench.terms.log import EpisodeLog, own_copy
from workbench.utils import checks
from workbench.utils.errors import ConfigError, describe
from workbench.utils.garbage import collector_paused
from workbench.utils.text import html_table

StepResult = tuple[dict[str, Any], torch.Tensor, torch.Tensor, torch.Tensor, dict[str, Any]]


class Env(Settings):
    """Many copies of one task, stepped together. What `step` and `reset` return is the caller's to keep."""

    available_modes: tuple[str, ...] = ("stable", "eager", "captured")
    buffers: Registry
    log: EpisodeLog
    # Set by each kind of env: where the action goes, and where the step's results are.
    _input: Buffer
    _reward: Buffer
    _terminated: Buffer
    _time_outs: Buffer

    def __init__(
        self, cfg: EnvCfg, owners: Modes, device: Any, modes: ModeSpec | None, max_modes: ModeSpec | None
    ) -> None:
        cfg = in_dict_style(cfg)
        check_settings(cfg)
        owners.limit({} if max_modes is None else max_modes)
        owners.request(modes_from_environment() if modes is None else modes)
        count = default_num_envs(device) if cfg.scene.num_envs is None else cfg.scene.num_envs
        super().__init__(cfg.replace(scene=cfg.scene.replace(num_envs=count)))
        self._runtime = runtime = Runtime(count, device, cfg.seed, owners)
        self.num_envs, self.device = runtime.num_envs, str(runtime.device)
        self.buffers, self.random = runtime.buffers, runtime.random
        self.internals = EnvInternals(self, runtime)
        with runtime.scope(), collector_paused():
            self.scene = Scene(self._cfg.scene, self._cfg.sim, runtime=runtime)
            self._counters = EpisodeCounters(runtime)
            self._requested = self.buffers.allocate("env/requested_resets", self.num_envs, bool, role="scratch")
            self.everywhere, self.nowhere = (
                EnvMask(self.buffers.constant(np.full(self.num_envs, flag), wp.bool)) for flag in (True, False)
            )
            self.log = EpisodeLog(self.buffers)
            self._program = self.internals.program = self.internals.new_program(self.stages)
            self._build()
            owners.update()
            with self.log.muted():
                self._program.run_eagerly(self._reset_stages(self.everywhere.buffer, hooks=False))
            self.scene.reset_mask.assign(False)
            self.blow_up_scan = BlowUpScan(self)
            self.internals.add_hook("post_step", self.blow_up_scan.step_stages)
            self.internals.add_hook("post_observation", self.blow_up_scan.observation_stages)

    # What each kind of env fills in.

    def _build(self) -> None:
        raise NotImplementedError

    def stages(self) -> list[Stage]:
        """The step program as it stands."""
        raise NotImplementedError

    def _reset_stages(self, mask: Buffer, hooks: bool = True) -> list[Stage]:
        raise NotImplementedError

    def _observe_after_reset(self, mask: EnvMask) -> None:
        raise NotImplementedError

    def _observations(self, final: bool = False) -> dict[str, Any]:
        raise NotImplementedError

    def _forget_step_numbers(self) -> None:
        """Called when the step counter goes back, so that nothing waits for a step that is now far ahead."""

    # Sizes and counters.

    @property
    def unwrapped(self) -> Self:
        """The env itself, for code that was written for wrapped ones."""
        return self

    @property
    def action_dim(self) -> int:
        """The width of one env's action."""
        return self._input.array.shape[1]

    def set_reward_weight(self, name: str, weight: float) -> None:
        """In force from the next step on, without a recapture."""
        raise NotImplementedError

    @property
    def episode_length_buf(self) -> torch.Tensor:
        """The steps that each env's episode has lasted. It can be assigned."""
        return self._counters.age.tensor

    @episode_length_buf.setter
    @scoped
    def episode_length_buf(self, steps: Any) -> None:
        self._counters.age.assign(steps)
        self._runtime.announce("episode lengths were set")

    @property
    def common_step_counter(self) -> int:
        """The steps taken so far. It can be assigned, and schedules then go on from there."""
        activity.forbid_in_capture(
            "common_step_counter was read on the host", "Kernels read env.buffers['env/step_count'].warp."
        )
        return self._runtime.steps

    @common_step_counter.setter
    @scoped
    def common_step_counter(self, step: int) -> None:
        if checks.integer("common_step_counter", step, at_most=2**62) < self._runtime.steps:
            self._forget_step_numbers()
        self._counters.skip_to(int(step))
        self._runtime.announce("the step counter was set")

    @scoped
    def restart_curricula(self) -> None:
        """Go back to step 0 and undo what curricula have changed. The user's own edits stay. A reset has to follow."""
        self._load_cfg(self.cfg_without_curricula)
        self._counters.restart(self.everywhere.buffer)
        self.common_step_counter = 0

    @property
    def extras(self) -> dict[str, Any]:
        """Where terms put what `step` should return in its extras."""
        return self.log.extras_for_terms

    def resolve_env_mask(self, *, env_ids: Any = None, env_mask: Any = None) -> wp.array:
        """A Warp mask for indices or a mask of any kind; for all envs if neither is given."""
        with self._runtime.scope():
            return resolve_mask(self.buffers, self.num_envs, env_ids, env_mask)

    # Modes and graphs.

    @property
    def modes(self) -> Mapping[str, ModeState]:
        """The mode of each manager and of 'scene', by name."""
        return self._runtime.modes

    @scoped
    def set_mode(self, manager: str, mode: ModeLike) -> None:
        """Switch one manager, 'default' for all of them, or 'scene'."""
        modes = self._runtime.modes
        for owner in () if self._runtime.sandboxed else modes:
            modes.cap(owner, CAPTURE_ITSELF, None)
        if modes.request({str(manager): mode}):
            who = "every manager" if str(manager).lower() == "default" else f"'{manager}'"
            self._runtime.invalidate(f"{who} was switched to {parse_mode(mode)}", structural=False)
            self._runtime.announce(self._runtime.cause, "mode")

    @property
    def capture_count(self) -> int:
        """How often the step has been captured."""
        return self._program.capture_count

    @property
    def graphs(self) -> list[Graph]:
        """The graphs that a step launches, in order. Empty until the step after a change has captured them."""
        return self._program.graphs

    @scoped
    def explain(self) -> Explanation:
        """A row for each term: whether it is compiled, written in Warp or stays in torch, and if so where and why."""
        return explain(getattr(self, "managers", {}), self.scene)

    @scoped
    def export_graph(self, path: str | Path) -> Path:
        """Save the captured step and the present state, for `wp.capture_load`. The files hold compiled code."""
        with self.scene.on_warp_engine():
            return export_graph(self.internals, self.cfg, self.step_dt, path)

    def _hook(self, point: str) -> list[Stage]:
        return self.internals.hooked_stages(point)

    # Stepping.

    def _decimation_stages(self, apply_action: Sequence[Stage]) -> list[Stage]:
        hooks = self._hook("post_actuator"), self._hook("post_physics")
        inner, last = ([*apply_action, *self.scene.physics_stages(is_last, *hooks)] for is_last in (False, True))
        return [
            *inner * (self.decimation - 1),
            *last,
            self._counters.stage(),
        ]

    def _episode_end_stage(self, mask: Buffer) -> Stage:
        def run() -> None:
            self._counters.restart(mask)
            self.log.finish()

        return Stage("episode counters and log", "scene", run)

    def take_action(self, action: Any) -> None:
        """Check the action's shape, and copy it into the buffer that the step reads."""
        values = as_tensor("The action", action, self._runtime.device)
        if values.shape != self._input.array.shape:
            raise ConfigError(
                f"The action must have shape {self._input.array.shape}, (num_envs, "
                f"action_dim), but has {tuple(values.shape)}."
            )
        if self.action_dim:
            self._input.tensor.copy_(values)

    def step(self, action: Any) -> StepResult:
        """Advance every env, resetting those that end. Returns obs, reward, terminated, truncated, extras."""
        gate = self._runtime.driver.gate
        with nullcontext() if gate is None or LOCK.held else gate(), self._runtime.scope():
            interrupts.safe_point()
            self.take_action(action)
            self._advance()
            return self._results()

    def _advance(self) -> None:
        """Run the step program, and tell the listeners of the step or of its failure."""
        runtime, done = self._runtime, False
        listeners, step = () if runtime.sandboxed else tuple(runtime.listeners), runtime.steps + 1

        def finish() -> None:
            nonlocal done
            done = True
            with ExitStack() as stack:  # each is told of the step, even if the one before it raises
                for listener in reversed(listeners):
                    stack.callback(listener.after_step)
                if not runtime.sandboxed:
                    self.blow_up_scan.poll()

        for listener in listeners:
            listener.before_step()
        try:
            self._program.run(finish)
        except BaseException as error:
            if not done:
                runtime.announce(f"step {step} failed halfway: {describe(error)}")
            raise

    def _results(self) -> StepResult:
        terminated, truncated = self._terminated.tensor.clone(), self._time_outs.tensor.clone()
        if self._cfg.is_finite_horizon:
            terminated, truncated = terminated | truncated, torch.zeros_like(truncated)
        extras = self.log.collect()
        if self.compute_final_obs:
            extras["final_obs"] = self._observations(final=True)
        if self.blow_up_scan.contains:
            extras["log"][f"Episode_Termination/{BLOW_UP}"] = self.blow_up_scan.last_blown_up.tensor.float().mean()
        return self._observations(), self._reward.tensor.clone(), terminated, truncated, extras

    @scoped
    def reset(
        self, env_ids: Any = None, *, env_mask: Any = None, seed: int | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Start new episodes in some envs, all by default. `seed` first restarts every random stream."""
        mask = self.resolve_env_mask(env_ids=env_ids, env_mask=env_mask)
        if seed is not None:
            self.random.reseed(seed)
        return self._start_episodes(mask, hooks=True, of_all_envs=env_ids is None and env_mask is None)

    @scoped
    def discard_episodes(self, env_mask: Any) -> dict[str, Any]:
        """Reset some envs without the curricula judging their episodes, and return the observations."""
        return self._start_episodes(self.resolve_env_mask(env_mask=env_mask), hooks=False, of_all_envs=False)[0]

    def _start_episodes(self, mask: wp.array, hooks: bool, of_all_envs: bool) -> tuple[dict[str, Any], dict[str, Any]]:
        wp.copy(self._requested.array, mask)
        ended = self.scene.reset_mask.tensor.clone()
        self._program.run_eagerly(self._reset_stages(self._requested, hooks))
        self.scene.reset_mask.assign(ended)
        self._observe_after_reset(EnvMask(self._requested))
        self.blow_up_scan.after_reset(self._requested, of_all_envs=of_all_envs)
        self._runtime.announce("envs were reset")
        return self._observations(), self.log.collect()

    # Snapshots.

    @scoped
    def snapshot(self) -> Snapshot:
        """A copy of the state, the parameters and the config in force, in memory, for `restore`."""
        saved, extras = snapshots.save(self.buffers), own_copy(self.log.extras)
        return Snapshot(self._runtime.steps, self.cfg, saved, extras, self.user_settings)

    @scoped
    def restore(self, snapshot: Snapshot) -> None:
        """Go back to `snapshot`, undoing edits made since. On the CPU the run then repeats bit for bit."""
        self._runtime.refuse_in_training("A snapshot cannot be restored")
        check_fits(snapshot, self._cfg)
        self._load_cfg(snapshot.cfg)
        load_buffers(self._runtime, snapshot)
        self.log.extras, self.user_settings = own_copy(snapshot.extras), snapshot.user_settings
        self._runtime.announce(f"a snapshot of step {snapshot.step} was restored", "task")

    @contextmanager
    def sandbox(self, prefix: str = "") -> Iterator[None]:
        """Whatever runs inside leaves no trace in the buffers under `prefix`, the counters or the log."""
        extras = own_copy(self.log.extras)
        try:
            with self._runtime.sandbox(prefix):
                yield
        finally:
            self.log.extras = extras

    def close(self) -> None:
        """Free the graphs and buffers. Closing twice does no harm."""
        with LOCK:
            try:
                if not self._runtime.closed:
                    self.blow_up_scan.synchronize()  # reports a blow-up in a GPU's last steps
            finally:
                self._runtime.close()
                self._runtime.invalidate("the env was closed")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exc: object) -> None:
        self.close()

    def _repr_html_(self) -> str:
        rows = [
            {"manager": owner, "mode": state.effective.value, "why not as asked": state.reason}
            | {"terms": ", ".join(getattr(getattr(self, f"{owner}_manager", None), "terms", ()))}
            for owner, state in self.modes.items()
        ]
        return html_table(repr(self), rows)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({self.num_envs} envs on {self.device}, "
            f"{self.action_dim} actions, step {self._runtime.steps})"
        )
