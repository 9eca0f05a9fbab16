"""Writes a recording. docs/recordings.md describes the format."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from workbench.envs.base import Env
from workbench.probes.travel.geometry import env_geometry
from workbench.probes.travel.packing import pack, snapshot_to_plain
from workbench.probes.travel.tape import SIGNALS, TERM_TRACKS, Segment, Track
from workbench.sim.anatomy import anatomy_of
from workbench.tasks.registry import name_of
from workbench.utils.errors import WorkbenchError
from workbench.utils.files import cause_of, make_folder_for, require_new, require_room
from workbench.utils.version import VERSION as WORKBENCH_VERSION

FORMAT, VERSION = "warp-workbench recording", 2
# Signals may be added at any time and a dataset may not, so they share this one.
SIGNAL_COLUMNS = "signals"
_CHUNK_BYTES = 2**14
# HDF5 can crash the process once a write has failed. So the disk must first have room for the data and this much more.
_SPARE_BYTES = 2**22


class Writer:
    """Appends in HDF5's single-writer mode, whose files stay consistent if the process dies.

    A segment counts once its line is in the journal, and that is flushed after its data.
    """

    def __init__(self, path: str | Path, env: Env, tracks: dict[str, Track]) -> None:
        import h5py  # only now, so that a workbench which saves nothing starts sooner

        self.path, self._rows, self._room = require_new(path, "a recording"), 0, 0
        self._labels: dict[str, Any] = {}
        partial = self.path.with_name(f".{self.path.name}.{uuid.uuid4().hex[:8]}.partial")
        self._file: Any = None
        try:
            with self._writing():
                make_folder_for(self.path)
                require_room(self.path, 0, _SPARE_BYTES)
                self._file = h5py.File(partial, "x", libver=("v110", "v110"))
                self._lay_out(env, tracks)
                self.path.open("x").close()  # claims the name
                partial.replace(self.path)
        finally:
            with suppress(OSError):
                partial.unlink()

    def _lay_out(self, env: Env, tracks: dict[str, Track]) -> None:
        file = self._file
        file.attrs.update(format=np.bytes_(FORMAT), version=VERSION)
        for name in ("journal", "arrays"):
            file.create_dataset(name, (0,), np.uint8, maxshape=(None,), chunks=(_CHUNK_BYTES,))
        # No dataset can be added later, so there is one for terms even while there are none.
        widths = dict.fromkeys([*TERM_TRACKS, SIGNAL_COLUMNS], 1)
        widths |= {name: len(track.labels) for name, track in tracks.items() if not name.startswith(SIGNALS)}
        for name, width in widths.items():
            row = (env.num_envs, width)
            chunks = (min(max(_CHUNK_BYTES // (4 * env.num_envs * width), 1), 10), *row)
            file.create_dataset(f"steps/{name}", (0, *row), "<f4", maxshape=(None, env.num_envs, None), chunks=chunks)
        file.swmr_mode = True
        versions = {name: version(name) for name in ("warp-lang", "mujoco-core", "mujoco-warp", "torch", "h5py")}
        about = {
            "task": name_of(env.cfg),
            "num_envs": env.num_envs,
            "device": env.device,
            "step_dt": env.step_dt,
            "versions": {"warp-workbench": WORKBENCH_VERSION, **versions},
            "geometry": env_geometry(env),
            "anatomy": anatomy_of(env.scene),
        }
        self._commit(about)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, RuntimeError) as error:
            with suppress(OSError, RuntimeError):
                self.close()
            kept = f" The {self._rows} steps before are kept." if self._rows else ""
            raise WorkbenchError(f"Cannot write '{self.path}': {cause_of(error)}.{kept}") from None

    def _expect(self, size: int) -> None:
        if size > self._room:
            require_room(self.path, self._file.id.get_filesize(), size + _SPARE_BYTES)
            self._room = size + _SPARE_BYTES // 2
        self._room -= size

    def _append(self, name: str, data: bytes) -> int:
        self._expect(len(data))
        dataset = self._file[name]
        start = len(dataset)
        dataset.resize((start + len(data),))
        dataset[start:] = np.frombuffer(data, np.uint8)
        return start

    def _commit(self, entry: dict[str, Any]) -> None:
        packed = pack(entry, lambda data: self._append("arrays", data))
        self._file.flush()
        packed["file_bytes"] = os.fstat(self._file.id.get_vfd_handle()).st_size
        self._append("journal", json.dumps(packed).encode() + b"\n")
        self._file.flush()

    def add(self, segment: Segment) -> None:
        with self._writing():
            tracks = {
                name: track
                for name, track in segment.tracks.items()
                if name.startswith(SIGNALS) or f"steps/{name}" in self._file
            }
            rows, end = segment.rows[: segment.count].cpu().numpy(), self._rows + segment.count
            self._room = 0  # others may have filled the disk since the last segment
            self._expect(rows.nbytes)
            labels, signal_columns = {}, 0
            for name, track in tracks.items():
                labels[name], start = dict[str, Any](labels=track.labels, unit=track.unit), 0
                if name.startswith(SIGNALS):
                    labels[name]["start"] = start = signal_columns
                    signal_columns += len(track.labels)
                dataset = self._file[f"steps/{SIGNAL_COLUMNS if name.startswith(SIGNALS) else name}"]
                dataset.resize((end, dataset.shape[1], max(dataset.shape[2], stop := start + len(track.labels))))
                dataset[self._rows :, :, start:stop] = rows[..., track.columns]
            edits = [edit.text for edit in segment.edits]
            entry: dict[str, Any] = {"first": segment.first, "count": segment.count, "edits": edits}
            if any(edit.gesture for edit in segment.edits):
                entry["gestures"] = [edit.gesture for edit in segment.edits]
            if labels != self._labels:
                entry["tracks"] = self._labels = labels
            if segment.edits or not self._rows:
                entry |= {"modes": segment.modes, "snapshot": snapshot_to_plain(segment.start)}
            self._commit(entry)
            self._rows = end

    def close(self) -> None:
        if self._file is not None:
            file, self._file = self._file, None
            file.close()
