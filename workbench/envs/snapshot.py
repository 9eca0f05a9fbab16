"""A moment of an env, and going back to it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from workbench.managers.log import own_copy
from workbench.runtime import interrupts, state
from workbench.runtime.config import field_names, same
from workbench.runtime.errors import ConfigError

if TYPE_CHECKING:
    from workbench.envs.base import Env


@dataclass(frozen=True)
class Snapshot:
    """The state, the parameters and the config in force after `step` steps, on the env's device.

    Modes are not part of it, since they change no state. It fits any env built with the same scene.
    """

    step: int
    cfg: Any = field(repr=False)
    buffers: state.SavedBuffers = field(repr=False)
    extras: dict[str, Any] = field(repr=False)
    authored: dict[str, dict[str, Any]] = field(repr=False)

    @property
    def nbytes(self) -> int:
        """The size of its copies of the buffers."""
        return sum(tensor.numel() * tensor.element_size() for tensor in self.buffers.tensors.values())


def take(env: Env) -> Snapshot:
    return Snapshot(env._runtime.steps, env.cfg, state.save(env.buffers), own_copy(env.log.extras), env.authored)


def restore(env: Env, snapshot: Snapshot) -> None:
    runtime, buffers = env._runtime, env.buffers
    runtime.refuse_in_training("A snapshot cannot be restored")
    _check_fits(env, snapshot)
    env._load_cfg(snapshot.cfg)
    buffers.refresh()
    captured = [owner for owner, mode in env.modes.items() if mode.effective == "captured"]
    before = {name: held.bindings for name, held in buffers.holders.items() if name.partition("/")[0] in captured}
    state.load(buffers, snapshot.buffers)
    if not all(same(bound, buffers.holders[name].bindings) for name, bound in before.items()):
        runtime.invalidate("a restore gave a term's attribute another array")
    runtime.steps, env.log.extras = snapshot.step, own_copy(snapshot.extras)
    runtime.version, env.authored = runtime.version + 1, snapshot.authored
    runtime.note(f"a snapshot of step {snapshot.step} was restored", "task")


def _check_fits(env: Env, snapshot: Snapshot) -> None:
    if not isinstance(snapshot, Snapshot):
        raise ConfigError(f"Expected what env.snapshot() returned, got {snapshot!r}.")
    if snapshot.cfg.scene.num_envs != env.num_envs:
        raise ConfigError(f"The snapshot is of {snapshot.cfg.scene.num_envs} envs, but this env has {env.num_envs}.")
    if type(snapshot.cfg) is not type(env._cfg):
        raise ConfigError("The snapshot is of another kind of env.")
    for part in ("scene", "sim"):
        theirs, ours = getattr(snapshot.cfg, part), getattr(env._cfg, part)
        fixed = field_names(type(ours)) - {"max_contacts", "max_constraints"}
        if differing := [name for name in sorted(fixed) if not same(getattr(theirs, name), getattr(ours, name))]:
            raise ConfigError(f"The snapshot is of another scene: its {part}.{differing[0]} differs from this env's.")


@contextmanager
def sandbox(env: Env, prefix: str) -> Iterator[None]:
    extras = own_copy(env.log.extras)
    try:
        with env._runtime.sandbox(prefix):
            yield
    finally:
        env.log.extras = extras


@contextmanager
def excursion(env: Env) -> Iterator[None]:
    runtime = env._runtime
    with runtime.scope():
        interrupts.safe_point()
        env.stages()  # probes fit their buffers to the present terms now, and keep them meanwhile
        present, modes = take(env), {owner: mode.requested for owner, mode in env.modes.items()}
        with sandbox(env, ""):
            outer, runtime.travelling, epoch = runtime.travelling, True, runtime.epoch
            try:
                yield
            finally:
                try:
                    restore(env, present)
                    for owner, mode in modes.items():
                        env.set_mode(owner, mode)
                finally:
                    runtime.travelling = outer
                if runtime.epoch != epoch:
                    runtime.invalidate("a replay ran with other terms or modes", structural=False)
