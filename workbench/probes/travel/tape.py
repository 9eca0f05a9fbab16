"""Stored steps, and what can be read from them. A step's number is the env's counter at its end."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import numpy as np
import torch

from workbench.envs.base import Env
from workbench.envs.snapshot import Snapshot
from workbench.managers.termination import BLOW_UP
from workbench.runtime.listeners import Edit
from workbench.utils import checks
from workbench.utils.errors import ConfigError, lookup, unknown
from workbench.utils.report import Report, Row, Table, by_columns

_LAST_STEP = 2**62
# A task without such terms stores nothing under these names.
TERM_TRACKS = ("reward/values", "reward/weighted", "termination/values")
# The start of the names of watched signals' buffers.
SIGNALS = "signal/"


@dataclass(frozen=True)
class Track:
    """A buffer's place in a stored row."""

    start: int
    labels: tuple[str, ...]
    unit: str = ""

    @property
    def columns(self) -> slice:
        return slice(self.start, self.start + len(self.labels))


@dataclass(frozen=True)
class Episode:
    """An episode that ended in `step`, after `length` steps."""

    step: int
    env: int
    length: int
    causes: tuple[str, ...]


@dataclass(eq=False)
class Segment:
    """Steps that follow each other with no edit between. `edits` were made just before the first."""

    first: int
    tracks: dict[str, Track]
    # (steps, envs, numbers), of which `count` steps are filled.
    rows: Any
    count: int = 0
    edits: tuple[Edit, ...] = ()
    modes: dict[str, str] = field(default_factory=dict)
    # The state before the first step; None if it has to be reached from the segment before.
    start: Any = None
    _means: dict[str, np.ndarray] = field(default_factory=dict, init=False)

    @property
    def last(self) -> int:
        return self.first + self.count - 1

    def read(self, name: str, steps: slice, envs: Any = slice(None)) -> torch.Tensor:
        """(steps, envs, numbers). `steps` counts from the segment's first."""
        return self.rows[: self.count][steps, envs, lookup("stored buffer", name, self.tracks).columns]

    def means(self, name: str) -> np.ndarray:
        """(steps, numbers), over the envs."""
        if len(self._means.get(name, ())) != self.count:
            self._means[name] = self.read(name, slice(None)).mean(dim=1).cpu().numpy()
        return self._means[name]

    @property
    def cause_tracks(self) -> dict[str, tuple[str, ...]]:
        """The stored flags that say how episodes ended, each with the causes that its columns stand for."""
        found = {name: self.tracks[name].labels for name in ("termination/values",) if name in self.tracks}
        return found | {name: (BLOW_UP,) for name in ("env/blown_up",) if name in self.tracks}

    @property
    def length_track(self) -> str:
        """Release 1 stored only the episode's age, which a trainer may have set."""
        return "env/steps_lived" if "env/steps_lived" in self.tracks else "env/episode_length"

    def snapshot_for(self, env: Env) -> Snapshot:
        return self.start


