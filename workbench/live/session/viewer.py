"""What a live session and a recording share: a tape, a selected env, and the moment that is shown."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from workbench.envs.base import Env
from workbench.probes.travel.tape import Tape
from workbench.sim.assets.tiers import true_values
from workbench.utils import checks

_MAX_EDIT_LABELS = 200


@dataclass(frozen=True)
class Moment:
    """`kind` is 'live', 'stored' or 'resimulated'. `values(name)` is a buffer's contents then, or None if unknown."""

    kind: str
    step: int
    values: Callable[[str], torch.Tensor | None]
    labels: Callable[[str], Sequence[str]]

    def by_label(self, name: str) -> dict[str, np.ndarray]:
        """Each column of a buffer, such as each reward term's value in every env. Empty if the buffer is unknown."""
        values = self.values(name)
        if values is None or not values.numel():
            return {}
        return dict(zip(self.labels(name), values.cpu().numpy().T, strict=True))


def live_moment(env: Env) -> Moment:
    """The env as it is whenever its values are read. Reading them refreshes no Tier-2 cache."""

    def values(name: str) -> torch.Tensor | None:
        buffer = env.buffers.entries.get(name)
        return None if buffer is None else true_values(buffer).detach()

    return Moment("live", env.common_step_counter, values, lambda name: env.buffers[name].element_labels())


def stored_moment(tape: Tape, step: int) -> Moment:
    segment = tape.segment(step)
    row = slice(step - segment.first, step - segment.first + 1)
    return Moment(
        "stored",
        step,
        lambda name: segment.read(name, row)[0] if name in segment.tracks else None,
        lambda name: segment.tracks[name].labels,
    )


class Viewer:
    """`cursor` is the past moment on show, or None for the present."""

    def __init__(self, title: str, tape: Tape) -> None:
        self.title, self.tape, self.num_envs = title, tape, tape.num_envs
        self.selected_env = 0
        self.cursor: Moment | None = None
        self._colors: dict[str, int] = {}
        self._cache: dict[str, tuple[object, Any]] = {}

    @property
    def driver(self) -> str | None:
        """Whose loop takes the steps, if the worker's does not."""
        return None

    @property
    def step_dt(self) -> float:
        raise NotImplementedError

    @property
    def moment(self) -> Moment:
        raise NotImplementedError

    def geometry(self) -> dict[str, Any]:
        raise NotImplementedError

    @property
    def anatomy(self) -> dict[str, Any] | None:
        raise NotImplementedError

    def status(self) -> dict[str, Any]:
        raise NotImplementedError

    def scope(self) -> AbstractContextManager[None]:
        """Work on the device belongs inside."""
        return nullcontext()

    def step(self, ahead: int) -> None:
        """Up to `ahead` steps may be left queued on a GPU. They keep it busy, but commands wait behind them."""
        raise NotImplementedError

    def signature(self) -> object:
        """A value that changes whenever something on show may have. The runner counts the page's commands itself."""
        return self.moment.step

    def signal_names(self) -> list[str]:
        return self.tape.signals

    def halted(self) -> str | None:
        """Why the run has to pause, if it has to; once for each cause."""
        return None

    def resume(self) -> None:
        """Called before the run plays, to leave a past moment that it cannot go on from."""

    def wait_for_device(self) -> None:
        """Return once the steps that were issued have run."""

    def wind_down(self) -> None:
        """Called before `close`, without the lock, to let the viewer's own threads end."""

    def close(self) -> None:
        """Close what the viewer made."""

    def cached(self, name: str, key: object, compute: Callable[[], Any]) -> Any:
        """The same object for as long as `key` is the same, so that it is neither computed nor sent again."""
        if name not in self._cache or self._cache[name][0] != key:
            self._cache[name] = key, compute()
        return self._cache[name][1]

    def colors(self, *names: str) -> dict[str, int]:
        """A number for each term's colour, which it keeps when others come and go."""
        for name in (name for name in names if name != "time_out"):  # that one is grey in every task
            self._colors.setdefault(name, len(self._colors))
        return dict(self._colors)

    def edit_labels(self, manager: str | None = None) -> list[tuple[int, str]]:
        return self.tape.edit_labels(manager)[-_MAX_EDIT_LABELS:]

    def episode_start(self) -> int | None:
        """If the selected env's episode ended in the stored step on show, the first step of that episode."""
        step = self.moment.step
        segment = self.tape.find(step) if self.moment.kind == "stored" else None
        if segment is None or not any(
            self.tape.tensor(step, name)[self.selected_env].any() for name in segment.cause_tracks
        ):
            return None
        return step + 1 - int(self.tape.tensor(step, segment.length_track)[self.selected_env, 0])

    def select(self, env: int) -> None:
        self.selected_env = checks.integer("The env to show", env, at_most=self.num_envs - 1)

    def scrub(self, step: int, env: int | None = None) -> None:
        moment = stored_moment(self.tape, step)
        if env is not None:
            self.select(env)
        self.cursor = moment
