"""`env.internals`: what probes, trainers and views may do with an env beyond its public methods."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any, Protocol, TypeVar, cast

from workbench.envs.agent import PpoCfg, check_agent
from workbench.envs.snapshot import Snapshot
from workbench.runtime import interrupts
from workbench.runtime.capture.program import Program, Stage
from workbench.runtime.context import Runtime
from workbench.runtime.listeners import Driver, EnvListener
from workbench.runtime.modes import ModeLike, ModeSpec, ModeState
from workbench.sim.scene import Scene
from workbench.utils.config import frozen, frozen_with
from workbench.utils.errors import require_choice

F = TypeVar("F", bound=Callable[..., Any])
Hook = Callable[[], Sequence[Stage]]
HOOK_POINTS = ("pre_step", "post_actuator", "post_physics", "post_step", "pre_reset", "post_reset", "post_observation")


class _Env(Protocol):
    scene: Scene
    _cfg: Any

    def stages(self) -> list[Stage]: ...
    def snapshot(self) -> Snapshot: ...
    def restore(self, snapshot: Snapshot) -> None: ...
    def set_mode(self, manager: str, mode: ModeLike) -> None: ...
    def sandbox(self, prefix: str = "") -> AbstractContextManager[None]: ...
    def _observations(self, final: bool = False) -> dict[str, Any]: ...
    def _load_cfg(self, cfg: Any) -> None: ...


@dataclass(frozen=True)
class Versions:
    """Counters that rise with each change of one kind. A view keeps what it has computed while they stand still."""

    # The simulation's state.
    state: int
    # The step program, so that it has to be captured again.
    program: int
    # The same, unless only a mode was switched.
    structure: int
    # Any call into the env.
    calls: int


class EnvInternals:
    # The env's own step.
    program: Program

    def __init__(self, env: _Env, runtime: Runtime) -> None:
        self._env, self._runtime = env, runtime
        self._hooks: dict[str, list[Hook]] = {point: [] for point in HOOK_POINTS}
        self.buffers, self.device = runtime.buffers, runtime.device
        self.modes: Mapping[str, ModeState] = runtime.modes

    # The device and the env's state.

    def scope(self) -> AbstractContextManager[None]:
        """Hold the lock and work on the env's stream. Every use of the device belongs inside."""
        return self._runtime.scope()

    def synchronize(self) -> None:
        self._runtime.synchronize()

    def require_memory(self, per_env: int) -> None:
        """Raise unless the device has that many more bytes for each env."""
        self._runtime.require_memory(per_env)

    @property
    def closed(self) -> bool:
        return self._runtime.closed

    @property
    def versions(self) -> Versions:
        runtime = self._runtime
        return Versions(runtime.version, runtime.epoch, runtime.structure, runtime.uses)

    def observations(self) -> dict[str, Any]:
        """A copy of what the last step or reset observed."""
        with self.scope():
            return self._env._observations()

    def load_cfg(self, cfg: Any) -> None:
        """Put the terms and settings of `cfg` in force. Its scene has to be this env's."""
        self._env._load_cfg(cfg)

    def set_agent(self, agent: PpoCfg) -> None:
        """Replace the config's settings for training, on which no step depends."""
        with self.scope():
            self._env._cfg = frozen_with(self._env._cfg, agent=frozen(check_agent(agent)))

    # Following and driving the run.

    @property
    def listeners(self) -> list[EnvListener]:
        """Each is told of every step and edit. Change the list only while holding the lock."""
        return self._runtime.listeners

    @property
    def driver(self) -> Driver:
        return self._runtime.driver

    def announce(self, text: str) -> None:
        """Tell the listeners that the state was changed from outside."""
        self._runtime.announce(text)

    # Adding stages to the step.

    def add_hook(self, point: str, stages: Hook, first: bool = False) -> None:
        """Add stages at one of `HOOK_POINTS`, last or `first`. `stages` is called whenever the program is rebuilt."""
        require_choice("hook", point, HOOK_POINTS)
        with self.scope():
            self._hooks[point].insert(0 if first else len(self._hooks[point]), stages)
            self._runtime.invalidate("a probe was attached")

    def remove_hook(self, point: str, stages: Hook) -> None:
        with self.scope():
            self._hooks[point].remove(stages)
            self._runtime.invalidate("a probe was detached")

    def invalidate(self, cause: str) -> None:
        """A hook now has other stages, so the step has to be captured again."""
        self._runtime.invalidate(cause, structural=False)

    def hooked_stages(self, point: str) -> list[Stage]:
        return [stage for stages in self._hooks[point] for stage in stages()]

    def stages_without_probes(self) -> list[Stage]:
        hooks, self._hooks = self._hooks, {point: [] for point in HOOK_POINTS}
        try:
            return self._env.stages()
        finally:
            self._hooks = hooks

    # Running things outside the normal step.

    def new_program(self, stages: Callable[[], list[Stage]]) -> Program:
        """A program of some stages, which is captured like the env's own."""
        return Program(self._runtime, stages, self._env.scene.settle)

    def trying_modes(self, modes: ModeSpec) -> AbstractContextManager[None]:
        """Use other modes inside, for a probe's own programs. The env's graphs stay as they are."""
        return self._runtime.modes.trying(modes)

    @property
    def in_sandbox(self) -> bool:
        return bool(self._runtime.sandboxed)

    @property
    def in_editable_sandbox(self) -> bool:
        return self._runtime.in_editable_sandbox

    @contextmanager
    def editable_sandbox(self) -> Iterator[None]:
        """Like `env.sandbox()`, but it also undoes restored snapshots, edited terms and switched modes."""
        env, runtime = self._env, self._runtime
        with runtime.scope():
            interrupts.safe_point()
            env.stages()  # probes fit their buffers to the present terms now, and keep them meanwhile
            present, modes = env.snapshot(), {owner: mode.requested for owner, mode in runtime.modes.items()}
            with env.sandbox():
                outer, runtime.in_editable_sandbox, epoch = runtime.in_editable_sandbox, True, runtime.epoch
                try:
                    yield
                finally:
                    try:
                        env.restore(present)
                        for owner, mode in modes.items():
                            env.set_mode(owner, mode)
                    finally:
                        runtime.in_editable_sandbox = outer
                    if runtime.epoch != epoch:
                        runtime.invalidate("a replay ran with other terms or modes", structural=False)


def scoped(method: F) -> F:
    """Run a method of an env or a probe inside `self.internals.scope()`."""

    @wraps(method)
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        with self.internals.scope():
            return method(self, *args, **kwargs)

    return cast(F, wrapper)
