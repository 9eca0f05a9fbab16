"""The command manager."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
import warp as wp

from workbench.managers.base.manager import Manager
from workbench.runtime import activity
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import EnvMask, as_ids, as_tensor
from workbench.runtime.context import announcing, scoped
from workbench.sim.assets.writes import as_floats
from workbench.terms.cfg import CommandTermCfg
from workbench.terms.command import CommandTerm, resampling_times
from workbench.terms.forms import Form
from workbench.terms.spec import Convention
from workbench.terms.term import Term
from workbench.utils import checks
from workbench.utils.errors import ConfigError

_PUBLISHING = ("overridden", "override", "published")


@wp.kernel
def _publish(
    own: wp.array2d[float], overridden: wp.array[wp.bool], override: wp.array2d[float], out: wp.array2d[float]
) -> None:
    i, j = wp.tid()
    out[i, j] = wp.where(overridden[i], override[i, j], own[i, j])


def hidden_commands(env: Any) -> list[str]:
    """The commands whose markers the dashboard does not draw. A direct env has no commands."""
    terms = env.command_manager.terms if hasattr(env, "command_manager") else {}
    return [name for name, term in terms.items() if not getattr(term.cfg, "debug_vis", True)]


class CommandManager(Manager):
    """Publishes each term's command, or its manual override, in a buffer at a fixed address."""

    name = "command"
    has_dependants = True
    cfg_type = CommandTermCfg
    convention = Convention(
        marker="env_mask",
        main="_resample_command",
        others=("_update_command", "_update_metrics", "compute"),
        never_compiled=("compute",),
    )

    def prepare_term(self, term: Term) -> None:
        if not isinstance(term.instance, CommandTerm):
            raise ConfigError(f"{term.func.__name__} must derive from CommandTerm.")
        getter = getattr(term.func.command, "fget", None)
        if term.main.compiles and not term.is_library and getter is not None:  # it may compute the command
            term.forms["command"] = Form(term, "command", getter.__get__(term.instance), warp_first=False)
        term.live_value("resampling_time_range", resampling_times, wp.vec2)
        shape = tuple(as_tensor("command", term.instance.command, self.runtime.device).shape)
        if len(shape) != 2 or shape[0] != self.num_envs:
            raise ConfigError(f"Its command must have shape ({self.num_envs}, width), but has {shape}.")
        named = getattr(term.instance, "element_names", None) or ()
        # A subclass with a width of its own may have inherited names that do not fit it.
        labels = [named if len(named) == shape[1] else None]
        for name in ("published", "override"):
            self.buffers.allocate(term.prefix + name, shape, labels=labels)
        self.buffers.allocate(term.prefix + "overridden", self.num_envs, bool)

    def replace_term(self, term: Term, cfg: Any, changed: set[str], fresh: list[Term]) -> None:
        manual = [self.buffers[term.prefix + name] for name in ("override", "overridden")]
        super().replace_term(term, cfg, changed, fresh)
        if self.buffers[manual[0].name].shape == manual[0].shape:
            for buffer in manual:
                self.buffers[buffer.name].assign(buffer.tensor)

    def log_keys(self) -> dict[str, Sequence[str]]:
        return {
            term.prefix: [f"Metrics/{name}/{key}" for key in term.instance.metrics] for name, term in self.terms.items()
        }

    def table_columns(self, term: Term) -> dict[str, Any]:
        return {"width": self.published(term.name).shape[1], "resampled [s]": term.cfg.resampling_time_range}

    def values_of(self, term: Term, env_idx: int) -> list[float]:
        return self.get_command(term.name)[env_idx].tolist()

    def try_term(self, term: Term) -> None:
        self.compute_term(term)

    def get_term(self, name: str) -> Any:
        """The `CommandTerm` of that name."""
        return self.term(name).instance

    def published(self, name: str) -> Buffer:
        return self.buffers[self.term(name).prefix + "published"]

    def get_command(self, name: str) -> torch.Tensor:
        """The command in force, (envs, width). It keeps its address, so a Warp term may wrap it."""
        return self.published(name).tensor

    @scoped
    def set_override(self, name: str, command: Any, env_ids: Any = None) -> None:
        """Override the command of some envs, all by default, through resets too. Pass `None` to clear the override."""
        term = self.term(name)
        ids = as_ids("env_ids", env_ids, self.num_envs, self.runtime.device)
        if command is not None:
            shape = (len(ids), self.published(name).shape[1])
            values = wp.to_torch(as_floats("The command", command, shape, self.runtime.device))
            if not torch.isfinite(values).all():
                raise ConfigError(f"The command must be finite, got {command!r}.")
            self.buffers[term.prefix + "override"].torch[ids] = values
        self.buffers[term.prefix + "overridden"].torch[ids] = command is not None
        self._publish(term)
        self.runtime.announce(f"{term.label} was {'released' if command is None else 'set by hand'}")

    @announcing("commands were computed by hand")
    def compute(self, dt: float | None = None) -> None:
        """Let `dt` pass for every command, by default one step."""
        dt = None if dt is None else checks.number("dt", dt, at_least=0.0)
        for term in self.terms.values():
            self.compute_term(term, dt)

    def compute_term(self, term: Term, dt: float | None = None) -> None:
        form, dt = term.forms["compute"], self.env.step_dt if dt is None else dt
        if form.runs_warp:
            form.warp(dt=dt)
        else:
            form.torch(dt)
        self._publish(term)

    def _publish(self, term: Term) -> None:
        overridden, override, out = (self.buffers[term.prefix + name] for name in _PUBLISHING)
        with activity.running(term.label, warp_first=term.main.runs_warp):
            if "command" in term.forms:
                term.forms["command"].run(partial(self._publish_in_torch, term))
            elif self.uses_warp:
                own = as_floats("command", term.instance.command, out.array.shape, self.runtime.device)
                wp.launch(_publish, out.array.shape, [own, overridden.array, override.array, out.array])
            else:
                self._publish_in_torch(term)

    def _publish_in_torch(self, term: Term) -> None:
        overridden, override, out = (self.buffers[term.prefix + name].torch for name in _PUBLISHING)
        out[:] = torch.where(
            overridden[:, None], override, as_tensor("command", term.instance.command, self.runtime.device)
        )

    def reset_term(self, term: Term, mask: EnvMask) -> None:
        entries = term.reset(mask, lambda means: {f"Metrics/{term.name}/{key}": mean for key, mean in means.items()})
        self.env.log.put(term.prefix, entries, term.forms["reset"].runs_warp)
        self._publish(term)
