"""What everything in one env shares: device, stream, buffers, modes, random numbers and two clocks."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import wraps
from typing import Any, TypeVar, cast

import psutil
import torch
import warp as wp

from workbench.runtime import checks, state
from workbench.runtime.buffers import ROLES, Registry
from workbench.runtime.errors import ConfigError, WorkbenchError
from workbench.runtime.follower import Edit, EditKind, Follower
from workbench.runtime.lock import LOCK
from workbench.runtime.modes import Modes
from workbench.runtime.rng import RandomSource

F = TypeVar("F", bound=Callable[..., Any])
# Kept for good: a Warp stream that is collected unregisters its handle, which another env may have been dealt too.
_WARP_STREAMS: dict[int, wp.Stream] = {}


def resolve_device(device: Any = None) -> wp.Device:
    """The Warp device for 'cpu', 'cuda', 'cuda:N', or None: CUDA where Warp and torch both have it."""
    with LOCK:
        has_cuda = torch.cuda.is_available() and wp.is_cuda_available()
        name = ("cuda" if has_cuda else "cpu") if device is None else str(device)
        if name.startswith("cuda") and not has_cuda:
            cause = "this torch was built without CUDA" if wp.is_cuda_available() else "no CUDA GPU was found"
            raise ConfigError(f"The device '{name}' is not available: {cause}. Use 'cpu'.")
        known = ["cpu", *(str(gpu) for gpu in wp.get_cuda_devices())]
        name = f"cuda:{torch.cuda.current_device()}" if name == "cuda" else name
        if name not in known:
            raise ConfigError(f"Unknown device {name!r}. This machine has: {', '.join(known)}.")
        return wp.get_device(name)


def new_stream(device: wp.Device) -> tuple[Any, wp.Stream]:
    """One CUDA stream, as torch and as Warp see it.

    It comes from torch: Warp's own streams are tied to the default one, so any thread that used that
    during a capture would break it. Torch deals streams out from small pools, and callers rarely draw
    on the high-priority one.
    """
    with LOCK:
        stream = torch.cuda.Stream(str(device), priority=-1)
        if stream.cuda_stream not in _WARP_STREAMS:
            _WARP_STREAMS[stream.cuda_stream] = wp.stream_from_torch(stream)
        return stream, _WARP_STREAMS[stream.cuda_stream]


class Runtime:
    """The context of one env.

    `version` rises whenever the simulation's state changes, and dates the Tier-2 caches.
    `epoch` rises whenever the step program is outdated, and `cause` says why it last did;
    `structure` rises with it unless only a mode was switched. `uses` counts the calls from outside.
    While `training`, a trainer depends on the shapes and on the order of steps.
    """

    def __init__(self, num_envs: int, device: Any, seed: int, modes: Modes) -> None:
        self.num_envs = checks.integer("num_envs", num_envs, at_least=1)
        self.device = resolve_device(device)
        self.modes = modes
        self.buffers = Registry(self.device, self.num_envs)
        self.version = self.epoch = self.structure = self.uses = self.sandboxed = self.steps = 0
        self.followers: list[Follower] = []
        # Around each step of a loop on another thread. Entering it blocks while the run is paused.
        self.gate: Callable[[], AbstractContextManager[None]] | None = None
        self.cause = ""
        # The gesture in a page that the edits being made belong to.
        self.gesture: str | None = None
        self.closed = self.in_stage = self.travelling = self.training = False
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

    def note(self, text: str, kind: EditKind = "state", manager: str | None = None, subject: str | None = None) -> None:
        """Tell the followers of a change that no step would repeat."""
        if not self.in_stage and not self.sandboxed:
            for follower in self.followers:
                follower.edited(Edit(text, kind, manager, subject, self.gesture))

    def refuse_in_training(self, what: str) -> None:
        if self.training and not self.sandboxed:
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
            entries, holders, caps = dict(self.buffers.entries), dict(self.buffers.holders), self.modes.caps
            attributes = [dict(vars(item)) for item in objects]
            try:
                yield
            except BaseException:
                self.buffers.entries, self.buffers.holders, self.modes.caps = entries, holders, caps
                for item, saved in zip(objects, attributes, strict=True):
                    vars(item).clear()
                    vars(item).update(saved)
                raise

    @contextmanager
    def sandbox(self, prefix: str = "") -> Iterator[None]:
        """Put every buffer under `prefix` back afterwards, caches and telemetry included."""
        # A user's term may draw from torch's generator. A trainer draws from it too, on its own thread.
        gpus = [self.device.ordinal] if self.device.is_cuda else []
        with self.scope(), torch.random.fork_rng(gpus, enabled=not prefix and self.gate is None):
            saved = state.save(self.buffers, [role for role in ROLES if role != "scratch"], prefix)
            caches: list[Any] = [b for b in self.buffers.entries.values() if b.tier == 2 and not prefix]
            marks = [cache.mark() for cache in caches]
            steps = self.steps
            self.sandboxed += 1
            try:
                yield
            finally:
                try:
                    state.load(self.buffers, saved)
                finally:
                    self.sandboxed, self.steps = self.sandboxed - 1, steps
                self.version += not prefix
                for cache, mark in zip(caches, marks, strict=True):
                    cache.return_to(mark)

    def close(self) -> None:
        with LOCK:
            try:
                for follower in list(self.followers):
                    follower.env_closing()
            finally:
                self.synchronize()
                self.buffers.release("")
                self.followers, self.gate, self.closed = [], None, True


def scoped(method: F) -> F:
    """Run a public method inside `self._runtime.scope()`."""

    @wraps(method)
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        with self._runtime.scope():
            return method(self, *args, **kwargs)

    return cast(F, wrapper)


def editing(what: str) -> Callable[[F], F]:
    """`scoped`, for a method that changes the env in a way that no step would repeat."""

    def decorate(method: F) -> F:
        @wraps(method)
        def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
            with self._runtime.scope():
                result = method(self, *args, **kwargs)
                self._runtime.note(what)
                return result

        return cast(F, wrapper)

    return decorate