class Tape(Report):
    """As a table it has a row per step: the mean of each weighted reward term, and the episodes ended by each cause."""

    def __init__(self, num_envs: int) -> None:
        self.num_envs = num_envs
        self.segments: list[Segment] = []
        # The edits made since the last step.
        self.pending: list[Edit] = []

    def __len__(self) -> int:
        return sum(segment.count for segment in self.segments)

    @property
    def first(self) -> int | None:
        """The first step kept, or None."""
        return self.segments[0].first if self.segments else None

    @property
    def last(self) -> int | None:
        """The last step kept, or None."""
        return self.segments[-1].last if self.segments else None

    @property
    def edits(self) -> list[tuple[int, str]]:
        """Each change from outside, with the first step that it applied to."""
        return [(segment.first, edit.text) for segment in self.segments for edit in segment.edits]

    def edit_labels(self, manager: str | None = None) -> list[tuple[int, str]]:
        """`edits`, or those of one manager, with only the last of each gesture such as a slider's drag."""
        edits = [(s.first, edit) for s in self.segments for edit in s.edits if manager in (None, edit.manager)]
        pairs = zip_longest(edits, edits[1:])
        return [(step, edit.text) for (step, edit), later in pairs if not (later and later[1].continues(edit))]

    def find(self, step: int) -> Segment | None:
        index = bisect_right(self.segments, step, key=lambda segment: segment.first) - 1
        return self.segments[index] if index >= 0 and step <= self.segments[index].last else None

    def segment(self, step: int) -> Segment:
        if (found := self.find(checks.integer("The step", step, at_most=_LAST_STEP))) is None:
            raise ConfigError(self._why_missing(step))
        return found

    def _why_missing(self, step: int) -> str:
        edits = [*(edit for segment in self.segments for edit in segment.edits), *self.pending]
        for edit in edits:
            if edit.text.startswith(f"step {step} failed"):
                return f"Step {step} is not kept, and no replay can cross it, because {edit.text}"
        if not self.segments:
            return f"Step {step} is not kept: none is."
        stretches: list[list[int]] = []
        for segment in self.segments:
            if not stretches or segment.first != stretches[-1][1] + 1:
                stretches.append([segment.first, segment.last])
            stretches[-1][1] = segment.last
        return f"Step {step} is not kept: steps {' and '.join(f'{a} to {b}' for a, b in stretches)} are."

    def stores(self, name: str) -> bool:
        return any(name in segment.tracks for segment in reversed(self.segments))

    def labels(self, name: str) -> tuple[str, ...]:
        """The names of a stored buffer's numbers, as of the last step that has it."""
        if self.segments and name not in TERM_TRACKS and not self.stores(name):
            raise unknown("stored buffer", name, self.segments[-1].tracks)
        return next((s.tracks[name].labels for s in reversed(self.segments) if name in s.tracks), ())

    def unit(self, name: str) -> str:
        return next((s.tracks[name].unit for s in reversed(self.segments) if name in s.tracks), "")

    @property
    def signals(self) -> list[str]:
        """The names of the watched signals that it holds."""
        names = dict.fromkeys(name for segment in self.segments for name in segment.tracks if name.startswith(SIGNALS))
        return [name.removeprefix(SIGNALS) for name in names]

    def signal(self, name: str, env_idx: int | None = None) -> Any:
        """A watched signal or any stored buffer as a DataFrame, with a row for each step and env, or for one env."""
        import pandas  # takes half a second, which most runs can spare

        if env_idx is not None:
            checks.integer("env_idx", env_idx, at_most=self.num_envs - 1)
        tracks = {track.removeprefix(SIGNALS): track for segment in self.segments for track in segment.tracks}
        envs = range(self.num_envs) if env_idx is None else [env_idx]
        steps, values = self.block(track := lookup("signal or stored buffer", name, tracks), envs, 0, _LAST_STEP)
        index = pandas.MultiIndex.from_product([steps, envs], names=["step", "env"])
        labels = [label or name for label in self.labels(track)]
        return pandas.DataFrame(values.reshape(len(index), -1), index, labels).reset_index(allow_duplicates=True)

    def tensor(self, step: int, name: str) -> torch.Tensor:
        segment = self.segment(step)
        return segment.read(name, slice(step - segment.first, step - segment.first + 1))[0]

    def at(self, step: int, name: str) -> np.ndarray:
        """What the buffer `name` held in `step`, (envs, numbers): before any reset, or for observations after."""
        return self.tensor(step, name).cpu().numpy().copy()

    def series(
        self, name: str, env_idx: int | None = None, first: int | None = None, last: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Step numbers, and (steps, `labels(name)`) of one env or of the mean. NaN where a term did not exist."""
        if env_idx is not None:
            checks.integer("env_idx", env_idx, at_most=self.num_envs - 1)
        first = 0 if first is None else checks.integer("first", first, -_LAST_STEP, _LAST_STEP)
        last = _LAST_STEP if last is None else checks.integer("last", last, -_LAST_STEP, _LAST_STEP)
        steps, values = self.block(name, None if env_idx is None else [env_idx], first, last)
        return steps, values[:, 0]

    def block(self, name: str, envs: Sequence[int] | None, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
        """Step numbers, and (steps, envs, `labels(name)`) for `envs` in rising order. None stands for their mean."""
        labels, count = self.labels(name), 1 if envs is None else len(envs)
        steps, parts = [np.zeros(0, dtype=np.int64)], [np.zeros((0, count, len(labels)), dtype=np.float32)]
        is_a_run = envs is not None and envs[-1] - envs[0] == count - 1
        rows: Any = envs and (slice(envs[0], envs[-1] + 1) if is_a_run else list(envs))
        for segment in (s for s in self.segments if s.last >= first and s.first <= last):
            chosen = slice(max(first - segment.first, 0), min(last - segment.first + 1, segment.count))
            steps.append(segment.first + np.arange(chosen.start, chosen.stop))
            parts.append(np.full((len(steps[-1]), count, len(labels)), np.nan, dtype=np.float32))
            if name in segment.tracks:
                values = (
                    segment.means(name)[chosen, None]
                    if envs is None
                    else segment.read(name, chosen, rows).cpu().numpy()
                )
                theirs = segment.tracks[name].labels
                shared = [k for k, label in enumerate(labels) if theirs == labels or label in theirs]
                parts[-1][..., shared] = (
                    values if theirs == labels else values[..., [theirs.index(labels[k]) for k in shared]]
                )
        return np.concatenate(steps), np.concatenate(parts)

    def episodes(self, cause: str | None = None) -> Iterator[Episode]:
        """The episodes that ended on the tape, newest first; only those ended by `cause`, if given."""
        known = {name for segment in self.segments for causes in segment.cause_tracks.values() for name in causes}
        if cause is not None and self.segments and cause not in list(known):
            raise unknown("termination term", cause, sorted(known))
        for segment in (s for s in reversed(self.segments) if s.cause_tracks):
            tracks = segment.cause_tracks
            causes = [name for names in tracks.values() for name in names]
            wanted = [k for k, name in enumerate(causes) if cause in (None, name)]
            shares = np.concatenate([segment.means(name) for name in tracks], axis=1)
            for row in np.flatnonzero(shares[:, wanted].any(axis=1))[::-1].tolist():
                lengths, *parts = (
                    segment.read(name, slice(row, row + 1))[0].cpu().numpy() for name in (segment.length_track, *tracks)
                )
                flags = np.concatenate(parts, axis=1)
                for env in np.flatnonzero(flags[:, wanted].any(axis=1)).tolist():
                    ended = tuple(name for name, flag in zip(causes, flags[env], strict=True) if flag)
                    yield Episode(segment.first + row, env, int(lengths[env, 0]), ended)

    def endings(self) -> dict[str, np.ndarray]:
        """For each cause, how many episodes it ended in each step. NaN where the term did not exist."""
        shares = dict(zip(self.labels("termination/values"), self.series("termination/values")[1].T, strict=True))
        if self.stores("env/blown_up") and (blown_up := self.series("env/blown_up")[1][:, 0]).any():
            shares[BLOW_UP] = blown_up
        return {cause: np.rint(share * self.num_envs) for cause, share in shares.items()}

    def last_termination(self, cause: str | None = None) -> Episode | None:
        """The newest of `episodes`, or None."""
        return next(self.episodes(cause), None)

    @property
    def title(self) -> str:
        kept = f"steps {self.first:,} to {self.last:,}" if self.segments else "no steps"
        return f"{type(self).__name__} of {self.num_envs} envs: {kept}"

    def table(self, env_idx: int | None = None) -> Table:
        """A row per step, with the weighted reward terms of one env or their means."""
        steps, rewards = self.series("reward/weighted", env_idx)
        columns = {"step": steps} | ({} if env_idx is None else {"env": np.full(len(steps), env_idx)})
        columns |= {f"reward/{name}": rewards[:, k] for k, name in enumerate(self.labels("reward/weighted"))}
        return by_columns(self.title, columns | {f"ended/{cause}": counts for cause, counts in self.endings().items()})

    @property
    def columns(self) -> list[str]:  # type: ignore[override]
        rewards = [f"reward/{name}" for name in self.labels("reward/weighted")]
        return ["step", *rewards, *(f"ended/{cause}" for cause in self.endings())]

    def rows(self) -> list[Row]:
        return self.table().rows()

    def _shown(self) -> tuple[str, list[Row]]:
        return self.title, [{"step": step, "edit": edit} for step, edit in self.edits[-20:]]
