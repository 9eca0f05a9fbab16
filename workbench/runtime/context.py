"""What everything in one env shares: device, stream, buffers, modes, random numbers and change counters."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any, TypeVar, cast

import psutil
import torch
import warp as wp

from workbench.runtime import activity, all_cores, precompiled_headers
from workbench.runtime.buffers import snapshots
from workbench.runtime.buffers.buffer import ROLES
from workbench.runtime.buffers.registry import Registry
from workbench.runtime.devices import new_stream, resolve_device
from workbench.runtime.listeners import Driver, Edit, EditKind, EnvListener
from workbench.runtime.lock import LOCK
from workbench.runtime.modes import Modes
from workbench.runtime.rng import RandomSource
from workbench.utils import checks
from workbench.utils.errors import ConfigError, WorkbenchError

F = TypeVar("F", bound=Callable[..., Any])


class Runtime:
    """The context of one env.

    `version` rises whenever the simulation's state changes; a Tier-2 cache is fresh while it has this version.
    `epoch` rises whenever the step program has to be captured again, and `cause` gives the latest reason.
    `structure` rises with `epoch`, unless only a mode was switched. `uses` counts the calls from outside.
    `steps` counts the env's steps on the host, and `sandboxed` the sandboxes that are open.
    `threads` is the number of CPU threads that may share a step.
    """

    def __init__(self, num_envs: int, device: Any, seed: int, modes: Modes) -> None:
        self.num_envs = checks.integer("num_envs", num_envs, at_least=1)
        self.device = resolve_device(device)
        precompiled_headers.keep_in_kernel_cache()
        self.modes, self.threads = modes, 1
        self.buffers = Registry(self.device, self.num_envs)
        self.version = self.epoch = self.structure = self.uses = self.sandboxed = self.steps = self._silenced = 0
        self.listeners: list[EnvListener] = []
        self.driver, self.cause = Driver(), ""
        # Called before each capture, for work that cannot be done during one.
        self.before_capture: list[Callable[[], None]] = []
        self.closed = self.in_stage = self.in_editable_sandbox = False
        self._entered = False
        self._torch_stream: Any = None
        if self.device.is_cuda:
            self._torch_stream, self._warp_stream = new_stream(self.device)
        with self.scope():
            self.random = RandomSource(self.buffers, self.num_envs, seed)

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Hold the lock and work on the env's device and stream, ordered after and before the caller's."""
        with LOCK:
            if self._entered:
                yield
                return
            if self.closed:
                raise WorkbenchError("This env is closed. Make a new one.")
            with ExitStack() as stack:
                if self._torch_stream is None:
                    stack.enter_context(wp.ScopedDevice(self.device))
                    all_cores.use_threads(self.threads)
                else:
                    caller = torch.cuda.current_stream(self._torch_stream.device)
                    self._torch_stream.wait_stream(caller)
                    stack.callback(caller.wait_stream, self._torch_stream)
                    stack.enter_context(torch.cuda.stream(self._torch_stream))
                    stack.enter_context(wp.ScopedStream(self._warp_stream, sync_enter=True, sync_exit=True))
                self._entered = True
                self.uses += 1
                try:
                    yield
                finally:
                    self._entered = False

    def require_memory(self, on_device: int, on_host: int = 0) -> None:
        """Refuse at once an env count that cannot fit, given low estimates of the bytes that one env takes."""
        budgets = [("cpu", on_host + on_device * self.device.is_cpu, psutil.virtual_memory().available)]
        if self.device.is_cuda:
            budgets.append((str(self.device), on_device, self.device.free_memory))
        for name, per_env, free in budgets:
            if per_env * self.num_envs > free:
                raise ConfigError(
                    f"{self.num_envs:,} envs need at least {per_env * self.num_envs / 2**30:,.1f} GiB of memory, "
                    f"but {name} has {free / 2**30:,.1f} GiB free. Lower num_envs."
                )

    def synchronize(self) -> None:
        if self._torch_stream is not None:
            self._torch_stream.synchronize()

    def announce(
        self, text: str, kind: EditKind = "state", manager: str | None = None, subject: str | None = None
    ) -> None:
        """Tell the listeners of a change that no step would repeat."""
        if not (self.in_stage or self.sandboxed or self._silenced or activity.current.trace):
            for listener in self.listeners:
                listener.edited(Edit(text, kind, manager, subject, self.driver.gesture))

    @contextmanager
    def silenced(self) -> Iterator[None]:
        """Announce nothing inside. This is for the parts of an edit that is announced once, as a whole."""
        self._silenced += 1
        try:
            yield
        finally:
            self._silenced -= 1

    def refuse_in_training(self, what: str) -> None:
        if self.driver.training and not self.sandboxed:
            raise ConfigError(f"{what} during training, which depends on it. Stop that first.")

    def invalidate(self, cause: str, structural: bool = True) -> None:
        """Outdate the graphs. The next step runs eagerly and is followed by one capture."""
        self.epoch += 1
        self.structure += structural
        self.cause = cause

    @contextmanager
    def transaction(self, *objects: object) -> Iterator[None]:
        """If the block raises, undo what it did to the registry, the caps and the attributes of `objects`."""
        with self.scope():
            self.synchronize()  # buffers may be freed, so no launch may still be using them
            entries, holders, caps = dict(self.buffers.entries), dict(self.buffers.attribute_states), self.modes.caps
            attributes = [dict(vars(item)) for item in objects]
            try:
                yield
            except BaseException:
                self.buffers.entries, self.buffers.attribute_states, self.modes.caps = entries, holders, caps
                self.buffers.layout += 1
                for item, saved in zip(objects, attributes, strict=True):
                    vars(item).clear()
                    vars(item).update(saved)
                raise

    @contextmanager
    def sandbox(self, prefix: str = "") -> Iterator[None]:
        """Put every buffer under `prefix` back afterwards, caches and telemetry included."""
        # A user's term may draw from torch's generator. A trainer draws from it too, on its own thread.
        gpus = [self.device.ordinal] if self.device.is_cuda else []
        with self.scope(), torch.random.fork_rng(gpus, enabled=not prefix and self.driver.gate is None):
            saved = snapshots.save(self.buffers, [role for role in ROLES if role != "scratch"], prefix)
            caches: list[Any] = [b for b in self.buffers.entries.values() if b.tier == 2 and not prefix]
            statuses = [cache.status() for cache in caches]
            steps = self.steps
            self.sandboxed += 1
            try:
                yield
            finally:
                try:
                    snapshots.load(self.buffers, saved)
                finally:
                    self.sandboxed, self.steps = self.sandboxed - 1, steps
                self.version += not prefix
                for cache, status in zip(caches, statuses, strict=True):
                    cache.restore_status(status)

    def close(self) -> None:
        with LOCK:
            try:
                for listener in list(self.listeners):
                    listener.env_closing()
            finally:
                self.synchronize()
                self.buffers.release("")
                self.listeners, self.before_capture, self.driver.gate, self.closed = [], [], None, True


def scoped(method: F) -> F:
    """Run a method inside `self.runtime.scope()`."""

    @wraps(method)
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        with self.runtime.scope():
            return method(self, *args, **kwargs)

    return cast(F, wrapper)


def announcing(what: str) -> Callable[[F], F]:
    """Like `scoped`, and announce `what` afterwards. It is for methods that change the env outside a step."""

    def decorate(method: F) -> F:
        @wraps(method)
        def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
            with self.runtime.scope():
                result = method(self, *args, **kwargs)
                self.runtime.announce(what)
                return result

        return cast(F, wrapper)

    return decorate
