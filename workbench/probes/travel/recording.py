"""Reads a recording, which runs no code from it, and simulates it again on request."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import h5py
import torch

from workbench.envs.base import Env
from workbench.envs.snapshot import Snapshot
from workbench.probes.travel.collector import StepCollector
from workbench.probes.travel.packing import snapshot_from_plain, unpack
from workbench.probes.travel.resimulation import Deviation, Resimulation
from workbench.probes.travel.tape import SIGNALS, Segment, Tape, Track
from workbench.probes.travel.writer import FORMAT, SIGNAL_COLUMNS, VERSION
from workbench.runtime.listeners import Edit
from workbench.tasks.overrides import matched
from workbench.tasks.registry import env_cfg, is_installed, make
from workbench.utils import checks
from workbench.utils.config import frozen
from workbench.utils.errors import ConfigError, lookup
from workbench.utils.files import require_version

_MALFORMED = (OSError, RuntimeError, ValueError, TypeError, KeyError, IndexError, AttributeError, OverflowError)


@dataclass(eq=False)
class _Stored(Segment):
    """`rows` is the recording, `offset` the segment's first row in its datasets, and `start` a packed snapshot."""

    offset: int = 0

    def read(self, name: str, steps: slice, envs: Any = slice(None)) -> torch.Tensor:
        columns, (start, stop, _) = lookup("stored buffer", name, self.tracks).columns, steps.indices(self.count)
        with self.rows._reading():
            return torch.from_numpy(self.rows._datasets[name][self.offset + start : self.offset + stop, envs, columns])

    def snapshot_for(self, env: Env) -> Snapshot:
        with self.rows._reading():
            plain = self.rows._unpack(self.start)
            cfg = self.rows._cfg_for(plain["config"])
        env.internals.load_cfg(frozen(cfg))
        with self.rows._reading():
            return snapshot_from_plain(plain, env)


