"""A moment of an env, and going back to it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from workbench.runtime.buffers import snapshots
from workbench.runtime.buffers.attributes import MOVES_FREELY
from workbench.runtime.context import Runtime
from workbench.utils.config import field_names, same
from workbench.utils.errors import ConfigError

# Settings of the physics that no state depends on.
FREE_TO_CHANGE = {"max_contacts", "max_constraints", "engine", "threads", "deterministic"}


@dataclass(frozen=True)
class Snapshot:
    """The state, the parameters and the config in force after `step` steps, on the env's device.

    Modes are not part of it, since they change no state. It fits any env built with the same scene.
    """

    step: int
    cfg: Any = field(repr=False)
    buffers: snapshots.SavedBuffers = field(repr=False)
    extras: dict[str, Any] = field(repr=False)
    user_settings: dict[str, dict[str, Any]] = field(repr=False)

    @cached_property
    def nbytes(self) -> int:
        """The size of its copies of the buffers."""
        return sum(tensor.numel() * tensor.element_size() for tensor in self.buffers.tensors.values())


def _binds_the_same(before: dict[str, Any], now: dict[str, Any]) -> bool:
    """Whether a term's attributes still refer to the arrays that the graphs were captured with."""
    fixed = [name for name in before | now if not hasattr(before.get(name), MOVES_FREELY)]
    return all(same(before.get(name), now.get(name)) for name in fixed)


def load_buffers(runtime: Runtime, snapshot: Snapshot) -> None:
    """Put the snapshot's buffers and step counter back, into an env that has the snapshot's terms already."""
    buffers = runtime.buffers
    buffers.refresh()
    captured = [owner for owner, mode in runtime.modes.items() if mode.effective == "captured"]
    before = {
        name: state.bindings for name, state in buffers.attribute_states.items() if name.partition("/")[0] in captured
    }
    snapshots.load(buffers, snapshot.buffers)
    if not all(_binds_the_same(bound, buffers.attribute_states[name].bindings) for name, bound in before.items()):
        runtime.invalidate("a restore gave a term's attribute another array")
        buffers.layout += 1
    runtime.steps, runtime.version = snapshot.step, runtime.version + 1


def check_fits(snapshot: Snapshot, cfg: Any) -> None:
    if not isinstance(snapshot, Snapshot):
        raise ConfigError(f"Expected what env.snapshot() returned, got {snapshot!r}.")
    if snapshot.cfg.scene.num_envs != cfg.scene.num_envs:
        raise ConfigError(
            f"The snapshot is of {snapshot.cfg.scene.num_envs} envs, but this env has {cfg.scene.num_envs}."
        )
    if type(snapshot.cfg) is not type(cfg):
        raise ConfigError("The snapshot is of another kind of env.")
    for part in ("scene", "sim"):
        theirs, ours = getattr(snapshot.cfg, part), getattr(cfg, part)
        fixed = field_names(type(ours)) - FREE_TO_CHANGE
        if differing := [name for name in sorted(fixed) if not same(getattr(theirs, name), getattr(ours, name))]:
            raise ConfigError(f"The snapshot is of another scene: its {part}.{differing[0]} differs from this env's.")
