"""An env with its probes and a policy: what the dashboard's controls act on."""

import time
from dataclasses import dataclass

import torch

from workbench.envs.base import Env
from workbench.envs.snapshot import Snapshot
from workbench.live.frame import EnvView, ModeRow, Replay
from workbench.probes.costs import measure_cost
from workbench.probes.inspector import Inspector
from workbench.probes.nan_watch import NanWatch
from workbench.probes.sketch import Sketch
from workbench.probes.telemetry import Telemetry
from workbench.rl.choice import RANDOM, Choice
from workbench.runtime import checks
from workbench.runtime.context import scoped

MAX_REPLAY_STEPS = 2000
# A cost is first measured just when a page loads or redraws, which slows it. Later tries see a calmer machine.
_COST_TRIES, _COST_PAUSE_S = 3, 3.0


@dataclass
class _Cost:
    ms: float | None = None
    tries: int = 0
    due: float = 0.0


class Session:
    """Steps an env under a policy. Random actions come from the env's own streams, so snapshots cover them."""

    def __init__(self, env: Env, policy: Choice = RANDOM) -> None:
        self.env, self._runtime, self.policy = env, env._runtime, policy.on(env)
        self.selected_env = 0
        self._snapshot: Snapshot | None = None
        self._replay: Replay | None = None
        self._replay_end: torch.Tensor | None = None
        self._costs: dict[tuple[object, ...], _Cost] = {}
        with self._runtime.scope():
            self._action = env.buffers.allocate("policy/action", (env.num_envs, env.action_dim), role="scratch")
            self._random = env.random.stream("policy")
            self.telemetry, self._inspector, self._sketch = Telemetry(env), Inspector(env), Sketch(env)
            self.nan_watch = NanWatch(env)
            # The first step compiles the solver and captures; take it now, where progress is shown, and undo it.
            with env.sandbox():
                self.step()

    @scoped
    def step(self) -> None:
        if self.policy.act is None:
            self._random.fill_uniform(self._action.array, -self.policy.amplitude, self.policy.amplitude)
            action = self._action.tensor
        else:
            with torch.no_grad():
                action = self.policy.act(self.env._observations())
        self.env.step(action)

    @scoped
    def reset(self) -> None:
        """Reset every env and start the statistics again."""
        self.env.reset()
        self.telemetry.clear()
        self.nan_watch.clear()

    def close(self) -> None:
        """Detach from the env."""
        self.telemetry.close()
        self.nan_watch.close()

    def select(self, env_idx: int) -> None:
        self.selected_env = checks.integer("The env to show", env_idx, at_most=self.env.num_envs - 1)

    @scoped
    def take_snapshot(self) -> None:
        self._snapshot, self._replay_end = self.env.snapshot(), None

    @scoped
    def replay(self, steps: int) -> Replay:
        """Run `steps` steps from the snapshot, taking one if there is none, and come back to the present."""
        steps, env = checks.integer("The number of steps to replay", steps, 1, MAX_REPLAY_STEPS), self.env
        start = self._snapshot = self._snapshot or env.snapshot()
        present = env.snapshot()
        try:
            env.restore(start)
            with env.sandbox():
                self.step()  # if the program is outdated, capture it now, so that every step below is a replay
            with self.telemetry.aside(steps) as counted:
                began = time.perf_counter()
                for _ in range(steps):
                    self.step()
                self._runtime.synchronize()
                seconds = time.perf_counter() - began
            end, launches = env.buffers["newton/joint_q"].tensor.clone(), len(env.graphs) * steps
        finally:
            env.restore(present)
        before, deviation = self._replay, None
        if before is not None and self._replay_end is not None and before.steps == steps:
            deviation = float((end - self._replay_end).abs().max())
        number = 1 if before is None else before.number + 1
        self._replay = Replay(
            number, start.step, steps, launches, 1e3 * seconds / steps, counted.rewards, counted.episodes, deviation
        )
        self._replay_end = end
        return self._replay

    def _cost(self, owner: str) -> _Cost:
        structure = self._runtime.structure
        self._costs = {key: cost for key, cost in self._costs.items() if key[0] == structure}
        return self._costs.setdefault((structure, owner, self.env.modes[owner].effective), _Cost())

    def measure_next_cost(self) -> None:
        """Measure one manager whose mode or terms have lately changed, if there is one; its lowest figure counts."""
        for owner in self.env.modes:
            cost, now = self._cost(owner), time.monotonic()
            if cost.tries < _COST_TRIES and cost.due <= now:
                cost.tries, cost.due = cost.tries + 1, now + _COST_PAUSE_S
                cost.ms = min(filter(None, (cost.ms, measure_cost(self.env, owner))), default=None)
                return

    @scoped
    def view(self) -> EnvView:
        env, counted = self.env, self.telemetry.read()
        busy = {stage.owner for stage in env.stages()}
        modes = tuple(
            ModeRow(
                owner=owner,
                choices=("eager", "captured") if owner == "scene" else env.available_modes,
                requested=state.requested.value,
                effective=state.effective.value,
                reason=state.reason,
                cost_ms=self._cost(owner).ms,
                idle=owner not in busy,
            )
            for owner, state in env.modes.items()
        )
        length, terrain = counted.mean_episode_length, env.scene.terrain
        return EnvView(
            device=env.device,
            policy=self.policy.label,
            num_envs=env.num_envs,
            step=env.common_step_counter,
            selected_env=self.selected_env,
            modes=modes,
            graphs=len(env.graphs),
            captures=env.capture_count,
            counted_steps=counted.steps,
            rewards=dict(counted.rewards),
            ends={name: counted.ends[name] for name in env.buffers["termination/values"].labels[0] or ()},
            episodes=counted.episodes,
            mean_episode_s=None if length is None else length * env.step_dt,
            buffers=tuple(self._inspector.read(self.selected_env)),
            capsules=self._sketch.read(self.selected_env),
            radii=self._sketch.radii,
            has_floor=terrain.cfg is not None,
            snapshot_step=None if self._snapshot is None else self._snapshot.step,
            replay=self._replay,
            notices=(*env.scene.overflows(), *map(str, filter(None, [self.nan_watch.report()]))),
        )