class Recording(Tape):
    """`task` is the registered task that it was made from, or None; `config` holds that task's values at the start."""

    def __init__(self, path: str | Path) -> None:
        self.path, self._closed = Path(path).expanduser(), False
        self._file = self._open()
        try:
            with self._reading():
                self._read_journal()
        except BaseException:
            self.close()
            raise

    def _open(self) -> Any:
        try:
            with self.path.open("rb"):
                self._size = self.path.stat().st_size
        except OSError as error:
            raise ConfigError(f"Cannot read '{self.path}': {error.strerror}.") from None
        if not h5py.is_hdf5(self.path):
            raise ConfigError(f"'{self.path}' is not a recording: it is no HDF5 file.")
        with self._reading():
            try:
                return h5py.File(self.path, "r")
            except OSError as error:
                if "truncated" in str(error):
                    raise ConfigError(f"'{self.path}' is cut short. Copy it again.") from None
                # Its writer still runs, or was killed. Any other file is not read so: in that mode HDF5 takes a
                # bad checksum for a write under way, and waits a minute for it.
                if "open for write" in str(error) or "lock" in str(error).split():
                    return h5py.File(self.path, "r", swmr=True)
                raise

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Turns whatever a malformed file makes h5py or our own code raise into one clear message."""
        if self._closed:
            raise ConfigError(f"The recording '{self.path}' is closed. Open it again to read its steps.")
        try:
            yield
        except ConfigError as error:
            raise ConfigError(str(error) if str(self.path) in str(error) else f"In '{self.path}': {error}") from None
        except _MALFORMED as error:
            raise ConfigError(f"The recording '{self.path}' is damaged or cut short: {error}.") from None

    def _dataset(self, name: str, dtype: str, ndim: int) -> Any:
        """Only plain data inside this file: no link to another, and no filter, which may be a plug-in or a bomb."""
        node = self._file
        for part in name.split("/"):
            if not isinstance(node.get(part, getlink=True), h5py.HardLink):
                raise ValueError(f"it has no '{name}'")
            node = node[part]
        plain = not (node.is_virtual or node.external or node.id.get_create_plist().get_nfilters())
        if (
            not plain
            or (node.dtype, node.ndim) != (dtype, ndim)
            or math.prod(node.chunks or ()) > max(self._size, 2**24)
        ):
            raise ValueError(f"'{name}' is not stored as the format says")
        return node

    def _bytes(self, name: str, offset: int, length: int) -> bytes:
        """Reads count against `_allowance`, the file's size, so that a small file cannot ask for much memory."""
        dataset = self._dataset(name, "u1", 1)
        self._allowance -= length
        if min(offset, length, self._allowance) < 0 or offset + length > len(dataset):
            raise ValueError(f"it refers to more of '{name}' than it holds")
        return dataset[offset : offset + length].tobytes()

    def _unpack(self, packed: Any) -> Any:
        self._allowance = self._size
        return unpack(packed, lambda offset, length: self._bytes("arrays", offset, length))

    def _read_journal(self) -> None:
        attributes = self._file.attrs
        if "format" not in attributes or attributes["format"] != FORMAT.encode():
            raise ConfigError(f"'{self.path}' is an HDF5 file, but not a recording of Warp Workbench.")
        require_version(self.path, int(attributes["version"]), VERSION)
        self._allowance = self._size
        # What follows the last line end was being written when the recorder died.
        self._about, *entries = map(
            json.loads, self._bytes("journal", 0, len(self._dataset("journal", "u1", 1))).split(b"\n")[:-1]
        )
        if [self._about, *entries][-1]["file_bytes"] > self.path.stat().st_size:
            raise ConfigError(f"'{self.path}' is cut short. Copy it again.")
        super().__init__(checks.integer("num_envs", self._about["num_envs"], at_least=1))
        self.task = None if self._about["task"] is None else str(self._about["task"])
        self.device, self.versions = str(self._about["device"]), dict(self._about["versions"])
        self.step_dt = checks.number("step_dt", self._about["step_dt"], above=0.0)
        self._datasets: dict[str, Any] = {}
        for entry in entries:
            self.segments.append(self._segment(entry))
        self.config = dict(entries[0]["snapshot"]["config"]) if entries else {}

    def _segment(self, entry: dict[str, Any]) -> Segment:
        before = self.segments[-1] if self.segments else None
        offset = before.offset + before.count if isinstance(before, _Stored) else 0
        first = checks.integer("A step", entry["first"], before.last + 1 if before else 1, 2**61)
        count, tracks = checks.integer("A count of steps", entry["count"], at_least=1), before.tracks if before else {}
        if "tracks" in entry:
            tracks = {
                name: Track(checks.integer("A column", t.get("start", 0)), tuple(map(str, t["labels"])), str(t["unit"]))
                for name, t in entry["tracks"].items()
            }
            for name in tracks:
                stored_as = SIGNAL_COLUMNS if name.startswith(SIGNALS) else name
                self._datasets[name] = self._dataset(f"steps/{stored_as}", "<f4", 3)
        for name, track in tracks.items():
            steps, envs, width = self._datasets[name].shape
            self._allowance -= 4 * count * envs * len(track.labels)
            if (
                steps < offset + count
                or envs != self.num_envs
                or not track.start < track.columns.stop <= width
                or self._allowance < 0
            ):
                raise ValueError(f"it has fewer numbers of '{name}' than its journal lists")
        if "env/episode_length" not in tracks:
            raise ValueError("it has no episode lengths")
        gestures = entry.get("gestures", [None] * len(entry["edits"]))
        edits = tuple(Edit(str(text), gesture=each) for text, each in zip(entry["edits"], gestures, strict=True))
        start = entry["snapshot"] if edits else entry.get("snapshot")
        return _Stored(first, tracks, self, count, edits, dict(entry.get("modes", {})), start, offset)

    @cached_property
    def geometry(self) -> dict[str, Any]:
        with self._reading():
            return self._unpack(self._about["geometry"])

    @cached_property
    def anatomy(self) -> dict[str, Any] | None:
        """Version 1 has none."""
        with self._reading():
            return self._unpack(self._about.get("anatomy"))

    def _cfg_for(self, values: dict[str, Any]) -> Any:
        return matched(self._base, values)

    def verify(self, task: Any = None, device: Any = None) -> Deviation:
        """Simulate the whole recording again, and return the largest deviation from it.

        `task`, a name or a config, supplies the code. It is needed unless the recording is of a registered task
        with that task's own terms. `device` defaults to the CPU for a recording made there.
        """
        if task is None and not is_installed(self.task):
            raise ConfigError(
                f"'{self.path}' is not of an installed task, and holds no code. Name the task to verify it with."
            )
        if not self.segments:
            raise ConfigError(f"'{self.path}' has no steps.")
        self._base = env_cfg(task or str(self.task))
        with self._reading():
            cfg = self._cfg_for(self.config)
        worst, run = Deviation(), None
        with (
            make(
                cfg,
                num_envs=self.num_envs,
                device=device or ("cpu" if self.device == "cpu" else None),
                modes="captured",
            ) as env,
            env.internals.scope(),
        ):
            collector = StepCollector(env)
            for segment in self.segments:
                if run is None or run.step != segment.first - 1:
                    run = Resimulation(self, collector, segment.first - 1)
                worst = max(worst, run.advance(segment.count).deviation(), key=lambda found: found.value)
                run.segments = []
        return worst

    @property
    def title(self) -> str:
        return f"{super().title}, of {self.task or 'a task of your own'} on {self.device}"

    def close(self) -> None:
        """Close the file."""
        self._closed = True
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exc: object) -> None:
        self.close()


def open_recording(path: str | Path) -> Recording:
    """Open a file of `record`, to read its steps or to `verify` it."""
    return Recording(path)
