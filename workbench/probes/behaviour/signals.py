"""Watched signals: torch functions that are compiled like terms, and that run in every step."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from workbench.compiler.compiled import Compiled
from workbench.compiler.kernels.launching import fusing, unfused
from workbench.compiler.translation import Source
from workbench.envs.base import Env
from workbench.envs.internals import scoped
from workbench.managers.base.running import check_name
from workbench.probes.travel.tape import SIGNALS
from workbench.runtime import activity
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.capture.program import Stage
from workbench.utils import checks
from workbench.utils.errors import ConfigError, WorkbenchWarning, lookup

_MAX_SIGNALS, _MAX_WIDTH = 64, 256


class _Signal:
    """`point` is the hook at which it runs. Making one changes nothing in the env."""

    def __init__(self, env: Env, name: str, func: Callable[..., Any], point: str, is_users: bool) -> None:
        self._env, self._func, self.point, self.label = env, func, point, f"signal '{name}'"
        self.prefix = f"telemetry/{SIGNALS}{name}/"
        source = Source(self.compute, watched=(func,) if is_users else ())
        self.code = Compiled(env.buffers, env.random, self.label, self.prefix, source)
        self.buffer: Buffer

    def values(self) -> torch.Tensor:
        with activity.running(self.label, stream_name=self.prefix + "random"), torch.no_grad():
            found = self._func(self._env)
            found = found.torch if isinstance(found, Buffer) else found
            if not isinstance(found, torch.Tensor) or found.shape[:1] != (self._env.num_envs,):
                got = f"shape {tuple(found.shape)}" if isinstance(found, torch.Tensor) else repr(found)
                raise ConfigError(
                    f"It must give a tensor with a row for each of the {self._env.num_envs} envs, got {got}."
                )
            return found.reshape(len(found), -1).float()

    def compute(self) -> None:
        if (values := self.values()).shape != self.buffer.shape:
            raise ConfigError(
                f"The {self.label} now gives {values.shape[1]} numbers for each env, and gave {self.buffer.shape[1]}. "
                "Watch it again, or remove it."
            )
        self.buffer.torch[:] = values


def _element(env: Env, name: str, label: str, row: int) -> torch.Tensor:
    """By its label, since terms come and go. It is NaN while there is no such element."""
    buffer = env.buffers.entries.get(name)
    if buffer is None or label not in (labels := buffer.element_labels()):
        return torch.full((env.num_envs,), torch.nan, device=env.device)
    if env.buffers.has_row_per_env(buffer):
        return buffer.torch.reshape(env.num_envs, -1)[:, labels.index(label)]
    return buffer.torch.reshape(-1, len(labels))[row, labels.index(label)].expand(env.num_envs)


class Signals:
    """Each writes the buffer 'signal/NAME', which timelines and recordings keep. It sees the state before any reset.

    `on_removal` gets the buffer's name when a signal is removed or replaced.
    """

    def __init__(self, env: Env, on_removal: Callable[[str], None] = lambda _name: None) -> None:
        self._on_removal = on_removal
        self._env, self.internals, self._signals = env, env.internals, dict[str, _Signal]()
        self._hooks = {point: partial(self._stages, point) for point in ("post_step", "post_observation")}
        for point, stages in self._hooks.items():
            self.internals.add_hook(point, stages, first=True)

    @property
    def names(self) -> list[str]:
        return list(self._signals)

    @scoped
    def add(self, name: str, func: Any, labels: Sequence[str] | None = None, unit: str = "") -> None:
        """It replaces any of that name. If it fails, the old one stays."""
        if not callable(func):
            raise ConfigError(f"A signal is a function of the env, got {func!r}.")
        self._install(name, func, labels, unit, "post_step", is_users=True)

    @scoped
    def add_element(self, buffer_name: str, element: int, row: int = 0) -> str:
        """Watch one number of a buffer, and return the signal's name. `row` counts if there is none for each env."""
        buffer = self._env.buffers[buffer_name]
        if buffer_name.startswith(SIGNALS) or not buffer.tensor.numel():
            raise ConfigError(f"{buffer_name} is {'watched already' if buffer.tensor.numel() else 'empty'}.")
        labels, rows = buffer.element_labels(), len(torch.atleast_1d(buffer.tensor))
        label = labels[checks.integer("The element", element, at_most=len(labels) - 1)]
        shared = not self._env.buffers.has_row_per_env(buffer) and rows > 1
        row = checks.integer("The row", row, at_most=rows - 1) if shared else 0
        name = " ".join(f"{buffer_name}{f' row {row}' * shared} {label}".replace("/", " ").split())
        func = partial(_element, name=buffer_name, label=label, row=row)
        units = buffer.unit.split(", ")
        unit = units[-1] if "ang_" in label else "" if label.rpartition(".")[2].startswith("q") else units[0]
        point = "post_observation" if buffer.owner == "observation" else "post_step"
        self._install(name, func, None, unit, point, is_users=False)
        return name

    def _install(self, name: str, func: Any, labels: Any, unit: Any, point: str, is_users: bool) -> None:
        env = self._env
        check_name("a signal", name)
        if name not in self._signals and len(self._signals) >= _MAX_SIGNALS:
            raise ConfigError(f"At most {_MAX_SIGNALS} signals can be watched at a time. Remove one first.")
        signal = _Signal(env, name, func, point, is_users)
        with env.sandbox():
            width = signal.values().shape[1]
        if not 1 <= width <= _MAX_WIDTH:
            raise ConfigError(
                f"The {signal.label} gives {width:,} numbers for each env, and may give 1 to {_MAX_WIDTH}."
            )
        if labels is None:
            labels = [name] if width == 1 else [str(column) for column in range(width)]
        is_text = isinstance(labels, list | tuple) and all(isinstance(text, str) for text in (*labels, unit))
        if not is_text or not len(set(labels) - {"", "step", "env"}) == len(labels) == width:
            raise ConfigError(
                f"The {signal.label} needs a unit that is text, and {width} different labels other than 'step' and "
                f"'env', got {unit!r} and {labels!r}."
            )
        if name in self._signals:
            self.remove(name)
        about: dict[str, Any] = {"role": "scratch", "labels": [labels], "unit": unit}
        signal.buffer = env.buffers.allocate(SIGNALS + name, (env.num_envs, width), fill=torch.nan, **about)
        self._signals[name] = signal
        self.internals.invalidate(f"the {signal.label} was added")
        signal.code.refresh()
        if (refusal := signal.code.refusal) is not None:
            message = f"The {signal.label} stays in torch, and splits the step's graph. {refusal}"
            warnings.warn(message, WorkbenchWarning, stacklevel=2)

    @scoped
    def remove(self, name: str) -> None:
        signal = lookup("signal", name, self._signals)
        self.internals.synchronize()
        del self._signals[name]
        self._env.buffers.entries.pop(signal.buffer.name, None)
        self._env.buffers.release(signal.prefix)
        self._on_removal(signal.buffer.name)
        self.internals.invalidate(f"the {signal.label} was removed")

    def _stages(self, point: str) -> list[Stage]:
        signals = [signal for signal in self._signals.values() if signal.point == point]
        for signal in () if activity.current.capturing else signals:
            signal.code.refresh()
        kinds = {
            kind: [signal for signal in signals if (signal.code.refusal is None) == kind] for kind in (True, False)
        }
        return [
            Stage("signals" if compiled else "signals in torch", "scene", partial(self._run, own, compiled), compiled)
            for compiled, own in kinds.items()
            if own
        ]

    def _run(self, signals: list[_Signal], compiled: bool) -> None:
        with fusing():
            for signal in signals:
                if not (compiled and signal.code.launch()):
                    with unfused():
                        signal.compute()
                    if compiled and signal.code.refusal is not None:
                        self.internals.invalidate(f"the {signal.label} stays in torch")

    @scoped
    def close(self) -> None:
        self._on_removal = lambda _name: None  # what was stored can still be read
        for name in self.names:
            self.remove(name)
        for point, stages in self._hooks.items():
            self.internals.remove_hook(point, stages)
